"""Runs neighbouring nests under the same outer loops, so that a row stays in cache from one to the next."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import sympy
from torch.utils._sympy.value_ranges import ValueRanges, bound_sympy

from lanewise.torch._nests import Access, Nest, Ranges, common_outer_loops, loop_variable
from lanewise.torch._sizes import at_most, hint

# Fewer rows would leave threads idle. Shorter ones are better vectorized across rows, which needs separate nests.
_LEAST_ROWS = 8
_LEAST_ROW_LENGTH = 16


@dataclass(frozen=True)
class Row:
    """The elements of a storage that belong to one iteration of the shared loops."""

    start: sympy.Expr
    length: sympy.Expr


@dataclass(frozen=True, eq=False)
class Group:
    """Nests whose outermost loops, of the extents `shared`, are written once around all of them."""

    nests: Sequence[Nest]
    shared: Sequence[sympy.Expr] = ()

    @property
    def accesses(self) -> list[Access]:
        return [access for nest in self.nests for access in nest.accesses]

    def row_of(self, accesses: Iterable[Access]) -> Row | None:
        """The row that holds all of `accesses`, if there is one and no two iterations' rows overlap."""
        variables = [loop_variable(depth) for depth in range(len(self.shared))]
        accesses = list(accesses)
        strides = [accesses[0].index.coeff(variable) for variable in variables]
        if not strides or any(stride.has(*accesses[0].ranges) for stride in strides):
            return None
        steps = sorted(zip(strides, self.shared, strict=True), key=lambda step: hint(step[0]))
        if not all(at_most(stride * extent, outer) for (stride, extent), (outer, _) in itertools.pairwise(steps)):
            return None
        row = Row(sum(stride * variable for stride, variable in zip(strides, variables, strict=True)), steps[0][0])
        for access in accesses:
            offset = sympy.expand(access.index - row.start)
            if offset.has(*variables) or not _is_within(offset, row.length, access.ranges):
                return None
        return row

    def joined(self, nest: Nest) -> Group | None:
        """This group with `nest` at its end, where that is both right and faster."""
        if {access.storage for access in self.accesses}.isdisjoint(access.storage for access in nest.accesses):
            return None
        if not self.shared and (both := self.nests[0].fused(nest)):
            return Group([both])
        common = common_outer_loops(self.shared or self.nests[0].parallel, nest.parallel)
        for depth in range(len(common), 0, -1):
            shared = common[:depth]
            if self.shared and sympy.expand(math.prod(shared) - math.prod(self.shared)) != 0:
                continue
            group = Group([member.split(shared) for member in (*self.nests, nest)], shared)
            if group._pays() and group._is_legal():
                *earlier, previous, last = group.nests
                return Group([*earlier, both], shared) if (both := previous.fused(last)) else group
        return None

    def _is_legal(self) -> bool:
        accesses = self.accesses
        for storage in {access.storage for access in accesses if access.writes}:
            own = [access for access in accesses if access.storage is storage]
            if len({access.nest for access in own}) > 1 and self.row_of(own) is None:
                return False
        return True

    def _pays(self) -> bool:
        depth = len(self.shared)
        if hint(math.prod(self.shared)) < _LEAST_ROWS or len(self.nests[0].ranges) == depth:
            return False
        return all(len(nest.ranges) == depth or _runs_along_rows(nest, depth) for nest in self.nests)


def group_nests(nests: Iterable[Nest]) -> list[Group]:
    groups: list[Group] = []
    for nest in nests:
        if groups and (joined := groups[-1].joined(nest)):
            groups[-1] = joined
        else:
            groups.append(Group([nest]))
    return groups


def _runs_along_rows(nest: Nest, depth: int) -> bool:
    """Whether the loops below `depth` are long, and no less contiguous than the loop above them."""
    variables = list(nest.ranges)
    inner = variables[depth:]
    if hint(math.prod(nest.ranges[variable] for variable in inner)) < _LEAST_ROW_LENGTH:
        return False
    indices = [access.index for access in nest.accesses if access.index.has(*inner)]

    def contiguous(variable: sympy.Symbol) -> int:
        return sum(index.coeff(variable) == 1 for index in indices)

    return max(map(contiguous, inner)) >= max(map(contiguous, variables[:depth]))


def _is_within(offset: sympy.Expr, length: sympy.Expr, ranges: Ranges) -> bool:
    """Whether `0 <= offset < length` is certain."""
    low = high = sympy.S.Zero
    for term in sympy.Add.make_args(offset):
        if (bounds := _bounds(term, ranges)) is None:
            return False
        low, high = low + bounds[0], high + bounds[1]
    return at_most(sympy.S.Zero, low) and at_most(high + 1, length)


def _bounds(term: sympy.Expr, ranges: Ranges) -> tuple[sympy.Expr, sympy.Expr] | None:
    if not term.has(*ranges):
        return term, term
    factor, variable = term.as_independent(*ranges, as_Add=False)
    if variable in ranges and (factor.is_nonnegative or factor.is_nonpositive):
        last = factor * (ranges[variable] - 1)
        return (sympy.S.Zero, last) if factor.is_nonnegative else (last, sympy.S.Zero)
    extents = {symbol: sympy.sympify(ranges.get(symbol, symbol)) for symbol in term.free_symbols}
    if not all(extent.is_Integer and extent > 0 for extent in extents.values()):
        return None
    bounds = bound_sympy(term, {symbol: ValueRanges(0, extent - 1) for symbol, extent in extents.items()})
    return (bounds.lower, bounds.upper) if bounds.lower.is_Integer and bounds.upper.is_Integer else None
