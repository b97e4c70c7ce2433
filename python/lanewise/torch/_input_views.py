"""Results that are views of an updated input.

PyTorch rebuilds each from the input, by the strides and offset of what the graph returns. Inductor may return a copy
with other strides, which would then pick the wrong elements.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch._inductor import ir
from torch._inductor.graph import GraphLowering
from torch._inductor.utils import convert_shape_to_inductor
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols

from lanewise.torch._graphs import is_view

_VIEWS = "lanewise_true_views"


def note_true_views(graph: Graph, positions: Iterable[int]) -> None:
    """Finds the input and the layout of each of these results, while the graph is still as it was traced."""
    write_backs = graph.find_nodes(op="call_function", target=torch.ops.aten.copy_.default)
    inputs = {node.args[1]: node.args[0] for node in write_backs}
    results: Any = graph.output_node().args[0]
    views = {}
    for position in positions:
        whole = results[position]
        while whole not in inputs and isinstance(whole, Node) and _takes_a_part(whole):
            whole = whole.args[0]
        if not isinstance(base := inputs.get(whole), Node):
            continue
        view, updated = results[position].meta["val"], whole.meta["val"]
        if view.dtype == updated.dtype and not free_unbacked_symbols(view):
            (offset,) = convert_shape_to_inductor([view.storage_offset() - updated.storage_offset()])
            views[position] = (base.target, *map(convert_shape_to_inductor, (view.shape, view.stride())), offset)
    graph.output_node().meta[_VIEWS] = views


def return_true_views(lower: Callable[..., Any], lowering: GraphLowering, *inputs: Any) -> Any:
    results = lower(lowering, *inputs)
    for position, (name, sizes, strides, offset) in lowering.graph.output_node().meta.get(_VIEWS, {}).items():
        base = lowering.graph_inputs_original[name]
        layout = ir.FixedLayout(base.get_device_or_error(), base.get_dtype(), sizes, strides, offset)
        lowering.graph_outputs[position] = ir.ReinterpretView(data=ir.StorageBox(base), layout=layout)
    return results


def _takes_a_part(node: Node) -> bool:
    return is_view(node) or node.target is operator.getitem
