"""Decides where each storage of a kernel lives."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass

from torch._inductor import config, ir
from torch._inductor.scheduler import NopKernelSchedulerNode
from torch._inductor.virtualized import V

from lanewise.torch._nests import Access
from lanewise.torch._rows import Group, Row
from lanewise.torch._storage import Storage


class Home(enum.Enum):
    VALUE = enum.auto()  # No memory: each reader takes the value that was stored.
    ROW = enum.auto()  # Scratch memory for one iteration of a group's shared loops.
    KERNEL = enum.auto()  # Scratch memory for the call.
    TENSOR = enum.auto()  # A parameter.


@dataclass
class Placement:
    home: Home
    accesses: list[Access]
    row: Row | None = None
    # The output that is computed in place over this storage, and so stands for it.
    heir: Storage | None = None


class Planner:
    def __init__(self, groups: Sequence[Group]) -> None:
        self._group_of = {nest: group for group in groups for nest in group.nests}
        self._nodes = {node.get_name() for nest in self._group_of for node in nest.nodes}
        self._accesses = [access for group in groups for access in group.accesses]
        by_storage: dict[Storage, list[Access]] = {}
        for access in self._accesses:
            by_storage.setdefault(access.storage, []).append(access)
        self.placements = {storage: self._place(storage, accesses) for storage, accesses in by_storage.items()}
        if config.inplace_buffers:
            for access in self._accesses:
                self._update_in_place(access)

    def _place(self, storage: Storage, accesses: list[Access]) -> Placement:
        is_temporary = storage.name in V.graph.scheduler.name_to_buf and storage.users <= self._nodes
        if not is_temporary:
            return Placement(Home.TENSOR, accesses)
        if not storage.other_names and self._can_forward(accesses):
            return Placement(Home.VALUE, accesses)
        group = self._group_of[accesses[0].nest]
        if all(access.nest in group.nests for access in accesses) and (row := group.row_of(accesses)):
            return Placement(Home.ROW, accesses, row)
        return Placement(Home.KERNEL, accesses)

    def _can_forward(self, accesses: Sequence[Access]) -> bool:
        """Whether every reader wants the element just written, and stands where that value can be seen."""
        write, *reads = accesses
        if not write.writes or write.is_indirect or any(read.index != write.index for read in reads):
            return False
        group = self._group_of[write.nest]
        is_in_reduced_loops = bool(write.nest.reduced) and not write.node.is_reduction()
        if is_in_reduced_loops or len(write.nest.parallel) > len(group.shared):
            return all(read.nest is write.nest for read in reads)
        return not group.shared or all(read.nest in group.nests for read in reads)

    def _update_in_place(self, write: Access) -> None:
        """Lets a new output take the memory of an input that ends here, which keeps the data in cache."""
        output = write.storage
        is_new = write.writes and output.name in write.node.get_buffer_names()
        if not is_new or write.node.is_reduction() or self.placements[output].home is not Home.TENSOR:
            return
        for read in write.nest.accesses:
            source = read.storage
            if source is not output and self._is_spare(source, like=output) and self._is_last_read_by(source, write):
                self.placements[source].heir = output
                return

    def _is_spare(self, storage: Storage, like: Storage) -> bool:
        placement = self.placements[storage]
        if placement.heir or storage.other_names or storage.may_alias:
            return False
        if storage.dtype != like.dtype or storage.length != like.length:
            return False
        if placement.home is not Home.TENSOR:
            return placement.home is Home.KERNEL
        scheduler = V.graph.scheduler
        buffer = scheduler.name_to_donated_buffer.get(storage.name) or scheduler.name_to_buf.get(storage.name)
        return (
            buffer is not None
            and not isinstance(buffer.defining_op, NopKernelSchedulerNode)
            and type(buffer.node.get_output_spec()) is ir.FixedLayout
            and V.graph.wrapper_code.can_reuse(buffer.node)
            and all(user in self._nodes or user in scheduler.completed_operations for user in storage.users)
        )

    def _is_last_read_by(self, storage: Storage, write: Access) -> bool:
        """Whether each element of `storage` is dead by the time that `write` would overwrite it."""
        accesses = self.placements[storage].accesses
        if self._accesses.index(accesses[-1]) > self._accesses.index(write):
            return False
        if any(access.writes or access.index != write.index for access in accesses if access.nest is write.nest):
            return False
        group = self._group_of[write.nest]
        neighbours = [access for access in accesses if access.nest in group.nests and access.nest is not write.nest]
        return not neighbours or group.row_of([*neighbours, write]) is not None
