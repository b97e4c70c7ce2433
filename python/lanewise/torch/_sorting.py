"""Writes the sort of one row: its keys go to a local buffer, are sorted there, and are copied out."""

import math
from collections.abc import Sequence

import sympy
from torch._inductor.virtualized import V

from lanewise._native import Buffer, BufferKind, Value
from lanewise.torch._arithmetic import Arithmetic
from lanewise.torch._indexing import Indexing
from lanewise.torch._row_nodes import RowSort
from lanewise.torch._statements import Names
from lanewise.torch._types import arithmetic_type, type_of

_NOWHERE = 2**31 - 1


class RowSorter:
    """For nodes that are results of the same sort. Make it ahead of the loop over the row."""

    def __init__(self, nodes: Sequence[RowSort], arithmetic: Arithmetic, indexing: Indexing, names: Names) -> None:
        self._selection = nodes[0].selection
        self._math = arithmetic
        self._builder = arithmetic.builder
        self._indexing = indexing
        (self._length,) = nodes[0].reduction_ranges

        def local(stem: str, type: str) -> Buffer:
            return self._builder.buffer(names(stem), type, BufferKind.LOCAL, indexing.extent(self._length))

        self._keys = local("keys", arithmetic_type(type_of(self._selection.dtype), "i32"))
        self._positions = local("positions", "i32") if any(node.gives_positions for node in nodes) else None
        self._first_nan: Value | None = None

    def add(self, position: Value, key: Value, is_in_a_loop: bool) -> None:
        cast, call = self._math.cast, self._math.call
        # A 16-bit key is rounded, so that it has the ties of the tensor that it stands for.
        key = cast(cast(key, type_of(self._selection.dtype)), self._keys.type)
        self._builder.store(self._keys, position, key)
        if self._positions is not None:
            self._builder.store(self._positions, position, cast(position, "i32"))
        if self._selection.prefers_nan:
            candidate = self._math.select(call("isnan", key), cast(position, "i32"), _NOWHERE)
            if is_in_a_loop:
                (candidate,) = self._builder.reduce("reduce_min", [candidate])
            self._first_nan = candidate if self._first_nan is None else call("min", self._first_nan, candidate)

    def sort(self) -> None:
        keep = self._selection.first + self._selection.count
        is_whole = V.graph.sizevars.statically_known_equals(keep, self._length)
        self._builder.sort(
            self._keys,
            [] if self._positions is None else [self._positions],
            self._indexing.extent(self._length),
            self._selection.descending,
            None if is_whole else self._indexing.address(keep),
        )

    def result(self, node: RowSort, rank: sympy.Expr) -> Value:
        buffer = self._positions if node.gives_positions else self._keys
        assert buffer is not None
        value = self._builder.load(buffer, self._indexing.address(self._selection.first + rank))
        if self._first_nan is None:
            return value
        has_nan = self._math.call("!=", self._first_nan, _NOWHERE)
        return self._math.select(has_nan, self._first_nan if node.gives_positions else math.nan, value)
