"""Elements of the types that the IR lacks, such as fp8 and complex numbers. A kernel can only move them."""

from dataclasses import dataclass
from typing import TypeVar

import torch
from torch.utils._python_dispatch import _disable_current_modes

from lanewise._errors import UsageError
from lanewise._native import Value
from lanewise.torch._types import TYPES

_Number = TypeVar("_Number")
_WORDS = {1: torch.uint8, 2: torch.uint16, 4: torch.uint32, 8: torch.uint64}


@dataclass(frozen=True)
class Opaque:
    """An element's bits, as unsigned words. It is no `Value`, so it cannot be taken for a number."""

    dtype: torch.dtype
    words: tuple[Value, ...]


Element = Value | Opaque


def as_number(operand: _Number | Opaque) -> _Number:
    if isinstance(operand, Opaque):
        raise UsageError(f"lanewise cannot generate arithmetic on {operand.dtype}")
    return operand


def storage_type(dtype: torch.dtype) -> str:
    """The type of a buffer that holds such elements."""
    return TYPES.get(dtype) or TYPES[_word(dtype)]


def word_count(dtype: torch.dtype) -> int:
    """How many of a buffer's elements one such element takes."""
    return dtype.itemsize // _word(dtype).itemsize


def as_words(tensor: torch.Tensor) -> torch.Tensor:
    """A view in the type of its buffer."""
    return tensor if tensor.dtype in TYPES else tensor.view(_word(tensor.dtype))


def encode(number: complex, dtype: torch.dtype) -> list[int]:
    with _disable_current_modes():
        return torch.tensor([number], dtype=dtype, device="cpu").view(_word(dtype)).tolist()


def _word(dtype: torch.dtype) -> torch.dtype:
    return _WORDS[min(dtype.itemsize, 8)]
