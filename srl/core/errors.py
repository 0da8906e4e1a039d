"""The ways in which a run can stop early."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class UserError(ValueError):
    """Bad input. The message names the cause and the fix, and commands show it with no traceback."""


class IncompatibleError(UserError):
    """Parts that are each valid but cannot work together. A sweep skips such a job."""


class DivergedError(ArithmeticError):
    """Weights or values left every plausible range."""


class Interrupted(BaseException):
    """A signal to stop. Not a KeyboardInterrupt, which Lightning would turn into an exit."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.signal_number, self.exit_code = signal_number, 128 + signal_number


@contextmanager
def plain_errors() -> Iterator[None]:
    """End a command with one line and an exit code: 2 for bad input, 128 + n for a signal."""
    try:
        yield
    except (UserError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UserError) else 1)
    except Interrupted as interruption:
        sys.exit(interruption.exit_code)
    except KeyboardInterrupt:
        sys.exit(130)
