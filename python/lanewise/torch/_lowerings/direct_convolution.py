"""A convolution and the gradient of its weights as plain loops around `reduce_dot`, over an image with its border."""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import sympy
import torch
from torch._inductor import inductor_prims, ir, lowering
from torch._inductor.virtualized import V, ops
from torch.fx import Node
from torch.utils._sympy.functions import FloorDiv, ModularIndexing

from lanewise.torch._convolution_rule import Convolution
from lanewise.torch._fixed_nests import Index, NestGroup
from lanewise.torch._graphs import is_view
from lanewise.torch._lowerings.images import Border, Loader, as_image, is_planar, padded, sum_type
from lanewise.torch._sizes import simplify

# So few input channels share the cache as planes, and a transposition would gain nothing.
_FEW_CHANNELS = 8


@dataclass(frozen=True)
class Weights:
    """`load` takes `[group, panel, *tap, input channel, column]`. A panel holds `width` output channels."""

    load: Loader
    width: int


@dataclass(frozen=True)
class _Taps:
    """What some results take along one axis. They lie at `position * step + phase`, for each of `phases` phases."""

    phases: int
    count: int
    # Each takes the phase and the number of a term, and gives a tap, or the pixel that it weighs at position 0.
    tap: Callable[[sympy.Expr, sympy.Expr], sympy.Expr]
    pixel: Callable[[sympy.Expr, sympy.Expr], sympy.Expr]


@dataclass(frozen=True)
class _Axis:
    positions: sympy.Expr
    # How far one position moves in the result, and in the source.
    step: int
    source_step: int
    # One for all phases, or one for each.
    taps: Sequence[_Taps]
    border: Border


