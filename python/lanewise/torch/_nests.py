"""Inductor's fused nodes as loop nests, and the memory that they touch."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import sympy
from torch._inductor.codegen.cpp import OuterLoopFusedSchedulerNode
from torch._inductor.loop_body import MemoryUsageType
from torch._inductor.scheduler import BaseSchedulerNode, SchedulerNode
from torch._inductor.virtualized import V

from lanewise.torch._sizes import simplify
from lanewise.torch._storage import Storage, Storages

Ranges = dict[sympy.Symbol, sympy.Expr]

_READS = (MemoryUsageType.LOAD, MemoryUsageType.LOAD_SEED)
_WRITES = (MemoryUsageType.STORE, MemoryUsageType.STORE_REDUCTION)


def loop_variable(depth: int) -> sympy.Symbol:
    """Named by depth alone, so that nests under one outer loop agree on its variable."""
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
    def ranges(self) -> Ranges:
        """The extent of each variable that `index` may use: those of the loops, and the indirect indices."""
        return self.nest.ranges | self.node._body.indirect_var_ranges

    @property
    def is_indirect(self) -> bool:
        return not self.index.free_symbols.isdisjoint(self.node._body.indirect_var_ranges)


@dataclass(frozen=True, eq=False)
class Nest:
    """Nodes that run one after another in the same loops: the `parallel` ones, and inside them the `reduced` ones."""

    # For each node, the values of its own loop variables in terms of the nest's.
    positions: Mapping[SchedulerNode, Sequence[sympy.Expr]]
    parallel: Sequence[sympy.Expr]
    reduced: Sequence[sympy.Expr]
    storages: Storages
    is_split: bool = False

    @property
    def nodes(self) -> list[SchedulerNode]:
        return list(self.positions)

    @functools.cached_property
    def ranges(self) -> Ranges:
        return {loop_variable(depth): extent for depth, extent in enumerate([*self.parallel, *self.reduced])}

    @property
    def is_reduction(self) -> bool:
        return any(node.is_reduction() for node in self.nodes)

    @functools.cached_property
    def accesses(self) -> list[Access]:
        """In the order in which they run."""
        return [access for node in self.nodes for access in self._accesses_of(node)]

    def _accesses_of(self, node: SchedulerNode) -> Iterator[Access]:
        indices = node._body.indexing_from_args([self.positions[node]], allow_same_symbol_in_index=True)
        for usage in (*_READS, *_WRITES):
            for entry in node._body.memory_usage[usage]:
                assert entry.buffer_name is not None
                storage, index = self.locate(entry.buffer_name, indices[entry.index_name])
                yield Access(self, node, storage, index, usage in _WRITES, entry.mode is not None)

    def locate(self, name: str, index: sympy.Expr) -> tuple[Storage, sympy.Expr]:
        """The storage behind an element of a buffer, and its index there as a sum of terms."""
        storage, offset = self.storages.locate(name)
        index = simplify(index + offset)
        if self.is_split:
            index = simplify(V.graph.sizevars.simplify_with_ranges(index, self.ranges))
        return storage, index

    def split(self, outer: Sequence[sympy.Expr]) -> Nest:
        """The same nest with outermost loops of these extents, which come from `common_outer_loops`."""
        if list(self.parallel[: len(outer)]) == list(outer):
            return self
        wanted, values = list(outer), {}
        extents: list[sympy.Expr] = []
        for variable, extent in self.ranges.items():
            parts: list[sympy.Expr] = []
            while wanted and extent != 1:
                parts.append(wanted.pop(0))
                extent = _exact_quotient(extent, parts[-1])
            values[variable] = sympy.S.Zero
            for part in parts if extent == 1 and parts else [*parts, extent]:
                values[variable] = values[variable] * part + loop_variable(len(extents))
                extents.append(part)
        positions = {node: [x.xreplace(values) for x in position] for node, position in self.positions.items()}
        parallel = extents[: len(extents) - len(self.reduced)]
        return Nest(positions, parallel, self.reduced, self.storages, is_split=True)

    def fused(self, later: Nest) -> Nest | None:
        """One nest for both, if they have the same loops and meet in the same elements only."""
        if self.is_reduction or self.ranges != later.ranges:
            return None
        positions = {**self.positions, **later.positions}
        both = Nest(positions, later.parallel, later.reduced, self.storages, self.is_split or later.is_split)
        common = {access.storage for access in self.accesses} & {access.storage for access in later.accesses}
        for write in (access for access in both.accesses if access.writes and access.storage in common):
            is_own_element = not write.is_indirect and write.index.free_symbols >= self.ranges.keys()
            others = (access for access in both.accesses if access.storage is write.storage)
            if not is_own_element or any(access.adds or not _never_crosses(access, write) for access in others):
                return None
        return both


def _never_crosses(a: Access, b: Access) -> bool:
    """Whether they touch the same element in each iteration, or are interleaved like `4 * i` and `4 * i + 1`."""
    distance = a.index - b.index
    if distance == 0 or not distance.is_Integer:
        return bool(distance == 0)
    step = math.gcd(*(int(term.as_coeff_Mul()[0]) for term in sympy.Add.make_args(a.index) if not term.is_Integer))
    return step == 0 or int(distance) % step != 0


def nests_of(fused: BaseSchedulerNode, storages: Storages) -> Iterator[Nest]:
    if isinstance(fused, OuterLoopFusedSchedulerNode):
        for part in fused.get_outer_nodes():
            yield from nests_of(part, storages)
        return
    nodes = [node for node in fused.get_nodes() if isinstance(node, SchedulerNode)]
    for extents, same_loops in itertools.groupby(nodes, key=lambda node: tuple(itertools.chain(*node.group[1]))):
        run = list(same_loops)
        parallel, reduced = max(run, key=SchedulerNode.is_reduction).group[1]
        positions = dict.fromkeys(run, tuple(map(loop_variable, range(len(extents)))))
        yield Nest(positions, list(map(simplify, parallel)), list(map(simplify, reduced)), storages)


def common_outer_loops(first: Sequence[sympy.Expr], second: Sequence[sympy.Expr]) -> list[sympy.Expr]:
    """The most outer loops that both can be split into: `[8, 32, 5]` and `[256, 7]` give `[8, 32]`."""
    if not first or not second:
        return []
    if first[0] == second[0]:
        return [first[0], *common_outer_loops(first[1:], second[1:])]
    for short, long in ((first, second), (second, first)):
        if (rest := _exact_quotient(long[0], short[0])) is not None:
            return [short[0], *common_outer_loops(short[1:], [rest, *long[1:]])]
    return []


def _exact_quotient(dividend: sympy.Expr, divisor: sympy.Expr) -> sympy.Expr | None:
    quotient = sympy.cancel(dividend / divisor)
    return quotient if sympy.denom(quotient) == 1 and quotient.is_integer else None
