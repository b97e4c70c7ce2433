"""Decides how each convolution of a graph is computed: in which layout, by Winograd's method, or by the library."""

import enum
import logging
import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch.fx import Graph, Node

from lanewise.torch._context import backend_option, kernel_options
from lanewise.torch._product_rule import hint_of, host_features, narrow_instructions, vector_lanes
from lanewise.torch._types import HALVES

aten = torch.ops.aten
_log = logging.getLogger("lanewise.torch")

_TYPES = (*HALVES, torch.float32, torch.float64)
# Each phase of a transposed convolution is a nest of its own, unless all have as many taps.
_MOST_PHASES = 16

# In cycles, of a core that starts two multiply-adds in one (AMD Zen 5).
_MULTIPLY_ADD = 0.5
_UNALIGNED_LOAD = 1.0
_TRANSPOSED_ELEMENT = 0.35
_PACKED_ELEMENT = 0.25
_TRANSFORMED_VECTOR = 5.0
_BYTES_FROM_MEMORY = 7


class Method(enum.Enum):
    PLANAR = "with pixels in lanes"
    CHANNELS_LAST = "with channels in lanes"
    WINOGRAD_2 = "by Winograd's F(2x2, 3x3)"
    WINOGRAD_4 = "by Winograd's F(4x4, 3x3)"


# The side of a tile of results.
WINOGRAD_TILES = {Method.WINOGRAD_2: 2, Method.WINOGRAD_4: 4}


