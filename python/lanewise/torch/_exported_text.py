"""Writes a whole lowered graph as a program that stands alone."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sympy
import torch
from torch._inductor import ir
from torch._inductor.virtualized import V
from torch.utils._python_dispatch import _disable_current_modes

from lanewise._errors import UsageError
from lanewise.torch._kernel_runs import Run, call_of, type_and_length
from lanewise.torch._opaque import as_words, storage_type
from lanewise.torch._size_text import number_type, spell
from lanewise.torch._sizes import hint, simplify
from lanewise.torch._storage import Storages
from lanewise.torch._types import TYPES

_RESERVED = {
    "kernel",
    "size",
    "in",
    "out",
    "inout",
    "for",
    "if",
    "else",
    "local",
    "check",
    "true",
    "false",
    "inf",
    "nan",
}


@dataclass(frozen=True)
class Input:
    name: str
    dtype: torch.dtype
    shape: Sequence[sympy.Expr]
    # The least and greatest of the example's integers, within which `lanewise bench` draws.
    bounds: tuple[int, int] | None


class ExportedText:
    """Its `constants` are the tensors that the text declares, by name."""

    def __init__(self, name: str, inputs: Sequence[Input], sizes: Mapping[sympy.Symbol, str], lines: Sequence[Any]):
        _refuse_library_calls()
        self._run = Run()
        for line in lines:
            # With no library call, all that is left as plain text are assertions on sizes, which become checks.
            if not self._run.add(line) and not isinstance(line, str):
                raise UsageError(f"lanewise cannot export a graph with a {type(line).__name__} of Inductor's")
        self.constants: dict[str, torch.Tensor] = {}
        self._taken = set(_RESERVED)
        self._buffers = {
            root: self._new_name(x.name) for root, x in zip(V.graph.graph_input_names, inputs, strict=True)
        }
        self._sizes = {symbol: self._new_name(wanted) for symbol, wanted in sizes.items()}
        self._kernels: dict[str, str] = {}
        self._declarations: list[str] = []
        self._copies: list[tuple[str, str, str]] = []

        parameters = [f"size {size}" for size in self._sizes.values()]
        comments = [f"input {size} = {hint(symbol)}" for symbol, size in self._sizes.items()]
        for root, x in zip(V.graph.graph_input_names, inputs, strict=True):
            kind = "inout" if root in V.graph.mutated_inputs else "in"
            parameters.append(f"{kind} {self._buffers[root]}: {self._shape(x.dtype, x.shape)}")
            if x.bounds:
                comments.append(f"input {self._buffers[root]} in {x.bounds[0]} {x.bounds[1]}")
        parameters += self._outputs()
        calls = [self._call(line.kernel_name, line) for line in self._run.kernel_calls]
        calls += [f"{kernel}({self._buffer(root)}, {rest})" for kernel, root, rest in self._copies]

        hints = [f"hint {size} near {hint(symbol)}" for symbol, size in self._sizes.items()]
        self._opening = [
            "version 1\n",
            *self._kernels.values(),
            *(f"# {comment}" for comment in comments),
            f"program {name}({', '.join(parameters)}) {{",
        ]
        self._body = [*hints, *dict.fromkeys(self._checks()), *self._declarations, *calls]

    def text(self, not_one: Collection[sympy.Symbol]) -> str:
        refused = (name for symbol, name in self._sizes.items() if symbol in not_one)
        checks = (f'check {name} != 1, "the module differs from its trace where {name} is 1"' for name in refused)
        body = (f"  {statement}" for statement in ("bounds trusted", *checks, *self._body))
        return "\n".join([*self._opening, *body, "}\n"])

    def _new_name(self, wanted: str) -> str:
        name = re.sub(r"\W", "_", wanted, flags=re.ASCII)
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def _spell(self, expression: sympy.Basic, type: str | None = None) -> str:
        def name_of(part: sympy.Basic) -> str:
            if part not in self._sizes:
                raise UsageError(f"lanewise cannot export a graph that computes {part} from its sizes")
            return self._sizes[part]

        return spell(expression, name_of, type)

    def _shape(self, dtype: torch.dtype, extents: Sequence[sympy.Expr]) -> str:
        if dtype not in TYPES:
            raise UsageError(f"lanewise cannot export a graph that takes or returns {dtype}")
        return f"{TYPES[dtype]}[{', '.join(map(self._spell, extents))}]"

    def _buffer(self, name: str) -> str:
        root = self._run.root(name)
        if root not in self._buffers:
            self._buffers[root] = own = self._new_name(root.lstrip("_"))
            if root in V.graph.constants:
                self.constants[own] = tensor = _as_stored(V.graph.constants[root])
                self._declarations.append(f"constant {own}: {self._shape(tensor.dtype, tensor.shape)}")
            else:
                type, length = type_and_length(self._run.allocated[root])
                self._declarations.append(f"local {own}: {type}[{self._spell(length)}]")
        return self._buffers[root]

    def _call(self, function: str, line: Any) -> str:
        call = call_of(line)
        # Kernels of other texts may have the same name.
        renamed = re.sub(rf"^(kernel|schedule) {call.name}\b", rf"\1 {function}", call.text, flags=re.MULTILINE)
        self._kernels.setdefault(function, renamed.removeprefix("version 1\n"))
        arguments = (
            self._buffer(x) if isinstance(x, str) else self._spell(x, "f64" if number_type(x) == "f64" else "i64")
            for x in call.arguments
        )
        return f"{function}({', '.join(arguments)})"

    def _outputs(self) -> Iterator[str]:
        """A result is computed in the caller's array if it is the whole of a new buffer, and copied there otherwise."""
        storages, outputs = Storages(V.graph.scheduler), V.graph.graph_outputs
        for position, output in enumerate(outputs):
            name = self._new_name("output" if len(outputs) == 1 else f"output_{position}")
            layout = output.get_layout()
            extents, strides = [list(map(simplify, numbers)) for numbers in (layout.size, layout.stride)]
            yield f"out {name}: {self._shape(layout.dtype, extents)}"
            storage, offset = storages.locate(output.get_name())
            root, offset = self._run.root(storage.name), simplify(offset + layout.offset)
            dense = [simplify(sympy.prod(extents[axis + 1 :])) for axis in range(len(extents))]
            is_dense = all(extent == 1 or a == b for extent, a, b in zip(extents, strides, dense, strict=True))
            whole = (TYPES[layout.dtype], simplify(sympy.prod(extents)))
            is_new = root in self._run.allocated and root not in self._buffers
            if is_new and is_dense and offset == 0 and type_and_length(self._run.allocated[root]) == whole:
                self._buffers[root] = name
            else:
                self._copy(name, layout.dtype, extents, root, storage.dtype, [offset, *strides])

    def _copy(
        self,
        output: str,
        dtype: torch.dtype,
        extents: Sequence[sympy.Expr],
        source: str,
        source_dtype: torch.dtype,
        offset_and_strides: Sequence[sympy.Expr],
    ) -> None:
        if dtype.itemsize != source_dtype.itemsize:
            raise UsageError(f"lanewise cannot export a view of {source_dtype} as {dtype}")
        offset, *strides = map(self._spell, offset_and_strides)
        axes = range(len(extents))
        loops = [self._new_name(f"i{axis}") for axis in axes]
        x, kernel = self._new_name("source"), f"copy_{output}"
        element = f"{x}[{' + '.join([offset, *(f'{loops[axis]} * {strides[axis]}' for axis in axes)])}]"
        if dtype is not source_dtype:
            element = f"{'' if torch.bool in (dtype, source_dtype) else 'bitcast_'}{TYPES[dtype]}({element})"
        statement = f"{output}[{', '.join(loops) or 0}] = {element}"
        if extents:
            ranges = ", ".join(f"{loops[axis]} < {self._spell(extents[axis])}" for axis in axes)
            statement = f"for {ranges} {{ {statement} }}"
        steps = zip(extents, offset_and_strides[1:], strict=True)
        end = simplify(1 + offset_and_strides[0] + sum((extent - 1) * stride for extent, stride in steps))
        parameters = [
            f"in {x}: {storage_type(source_dtype)}[{self._spell(end)}]",
            f"out {output}: {self._shape(dtype, extents or [sympy.S.One])}",
            *(f"size {size}" for size in self._sizes.values()),
        ]
        self._kernels[kernel] = f"kernel {kernel}({', '.join(parameters)}) {{\n  {statement}\n}}\n"
        self._copies.append((kernel, source, ", ".join([output, *self._sizes.values()])))

    def _checks(self) -> Iterator[str]:
        """All that tracing and lowering have assumed of the sizes."""
        environment = V.graph.sizevars.shape_env
        for symbol, name in self._sizes.items():
            bounds = environment.var_to_range[symbol]
            if bounds.is_singleton():
                raise UsageError(
                    f"the dynamic size '{name}' cannot be exported: the graph holds only for {bounds.lower}"
                )
            yield f'check {name} >= {bounds.lower}, "{name} must be at least {bounds.lower}"'
            if bounds.upper.is_Integer:
                yield f'check {name} <= {bounds.upper}, "{name} must be at most {bounds.upper}"'
        deferred = [x.expr for group in environment.deferred_runtime_asserts.values() for x in group]
        asserted = [node.scalar for node in V.graph.operations if isinstance(node, ir.AssertScalar)]
        for condition in (*(guard.expr for guard in environment.guards), *deferred, *asserted):
            text = self._spell(condition)
            yield f'check {text}, "the exported graph needs {text}"'


def _as_stored(constant: torch.Tensor) -> torch.Tensor:
    """The memory from its first element to its last, which is how kernels address it."""
    with _disable_current_modes():
        tensor = constant.detach()
        if not tensor.is_contiguous() or tensor.dim() == 0:
            steps = zip(tensor.shape, tensor.stride(), strict=True)
            tensor = tensor.as_strided([1 + sum((extent - 1) * stride for extent, stride in steps)], [1])
        return as_words(tensor)


def _refuse_library_calls() -> None:
    names = [
        _operator_of(node.node)
        for node in V.graph.scheduler.nodes
        if node.is_extern() and not isinstance(node.node, ir.MultiOutput | ir.AssertScalar)
    ]
    if names:
        raise UsageError(f"lanewise cannot export what it does not generate: {', '.join(dict.fromkeys(names))}")


def _operator_of(node: Any) -> str:
    origin = node.origin_node or next(iter(node.origins), None)
    original = origin and origin.meta.get("original_aten")
    return str(original or node.op_overload or (origin and origin.target) or type(node).__name__)
