"""Builds one kernel from nests, which it writes one after another."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import cast

import sympy
from torch._inductor.ops_handler import OpsHandler
from torch._inductor.virtualized import V

from lanewise._native import Builder, Value
from lanewise.torch._arithmetic import Arithmetic
from lanewise.torch._body import Body
from lanewise.torch._indexing import Indexing
from lanewise.torch._loops import Loops
from lanewise.torch._memory import Memory
from lanewise.torch._nests import Nest, loop_variable
from lanewise.torch._operands import Operand
from lanewise.torch._sizes import depends_on_data, hint
from lanewise.torch._sorting import RowSorter
from lanewise.torch._statements import Names
from lanewise.torch._storage import Storage

# Such a row stays in registers, with a row in each lane, if every access to it has a constant position.
_LONGEST_UNROLLED_ROW = 16


class KernelWriter:
    def __init__(self, name: str, operands: Mapping[Storage, Operand]) -> None:
        # For each parameter, a buffer's name in Inductor's wrapper, or a number.
        self.arguments: list[str | sympy.Expr] = []
        self._name = name
        self._builder = Builder(name)
        self._math = Arithmetic(self._builder)
        self._indexing = Indexing(self._math, self._pass_number)
        self._memory = Memory(self._math, self._indexing, operands)
        self._names = Names()

    def write(self, nests: Sequence[Nest]) -> str:
        """The kernel's `.loop` text."""
        loop_extents = [extent for nest in nests for extent in nest.ranges.values()]
        sorted_extents = [
            x for nest in nests for sort in nest.sorts for x in (sort.selection.count, *sort.reduction_ranges)
        ]
        free_extents = [extent for nest in nests for result in nest.results for extent in result.nest.extents]
        for extent in (*loop_extents, *sorted_extents, *free_extents, *self._memory.lengths()):
            self._indexing.extent(extent)
        self._memory.declare(lambda storage: self.arguments.append(storage.name))
        for nest in nests:
            self._write_nest(nest)
        return self._builder.finish()

    def schedule(self) -> str:
        """The `schedule` block that follows the text: the sizes of the call that is being compiled, as hints."""
        hints = {name: hint(size) for name, size in self._indexing.sizes.items() if not depends_on_data(size)}
        steps = "".join(f"  hint {name} near {value}\n" for name, value in hints.items() if value > 0)
        return f"schedule {self._name} {{\n{steps}}}\n" if steps else ""

    def _write_nest(self, nest: Nest) -> None:
        body = Body(nest, self._math, self._indexing, self._memory, self._names)
        if nest.results:
            self._write_free_nest(nest, body)
            return
        reduced = nest.reduced or [sympy.S.One] * nest.is_reduction
        with self._loops(nest.parallel, depth=0):
            if nest.sorts:
                self._write_sort(nest, body, reduced)
                return
            body.declare_states()
            with self._loops(reduced, len(nest.parallel)):
                if nest.recurrences:
                    self._builder.in_order()
                body.trace()
            body.store_results()

    def _write_free_nest(self, nest: Nest, body: Body) -> None:
        buffers = (name for node in nest.nodes for name in node.get_buffer_names())
        results = {result.position: name for result, name in zip(nest.results, buffers, strict=True)}
        with V.set_ops_handler(cast(OpsHandler[Value], body)):
            nest.results[0].nest.write(Loops(body, self._math, self._indexing, self._names, results))

    def _write_sort(self, nest: Nest, body: Body, row: Sequence[sympy.Expr]) -> None:
        depth = len(nest.parallel)
        sorter = RowSorter(nest.sorts, self._math, self._indexing, self._names)
        (length,) = row
        if length.is_Integer and length <= _LONGEST_UNROLLED_ROW:
            for position in map(self._indexing.address, range(length)):
                self._indexing.bind(loop_variable(depth), position)
                with self._memory.block():
                    body.trace()
                sorter.add(position, body.results[-1][2], is_in_a_loop=False)
        else:
            with self._loops(row, depth):
                body.trace()
                sorter.add(body.position_in_reduction(), body.results[-1][2], is_in_a_loop=True)
        sorter.sort()
        with self._loops([nest.sorts[0].selection.count], depth):
            rank = loop_variable(depth)
            for node, (name, first, _) in zip(nest.sorts, body.results[: len(nest.sorts)], strict=True):
                stride = V.graph.get_buffer(name).get_stride()[node.axis]
                body.store(name, first + rank * stride, sorter.result(node, rank))

    @contextlib.contextmanager
    def _loops(self, extents: Sequence[sympy.Expr], depth: int) -> Iterator[None]:
        if not extents:
            yield
            return
        ends = [self._indexing.extent(extent) for extent in extents]
        for level, end in enumerate(ends):
            variable = loop_variable(depth + level)
            open_range = self._builder.add_range if level else self._builder.begin_for
            self._indexing.bind(variable, open_range(variable.name, end))
        with self._memory.block():
            yield
        self._builder.end_for()

    def _pass_number(self, expression: sympy.Expr) -> None:
        self.arguments.append(V.graph.sizevars.remove_precomputed_replacements(expression))
