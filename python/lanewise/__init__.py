"""Compile loop nests to vectorized machine code, in process."""

from lanewise import _native
from lanewise._errors import Error, RunError, SourceError, UsageError
from lanewise._kernel import Kernel, compile
from lanewise._options import Options

__all__ = ["Error", "Kernel", "Options", "RunError", "SourceError", "UsageError", "compile"]
__version__ = _native.version()
