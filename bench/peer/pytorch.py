"""What the scripts that time PyTorch programs share."""

import ctypes
import sys
import types
from collections.abc import Callable
from pathlib import Path

import torch
from timing import keep_freed_memory
from torch._inductor import config, cpu_vec_isa


def set_up(threads: int) -> None:
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    keep_freed_memory()


def require_vectorized_inductor() -> None:
    """Inductor falls back to scalar code, silently, when its probe library fails to load."""
    sleef = Path(sys.prefix, "lib", "libsleef.so")
    if sleef.exists():  # conda-forge's PyTorch keeps Sleef apart, where the probe misses it
        ctypes.CDLL(str(sleef), mode=ctypes.RTLD_GLOBAL)
        config.cpp.vec_isa_ok = True
    if not cpu_vec_isa.pick_vec_isa():
        sys.exit("Inductor found no vector ISA: a comparison with it would mean nothing")


def own_copy(function: Callable) -> Callable:
    """Dynamo keeps its compiled frames by code object, so each contestant needs its own."""
    return types.FunctionType(function.__code__.replace(), function.__globals__, closure=function.__closure__)


def as_tuple(result: object) -> tuple:
    return result if isinstance(result, tuple) else (result,)
