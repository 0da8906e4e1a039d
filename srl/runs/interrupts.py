"""Turns Ctrl-C and SIGTERM into `Interrupted`, at a moment when the run can be saved."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from srl.core.errors import Interrupted

SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Interrupts:
    def __init__(self) -> None:
        self.pending: int | None = None
        self._deferring = True

    @contextmanager
    def installed(self) -> Iterator[None]:
        """Signals wait for the end of the block, except within `allowed`. A second Ctrl-C never waits."""
        before = {number: signal.signal(number, self._handle) for number in SIGNALS}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
        self.raise_pending()

    @contextmanager
    def allowed(self) -> Iterator[None]:
        try:
            with self.deferred(False):
                self.raise_pending()
                yield
        except SystemExit:  # Lightning also hears SIGTERM, and may answer first, with exit code 0
            self.raise_pending()
            raise

    @contextmanager
    def deferred(self, deferring: bool = True) -> Iterator[None]:
        """Hold a signal for `raise_pending`."""
        before, self._deferring = self._deferring, deferring
        try:
            yield
        finally:
            self._deferring = before

    def raise_pending(self) -> None:
        if self.pending is not None:
            raise Interrupted(self.pending)

    def _handle(self, number: int, frame: FrameType | None) -> None:
        insistent = self.pending == number == signal.SIGINT
        self.pending = self.pending or number
        if insistent or not self._deferring:
            self.raise_pending()
