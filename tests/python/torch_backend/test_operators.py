import math

import pytest
import torch
import torch.nn.functional as F
from torch._inductor.loop_body import CaptureIndexing

EDGES = [0.0, -0.0, 1.0, -1.0, math.inf, -math.inf, math.nan]


@pytest.mark.parametrize(
    "dtype", [torch.int8, torch.uint8, torch.int16, torch.int32, torch.int64], ids=lambda dtype: str(dtype)
)
def test_integer_arithmetic_wraps_and_rounds_as_eager(check, dtype):
    def function(a, b):
        quotients = a // b, a % b, a.fmod(b), a.div(b, rounding_mode="trunc")
        return *quotients, (a * a).long(), -a, a << b, a >> b, a.relu(), a.amax(), a.sum(), a.argmin()

    limits = torch.iinfo(dtype)
    a = torch.randint(limits.min + 1, limits.max, (37,), dtype=dtype)
    check(function, a, (torch.randint(1, 70, (37,)) * (torch.arange(37) % 2 * 2 - 1)).to(dtype))


@pytest.mark.parametrize("dtype", [torch.uint16, torch.uint32, torch.uint64], ids=lambda dtype: str(dtype))
def test_wide_unsigned_types_convert(check, dtype):
    check(lambda x: (x.double(), x.long().to(dtype)), torch.randint(60000, (37,)).to(dtype))


@pytest.mark.parametrize(
    "dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64], ids=lambda dtype: str(dtype)
)
def test_float_functions_keep_special_values(check, dtype):
    def function(x, y):
        return x.exp(), x.log(), x.relu(), x.sign(), x % y, x.maximum(y), x.isnan(), x.signbit(), x.frexp()[0]

    x = torch.cat([torch.tensor(EDGES), torch.randn(30)]).to(dtype)
    check(function, x, x.flip(0))


def test_truths_have_arithmetic(check):
    def function(a, b):
        return a + b, a * b, a ^ b, a.sum(), a.all(1), a.amax(0), a.sum(0, dtype=torch.bool), a.view(torch.uint8) + 1

    check(function, *(torch.rand(2, 9, 21) < 0.3))


def test_an_explicit_cast_to_16_bits_rounds(check):
    check(lambda x: (x - x.half().float(), x - x.bfloat16()), torch.randn(37) * 50)


def test_floor_division_follows_the_exact_quotient(check):
    step = torch.full((39,), 0.3)
    x = torch.cat([torch.arange(-19, 20) * step, torch.tensor(EDGES).repeat(len(EDGES))])
    check(lambda x, y: x // y, x, torch.cat([step, torch.tensor(EDGES).repeat_interleave(len(EDGES))]))


def test_an_index_keeps_its_sign_under_fmod(check):
    check(lambda x: x + (torch.arange(19) - 9).fmod(4), torch.zeros(19))


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    "function",
    [
        pytest.param(lambda x: F.pad(x.relu(), (3, 2, 1, 0), value=-math.inf), id="constant_pad"),
        pytest.param(lambda x: F.pad(x, (3, 3, 2, 2), mode="reflect"), id="reflection_pad"),
        pytest.param(lambda x: F.max_pool2d(x, 3, 2, 1, return_indices=True), id="max_pool"),
        pytest.param(lambda x: F.interpolate(x, scale_factor=1.5, mode="bilinear"), id="interpolate"),
        pytest.param(lambda x: x.roll((-3, 5), (2, 3)).transpose(1, 2).flatten() * 2, id="roll"),
        pytest.param(lambda x: (x * 0.125).softmax(-1), id="softmax"),
        pytest.param(lambda x: (x.softmax(1), x.log_softmax(2)), id="outer_softmax"),
        pytest.param(lambda x: F.layer_norm(x + 1, x.shape[-2:]), id="layer_norm"),
        pytest.param(lambda x: (x.permute(3, 0, 2, 1).argmax(), *torch.var_mean(x, (0, 2))), id="reduce"),
    ],
)
def test_loops_over_static_and_dynamic_shapes(check, function, dynamic):
    compiled = check(function, torch.randn(2, 5, 11, 23), dynamic=dynamic, rtol=1e-5, atol=1e-5)
    if dynamic:
        other = torch.randn(3, 4, 13, 26)
        torch.testing.assert_close(compiled(other), function(other), rtol=1e-5, atol=1e-5)


