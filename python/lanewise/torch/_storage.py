"""Which of Inductor's buffer names stand for the same memory, and who uses it."""

from dataclasses import dataclass, field

import sympy
import torch
from torch._inductor import ir
from torch._inductor.dependencies import WeakDep
from torch._inductor.scheduler import BaseSchedulerNode, NopKernelSchedulerNode, Scheduler
from torch._inductor.virtualized import V

from lanewise.torch._sizes import simplify

_GRAPH_OUTPUT = "<output>"


@dataclass(eq=False)
class Storage:
    """The memory of the buffer `name`. Its updates in place and the parts of a concatenation have `other_names`."""

    name: str
    other_names: set[str] = field(default_factory=set)
    users: set[str] = field(default_factory=set)
    # A library call may have returned a view of it, or it may be such a view.
    may_alias: bool = False

    @property
    def dtype(self) -> torch.dtype:
        return V.graph.get_dtype(self.name)

    @property
    def length(self) -> sympy.Expr:
        return simplify(V.graph.get_buffer(self.name).get_layout().storage_size())


class Storages:
    """The storages of one graph, after fusion."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._real_names = scheduler.mutation_real_name
        self._by_name: dict[str, Storage] = {}
        for fused in scheduler.nodes:
            for node in fused.get_nodes():
                self._record(node)
        for name in V.graph.get_output_names():
            self.locate(name)[0].users.add(_GRAPH_OUTPUT)

    def locate(self, name: str) -> tuple[Storage, sympy.Expr]:
        """The storage behind a buffer, and the offset in it of the buffer's first element."""
        if self._real_names.get(name, name) != name:
            return self.locate(self._real_names[name])
        buffer = V.graph.name_to_buffer.get(name)
        if buffer is not None and isinstance(layout := buffer.get_output_spec(), ir.NonOwningLayout):
            storage, offset = self.locate(layout.view.get_name())
            return storage, offset + layout.view.get_layout().offset
        return self._by_name.setdefault(name, Storage(name)), sympy.S.Zero

    def _record(self, node: BaseSchedulerNode) -> None:
        for output in node.get_outputs():
            storage, _ = self.locate(output.get_name())
            storage.other_names |= {output.get_name()} - {storage.name}
            if node.is_extern() and storage.name == output.get_name():
                for alias in output.get_aliases():
                    storage.may_alias = self.locate(alias)[0].may_alias = True
        # An empty tensor or a whole concatenation is an allocation and nothing more.
        if isinstance(node, NopKernelSchedulerNode) and all(name in self._by_name for name in node.get_buffer_names()):
            return
        for dependency in node.read_writes.reads_and_writes():
            if not isinstance(dependency, WeakDep):
                self.locate(dependency.name)[0].users.add(node.get_name())