def convolve(nests: NestGroup, layer: Convolution, x: Any, weights: Weights, size: Index, channels_last: bool) -> Any:
    """The sums, as an image of this size."""
    axis_of = _transposed_axis if layer.is_transposed else _plain_axis
    axes = [axis_of(layer, axis, x.get_size()[2 + axis], length) for axis, length in enumerate(size[2:])]
    has_planes = not channels_last or (
        layer.inputs * layer.groups <= _FEW_CHANNELS and layer.groups == 1 and is_planar(x)
    )
    phases = 1 if channels_last else axes[-1].source_step
    source = padded(nests, x, [axis.border for axis in axes], not has_planes, phases)
    channels = [layer.groups, layer.outputs // weights.width, weights.width]

    def ordered(batch: Any, channel: Sequence[Any], pixel: Sequence[Any]) -> list[Any]:
        return [batch, *pixel, *channel] if channels_last else [batch, *channel, *pixel]

    def apart(at: Index) -> tuple[sympy.Expr, Index, Index]:
        return (at[0], at[-3:], at[1:-3]) if channels_last else (at[0], at[1:4], at[4:])

    def sums(taps: Sequence[_Taps]) -> ir.TensorBox:
        def factors(at: Index, term: Index) -> tuple[Any, Any]:
            batch, (group, panel, column), pixel = apart(at)
            channel, numbers = (term[0], term[1:]) if has_planes else (term[-1], term[:-1])
            steps = list(zip(axes, taps, pixel[::2], pixel[1::2], numbers, strict=True))
            read = [
                axis.source_step * position + axis.border[0] + t.pixel(phase, n)
                for axis, t, position, phase, n in steps
            ]
            tap = [t.tap(phase, n) for _, t, _, phase, n in steps]
            return source([batch, group * layer.inputs + channel, *read]), weights.load(
                [group, panel, *tap, channel, column]
            )

        pixels = [length for axis, t in zip(axes, taps, strict=True) for length in (axis.positions, t.phases)]
        counts = [t.count for t in taps]
        terms = [layer.inputs, *counts] if has_planes else [*counts, layer.inputs]
        return nests.dot(sum_type(x), ordered(size[0], channels, pixels), terms, factors)

    choices = itertools.product(*(enumerate(axis.taps) for axis in axes))
    parts = {
        numbers: sums(taps)
        for numbers, taps in (zip(*choice, strict=True) for choice in choices)
        if all(t.count for t in taps)
    }

    def interleaved(at: Index) -> Any:
        batch, channel, pixel = apart(at)
        own = [
            index
            for axis, position, phase in zip(axes, pixel[::2], pixel[1::2], strict=True)
            for index in (position, phase if len(axis.taps) == 1 else sympy.S.Zero)
        ]
        value = ops.constant(0.0, sum_type(x))
        for numbers, part in parts.items():
            tests = [
                _equals(phase, number)
                for axis, phase, number in zip(axes, pixel[1::2], numbers, strict=True)
                if len(axis.taps) > 1
            ]
            is_chosen = functools.reduce(operator.and_, tests)
            load = functools.partial(part.make_loader(), ordered(batch, channel, own))
            value = ops.where(is_chosen, ops.masked(is_chosen, load, 0.0), value)
        return value

    if all(len(axis.taps) == 1 for axis in axes):
        (stored,) = parts.values()
    else:
        pixels = [length for axis in axes for length in (axis.positions, axis.step)]
        stored = nests.pointwise(sum_type(x), ordered(size[0], channels, pixels), interleaved)
    whole = as_image(stored, [*size[:2], *(axis.positions * axis.step for axis in axes)], channels_last)
    return cropped(whole, size)


def cropped(image: Any, size: Index) -> Any:
    """The corner of this size, of an image in memory."""
    if list(image.get_size()) == list(size):
        return image
    storage, layout = ir.as_storage_and_layout(image)
    corner = ir.FixedLayout(layout.device, layout.dtype, list(size), layout.stride, layout.offset)
    view = ir.TensorBox(ir.ReinterpretView(data=storage, layout=corner))
    # Inductor keeps only the order of a frozen graph's strides, and a caller needs a dense result.
    return lowering.clone(view) if _is_returned(V.graph.current_node) else view


def _is_returned(node: Node) -> bool:
    passes_on = (operator.getitem, inductor_prims.force_stride_order)
    return any(
        user.op == "output" or ((is_view(user) or user.target in passes_on) and _is_returned(user))
        for user in node.users
    )


def weights_gradient(nests: NestGroup, layer: Convolution, x: Any, gradient: Any, channels_last: bool) -> Any:
    """As `[output channel, input channel, *tap]`, of a layer that is not transposed."""
    source = padded(nests, x, [(width, width) for width in layer.padding], channels_last)
    slopes = padded(nests, gradient, [(0, 0)] * len(layer.taps), channels_last)
    rank = len(layer.taps)
    # The positions of the group, the output, the input and the taps among the loops.
    if not channels_last:
        order = [0, 1, 2, *range(3, 3 + rank)]
    elif layer.is_depthwise:
        order = [rank + 1, rank + 2, 0, *range(1, 1 + rank)]
    else:
        order = [0, rank + 2, rank + 1, *range(1, 1 + rank)]

    def factors(at: Index, term: Index) -> tuple[Any, Any]:
        group, output, channel, *tap = (at[position] for position in order)
        steps = zip(term[1:], layer.stride, tap, layer.dilation, strict=True)
        read = [position * stride + number * dilation for position, stride, number, dilation in steps]
        pixel = source([term[0], group * layer.inputs + channel, *read])
        return pixel, slopes([term[0], group * layer.outputs + output, *term[1:]])

    lengths = [layer.groups, layer.outputs, layer.inputs, *layer.taps]
    ranges = [lengths[order.index(position)] for position in range(len(order))]
    batch, _, *pixels = gradient.get_size()
    sums = lowering.permute(nests.dot(sum_type(x), ranges, [batch, *pixels], factors), order)
    return lowering.view(sums, [layer.groups * layer.outputs, *lengths[2:]])


def _equals(index: sympy.Expr, number: int) -> Any:
    return ops.eq(ops.index_expr(index, torch.int64), ops.constant(number, torch.int64))


def _plain_axis(layer: Convolution, axis: int, source: sympy.Expr, result: sympy.Expr) -> _Axis:
    padding, dilation = layer.padding[axis], layer.dilation[axis]
    taps = _Taps(1, layer.taps[axis], lambda _, number: number, lambda _, number: number * dilation - padding)
    return _Axis(result, 1, layer.stride[axis], [taps], (padding, padding))


def _transposed_axis(layer: Convolution, axis: int, source: sympy.Expr, result: sympy.Expr) -> _Axis:
    """Pixel `i` and tap `j` meet in the result `i * stride + j * dilation - padding`. Each phase has its own taps."""
    length, stride, padding, dilation = (x[axis] for x in (layer.taps, layer.stride, layer.padding, layer.dilation))

    def phase_alone(phase: int) -> _Taps:
        taps = [tap for tap in range(length) if (phase + padding - tap * dilation) % stride == 0]
        last, gap = max(taps, default=0), stride // math.gcd(stride, dilation)
        first_pixel = (phase + padding - last * dilation) // stride
        return _Taps(
            1, len(taps), lambda _, n: last - n * gap, lambda _, n: first_pixel + n * (gap * dilation // stride)
        )

    taps = [phase_alone(phase) for phase in range(stride)]
    pixels = [t.pixel(0, n) for t in taps for n in range(t.count)] or [0]
    if stride > 1 and layer.has_like_phases(axis):
        count = length // stride
        taps = [
            _Taps(
                stride,
                count,
                lambda phase, n: ModularIndexing(phase + padding, 1, stride) + (count - 1 - n) * stride,
                lambda phase, n: FloorDiv(phase + padding, stride) - (count - 1 - n),
            )
        ]
    positions = simplify(FloorDiv(result + stride - 1, stride))
    surplus = simplify(positions - source)
    if not surplus.is_Integer:
        # The output padding, or what a strided layer leaves unread, is less than the stride or the dilation.
        surplus = -(-((length - 1) * dilation - 2 * padding + max(stride, dilation) - stride) // stride)
    return _Axis(positions, stride, 1, taps, (-min(pixels), int(surplus) + max(pixels)))
