"""Seeded random convolutions and their gradients against float64. `LANEWISE_TEST_COUNT=1000` runs that many."""

import os
import random
from dataclasses import dataclass

import pytest
import torch

LAYERS_IN_A_GRAPH = 5
MODES = ["forward", "frozen", "gradients", "dynamic", "dynamic gradients", "dynamic frozen"]
GRAPHS = -(-int(os.environ.get("LANEWISE_TEST_COUNT", LAYERS_IN_A_GRAPH * len(MODES))) // LAYERS_IN_A_GRAPH)
# As a share of the largest sum of the terms' magnitudes.
TOLERANCES = {torch.float32: 2e-6, torch.float64: 1e-14, torch.bfloat16: 4e-3, torch.float16: 5e-4}


@dataclass
class Layer:
    dtype: torch.dtype
    batch: int
    groups: int
    inputs: int
    outputs: int
    taps: list[int]
    stride: list[int]
    padding: list[int]
    dilation: list[int]
    transposed: bool
    output_padding: list[int]
    has_bias: bool
    layout: str
    image: list[int]

    def __call__(self, x, weights, bias=None):
        steps = (self.stride, self.padding, self.dilation)
        return torch.convolution(x, weights, bias, *steps, self.transposed, self.output_padding, self.groups)

    def source(self, growth=0):
        size = [self.batch + growth, self.groups * self.inputs, *(length + 3 * growth for length in self.image)]
        if self.layout == "strided":
            return torch.randn(*size[:-1], 2 * size[-1] + 1, dtype=self.dtype)[..., 1::2]
        return self.laid_out(torch.randn(size, dtype=self.dtype))

    def parameters(self):
        first, second = (self.inputs, self.outputs) if self.transposed else (self.outputs, self.inputs)
        weights = self.laid_out(torch.randn(self.groups * first, second, *self.taps, dtype=self.dtype))
        return [weights, *[torch.randn(self.groups * self.outputs, dtype=self.dtype)] * self.has_bias]

    def laid_out(self, x):
        return x.movedim(1, -1).contiguous().movedim(-1, 1) if self.layout == "channels last" else x


def random_layer(draw):
    rank, transposed = draw.choice([1, 2, 2, 2, 3]), draw.random() < 0.3
    widths = [1, 2, 3, 5, 8, 16, 24, 33, 64]
    groups, inputs, outputs = draw.choice(
        [
            (1, draw.choice(widths), draw.choice([*widths, 96, 128])),
            (1, draw.choice(widths), draw.choice(widths)),
            (draw.choice([2, 3]), draw.choice(widths[:6]), draw.choice(widths[:8])),
            (draw.choice(widths[1:]), 1, draw.choice([1, 1, 2, 3])),
        ]
    )
    taps = [draw.choice([1, 2, 3, 3, 4, 5, 7][: 10 - 2 * rank]) for _ in range(rank)]
    stride = [draw.choice([1, 1, 2, 2, 3, 4][: 8 - 2 * rank + (rank == 3)]) for _ in range(rank)]
    dilation = [draw.choice([1, 1, 1, 2, 3]) for _ in range(rank)]
    dtype = draw.choice([torch.float32] * 5 + list(TOLERANCES))
    if draw.random() < 0.15:
        # A layer for Winograd's method.
        rank, transposed, groups, dtype = 2, False, 1, torch.float32
        taps, stride, dilation, inputs, outputs = [3, 3], [1, 1], [1, 1], *draw.choices([16, 24, 32, 64, 80], k=2)
    padding = [draw.choice([0, length // 2, draw.randrange(5)]) for length in taps]
    output_padding = [draw.randrange(max(pair)) * transposed for pair in zip(stride, dilation, strict=True)]
    image = []
    for axis in range(rank):
        span = (taps[axis] - 1) * dilation[axis] + 1
        least = 1 - (span - 2 * padding[axis] - 1) // stride[axis] if transposed else span - 2 * padding[axis]
        image.append(max(least, 1) + draw.choice([0, 1, 4, 7, 14, 31, 70][: 9 - 2 * rank + 2 * (axis == rank - 1)]))
    layout = draw.choice(["planar", "planar", "channels last", "channels last", "strided"])
    settings = (stride, padding, dilation, transposed, output_padding)
    return Layer(
        dtype, draw.choice([1, 2, 3]), groups, inputs, outputs, taps, *settings, draw.random() < 0.6, layout, image
    )


class Layers(torch.nn.Module):
    def __init__(self, layers):
        super().__init__()
        self.layers = layers
        self.weights = torch.nn.ModuleList(torch.nn.ParameterList(layer.parameters()) for layer in layers)

    def forward(self, *sources):
        return [layer(x, *weights) for layer, x, weights in zip(self.layers, sources, self.weights, strict=True)]


def exact_results(layer, operands, slope):
    """The result, and its gradients if there is a slope."""
    operands = [x.detach().double().contiguous().requires_grad_() for x in operands]
    with torch.enable_grad():
        result = layer(*operands)
        return [result.detach(), *(torch.autograd.grad(result, operands, slope.double()) if slope is not None else ())]


def assert_exact_enough(layer, operands, slope, ours):
    exact = exact_results(layer, operands, slope)
    scales = exact_results(layer, [x.abs() for x in operands], None if slope is None else slope.abs())
    for number, (result, right, scale) in enumerate(zip(ours, exact, scales, strict=True)):
        assert (result.shape, result.dtype) == (right.shape, layer.dtype), layer
        assert (result - right).abs().max() <= TOLERANCES[layer.dtype] * scale.max(), f"result {number} of {layer}"


@pytest.mark.usefixtures("no_library_convolutions")
@pytest.mark.parametrize("seed", range(GRAPHS))
def test_random_convolutions_are_near_exact(seed):
    draw, mode = random.Random(seed), MODES[seed % len(MODES)]
    network = Layers([random_layer(draw) for _ in range(LAYERS_IN_A_GRAPH)])
    options = {"products": "generated"}
    compiled = torch.compile(network, backend="lanewise", dynamic="dynamic" in mode, fullgraph=True, options=options)
    for growth in range(1 + ("dynamic" in mode)):
        sources = [layer.source(growth).requires_grad_("gradients" in mode) for layer in network.layers]
        operands = [[x, *weights] for x, weights in zip(sources, network.weights, strict=True)]
        with torch.set_grad_enabled("gradients" in mode), torch._inductor.config.patch(freezing="frozen" in mode):
            results = compiled(*sources)
            slopes, gradients = [None] * len(results), iter(())
            if "gradients" in mode:
                slopes = [layer.laid_out(torch.randn_like(y)) for layer, y in zip(network.layers, results, strict=True)]
                gradients = iter(torch.autograd.grad(results, [x for each in operands for x in each], slopes))
        for layer, given, slope, result in zip(network.layers, operands, slopes, results, strict=True):
            ours = [result.detach(), *(next(gradients) for _ in given if slope is not None)]
            assert_exact_enough(layer, given, slope, ours)
