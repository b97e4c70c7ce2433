"""Adaptive pooling with windows of any size, where Inductor generates only those of up to 25 elements."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from lanewise.torch._types import widened

_LARGEST_UNROLLED_WINDOW = 25


def has_large_uneven_windows(x: Tensor, size: Sequence[int]) -> bool:
    """Windows that are all alike are an ordinary pooling."""
    axes = list(zip(x.shape[-len(size) :], size, strict=True))
    if not x.is_floating_point() or not all(isinstance(n, int) and n > 0 for axis in axes for n in axis):
        return False
    is_large = math.prod(length // count + 2 for length, count in axes) > _LARGEST_UNROLLED_WINDOW
    return is_large and any(length % count for length, count in axes)


def adaptive_mean(x: Tensor, size: Sequence[int]) -> Tensor:
    places, is_inside = _windows(x, size)
    sums = torch.where(is_inside, x.flatten(-2)[..., places].to(widened(x.dtype)), 0).sum(-1)
    return (sums / is_inside.sum(-1)).to(x.dtype)


def adaptive_max(x: Tensor, size: Sequence[int]) -> tuple[Tensor, Tensor]:
    places, _ = _windows(x, size)
    values, positions = x.flatten(-2)[..., places].max(-1)
    return values, places.expand(*positions.shape, -1).gather(-1, positions[..., None])[..., 0]


def _windows(x: Tensor, size: Sequence[int]) -> tuple[Tensor, Tensor]:
    """The offsets in an image as `[row, column, element]`. A short window repeats its edge, which is not inside."""

    def along(length: int, count: int) -> tuple[Tensor, Tensor]:
        windows = torch.arange(count, device=x.device)[:, None]
        places = windows * length // count + torch.arange(length // count + 2, device=x.device)
        last = ((windows + 1) * length - 1) // count
        return torch.minimum(places, last), places <= last

    (rows, is_row), (columns, is_column) = map(along, x.shape[-2:], size)
    places = rows[:, None, :, None] * x.shape[-1] + columns[None, :, None, :]
    return places.flatten(-2), (is_row[:, None, :, None] & is_column[None, :, None, :]).flatten(-2)
