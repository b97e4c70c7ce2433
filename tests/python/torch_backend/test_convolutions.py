"""The rule for convolutions, Winograd's method, and what is fused with a layer."""

import logging
import re
from dataclasses import replace
from unittest import mock

import lanewise
import pytest
import torch
import torch.nn.functional as F
from lanewise.torch._convolution_rule import Convolution, Method, best_method, reason_for_library
from lanewise.torch._lowerings import faster
from torch import nn

pytestmark = pytest.mark.usefixtures("no_library_convolutions")

CLOSE = {"rtol": 1e-4, "atol": 1e-4}
LAYER = Convolution(torch.float32, 1, 1, 64, 64, [56, 56], [56, 56], [3, 3], [1, 1], [1, 1], [1, 1])
DEPTHWISE = replace(LAYER, groups=64, inputs=1, outputs=1)


@pytest.fixture(autouse=True)
def inference():
    with torch.no_grad():
        yield


def frozen(module, dynamic=False, **options):
    compiled = torch.compile(module.eval(), backend="lanewise", dynamic=dynamic, options=options)
    return torch._inductor.config.patch(freezing=True)(lambda x: compiled(x))


def schedule_of(text):
    return lanewise.emit(text, "schedule", bounds="trusted")


@pytest.mark.parametrize(
    ("layer", "features", "cause"),
    [
        (LAYER, {"amx_bf16", "intel"}, None),
        (replace(LAYER, dtype=torch.bfloat16), {"avx2"}, None),
        (replace(LAYER, dtype=torch.bfloat16), {"amx_bf16"}, "amx_bf16"),
        (replace(DEPTHWISE, dtype=torch.bfloat16), {"amx_bf16"}, None),
        (replace(LAYER, dtype=torch.int64), set(), "type"),
        (replace(LAYER, is_transposed=True, stride=[5, 5]), set(), "25 phases"),
        (replace(LAYER, is_transposed=True, stride=[5, 5], taps=[10, 5]), set(), None),
        (None, set(), "empty"),
    ],
)
def test_the_rule_keeps_the_library_where_that_should_win(layer, features, cause):
    reason = reason_for_library(layer, frozenset(features))
    assert reason is None if cause is None else cause in reason


@pytest.mark.parametrize(
    ("layer", "method"),
    [
        (LAYER, Method.CHANNELS_LAST),
        (replace(LAYER, is_frozen=True), Method.WINOGRAD_4),
        (replace(LAYER, is_frozen=True, dtype=torch.float64), Method.CHANNELS_LAST),
        (replace(LAYER, is_frozen=True, dilation=[2, 2]), Method.CHANNELS_LAST),
        (replace(LAYER, is_frozen=True, inputs=1), Method.CHANNELS_LAST),
        (DEPTHWISE, Method.CHANNELS_LAST),
        (replace(DEPTHWISE, groups=1, source=[400, 400], result=[400, 400]), Method.PLANAR),
    ],
)
def test_the_method_suits_the_layer(layer, method):
    assert best_method(layer, is_planar=False) is method


def test_the_library_can_be_forced_and_the_choice_is_logged(check, caplog, no_library_convolutions):
    x, weights = torch.randn(1, 4, 9), torch.randn(4, 4, 3)
    with caplog.at_level(logging.INFO, "lanewise.torch"), torch._inductor.config.patch(force_disable_caches=True):
        check(lambda x, w: F.conv1d(x, w).relu(), x, weights, options={"products": "library"}, **CLOSE)
    assert "from 4 to 4 channels stays a library call: the option 'products'" in caplog.text
    assert no_library_convolutions.pop()


@pytest.mark.parametrize(("winograd", "error", "reach"), [(True, 3e-6, 8), (False, 4e-7, 3)])
def test_winograds_error_and_the_reach_of_an_infinity(dumped, winograd, error, reach):
    layer, x = nn.Conv2d(64, 64, 3, padding=1), torch.randn(1, 64, 22, 30)
    compiled = frozen(layer, winograd=winograd)
    exact = F.conv2d(x.double(), layer.weight.double(), layer.bias.double(), padding=1)
    assert (compiled(x) - exact).norm() < error * exact.norm()
    assert any("fma(" in text for text in dumped()) == winograd

    x[0, 5, 11, 12] = torch.inf
    result, expected = compiled(x), layer(x)
    assert not result[~expected.isfinite()].isfinite().any()
    spoiled = (~result.isfinite()).any(1)[0]
    assert max(spoiled.any(0).sum(), spoiled.any(1).sum()) <= reach
    if not winograd:
        torch.testing.assert_close(result, expected, **CLOSE)


@pytest.mark.parametrize(("depth", "padding", "dynamic"), [(3, 1, False), (2, (0, 1, 0), False), (3, (2, 0, 1), True)])
def test_winograds_method_in_three_dimensions(dumped, depth, padding, dynamic):
    layer = nn.Conv3d(32, 48, (depth, 3, 3), padding=padding)
    compiled = frozen(layer, dynamic)
    for x in (torch.randn(2, 32, 5, 18, 23), torch.randn(3, 32, 4, 9, 12))[: 1 + dynamic]:
        torch.testing.assert_close(compiled(x), layer(x), **CLOSE)
    assert any("fma(" in text for text in dumped())


