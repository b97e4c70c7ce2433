"""Which of Inductor's nodes may share their loops, and which nests share a kernel."""

from collections.abc import Iterable, Sequence

from torch._inductor.scheduler import BaseSchedulerNode

from lanewise.torch._aliases import overwrites_unread
from lanewise.torch._fixed_nests import Dot, FixedNest, joins_kernel
from lanewise.torch._free_nests import NestResult
from lanewise.torch._nests import Nest, loops_of
from lanewise.torch._product_rule import OPERANDS
from lanewise.torch._row_nodes import RowScan, RowSort
from lanewise.torch._storage import Storage


def may_fuse(a: BaseSchedulerNode, b: BaseSchedulerNode) -> bool:
    """What joins a product is for the heuristics to say, since they know what a register tile needs."""
    if _own_loops(a) != _own_loops(b) or _scans_single_elements(a) or _scans_single_elements(b):
        return False
    return not (_is_product(a) or _is_product(b) or overwrites_unread(a, b) or overwrites_unread(b, a))


def cut_before(nest: Nest, pending: Sequence[Nest]) -> tuple[list[Nest], list[Nest]]:
    """Parts the nests that wait into those that end a kernel now, and those that share one with `nest`.

    A product opens a kernel, so that like layers share one.
    """
    first = nest.nodes[0]
    if not (_is_product(first) or nest.results) or joins_kernel(first.node, (x.nodes[0].node for x in pending)):
        return [], list(pending)
    chain = _chain_into(nest, pending)
    return [other for other in pending if other not in chain], chain


def _chain_into(last: Nest, pending: Sequence[Nest]) -> list[Nest]:
    """The nests from a product to the product `last`, if nothing else needs what they compute, as in attention.

    In one kernel the heuristics join them by rows. The other nests can run ahead of them.
    """
    if not (pending and _is_plain_product(last) and _is_plain_product(pending[0])):
        return []
    chain = [pending[0]]
    for nest in pending[1:]:
        if _is_product(nest.nodes[0]):
            return []
        if not _written(chain).isdisjoint(_touched([nest])):
            chain.append(nest)
        elif not _written([nest]).isdisjoint(_touched(chain)):
            return []
    nodes = {node.get_name() for nest in (*chain, last) for node in nest.nodes}
    carried = _written(chain)
    is_confined = all(storage.users <= nodes and not storage.may_alias for storage in carried)
    is_batched = len(last.parallel) > 2
    has_a_reduction = any(nest.is_reduction for nest in chain[1:])
    feeds_last = not carried.isdisjoint(_touched([last]))
    return chain if is_confined and feeds_last and (is_batched or has_a_reduction) else []


def _written(nests: Iterable[Nest]) -> set[Storage]:
    return {access.storage for nest in nests for access in nest.accesses if access.writes}


def _touched(nests: Iterable[Nest]) -> set[Storage]:
    return {access.storage for nest in nests for access in nest.accesses}


def _is_product(node: BaseSchedulerNode) -> bool:
    return isinstance(loops_of(node), Dot) or isinstance(node.node, FixedNest)


def _is_plain_product(nest: Nest) -> bool:
    """Not a convolution, nor a layer with packed weights."""
    node = nest.nodes[0]
    origins = node.node.get_origins() if node.node else ()
    return (
        isinstance(loops_of(node), Dot)
        and not isinstance(node.node, FixedNest)
        and any(x.target in OPERANDS for x in origins)
    )


def _scans_single_elements(node: BaseSchedulerNode) -> bool:
    """Such a scan has no reduced loop, so Inductor would let it share, and run along, that of another node."""
    return isinstance(loops_of(node), RowScan) and not node.group[1][1]


def _own_loops(fused: BaseSchedulerNode) -> set[object]:
    """A sort and a free nest have loops of their own, which only their other results can share."""
    return {
        data.selection if isinstance(data, RowSort) else data.nest if isinstance(data, NestResult) else None
        for data in map(loops_of, fused.get_nodes())
    }
