"""Lays the constant weights of a frozen graph's convolutions out as their loops read them."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
from torch._guards import detect_fake_mode
from torch.fx import GraphModule, Node, map_arg

from lanewise.torch._convolution_rule import (
    WINOGRAD_TILES,
    Convolution,
    Method,
    best_method,
    is_generated,
    log_method,
    prefers_planar,
)
from lanewise.torch._freezing import constant_nodes, merge_equal_packings
from lanewise.torch._lowerings.winograd import transformed_weights
from lanewise.torch._product_rule import panel_width

aten = torch.ops.aten

# It exists only to be lowered. `size` is that of the weights, and `strides` are those that they had.
torch.library.define(
    "lanewise::convolution",
    "(Tensor x, Tensor panels, Tensor? bias, int[] stride, int[] padding, int[] dilation, bool transposed, "
    "int[] output_padding, int groups, int[] size, int[] strides, str method) -> Tensor",
    tags=[torch.Tag.flexible_layout],
)


@torch.library.register_fake("lanewise::convolution")  # type: ignore[untyped-decorator]
def _(x: torch.Tensor, panels: torch.Tensor, bias: torch.Tensor | None, *rest: object) -> torch.Tensor:
    *settings, size, strides, _ = rest
    result: torch.Tensor = aten.convolution.default(x, x.new_empty_strided(size, strides), bias, *settings)  # type: ignore[arg-type]
    return result


@torch.library.custom_op("lanewise::pack_convolution", mutates_args=())
def pack(weights: torch.Tensor, groups: int, transposed: bool, width: int, tile: int) -> torch.Tensor:
    """Gives `[group, panel, *tap, input, column]`, where a panel has `width` outputs as its columns.

    A `width` of 0 gives `[*tap, group, output]`, for a depthwise layer. A Winograd `tile` gives
    `[*point, panel, input, column]`.
    """
    return _arranged(transformed_weights(weights, tile) if tile else weights, groups, transposed, width, tile)


@pack.register_fake
def _(weights: torch.Tensor, groups: int, transposed: bool, width: int, tile: int) -> torch.Tensor:
    points = weights.new_empty((weights.shape[0], math.prod(weights.shape[1:-2]), tile + 2, tile + 2))
    return _arranged(points if tile else weights, groups, transposed, width, tile)


def _arranged(weights: torch.Tensor, groups: int, transposed: bool, width: int, tile: int) -> torch.Tensor:
    grouped: torch.Tensor = weights.unflatten(0, (groups, -1))
    # [group, *tap, input, output]
    grouped = grouped.movedim((1, 2), (-2, -1) if transposed else (-1, -2))
    panels: torch.Tensor = (
        grouped.unflatten(-1, (-1, width)).movedim(-2, 1) if width else grouped.squeeze(-2).movedim(0, -2)
    )
    return (panels[0].movedim(0, 2) if tile else panels).clone(memory_format=torch.contiguous_format)


def pack_convolutions(finish_folding: Callable[[GraphModule], None], module: GraphModule) -> None:
    """Runs once Inductor has folded batch norms into the weights, and before it would give them to a library."""
    finish_folding(module)
    _add_missing_values(module)
    graph, constants = module.graph, constant_nodes(module.graph)
    nodes = graph.find_nodes(op="call_function", target=aten.convolution.default)
    frozen = [node for node in nodes if node.args[1] in constants and node not in constants]
    is_planar = prefers_planar(graph, frozen)
    for node in frozen:
        layer = Convolution.of(node, is_frozen=True)
        if layer is None or not is_generated(layer):
            continue
        method = best_method(layer, is_planar)
        log_method(layer, method)
        x, weights, bias, *settings = node.args
        width = 0 if layer.is_depthwise else layer.outputs if method is Method.PLANAR else panel_width_of(layer)
        like = weights.meta["val"]
        with graph.inserting_before(node):
            packing = (weights, layer.groups, layer.is_transposed, width, WINOGRAD_TILES.get(method, 0))
            panels = graph.call_function(torch.ops.lanewise.pack_convolution.default, packing)
        node.target = torch.ops.lanewise.convolution.default
        node.args = (x, panels, bias, *settings, list(like.shape), list(like.stride()), method.name)
    merge_equal_packings(graph)
    module.recompile()


def _add_missing_values(module: GraphModule) -> None:
    """Folding leaves its new nodes without fake tensors."""
    mode = detect_fake_mode([node.meta.get("val") for node in module.graph.nodes])
    for node in module.graph.nodes:
        if mode is None or "val" in node.meta:
            continue
        if node.op == "get_attr" and isinstance(value := operator.attrgetter(node.target)(module), torch.Tensor):
            node.meta["val"] = mode.from_tensor(value, static_shapes=True)
        elif node.op == "call_function" and all("val" in operand.meta for operand in node.all_input_nodes):
            arguments, keywords = map_arg((node.args, node.kwargs), lambda operand: operand.meta["val"])
            with mode:
                node.meta["val"] = node.target(*arguments, **keywords)


def layer_of(node: Node) -> tuple[Convolution, Method]:
    """What a `lanewise::convolution` computes, and how."""
    x, _, _, *settings, size, _, method = node.args
    assert isinstance(x, Node)
    assert isinstance(size, Sequence)
    layer = Convolution.between(x.meta["val"], node.meta["val"], size, settings)
    assert layer is not None
    return replace(layer, is_frozen=True), Method[str(method)]


def panel_width_of(layer: Convolution) -> int:
    """That of a register tile, or half of it. Outputs that fill no such panels stay as one."""
    whole = panel_width(layer.dtype)
    return next((width for width in (whole, whole // 2) if layer.outputs % width == 0), layer.outputs)
