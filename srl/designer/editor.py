"""The design that one tab is editing."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from srl.designer.attempts import Studio
from srl.designer.design import FIXED_ELSEWHERE, Design
from srl.designer.draft import Draft
from srl.designer.sources import Source


class Editor:
    def __init__(self, studio: Studio) -> None:
        self.studio = studio
        self.draft = studio.draft
        self.problems = self.design.problems()
        self.source_is_pending = False  # the source on the page is still loading, or cannot be loaded
        self.on_edit: list[Callable[[], object]] = []  # update in place, so that typing keeps its focus
        self.on_load: list[Callable[[], object]] = []  # draw anew

    @property
    def design(self) -> Design:
        return self.draft.design

    @property
    def is_ready(self) -> bool:
        return not self.problems and not self.source_is_pending

    def edit(self, **changes: Any) -> None:
        self._take(replace(self.draft, design=replace(self.design, **changes)), self.on_edit)

    def await_source(self, source: Source) -> None:
        self.source_is_pending = True
        self._take(self.draft.with_source(source), self.on_edit)

    def load(self, design: Design) -> None:
        self.source_is_pending = False
        self._take(self.draft.with_design(design), [*self.on_load, *self.on_edit])

    def recheck(self) -> None:
        """A folder can be made, and memory freed, without a touch of the page."""
        if self.problems.keys() & FIXED_ELSEWHERE and (problems := self.design.problems()) != self.problems:
            self.problems = problems
            for listener in self.on_edit:
                listener()

    def _take(self, draft: Draft, listeners: list[Callable[[], object]]) -> None:
        self.problems, self.draft = draft.design.problems(), draft
        for listener in listeners:
            listener()
        self.studio.draft = draft  # last, so that what this tab cannot show never reaches a new one
