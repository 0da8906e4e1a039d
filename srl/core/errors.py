"""The ways in which a run can stop early."""


class UserError(ValueError):
    """Bad input. The message names the cause and the mend, and commands show it with no traceback."""


class IncompatibleError(UserError):
    """Parts that are each valid but cannot work together. A sweep skips such a job."""


class DivergedError(ArithmeticError):
    """Weights or values left every plausible range."""


class Interrupted(BaseException):
    """Ctrl-C or SIGTERM. Not a KeyboardInterrupt, which Lightning would turn into an exit."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.exit_code = 128 + signal_number
