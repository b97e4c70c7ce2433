"""Lets a lowering use the parts of the IR that Inductor has no operation for: scans, and loops with bounds from data.

Inductor records a loop body and replays it later. `ops.scan` carries a function through that unseen, so each statement
here travels as the combination of a scan, and `Body.scan` calls it with the `Statements` of its nest.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sympy
import torch
from torch._inductor.virtualized import OpsWrapper, ops

from lanewise._native import Buffer, Value
from lanewise.torch._arithmetic import Arithmetic
from lanewise.torch._types import arithmetic_type, type_of

# A value of whichever ops handler is tracing.
Traced = Any
Combination = Callable[[Sequence[Traced], Sequence[Traced]], Sequence[Traced]]


@dataclass(frozen=True, eq=False)
class Recurrence:
    """`step(state, operands)` gives the next state and the results. It runs once for each element, in order."""

    initial: Sequence[tuple[float, torch.dtype]]
    step: Callable[[Sequence[Traced], Sequence[Traced]], tuple[Sequence[Traced], Sequence[Traced]]]
    result_count: int


def scan(name: str, value: Traced) -> Traced:
    """One of the IR's own scans, such as "scan_sum", along the innermost loop."""
    return _emit(lambda to, values: to.scan(name, *values), [value], 1)[0]


def scan_with(combine: Combination, values: Sequence[Traced], identities: Sequence[float]) -> Sequence[Traced]:
    return _emit(lambda to, values: to.scan_with(combine, values, identities), values, len(values))


def advance(recurrence: Recurrence, operands: Sequence[Traced]) -> Sequence[Traced]:
    """For the body of a `RowScan` that has this recurrence."""
    return _emit(lambda to, values: to.advance(values), operands, recurrence.result_count)


def checked_range(begin: Traced, end: Traced, limit: sympy.Expr, is_valid: Traced, message: str) -> Sequence[Traced]:
    """The bounds, which fail unless `0 <= begin <= end <= limit` and `is_valid`."""
    operands = [begin, end, ops.index_expr(limit, torch.int64), is_valid]
    return _emit(lambda to, values: to.checked_range(message, *values), operands, 2)


def reduce_range(name: str, bounds: Sequence[Traced], limit: sympy.Expr, term: Callable[[sympy.Expr], Traced]) -> Any:
    """One of the IR's reductions, such as "reduce_sum", over a `checked_range`."""
    (position,) = _emit(lambda to, values: to.begin_loop(*values), bounds, 1)
    value = term(ops.indirect_indexing(position, limit, check=False, wrap_neg=False))
    return _emit(lambda to, values: to.end_reduction(name, *values), [value], 1)[0]


def fold_range(
    initial: Sequence[Traced],
    bounds: Sequence[Traced],
    limit: sympy.Expr,
    step: Callable[[Sequence[Traced], sympy.Expr], Sequence[Traced]],
) -> Sequence[Traced]:
    """The state after `step(state, position)` has run over a `checked_range`, in order."""
    position, *state = _emit(lambda to, values: to.begin_loop(*values), [*bounds, *initial], 1 + len(initial))
    following = step(state, ops.indirect_indexing(position, limit, check=False, wrap_neg=False))
    return _emit(lambda to, values: to.end_fold(values), following, len(initial))


def _emit(
    write: Callable[[Statements, Sequence[Value]], Sequence[Value]], operands: Sequence[Traced], result_count: int
) -> Sequence[Traced]:
    # Inductor takes a scan to have as many results as operands.
    count = max(len(operands), result_count)

    def padded(values: Sequence[Any]) -> tuple[Any, ...]:
        return (*values, *[values[0]] * (count - len(values)))

    def statement(statements: Any, values: Sequence[Value]) -> tuple[Value, ...]:
        return padded(write(statements, values[: len(operands)]))

    return ops.scan((), statement, padded(operands))[:result_count]