class Decoder(nn.Module):
    def __init__(self, axis):
        super().__init__()
        self.axis = axis
        self.coarse, self.finer = nn.Conv2d(32, 32, 3, 4, 1), nn.Conv2d(32, 32, 3, 2, 1)
        self.join = nn.Conv2d(64 if axis == 1 else 32, 32, 3)

    def forward(self, x):
        parts = [F.interpolate(layer(x), x.shape[2:], mode="bilinear") for layer in (self.coarse, self.finer)]
        joined = torch.cat(parts, self.axis)
        return self.join(joined), joined


@pytest.mark.parametrize(("axis", "dynamic"), [(1, False), (1, True), (-1, False)])
def test_resampled_images_are_concatenated_in_the_layout_of_their_reader(monkeypatch, axis, dynamic):
    concatenate = mock.Mock(wraps=faster.concatenated_with_channels_last)
    monkeypatch.setattr(faster, "concatenated_with_channels_last", concatenate)
    module, x = Decoder(axis), torch.randn(2, 32, 16, 20)
    with torch._inductor.config.patch(force_disable_caches=True):
        torch.testing.assert_close(frozen(module, dynamic)(x), module(x), **CLOSE)
    concatenate.assert_called_once()


def test_the_switch_for_winograd_takes_only_a_bool():
    with pytest.raises(Exception, match="option 'winograd' must be True or False, not 'no'"):
        torch.compile(torch.relu, backend="lanewise", options={"winograd": "no"})(torch.ones(2))


class Residual(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


def normalized(layer):
    norm = nn.BatchNorm2d(layer.out_channels)
    for values in (norm.running_mean, norm.running_var, norm.weight, norm.bias):
        values.uniform_(0.5, 2)
    return layer, norm


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_depthwise_layer_runs_with_its_neighbours_by_rows(dumped, dynamic):
    block = Residual(
        *(*normalized(nn.Conv2d(16, 96, 1)), nn.Hardswish()),
        *(*normalized(nn.Conv2d(96, 96, 3, padding=1, groups=96)), nn.ReLU6()),
        *normalized(nn.Conv2d(96, 16, 1)),
    )
    compiled = frozen(block, dynamic)
    for size in [(2, 16, 37, 33), (3, 16, 5, 70)][: 1 + dynamic]:
        x = torch.randn(size).contiguous(memory_format=torch.channels_last)
        torch.testing.assert_close(compiled(x), block(x), **CLOSE)
    (text,) = dumped()
    assert "rsqrt" not in text
    # The padded image, and the expanded one that it is made from.
    assert len(re.findall(r"stage \w+ at \S+ window", schedule_of(text))) == 2


@pytest.mark.parametrize("autocast", [False, True])
def test_a_batch_norm_is_folded_into_narrow_weights(autocast):
    network, x = nn.Sequential(*normalized(nn.Conv2d(3, 32, 3))), torch.randn(1, 3, 8, 8)
    if not autocast:
        network, x = network.bfloat16(), x.bfloat16()
    with torch.autocast("cpu", enabled=autocast):
        torch.testing.assert_close(frozen(network, products="generated")(x), network(x), rtol=0.05, atol=0.05)


def test_a_result_that_fills_no_whole_tiles_is_dense():
    layer, x = nn.Conv2d(32, 32, 3, padding=1), torch.randn(1, 32, 15, 15).contiguous(memory_format=torch.channels_last)
    torch.testing.assert_close(frozen(layer)(x), layer(x), check_stride=True, **CLOSE)


def test_an_image_that_is_used_again_ends_a_chain(check, dumped):
    def function(x, expand, taps):
        wide = F.conv2d(x, expand).relu()
        return F.conv2d(wide, taps, groups=96), wide

    x = torch.randn(1, 8, 36, 36).contiguous(memory_format=torch.channels_last)
    check(function, x, torch.randn(96, 8, 1, 1), torch.randn(96, 1, 3, 3), **CLOSE)
    assert len(dumped()) == 2


@pytest.mark.parametrize("pool", [nn.MaxPool2d(3, 2, 1), nn.AvgPool2d(2)])
def test_a_pool_follows_its_layer_by_rows(dumped, pool):
    network, x = nn.Sequential(nn.Conv2d(3, 64, 5, padding=2), nn.ReLU(), pool), torch.randn(1, 3, 48, 48)
    torch.testing.assert_close(frozen(network)(x), network(x), **CLOSE)
    (text,) = dumped()
    assert f"[{64 * 48 * 48}]" in text
    assert f"[{64 * 48 * 48}]" not in lanewise.emit(text, "ir", bounds="trusted")


def test_nothing_is_reordered_between_layers(dumped):
    network = nn.Sequential(
        *(nn.Conv2d(32, 64, 3, 2), nn.SiLU(), nn.Conv2d(64, 64, 2), nn.ReLU(), nn.Conv2d(64, 32, 3, dilation=2))
    )
    x = torch.randn(1, 32, 19, 19)
    result = frozen(network)(x)
    torch.testing.assert_close(result, network(x), **CLOSE)
    assert result.is_contiguous()
    # Only the argument and the result, which are planar.
    assert sum(schedule_of(text).count("  transpose ") for text in dumped()) <= 2
