"""Convolutions and their gradients. Tiles and epilogues are left to the heuristics, as for matrix products."""

import weakref
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import torch
from torch._inductor import ir, lowering
from torch._inductor.graph import GraphLowering
from torch._inductor.utils import convert_shape_to_inductor
from torch._inductor.virtualized import V
from torch.fx import Node

from lanewise.torch._convolution_rule import (
    WINOGRAD_TILES,
    Convolution,
    Method,
    best_method,
    is_generated,
    log_library,
    log_method,
    prefers_planar,
)
from lanewise.torch._fixed_nests import Index, NestGroup
from lanewise.torch._graphs import is_pointwise
from lanewise.torch._lowerings import winograd
from lanewise.torch._lowerings.convolution_chains import chains_of
from lanewise.torch._lowerings.direct_convolution import Weights, convolve, weights_gradient
from lanewise.torch._lowerings.images import contiguous_axes, stored, sum_type, widened
from lanewise.torch._lowerings.packed_convolutions import layer_of, panel_width_of
from lanewise.torch._lowerings.registry import has_elements, lowers
from lanewise.torch._sizes import simplify

aten = torch.ops.aten


@dataclass
class _Plan:
    """What was decided for all convolutions of a graph."""

    is_planar: bool
    layers: Collection[Node]
    chains: dict[Node, NestGroup]


_plans: weakref.WeakKeyDictionary[GraphLowering, _Plan] = weakref.WeakKeyDictionary()


def lower_in_one_layout(lower: Callable[..., Any], graph: GraphLowering, *inputs: Any) -> Any:
    """Chooses the layout of the images just before Inductor's `lower` runs."""
    is_planar = prefers_planar(graph.graph)
    layers = {}
    for node in graph.graph.nodes:
        if node.target is torch.ops.lanewise.convolution.default:
            layers[node] = layer_of(node)
        elif node.target is aten.convolution.default and (layer := Convolution.of(node)) and is_generated(layer):
            layers[node] = layer, best_method(layer, is_planar)
    _plans[graph] = _Plan(is_planar, layers, chains_of(layers))
    if is_planar:
        graph.nodes_prefer_channels_last.clear()
    return lower(graph, *inputs)


def is_read_with_channels_last(image: Node) -> bool:
    """Whether a layer in that layout reads it, perhaps after element-wise operators."""
    plan = _plans.get(V.graph)
    if not plan or plan.is_planar or not plan.layers:
        return False
    pending, seen = [image], {image}
    while pending:
        node = pending.pop()
        if any(user in plan.layers and user.args[0] is node for user in node.users):
            return bool(image.meta["val"].dim() == node.meta["val"].dim())
        pending += [user for user in node.users if is_pointwise(user) and user not in seen]
        seen.update(node.users)
    return False


@lowers(aten.convolution.default)
def _convolution(x: ir.TensorBox, weights: ir.TensorBox, bias: ir.TensorBox | None, *_: Any) -> Any:
    node = V.graph.current_node
    layer = Convolution.of(node)
    if layer is None or not is_generated(layer):
        log_library(layer)
        return None
    if not _has_fixed_sizes(weights, may_guard=not V.graph.is_backward):
        return None
    return _finish(_convolve(layer, x, weights, _size_of(node)), bias, layer)


@lowers(torch.ops.lanewise.convolution.default)
def _packed_convolution(x: ir.TensorBox, panels: ir.TensorBox, bias: ir.TensorBox | None, *_: Any) -> Any:
    node = V.graph.current_node
    layer, method = layer_of(node)
    weights = _from_panels(layer, panels, method)
    if method in WINOGRAD_TILES:
        return winograd.convolve(NestGroup(), layer, x, weights, bias, _size_of(node), WINOGRAD_TILES[method])
    return _finish(convolve(_nests(), layer, x, weights, _size_of(node), method is Method.CHANNELS_LAST), bias, layer)


@lowers(aten.convolution_backward.default)
def _gradients(gradient: ir.TensorBox, x: ir.TensorBox, weights: ir.TensorBox, *settings: Any) -> Any:
    layer = Convolution.of(V.graph.current_node)
    for each in (layer, layer and layer.adjoint()):
        if not is_generated(each):
            log_library(each)
            return None
    if layer is None or not _has_fixed_sizes(weights, may_guard=False):
        return None
    wants_source, wants_weights, wants_bias = settings[-1]
    results = [None, None, None]
    if wants_source:
        results[0] = _convolve(layer.adjoint(), gradient, weights, x.get_size())
    if wants_weights:
        plain, source, slopes = (layer.adjoint(), gradient, x) if layer.is_transposed else (layer, x, gradient)
        results[1] = weights_gradient(NestGroup(), plain, source, slopes, _method(plain) is Method.CHANNELS_LAST)
    if wants_bias:
        results[2] = lowering.sum_(gradient, [0, *range(2, len(gradient.get_size()))])
    return [None if result is None else lowering.to_dtype(result, layer.dtype) for result in results]


