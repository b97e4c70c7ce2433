"""Questions about the nodes of an FX graph, and a way to keep a pass off some of them."""

import contextlib
import functools
import operator
from collections.abc import Iterable, Iterator

import torch
from torch._inductor.fx_passes.reinplace import META_ONLY_OPS
from torch.fx import Node

from lanewise.torch._types import HALVES

aten = torch.ops.aten


def all_nodes(module: torch.fx.GraphModule) -> Iterator[Node]:
    """Those of its branches and loop bodies too."""
    for part in module.modules():
        if isinstance(part, torch.fx.GraphModule):
            yield from part.graph.nodes


def reads_data(user: Node) -> bool:
    """Whether a node needs more of its operands than their sizes and strides."""
    return any(map(reads_data, user.users)) if is_view(user) else user.target not in META_ONLY_OPS


def is_updated(value: Node) -> bool:
    """Whether an operator that writes to an operand is given `value`, or a view of it."""
    writes = (isinstance(user.target, torch._ops.OpOverload) and user.target._schema.is_mutable for user in value.users)
    return any(writes) or any(is_updated(user) for user in value.users if is_view(user))


def leaves_the_graph(value: Node) -> bool:
    """Whether `value`, a part or a view of it is returned, or copied to an input."""
    return any(
        leaves_the_graph(user)
        if is_view(user) or user.target is operator.getitem
        else user.op == "output" or user.target is aten.copy_.default
        for user in value.users
    )


def reinterprets_halves(graph: torch.fx.Graph) -> bool:
    """Whether a 16-bit float may hold another type's bits, which must survive even where they spell a NaN."""
    views = graph.find_nodes(op="call_function", target=aten.view.dtype)
    return any(node.meta["val"].dtype in HALVES for view in views for node in (view, *view.all_input_nodes))


def is_pointwise(node: Node) -> bool:
    return isinstance(node.target, torch._ops.OpOverload) and torch.Tag.pointwise in node.target.tags


def is_view(node: Node) -> bool:
    return isinstance(node.target, torch._ops.OpOverload) and node.target.is_view


@contextlib.contextmanager
def hidden(nodes: Iterable[Node]) -> Iterator[None]:
    """Keeps a pass of Inductor's from recognising these calls."""
    targets = {node: node.target for node in nodes}
    for node, target in targets.items():
        assert callable(target)
        node.target = functools.partial(target)
    try:
        yield
    finally:
        for node, target in targets.items():
            node.target = target
