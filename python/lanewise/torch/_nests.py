"""Inductor's fused nodes as loop nests, and the memory that they touch."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import sympy
from torch._inductor.codegen.cpp import OuterLoopFusedSchedulerNode
from torch._inductor.loop_body import MemoryUsageType
from torch._inductor.scheduler import BaseSchedulerNode, SchedulerNode

from lanewise.torch._free_nests import NestResult
from lanewise.torch._row_nodes import RowScan, RowSort
from lanewise.torch._sizes import simplify
from lanewise.torch._statements import Recurrence
from lanewise.torch._storage import Storage, Storages

_READS = (MemoryUsageType.LOAD, MemoryUsageType.LOAD_SEED)
_WRITES = (MemoryUsageType.STORE, MemoryUsageType.STORE_REDUCTION)
# The index of a search, which may read any element.
_ANYWHERE = sympy.Symbol("anywhere", integer=True)


def loop_variable(depth: int) -> sympy.Symbol:
    return sympy.Symbol(f"x{depth}", integer=True, nonnegative=True)


@dataclass(frozen=True, eq=False)
class Access:
    nest: Nest
    node: SchedulerNode
    storage: Storage
    index: sympy.Expr
    writes: bool
    adds: bool

    @property
    def is_indirect(self) -> bool:
        return not self.index.free_symbols.isdisjoint(self.node._body.indirect_var_ranges)


@dataclass(frozen=True, eq=False)
class Nest:
    """Nodes that run one after another in the same loops: the `parallel` ones, and inside them the `reduced` ones."""

    nodes: Sequence[SchedulerNode]
    parallel: Sequence[sympy.Expr]
    reduced: Sequence[sympy.Expr]
    storages: Storages

    @functools.cached_property
    def ranges(self) -> dict[sympy.Symbol, sympy.Expr]:
        return {loop_variable(depth): extent for depth, extent in enumerate([*self.parallel, *self.reduced])}

    @property
    def is_reduction(self) -> bool:
        return any(node.is_reduction() for node in self.nodes)

    @property
    def recurrences(self) -> dict[Hashable, Recurrence]:
        scans = ((node, data) for node in self.nodes if isinstance(data := loops_of(node), RowScan))
        return {self.computation(node): data.recurrence for node, data in scans if data.recurrence}

    @property
    def sorts(self) -> list[RowSort]:
        return [data for node in self.nodes if isinstance(data := loops_of(node), RowSort)]

    @property
    def results(self) -> list[NestResult]:
        """Those of a free nest, one for each node."""
        return [data for node in self.nodes if isinstance(data := loops_of(node), NestResult)]

    def computation(self, node: SchedulerNode) -> Hashable:
        """Equal for the results of one recurrence or sort that visit its elements in the same order."""
        data = loops_of(node)
        shared = data.recurrence if isinstance(data, RowScan) else data.selection if isinstance(data, RowSort) else None
        return shared and (shared, *self._indices(node).values())

    def _indices(self, node: SchedulerNode) -> dict[str, sympy.Expr]:
        indices: dict[str, sympy.Expr] = node._body.indexing_from_args([list(self.ranges)], True)
        return indices

    @functools.cached_property
    def accesses(self) -> list[Access]:
        """In the order in which they run."""
        return [access for node in self.nodes for access in self._accesses_of(node)]

    def _accesses_of(self, node: SchedulerNode) -> Iterator[Access]:
        indices = self._indices(node)
        for entry in node._body.memory_usage[MemoryUsageType.BUCKETIZE]:
            assert entry.buffer_name is not None
            yield Access(self, node, *self.locate(entry.buffer_name, _ANYWHERE), writes=False, adds=False)
        for usage in (*_READS, *_WRITES):
            for entry in node._body.memory_usage[usage]:
                assert entry.buffer_name is not None
                storage, index = self.locate(entry.buffer_name, indices[entry.index_name])
                yield Access(self, node, storage, index, usage in _WRITES, entry.mode is not None)

    def locate(self, name: str, index: sympy.Expr) -> tuple[Storage, sympy.Expr]:
        """The storage behind an element of a buffer, and its index there as a sum of terms."""
        storage, offset = self.storages.locate(name)
        return storage, simplify(index + offset)


def nests_of(fused: BaseSchedulerNode, storages: Storages) -> Iterator[Nest]:
    if isinstance(fused, OuterLoopFusedSchedulerNode):
        for part in fused.get_outer_nodes():
            yield from nests_of(part, storages)
        return
    nodes = [node for node in fused.get_nodes() if isinstance(node, SchedulerNode)]
    for _, same_loops in itertools.groupby(nodes, key=lambda node: tuple(itertools.chain(*node.group[1]))):
        run = list(same_loops)
        parallel, reduced = max(run, key=SchedulerNode.is_reduction).group[1]
        nest = Nest(run, list(map(simplify, parallel)), list(map(simplify, reduced)), storages)
        if not nest.sorts:
            yield nest
            continue
        for _, same_sort in itertools.groupby(run, key=nest.computation):
            yield replace(nest, nodes=list(same_sort))


def loops_of(node: BaseSchedulerNode) -> object:
    """What the node was lowered to, if it is one computed buffer."""
    return getattr(node.node, "data", None)


def accesses_by_storage(nests: Iterable[Nest]) -> dict[Storage, list[Access]]:
    """Both in the order in which they run."""
    by_storage: dict[Storage, list[Access]] = {}
    for nest in nests:
        for access in nest.accesses:
            by_storage.setdefault(access.storage, []).append(access)
    return by_storage
