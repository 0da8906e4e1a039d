"""The dialog with a design's commands and YAML."""

from pathlib import Path

from nicegui import ui

from srl.designer import export
from srl.designer.attempts import CONFIG_FILE
from srl.designer.design import Design
from srl.designer.panels import widgets
from srl.designer.scenes import GAMES, Game, Recorded


class ExportDialog:
    def __init__(self) -> None:
        self._dialog = ui.dialog()

    def show(
        self, design: Design, encoder_file: Path | None = None, title: str = "Export this design"
    ) -> None:
        settings = design.settings()
        config = export.config_file(settings)
        with self._dialog.clear(), widgets.card().style("width: 860px; max-width: 90vw"):
            with ui.row().classes("items-center justify-between"):
                widgets.heading(title)
                widgets.button("Close", self._dialog.close)
            _snippet(
                "Train the network, into a new folder",
                export.command("srl-train-encoder", settings),
                "encoder",
            )
            _agent_snippet(design, encoder_file)
            usage = f"As YAML. Run it with: srl-train-encoder -cd . -cn {Path(CONFIG_FILE).stem}"
            with _snippet(usage, config, "yaml"):
                widgets.button("Download", lambda: ui.download.content(config, CONFIG_FILE), icon="download")
        self._dialog.open()


def _agent_snippet(design: Design, encoder_file: Path | None) -> None:
    def draw(game: str) -> None:
        with holder.clear():
            line = export.command("srl-train-agent", design.agent_settings(game, encoder_file))
            _snippet("Train an agent on its features", line, "agent")

    source = design.scene.source
    if isinstance(source, Recorded):
        label = "To train an agent, choose the game that this recording shows"
        widgets.select(label, {game: game for game in GAMES}, None, draw)
    holder = ui.element()
    if isinstance(source, Game):
        draw(source.option)


def _snippet(caption: str, text: str, name: str) -> ui.row:
    """Returns the row of its buttons."""

    def copy() -> None:
        ui.clipboard.write(text)
        ui.notify("Copied")

    with ui.column().classes("gap-0 items-stretch"):
        with ui.row().classes("items-center gap-1") as buttons:
            ui.label(caption).classes("flex-1")
            widgets.button("Copy", copy, icon="content_copy")
        ui.label(text).props(f"data-testid=export-{name}").classes(
            "font-mono text-xs whitespace-pre-wrap wrap-anywhere bg-slate-100 p-2 max-h-56 overflow-auto"
        )
    return buttons