class Statements:
    """Writes them into one nest. Each result of an operator is a node of its own, and they share their scans."""

    def __init__(
        self, arithmetic: Arithmetic, block: Callable[[], contextlib.AbstractContextManager[None]], names: Names
    ) -> None:
        self._math = arithmetic
        self._builder = arithmetic.builder
        self._block = block
        self._names = names
        self._scans: dict[Hashable, Sequence[Value]] = {}
        self._open_loops: list[tuple[contextlib.ExitStack, Sequence[Buffer]]] = []
        self._states: dict[Hashable, tuple[Recurrence, Sequence[Buffer]]] = {}
        # What `declare` calls the recurrence of the node that is being traced.
        self.current: Hashable = None

    def declare(self, recurrences: Mapping[Hashable, Recurrence]) -> None:
        """For ahead of the ordered loop."""
        for key, recurrence in recurrences.items():
            initial = [self._math.cast(x, arithmetic_type(type_of(dtype))) for x, dtype in recurrence.initial]
            self._states[key] = recurrence, self._variables(initial)

    def scan(self, name: str, value: Value) -> Sequence[Value]:
        if (name, value) not in self._scans:
            self._scans[name, value] = [self._builder.scan(name, value)]
        return self._scans[name, value]

    def scan_with(self, combine: Combination, values: Sequence[Value], identities: Sequence[float]) -> Sequence[Value]:
        key = (combine, *values)
        if key not in self._scans:
            types = [arithmetic_type(value.type) for value in values]
            operands = self._builder.begin_scan(self._casts(values, types), self._casts(identities, types))
            combined = combine(operands[: len(values)], operands[len(values) :])
            self._scans[key] = self._builder.end_scan(self._casts(combined, types))
        return self._scans[key]

    def advance(self, operands: Sequence[Value]) -> Sequence[Value]:
        if self.current not in self._scans:
            recurrence, variables = self._states[self.current]
            state, results = recurrence.step([self._builder.read(variable) for variable in variables], operands)
            self._assign(variables, state)
            self._scans[self.current] = [OpsWrapper._unwrap(result) for result in results]
        return self._scans[self.current]

    def checked_range(self, message: str, *operands: Value) -> Sequence[Value]:
        call = self._math.call
        begin, end, limit, is_valid = self._casts(operands, ["i64", "i64", "i64", "bool"])
        for low, high in itertools.pairwise((self._math.cast(0, "i64"), begin, end, limit)):
            is_valid = call("&", is_valid, call("<=", low, high))
        self._builder.check(is_valid, message)
        # A kernel may run on after a failed check, and its accesses are trusted.
        return [call("min", call("max", bound, 0), limit) for bound in (begin, end)]

    def begin_loop(self, begin: Value, end: Value, *initial: Value) -> Sequence[Value]:
        variables = self._variables([self._math.cast(value, arithmetic_type(value.type)) for value in initial])
        position = self._builder.begin_for(self._names("j"), begin, end)
        if variables:
            self._builder.in_order()
        scope = contextlib.ExitStack()
        scope.enter_context(self._block())
        self._open_loops.append((scope, variables))
        return [position, *map(self._builder.read, variables)]

    def end_reduction(self, name: str, value: Value) -> Sequence[Value]:
        results = self._builder.reduce(name, [self._math.cast(value, arithmetic_type(value.type))])
        self._end_loop()
        return results

    def end_fold(self, state: Sequence[Value]) -> Sequence[Value]:
        _, variables = self._open_loops[-1]
        self._assign(variables, state)
        self._end_loop()
        return [self._builder.read(variable) for variable in variables]

    def _end_loop(self) -> None:
        self._open_loops.pop()[0].close()
        self._builder.end_for()

    def _variables(self, initial: Sequence[Value]) -> list[Buffer]:
        return [self._builder.variable(self._names("state"), value) for value in initial]

    def _assign(self, variables: Sequence[Buffer], state: Sequence[Traced]) -> None:
        for variable, value in zip(variables, self._casts(state, [x.type for x in variables]), strict=True):
            self._builder.assign(variable, value)

    def _casts(self, values: Sequence[Traced], types: Sequence[str]) -> list[Value]:
        return [self._math.cast(OpsWrapper._unwrap(value), type) for value, type in zip(values, types, strict=True)]


class Names:
    """Numbers the variables and locals of one kernel."""

    def __init__(self) -> None:
        self._numbers = itertools.count()

    def __call__(self, stem: str) -> str:
        return f"{stem}{next(self._numbers)}"
