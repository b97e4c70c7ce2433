"""Compiling `.loop` text, and calling the result."""

from functools import cached_property
from typing import Unpack

from lanewise import _native
from lanewise._errors import UsageError
from lanewise._options import Options, native_options


class Kernel:
    """A compiled kernel, made by `compile`. Many threads may call it at once."""

    def __init__(self, source: _native.Kernel, options: _native.Options) -> None:
        self._source = source
        self._options = options
        self._compiled = source.compile(options)
        self._positional = [parameter.name for parameter in source.parameters if not parameter.is_size]

    def __call__(self, /, *positional: object, **named: object) -> None:
        """Run the kernel, which writes its outputs in place.

        Positional arguments are the buffers and scalars, in the kernel's order. A size follows from the arrays'
        shapes, or else is given by name.
        """
        if len(positional) > len(self._positional):
            raise UsageError(
                f"kernel {self.name!r} takes {len(self._positional)} positional arguments "
                f"({', '.join(self._positional)}), not {len(positional)}; sizes are inferred, or given by name"
            )
        for name, argument in zip(self._positional, positional, strict=False):
            if name in named:
                raise UsageError(f"kernel {self.name!r}: {name!r} is given twice")
            named[name] = argument
        self._compiled.run(named)

    @property
    def name(self) -> str:
        return self._source.name

    @cached_property
    def cpp(self) -> str:
        """The C++ that was compiled."""
        return self._source.cpp(self._options)

    @cached_property
    def asm(self) -> str:
        """Its assembly."""
        return self._source.asm(self._options)

    def explain(self) -> str:
        """What became of each loop, and why."""
        return self._source.explain(self._options)

    def __repr__(self) -> str:
        return f"<lanewise.Kernel {self.name}({', '.join(self._positional)})>"


def compile(text: str, *, kernel: str | None = None, **options: Unpack[Options]) -> Kernel:
    """Compile `.loop` text. If it holds several kernels, `kernel` names the one to take."""
    if not isinstance(text, str):
        raise UsageError(f"the source must be a str of .loop text, not {type(text).__name__}")
    sources = _native.parse(text, "<text>")
    chosen = [source for source in sources if kernel in (None, source.name)]
    if len(chosen) != 1:
        problem = "the text has several kernels" if kernel is None else f"the text has no kernel {kernel!r}"
        raise UsageError(f"{problem}; choose one of {', '.join(source.name for source in sources)} with kernel=")
    return Kernel(chosen[0], native_options(options))
