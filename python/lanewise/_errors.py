"""The exceptions of lanewise, which the extension raises by name, and its warning."""


class Error(Exception):
    """The base of all that lanewise raises. By itself it is a fault in lanewise, not in its input."""


class SourceError(Error, ValueError):
    """Text that is not a valid kernel."""

    def __init__(self, message: str, line: int = 0, column: int = 0) -> None:
        super().__init__(message)
        self.line = line
        self.column = column


class UsageError(Error, ValueError, TypeError):
    """A wrong option or argument. Nothing ran."""


class RunError(Error, RuntimeError):
    """A kernel failed as it ran, at a bad index for example. Its outputs are unspecified."""


class SourceWarning(UserWarning):
    """A loop lacks `in order`, although its iterations depend on each other. It runs in order."""
