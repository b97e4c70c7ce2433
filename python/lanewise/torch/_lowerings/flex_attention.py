"""`flex_attention`: its `score_mod` and `mask_mod` are computed in the loops, and its block mask gives their bounds."""

import math
from collections.abc import Sequence
from typing import Any

import sympy
import torch
from torch._inductor import ir
from torch._inductor.virtualized import V, ops
from torch.utils._sympy.functions import CeilDiv, FloorDiv

from lanewise.torch._fallbacks import CannotInlineError
from lanewise.torch._free_nests import Index, Result, Source, free_nest
from lanewise.torch._loops import Loops
from lanewise.torch._lowerings.attention_rows import Attention, operand, operands
from lanewise.torch._lowerings.registry import lowers
from lanewise.torch._lowerings.scalar_graphs import ScalarGraph
from lanewise.torch._lowerings.spans import Range, Spans, clamped
from lanewise.torch._sizes import depends_on_data
from lanewise.torch._statements import Traced
from lanewise.torch._types import widened

# The block that PyTorch makes up when a call has no block mask.
_ONE_BLOCK = 1 << 30
_ABSENT, _PARTIAL, _FULL = range(3)


@lowers(torch.ops.higher_order.flex_attention)
def _flex_attention(
    query: ir.TensorBox,
    key: ir.TensorBox,
    value: ir.TensorBox,
    score_graph: ir.Subgraph,
    block_mask: Sequence[Any],
    scale: float | sympy.Expr,
    kernel_options: object,
    score_captures: Sequence[Any] = (),
    mask_captures: Sequence[Any] = (),
) -> tuple[ir.TensorBox, ...]:
    size = [sympy.sympify(extent) for extent in (*query.get_size()[:3], key.get_size()[2])]
    if any(map(depends_on_data, size)):
        raise CannotInlineError("a length comes from a tensor's values")
    wide = widened(query.get_dtype())
    score_mod = ScalarGraph(score_graph.graph_module, [wide, *[torch.int64] * 4], score_captures)
    is_kept, keys = _mask(block_mask, mask_captures, size)

    def modify(score: Traced, at: Index) -> Traced:
        score = ops.to_dtype(score_mod(score, *_positions(at)), wide)
        return ops.where(is_kept[at], score, ops.constant(-math.inf, wide))

    def statistics(top: Traced, total: Traced) -> list[Traced]:
        """The operator gives them to base 2."""
        return [x * ops.constant(1 / math.log(2), wide) for x in (top + ops.log(total), top)]

    output, *of_rows = V.graph.current_node.meta["val"]
    results = [Result.like(output, [*size[:3], value.get_size()[3]]), *(Result.like(x, size[:3]) for x in of_rows)]
    attention = Attention(query.get_dtype(), *operands(query, key, value), scale, modify, keys)
    return tuple(attention.forward(results, statistics))


def _positions(at: Index) -> list[Traced]:
    return [ops.index_expr(position, torch.int64) for position in at]


def _mask(block_mask: Sequence[Any], captures: Sequence[Any], size: Index) -> tuple[Source, Spans]:
    """A score counts if its block is listed as full, or as partial and `mask_mod` keeps it."""
    _, _, counts, indices, full_counts, full_indices, *_, height, width, graph = block_mask
    height, width = map(V.graph.sizevars.guard_int, (height, width))
    mask_mod = ScalarGraph(graph.graph_module, [torch.int64] * 4, captures)
    if min(height, width) >= _ONE_BLOCK:
        return Source(size, lambda at: ops.to_dtype(mask_mod(*_positions(at)), torch.bool)), Spans.whole(size[3])

    lists = {_PARTIAL: (counts, indices)} | ({} if full_counts is None else {_FULL: (full_counts, full_indices)})
    states, begins, ends = _tabulate(
        {state: (operand(x), operand(y)) for state, (x, y) in lists.items()}, CeilDiv(size[3], width)
    )
    V.graph.sizevars.check_leq(size[2], states.size[2] * height)

    def is_kept(at: Index) -> Traced:
        state = states[*at[:2], FloorDiv(at[2], height), FloorDiv(at[3], width)]
        is_partial, is_full = (ops.eq(state, ops.constant(each, torch.int32)) for each in (_PARTIAL, _FULL))
        return ops.logical_or(is_full, ops.logical_and(is_partial, mask_mod(*_positions(at))))

    def listed(row: Index) -> Range:
        at, step = [*row[:2], FloorDiv(row[2], height)], ops.constant(width, torch.int64)
        return clamped(begins[at] * step, size[3]), clamped(ends[at] * step, size[3])

    # Batches and heads share their spans, unless the lists or `mask_mod` tell them apart.
    rows = [size[axis] if mask_mod.uses(axis) or states.size[axis] != 1 else sympy.S.One for axis in range(2)]
    mask = Source([*rows, *size[2:]], is_kept)
    return mask, Spans.where(mask, Spans(listed, [begins, ends]))


def _tabulate(lists: dict[int, tuple[Source, Source]], columns: sympy.Expr) -> list[Source]:
    """The state of each block, and for each row of blocks the span of those that are listed."""
    rows = lists[_PARTIAL][0].size

    def write(loops: Loops) -> None:
        with loops.over(b=rows[0], h=rows[1], i=rows[2]) as row:
            states = loops.local("states", torch.int32, columns)
            with loops.over(j=columns) as (j,):
                states[j] = _ABSENT
            for state, (counts, indices) in lists.items():
                with loops.between("n", 0, clamped(counts[row], indices.size[3])) as n:
                    states[ops.indirect_indexing(indices[*row, n], columns, wrap_neg=False)] = state
            with loops.over(j=columns) as (j,):
                loops.store(0, [*row, j], states[j])
                is_listed = ops.ne(states[j], ops.constant(_ABSENT, torch.int32))
                here, past, last, first = _positions([j, j + 1, columns, sympy.S.Zero])
                begin = loops.reduce("reduce_min", ops.where(is_listed, here, last))
                end = loops.reduce("reduce_max", ops.where(is_listed, past, first))
            loops.store(1, row, begin)
            loops.store(2, row, end)

    results = [Result(torch.int32, [*rows, columns]), Result(torch.int64, rows), Result(torch.int64, rows)]
    return [Source.of(x) for x in free_nest(write, [source for pair in lists.values() for source in pair], results)]
