"""The design that one tab is editing."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from srl.designer.attempts import Studio
from srl.designer.design import Design


class Editor:
    def __init__(self, studio: Studio) -> None:
        self.studio = studio
        self.design = studio.draft
        self.problems = self.design.problems()
        self.source_is_pending = False  # the source on the page is still loading, or cannot be loaded
        self.on_edit: list[Callable[[], object]] = []  # update in place, so that typing keeps its focus
        self.on_load: list[Callable[[], object]] = []  # draw anew

    @property
    def is_ready(self) -> bool:
        return not self.problems and not self.source_is_pending

    def edit(self, **changes: Any) -> None:
        self._take(replace(self.design, **changes), self.on_edit)

    def load(self, design: Design) -> None:
        self.source_is_pending = False
        self._take(design, [*self.on_load, *self.on_edit])

    def _take(self, design: Design, listeners: list[Callable[[], object]]) -> None:
        self.design = self.studio.draft = design
        self.problems = design.problems()
        for listener in listeners:
            listener()
