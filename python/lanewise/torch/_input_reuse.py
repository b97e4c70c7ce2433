"""Lets a new output take the memory of an input that ends in the same nest, which keeps the data in cache.

The two become one `inout` parameter. That is right for the nests as they are written, one after another, and the
compiler sees every access to that memory, so it fuses only what stays right.
"""

from collections.abc import Mapping, Sequence

from torch._inductor import config, ir
from torch._inductor.scheduler import NopKernelSchedulerNode
from torch._inductor.virtualized import V

from lanewise.torch._nests import Access, Nest
from lanewise.torch._operands import Operand, Role
from lanewise.torch._storage import Storage


def reuse_inputs(nests: Sequence[Nest], operands: Mapping[Storage, Operand], waiting: Sequence[Nest]) -> None:
    """Sets the `heir` of each such input. Inductor takes the `waiting` nests for done, but they run later."""
    if not config.inplace_buffers:
        return
    nodes = {node.get_name() for nest in nests for node in nest.nodes}
    needed = {access.storage for nest in waiting for access in nest.accesses}
    for nest in nests:
        for position, write in enumerate(nest.accesses):
            if not _starts_an_output(write, operands[write.storage]):
                continue
            for read in nest.accesses[:position]:
                if read.storage in needed:
                    continue
                source = operands[read.storage]
                if _is_dead_at(source, write, position) and _is_spare(read.storage, source, write.storage, nodes):
                    source.heir = write.storage
                    break


def _starts_an_output(write: Access, output: Operand) -> bool:
    is_new = write.writes and write.storage.name in write.node.get_buffer_names()
    return is_new and output.role is Role.TENSOR and not write.node.is_reduction()


def _is_dead_at(source: Operand, write: Access, position: int) -> bool:
    """Whether each element has had its last read by the time that `write`, at this position in its nest, stores it."""
    if source.accesses[-1] not in write.nest.accesses[:position]:
        return False
    beside = (access for access in source.accesses if access.nest is write.nest)
    return all(not access.writes and access.index == write.index for access in beside)


def _is_spare(storage: Storage, operand: Operand, like: Storage, nodes: set[str]) -> bool:
    """Whether nothing after these nodes needs the tensor, and Inductor's wrapper can pass it on as `like`."""
    if operand.role is not Role.TENSOR or operand.heir or storage.other_names or storage.may_alias:
        return False
    if storage is like or storage.dtype != like.dtype or storage.length != like.length:
        return False
    scheduler = V.graph.scheduler
    buffer = scheduler.name_to_donated_buffer.get(storage.name) or scheduler.name_to_buf.get(storage.name)
    return (
        buffer is not None
        and not isinstance(buffer.defining_op, NopKernelSchedulerNode)
        and type(buffer.node.get_output_spec()) is ir.FixedLayout
        and V.graph.wrapper_code.can_reuse(buffer.node)
        and all(user in nodes or user in scheduler.completed_operations for user in storage.users)
    )
