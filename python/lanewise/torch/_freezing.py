"""Prepares the constant weights of a frozen graph: floats are packed in panels, and low-bit ones stay as they are."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._inductor.compile_fx import fake_tensor_prop
from torch.fx import GraphModule, Node

from lanewise.torch._context import kernel_options
from lanewise.torch._graphs import is_view
from lanewise.torch._product_rule import OPERANDS, Product, is_generated, log_choice, operands

aten = torch.ops.aten

_DECODES = "lanewise_decodes"
_MOVES = (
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
    """Runs ahead of Inductor's passes, which would give the weights to a library, and whose folding does the packing."""
    fake_tensor_prop(module, inputs, True)
    constants = _constants(module.graph)
    for node in list(module.graph.nodes):
        if node.target in (aten.mm.default, aten.addmm.default) and node not in constants:
            weights = operands(node)[1]
            if weights in constants and node.meta["val"].device.type == "cpu" and _has_plain_sum(node):
                _prepare(node, weights)
    module.recompile()
    freeze(module, inputs)


def is_never_folded(is_impure: Callable[..., bool], folder: object, node: Node) -> bool:
    return _DECODES in node.meta or is_impure(folder, node)


def _constants(graph: torch.fx.Graph) -> set[Node]:
    constants: set[Node] = set()
    for node in graph.nodes:
        is_pure = node.op == "call_function" and not node.is_impure()
        if node.op == "get_attr" or (is_pure and constants.issuperset(node.all_input_nodes)):
            constants.add(node)
    return constants


def _has_plain_sum(node: Node) -> bool:
    return node.meta["val"].is_floating_point() and all(scale == 1 for scale in node.kwargs.values())


def _prepare(node: Node, weights: Node) -> None:
    decoding = _decoding_of(weights)
    product = Product.of(node, is_packed=not decoding)
    if not is_generated(product):
        return
    log_choice(product)
    call = node.graph.call_function
    x, bias = operands(node)[0], node.args[0] if OPERANDS[node.target] else None
    rows, (terms, columns) = x.meta["val"].shape[0], weights.meta["val"].shape
    with node.graph.inserting_before(node):
        if decoding:
            panels = call(aten.unsqueeze.default, (weights, 0))
        elif isinstance(rows, int) and rows <= _MOST_ROWS_WITHOUT_PANELS:
            panels = call(aten.unsqueeze.default, (_contiguous(call(aten.permute.default, (weights, [1, 0]))), 0))
            panels = call(aten.permute.default, (panels, [0, 2, 1]))
        else:
            width = _panel_width(columns, product.dtype)
            panels = call(aten.reshape.default, (weights, [terms, columns // width, width]))
            panels = _contiguous(call(aten.permute.default, (panels, [1, 0, 2])))
        result = call(torch.ops.lanewise.linear.default, (x, panels, bias))
    result.meta = dict(node.meta)
    for step in decoding:
        step.meta[_DECODES] = True
    node.replace_all_uses_with(result)
    node.graph.erase_node(node)


def _contiguous(node: Node) -> Node:
    return node.graph.call_function(aten.clone.default, (node,), {"memory_format": torch.contiguous_format})


def _panel_width(columns: int, dtype: torch.dtype) -> int:
    """That of a register tile. If it does not divide the columns they are one panel, which the kernel cuts up."""
    target = kernel_options().get("target", "native")
    is_wide = target == "avx512" or (target == "native" and torch.cpu.get_capabilities().get("avx512_bw", False))
    width = (256 if is_wide else 64) // max(dtype.itemsize, 4)
    return width if columns % width == 0 else columns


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
    if 2 * sum(map(_bytes, sources)) > 1.2 * _bytes(weights) or not any(map(is_code, sources)):
        return set()
    steps: set[Node] = set()
    pending = [weights]
    while pending:
        if (node := pending.pop()) not in sources and node not in steps:
            steps.add(node)
            pending += node.all_input_nodes
    return steps


def _is_elementwise(node: Node) -> bool:
    is_pointwise = isinstance(node.target, torch._ops.OpOverload) and torch.Tag.pointwise in node.target.tags
    return is_pointwise or is_view(node) or node.target in _MOVES


def _bytes(node: Node) -> int:
    values = torch.utils._pytree.tree_leaves(node.meta["val"])
    return sum(int(value.numel()) * value.itemsize for value in values if isinstance(value, torch.Tensor))
