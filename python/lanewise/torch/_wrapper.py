"""Inductor's Python wrapper, with one call of a program in place of each run of kernels."""

from collections.abc import Iterator
from typing import Any

import sympy
from torch._inductor.codegen import wrapper
from torch._inductor.virtualized import V

from lanewise.torch._context import calls_programs, taker_of_lines
from lanewise.torch._kernel_runs import FREES, Run, call_of, type_and_length
from lanewise.torch._library_products import LibraryProduct, library_product
from lanewise.torch._opaque import storage_type
from lanewise.torch._size_text import number_type, spell
from lanewise.torch._sizes import hint
from lanewise.torch._storage import Storages

# A backward graph frees the saved tensors as it goes, which a program cannot. It is cut once it could free this much.
_MOST_BYTES_HELD_BACK = 256 << 20

_CALLS = (wrapper.KernelCallLine, wrapper.ExternKernelOutLine)


class Wrapper(wrapper.PythonWrapperCodegen):
    @staticmethod
    def create(is_subgraph: bool, *rest: Any, **more: Any) -> Any:
        return wrapper.PythonWrapperCodegen.create(is_subgraph, *rest, **more) if is_subgraph else Wrapper()  # type: ignore[no-untyped-call]

    def run_wrapper_ir_passes(self, is_inference: bool) -> None:
        if take := taker_of_lines.get():
            take(self.lines)
            self.lines = []
        elif calls_programs():
            self.lines = list(self._with_programs())
        super().run_wrapper_ir_passes(is_inference)

    def _with_programs(self) -> Iterator[Any]:
        run, held_back, storages = Run(), 0, Storages(V.graph.scheduler)
        for line in self.lines:
            if isinstance(line, wrapper.FreeLine) and V.graph.is_backward and hasattr(line.node, "layout"):
                held_back += hint(line.node.get_numel()) * line.node.get_dtype().itemsize
            elif held_back > _MOST_BYTES_HELD_BACK and not isinstance(line, FREES):
                yield from self._as_one_call(run)
                run, held_back = Run(), 0
            product = library_product(line, storages)
            if not (run.add_product(line, product) if product else run.add(line)):
                yield from self._as_one_call(run)
                yield line
                run, held_back = Run(), 0
        yield from self._as_one_call(run)

    def _as_one_call(self, run: Run) -> list[Any]:
        """What outlives the run is allocated before the call, and what it ends is freed after it."""
        if len(run.calls) < 2 or not run.kernel_calls:
            return run.lines
        program = _Program(run)
        function = f"program_{self.next_kernel_suffix()}"
        kernels = ", ".join(f"{name}={name}" for name in dict.fromkeys(line.kernel_name for line in run.kernel_calls))
        self.add_import_once("from lanewise.torch._runtime import load_program")
        # This follows the definitions of all kernels, also those that a subgraph used first.
        self.subgraph_definitions.splice(f"{function} = load_program('''\\\n{program.text}''', {kernels})\n")
        rest = [line for line in run.lines if not isinstance(line, _CALLS) and run.root_of(line) not in program.locals]
        return [
            *(line for line in rest if not isinstance(line, FREES)),
            f"{function}({', '.join(program.arguments)})",
            *(line for line in rest if isinstance(line, FREES)),
        ]


class _Program:
    """The text of a run. The wrapper computes its kernels' numbers, and gives its buffers as bare addresses."""

    def __init__(self, run: Run) -> None:
        self.locals = run.temporaries()
        # Python's expression for each parameter.
        self.arguments: list[str] = []
        self._run = run
        self._parameters: list[str] = []
        self._names: dict[str | sympy.Basic, str] = {}

        shapes = {name: type_and_length(buffer) for name, buffer in self.locals.items()}
        declared = [f"local {name}: {type}[{spell(length, self._number)}]" for name, (type, length) in shapes.items()]
        sizes = [(name, x) for x, name in self._names.items() if number_type(x) == "i64"]
        hints = [f"hint {name} near {max(hint(size), 0)}" for name, size in sizes]
        calls = list(map(self._call, run.calls))
        body = "".join(f"  {statement}\n" for statement in ("bounds trusted", *hints, *declared, *calls))
        self.text = f"version 1\nprogram graph({', '.join(self._parameters)}) {{\n{body}}}\n"

    def _call(self, call: wrapper.KernelCallLine | LibraryProduct) -> str:
        if isinstance(call, wrapper.KernelCallLine):
            return f"{call.kernel_name}({', '.join(map(self._argument, call_of(call).arguments))})"
        arguments = []
        for view in (call.result, *call.operands):
            arguments.append(f"{'out' if view is call.result else 'in'} {self._argument(view.storage)}")
            arguments += [spell(number, self._number, "i64") for number in view.numbers]
        arguments += [f"f64({scale!r})" for scale in call.scales]
        return f'call "{call.name}"({", ".join(arguments)})'

    def _argument(self, argument: str | sympy.Basic) -> str:
        if not isinstance(argument, str):
            return self._number(argument)
        root = self._run.root(argument)
        if root in self.locals:
            return root
        if root not in self._names:
            self._names[root] = name = f"tensor{len(self._names)}"
            self._parameters.append(f"inout {name}: {storage_type(V.graph.get_dtype(argument))}[1]")
            self.arguments.append(self._run.owner(root))
        return self._names[root]

    def _number(self, number: sympy.Basic) -> str:
        if number not in self._names:
            self._names[number] = name = f"number{len(self._names)}"
            self._parameters.append(f"{name}: {'f64' if number_type(number) == 'f64' else 'i64'}")
            self.arguments.append(V.graph.wrapper_code.codegen_python_sizevar(number, simplify=False))
        return self._names[number]
