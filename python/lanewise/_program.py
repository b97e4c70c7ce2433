"""Loading a saved program, and calling it."""

from os import PathLike
from typing import Any, Self

from lanewise import _native
from lanewise._errors import UsageError
from lanewise._options import native_options


class Program:
    """Machine code and weights, made by `load`. Many threads may call it at once."""

    def __init__(self, loaded: "_native.LoadedProgram") -> None:
        self._loaded = loaded

    def __call__(self, /, *positional: object, **named: object) -> Any:
        """Run the program on its inputs, and give its result, or a tuple of several.

        A result is a new NumPy array, or an object with DLPack if NumPy lacks its type or is not installed.
        """
        return self._loaded.call(positional, named)

    def __repr__(self) -> str:
        return f"<lanewise.Program {self._loaded.name}({', '.join(self._loaded.inputs)})>"

    def __copy__(self) -> Self:
        """A program never changes, so it is its own copy."""
        return self

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self


def load(folder: str | PathLike[str], threads: int = 0) -> Program:
    """Load what `lanewise.torch.export` wrote. The result needs neither PyTorch nor the folder.

    `threads` is the size of its thread pool; 0 means a thread for each CPU that the process may use.
    """
    if not isinstance(folder, str | PathLike):
        raise UsageError(f"the folder must be a path, not {folder!r}")
    return Program(_native.load_program(folder, native_options({"threads": threads})))
