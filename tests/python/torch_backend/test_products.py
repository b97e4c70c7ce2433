"""Generated matrix products, their rule, and the weights of frozen graphs."""

import itertools
import logging
import random
import re

import pytest
import torch
import torch.nn.functional as F
from lanewise import UsageError
from lanewise.torch._product_rule import Product, reason_for_library

GENERATED = {"products": "generated"}
CLOSE = {"rtol": 1e-4, "atol": 1e-3}


def matrix(draw, *shape, dtype=torch.float32):
    """Small whole numbers, as a dense, transposed, strided or expanded view."""
    *batch, rows, columns = shape
    kind = draw.choice(["dense", "transposed", "strided", "expanded"])
    stored = {"dense": shape, "transposed": (*batch, columns, rows), "strided": (*batch, rows, 2 * columns + 1)}
    x = torch.randint(-3, 4, stored.get(kind, (*batch, 1, columns))).to(dtype)
    return {"transposed": x.mT, "strided": x[..., 1::2]}.get(kind, x).expand(shape)


@pytest.mark.parametrize("seed", range(8))
def test_products_of_random_shapes_and_strides_are_eagers(check, dumped, seed):
    draw = random.Random(seed)
    dtype = [torch.float32, torch.float64, torch.bfloat16, torch.float16][seed % 4]
    m, k, n = (draw.choice([2, 5, 17, 36, 70]) for _ in range(3))

    def function(a, b, bias, left, right):
        return a @ b, torch.addmm(bias, a, b, beta=2, alpha=-1).relu(), torch.baddbmm(bias, left, right), left @ b

    shapes = [(m, k), (k, n), (1, n), (3, m, k), (3, k, n)]
    check(function, *(matrix(draw, *shape, dtype=dtype) for shape in shapes), dynamic=seed >= 4, options=GENERATED)
    assert any("reduce_dot" in text for text in dumped())


def test_a_bias_with_a_beta_of_0_is_ignored(check):
    nan = torch.full((2, 9, 9), torch.nan)
    check(lambda c, a: torch.baddbmm(c, a, a, beta=0), nan, torch.randn(2, 9, 9), options=GENERATED, **CLOSE)


def test_any_factor_of_0_ignores_a_nan(check):
    def function(nan, a):
        return torch.baddbmm(nan, a, a, beta=a.shape[1] - 9).neg(), torch.baddbmm(a, nan, a, alpha=0)

    check(function, torch.full((2, 9, 9), torch.nan), torch.randn(2, 9, 9), dynamic=True, options=GENERATED, **CLOSE)


@pytest.mark.parametrize("terms", [64, 37])
def test_integer_products_are_exact_at_the_limits(check, terms):
    a, b = torch.randint(-128, 128, (20, terms), dtype=torch.int8), torch.full((terms, 72), -128, dtype=torch.int8)
    a[0] = -128
    check(torch._int_mm, a, b, options=GENERATED)


@pytest.mark.parametrize("dynamic", [False, True])
def test_gradients_are_eagers(dynamic):
    layers = torch.nn.Sequential(torch.nn.Linear(40, 70), torch.nn.GELU(), torch.nn.Linear(70, 9))
    x = torch.randn(33, 40, requires_grad=True)
    compiled = torch.compile(layers, backend="lanewise", dynamic=dynamic, options=GENERATED)
    ours, theirs = (torch.autograd.grad(f(x).square().sum(), [x, *layers.parameters()]) for f in (compiled, layers))
    torch.testing.assert_close(ours, theirs, **CLOSE)


def test_like_layers_share_a_kernel_with_their_epilogue(check, dumped):
    def function(x, *weights):
        for w in weights:
            x = F.silu(x @ w)
        return x

    check(function, torch.randn(20, 48), *torch.randn(4, 48, 48).div(7).unbind(), options=GENERATED, **CLOSE)
    (text,) = dumped()
    assert re.search("reduce_dot.*exp", text, re.DOTALL)


def test_without_freezing_a_changed_weight_is_seen():
    layer, x = torch.nn.Linear(32, 64), torch.randn(20, 32)
    compiled = torch.compile(layer, backend="lanewise", options=GENERATED)
    with torch.no_grad():
        compiled(x)
        layer.weight.data.mul_(3)
        torch.testing.assert_close(compiled(x), layer(x), **CLOSE)


class Weighted(torch.nn.Module):
    def __init__(self, function, *weights):
        super().__init__()
        self.function = function
        self.weights = torch.nn.ParameterList(torch.nn.Parameter(w, requires_grad=False) for w in weights)

    def forward(self, x):
        return self.function(x, *self.weights)


def frozen(module, x, dynamic=False):
    with torch.no_grad(), torch._inductor.config.patch(freezing=True):
        result = torch.compile(module, backend="lanewise", dynamic=dynamic, options=GENERATED)(x)
        torch.testing.assert_close(result, module(x), **CLOSE)


