"""Binary searches."""

from typing import Any

import sympy
import torch
from torch._inductor import ir, lowering
from torch._inductor.virtualized import V, ops

from lanewise.torch._lowerings.registry import has_elements, lowers, result_type
from lanewise.torch._lowerings.scalars import rounded
from lanewise.torch._row_nodes import Index
from lanewise.torch._sizes import depends_on_data
from lanewise.torch._statements import Traced
from lanewise.torch._types import widened

aten = torch.ops.aten

# Enough for any table that fits in memory.
_MOST_PROBES = 40


@lowers(aten.searchsorted.Tensor)
def _searchsorted(
    table: ir.TensorBox,
    x: ir.TensorBox,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: ir.TensorBox | None = None,
) -> Any:
    dtype, rank = _common_type(), len(table.get_size())
    is_shaped = rank == 1 or (
        rank > 1 and V.graph.sizevars.statically_known_list_equals(table.get_size()[:-1], x.get_size()[:-1])
    )
    if (
        dtype is None
        or not is_shaped
        or not has_elements(table, x)
        or depends_on_data(sympy.sympify(table.get_size()[-1]))
        or side not in (None, "right", *["left"] * (not right))
    ):
        return None
    if sorter is not None:
        table = _permuted(table, sorter)
    rows = _converted(table, dtype)
    positions = search(rows, _converted(x, dtype), right or side == "right", result_type())
    return _past_nans(positions, rows) if table.get_dtype().is_floating_point else positions


@lowers(aten.bucketize.Tensor)
def _bucketize(x: ir.TensorBox, table: ir.TensorBox, *, out_int32: bool = False, right: bool = False) -> Any:
    return _searchsorted(table, x, right=right) if len(table.get_size()) == 1 else None


def search(table: ir.TensorBox, x: ir.TensorBox, right: bool, dtype: torch.dtype) -> Any:
    """Where each element of `x` belongs in the table, or in its own row of the table."""
    rows = ir.ExternKernel.require_contiguous(table)
    if ir.as_storage_and_layout(rows)[0].get_dtype() != table.get_dtype():
        rows = ir.ExternKernel.require_contiguous(lowering.clone(table))
    storage, layout = ir.as_storage_and_layout(rows)
    description = (storage.get_name(), layout.size[-1], layout.storage_size(), sympy.S.One)
    load = x.make_loader()

    def position(at: Index) -> Traced:
        first = layout.as_fixed().make_indexer()([*at[: len(layout.size) - 1], sympy.S.Zero])
        return ops.bucketize(load(at), description, ops.index_expr(first, torch.int64), dtype, right)

    positions = ir.Pointwise.create(device=x.get_device(), dtype=dtype, inner_fn=position, ranges=x.get_size())
    # A reader that broadcasts it would search many times.
    positions.realize()
    return positions


def _past_nans(positions: ir.TensorBox, table: ir.TensorBox) -> Any:
    """Eager's search turns right at a NaN, so one that meets the NaNs at the end of a row gives the row's length.

    While it turns right, it probes `length - ((length + 1) >> k)` for k = 1, 2, ... It meets a NaN if its result is
    past the last of those that holds a number.
    """
    *rows, length = map(sympy.sympify, table.get_size())
    load, dtype, device = table.make_loader(), positions.get_dtype(), torch.device("cpu")

    def integer(value: sympy.Expr | int) -> Traced:
        return ops.index_expr(sympy.sympify(value), torch.int64)

    def probe(at: Index) -> Traced:
        distance = ops.bitwise_right_shift(integer(length + 1), integer(at[-1] + 1))
        position = ops.sub(integer(length), ops.maximum(distance, integer(1)))
        element = load([*at[:-1], ops.indirect_indexing(position, length, check=False, wrap_neg=False)])
        return ops.where(ops.isnan(element), integer(-1), position)

    count = int(length).bit_length() if length.is_Integer else _MOST_PROBES
    probes = ir.Pointwise.create(device=device, dtype=torch.int64, inner_fn=probe, ranges=[*rows, count])
    last = lowering.to_dtype(lowering.reduce_amax(probes, -1), dtype)
    last.realize()
    load_last, load_position = last.make_loader(), positions.make_loader()

    def result(at: Index) -> Traced:
        position = load_position(at)
        return ops.where(ops.gt(position, load_last(at[: len(rows)])), ops.index_expr(length, dtype), position)

    return ir.Pointwise.create(device=device, dtype=dtype, inner_fn=result, ranges=positions.get_size())


def _common_type() -> torch.dtype | None:
    dtype = torch.result_type(
        *(node.meta["val"] for node in V.graph.current_node.args[:2] if isinstance(node, torch.fx.Node))
    )
    return dtype if dtype.is_signed or dtype is torch.uint8 else None


def _converted(x: ir.TensorBox, dtype: torch.dtype) -> Any:
    if x.get_dtype() == dtype == widened(dtype):
        return x
    return lowering.make_pointwise(lambda value: rounded(value, dtype), override_return_dtype=widened(dtype))(x)


def _permuted(table: ir.TensorBox, sorter: ir.TensorBox) -> Any:
    size, load, order = table.get_size(), table.make_loader(), sorter.make_loader()

    def element(at: Index) -> Traced:
        return load([*at[:-1], ops.indirect_indexing(order(at), size[-1], wrap_neg=False)])

    return ir.Pointwise.create(device=table.get_device(), dtype=table.get_dtype(), inner_fn=element, ranges=size)
