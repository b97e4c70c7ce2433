"""Attention and its gradients as plain loops over one row at a time. The heuristics make blocks and tiles of them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import sympy
import torch
from torch._inductor import ir, lowering
from torch._inductor.virtualized import V, ops
from torch.utils._sympy.functions import CeilDiv, FloorDiv

from lanewise.torch._aliases import base_of
from lanewise.torch._free_nests import Index, Result, Source, free_nest
from lanewise.torch._loops import Local, Loops
from lanewise.torch._lowerings.spans import Range, Spans, intersection
from lanewise.torch._product_rule import group_size
from lanewise.torch._sizes import hint
from lanewise.torch._statements import Traced
from lanewise.torch._types import widened

_FEWEST_ROWS_TO_COPY = 48
MOST_ELEMENTS_TO_COPY = 1 << 22
_KEYS_IN_A_PART = 256
_ENOUGH_TASKS = 16


def operand(x: ir.TensorBox) -> Source:
    """It is read many times, so it is computed first. A mere copy, such as repeated heads, is read at its origin."""
    loops = base_of(x)
    is_a_copy = isinstance(loops, ir.Pointwise) and loops.inner_fn_opcount().used_ops == {"load"}
    return Source.of(x if is_a_copy else ir.ExternKernel.realize_input(x))


def dense_operand(x: ir.TensorBox, readers: sympy.Expr, widens: bool = True) -> Source:
    """For an operand that many rows pass over, it pays to lay out each head densely, and to widen 16-bit floats."""
    size, source = x.get_size(), operand(x)
    if hint(readers) < _FEWEST_ROWS_TO_COPY or hint(x.get_numel()) > MOST_ELEMENTS_TO_COPY:
        return source
    dtype, strides = widened(x.get_dtype()) if widens else x.get_dtype(), x.maybe_get_stride()
    if dtype == x.get_dtype() and strides and list(map(hint, strides[2:])) == [hint(size[3]), 1]:
        return source
    return copied(source, dtype)


def copied(source: Source, dtype: torch.dtype, fill_order: Sequence[int] = (3, 2, 1, 0)) -> Source:
    copy = ir.Pointwise.create(
        device=torch.device("cpu"), dtype=dtype, inner_fn=lambda at: ops.to_dtype(source[at], dtype), ranges=source.size
    )
    copy.realize()
    buffer = base_of(copy)
    assert isinstance(buffer, ir.ComputedBuffer)
    buffer.freeze_layout_with_fill_order(fill_order)
    return Source(source.size, ir.Buffer.make_loader(buffer))


def operands(query: ir.TensorBox, key: ir.TensorBox, value: ir.TensorBox) -> tuple[Source, Source, Source]:
    """A block of queries is packed anyway. 16-bit keys stay as they are if the CPU multiplies them in pairs."""
    *_, queries, width = query.get_size()
    is_in_pairs = group_size(query.get_dtype(), width) > 1
    return operand(query), dense_operand(key, queries, widens=not is_in_pairs), dense_operand(value, queries)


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

        def finish(loops: Loops, row: Index, top: Traced, total: Traced, mix: Callable[[sympy.Expr], Traced]) -> None:
            total = self._replaced(total, 0, 1)
            if loops.needs(0):
                with loops.over(c=width) as (c,):
                    loops.store(0, [*row, c], mix(c) * ops.reciprocal(total))
            for result, value in enumerate(statistics(top, total), 1):
                loops.store(result, row, value)

        def write(loops: Loops) -> None:
            with loops.over(b=batch, h=heads, g=self._group, i=queries) as (b, h, g, i):
                row = [b, h * self._group + g, i]
                span, weights = self.keys.of(row), loops.local("scores", self._wide, keys)
                top, total = self._exponentials(loops, row, [b, h], span, weights)
                finish(loops, row, top, total, lambda c: self._mix(loops, span, weights, self.value, [b, h], c))

        def write_parts(loops: Loops) -> None:
            with loops.over(b=batch, h=heads, part=count, g=self._group, i=queries) as (b, h, part, g, i):
                row, first = [b, h * self._group + g, i], part * _KEYS_IN_A_PART
                span = intersection(self.keys.of(row), (first, first + _KEYS_IN_A_PART))
                weights = loops.local("scores", self._wide, sympy.Integer(_KEYS_IN_A_PART), first)
                for result, value in enumerate(self._exponentials(loops, row, [b, h], span, weights)):
                    loops.store(result, [*row, part], value)
                with loops.over(c=width) as (c,):
                    loops.store(2, [*row, part, c], self._mix(loops, span, weights, self.value, [b, h], c))

        def join_parts(loops: Loops) -> None:
            with loops.over(b=batch, h=self.query.size[1], i=queries) as row:
                weights = loops.local("weights", self._wide, count)
                with loops.over(j=count) as (j,):
                    top = loops.reduce("reduce_max", tops[*row, j])
                with loops.over(j=count) as (j,):
                    weights[j] = weight = ops.exp(tops[*row, j] - self._replaced(top, -math.inf, 0))
                    total = loops.reduce("reduce_sum", weight * totals[*row, j])
                finish(loops, row, top, total, lambda c: self._mix(loops, (0, count), weights, mixes, row, c))

        if queries != 1 or hint(batch * heads) >= _ENOUGH_TASKS or hint(keys) < 2 * _KEYS_IN_A_PART:
            return free_nest(write, self._sources(), results)
        # Threads share the parts of one query's keys. Each part has a softmax of its own.
        count = CeilDiv(keys, _KEYS_IN_A_PART)
        parts = [Result(self._wide, [*self.query.size[:3], count, *more]) for more in ([], [], [width])]
        tops, totals, mixes = map(Source.of, free_nest(write_parts, self._sources(), parts))
        return free_nest(join_parts, [tops, totals, mixes], results)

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
            span: Range,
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

    def _exponentials(
        self, loops: Loops, row: Index, head: Index, span: Range, weights: Local
    ) -> tuple[Traced, Traced]:
        """Fills `weights`, and gives the greatest score and their sum. They are zeros if the row is masked whole."""
        with loops.between("j", *span) as j:
            weights[j] = self._score(loops, row, [*head, j])
        with loops.between("j", *span) as j:
            top = loops.reduce("reduce_max", weights[j])
        with loops.between("j", *span) as j:
            weights[j] = weight = ops.exp(weights[j] - self._replaced(top, -math.inf, 0))
            return top, loops.reduce("reduce_sum", weight)

    @staticmethod
    def _dot(loops: Loops, a: Source, row_of_a: Index, b: Source, row_of_b: Index) -> Traced:
        with loops.over(d=a.size[3]) as (d,):
            return loops.reduce("reduce_dot", a[*row_of_a, d], b[*row_of_b, d])

    @staticmethod
    def _mix(loops: Loops, span: Range, weights: Local, rows: Source, head: Index, column: sympy.Expr) -> Traced:
        with loops.between("j", *span) as j:
            return loops.reduce("reduce_dot", weights[j], rows[*head, j, column])
