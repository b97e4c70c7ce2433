"""Builds one kernel from nests, which it writes one after another."""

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
from lanewise.torch._operands import Operand
from lanewise.torch._sizes import depends_on_data, hint
from lanewise.torch._storage import Storage


class KernelWriter:
    def __init__(self, name: str, operands: Mapping[Storage, Operand]) -> None:
        # For each parameter, the Python expression that gives it in Inductor's wrapper.
        self.arguments: list[str] = []
        self._name = name
        self._builder = Builder(name)
        self._math = Arithmetic(self._builder)
        self._indexing = Indexing(self._math, self._pass_number)
        self._memory = Memory(self._math, self._indexing, operands)

    def write(self, nests: Sequence[Nest]) -> str:
        """The kernel's `.loop` text."""
        loop_extents = [extent for nest in nests for extent in nest.ranges.values()]
        for extent in (*loop_extents, *self._memory.lengths()):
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
        body = Body(nest, self._math, self._indexing, self._memory)
        reduced = nest.reduced or [sympy.S.One] * nest.is_reduction
        with self._loops(nest.parallel, depth=0):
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