@pytest.mark.parametrize(
    ("rows", "columns", "dtype"),
    [(2, 128, torch.float32), (29, 128, torch.float32), (29, 50, torch.float64), (29, 128, torch.bfloat16)],
)
def test_frozen_weights_are_packed_once(dumped, tmp_path, rows, columns, dtype):
    x, w, bias = (torch.randint(-3, 4, shape).to(dtype) for shape in ((rows, 40), (columns, 40), (columns,)))
    frozen(Weighted(F.linear, w, bias), x, dynamic=rows > 2)
    assert any("reduce_dot" in text for text in dumped())
    assert not any("transpose_copy" in path.read_text() for path in tmp_path.glob("*.cpp"))


def test_frozen_sparse_weights_are_left_to_the_library():
    frozen(Weighted(lambda x, w: (x @ w, w.t() @ x), torch.randn(12, 64).to_sparse()), torch.randn(12, 12))


def test_frozen_integer_weights_are_exact():
    x, w = (torch.randint(-128, 128, shape, dtype=torch.int8) for shape in ((21, 48), (128, 48)))
    frozen(Weighted(lambda x, w: torch._int_mm(x, w.T), w), x)


def nibbles(packed):
    return torch.stack((packed & 15, packed >> 4), -1).flatten(1)


def codes(*shape):
    return torch.randint(0, 256, shape, dtype=torch.uint8)


LOW_BIT = {
    "int8": lambda: (lambda w, scales: w.float() * scales, codes(48, 64).view(torch.int8), torch.rand(48, 1) / 99),
    "int4_with_zero_points": lambda: (
        lambda w, scales, zeros: ((nibbles(w).view(48, 2, 32) - zeros) * scales).flatten(1),
        *(codes(48, 32), torch.rand(48, 2, 1), torch.rand(48, 2, 1) * 15),
    ),
    "codebook": lambda: (lambda w, book: book[nibbles(w).long()], codes(48, 32), torch.randn(16)),
    "fp8": lambda: (lambda w: w.float(), torch.randn(48, 64).to(torch.float8_e4m3fn)),
}


@pytest.mark.parametrize(("format", "rows"), [*itertools.product(LOW_BIT, [2]), ("int4_with_zero_points", 30)])
def test_low_bit_weights_stay_small_under_freezing(dumped, format, rows):
    decode, *weights = LOW_BIT[format]()
    frozen(Weighted(lambda x, *weights: F.linear(x, decode(*weights)), *weights), torch.randn(rows, 64))
    inputs = {each for text in dumped() for each in re.findall(r"in \w+: (\w+)\[(\d+)\]", text)}
    assert {"u8", "i8"} & {type for type, _ in inputs}
    # For few rows the weights are never stored as floats at all.
    assert rows > 2 or ("f32", str(48 * 64)) not in inputs


@pytest.mark.parametrize(("rows", "columns", "generated"), [(2, 128, True), (20, 64, True), (2, 48, False)])
def test_pytorchs_own_4_bit_format_is_decoded(dumped, rows, columns, generated):
    packed = torch.ops.aten._convert_weight_to_int4pack_for_cpu(torch.randint(16, (columns, 64), dtype=torch.int32), 1)

    def function(x, packed, scales):
        return torch.ops.aten._weight_int4pack_mm_for_cpu(x, packed, 32, scales).relu()

    frozen(Weighted(function, packed, torch.randn(2, columns, 2)), torch.randn(rows, 64))
    assert any("reduce_dot" in text for text in dumped()) == generated


@pytest.mark.parametrize(
    ("product", "features", "cause"),
    [
        (Product(torch.float32, 128, 768, 768), {"amx_bf16"}, None),
        (Product(torch.bfloat16, 128, 768, 768, is_packed=True), {"amx_bf16", "avx512_bf16"}, "amx_bf16"),
        (Product(torch.bfloat16, 1, 768, 768), {"amx_bf16"}, None),
        (Product(torch.int8, 128, 768, 768), {"avx_vnni"}, "packs"),
        (Product(torch.int8, 128, 768, 768, is_packed=True), {"avx_vnni"}, None),
        (Product(torch.float32, 128, 768, 768), {"intel"}, "MKL"),
        (Product(torch.float32, 128, 768, 768, is_packed=True), {"intel"}, None),
        (Product(torch.float32, None, 768, 768), set(), "tensor's values"),
        (Product(torch.complex64, 9, 9, 9), set(), "type"),
    ],
)
def test_the_rule_keeps_the_library_where_that_should_win(product, features, cause):
    reason = reason_for_library(product, frozenset(features))
    assert reason is None if cause is None else cause in reason


@pytest.mark.parametrize(("side", "logged"), [("library", "stays a library call"), ("generated", "is generated")])
def test_one_option_forces_either_side_and_the_choice_is_logged(check, dumped, caplog, side, logged):
    with caplog.at_level(logging.INFO, "lanewise.torch"), torch._inductor.config.patch(force_disable_caches=True):
        check(lambda x: (x @ x).relu(), torch.randn(20, 20), options={"products": side}, **CLOSE)
    assert f"product of 20 x 20 x 20 {logged}" in caplog.text
    assert ("reduce_dot" in dumped()[0]) == (side == "generated")


def test_an_unknown_side_is_refused():
    with pytest.raises(Exception, match="must be one of auto, generated, library") as error:
        torch.compile(torch.relu, backend="lanewise", options={"products": "mkl"})(torch.ones(2))
    assert isinstance(error.value.inner_exception, UsageError)
