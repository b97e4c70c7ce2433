"""Which of Inductor's lowered buffers and values share memory."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from torch._inductor import ir
from torch._inductor.dependencies import MemoryDep
from torch._inductor.graph import GraphLowering
from torch._inductor.loop_body import MemoryUsageType
from torch._inductor.scheduler import BaseSchedulerNode, Scheduler, SchedulerNode
from torch._inductor.virtualized import V


def owners(name: str) -> set[str]:
    """The buffers that allocate the memory behind `name`.

    A part of a concatenation, the result of an update in place and a view that a library call returns own none.
    """
    buffer = V.graph.name_to_buffer.get(name)
    others = [] if buffer is None else [*buffer.get_inputs_that_alias_output(), *buffer.get_mutation_names()]
    return owners_of_all(others) if others else {name}


def owners_of_all(names: Iterable[str]) -> set[str]:
    return {owner for name in names for owner in owners(name)}


def mark_all_names_mutated(mark: Callable[[GraphLowering, str], None], graph: GraphLowering, name: str) -> None:
    """Inductor's `mark` computes the lazy values that read a buffer, ahead of its update. It knows of no alias."""
    memory = owners(name)
    aliases = [buffer.get_name() for buffer in graph.buffers if buffer.get_inputs_that_alias_output()]
    for each in sorted({name, *memory, *(alias for alias in aliases if owners(alias) & memory)}):
        mark(graph, each)


def order_updates_after_views(find_dependencies: Callable[[Scheduler], None], scheduler: Scheduler) -> None:
    """From a buffer's second update on, Inductor forgets those who read it through a view that a library call gave."""
    readers: dict[str, list[str]] = defaultdict(list)
    for node in scheduler.nodes:
        updated = owners_of_all(name for output in node.get_outputs() for name in output.get_mutations())
        for memory in sorted(updated):
            V.graph.additional_buffer_deps[node.get_name()].update(readers.pop(memory, ()))
        for read in node.read_writes.reads:
            if isinstance(view := V.graph.name_to_buffer.get(read.name), ir.ExternKernel):
                for memory in owners_of_all(view.get_inputs_that_alias_output()):
                    readers[memory].extend(node.get_buffer_names())
    find_dependencies(scheduler)


def base_of(value: ir.IRNode) -> ir.IRNode:
    """What is behind all views: a buffer, or loops that have not been realized."""
    return base_of(value.data) if isinstance(value, ir.MutableBox | ir.BaseView) else value


def is_view_of(value: object, memory: set[str]) -> bool:
    base = base_of(value) if isinstance(value, ir.IRNode) else None
    return isinstance(base, ir.Buffer) and not memory.isdisjoint(owners(base.get_name()))


def realize_if_it_reads(value: object, memory: set[str]) -> None:
    """Computes a lazy value now, ahead of an update of `memory`."""
    if isinstance(value, ir.TensorBox) and isinstance(loops := base_of(value), ir.Loops):
        reads = owners_of_all(read.name for read in loops.get_reads())
        if not memory.isdisjoint(reads):
            value.realize()


def overwrites_unread(writer: BaseSchedulerNode, reader: BaseSchedulerNode) -> bool:
    """Whether, in one loop, `writer` might update an element before `reader` has its old value.

    Inductor compares the indices of reads under one name only, and memory can have several.
    """
    real_names = V.graph.scheduler.mutation_real_name
    results = {*writer.get_buffer_names(), *reader.get_buffer_names()}
    for write in (write for write in writer.read_writes.writes if write.name in real_names):
        memory = owners(write.name)
        if not memory.isdisjoint(owners_of_all(_searched_by(reader))):
            return True
        for read in reader.read_writes.reads:
            if not isinstance(read, MemoryDep) or read.name in results or memory.isdisjoint(owners(read.name)):
                continue
            is_same_buffer = real_names.get(read.name, read.name) == real_names[write.name]
            if not (is_same_buffer and isinstance(write, MemoryDep) and read.index == write.index):
                return True
    return False


def _searched_by(fused: BaseSchedulerNode) -> Iterable[str]:
    bodies = (node._body for node in fused.get_nodes() if isinstance(node, SchedulerNode) and node._body)
    return (str(entry.buffer_name) for body in bodies for entry in body.memory_usage[MemoryUsageType.BUCKETIZE])
