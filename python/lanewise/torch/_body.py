"""The ops handler with which Inductor's loop bodies are traced."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

import sympy
import torch
from torch._inductor import config
from torch._inductor.ops_handler import OpsHandler
from torch._inductor.virtualized import OpsWrapper, V
from torch.utils._sympy.symbol import SymT, make_symbol

from lanewise._errors import UsageError
from lanewise._native import Value
from lanewise.torch._arithmetic import Arithmetic
from lanewise.torch._indexing import Indexing
from lanewise.torch._memory import Memory
from lanewise.torch._nests import Nest
from lanewise.torch._opaque import Element, as_number
from lanewise.torch._operations import Operations
from lanewise.torch._sizes import simplify
from lanewise.torch._statements import Names, Statements
from lanewise.torch._types import arithmetic_type, type_of

_REDUCTIONS = {
    "sum": "reduce_sum",
    "prod": "reduce_prod",
    "min": "reduce_min",
    "max": "reduce_max",
    "any": "reduce_any",
    "xor_sum": "reduce_xor",
    "argmin": "reduce_argmin",
    "argmax": "reduce_argmax",
    "welford_reduce": "reduce_welford",
    "welford_combine": "reduce_welford",
}
_REDUCTIONS_OF_TRUTHS = _REDUCTIONS | {"sum": "reduce_any", "prod": "reduce_min"}


class Body(Operations):
    """Traces the nodes of one nest. Method names and signatures are Inductor's."""

    def __init__(self, nest: Nest, arithmetic: Arithmetic, indexing: Indexing, memory: Memory, names: Names) -> None:
        super().__init__(arithmetic)
        self._nest = nest
        self._builder = arithmetic.builder
        self._indexing = indexing
        self._memory = memory
        self._reductions: dict[tuple[str, tuple[Value, ...]], list[Value]] = {}
        self._indices: dict[tuple[Value, sympy.Expr, bool, bool], sympy.Symbol] = {}
        self._statements = Statements(arithmetic, self.block, names)
        # For each reduction, its buffer, the index there and its value.
        self.results: list[tuple[str, sympy.Expr, Value]] = []

    def declare_states(self) -> None:
        """For before the reduced loops begin."""
        self._statements.declare(self._nest.recurrences)

    def trace(self) -> None:
        with V.set_ops_handler(cast(OpsHandler[Value], self)):
            for node in self._nest.nodes:
                self._statements.current = self._nest.computation(node)
                node._body(list(self._nest.ranges), allow_same_symbol_in_index=True)

    def store_results(self) -> None:
        """For after the reduced loops have ended."""
        for name, index, value in self.results:
            self.store(name, index, value)

    # Memory

    def load(self, name: str, index: sympy.Expr) -> Element:
        return self._memory.load(*self._nest.locate(name, index))

    load_seed = load

    def store(self, name: str, index: sympy.Expr, value: Element, mode: str | None = None) -> None:
        if mode is None:
            self._memory.store(*self._nest.locate(name, index), value)
        elif mode == "atomic_add":
            self._memory.store_add(*self._nest.locate(name, index), as_number(value))
        else:
            raise UsageError(f"lanewise cannot generate a store of Inductor's mode {mode!r}")

    def masked(self, mask: Value, body: Callable[[], Value], other: float) -> Value:
        self._builder.begin_if(self._math.cast(mask, "bool"))
        with self.block():
            value = as_number(OpsWrapper._unwrap(body()))
        self._builder.begin_else(value)
        return self._builder.end_if(self._math.cast(other, value.type))

    # Indices

    @contextlib.contextmanager
    def block(self) -> Iterator[None]:
        """For a loop or a side of an `if`."""
        before = dict(self._indices)
        with self._memory.block():
            yield
        self._indices = before

    def index_expr(self, expression: sympy.Expr, dtype: torch.dtype) -> Value:
        return self.to_dtype(self._indexing.value(V.graph.sizevars.simplify(expression)), dtype)

    value_expr = index_expr

    def indirect_indexing(self, x: Value, size: sympy.Expr, check: bool = True, wrap_neg: bool = True) -> sympy.Symbol:
        key = (x, size, check, wrap_neg)
        if key not in self._indices:
            self._indices[key] = make_symbol(SymT.TMP, self._indexing.variable_count, integer=True, nonnegative=True)
            self._indexing.bind(self._indices[key], self._as_index(x, size, check, wrap_neg))
        return self._indices[key]

    def _as_index(self, x: Value, size: sympy.Expr, check: bool, wraps: bool) -> Value:
        index, limit = self._math.cast(x, "i64"), self._indexing.address(simplify(size))
        if check and config.assert_indirect_indexing:
            return self._builder.call("wrap_index" if wraps else "index", [index, limit])
        if wraps:
            return self._math.select(self._math.call("<", index, 0), self._math.call("+", index, limit), index)
        return index

    def check_bounds(self, expression: sympy.Expr, size: sympy.Expr, lower: bool, upper: bool) -> None:
        if lower or upper:
            self._builder.call("index", [self.index_expr(x, torch.int64) for x in (expression, size)])

    def device_assert_async(self, condition: Value, message: str) -> Value:
        condition = self._math.cast(condition, "bool")
        self._builder.check(condition, message)
        return condition

    # Reductions

    def reduction(
        self, dtype: torch.dtype, src_dtype: torch.dtype, kind: str, value: Value | tuple[Value, ...]
    ) -> Value | tuple[Value, ...]:
        if kind not in _REDUCTIONS:
            raise UsageError(f"lanewise cannot generate Inductor's reduction {kind!r}")
        values = value if isinstance(value, tuple) else (value,)
        if kind in ("argmin", "argmax"):
            position = values[1] if len(values) > 1 else self.position_in_reduction()
            best = self._math.cast(values[0], arithmetic_type(type_of(src_dtype), "i8"))
            return self._reduce(_REDUCTIONS[kind], best, self._math.cast(position, "i64"))[1]
        type = arithmetic_type(type_of(dtype))
        name = (_REDUCTIONS_OF_TRUTHS if type == "bool" else _REDUCTIONS)[kind]
        if kind == "sum" and len(values) == 2:
            name = "reduce_dot"
        results = self._reduce(name, *(self._math.cast(x, type) for x in values))
        return results[0] if len(results) == 1 else tuple(results)

    def _reduce(self, name: str, *operands: Value) -> list[Value]:
        """Each result of a variance is a node of its own, and they must not fold three times."""
        key = (name, operands)
        if key not in self._reductions:
            self._reductions[key] = self._builder.reduce(name, operands)
        return self._reductions[key]

    def position_in_reduction(self) -> Value:
        position = sympy.S.Zero
        for variable, extent in list(self._nest.ranges.items())[len(self._nest.parallel) :]:
            position = position * extent + variable
        return self._indexing.address(position)

    def store_reduction(self, name: str, index: sympy.Expr, value: Value) -> None:
        self.results.append((name, index, value))

    # Scans and searches

    def scan(self, dtypes: object, statement: Callable[..., Sequence[Value]], values: Sequence[Value]) -> object:
        """See `_statements.py`."""
        return statement(self._statements, values)

    def bucketize(
        self, value: Value, table: tuple[str, sympy.Expr, sympy.Expr, sympy.Expr], first: Value, *rest: Any
    ) -> Value:
        """The table's rows are contiguous, and there is no sorter: see `_lowerings/searches.py`."""
        (name, length, *_), (dtype, right, *_) = table, rest
        storage, offset = self._nest.locate(name, sympy.S.Zero)
        buffer = self._memory.buffer(storage)
        first = self._math.call_as("i64", "+", first, self._indexing.address(offset))
        count = self._indexing.address(length)
        position = self._builder.search(buffer, first, count, self._math.cast(value, buffer.type), right)
        return self.to_dtype(position, dtype)
