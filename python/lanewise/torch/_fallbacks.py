"""Finds the operators that the IR cannot express, so that they run as eager's."""

from collections.abc import Callable
from typing import Any

import torch
from torch._inductor.codegen.common import pointwise_overrides_data
from torch._inductor.graph import GraphLowering
from torch._inductor.lowering import lowerings, make_fallback, require_contiguous
from torch.utils._pytree import tree_leaves

from lanewise.torch._decompositions import inductors_decompositions, is_mended
from lanewise.torch._graphs import all_nodes
from lanewise.torch._operations import Operations
from lanewise.torch._types import FLOAT8, TYPES

aten = torch.ops.aten

_REASON = "lanewise_fallback"
_MISSING_FUNCTIONS = {data.name for name, data in pointwise_overrides_data.items() if not Operations.has(name)}
# These move bits or call a library, whatever their type.
_FOR_ANY_TYPE = {aten.clone, aten.lift_fresh_copy, aten._scaled_mm, aten._scaled_mm_v2}


class CannotInlineError(Exception):
    """A part of the graph can be neither generated nor called in the library, so eager must run the whole."""


def lower_with_fallbacks(lower: Callable[..., Any], lowering: GraphLowering, *inputs: Any) -> Any:
    """Marks the nodes just before Inductor's `lower` runs, since its graph passes make new ones."""
    for node in lowering.graph.nodes:
        if reason := reason_to_fall_back(node):
            node.meta["should_fallback"] = True
            node.meta[_REASON] = reason
        # Where the variable CI is set, Inductor's own fallback refuses an operator that it could have decomposed.
        if is_mended(node.target) and node.target not in lowerings:
            make_fallback(node.target, require_contiguous, warn=False, get_decomp_fn=inductors_decompositions)
    lowering.get_decomp_fn = inductors_decompositions
    return lower(lowering, *inputs)


def differentiates_flex_attention(module: torch.fx.GraphModule) -> bool:
    """PyTorch allows that on a CPU only for a captured tensor."""
    calls = (node for node in all_nodes(module) if node.target is torch.ops.higher_order.flex_attention)
    results = tree_leaves([node.meta.get("example_value") for node in calls])
    return any(isinstance(x, torch.Tensor) and x.requires_grad for x in results)


def reason_for_eager(error: BaseException | None) -> str | None:
    """Why a graph must run uncompiled, if that is what Inductor has wrapped in this error."""
    if error is None or isinstance(error, CannotInlineError):
        return None if error is None else str(error)
    return reason_for_eager(error.__context__)


def marked_fallbacks(graph: torch.fx.Graph) -> list[tuple[str, str]]:
    """Each operator that falls back, and why."""
    return [(str(node.target), node.meta[_REASON]) for node in graph.nodes if _REASON in node.meta]


def reason_to_fall_back(node: torch.fx.Node) -> str | None:
    operator = node.target
    # A collective only moves its tensors, and needs its own lowering.
    if not isinstance(operator, torch._ops.OpOverload) or operator.namespace == "_c10d_functional":
        return None
    values = tree_leaves([source.meta.get("val") for source in (node, *node.all_input_nodes)])
    tensors = [value for value in values if isinstance(value, torch.Tensor) and value.device.type == "cpu"]
    if tensors and operator.overloadpacket.__name__ in _MISSING_FUNCTIONS:
        return "lanewise has no such function"
    if operator.is_view:
        return None
    if any(tensor.is_neg() for tensor in tensors):
        return "lanewise does not read a tensor's negative bit"
    if operator.overloadpacket in _FOR_ANY_TYPE:
        return None
    if operator is aten.copy_.default and len({tensor.dtype for tensor in tensors}) == 1:
        return None
    if operator is torch.ops.prims.convert_element_type.default and tensors and tensors[-1].dtype in FLOAT8:
        tensors = tensors[:1]
    # Inductor itself leaves complex numbers to eager.
    missing = [tensor.dtype for tensor in tensors if tensor.dtype not in TYPES and not tensor.is_complex()]
    return f"lanewise has no type for {missing[0]}" if missing else None
