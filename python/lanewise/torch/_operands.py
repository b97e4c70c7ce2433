"""What each storage is to one kernel: a tensor that is passed to it, or a temporary of its own."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass

from torch._inductor.virtualized import V

from lanewise.torch._nests import Access, Nest, accesses_by_storage
from lanewise.torch._storage import Storage


class Role(enum.Enum):
    TENSOR = enum.auto()  # A parameter.
    LOCAL = enum.auto()  # Passes between the kernel's nests.
    VALUE = enum.auto()  # Passes between nodes that Inductor has fused, and has no memory.


@dataclass
class Operand:
    role: Role
    accesses: list[Access]
    # The output that is computed in place over this tensor, and so stands for it.
    heir: Storage | None = None


def operands_of(nests: Sequence[Nest]) -> dict[Storage, Operand]:
    nodes = {node.get_name() for nest in nests for node in nest.nodes}
    return {
        storage: Operand(_role(storage, accesses, nodes), accesses)
        for storage, accesses in accesses_by_storage(nests).items()
    }


def _role(storage: Storage, accesses: Sequence[Access], nodes: set[str]) -> Role:
    if storage.name not in V.graph.scheduler.name_to_buf or not storage.users <= nodes:
        return Role.TENSOR
    write, *reads = accesses
    is_fused = all(read.nest is write.nest and read.index == write.index for read in reads)
    is_value = is_fused and write.writes and not write.is_indirect and not storage.other_names
    return Role.VALUE if is_value else Role.LOCAL
