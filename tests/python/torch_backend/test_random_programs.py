"""Seeded programs that mix reductions, views, products and updates, to stress the sharing of loops and memory."""

import os
import random

import pytest
import torch

SIZE = 16


def assigned(a, b):
    c = a.clone()
    c[1:, ::2] = b[:-1, 1::2]
    c[:, 3] = b[5]
    c[2:9] += a[:7]
    return c


def scattered(a, b):
    return a.index_add(0, torch.arange(SIZE) * 6 % SIZE, b)


STEPS = [
    lambda a, b: (a + b).tanh(),
    lambda a, b: a.softmax(1) * b,
    lambda a, b: a.softmax(0) - b,
    lambda a, b: a - b.mean(1, keepdim=True),
    lambda a, b: a - b.amax(1),
    lambda a, b: a / (1 + b.var(1, keepdim=True)),
    lambda a, b: a + b.mean(),
    lambda a, b: a.t() + b.sigmoid(),
    lambda a, b: a.roll(1, 0) * b.flip(1).sigmoid(),
    lambda a, b: a @ b / SIZE,
    lambda a, b: torch.cat([a[:, :5].exp(), b[:, 5:]], 1).clamp(max=3),
    lambda a, b: torch.cat([a[7:], b[:7].sigmoid()]),
    lambda a, b: a.mul_(b.sigmoid()),
    lambda a, b: a.copy_(b.t().softmax(1)),
    assigned,
    scattered,
]


@pytest.mark.parametrize("seed", range(int(os.environ.get("LANEWISE_TEST_PROGRAMS", "12"))))
def test_a_random_program_matches_eager(check, seed):
    draw = random.Random(seed)
    program = [(draw.choice(STEPS), -draw.choice([1, 1, 2]), -draw.randint(1, 3)) for _ in range(6)]

    def function(*inputs):
        values = list(inputs)
        for step, first, second in program:
            values.append(step(values[first], values[second]))
        return values[-1], values[-2 - seed % 4]

    check(function, *(torch.randn(SIZE, SIZE, dtype=torch.float64) for _ in range(3)))
