"""Types that wrap, round or have no arithmetic, where Inductor would compute in a wider one."""

import math

import pytest
import torch
import torch.ao.quantization.fx._decomposed
import torch.nn.functional as F

HALVES = pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
EXACTLY = {"rtol": 0, "atol": 0}


@pytest.mark.parametrize("dynamic", [False, True])
def test_arithmetic_on_a_range_wraps_and_rounds(check, dynamic):
    def function(x):
        i = torch.arange(x.shape[0])
        return (
            (i.int() * 1103515245 + 12345) // 7,
            (i * 6364136223846793005 + 1) % 1000,
            i.to(torch.uint8) // 2,
            i.to(torch.int8).abs().long(),
            i.bool().long(),
            (i - 400) % -7,
            (i + 16777210).float().long(),
            torch.arange(2000, 2100, dtype=torch.float16).float(),
            torch.full((3,), 16777216.0) + 1 - 16777216,
            x[(i.to(torch.uint8) * 100).long()],
        )

    check(function, torch.randn(300), dynamic=dynamic, **EXACTLY)


@HALVES
@pytest.mark.parametrize("dynamic", [False, True])
def test_a_number_is_rounded_to_the_16_bits_beside_it(check, dtype, dynamic):
    def function(x):
        large = x.shape[0] * 48 + 177
        return x.fmod(0.3), x % torch.tensor(0.3), 0.3 // x, x.fmod(large), x < torch.tensor(2049), x == large

    x = torch.cat([torch.arange(-18, 19) * 0.3, torch.tensor([2048, 2050])])
    check(function, x.to(dtype), dynamic=dynamic)


@HALVES
def test_a_comparison_sees_16_bits_of_a_fused_operand(check, dtype):
    def function(x):
        scaled = x * 0.3
        clamped = x.clamp(min=0.1) >= 0.1, F.hardtanh(x, -0.7, 0.7).abs() == 0.7
        return scaled == scaled.amax(1, keepdim=True), x == torch.full_like(x, 0.1), *clamped

    x = torch.randn(4, 37)
    x[0, 0] = 0.1
    check(function, x.to(dtype))


@HALVES
def test_the_gradient_of_an_extreme_of_16_bit_floats_finds_its_element(dtype):
    def function(x):
        return (x * 0.3).amax(1).sum() + (x * 0.7).median() + (x * 0.9).norm(math.inf, 0).sum()

    x = torch.randn(5, 37, dtype=dtype, requires_grad=True)
    compiled = torch.compile(function, backend="lanewise")
    torch.testing.assert_close(torch.autograd.grad(compiled(x), x), torch.autograd.grad(function(x), x))


@HALVES
@pytest.mark.parametrize("source", [torch.int16, torch.int32], ids=str)
def test_a_store_through_a_16_bit_view_keeps_the_other_bits(check, dtype, source):
    def function(x):
        rows, nested, chosen = x * 2, x * 3, (x + 1).view(dtype)
        rows.view(dtype)[0] = 0
        nested.view(dtype)[1:, 2:][0] = 1.5
        mask = torch.arange(chosen.shape[1]) % 3 == 0
        padded = F.pad(chosen, [2, 2], value=0.1)
        return rows, nested, torch.where(mask, 0.1, chosen).view(source), padded.view(source)

    check(function, -torch.arange(4 * 38, dtype=source).view(4, 38))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64], ids=str)
def test_the_power_of_minus_a_half_has_eagers_special_values(check, dtype):
    check(lambda x: x**-0.5, torch.tensor([-0.0, 0.0, -math.inf, math.inf, -1, 4], dtype=dtype))


def test_a_cast_that_rounds_is_kept_between_two_others(check):
    check(lambda x: (x.bfloat16().half(), x.half().bfloat16().half()), torch.randn(37) * 99, **EXACTLY)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int8, torch.int16], ids=str)
