"""Turns Ctrl-C, SIGTERM and a cluster's warning into `Interrupted`, at a moment when the run can be saved."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import FrameType
from typing import Any, ClassVar

from srl.core.errors import Interrupted

# How submitit hears of a time limit or of pre-emption.
REQUEUE = signal.Signals[f"SIG{os.environ.get('SUBMITIT_PREEMPT_SIGNAL', 'USR2')}"]
SIGNALS = (signal.SIGINT, signal.SIGTERM, REQUEUE)


@contextmanager
def handling(
    handler: Callable[[int, FrameType | None], None], numbers: Sequence[int] = SIGNALS
) -> Iterator[None]:
    """Give signals to a handler that may raise `Interrupted`. Only the main thread ever gets one."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def repeat_signal(dropped: Any) -> None:
        """Python drops what is raised while it runs a finalizer, and the command would go on."""
        if isinstance(dropped.exc_value, Interrupted):
            threading.Timer(0.01, os.kill, [os.getpid(), *dropped.exc_value.args]).start()
        else:
            hook(dropped)

    hook, sys.unraisablehook = sys.unraisablehook, repeat_signal
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        sys.unraisablehook = hook
        for number, earlier in before.items():
            signal.signal(number, earlier)


def interrupt(number: int, frame: FrameType | None) -> None:
    """The handler for work that has nothing to save."""
    raise Interrupted(number)


def stop_requested() -> bool:
    """Whether a signal is waiting for the run to be saved. Any thread may ask."""
    return any(interrupts.pending for interrupts in tuple(Interrupts.active))


class Interrupts:
    active: ClassVar[list[Interrupts]] = []

    def __init__(self) -> None:
        self.pending: int | None = None
        self._deferring = True

    @contextmanager
    def installed(self) -> Iterator[None]:
        """Signals wait for the end of the block, except within `allowed`. A second Ctrl-C never waits."""
        self.active.append(self)
        try:
            with handling(self._handle):
                yield
        except Interrupted:
            self.raise_pending()  # which may be a later signal that matters more
            raise
        finally:
            self.active.remove(self)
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
        first, insistent = self.pending is None, self.pending == number == signal.SIGINT
        if first or number == REQUEUE:  # Slurm pre-empts with SIGTERM as well, and the job must still requeue
            self.pending = number
        if insistent or not self._deferring:
            self.raise_pending()
