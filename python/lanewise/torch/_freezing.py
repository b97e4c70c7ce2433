"""Prepares the constant weights of a frozen graph: floats are packed in panels, and low-bit ones stay as they are."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._inductor.compile_fx import fake_tensor_prop
from torch.fx import GraphModule, Node
from torch.utils._pytree import tree_leaves

from lanewise.torch._graphs import is_pointwise, is_view
from lanewise.torch._product_rule import OPERANDS, Product, group_size, is_generated, log_choice, operands, panel_width

aten = torch.ops.aten

_DECODES = "lanewise_decodes"
_MOVES = (
    aten.reshape.default,
    aten.cat.default,
    aten.clone.default,
    aten.embedding.default,
    aten.index.Tensor,
    torch.ops.prims.convert_element_type.default,
    operator.getitem,
)
# Up to this many rows, the lanes run along the sum, and the weights are best left as rows of terms.
_MOST_ROWS_WITHOUT_PANELS = 3


def prepare_weights(freeze: Callable[..., None], module: GraphModule, inputs: Sequence[Any]) -> None:
    """Runs ahead of Inductor's passes, which would give the weights to a library. Their folding does the packing."""
    fake_tensor_prop(module, inputs, True)
    constants = constant_nodes(module.graph)
    for node in list(module.graph.nodes):
        if node.target in (aten.mm.default, aten.addmm.default, aten._int_mm.default) and node not in constants:
            weights = operands(node)[1]
            if weights in constants and node.meta["val"].device.type == "cpu" and _has_plain_sum(node):
                _prepare(node, weights)
        elif node.target is torch.ops.lanewise.recurrent_layer.default and node.args[1] in constants:
            _pack_hidden_weights(node)
    merge_equal_packings(module.graph)
    module.recompile()
    freeze(module, inputs)


def is_never_folded(is_impure: Callable[..., bool], folder: object, node: Node) -> bool:
    return _DECODES in node.meta or is_impure(folder, node)


def constant_nodes(graph: torch.fx.Graph) -> set[Node]:
    constants: set[Node] = set()
    for node in graph.nodes:
        is_pure = node.op == "call_function" and not node.is_impure()
        if node.op == "get_attr" or (is_pure and constants.issuperset(node.all_input_nodes)):
            constants.add(node)
    return constants


def _has_plain_sum(node: Node) -> bool:
    return all(isinstance(scale, int | float) and scale == 1 for scale in node.kwargs.values())


def _prepare(node: Node, weights: Node) -> None:
    x, bias = operands(node)[0], node.args[0] if OPERANDS[node.target] else None
    (rows, _), (terms, columns), dtype = x.meta["val"].shape, weights.meta["val"].shape, x.meta["val"].dtype
    if not isinstance(terms, int) or not isinstance(columns, int) or not (dtype.is_floating_point or bias is None):
        return
    decoding = _decoding_of(weights)
    has_panels = not decoding and not (isinstance(rows, int) and rows <= _MOST_ROWS_WITHOUT_PANELS)
    # Columns that fill no whole panels stay as one, which the kernel cuts up on each call.
    width = panel_width(dtype) if has_panels and columns % panel_width(dtype) == 0 else columns
    group = group_size(dtype, terms) if has_panels else 1
    product = Product.of(node, is_packed=has_panels and (group > 1 or dtype.itemsize >= 4))
    if not is_generated(product) or (node.target is aten.mm.default and not dtype.is_floating_point):
        return
    log_choice(product)
    call = node.graph.call_function
    with node.graph.inserting_before(node):
        if not has_panels and not decoding:
            weights = call(aten.permute.default, (_contiguous(call(aten.permute.default, (weights, [1, 0]))), [1, 0]))
        panels = call(aten.reshape.default, (weights, [terms // group, group, columns // width, width]))
        panels = call(aten.permute.default, (panels, [2, 0, 3, 1]))
        result = call(torch.ops.lanewise.linear.default, (x, _contiguous(panels) if has_panels else panels, bias))
    result.meta = dict(node.meta)
    for step in decoding:
        step.meta[_DECODES] = True
    node.replace_all_uses_with(result)
    node.graph.erase_node(node)


def _pack_hidden_weights(node: Node) -> None:
    inputs, weights = node.all_input_nodes[:2]
    _, rows, columns = inputs.meta["val"].shape
    if isinstance(rows, int) and rows <= _MOST_ROWS_WITHOUT_PANELS:
        return
    call, width = node.graph.call_function, panel_width(inputs.meta["val"].dtype)
    with node.graph.inserting_before(node):
        padded = call(aten.constant_pad_nd.default, (weights, [0, 0, 0, 0, 0, -columns % width]))
        panels = call(aten.reshape.default, (padded, [-1, width, weights.meta["val"].shape[1]]))
        node.update_arg(1, _contiguous(call(aten.permute.default, (panels, [0, 2, 1]))))


def merge_equal_packings(graph: torch.fx.Graph) -> None:
    """Weights that several layers share are then packed and kept once."""
    constants = constant_nodes(graph)
    first: dict[str, Node] = {}
    for node in list(graph.nodes):
        if node in constants and node.op == "call_function" and _is_packing(node):
            twin = first.setdefault(f"{node.target}{node.args}{node.kwargs}", node)
            if twin is not node:
                node.replace_all_uses_with(twin)
                graph.erase_node(node)


def _is_packing(node: Node) -> bool:
    """The nodes that were traced have fake values, and Inductor has merged those."""
    return "val" not in node.meta


def _contiguous(node: Node) -> Node:
    return node.graph.call_function(aten.clone.default, (node,), {"memory_format": torch.contiguous_format})


def _decoding_of(weights: Node) -> set[Node]:
    """The operations that make the weights from far smaller integers or 8-bit floats, if there are such."""

    @functools.cache
    def smallest_sources(node: Node) -> frozenset[Node]:
        """The tensors from which the node is cheapest to keep: itself, or those of its operands."""
        if node.op != "call_function" or not _is_elementwise(node):
            return frozenset([node])
        sources = frozenset[Node]().union(*map(smallest_sources, node.all_input_nodes))
        # Of two that are as large, the earlier is a parameter as it is stored.
        return sources if sum(map(_bytes, sources)) <= _bytes(node) else frozenset([node])

    def is_code(source: Node) -> bool:
        value = source.meta["val"]
        is_narrow = isinstance(value, torch.Tensor) and (not value.is_floating_point() or value.itemsize == 1)
        return is_narrow and 32 * _bytes(source) >= _bytes(weights)

    sources = smallest_sources(weights)
    if sum(map(_bytes, sources)) > 0.6 * _bytes(weights) or not any(map(is_code, sources)):
        return set()
    steps: set[Node] = set()
    pending = [weights]
    while pending:
        if (node := pending.pop()) not in sources and node not in steps:
            steps.add(node)
            pending += node.all_input_nodes
    return steps


def _is_elementwise(node: Node) -> bool:
    return is_pointwise(node) or is_view(node) or node.target in _MOVES


def _bytes(node: Node) -> float:
    """Infinite for a tensor that no loop could read, or whose size is not known."""
    tensors = [value for value in tree_leaves(node.meta["val"]) if isinstance(value, torch.Tensor)]
    if any(x.layout is not torch.strided or not isinstance(x.numel(), int) for x in tensors):
        return math.inf
    return sum(x.numel() * x.itemsize for x in tensors)
