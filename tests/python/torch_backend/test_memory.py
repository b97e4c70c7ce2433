"""Aliasing, scratch memory, and which nests share a kernel or a loop."""

import re

import lanewise
import pytest
import torch
import torch.nn.functional as F


def parameters(text):
    return re.findall(r"\b(in|out|inout) \w+:", text)


def test_an_update_in_place_is_one_parameter(check, dumped):
    check(lambda x, y: x.add_(y), torch.randn(37), torch.randn(37))
    (text,) = dumped()
    assert sorted(parameters(text)) == ["in", "inout"]


def scratch_lengths(text):
    return re.findall(r"local \w+: f32\[(.*)\]", lanewise.emit(text, "ir", bounds="trusted"))


@pytest.mark.parametrize("dynamic", [False, True])
def test_softmax_keeps_one_row_of_scratch(check, dumped, dynamic):
    check(lambda x: (x * 0.3).softmax(-1), torch.randn(4, 6, 50), dynamic=dynamic)
    (text,) = dumped()
    assert parameters(text) == ["in", "out"]
    assert scratch_lengths(text) in (["50"], ["s1"], ["s2"])
    assert text.count("reduce_") == 2


def test_nests_share_rows_that_inductor_numbers_differently(check, dumped):
    check(lambda x, bias: (x + bias).softmax(-1), torch.randn(4, 6, 50), torch.randn(6, 50))
    (text,) = dumped()
    assert scratch_lengths(text) == ["50"]


@pytest.mark.parametrize(
    "function",
    [
        pytest.param(lambda x: x.exp() / x.exp().sum(1), id="other_rows_sum"),
        pytest.param(lambda x: x.softmax(1).roll(1, 0) * x.softmax(1), id="neighbouring_row"),
        pytest.param(lambda x: x.softmax(1).t() + x.softmax(1), id="transposed"),
        pytest.param(lambda x: x.copy_(x.t().sum(1, keepdim=True) + x), id="input_overwritten"),
        pytest.param(lambda x: (y := x @ x) - y.sum(0)[:, None], id="product_overwritten"),
        pytest.param(lambda x: x[3:].copy_(x[:-3].clone()), id="shifted_copy"),
    ],
)
def test_nests_that_read_across_rows_see_all_of_them(check, function):
    check(function, torch.randn(32, 32), rtol=1e-4, atol=1e-4)


def test_a_temporary_is_read_after_its_update(check):
    def function(x, y):
        t = x.exp()
        t[torch.arange(0, 16, 2)] = y
        return (t * x).softmax(-1)

    check(function, torch.randn(16, 48), torch.randn(8, 48))


def test_an_output_takes_the_memory_of_a_product_that_ends_there(check, dumped):
    check(lambda x: (x @ x).relu(), torch.randn(8, 8), options={"products": "library"})
    (text,) = dumped()
    assert parameters(text) == ["inout"]


def test_a_product_that_is_needed_later_is_kept(check):
    check(lambda x: (y := x @ x).relu() @ y, torch.randn(8, 8))


def test_a_concatenation_is_one_buffer_with_its_parts(check, dumped):
    def function(x, y):
        inner = torch.cat([x.exp(), y @ y], 1)
        whole = torch.cat([inner, inner.sum(0, keepdim=True)])
        return whole, whole.flip(0)

    check(function, torch.randn(9, 20), torch.randn(9, 9), rtol=1e-4, atol=1e-4)
    assert "inout" in parameters("".join(dumped()))


def test_a_concatenation_fuses_into_its_reader(check, dumped):
    check(lambda x: x + torch.cat([-x[:, 8:], x[:, :8]], 1), torch.randn(5, 16))
    (text,) = dumped()
    assert parameters(text) == ["in", "out"]
    assert "local" not in text


def test_assignments_to_slices_write_those_slices_only(check, dumped):
    def function(x):
        y = x.new_zeros(20, 30, 2)
        for side in range(2):
            y[1:, :, side] = (x[side : 19 + side] * 2).tanh()
        return y

    check(function, torch.randn(20, 30))
    (text,) = dumped()
    assert " if " not in text
    assert "local" not in text


def test_a_view_may_reach_past_its_input(check):
    check(lambda x: x.as_strided((40,), (1,)) * 2, torch.randn(40)[:3])


def test_like_layers_share_their_kernel(check, dumped):
    def function(x, weight):
        for _ in range(3):
            x = F.gelu(x @ weight)
        return x

    check(function, torch.randn(4, 16), torch.randn(16, 16) / 4)
    assert len(dumped()) == 1


def test_a_chain_of_reshapes_keeps_its_indices_short(check, dumped):
    def function(x):
        for _ in range(6):
            x = x.t().reshape(x.shape).roll(5) + 1
        return x

    check(function, torch.randn(24, 34))
    assert max(len(re.findall("//|%", nest)) for nest in "".join(dumped()).split("for ")) < 20
