"""Finds the runs of kernels among the lines of Inductor's wrapper, and the memory that each run uses."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sympy
import torch
from torch._inductor import ir
from torch._inductor.codegen import wrapper
from torch._inductor.utils import LineContext  # type: ignore[attr-defined]
from torch._inductor.virtualized import V

from lanewise.torch._library_products import LibraryProduct
from lanewise.torch._opaque import storage_type, word_count
from lanewise.torch._sizes import simplify

# These neither touch a tensor's elements nor depend on them. Not every release of PyTorch has each.
_PASSIVE = tuple(
    getattr(wrapper, name)
    for name in (
        "AssertSizeStrideLine",
        "CommentLine",
        "GroupedAssertSizeStrideLine",
        "KernelDefinitionLine",
        "NullLine",
        "SymbolicCallArgLine",
    )
    if hasattr(wrapper, name)
)
FREES = (wrapper.FreeLine, wrapper.FreeIfNotReusedLine)


@dataclass(frozen=True)
class KernelCall:
    """What a line of the wrapper carries as its raw argument."""

    name: str
    text: str
    # The names of buffers, and numbers.
    arguments: Sequence[str | sympy.Basic]

    def write(self, function: str) -> None:
        """Adds the line, in which the kernel goes by this name."""
        code = V.graph.wrapper_code
        spelled = [x if isinstance(x, str) else code.codegen_python_sizevar(x, simplify=False) for x in self.arguments]
        code.generate_kernel_call(function, spelled, device=torch.device("cpu"), triton=False, raw_args=(self,))


class Run:
    """Consecutive lines that only call kernels and products, and allocate, rename and free their buffers."""

    def __init__(self) -> None:
        self.lines: list[Any] = []
        self.calls: list[wrapper.KernelCallLine | LibraryProduct] = []
        self.allocated: dict[str, ir.Buffer] = {}
        self._roots: dict[str, str] = {}
        self._owners: dict[str, str] = {}
        self._live: set[str] = set()

    def add(self, line: Any) -> bool:
        """Takes the line, if a run can hold it."""
        if not _is_part_of_a_run(line):
            return False
        if isinstance(line, wrapper.MemoryPlanningLine) and _subject(line) in V.graph.removed_buffers:
            return True
        self.lines.append(line)
        if isinstance(line, wrapper.KernelCallLine):
            self.calls.append(line)
        elif isinstance(line, wrapper.AllocateLine):
            self.allocated[_subject(line)] = line.node  # type: ignore[assignment]
            self._live.add(_subject(line))
        elif isinstance(line, wrapper.ReuseLine | wrapper.ReinterpretLine):
            self._roots[_subject(line)] = root = self.root(line.node.get_name())
            self._live.add(_subject(line))
            if isinstance(line, wrapper.ReuseLine):
                self._owners[root] = _subject(line)
                self._live -= {line.node.get_name()} - self._outputs
        elif isinstance(line, FREES):
            self._live.discard(_subject(line))
        return True

    def add_product(self, line: Any, product: LibraryProduct) -> bool:
        """Takes it, unless it writes a buffer that it also reads."""
        if self.root(product.result.storage) in {self.root(operand.storage) for operand in product.operands}:
            return False
        self.lines.append(line)
        self.calls.append(product)
        return True

    @property
    def kernel_calls(self) -> list[wrapper.KernelCallLine]:
        return [call for call in self.calls if isinstance(call, wrapper.KernelCallLine)]

    @functools.cached_property
    def _outputs(self) -> set[str]:
        return set(V.graph.get_output_names())

    def root(self, name: str) -> str:
        """The first name that a buffer's memory has in this run."""
        return self._roots.get(name, name)

    def owner(self, root: str) -> str:
        """The last name that the whole of it has."""
        return self._owners.get(root, root)

    def root_of(self, line: Any) -> str | None:
        return self.root(_subject(line)) if isinstance(line, wrapper.MemoryPlanningLine) else None

    def temporaries(self) -> dict[str, ir.Buffer]:
        """The buffers that start in this run, and of which the wrapper keeps no name after it."""
        kept = {self.root(name) for name in self._live}
        return {name: buffer for name, buffer in self.allocated.items() if name not in kept}


def call_of(line: wrapper.KernelCallLine) -> KernelCall:
    call: KernelCall = line.raw_args[0]
    return call


def type_and_length(buffer: ir.Buffer) -> tuple[str, sympy.Expr]:
    """Those of the memory that Inductor would allocate, as a kernel sees it."""
    length = V.graph.sizevars.remove_precomputed_replacements(simplify(V.graph.get_allocation_storage_size(buffer)))
    return storage_type(buffer.get_dtype()), length * word_count(buffer.get_dtype())


def _subject(line: Any) -> str:
    name: str = getattr(line, "reused_as", line.node).get_name()
    return name


def _is_part_of_a_run(line: Any) -> bool:
    if isinstance(line, str):
        return not line or (line.startswith("#") and "\n" not in line)
    if isinstance(line, wrapper.KernelCallLine):
        return bool(line.raw_args) and isinstance(line.raw_args[0], KernelCall)
    if getattr(line, "comm_buffer", False):
        return False
    if isinstance(line, wrapper.AllocateLine):
        return line.node.get_device_or_error().type == "cpu" and not line.node.get_is_pinned()
    return isinstance(line, (LineContext, wrapper.ReuseLine, wrapper.ReinterpretLine, *FREES, *_PASSIVE))
