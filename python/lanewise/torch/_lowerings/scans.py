"""Cumulative sums, products and extremes."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch._inductor import ir
from torch._inductor.virtualized import ops

from lanewise.torch._lowerings.registry import has_elements, lowers, result_type
from lanewise.torch._lowerings.scalars import rounded
from lanewise.torch._row_nodes import Index, scan_rows
from lanewise.torch._sizes import at_most
from lanewise.torch._statements import Recurrence, Traced, advance, scan, scan_with
from lanewise.torch._types import TYPES, widened

aten = torch.ops.aten


@lowers(aten.cumsum.default)
def _cumsum(x: ir.TensorBox, dim: int, dtype: torch.dtype | None = None) -> Any:
    return _accumulate(x, dim, "scan_sum")


@lowers(aten.cumprod.default)
def _cumprod(x: ir.TensorBox, dim: int, dtype: torch.dtype | None = None) -> Any:
    """Floats are multiplied in order. Regrouped, a part of the product could overflow though a zero precedes it."""

    def step(state: Sequence[Traced], operands: Sequence[Traced]) -> tuple[Sequence[Traced], Sequence[Traced]]:
        product = [ops.mul(*state, *operands)]
        return product, product

    if not result_type().is_floating_point:
        return _accumulate(x, dim, "scan_prod")
    return _accumulate(x, dim, Recurrence([(1, _accumulator(result_type()))], step, 1))


def _accumulate(x: ir.TensorBox, dim: int, how: str | Recurrence) -> Any:
    dtype = result_type()
    if not _has_rows(x) or dtype not in TYPES or dtype is torch.bool:
        return None
    load, recurrence = x.make_loader(), None if isinstance(how, str) else how

    def element(at: Index) -> Traced:
        term = load(at) if x.get_dtype() == dtype else rounded(load(at), dtype)
        term = ops.to_dtype(term, _accumulator(dtype))
        return ops.to_dtype(scan(how, term) if isinstance(how, str) else advance(how, [term])[0], dtype)

    return scan_rows(x.get_size(), dim % len(x.get_size()), dtype, element, recurrence)


def _accumulator(dtype: torch.dtype) -> torch.dtype:
    """Eager's."""
    return torch.float64 if dtype is torch.float32 else widened(dtype)


def _extremes(name: str, x: ir.TensorBox, dim: int) -> Any:
    """The position is the last one that has the extreme so far, or a NaN."""
    if not _has_rows(x):
        return None
    size, dtype, load = x.get_size(), x.get_dtype(), x.make_loader()
    axis = dim % len(size)
    position_type = torch.int32 if at_most(size[axis], 2**31 - 1) else torch.int64

    def key(at: Index) -> Traced:
        return ops.to_dtype(load(at), torch.uint8) if dtype is torch.bool else rounded(load(at), dtype)

    def position(at: Index) -> Traced:
        value = key(at)
        is_record = ops.logical_or(ops.eq(value, scan(name, value)), ops.ne(value, value))
        here = ops.where(is_record, ops.index_expr(at[axis], position_type), ops.constant(0, position_type))
        return ops.to_dtype(scan("scan_max", here), torch.int64)

    values = scan_rows(size, axis, dtype, lambda at: ops.to_dtype(scan(name, key(at)), dtype))
    return values, scan_rows(size, axis, torch.int64, position)


lowers(aten.cummax.default)(functools.partial(_extremes, "scan_max"))
lowers(aten.cummin.default)(functools.partial(_extremes, "scan_min"))


@lowers(aten.logcumsumexp.default)
def _logcumsumexp(x: ir.TensorBox, dim: int) -> Any:
    """Scans pairs `(shift, total)` that stand for `exp(shift) * total`.

    Shifts are whole numbers, so a total is either rescaled exactly, by 1, or shrinks along with its rounding error.
    """
    if not _has_rows(x) or not x.get_dtype().is_floating_point:
        return None
    load, real = x.make_loader(), widened(x.get_dtype())

    def exp_of_difference(a: Traced, b: Traced) -> Traced:
        return ops.exp(ops.where(ops.eq(a, b), ops.constant(0, real), ops.sub(a, b)))

    def combine(earlier: Sequence[Traced], later: Sequence[Traced]) -> Sequence[Traced]:
        rises = ops.gt(later[0], earlier[0])
        high, low = (
            [ops.where(rises, *pair) for pair in zip(a, b, strict=True)]
            for a, b in ((later, earlier), (earlier, later))
        )
        scale = ops.to_dtype(exp_of_difference(low[0], high[0]), torch.float64)
        return high[0], ops.fma(low[1], scale, high[1])

    def element(at: Index) -> Traced:
        value = ops.to_dtype(load(at), real)
        shift = ops.round(value)
        term = ops.to_dtype(exp_of_difference(value, shift), torch.float64)
        shift, total = scan_with(combine, [shift, term], [-math.inf, 0])
        return ops.add(shift, ops.log(ops.to_dtype(total, real)))

    return scan_rows(x.get_size(), dim % len(x.get_size()), x.get_dtype(), element)


def _has_rows(x: ir.TensorBox) -> bool:
    return bool(x.get_size()) and has_elements(x)
