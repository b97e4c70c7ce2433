"""Which of Inductor's lowered buffers and values share memory."""

from collections.abc import Callable, Iterable

from torch._inductor import ir
from torch._inductor.graph import GraphLowering
from torch._inductor.scheduler import BaseSchedulerNode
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


def updates_an_alias(writer: BaseSchedulerNode, reader: BaseSchedulerNode) -> bool:
    """Whether `writer` updates memory that `reader` reads under another name.

    Inductor compares the indices of one name only, so it would put the two into one loop.
    """
    real_names = V.graph.scheduler.mutation_real_name
    updated = {real_names.get(name, name) for output in writer.get_outputs() for name in output.get_mutations()}
    if not updated:
        return False
    read = {real_names.get(name, name) for name in reader.used_buffer_names()} - updated
    own = {name for node in (writer, reader) for name in node.get_buffer_names() if name in real_names}
    return not owners_of_all(updated).isdisjoint(owners_of_all(read - own))
