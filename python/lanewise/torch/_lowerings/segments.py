"""Reductions over ranges whose bounds are data: `embedding_bag` and `segment_reduce`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import sympy
import torch
from torch._inductor import ir, lowering
from torch._inductor.utils import convert_shape_to_inductor
from torch._inductor.virtualized import V, ops
from torch.utils._sympy.functions import Min

from lanewise.torch._bag_gradients import MAX, MEAN, SUM
from lanewise.torch._lowerings.registry import has_elements, lowers
from lanewise.torch._lowerings.scalars import rounded
from lanewise.torch._lowerings.searches import search
from lanewise.torch._row_nodes import Index, scan_rows
from lanewise.torch._statements import Traced, checked_range, fold_range, reduce_range, scan
from lanewise.torch._types import HALVES, widened

aten = torch.ops.aten

# For each kind of `segment_reduce`: the IR's reduction, Inductor's operation for one step, and its identity.
_REDUCTIONS = {
    "sum": ("reduce_sum", "add", 0),
    "mean": ("reduce_sum", "add", 0),
    "prod": ("reduce_prod", "mul", 1),
    "max": ("reduce_max", "maximum", -math.inf),
    "min": ("reduce_min", "minimum", math.inf),
}


@lowers(aten._embedding_bag.default, aten._embedding_bag_forward_only.default)
def _embedding_bag(
    table: ir.TensorBox,
    ids: ir.TensorBox,
    offsets: ir.TensorBox,
    scale_grad_by_freq: bool = False,
    mode: int = SUM,
    sparse: bool = False,
    weights: ir.TensorBox | None = None,
    include_last_offset: bool = False,
    padding: int = -1,
) -> Any:
    """The result, and for the gradient: the bag of each id, the size of each bag, and the id of each maximum."""
    node = V.graph.current_node
    sizes = [convert_shape_to_inductor(result.shape) for result in node.meta["val"]]
    is_shaped = [len(x.get_size()) for x in (table, ids, offsets)] == [2, 1, 1] and sizes[0][0] != 0
    if not is_shaped or not has_elements(table, ids, offsets) or mode not in (SUM, MEAN, MAX):
        return None
    if weights is not None and weights.get_dtype() != table.get_dtype():
        return None
    dtype, index_type = table.get_dtype(), offsets.get_dtype()
    is_for_gradient = node.target is aten._embedding_bag.default and index_type == ids.get_dtype()
    if not is_for_gradient and any(user.args[1] != 0 and user.users for user in node.users):
        return None
    bags = _Bags(table, ids, offsets, include_last_offset, padding)

    def mean(at: Index) -> Traced:
        divisor = ops.maximum(load_count(at[:1]), ops.constant(1, index_type))
        return ops.truediv(bags.total(at, None), ops.to_dtype(divisor, widened(dtype)))

    counts = _zeros(sizes[0][:1], index_type) if mode == SUM else _stored(sizes[0][:1], index_type, bags.count)
    load_count = counts.make_loader() if padding >= 0 else bags.count
    element = {SUM: lambda at: bags.total(at, weights), MEAN: mean, MAX: lambda at: bags.maximum(at)[0]}[mode]
    result = _stored(sizes[0], dtype, element)
    owners = bags.owners() if is_for_gradient and sizes[1] != [0] else _zeros(sizes[1], index_type)
    chosen = _stored(sizes[3], index_type, lambda at: bags.maximum(at)[1]) if mode == MAX else lowering.clone(counts)
    return result, owners, counts if is_for_gradient else _zeros(sizes[2], index_type), chosen


@dataclass(frozen=True)
class _Bags:
    table: ir.TensorBox
    ids: ir.TensorBox
    offsets: ir.TensorBox
    has_last_offset: bool
    padding: int

    @property
    def _limit(self) -> sympy.Expr:
        return self.ids.get_size()[0]

    def _bounds(self, bag: sympy.Expr, heeds_last_offset: bool = False) -> Sequence[Traced]:
        load, last = self.offsets.make_loader(), self.offsets.get_size()[0] - 1
        end = ops.to_dtype(load([bag + 1 if self.has_last_offset else Min(bag + 1, last)]), torch.int64)
        if not heeds_last_offset:
            is_last = ops.eq(_integer(bag), _integer(last - int(self.has_last_offset)))
            end = ops.where(is_last, _integer(self._limit), end)
        is_valid = ops.logical_and(
            ops.eq(load([sympy.S.Zero]), _integer(0)), ops.le(load([last]), _integer(self._limit))
        )
        message = "embedding_bag: offsets must start at 0, never decrease, and not exceed the number of indices"
        return checked_range(load([bag]), end, self._limit, is_valid, message)

    def _id(self, position: sympy.Expr) -> Traced:
        return ops.to_dtype(self.ids.make_loader()([position]), torch.int64)

    def _counts(self, position: sympy.Expr) -> Traced:
        """Whether this id is no padding."""
        return (
            ops.ne(self._id(position), _integer(self.padding)) if self.padding >= 0 else ops.constant(True, torch.bool)
        )

    def _element(self, position: sympy.Expr, column: sympy.Expr) -> Traced:
        row = ops.indirect_indexing(self._id(position), self.table.get_size()[0], wrap_neg=False)
        return ops.to_dtype(self.table.make_loader()([row, column]), widened(self.table.get_dtype()))

    def total(self, at: Index, weights: ir.TensorBox | None) -> Traced:
        """In order, as in eager. That is also faster than a reduction, since most bags are short."""
        zero = ops.constant(0, widened(self.table.get_dtype()))

        def step(state: Sequence[Traced], position: sympy.Expr) -> Sequence[Traced]:
            value = self._element(position, at[1])
            if weights is not None:
                value = ops.mul(value, weights.make_loader()([position]))
            return [ops.add(state[0], ops.where(self._counts(position), value, zero))]

        # Where the last offset is not the number of ids, as it should be, only eager's fast path stops there.
        is_fast = self.padding < 0 and self.table.get_dtype() is not torch.float64
        return fold_range([zero], self._bounds(at[0], self.has_last_offset and is_fast), self._limit, step)[0]

    def count(self, at: Index) -> Traced:
        bounds = self._bounds(at[0])
        if self.padding < 0:
            return ops.sub(bounds[1], bounds[0])
        return reduce_range("reduce_sum", bounds, self._limit, lambda j: ops.to_dtype(self._counts(j), torch.int64))

    def maximum(self, at: Index) -> Sequence[Traced]:
        """The first greatest element and its id, or zeros. As in eager, a NaN counts only if it comes first."""

        def step(state: Sequence[Traced], position: sympy.Expr) -> Sequence[Traced]:
            best, chosen, is_empty = state
            value, counts = self._element(position, at[1]), self._counts(position)
            wins = ops.logical_and(counts, ops.logical_or(is_empty, ops.gt(value, best)))
            is_empty = ops.logical_and(is_empty, ops.logical_not(counts))
            return ops.where(wins, value, best), ops.where(wins, self._id(position), chosen), is_empty

        initial = [ops.constant(0, widened(self.table.get_dtype())), _integer(0), ops.constant(True, torch.bool)]
        return fold_range(initial, self._bounds(at[0]), self._limit, step)

    def owners(self) -> Any:
        dtype = self.offsets.get_dtype()
        positions = lowering.iota(
            self._limit, start=0, step=1, dtype=dtype, device=self.ids.get_device(), requires_grad=False
        )
        starts = lowering.slice_(self.offsets, 0, 0, -1) if self.has_last_offset else self.offsets
        # The library's gradient trusts these.
        return lowering.maximum(lowering.sub(search(starts, positions, True, dtype), 1), 0)


@lowers(aten.segment_reduce.default)
def _segment_reduce(
    data: ir.TensorBox,
    kind: str,
    *,
    lengths: ir.TensorBox | None = None,
    indices: ir.TensorBox | None = None,
    offsets: ir.TensorBox | None = None,
    axis: int = 0,
    unsafe: bool = False,
    initial: Any = None,
) -> Any:
    given, dtype = lengths if offsets is None else offsets, data.get_dtype()
    size = convert_shape_to_inductor(V.graph.current_node.meta["val"].shape)
    if given is None or (offsets is not None and lengths is not None) or not has_elements(data, given) or 0 in size:
        return None
    axis %= len(size)
    is_shaped = len(given.get_size()) == axis + 1 and V.graph.sizevars.statically_known_list_equals(
        given.get_size()[:-1], size[:axis]
    )
    is_typed = dtype.is_floating_point and given.get_dtype() in (torch.int32, torch.int64)
    if not is_shaped or not is_typed or kind not in _REDUCTIONS or not isinstance(initial, int | float | None):
        return None
    load, limit, real = data.make_loader(), data.get_size()[axis], widened(dtype)
    bounds_at = _from_lengths(given, limit, unsafe) if offsets is None else _from_offsets(given, limit)
    reduction, operation, identity = _REDUCTIONS[kind]

    def combined(a: Traced, b: Traced) -> Traced:
        return rounded(getattr(ops, operation)(a, b), dtype)

    def element(at: Index) -> Traced:
        def term(position: sympy.Expr) -> Traced:
            return load([*at[:axis], position, *at[axis + 1 :]])

        begin, end = bounds = bounds_at(at[: axis + 1])
        start = rounded(ops.constant(identity if initial is None else initial, real), dtype)
        if dtype in HALVES:
            # Eager rounds to 16 bits at each step.
            (result,) = fold_range([start], bounds, limit, lambda state, j: [combined(state[0], term(j))])
        else:
            result = combined(start, reduce_range(reduction, bounds, limit, term))
        if kind != "mean":
            return result
        # The mean of nothing is the initial value, or else NaN.
        count = ops.maximum(ops.sub(end, begin), _integer(0 if initial is None else 1))
        return ops.truediv(result, ops.to_dtype(count, real))

    return _stored(size, dtype, element)


def _from_offsets(offsets: ir.TensorBox, limit: sympy.Expr) -> Callable[[Index], Sequence[Traced]]:
    load, message = offsets.make_loader(), "segment_reduce: offsets must never decrease, and must lie within the data"
    return lambda at: checked_range(
        load(at), load([*at[:-1], at[-1] + 1]), limit, ops.constant(True, torch.bool), message
    )


def _from_lengths(
    lengths: ir.TensorBox, limit: sympy.Expr, may_fall_short: bool
) -> Callable[[Index], Sequence[Traced]]:
    size, load = lengths.get_size(), lengths.make_loader()
    ends = scan_rows(size, len(size) - 1, torch.int64, lambda at: scan("scan_sum", ops.to_dtype(load(at), torch.int64)))
    load_end = ends.make_loader()

    def bounds(at: Index) -> Sequence[Traced]:
        end, total = load_end(at), load_end([*at[:-1], size[-1] - 1])
        is_valid = ops.constant(True, torch.bool) if may_fall_short else ops.eq(total, _integer(limit))
        message = "segment_reduce: lengths must not be negative, and must sum to the size of the data's axis"
        return checked_range(ops.sub(end, load(at)), end, limit, is_valid, message)

    return bounds


def _stored(size: Index, dtype: torch.dtype, element: Callable[[Index], Traced]) -> Any:
    """A loop is not repeated in each of its readers."""
    result = ir.Pointwise.create(device=torch.device("cpu"), dtype=dtype, inner_fn=element, ranges=size)
    result.realize()
    return result


def _zeros(size: Index, dtype: torch.dtype) -> Any:
    return lowering._full(0, torch.device("cpu"), dtype, size)


def _integer(value: sympy.Expr | int) -> Traced:
    return ops.index_expr(sympy.sympify(value), torch.int64)