@pytest.mark.parametrize("dynamic", [False, True])
def test_a_bound_beyond_the_type_clamps_nothing(check, dtype, dynamic):
    def function(x):
        far = x.shape[0] * 1000 + 1
        return x.clamp(-far, 3), x.clamp(1, far), x.clamp_min(-40001), x.clamp_max(40001)

    check(function, (torch.arange(40) * 5).to(dtype), dynamic=dynamic)


@HALVES
def test_a_scatter_of_16_bit_floats_rounds_its_sums_once(check, dtype):
    def function(slots, ones):
        zeros, index = ones.new_zeros(2, 20), slots[:, None].expand(-1, 20)
        sums = zeros.scatter_add(0, index, ones), zeros.scatter_reduce(0, index, ones, "sum", include_self=False)
        return *sums, zeros.index_add(0, slots, ones)

    check(function, torch.arange(5000) % 2, torch.ones(5000, 20, dtype=dtype))


def test_a_deviation_may_be_beyond_the_root_of_the_largest_float(check):
    check(lambda x: ((x * 1e25).std(), torch.std_mean(x * 1e-25)[0] * 1e25), torch.randn(50))


def test_a_zero_keeps_the_sign_that_eager_gives_it(check):
    check(lambda x: (1 / (x + 0), 1 / (x + torch.zeros(3)), 1 / (x * 1)), torch.tensor([-0.0, 0.0, 1.0]))


def test_decompositions_follow_eager_at_the_edges(check):
    def function(x, special):
        return (
            (x * 1000).round(decimals=-2),
            x.round(decimals=3),
            torch.addmm(special[:3], x[None, :1], x[None, :3], beta=0),
            torch.linspace(4.3, 1, 50, dtype=torch.int8),
            torch.isin(special, special.repeat(9)),
        )

    check(function, torch.randn(99), torch.tensor([math.nan, math.inf, math.nan, 1, math.nan]), **EXACTLY)


def test_an_operator_that_is_left_whole_may_stand_in_a_branch(check):
    def function(x):
        return torch.cond(x.sum() > -99, lambda y: y + torch.linspace(0, 9, 8, dtype=torch.int32), torch.sin, (x,))

    check(function, torch.randn(8))


def as_bytes(results):
    return [x.view(torch.uint8) for x in results]


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.float8_e5m2], ids=str)
def test_fp8_keeps_its_values(dtype):
    def function(x, stored):
        operators, copy = torch.ops.quantized_decomposed, stored.clone()
        copy[:3] = x[:3]
        copy[4:6] = 2
        return (
            torch.tensor([1.5, -2, 0.25], dtype=dtype),
            torch.tensor(1.5, dtype=dtype).float() * x,
            torch.ones_like(stored),
            (x > 0).to(dtype),
            copy,
            torch.empty_like(x).copy_(stored),
            stored.view(3, 7).t().contiguous(),
            (stored.view(torch.int8) + 1).view(dtype),
            operators.quantize_per_tensor(x, 1.0, 0, -448, 448, dtype),
            operators.dequantize_per_tensor(stored, 1.0, 0, -448, 448, dtype),
        )

    x = torch.tensor([-1.0, 0.5, 2.0] * 7)
    results = torch.compile(function, backend="lanewise", fullgraph=True)(x, x.to(dtype))
    torch.testing.assert_close(as_bytes(results), as_bytes(function(x, x.to(dtype))))


@pytest.mark.parametrize("dtype", [torch.complex64, torch.complex128], ids=str)
@pytest.mark.filterwarnings("ignore:.*complex operators")
def test_complex_constants_can_be_applied(check, dtype):
    def function(state):
        gate = torch.tensor([[0, -1j], [1j, 0]], dtype=dtype)
        return (
            gate @ state,
            state + torch.tensor(1j, dtype=torch.complex128),
            torch.tensor([1j, 2], dtype=dtype)[:, None] + state,
            F.pad(state, (1, 1)).real * 2,
        )

    check(function, torch.randn(2, 6, dtype=dtype))


def test_a_negative_bit_is_kept():
    negated = torch.randn(9, dtype=torch.complex64).conj().imag
    torch.testing.assert_close(torch.compile(lambda x: x * 2 + 1, backend="lanewise")(negated), negated * 2 + 1)