@dataclass(frozen=True)
class Convolution:
    """`inputs` and `outputs` count the channels of one group. The sizes are those of the first call."""

    dtype: torch.dtype
    batch: int
    groups: int
    inputs: int
    outputs: int
    source: Sequence[int]
    result: Sequence[int]
    taps: Sequence[int]
    stride: Sequence[int]
    padding: Sequence[int]
    dilation: Sequence[int]
    is_transposed: bool = False
    is_frozen: bool = False

    @staticmethod
    def of(node: Node, is_frozen: bool = False) -> "Convolution | None":
        """That of a forward or backward node."""
        arguments: Any = node.args
        if node.target is aten.convolution_backward.default:
            y, x, weights, _, *settings, _ = arguments
        else:
            y, (x, weights, _, *settings) = node, arguments
        tensors = [operand.meta["val"] for operand in (x, y, weights)]
        if any(t.layout is not torch.strided or t.device.type != "cpu" or t.dtype != tensors[0].dtype for t in tensors):
            return None
        # Such an operator falls back, and only the library's can.
        if any(t.is_neg() for t in tensors):
            return None
        layer = Convolution.between(tensors[0], tensors[1], tensors[2].shape, settings)
        return layer and replace(layer, is_frozen=is_frozen)

    @staticmethod
    def between(
        x: torch.Tensor, y: torch.Tensor, weights: Sequence[Any], settings: Sequence[Any]
    ) -> "Convolution | None":
        """None if a tensor is empty, a size comes from a tensor's values, or a setting is symbolic."""
        shapes = [[hint_of(size) or 0 for size in shape] for shape in (x.shape, y.shape, weights)]
        *steps, is_transposed, _, groups = settings
        stride, padding, dilation = (_for_each_axis(setting, len(weights) - 2) for setting in steps)
        if not all(map(all, shapes)) or x.dim() != len(weights) or not (stride and padding and dilation):
            return None
        if not isinstance(groups, int):
            return None
        (batch, inputs, *source), (_, outputs, *result), (_, _, *taps) = shapes
        channels = (groups, inputs // groups, outputs // groups)
        return Convolution(x.dtype, batch, *channels, source, result, taps, stride, padding, dilation, is_transposed)

    def adjoint(self) -> "Convolution":
        """The one that takes the gradient of the result to that of the source."""
        swapped = replace(self, inputs=self.outputs, outputs=self.inputs, source=self.result, result=self.source)
        return replace(swapped, is_transposed=not self.is_transposed)

    @property
    def is_depthwise(self) -> bool:
        return self.inputs == 1 and self.groups > 1 and self.outputs < vector_lanes(self.dtype) // 2

    @property
    def is_pointwise(self) -> bool:
        return all(x == 1 for x in (*self.taps, *self.stride)) and not any(self.padding)

    @property
    def planes_read(self) -> int:
        """By one plane of the result."""
        return math.prod(self.taps[:-2])

    def has_like_phases(self, axis: int) -> bool:
        """Whether all results of a transposed convolution take as many taps along the axis."""
        return self.stride[axis] == 1 or (self.dilation[axis] == 1 and self.taps[axis] % self.stride[axis] == 0)

    @property
    def source_elements(self) -> int:
        return self.batch * self.groups * self.inputs * math.prod(self.source)

    @property
    def result_elements(self) -> int:
        return self.batch * self.groups * self.outputs * math.prod(self.result)

    @property
    def weight_elements(self) -> int:
        return self.groups * self.inputs * self.outputs * math.prod(self.taps)

    @property
    def multiplications(self) -> int:
        return self.batch * math.prod(self.source if self.is_transposed else self.result) * self.weight_elements

    def __str__(self) -> str:
        kind = "transposed convolution" if self.is_transposed else "convolution"
        source, taps = ("x".join(map(str, sizes)) for sizes in (self.source, self.taps))
        channels = f"{self.groups * self.inputs} to {self.groups * self.outputs} channels"
        return f"a {self.dtype} {taps} {kind} of {self.batch} x {source} pixels from {channels}"


def _for_each_axis(setting: object, rank: int) -> tuple[int, ...]:
    """Empty if it is symbolic."""
    if not isinstance(setting, Sequence) or not all(isinstance(x, int) for x in setting):
        return ()
    return tuple(setting) * (rank if len(setting) == 1 else 1)


def reason_for_library(convolution: Convolution | None, features: frozenset[str]) -> str | None:
    """`features` are named as in `torch.cpu.get_capabilities`."""
    choice = backend_option("products", "auto")
    if choice == "library":
        return "the option 'products' asks for it"
    if convolution is None:
        return "a tensor is empty or sparse, a size comes from a tensor's values, or a setting is symbolic"
    if convolution.dtype not in _TYPES:
        return "lanewise generates none of this type"
    if choice == "generated":
        return None
    if kernel_options().get("vectorize") == "never":
        return "it would not be vectorized"
    if not convolution.is_depthwise and (instructions := features & narrow_instructions(convolution.dtype)):
        return f"the library uses {min(instructions)}"
    phases = math.prod(1 if convolution.has_like_phases(axis) else step for axis, step in enumerate(convolution.stride))
    if convolution.is_transposed and phases > _MOST_PHASES:
        return f"its {phases} phases would each take a nest"
    return None


def is_generated(convolution: Convolution | None) -> bool:
    return reason_for_library(convolution, host_features()) is None


def log_library(convolution: Convolution | None) -> None:
    reason = reason_for_library(convolution, host_features())
    _log.info("%s stays a library call: %s", convolution or "a convolution", reason)


def log_method(convolution: Convolution, method: Method) -> None:
    _log.info("%s is generated %s", convolution, method.value)


def cycles(convolution: Convolution, method: Method) -> float:
    """An estimate, for a source and a result in the method's own layout."""
    lanes = vector_lanes(convolution.dtype)

    def with_idle_lanes(length: int) -> float:
        return convolution.multiplications * math.ceil(length / lanes) / length

    if method is Method.PLANAR:
        image = convolution.source if convolution.is_transposed else convolution.result
        vectors = with_idle_lanes(math.prod(image) if convolution.is_pointwise else image[-1])
        if convolution.is_pointwise and not convolution.is_depthwise:
            return vectors * _MULTIPLY_ADD + convolution.source_elements * _PACKED_ELEMENT
        # The output channels share each load of pixels, and the phases of a row are interleaved lane by lane.
        share = _MULTIPLY_ADD + _UNALIGNED_LOAD / min(convolution.outputs, 16)
        interleaves = convolution.is_transposed and convolution.stride[-1] > 1
        return vectors * share + interleaves * convolution.result_elements
    weight_bytes = convolution.weight_elements * convolution.dtype.itemsize
    if method is Method.CHANNELS_LAST:
        packing = 0 if convolution.is_frozen else convolution.weight_elements * _TRANSPOSED_ELEMENT
        if convolution.is_depthwise:
            return with_idle_lanes(convolution.groups * convolution.outputs) * 2 * _MULTIPLY_ADD + packing
        return max(with_idle_lanes(convolution.outputs) * _MULTIPLY_ADD, weight_bytes / _BYTES_FROM_MEMORY) + packing
    tile = WINOGRAD_TILES[method]
    points = (tile + 2) ** 2
    images = convolution.batch * math.prod(convolution.result[:-2])
    tiles = images * math.prod(math.ceil(size / tile) for size in convolution.result[-2:])
    inputs = convolution.planes_read * math.ceil(convolution.inputs / lanes)
    outputs = math.ceil(convolution.outputs / lanes)
    products = tiles * points * convolution.planes_read * convolution.inputs * outputs * _MULTIPLY_ADD
    streaming = weight_bytes * points / 9 / _BYTES_FROM_MEMORY
    return (
        max(products, streaming)
        + min(products, streaming) / 4
        + tiles * points * (inputs + outputs) * _TRANSFORMED_VECTOR
    )


def best_method(convolution: Convolution, is_planar: bool) -> Method:
    """For a layer between others whose images are planar, or else have their channels last."""
    methods = [Method.CHANNELS_LAST, Method.PLANAR, *(WINOGRAD_TILES if _suits_winograd(convolution) else ())]
    return min(methods, key=lambda method: _cycles_in_chain(convolution, method, is_planar))


def _suits_winograd(convolution: Convolution) -> bool:
    is_plain = convolution.groups == 1 and all(x == 1 for x in (*convolution.stride, *convolution.dilation))
    is_3x3 = tuple(convolution.taps[-2:]) == (3, 3) and is_plain and not convolution.is_transposed
    return (
        is_3x3
        and convolution.is_frozen
        and convolution.dtype is torch.float32
        and bool(backend_option("winograd", True))
    )


def _cycles_in_chain(convolution: Convolution, method: Method, is_planar: bool) -> float:
    moved = 0 if (method is Method.PLANAR) == is_planar else _transposed_in(convolution) + _transposed_out(convolution)
    return cycles(convolution, method) + moved


def _transposed_in(convolution: Convolution) -> float:
    return convolution.source_elements * _TRANSPOSED_ELEMENT if convolution.groups * convolution.inputs > 1 else 0


def _transposed_out(convolution: Convolution) -> float:
    return convolution.result_elements * _TRANSPOSED_ELEMENT if convolution.groups * convolution.outputs > 1 else 0


def prefers_planar(graph: Graph, frozen: Collection[Node] = ()) -> bool:
    """Whether the graph's images are best planar, given the layouts of its inputs and results."""
    targets = (aten.convolution.default, aten.convolution_backward.default)
    layers = {node: Convolution.of(node, node in frozen) for node in graph.nodes if node.target in targets}
    saving = 0.0
    for node, layer in layers.items():
        if layer is None or not is_generated(layer):
            # The library is at its best with channels last.
            saving -= _transposed_in(layer) + _transposed_out(layer) if layer else 0
            continue
        if node.target is aten.convolution_backward.default:
            layer = layer.adjoint()
        planar, last = (_cycles_in_chain(layer, best_method(layer, side), side) for side in (True, False))
        saving += last - planar
        for ends, cost in (
            (_ends(node.all_input_nodes[:1], layers, upward=True), _transposed_in(layer)),
            (_ends([node], layers, upward=False), _transposed_out(layer)),
        ):
            saving += cost * sum(-1 if is_last else 1 for is_last in ends)
    return saving > 0


def _ends(starts: Iterable[Node], layers: Collection[Node], upward: bool) -> set[bool]:
    """Whether the graph's inputs, or results, that these images reach past no convolution have their channels last."""
    ends, pending, seen = set(), list(starts), set(starts)
    while pending:
        node = pending.pop()
        image = node.meta.get("val")
        if upward and node in layers:
            continue
        is_end = node.op == "placeholder" if upward else any(user.op == "output" for user in node.users)
        if isinstance(image, torch.Tensor):
            if image.dim() <= 2 or image.layout is not torch.strided:
                continue
            if is_end and 1 not in (hint_of(image.shape[1]), hint_of(image.shape[-1])):
                ends.add(hint_of(image.stride(1)) == 1)
        following = [x for x in (node.all_input_nodes if upward else node.users) if x not in seen and x not in layers]
        seen.update(following)
        pending += following
    return ends
