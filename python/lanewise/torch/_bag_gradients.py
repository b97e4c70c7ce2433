"""The dense gradients of `embedding_bag`, as gathers and one indexed sum. The library would sort the ids first."""

from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import guard_or_false

SUM, MEAN, MAX = range(3)


def table_gradient(
    gradient: Tensor,
    ids: Tensor,
    offsets: Tensor,
    owners: Tensor,
    counts: Tensor,
    chosen: Tensor,
    rows: int,
    scale_grad_by_freq: bool,
    mode: int,
    sparse: bool,
    weights: Tensor | None,
    padding: int = -1,
) -> Any:
    if sparse or scale_grad_by_freq or not _is_plain(gradient, ids):
        return NotImplemented
    bags, columns = gradient.shape
    zeros = gradient.new_zeros(rows, columns)
    if mode == MAX:
        terms = gradient.where(counts[:bags, None] > 0, 0)
        return zeros.index_put((chosen, torch.arange(columns, device=ids.device)), terms, accumulate=True)
    if mode == MEAN:
        gradient = gradient / counts[:bags, None].clamp(min=1)
    bag, is_counted = _bags_of(ids, offsets, owners, bags, padding)
    terms = gradient[bag] if weights is None else gradient[bag] * weights[:, None]
    return zeros.index_put((ids,), terms.where(is_counted[:, None], 0), accumulate=True)


def weights_gradient(
    gradient: Tensor, table: Tensor, ids: Tensor, offsets: Tensor, owners: Tensor, mode: int, padding: int = -1
) -> Any:
    if mode != SUM or not _is_plain(gradient, ids):
        return NotImplemented
    bag, is_counted = _bags_of(ids, offsets, owners, gradient.shape[0], padding)
    return (gradient[bag] * table[ids]).sum(1).where(is_counted, 0)


def _is_plain(gradient: Tensor, ids: Tensor) -> bool:
    is_wide = gradient.dtype in (torch.float32, torch.float64)
    return is_wide and guard_or_false(gradient.numel() > 0) and guard_or_false(ids.numel() > 0)


def _bags_of(ids: Tensor, offsets: Tensor, owners: Tensor, bags: int, padding: int) -> tuple[Tensor, Tensor]:
    """The bag of each id, and whether the id has a part in it. The forward pass may have left `owners` empty."""
    if guard_or_false(owners.numel() == 0):
        positions = torch.arange(ids.numel(), dtype=offsets.dtype, device=ids.device)
        owners = torch.searchsorted(offsets, positions, right=True) - 1
    return owners.clamp(0, bags - 1), (owners < bags) & (ids != padding)
