"""Constant parameters, and the 8-bit floats that weights come in."""

import subprocess
import sys

import lanewise
import numpy as np
import pytest
import torch

LINEAR = """kernel linear(size m, size n, size k, in x: {0}[m, {2}], in w: {0}[n, {2}],
                          in bias: {1}[n], out y: {1}[m, n]) {{
  local sums: {1}[m, n]
  for i < m, j < n {{ for p < {2} {{ s = reduce_dot(x[i, p], w[j, p]) }}; sums[i, j] = s }}
  for i < m, j < n {{ y[i, j] = max(sums[i, j] + bias[j], {1}(0)) }}
}}"""


def whole_numbers(*shape, dtype=torch.float32):
    return torch.randint(-9, 9, shape).to(dtype)


@pytest.mark.parametrize(
    ("type", "dtype", "sums"),
    [("f32", torch.float32, torch.float32), ("bf16", torch.bfloat16, torch.float32), ("i8", torch.int8, torch.int32)],
)
@pytest.mark.parametrize("columns", [3, 64, 150])
def test_a_bound_product_is_right_for_any_rows_and_keeps_its_own_weights(type, dtype, sums, columns):
    kernel = lanewise.compile(LINEAR.format(type, "i32" if sums is torch.int32 else "f32", "4 * k"))
    w, bias = whole_numbers(columns, 44, dtype=dtype), whole_numbers(columns, dtype=sums)
    bound = kernel.bind(w=w, bias=bias)
    kept = w.double(), bias.double()
    w.zero_(), bias.zero_()
    for rows in (0, 1, 7, 40):
        x, y = whole_numbers(rows, 44, dtype=dtype), torch.empty(rows, columns, dtype=sums)
        bound(x, y)
        assert torch.equal(y.double(), (x.double() @ kept[0].T + kept[1]).relu())


def emit(text, tmp_path, *flags):
    (tmp_path / "k.loop").write_text(text)
    command = [sys.executable, "-m", "lanewise", "emit", tmp_path / "k.loop", *flags]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_packing_leaves_the_kernel_and_replaces_the_weights(tmp_path):
    text = LINEAR.format("f32", "f32", "k")
    prepare, run = emit(text, tmp_path, "--constant", "w", "--format", "ir").stdout.split("kernel linear(")
    assert "out w_packed" in prepare
    assert [part in run for part in ("in w_packed", "in w:", "local")] == [True, False, False]
    assert "lwk_linear_prepare" in emit(text, tmp_path, "--constant", "w", "--format", "header").stdout


TABLES = """kernel k(size n, size m, scale: f32, in w: f32[n], in x: f32[m], out y: f32[n]) {
  local once: f32[n]; local twice: f32[n]; local scaled: f32[n]; local changed: f32[n]; local sized: f32[n]
  for i < n { once[i] = w[i] * 2.0 }
  for i < n { twice[i] = once[n - 1 - i] + 1.0 }
  for i < n { scaled[i] = w[i] * scale }
  for i < n { changed[i] = w[i] }
  for i < n { sized[i] = w[i] + f32(m) }
  changed[0] = x[0]
  for i < n { y[i] = twice[i] + scaled[i] + changed[i] + sized[i] }
}"""


def test_only_what_depends_on_the_constants_alone_is_computed_ahead(tmp_path):
    header = emit(TABLES, tmp_path, "--constant", "w", "--format", "header").stdout
    assert [name for name in ("once:", "twice", "scaled", "changed", "sized") if name in header] == ["twice"]
    kernel, w = lanewise.compile(TABLES), np.arange(5, dtype=np.float32)
    bound = kernel.bind(w=w)
    for scale, x in ((3, np.ones(2, np.float32)), (5, np.full(9, 7, np.float32))):
        y, expected = np.empty_like(w), np.empty_like(w)
        bound(scale, x, y)
        kernel(scale, w, x, expected)
        assert (y == expected).all()


def test_a_product_that_never_runs_may_reach_past_its_weights():
    kernel = lanewise.compile("""kernel k(size m, size n, size k, in x: f32[m, k], in w: f32[n, k], out y: f32[m, n]) {
      for once < min(k - 40, 1), i < m, j < n { for p < 40 { s = reduce_dot(x[i, p], w[j, p]) }; y[i, j] = s }
    }""")
    y = torch.ones(13, 70)
    kernel.bind(w=torch.ones(70, 33))(torch.ones(13, 33), y)
    assert (y == 1).all()


def test_what_cannot_be_constant_is_refused():
    kernel, w = lanewise.compile(TABLES), np.ones(5, np.float32)
    with pytest.raises(lanewise.UsageError, match="'y' cannot be constant"):
        kernel.bind(y=w)
    with pytest.raises(lanewise.UsageError, match="'w' is bound already"):
        kernel.bind(w=w)(1, w, w.copy(), w=w)
    with pytest.raises(lanewise.UsageError, match="has a schedule"):
        lanewise.compile(TABLES, schedule="scalar i.1").bind(w=w)


@pytest.mark.parametrize(("type", "dtype"), [("f8e4m3", torch.float8_e4m3fn), ("f8e5m2", torch.float8_e5m2)])
@pytest.mark.parametrize("options", [{}, {"vectorize": "never"}, {"contract": True}])
def test_8_bit_floats_convert_as_pytorchs(type, dtype, options):
    def convert(source, target, x, result):
        text = f"kernel k(size n, in x: {source}[n], out y: {target}[n]) {{ for i < n {{ y[i] = {target}(x[i]) }} }}"
        y = torch.empty(len(x), dtype=result)
        lanewise.compile(text, **options)(x, y)
        return y.float()

    codes = torch.arange(256, dtype=torch.uint8)
    exactly = {"rtol": 0, "atol": 0, "equal_nan": True}
    torch.testing.assert_close(convert(type, "f32", codes, torch.float32), codes.view(dtype).float(), **exactly)
    # Every f16 holds each tie, and its neighbours in f32 tell the two sides apart.
    halves = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(torch.float16).float()
    x = torch.cat([halves, halves.nextafter(halves * 2), halves.nextafter(halves / 2), halves * 1e9])
    # Before 2.15, PyTorch made NaN of what is too large for this type.
    within = x.clamp(-448, 448) if dtype is torch.float8_e4m3fn else x
    torch.testing.assert_close(convert("f32", type, x, dtype), within.to(dtype).float(), **exactly)
