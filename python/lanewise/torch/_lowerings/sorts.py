"""Sorts, and the selections that are a part of a sorted row."""

from typing import Any

import sympy
import torch
from torch._inductor import ir, lowering
from torch._inductor.virtualized import V
from torch._prims_common import is_integer_dtype
from torch.utils._sympy.functions import FloorDiv

from lanewise.torch._context import is_exporting
from lanewise.torch._lowerings.registry import has_elements, lowers
from lanewise.torch._row_nodes import Selection, sort_rows
from lanewise.torch._sizes import depends_on_data, hint

aten = torch.ops.aten

_ROWS_FOR_LANES = 4
_SHORT_ROW = 128
_FILTER_RATIO = 32
# From this length on, PyTorch shares work among threads.
_GRAIN = 32768


@lowers(aten.sort.default)
def _sort(x: ir.TensorBox, dim: int = -1, descending: bool = False) -> Any:
    length = _length(x, dim)
    return length and _select(x, dim, Selection(x.get_dtype(), descending, sympy.S.Zero, length))


@lowers(aten.sort.stable)
def _stable_sort(x: ir.TensorBox, *, stable: bool | None = None, dim: int = -1, descending: bool = False) -> Any:
    return _sort(x, dim, descending)


@lowers(aten.topk.default)
def _topk(x: ir.TensorBox, k: Any, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    if not _is_a_rank(k, x, dim):
        return None
    return _select(x, dim, Selection(x.get_dtype(), largest, sympy.S.Zero, sympy.sympify(k)))


@lowers(aten.kthvalue.default)
def _kthvalue(x: ir.TensorBox, k: Any, dim: int = -1, keepdim: bool = False) -> Any:
    """Counts from the nearer end."""
    if not _is_a_rank(k, x, dim):
        return None
    below, above = sympy.sympify(k) - 1, x.get_size()[dim] - k
    descending = hint(above) < hint(below)
    return _select_one(
        x, dim, keepdim, Selection(x.get_dtype(), descending, above if descending else below, sympy.S.One)
    )


@lowers(aten.median.dim)
def _median(x: ir.TensorBox, dim: int, keepdim: bool = False) -> Any:
    length, dtype = _length(x, dim), x.get_dtype()
    if length is None or dtype is torch.bool:
        return None
    middle = FloorDiv(length - 1, 2)
    return _select_one(
        x, dim, keepdim, Selection(dtype, False, middle, sympy.S.One, prefers_nan=dtype.is_floating_point)
    )


@lowers(aten.median.default)
def _median_of_all(x: ir.TensorBox) -> Any:
    results = _median(lowering.view(x, [x.get_numel()]), 0) if has_elements(x) else None
    return results and results[0]


def _length(x: ir.TensorBox, dim: int) -> sympy.Expr | None:
    """That of the rows, if they can be sorted here: positions have 32 bits."""
    if not x.get_size() or not has_elements(x) or depends_on_data(length := sympy.sympify(x.get_size()[dim])):
        return None
    return length if _holds(sympy.And(length > 0, length < 2**31 - 1)) else None


def _is_a_rank(k: Any, x: ir.TensorBox, dim: int) -> bool:
    k, length = sympy.sympify(k), _length(x, dim)
    return (
        length is not None
        and x.get_dtype() is not torch.bool
        and not depends_on_data(k)
        and _holds(k >= 1)
        and _holds(k <= length)
    )


def _holds(condition: sympy.Basic) -> bool:
    return bool(V.graph.sizevars.evaluate_expr(condition, fallback_value=False))


def _select(x: ir.TensorBox, dim: int, selection: Selection) -> Any:
    return None if _library_wins(x, dim, selection) else sort_rows(x, dim % len(x.get_size()), selection)


def _library_wins(x: ir.TensorBox, dim: int, selection: Selection) -> bool:
    """With many rows, each lane has one. A long row alone is filtered if few are kept, and else sorted by radix."""
    length, kept = hint(x.get_size()[dim]), hint(selection.first + selection.count)
    if is_exporting() or hint(x.get_numel()) >= _ROWS_FOR_LANES * length or length <= _SHORT_ROW:
        return False
    if kept < length:
        # The library selects in linear time.
        return kept * _FILTER_RATIO > length
    # The library has a radix sort on threads for these.
    return len(x.get_size()) == 1 and is_integer_dtype(x.get_dtype()) and not selection.descending and length >= _GRAIN


def _select_one(x: ir.TensorBox, dim: int, keepdim: bool, selection: Selection) -> Any:
    results = _select(x, dim, selection)
    return results if keepdim or results is None else tuple(lowering.squeeze(result, dim) for result in results)
