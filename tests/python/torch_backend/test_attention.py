"""Attention in its three spellings: PyTorch's operator, `flex_attention`, and written out."""

import logging
import math
import os
import re

import lanewise
import pytest
import torch
from lanewise.torch import counters
from lanewise.torch._lowerings.attention import reason_for_library_gradients
from torch.nn.attention.flex_attention import AuxRequest, BlockMask, create_block_mask, flex_attention
from torch.nn.functional import scaled_dot_product_attention as attention
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.common_modules import module_db

pytestmark = pytest.mark.filterwarnings("ignore:flex_attention called without torch.compile")
# A step through PyTorch's own samples. `LANEWISE_TEST_COUNT` takes them all.
SAMPLE_STEP = 1 if "LANEWISE_TEST_COUNT" in os.environ else 100


def heads(queries, keys=None, count=2, width=16):
    return [torch.randn(1, count, length, width) for length in (queries, keys or queries, keys or queries)]


def written_out(q, k, v):
    at = torch.arange(q.shape[2])
    return (torch.tanh(q @ k.mT) - (at - at[:, None]).abs() / 8).softmax(-1) @ v


def largest_local(text):
    locals_ = re.findall(r"local \w+: \w+\[([\d, ]+)\]", lanewise.emit(text, "ir", bounds="trusted"))
    return max(math.prod(map(int, extents.split(","))) for extents in locals_)


@pytest.mark.parametrize("function", [attention, written_out, flex_attention])
def test_scores_are_kept_for_a_block_of_queries_only(check, dumped, function):
    check(function, *heads(700), options={"products": "generated"})
    (kernel,) = dumped()
    assert largest_local(kernel) <= 64 * 700
    assert lanewise.emit(kernel, "schedule", bounds="trusted").count("stays in registers") >= 2


def test_a_causal_block_skips_the_keys_after_it(check, dumped):
    q, k, v = heads(200)
    compiled = check(lambda *x: attention(*x, is_causal=True), q, k, v)
    assert re.search(r"distribute i .*widen .*peel", lanewise.emit(dumped()[0], "schedule", bounds="trusted"))
    k[:, :, 150:] = v[:, :, 150:] = math.nan
    torch.testing.assert_close(
        compiled(q, k, v)[:, :, :150], attention(*(x[:, :, :150] for x in (q, k, v)), is_causal=True)
    )


def test_keys_that_a_mask_leaves_out_at_the_ends_are_not_read(check):
    (q, k, v), keeps = heads(40, 100), (torch.arange(100) >= 10) & (torch.arange(100) < 80)
    compiled = check(lambda q, k, v, mask: attention(q, k, v, mask), q, k, v, keeps[None])
    right = attention(q, k, v, keeps[None])
    k[:, :, ~keeps] = v[:, :, ~keeps] = math.nan
    torch.testing.assert_close(compiled(q, k, v, keeps[None]), right)


def test_rows_that_are_masked_whole_give_what_eager_gives(check):
    mask = torch.randn(20, 70)
    mask[3], mask[4], mask[5, :-1], mask[6, 9], mask[7, 9] = -math.inf, torch.finfo().min, -math.inf, math.nan, math.inf
    mask[8, :40], mask[8, 40:] = -math.inf, torch.finfo().min
    check(lambda q, k, v, mask: attention(q, k, v, mask), *heads(20, 70), mask)


def test_the_option_keeps_the_library_call(library_attention, caplog):
    operands = heads(20)
    with caplog.at_level(logging.INFO, "lanewise.torch"):
        result = torch.compile(attention, backend="lanewise", options={"products": "library"})(*operands)
    torch.testing.assert_close(result, attention(*operands))
    assert library_attention
    assert "attention of 20 queries and 20 keys stays a library call" in caplog.text


def test_dropout_and_its_gradients_draw_the_same_mask():
    q, k, _ = heads(32, width=32, count=1)
    v = torch.eye(32)[None, None].requires_grad_()
    weights = torch.compile(lambda *x: attention(*x, dropout_p=0.5), backend="lanewise")(q.requires_grad_(), k, v)
    right = 2 * (q @ k.mT / math.sqrt(32)).softmax(-1) * (weights.detach() != 0) @ v
    assert 0.4 < (weights == 0).float().mean() < 0.6
    torch.testing.assert_close(weights, right)
    slope = torch.randn_like(right)
    torch.testing.assert_close(*(torch.autograd.grad(y, (q, v), slope) for y in (weights, right)))


def test_what_lies_between_two_products_may_be_read_later_too(check):
    def function(q, k, v, other):
        weights = (q @ k.mT).softmax(-1)
        doubled = (other * 2).cumsum(-1)
        return weights @ (v + 1), (q @ k.mT).relu().softmax(-1) @ doubled, weights

    check(function, *heads(40), torch.randn(1, 2, 40, 16), options={"products": "generated"})


