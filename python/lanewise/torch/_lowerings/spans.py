"""The part of each row of attention that is not masked, as the bounds of its loops."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import sympy
import torch
from torch._inductor.virtualized import OpsValue, ops
from torch.utils._sympy.functions import Min

from lanewise.torch._free_nests import Index, Result, Source, free_nest
from lanewise.torch._loops import Bound, Loops
from lanewise.torch._statements import Traced

Range = tuple[Bound, Bound]
# For a batch, a head and a row, the range outside which all its weights are 0.
Span = Callable[[Index], Range]


@dataclass(frozen=True)
class Spans:
    """Those of all rows, each within `length`, and what they are read from."""

    of: Span
    sources: Sequence[Source] = ()

    @staticmethod
    def whole(length: sympy.Expr) -> "Spans":
        return Spans(lambda _: (0, length))

    @staticmethod
    def up_to_the_diagonal(length: sympy.Expr) -> "Spans":
        return Spans(lambda row: (0, Min(row[-1] + 1, length, evaluate=False)))

    @staticmethod
    def stored(begins: Source, ends: Source, length: sympy.Expr) -> "Spans":
        def span(row: Index) -> Range:
            return clamped(begins[row], length), clamped(ends[row], length)

        return Spans(span, [begins, ends])

    @staticmethod
    def where(is_kept: Source, within: "Spans", whole_if_none: bool = False) -> "Spans":
        """From the first element of each row that is kept to the last."""
        *rows, length = is_kept.size

        def write(loops: Loops) -> None:
            with loops.over(b=rows[0], h=rows[1], i=rows[2]) as row:
                limit, zero = ops.index_expr(length, torch.int32), ops.constant(0, torch.int32)
                with loops.between("j", *within.of(row)) as j:
                    keeps = is_kept[*row, j]
                    begin = loops.reduce("reduce_min", ops.where(keeps, ops.index_expr(j, torch.int32), limit))
                    end = loops.reduce("reduce_max", ops.where(keeps, ops.index_expr(j + 1, torch.int32), zero))
                if whole_if_none:
                    is_empty = ops.le(end, zero)
                    begin, end = ops.where(is_empty, zero, begin), ops.where(is_empty, limit, end)
                loops.store(0, row, begin)
                loops.store(1, row, end)

        begins, ends = free_nest(write, [is_kept, *within.sources], [Result(torch.int32, rows)] * 2)
        return Spans.stored(Source.of(begins), Source.of(ends), length)


def clamped(position: Traced, length: sympy.Expr) -> Traced:
    """The compiler proves the accesses in a loop by these clamps."""
    position = ops.maximum(ops.to_dtype(position, torch.int64), ops.constant(0, torch.int64))
    return ops.minimum(position, ops.index_expr(length, torch.int64))


def intersection(a: Range, b: Range) -> Range:
    (a_begin, a_end), (b_begin, b_end) = (
        [x if isinstance(x, OpsValue) else ops.index_expr(sympy.sympify(x), torch.int64) for x in span]
        for span in (a, b)
    )
    return ops.maximum(a_begin, b_begin), ops.minimum(a_end, b_end)
