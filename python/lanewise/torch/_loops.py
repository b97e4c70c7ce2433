"""What a free nest is written with: loops, locals and reductions. Its arithmetic is Inductor's `ops`."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import sympy
import torch
from torch._inductor.virtualized import OpsValue, OpsWrapper, V

from lanewise._native import Buffer, BufferKind, Value
from lanewise.torch._arithmetic import Arithmetic
from lanewise.torch._body import Body
from lanewise.torch._indexing import Indexing
from lanewise.torch._nests import loop_variable
from lanewise.torch._statements import Names, Traced
from lanewise.torch._types import arithmetic_type, type_of

Bound: TypeAlias = sympy.Expr | int | OpsValue


@dataclass(frozen=True)
class Local:
    _buffer: Buffer
    _math: Arithmetic
    _indexing: Indexing
    _first: sympy.Expr

    def __getitem__(self, at: sympy.Expr) -> Traced:
        return OpsValue(self._math.builder.load(self._buffer, self._indexing.address(sympy.expand(at - self._first))))

    def __setitem__(self, at: sympy.Expr, value: Traced) -> None:
        value = self._math.cast(OpsWrapper._unwrap(value), self._buffer.type)
        self._math.builder.store(self._buffer, self._indexing.address(sympy.expand(at - self._first)), value)


class Loops:
    def __init__(
        self, body: Body, arithmetic: Arithmetic, indexing: Indexing, names: Names, results: Mapping[int, str]
    ) -> None:
        self._body = body
        self._math = arithmetic
        self._builder = arithmetic.builder
        self._indexing = indexing
        self._names = names
        self._results = results
        self._depth = 0

    @contextlib.contextmanager
    def over(self, **extents: sympy.Expr) -> Iterator[list[sympy.Symbol]]:
        """A perfect nest, whose variables have these names."""
        with contextlib.ExitStack() as stack:
            ends = {name: self._indexing.extent(extent) for name, extent in extents.items()}
            yield [stack.enter_context(self._loop(name, self._indexing.address(0), end)) for name, end in ends.items()]

    def between(self, name: str, begin: Bound, end: Bound) -> contextlib.AbstractContextManager[sympy.Symbol]:
        return self._loop(name, self._bound(begin), self._bound(end))

    @contextlib.contextmanager
    def in_order(self, name: str, extent: sympy.Expr) -> Iterator[sympy.Symbol]:
        with self.over(**{name: extent}) as (variable,):
            self._builder.in_order()
            yield variable

    def reduce(self, name: str, *operands: Traced) -> Traced:
        """One of the IR's reductions, such as "reduce_sum", over the innermost loop. It is for use after that."""
        values = [self._math.cast(value, arithmetic_type(value.type)) for value in OpsWrapper._unwrap(operands)]
        return OpsValue(self._builder.reduce(name, values)[0])

    def local(self, name: str, dtype: torch.dtype, length: sympy.Expr, first: sympy.Expr = sympy.S.Zero) -> Local:
        """Its elements are numbered from `first` on."""
        extent = self._indexing.extent(length)
        buffer = self._builder.buffer(self._names(name), type_of(dtype), BufferKind.LOCAL, extent)
        return Local(buffer, self._math, self._indexing, first)

    def needs(self, result: int) -> bool:
        return result in self._results

    def store(self, result: int, index: Sequence[sympy.Expr], value: Traced) -> None:
        if self.needs(result):
            name = self._results[result]
            self._body.store(name, V.graph.get_buffer(name).make_indexer()(index), OpsWrapper._unwrap(value))

    def _bound(self, bound: Bound) -> Value:
        return self._math.cast(bound.value, "i64") if isinstance(bound, OpsValue) else self._indexing.address(bound)

    @contextlib.contextmanager
    def _loop(self, name: str, begin: Value, end: Value) -> Iterator[sympy.Symbol]:
        variable = loop_variable(self._depth)
        self._indexing.bind(variable, self._builder.begin_for(name, begin, end))
        self._depth += 1
        with self._body.block():
            yield variable
        self._depth -= 1
        self._builder.end_for()
