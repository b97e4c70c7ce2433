"""PyTorch's stable C interface, which native code calls without the GIL."""

import ctypes
import functools

import torch

aten = torch.ops.aten

# The library's products that a program can call, by their names there.
PRODUCTS = {getattr(aten, name).out: name for name in ("mm", "bmm", "addmm", "baddbmm", "_int_mm")}
C_FUNCTIONS = (
    "aoti_torch_create_tensor_from_blob",
    "aoti_torch_delete_tensor_object",
    "torch_exception_get_what_without_backtrace",
    *(f"aoti_torch_cpu_{name}_out" for name in PRODUCTS.values()),
)


@functools.cache
def address(name: str) -> int:
    return ctypes.cast(_library()[name], ctypes.c_void_p).value or 0


def type_number(dtype: torch.dtype) -> int:
    return int(_library()[f"aoti_torch_dtype_{str(dtype).removeprefix('torch.')}"]())


@functools.cache
def _library() -> ctypes.CDLL:
    # Python's own binding of PyTorch depends on the library with that interface, wherever that is installed.
    return ctypes.CDLL(torch._C.__file__)
