"""PyTorch's types as the IR's."""

import torch

from lanewise._errors import UsageError

TYPES = {
    torch.bool: "bool",
    torch.int8: "i8",
    torch.uint8: "u8",
    torch.int16: "i16",
    torch.uint16: "u16",
    torch.int32: "i32",
    torch.uint32: "u32",
    torch.int64: "i64",
    torch.uint64: "u64",
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.float32: "f32",
    torch.float64: "f64",
}
# A kernel reads these as numbers only to convert them.
FLOAT8 = {torch.float8_e4m3fn: "f8e4m3", torch.float8_e5m2: "f8e5m2"}
HALVES = (torch.float16, torch.bfloat16)
_RANK = {name: rank for rank, name in enumerate(TYPES.values())}


def type_of(dtype: torch.dtype) -> str:
    if dtype not in TYPES:
        raise UsageError(f"lanewise cannot generate arithmetic on {dtype}")
    return TYPES[dtype]


def is_float(type: str) -> bool:
    return _RANK[type] >= _RANK["f16"]


def arithmetic_type(*types: str) -> str:
    """The type in which operands of these types meet. The 16-bit floats have no arithmetic of their own."""
    widest = max(types, key=_RANK.__getitem__)
    return "f32" if widest in ("f16", "bf16") else widest


def widened(dtype: torch.dtype) -> torch.dtype:
    return torch.float32 if dtype in HALVES else dtype


def float_type(*types: str) -> str:
    return arithmetic_type(*types, "f32")
