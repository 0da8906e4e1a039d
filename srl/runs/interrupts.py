"""Turns Ctrl-C and SIGTERM into `Interrupted`, at a moment when the run can be saved."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from srl.core.errors import Interrupted


class Interrupts:
    def __init__(self) -> None:
        self.pending: int | None = None
        self._deferring = False

    @contextmanager
    def installed(self) -> Iterator[None]:
        before = {number: signal.signal(number, self._handle) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """Hold a signal for `raise_pending`. A second Ctrl-C is not held."""
        self._deferring = True
        try:
            yield
        finally:
            self._deferring = False

    def raise_pending(self) -> None:
        if self.pending is not None:
            raise Interrupted(self.pending)

    def _handle(self, number: int, frame: FrameType | None) -> None:
        insistent = self.pending is not None and number == signal.SIGINT
        self.pending = number
        if insistent or not self._deferring:
            self.raise_pending()
