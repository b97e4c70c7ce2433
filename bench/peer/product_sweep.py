#!/usr/bin/env python3
"""Times generated matrix products beside PyTorch's library call, over seeded shapes from 1 to 4,096.

Both sides go through torch.compile, so they pay the same for a call. Each error is against a float64 product.
"""

import argparse
import random
from pathlib import Path

import timing
import torch
from pytorch import own_copy, set_up

MOST_TERMS = 2**33


def draw_size(draw: random.Random) -> int:
    return 2 ** draw.randint(0, 12) if draw.random() < 0.5 else round(2 ** draw.uniform(0, 12)) | 1


def product(a, b):
    return a @ b


def measure(draw: random.Random, options: argparse.Namespace) -> timing.Row:
    m = k = n = MOST_TERMS
    while m * k * n > MOST_TERMS:
        m, k, n = (min(draw_size(draw), 4096) for _ in range(3))
    layout = draw.choice(["nn", "nt", "nt", "tn"])
    dtype = getattr(torch, options.dtype)
    a = torch.randn(m, k, dtype=dtype) if layout[0] == "n" else torch.randn(k, m, dtype=dtype).T
    b = torch.randn(k, n, dtype=dtype) if layout[1] == "n" else torch.randn(n, k, dtype=dtype).T
    exact = a[:64].double() @ b.double()
    torch.compiler.reset()
    runs, errors = {}, {}
    for name, side in (("library", "library"), ("lanewise", options.products)):
        settings = {"products": side, "target": options.target}
        compiled = torch.compile(own_copy(product), backend="lanewise", dynamic=options.dynamic, options=settings)
        runs[name] = lambda compiled=compiled: compiled(a, b)
        errors[name] = float((runs[name]()[:64] - exact).norm() / exact.norm())
    rounds = timing.interleaved(runs, 7 if m * k * n < 2**27 else 3, time_slice=0.003)
    # A few terms can be added with no error at all.
    error = errors["lanewise"] / max(errors["library"], torch.finfo(dtype).eps / 2)
    return {"name": f"{layout} {m} x {k} x {n}", "family": "sweep", "rounds": rounds, "error": error}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--dynamic", action="store_true")
    parser.add_argument("--products", default="auto", choices=["auto", "generated"])
    parser.add_argument("--target", default="native")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()
    set_up(options.threads)
    rows = []
    for seed in range(options.first, options.first + options.count):
        rows.append(row := measure(random.Random(seed), options))
        speedup = timing.speedup(row["rounds"], "lanewise", ["library"])
        print(
            f"{seed:4} {row['name']:24} {speedup:6.2f}x   error {row['error']:.2f}x   {timing.describe(row['rounds'])}"
        )
    timing.save(rows, options.json)
    timing.print_means(rows, "lanewise", ["library"])


if __name__ == "__main__":
    main()
