"""Controls in the page's one style. Users' text goes only into labels and values, never into markup."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from nicegui import ui

from srl.designer.pictures import frame_url

FIELD = "dense outlined hide-bottom-space no-error-icon"


def card(title: str = "") -> ui.card:
    with ui.card().props("flat bordered").classes("gap-3 items-stretch flex-nowrap") as element:
        if title:
            heading(title)
    return element


def heading(text: str) -> ui.label:
    return ui.label(text).classes("text-base font-medium whitespace-pre")


def note(text: str = "") -> ui.label:
    return ui.label(text).classes("text-xs text-slate-500")


def fault(text: str = "") -> ui.label:
    return ui.label(text).classes("text-xs text-negative wrap-anywhere empty:hidden").props("role=alert")


def button(text: str, on_click: Callable[[], Any], icon: str | None = None) -> ui.button:
    return ui.button(text, on_click=on_click, icon=icon).props("flat dense no-caps").classes("px-2")


def number(label: str, value: float | None, on_change: Callable[[Any], Any]) -> ui.number:
    """Whole numbers arrive as ints, and an empty field as None."""

    def report(typed: float | None) -> None:
        on_change(int(typed) if typed is not None and float(typed).is_integer() else typed)

    return ui.number(label, value=value, on_change=lambda event: report(event.value)).props(
        f"{FIELD} step=any"
    )


def select(label: str, choices: Mapping[Any, str], value: Any, on_change: Callable[[Any], Any]) -> ui.select:
    element = ui.select(
        dict(choices), label=label, value=value, on_change=lambda event: on_change(event.value)
    )
    return element.props(f"{FIELD} options-dense")


def text(label: str, value: str, on_change: Callable[[str], Any]) -> ui.input:
    element = ui.input(label, value=value, on_change=lambda event: on_change(event.value or ""))
    return element.props(f"{FIELD} spellcheck=false")


def picture(url: str, description: str) -> ui.element:
    element = ui.element("img").classes("object-contain")
    element.props.update(src=url, alt=description)
    return element


def frame_picture(frame: np.ndarray, description: str) -> ui.element:
    return picture(frame_url(frame), description).classes("pixels")