@lowers(torch.ops.prims._low_memory_max_pool_with_offsets.default, aten.avg_pool2d.default, aten.avg_pool3d.default)
def _pool(x: ir.TensorBox, *settings: Any, **keywords: Any) -> Any:
    """Stores the result at once and with its channels last, so that it follows the layer before it by rows."""
    plan = _plans.get(V.graph)
    if not (plan and plan.layers and V.graph.is_inference and has_elements(x) and len(x.get_size()) > 3):
        return None
    if contiguous_axes(x) != {1}:
        return None
    results = lowering.lowerings[V.graph.current_node.target](x, *settings, **keywords)
    pooled, *offsets = results if isinstance(results, tuple | list) else [results]
    if not ir.is_storage_and_layout(pooled):
        pooled = stored(NestGroup(keeps_rows=True, opens_kernel=False), pooled, channels_last=True)
    return (pooled, *offsets) if offsets else pooled


def _has_fixed_sizes(weights: ir.TensorBox, may_guard: bool) -> bool:
    """The loops are made for one size of weights. A backward graph is compiled too late to add a guard."""
    if may_guard:
        V.graph.sizevars.guard_int_seq(weights.get_size())
    return all(simplify(size).is_Integer for size in weights.get_size())


def _size_of(node: Node) -> Index:
    return [simplify(size) for size in convert_shape_to_inductor(node.meta["val"].shape)]


def _method(layer: Convolution) -> Method:
    return best_method(layer, _plans[V.graph].is_planar)


def _nests() -> NestGroup:
    return _plans[V.graph].chains.get(V.graph.current_node) or NestGroup()


def _convolve(layer: Convolution, x: ir.TensorBox, weights: ir.TensorBox, size: Index) -> Any:
    nests, method = _nests(), _method(layer)
    log_method(layer, method)
    if method is Method.PLANAR:
        wide = ir.ExternKernel.realize_input(lowering.to_dtype(weights, sum_type(weights)))
        return convolve(nests, layer, x, Weights(_by_panels(layer, wide, layer.outputs), layer.outputs), size, False)
    return convolve(nests, layer, x, _packed(nests, layer, weights), size, True)


def _by_panels(layer: Convolution, weights: ir.IRNode, width: int) -> Callable[[Index], Any]:
    """Loads from weights in PyTorch's order, with the index of `Weights.load`."""
    load = widened(weights)

    def element(at: Index) -> Any:
        group, panel, *tap, channel, column = at
        output = panel * width + column
        if layer.is_transposed:
            return load([group * layer.inputs + channel, output, *tap])
        return load([group * layer.outputs + output, channel, *tap])

    return element


def _packed(nests: NestGroup, layer: Convolution, weights: ir.TensorBox) -> Weights:
    """Copies the weights to panels. The terms keep their order, so that the copy is one plain transposition."""
    width, rank = panel_width_of(layer), len(layer.taps)
    lengths = [layer.groups, layer.outputs // width, *layer.taps, layer.inputs, width]
    taps, channel, column = range(2, 2 + rank), 2 + rank, 3 + rank
    strides = weights.maybe_get_stride()
    if layer.is_depthwise:
        order = [1, channel, *taps, 0, column]
    elif strides is not None and strides[1] == 1:
        order = [0, 1, *taps, channel, column]
    else:
        order = [0, 1, channel, *taps, column]
    load = _by_panels(layer, weights, width)
    ranges = [lengths[axis] for axis in order]
    copy = nests.pointwise(
        sum_type(weights), ranges, lambda at: load([at[order.index(axis)] for axis in range(len(at))])
    )
    read = widened(copy)
    return Weights(lambda at: read([at[axis] for axis in order]), width)


def _from_panels(layer: Convolution, panels: ir.TensorBox, method: Method) -> Weights:
    """See `pack` for the layouts."""
    load = widened(panels)
    if method in WINOGRAD_TILES:
        return Weights(lambda at: load([*at[2:4], at[1], *at[4:]]), int(panels.get_size()[-1]))
    if layer.is_depthwise:
        return Weights(lambda at: load([*at[2:-2], at[0], at[-1]]), layer.outputs)
    return Weights(load, int(panels.get_size()[-1]))


def _finish(sums: Any, bias: ir.TensorBox | None, layer: Convolution) -> Any:
    if bias is not None:
        for_each_channel = lowering.view(bias, [layer.groups * layer.outputs, *[1] * len(layer.taps)])
        sums = lowering.add(sums, lowering.to_dtype(for_each_channel, sums.get_dtype()))
    return lowering.to_dtype(sums, layer.dtype)