def test_flex_attention_reads_captured_tensors_and_gives_its_statistics(check):
    documents, bias = torch.arange(150) // 40, torch.randn(2, 150, 150)
    blocks = create_block_mask(
        lambda b, h, i, j: (documents[i] == documents[j]) & (i != 7), None, None, 150, 150, "cpu", 32
    )

    def function(q, k, v, slopes):
        def score_mod(score, b, h, i, j):
            for _ in range(25):
                score = score + 0.01 * torch.sin(score)
            return score * slopes[h] + bias[h][i, j] + torch.tensor(0.5)

        result, extra = flex_attention(q, k, v, score_mod, blocks, return_aux=AuxRequest(lse=True))
        return result + 1, extra.lse

    q, k, _ = heads(150)
    check(function, q, k, torch.randn(1, 2, 150, 24), torch.rand(2), rtol=1e-4, atol=1e-4)


def test_flex_attention_takes_only_the_listed_blocks():
    counts, indices = torch.tensor([[[2, 0, 1]]]).int(), torch.tensor([[[[2, 0, 1], [0, 1, 2], [1, 0, 2]]]]).int()
    blocks, operands = BlockMask.from_kv_blocks(counts, indices, BLOCK_SIZE=16), heads(48)
    keeps = torch.tensor([[1, 0, 1], [0, 0, 0], [0, 1, 0]]).kron(torch.ones(16, 16)).bool()
    compiled = torch.compile(flex_attention, backend="lanewise")
    torch.testing.assert_close(compiled(*operands, block_mask=blocks), attention(*operands, keeps))
    blocks.kv_indices[0, 0, 0, 0] = 3
    with pytest.raises(RuntimeError, match="index 3"):
        compiled(*operands, block_mask=blocks)


@pytest.mark.parametrize("needs_a_gradient", [False, True])
def test_flex_attention_that_cannot_be_generated_runs_as_eager(needs_a_gradient, caplog):
    table, before = torch.randn(20, 30, requires_grad=needs_a_gradient), counters()["fallbacks"]

    def function(*operands):
        return flex_attention(
            *operands, lambda s, b, h, i, j: s + (table[i, j] if needs_a_gradient else table[i].sum() * j)
        )

    operands = heads(20)
    torch.testing.assert_close(torch.compile(function, backend="lanewise")(*operands), function(*operands))
    assert counters()["fallbacks"] == before + 1
    assert ("needs a gradient" if needs_a_gradient else "is not element-wise") in caplog.text


def assert_matches_eager(function, leaves):
    def outcome(call):
        result = call()
        result = result[0] if isinstance(result, tuple) else result
        slope = torch.linspace(-1, 1, result.numel()).view(result.shape)
        return result, torch.autograd.grad(result, leaves, slope, allow_unused=True, materialize_grads=True)

    torch.compiler.reset()
    compiled = torch.compile(function, backend="lanewise", options={"products": "generated"})
    torch.testing.assert_close(outcome(compiled), outcome(function), rtol=1e-3, atol=1e-3, equal_nan=True)


def test_pytorchs_samples_of_the_operator():
    (operator,) = (x for x in op_db if x.name == "nn.functional.scaled_dot_product_attention")
    samples = [x for x in operator.sample_inputs("cpu", torch.float32, True) if not x.kwargs.get("dropout_p")]
    assert samples
    for x in samples[::-SAMPLE_STEP]:
        assert_matches_eager(lambda x=x: attention(x.input, *x.args, **x.kwargs), [x.input, *x.args[:2]])


@pytest.mark.parametrize("kind", [torch.nn.MultiheadAttention, torch.nn.TransformerDecoderLayer])
def test_pytorchs_samples_of_modules(kind):
    (info,) = (x for x in module_db if x.module_cls is kind)
    samples = info.module_inputs_func(info, device="cpu", dtype=torch.float32, requires_grad=False, training=False)
    for sample in samples[::-SAMPLE_STEP]:
        module = kind(*sample.constructor_input.args, **sample.constructor_input.kwargs).eval()
        given = sample.forward_input
        assert_matches_eager(lambda m=module, x=given: m(*x.args, **x.kwargs), list(module.parameters()))


@pytest.mark.parametrize(
    ("dtype", "features", "is_generated"),
    [
        (torch.float32, {"avx2"}, False),
        (torch.float32, {"avx512_bw", "intel"}, False),
        (torch.float32, {"avx512_bw"}, True),
        (torch.bfloat16, {"avx2"}, True),
    ],
)
def test_unmasked_gradients_are_generated_where_the_librarys_products_are_slow(dtype, features, is_generated):
    assert (reason_for_library_gradients(dtype, frozenset(features)) is None) == is_generated
