"""Inductor's fused nodes as loop nests, and the memory that they touch."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import sympy
from torch._inductor.codegen.cpp import OuterLoopFusedSchedulerNode
from torch._inductor.loop_body import MemoryUsageType
from torch._inductor.scheduler import BaseSchedulerNode, SchedulerNode

from lanewise.torch._sizes import simplify
from lanewise.torch._storage import Storage, Storages

_READS = (MemoryUsageType.LOAD, MemoryUsageType.LOAD_SEED)
_WRITES = (MemoryUsageType.STORE, MemoryUsageType.STORE_REDUCTION)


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

    @functools.cached_property
    def accesses(self) -> list[Access]:
        """In the order in which they run."""
        return [access for node in self.nodes for access in self._accesses_of(node)]

    def _accesses_of(self, node: SchedulerNode) -> Iterator[Access]:
        indices = node._body.indexing_from_args([list(self.ranges)], allow_same_symbol_in_index=True)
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
        yield Nest(run, list(map(simplify, parallel)), list(map(simplify, reduced)), storages)


def accesses_by_storage(nests: Iterable[Nest]) -> dict[Storage, list[Access]]:
    """Both in the order in which they run."""
    by_storage: dict[Storage, list[Access]] = {}
    for nest in nests:
        for access in nest.accesses:
            by_storage.setdefault(access.storage, []).append(access)
    return by_storage
