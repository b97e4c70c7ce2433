"""Limits on Inductor's graph rewrites, where they change a result."""

from collections.abc import Callable
from typing import Any

import torch
from torch._inductor.fx_passes import post_grad
from torch._inductor.fx_utils import get_node_storage

from lanewise.torch._graphs import hidden, is_view, leaves_the_graph

aten = torch.ops.aten

_SCALINGS = (aten.mul.Tensor, aten.div.Tensor)
_ARITHMETIC = (*_SCALINGS, aten.add.Tensor, aten.sub.Tensor)


def remove_no_ops(remove: Callable[..., None], module: torch.fx.GraphModule, *rest: Any) -> None:
    """Inductor's `remove` takes `x * 1` and `x + 0` for `x` itself, even if one of the two is updated or returned.

    Here `x * 1` becomes a copy, which a later pass drops where that is safe. `x + 0` stays, as it changes `-0.0`.
    """
    nodes = [node for node in module.graph.nodes if node.target in _ARITHMETIC]
    with hidden(nodes):
        remove(module, *rest)
    for node in nodes:
        x, y = node.args
        scales_by_one = node.target in _SCALINGS and isinstance(y, int | float) and y == 1
        if scales_by_one and isinstance(x, torch.fx.Node) and _are_alike(x, node):
            node.target, node.args = aten.clone.default, (x,)


def _are_alike(a: torch.fx.Node, b: torch.fx.Node) -> bool:
    first, second = a.meta.get("val"), b.meta.get("val")
    return isinstance(first, torch.Tensor) and isinstance(second, torch.Tensor) and first.dtype == second.dtype


def remove_copies(remove: Callable[[torch.fx.Graph], None], graph: torch.fx.Graph) -> None:
    """Inductor's `remove` may take away two copies that keep two results apart, or one that saves an input."""
    results = {get_node_storage(node) for node in graph.output_node().all_input_nodes}
    write_backs = graph.find_nodes(op="call_function", target=aten.copy_.default)
    overwritten = {get_node_storage(node.all_input_nodes[0]) for node in write_backs}
    copies = [node for node in graph.nodes if node.target in post_grad.noop_registry and not is_view(node)]
    returned = [node for node in copies if get_node_storage(node) in results]
    saving = [node for node in copies if overwritten & {get_node_storage(x) for x in node.all_input_nodes[-1:]}]
    with hidden({*returned[1:], *saving}):
        remove(graph)


def stays_in_the_graph(match: Any) -> bool:
    """A split of a concatenation is its parts, and the reverse, but only a result in the graph may be that memory."""
    return not leaves_the_graph(match.output_node())


def is_lossless_cast(match: Any) -> bool:
    """Of two casts in a row, the first may go only if it rounds nothing."""
    source, middle = getattr(match.kwargs["arg"].meta.get("val"), "dtype", None), match.kwargs["dtype1"]
    return source == middle or (source is not None and source.itemsize < middle.itemsize)


def is_in_a_gradient(match: Any) -> bool:
    """Inductor turns a scatter into a comparison, which checks no index. In a gradient, the forward pass has."""
    return bool(match.output_node().meta.get("partitioner_tag") == "is_backward")
