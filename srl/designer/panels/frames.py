"""Choosing a game or a recording."""

from dataclasses import replace
from typing import Any

from nicegui import run, ui

from srl.core.errors import UserError
from srl.core.observations import describe_shape
from srl.designer.design import Design
from srl.designer.editor import Editor
from srl.designer.panels import widgets
from srl.designer.scenes import FAMILIES, GAMES, Game, Recorded, Source, load_scene

RECORDING = "recording"
CHOICES = {game: f"{game} (any game)" if game in FAMILIES else game for game in GAMES}
TYPING_PAUSE = "debounce=600"


class FramesPanel:
    def __init__(self, editor: Editor) -> None:
        self.editor = editor
        self.source = editor.design.scene.source  # as on the page; the design follows once it has loaded
        self._controls = ui.column().classes("gap-2 items-stretch")
        self._preview = ui.column().classes("gap-2 items-stretch")
        self._draw_controls()
        self._draw_preview()

    def restore(self, design: Design) -> None:
        self.source = design.scene.source
        self.editor.load(design)
        self._draw_controls()
        self._draw_preview()

    def _draw_controls(self) -> None:
        source = self.source
        with self._controls.clear():
            chosen = source.option if isinstance(source, Game) else RECORDING
            widgets.select(
                "Game or recording", {RECORDING: "Your recording…", **CHOICES}, chosen, self._choose
            )
            if isinstance(source, Recorded):
                for field in (
                    widgets.text("Path", source.path, lambda typed: self._change(path=typed)),
                    widgets.text(
                        "Labels file (optional)", source.labels, lambda typed: self._change(labels=typed)
                    ),
                    widgets.number(
                        "Resize to (optional)", source.size, lambda typed: self._change(size=typed)
                    ),
                ):
                    field.props(TYPING_PAUSE)
            elif source.option in FAMILIES:
                widgets.text("Name", source.member, lambda typed: self._change(member=typed)).props(
                    TYPING_PAUSE
                )

    def _draw_preview(self) -> None:
        scene = self.editor.design.scene
        with self._preview.clear():
            with ui.grid(columns=3).classes("gap-1"):
                for frame in scene.samples:
                    widgets.frame_picture(frame, "A sample frame").classes("w-full")
            count = f"{scene.n_frames:,} to train on" if isinstance(scene.source, Recorded) else "random play"
            widgets.note(f"{describe_shape(scene.spec.frame_shape)} frames, {count}")
            factors = ", ".join(scene.spec.factor_names)
            widgets.note(f"True factors: {factors}" if factors else "No true factors are known, so no R².")
            is_grey = scene.spec.frame_shape[2] == 1
            if scene.source.grey_key not in scene.defaults or (is_grey and scene.source.grey is False):
                widgets.note("These frames have no colour.")
            else:
                switch = ui.switch(
                    "Grey", value=is_grey, on_change=lambda event: self._change(grey=event.value)
                )
                switch.props("dense")

    async def _choose(self, option: str) -> None:
        member = FAMILIES[option][1] if option in FAMILIES else ""
        self.source = Recorded() if option == RECORDING else Game(option, member)
        self._draw_controls()
        await self._change()

    async def _change(self, **changes: Any) -> None:
        source: Source = replace(self.source, **changes)
        self.source, self.editor.source_is_pending = source, True
        with self._preview.clear():
            ui.spinner(size="lg").classes("self-center")
        try:
            scene = await run.io_bound(load_scene, source)
        except Exception as error:  # envs and video decoders are others' code, and may raise anything
            if source is self.source:
                with self._preview.clear():
                    widgets.fault(str(error) if isinstance(error, UserError) else repr(error))
        else:
            if scene and source is self.source:
                self.editor.load(self.editor.design.moved_to(scene))
                self._draw_preview()
