"""Seeded random attention and its gradients against float64. `LANEWISE_TEST_COUNT=1000` runs that many."""

import math
import os
import random
from dataclasses import dataclass

import pytest
import torch
from lanewise.torch import counters
from torch.nn.attention.flex_attention import create_block_mask, flex_attention
from torch.nn.functional import scaled_dot_product_attention

CALLS_IN_A_GRAPH = 2
MODES = ["fused", "fused gradients", "flex", "written", "fused dynamic", "fused dynamic gradients", "flex dynamic"]
MODES += ["written dynamic"]
GRAPHS = -(-int(os.environ.get("LANEWISE_TEST_COUNT", CALLS_IN_A_GRAPH * len(MODES))) // CALLS_IN_A_GRAPH)
TOLERANCES = {torch.float32: 2e-5, torch.float64: 1e-12, torch.bfloat16: 2e-2, torch.float16: 3e-3}
PATTERNS = {
    "all": lambda b, h, i, j: j >= 0,
    "causal": lambda b, h, i, j: j <= i,
    "window": lambda b, h, i, j: (j <= i + 3) & (i - j < 20),
    "padded": lambda b, h, i, j: (j >= 5 * b) & (j < 70 - 9 * b),
    "documents": lambda b, h, i, j: i // 23 == j // 23,
    "scattered": lambda b, h, i, j: (i * 7 + j * 13 + h) % 5 < 2,
    "some rows": lambda b, h, i, j: (i % 3 != 1) & (j > i),
}
SCORE_MODS = {
    "none": lambda s, b, h, i, j: s,
    "capped": lambda s, b, h, i, j: 3 * torch.tanh(s / 3),
    "slopes": lambda s, b, h, i, j: s - (i - j).abs() * (h + 1) / 64,
}


@dataclass
class Call:
    dtype: torch.dtype
    batch: int
    heads: int
    group: int
    queries: int
    keys: int
    width: int
    scale: float | None
    pattern: str
    masks_by: str
    score_mod: str
    block: int
    is_transposed: bool

    def operands(self, growth):
        def tensor(heads, length):
            if self.is_transposed:
                return torch.randn(self.batch, length + growth, heads, self.width).to(self.dtype).transpose(1, 2)
            return torch.randn(self.batch, heads, length + growth, self.width).to(self.dtype)

        return [tensor(self.heads * self.group, self.queries), *(tensor(self.heads, self.keys) for _ in "kv")]

    def mask(self, mode, q, k):
        if "flex" in mode:
            return create_block_mask(PATTERNS[self.pattern], *q.shape[:3], k.shape[2], "cpu", self.block)
        keeps = torch.atleast_2d(PATTERNS[self.pattern](*positions(q, k)))
        if self.masks_by == "truths":
            return keeps
        least = -math.inf if self.masks_by == "infinity" else torch.finfo(self.dtype).min
        return torch.randn(keeps.shape).to(self.dtype).masked_fill(~keeps, least)

    def __call__(self, mode, q, k, v, mask):
        if "flex" in mode:
            return flex_attention(q, k, v, SCORE_MODS[self.score_mod], mask, self.scale, enable_gqa=True)
        if "written" in mode:
            return self.written_out(q, k, v, mask, self.score_mod)
        if self.pattern in ("all", "causal") and self.masks_by == "truths":
            mask = None
        is_causal = mask is None and self.pattern == "causal"
        return scaled_dot_product_attention(q, k, v, mask, is_causal=is_causal, scale=self.scale, enable_gqa=True)

    def written_out(self, q, k, v, mask, score_mod):
        k, v = (x.repeat_interleave(self.group, 1) for x in (k, v))
        scores = SCORE_MODS[score_mod](q @ k.mT * (self.scale or self.width**-0.5), *positions(q, k)).to(q.dtype)
        scores = scores.masked_fill(~mask, -math.inf) if mask.dtype is torch.bool else scores + mask
        return torch.ops.aten._safe_softmax(scores, -1) @ v

    def exact(self, mode, q, k, v, mask):
        mask = PATTERNS[self.pattern](*positions(q, k)) if "flex" in mode else mask
        return self.written_out(q, k, v, mask, "none" if "fused" in mode else self.score_mod)


def positions(q, k):
    sizes = (*q.shape[:3], k.shape[2])
    return [torch.arange(size).view(-1, *[1] * (3 - axis)) for axis, size in enumerate(sizes)]


def random_call(draw, mode):
    lengths = [1, 2, 7, 16, 33, 64, 65, 100, 130, 300]
    pattern = draw.choice(list(PATTERNS))
    # A row of nothing but the least number has weights that depend on the rounding, and eager's gradients are off.
    keeps_some = pattern == "all" or (pattern == "causal" and "written" not in mode)
    return Call(
        dtype=draw.choice([torch.float32] * 3 + [x for x in TOLERANCES if "flex" not in mode or x != torch.float64]),
        batch=draw.choice([1, 1, 2, 3]),
        heads=draw.choice([1, 2, 3]),
        group=draw.choice([1, 1, 2, 5]),
        queries=draw.choice(lengths),
        keys=draw.choice(lengths),
        width=draw.choice([1, 3, 8, 16, 20, 32, 64, 72]),
        scale=draw.choice([None, None, 0.1]),
        pattern=pattern,
        masks_by=draw.choice(["truths", "truths", "infinity", *["least"] * keeps_some]),
        score_mod=draw.choice(list(SCORE_MODS)),
        block=draw.choice([16, 40, 128]),
        is_transposed=draw.random() < 0.4,
    )


@pytest.mark.parametrize("seed", range(GRAPHS))
def test_random_attention_is_near_exact(seed, library_attention):
    draw, mode = random.Random(seed), MODES[seed % len(MODES)]
    calls, fallbacks = [random_call(draw, mode) for _ in range(CALLS_IN_A_GRAPH)], counters()["fallbacks"]

    @torch.compile(backend="lanewise", dynamic="dynamic" in mode, fullgraph=True, options={"products": "generated"})
    def compiled(operands, masks):
        return [call(mode, *given, mask) for call, given, mask in zip(calls, operands, masks, strict=True)]

    for growth in (0, 3)[: 1 + ("dynamic" in mode)]:
        operands = [[x.requires_grad_("gradients" in mode) for x in call.operands(growth)] for call in calls]
        masks = [call.mask(mode, q, k) for call, (q, k, _) in zip(calls, operands, strict=True)]
        results = compiled(operands, masks)
        slopes = [torch.randn_like(result) for result in results]
        if "gradients" in mode:
            torch.autograd.backward(results, slopes)
        for call, given, mask, result, slope in zip(calls, operands, masks, results, slopes, strict=True):
            wide = [x.detach().double().requires_grad_() for x in given]
            ours, exact = [result], [call.exact(mode, *wide, mask)]
            if "gradients" in mode:
                ours += [x.grad for x in given]
                exact += torch.autograd.grad(exact[0], wide, slope.double())
            for number, (x, right) in enumerate(zip(ours, exact, strict=True)):
                assert (x.shape, x.dtype) == (right.shape, call.dtype), call
                bound = TOLERANCES[call.dtype] * max(right.abs().max(), 2)
                assert (x - right).abs().max() <= bound, f"result {number} of {mode} {call}"
    assert not library_attention
    assert counters()["fallbacks"] == fallbacks