def test_symbolic_numbers_may_be_negative_or_huge(check):
    compiled = check(lambda x, n, scale: (x + n, x * scale / x.shape[0] ** 0.5), torch.arange(9), 5, 0.3, dynamic=True)
    for n in (-7, 2**60):
        torch.testing.assert_close(compiled(torch.arange(9), n, 0.3)[0], torch.arange(9) + n)


def test_sizes_may_depend_on_data(check):
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True, capture_scalar_outputs=True):
        check(lambda x: (x[x > 0].exp().sum(), x * x.sum().long().item()), torch.randn(50))


def test_scatters_add_every_contribution(check):
    def function(slots, x):
        return [torch.zeros(5, dtype=y.dtype).index_put((slots,), y, accumulate=True) for y in (x, x.float(), x > 7)]

    check(function, torch.randint(-5, 5, (70,)), torch.randint(-9, 9, (70,)))


def test_control_flow_has_kernels_in_its_branches(check):
    check(lambda x: torch.cond(x.sum() > 0, lambda y: y.sin(), lambda y: y.cos(), (x,)) * 2, torch.randn(19))


@pytest.mark.parametrize("dtype", [torch.complex64, torch.complex128], ids=lambda dtype: str(dtype))
@pytest.mark.filterwarnings("ignore:.*complex operators")
def test_complex_tensors_pass_through(check, dtype):
    def function(z, target):
        target.copy_(z.t() * z.t())
        return z.abs() + 1

    check(function, torch.randn(5, 7, dtype=dtype), torch.zeros(7, 5, dtype=dtype))


@pytest.mark.parametrize(
    ("pool", "shape", "window", "dynamic"),
    [
        (F.avg_pool1d, (2, 3, 7), (2,), False),
        (F.avg_pool2d, (2, 3, 8, 6), (3, 2, 1), True),
        (F.avg_pool3d, (2, 5, 6, 8), ((2, 3, 3), (2, 2, 3), (0, 1, 0)), False),
    ],
)
def test_the_gradient_of_a_mean_pool_counts_nothing_past_the_padding(pool, shape, window, dynamic):
    def function(x):
        return sum(
            pool(x, *window, ceil_mode=True, count_include_pad=counts).square().sum() for counts in (True, False)
        )

    x = torch.randn(shape, requires_grad=True)
    compiled = torch.compile(function, backend="lanewise", dynamic=dynamic)
    torch.testing.assert_close(torch.autograd.grad(compiled(x), x), torch.autograd.grad(function(x), x))


def test_a_chain_of_updates_through_two_shapes_is_not_traced_over_and_over(check, monkeypatch):
    load, traced = CaptureIndexing.load, []
    monkeypatch.setattr(CaptureIndexing, "load", lambda *arguments: traced.append(1) or load(*arguments))

    def function(x):
        wide = x.repeat_interleave(3, 2)
        tall = wide.reshape(wide.shape[::-1])
        wide[:, :, 1:-1] = wide[:, :, 2:] * 2
        wide[:, :, 2:] *= wide[:, :, 1:-1] * 2
        wide[:, :, 1::2] += wide.roll(5, 2)[:, :, :-1:2]
        tall[:, 2:] -= tall[:, 1:-1] * 2
        tall[:, 2::3] = tall[:, :-2:3] * 2
        tall[:, :-2:3] -= tall[:, 2::3] * 2
        return tall.unfold(1, 3, 3)

    with torch._inductor.config.patch(force_disable_caches=True):
        check(function, torch.randn(1, 65, 16))
    assert 0 < len(traced) < 150


def test_a_clamped_index_under_nested_concatenations(check):
    def function(x):
        padded = F.pad(x[None], [0, 2, -1, 0], mode="replicate")[0]
        joined = torch.cat([torch.cat([padded, padded * 2, padded * 2], 1) * 2, padded], 1)
        return joined.flip(1)[::2, 1] + 1, joined.flip(1)[-1:] * 2, joined.sum()

    check(function, torch.randint(-9, 9, (8, 8), dtype=torch.int32))
