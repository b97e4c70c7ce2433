"""Inductor's scheduling for the CPU, with lanewise kernels in place of C++ ones."""

import functools
import re
from collections.abc import Sequence
from typing import Any, NoReturn

from torch._inductor.codegen.cpp import CppScheduling
from torch._inductor.scheduler import BaseSchedulerNode, Scheduler
from torch._inductor.utils import get_fused_kernel_name
from torch._inductor.virtualized import V

from lanewise._errors import UsageError
from lanewise.torch._compile_ahead import start_compile
from lanewise.torch._context import calls_programs, is_exporting, kernel_options
from lanewise.torch._fallbacks import marked_fallbacks
from lanewise.torch._fusion import cut_before, may_fuse
from lanewise.torch._input_reuse import reuse_inputs
from lanewise.torch._kernel_runs import KernelCall
from lanewise.torch._memory import allocate
from lanewise.torch._nests import Nest, nests_of
from lanewise.torch._operands import operands_of
from lanewise.torch._storage import Storages
from lanewise.torch._writer import KernelWriter

_MOST_NESTS_IN_A_KERNEL = 48
_LONGEST_NAME = 60


class Scheduling(CppScheduling):
    """Keeps Inductor's fusion rules. All nests between two products or library calls become one kernel."""

    def __init__(self, scheduler: Scheduler | None) -> None:
        super().__init__(scheduler)  # type: ignore[no-untyped-call]
        self._pending: list[Nest] = []

    @functools.cached_property
    def _storages(self) -> Storages:
        return Storages(V.graph.scheduler)

    def can_fuse_horizontal(self, node1: BaseSchedulerNode, node2: BaseSchedulerNode) -> bool:
        return may_fuse(node1, node2) and super().can_fuse_horizontal(node1, node2)  # type: ignore[no-untyped-call]

    def can_fuse_vertical(self, node1: BaseSchedulerNode, node2: BaseSchedulerNode) -> bool:
        return may_fuse(node1, node2) and super().can_fuse_vertical(node1, node2)  # type: ignore[no-untyped-call]

    def codegen_node(self, node: BaseSchedulerNode) -> None:
        for nest in nests_of(node, self._storages):
            ended, self._pending = cut_before(nest, self._pending)
            self._write(ended, waiting=[*self._pending, nest])
            if self._may_overlap_unseen([*self._pending, nest]):
                self._write_kernel()
            self._pending.append(nest)

    def codegen_template(self, template_node: BaseSchedulerNode, *_: Any, **__: Any) -> NoReturn:
        raise UsageError(
            f"{get_fused_kernel_name([template_node], 'original_aten')} exists only as a C++ template of Inductor's, "
            "which lanewise cannot compile; use backend='inductor' for this function"
        )

    def ready_to_flush(self) -> bool:
        return len(self._pending) >= _MOST_NESTS_IN_A_KERNEL

    def flush(self) -> None:
        self._write_kernel()
        for operator, reason in self._unreported_fallbacks:
            self._import("lanewise.torch._counters", "count_fallback")
            V.graph.wrapper_code.header.writeline(f"count_fallback({operator!r}, {reason!r})")
        self._unreported_fallbacks.clear()

    @functools.cached_property
    def _unreported_fallbacks(self) -> list[tuple[str, str]]:
        return marked_fallbacks(V.graph.graph)

    @staticmethod
    def _may_overlap_unseen(nests: Sequence[Nest]) -> bool:
        """Whether one parameter might be written, and the same memory be touched through another."""
        accesses = [access for nest in nests for access in nest.accesses if access.storage.may_alias]
        return any(access.writes for access in accesses) and len({access.storage for access in accesses}) > 1

    def _write_kernel(self) -> None:
        nests, self._pending = self._pending, []
        self._write(nests)

    def _write(self, nests: Sequence[Nest], waiting: Sequence[Nest] = ()) -> None:
        if not nests:
            return
        nodes = [node for nest in nests for node in nest.nodes]
        name = re.sub(r"\W+", "_", get_fused_kernel_name(nodes, "original_aten"))[:_LONGEST_NAME]
        operands = operands_of(nests)
        reuse_inputs(nests, operands, waiting)
        writer = KernelWriter(name, operands)
        text, schedule = writer.write(nests), writer.schedule()
        function = self._define(name, text, schedule)
        allocate(operands)
        KernelCall(name, text + schedule, writer.arguments).write(function)

    def _define(self, name: str, text: str, schedule: str) -> str:
        """The wrapper's name for the kernel. The text is a part of the wrapper, so the graph caches keep it.

        Like layers share a kernel even if their run-time sizes differ, and it has the hints of the first.
        """
        wrapper = V.graph.wrapper_code
        if text not in wrapper.src_to_kernel:
            wrapper.src_to_kernel[text] = function = f"{name}_{wrapper.next_kernel_suffix()}"
            quoted = (text + schedule).replace("\\", "\\\\").replace("'", "\\'")
            self._import("lanewise.torch._runtime", "load_kernel")
            wrapper.define_kernel(function, f"load_kernel({kernel_options()!r}, '''\\\n{quoted}''')", gpu=False)
            if calls_programs() and not is_exporting():
                start_compile(text + schedule, kernel_options())
        return wrapper.src_to_kernel[text]

    @staticmethod
    def _import(module: str, name: str) -> None:
        V.graph.wrapper_code.add_import_once(f"from {module} import {name}")
