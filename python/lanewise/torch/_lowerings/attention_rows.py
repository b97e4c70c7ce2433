"""Attention and its gradients as plain loops over one row at a time. The heuristics make blocks and tiles of them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import sympy
import torch
from torch._inductor import ir, lowering
from torch._inductor.virtualized import V, ops
from torch.utils._sympy.functions import FloorDiv, Min

from lanewise.torch._aliases import base_of
from lanewise.torch._free_nests import Index, Result, Source, free_nest
from lanewise.torch._loops import Bound, Local, Loops
from lanewise.torch._statements import Traced
from lanewise.torch._types import widened

# For a batch, a head and a row, the range outside which all its weights are 0.
Span = Callable[[Index], tuple[Bound, Bound]]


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
        def span(row: Index) -> tuple[Bound, Bound]:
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


def operand(x: ir.TensorBox) -> Source:
    """It is read many times, so it is computed first. A mere copy, such as repeated heads, is read at its origin."""
    loops = base_of(x)
    is_a_copy = isinstance(loops, ir.Pointwise) and loops.inner_fn_opcount().used_ops == {"load"}
    return Source.of(x if is_a_copy else ir.ExternKernel.realize_input(x))


@dataclass(frozen=True)
class Attention:
    """The operands have a batch, heads, a length and a width. Several heads of queries may share one of keys."""

    dtype: torch.dtype
    query: Source
    key: Source
    value: Source
    scale: float | sympy.Expr | None
    # Gives the score that the softmax takes, from the scaled product and its batch, head, query and key.
    modify: Callable[[Traced, Index], Traced]
    keys: Spans

    def forward(
        self, results: Sequence[Result], statistics: Callable[[Traced, Traced], Sequence[Traced]]
    ) -> list[ir.TensorBox]:
        """`statistics` gives a row's other results from its greatest score and the sum of its exponentials."""
        batch, _, queries, _ = self.query.size
        _, heads, keys, width = self.value.size

        def write(loops: Loops) -> None:
            with loops.over(b=batch, h=heads, g=self._group, i=queries) as (b, h, g, i):
                row = [b, h * self._group + g, i]
                span, scores = self.keys.of(row), loops.local("scores", self._wide, keys)
                with loops.between("j", *span) as j:
                    scores[j] = self._score(loops, row, [b, h, j])
                with loops.between("j", *span) as j:
                    top = loops.reduce("reduce_max", scores[j])
                # A row that is masked whole gives zeros.
                shift = self._replaced(top, -math.inf, 0)
                with loops.between("j", *span) as j:
                    scores[j] = weight = ops.exp(scores[j] - shift)
                    total = loops.reduce("reduce_sum", weight)
                total = self._replaced(total, 0, 1)
                factor = ops.reciprocal(total)
                if loops.needs(0):
                    with loops.over(c=width) as (c,):
                        loops.store(0, [*row, c], self._mix(loops, span, scores, self.value, [b, h], c) * factor)
                for result, value in enumerate(statistics(top, total), 1):
                    loops.store(result, row, value)

        return free_nest(write, self._sources(), results)

    def gradients(
        self,
        gradient: ir.TensorBox,
        output: ir.TensorBox,
        logsumexp: ir.TensorBox,
        queries: Spans,
        like: Sequence[Result],
    ) -> list[ir.TensorBox]:
        """Those of the query, the key and the value. `modify` must only add. `queries` has a span for each key."""
        upstream, shifts = operand(gradient), operand(logsumexp)
        products = lowering.mul(lowering.to_dtype(gradient, self._wide), lowering.to_dtype(output, self._wide))
        means = operand(lowering.sum_(products, [-1]))
        sources = [*self._sources(), upstream, shifts, means]
        batch, _, query_count, width = self.query.size
        _, heads, key_count, value_width = self.value.size

        def weigh(
            loops: Loops,
            rows: Callable[[sympy.Expr], tuple[Index, Index]],
            span: tuple[Bound, Bound],
            length: sympy.Expr,
        ) -> tuple[Local, Local]:
            """The weights along one query or one key, and the gradients of its scores."""
            weights, slopes = loops.local("weights", self._wide, length), loops.local("slopes", self._wide, length)
            with loops.between("j", *span) as j:
                weights[j] = self._score(loops, *rows(j))
            with loops.between("j", *span) as j:
                query, key = rows(j)
                slopes[j] = self._dot(loops, upstream, query, self.value, key)
            with loops.between("j", *span) as j:
                query, _ = rows(j)
                weights[j] = weight = ops.exp(weights[j] - shifts[query])
                slopes[j] = weight * (slopes[j] - means[query])
            return weights, slopes

        def by_queries(loops: Loops) -> None:
            with loops.over(b=batch, h=heads, g=self._group, i=query_count) as (b, h, g, i):
                row = [b, h * self._group + g, i]
                span = self.keys.of(row)
                _, slopes = weigh(loops, lambda j: (row, [b, h, j]), span, key_count)
                with loops.over(c=width) as (c,):
                    loops.store(0, [*row, c], self._mix(loops, span, slopes, self.key, [b, h], c) * self._scale())

        def by_keys(loops: Loops) -> None:
            with loops.over(b=batch, h=heads, g=self._group, i=key_count) as (b, h, g, i):
                head = [b, h * self._group + g]
                span = queries.of([*head, i])
                weights, slopes = weigh(loops, lambda j: ([*head, j], [b, h, i]), span, query_count)
                if loops.needs(0):
                    with loops.over(c=width) as (c,):
                        loops.store(
                            0, [*head, i, c], self._mix(loops, span, slopes, self.query, head, c) * self._scale()
                        )
                if loops.needs(1):
                    with loops.over(c=value_width) as (c,):
                        loops.store(1, [*head, i, c], self._mix(loops, span, weights, upstream, head, c))

        of_query = free_nest(by_queries, sources, like[:1])
        if self._group == 1:
            return [*of_query, *free_nest(by_keys, [*sources, *queries.sources], like[1:])]
        for_each_head = [Result(self._wide, [*self.query.size[:2], *result.size[2:]]) for result in like[1:]]
        parts = free_nest(by_keys, [*sources, *queries.sources], for_each_head)
        groups = [lowering.view(x, [batch, heads, self._group, *x.get_size()[2:]]) for x in parts]
        return [*of_query, *(lowering.to_dtype(lowering.sum_(x, [2]), self.dtype) for x in groups)]

    @property
    def _wide(self) -> torch.dtype:
        return widened(self.dtype)

    @property
    def _group(self) -> sympy.Expr:
        return V.graph.sizevars.simplify(FloorDiv(self.query.size[1], self.key.size[1]))

    def _sources(self) -> list[Source]:
        scores = Source(
            [*self.query.size[:3], self.key.size[2]], lambda at: self.modify(ops.constant(0, self._wide), at)
        )
        return [self.query, self.key, self.value, scores, *self.keys.sources]

    def _scale(self) -> Traced:
        if self.scale is None:
            scale = ops.reciprocal(ops.sqrt(ops.index_expr(self.query.size[3], torch.float64)))
            return ops.to_dtype(scale, self._wide)
        return (ops.index_expr if isinstance(self.scale, sympy.Expr) else ops.constant)(self.scale, self._wide)

    def _replaced(self, x: Traced, old: float, new: float) -> Traced:
        return ops.where(ops.eq(x, ops.constant(old, self._wide)), ops.constant(new, self._wide), x)

    def _score(self, loops: Loops, query: Index, key: Index) -> Traced:
        return self.modify(self._dot(loops, self.query, query, self.key, key) * self._scale(), [*query, key[2]])

    @staticmethod
    def _dot(loops: Loops, a: Source, row_of_a: Index, b: Source, row_of_b: Index) -> Traced:
        with loops.over(d=a.size[3]) as (d,):
            return loops.reduce("reduce_dot", a[*row_of_a, d], b[*row_of_b, d])

    @staticmethod
    def _mix(
        loops: Loops, span: tuple[Bound, Bound], weights: Local, rows: Source, head: Index, column: sympy.Expr
    ) -> Traced:
        with loops.between("j", *span) as j:
            return loops.reduce("reduce_dot", weights[j], rows[*head, j, column])
