"""Builds one kernel from groups of nests."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence

import sympy
from torch._inductor.virtualized import V

from lanewise._native import Builder
from lanewise.torch._arithmetic import Arithmetic
from lanewise.torch._body import Body
from lanewise.torch._indexing import Indexing
from lanewise.torch._memory import Memory
from lanewise.torch._nests import Nest, loop_variable
from lanewise.torch._placement import Placement
from lanewise.torch._rows import Group
from lanewise.torch._sizes import depends_on_data, hint
from lanewise.torch._storage import Storage


class KernelWriter:
    def __init__(self, name: str, placements: Mapping[Storage, Placement]) -> None:
        # For each parameter, the Python expression that gives it in Inductor's wrapper.
        self.arguments: list[str] = []
        self._name = name
        self._builder = Builder(name)
        self._math = Arithmetic(self._builder)
        self._indexing = Indexing(self._math, self._pass_number)
        self._memory = Memory(self._math, self._indexing, placements)

    def write(self, groups: Sequence[Group]) -> str:
        """The kernel's `.loop` text."""
        loop_extents = [extent for group in groups for nest in group.nests for extent in nest.ranges.values()]
        for extent in (*loop_extents, *self._memory.lengths()):
            self._indexing.extent(extent)
        self._memory.declare_for_kernel(lambda storage: self.arguments.append(storage.name))
        for group in groups:
            with self._loops(group.shared, depth=0):
                self._memory.declare_for_row(group)
                for nest in group.nests:
                    self._write_nest(nest, len(group.shared))
        return self._builder.finish() + self._hints()

    def _hints(self) -> str:
        """A `schedule` block with the sizes of the call that is being compiled."""
        hints = {name: hint(size) for name, size in self._indexing.sizes.items() if not depends_on_data(size)}
        steps = "".join(f"  hint {name} near {value}\n" for name, value in hints.items() if value > 0)
        return f"schedule {self._name} {{\n{steps}}}\n" if steps else ""

    def _write_nest(self, nest: Nest, depth: int) -> None:
        body = Body(nest, self._math, self._indexing, self._memory)
        reduced = nest.reduced or [sympy.S.One] * nest.is_reduction
        with self._loops(nest.parallel[depth:], depth):
            with self._loops(reduced, len(nest.parallel)):
                body.trace()
            body.store_results()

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
        expression = V.graph.sizevars.remove_precomputed_replacements(expression)
        self.arguments.append(V.graph.wrapper_code.codegen_python_sizevar(expression, simplify=False))
