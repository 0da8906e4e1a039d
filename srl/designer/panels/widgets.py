"""Controls in the page's one style. Users' text goes only into labels and values, never into markup.

Each passes on what its handler returns, because NiceGUI runs a coroutine only if it is given it.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from nicegui import ui

from srl.designer.pictures import frame_url
from srl.designer.sources import FAMILIES


def card(title: str = "") -> ui.card:
    with ui.card().props("flat bordered").classes("gap-3 items-stretch flex-nowrap") as element:
        if title:
            heading(title)
    return element


def heading(text: str) -> ui.label:
    return ui.label(text).classes("text-base font-medium whitespace-pre")


def note(text: str = "") -> ui.label:
    return ui.label(text).classes("text-xs text-slate-500 wrap-anywhere")


def fault(text: str = "") -> ui.label:
    return ui.label(text).classes("text-xs text-negative wrap-anywhere empty:hidden").props("role=alert")


def button(text: str, on_click: Callable[[], Any], icon: str | None = None) -> ui.button:
    return ui.button(text, on_click=on_click, icon=icon).props("flat dense no-caps").classes("px-2")


def number(label: str, value: float | None, on_change: Callable[[Any], Any]) -> ui.number:
    """Whole numbers arrive as ints, and an empty field as None."""

    def report(typed: float | None) -> Any:
        is_whole = typed is not None and float(typed).is_integer() and abs(typed) <= 2**53
        return on_change(int(typed) if typed is not None and is_whole else typed)

    element = ui.number(label, value=value, on_change=lambda event: report(event.value))
    return _styled(element, "step=any")


def select(label: str, choices: Mapping[Any, str], value: Any, on_change: Callable[[Any], Any]) -> ui.select:
    element = ui.select(
        dict(choices), label=label, value=value, on_change=lambda event: on_change(event.value)
    )
    # Its menu takes the focus back when it has faded, and so would from a field that is being typed in.
    return _styled(element, "options-dense transition-duration=0")


def text(label: str, value: str, on_change: Callable[[str], Any]) -> ui.input:
    element = ui.input(label, value=value, on_change=lambda event: on_change(event.value or ""))
    return _styled(element, "spellcheck=false")


def switch(label: str, value: bool, on_change: Callable[[bool], Any]) -> ui.switch:
    return ui.switch(label, value=value, on_change=lambda event: on_change(bool(event.value))).props("dense")


def after_typing(field: ui.input | ui.number, again: Callable[[], Any]) -> None:
    """For a field that is slow to act on: it reports after a pause, and Enter tries the same value again."""
    field.props("debounce=600").on("keydown.enter", again, args=[])


def game_choices(games: Iterable[str]) -> dict[str, str]:
    return {game: f"{game} (any game)" if game in FAMILIES else game for game in games}


def _styled[Field: (ui.number, ui.select, ui.input)](element: Field, props: str) -> Field:
    """The design decides what is an error, and NiceGUI's own validation would wipe that."""
    element.props(f"dense outlined hide-bottom-space no-error-icon {props}").without_auto_validation()
    return element


def picture(url: str, description: str) -> ui.element:
    element = ui.element("img").classes("object-contain")
    element.props.update(src=url, alt=description)
    return element


def frame_picture(frame: np.ndarray, description: str) -> ui.element:
    return picture(frame_url(frame), description).classes("pixels ring ring-slate-200")
