"""Finds the operators that the IR cannot express, so that they run as eager's."""

from collections.abc import Iterator

import torch
from torch._inductor.codegen.common import pointwise_overrides_data
from torch._inductor.utils import is_view
from torch.utils._pytree import tree_leaves

from lanewise.torch._operations import Operations
from lanewise.torch._types import TYPES

aten = torch.ops.aten

_REASON = "lanewise_fallback"
_MISSING_FUNCTIONS = {data.name for name, data in pointwise_overrides_data.items() if not Operations.has(name)}
# These move bits or call a library, whatever their type.
_FOR_ANY_TYPE = {aten.clone, aten.copy_, aten._scaled_mm, aten._scaled_mm_v2}


def mark_fallbacks(module: torch.fx.GraphModule) -> None:
    for node in _nodes(module):
        if reason := _reason(node):
            node.meta["should_fallback"] = True
            node.meta[_REASON] = reason


def needs_a_cpp_template(module: torch.fx.GraphModule) -> bool:
    return any(node.target is torch.ops.higher_order.flex_attention for node in _nodes(module))


def marked_fallbacks(graph: torch.fx.Graph) -> list[tuple[str, str]]:
    """Each operator that falls back, and why."""
    return [(str(node.target), node.meta[_REASON]) for node in graph.nodes if _REASON in node.meta]


def _nodes(module: torch.fx.GraphModule) -> Iterator[torch.fx.Node]:
    for part in module.modules():
        if isinstance(part, torch.fx.GraphModule):
            yield from part.graph.nodes


def _reason(node: torch.fx.Node) -> str | None:
    operator = node.target
    if not isinstance(operator, torch._ops.OpOverload) or operator.namespace not in ("aten", "prims"):
        return None
    values = tree_leaves([source.meta.get("val") for source in (node, *node.all_input_nodes)])
    tensors = [value for value in values if isinstance(value, torch.Tensor) and value.device.type == "cpu"]
    if tensors and operator.overloadpacket.__name__ in _MISSING_FUNCTIONS:
        return "lanewise has no such function"
    if is_view(operator) or operator.overloadpacket in _FOR_ANY_TYPE:
        return None
    # Inductor itself leaves complex numbers to eager.
    missing = [tensor.dtype for tensor in tensors if tensor.dtype not in TYPES and not tensor.is_complex()]
    return f"lanewise has no type for {missing[0]}" if missing else None
