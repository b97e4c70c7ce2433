"""Compile loop nests to vectorized machine code, in process."""

from lanewise import _native
from lanewise._errors import Error, RunError, SourceError, SourceWarning, UsageError
from lanewise._kernel import Kernel, Tuning, compile
from lanewise._options import Options
from lanewise._program import Program, load
from lanewise._source import emit, explain

__all__ = [
    "Error",
    "Kernel",
    "Options",
    "Program",
    "RunError",
    "SourceError",
    "SourceWarning",
    "Tuning",
    "UsageError",
    "compile",
    "emit",
    "explain",
    "load",
]
__version__ = _native.version()
