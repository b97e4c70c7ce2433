"""What a program can call, beside `torch` and `F`. `table` is an input, so no compiler can fold these values."""

import torch

TABLE_LENGTH = 61


def picks(table, shape, n):
    """Indices below n, with repeats."""
    count = 1
    for extent in shape:
        count = count * extent
    return (table[torch.arange(count) % TABLE_LENGTH] % n).reshape(shape)


def distinct(table, count, n):
    """Indices below n, without repeats if there are at most n."""
    return (torch.arange(count) + table[0]) % n


def weights(table, shape, like):
    """-1, 0 and 1, in the type of `like`."""
    return (picks(table, shape, 3) - 1).to(like.dtype)


NAMES = {"torch": torch, "F": torch.nn.functional, "picks": picks, "distinct": distinct, "weights": weights}
