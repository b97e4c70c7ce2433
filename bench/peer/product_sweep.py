#!/usr/bin/env python3
"""Times generated matrix products beside PyTorch's library call, over seeded shapes from 1 to 4,096.

Both sides go through torch.compile, so they pay the same for a call. Each error is against a float64 product.
"""

import argparse
import random
import statistics
import time
import types

import torch
from versus import keep_freed_memory, seconds_per_call

MOST_TERMS = 2**33


def draw_size(draw: random.Random) -> int:
    return 2 ** draw.randint(0, 12) if draw.random() < 0.5 else round(2 ** draw.uniform(0, 12)) | 1


def product(a, b):
    return a @ b


def measure(draw: random.Random, options: argparse.Namespace) -> tuple[str, float, float, float]:
    m = k = n = MOST_TERMS
    while m * k * n > MOST_TERMS:
        m, k, n = (min(draw_size(draw), 4096) for _ in range(3))
    layout = draw.choice(["nn", "nt", "nt", "tn"])
    dtype = getattr(torch, options.dtype)
    a = torch.randn(m, k, dtype=dtype) if layout[0] == "n" else torch.randn(k, m, dtype=dtype).T
    b = torch.randn(k, n, dtype=dtype) if layout[1] == "n" else torch.randn(n, k, dtype=dtype).T
    exact = a[:64].double() @ b.double()
    torch.compiler.reset()
    runs, errors = [], []
    for side in ("library", options.products):
        # Dynamo keeps its compiled frames by code object, so each side gets its own.
        own = types.FunctionType(product.__code__.replace(), globals())
        settings = {"products": side, "target": options.target}
        compiled = torch.compile(own, backend="lanewise", dynamic=options.dynamic, options=settings)
        start = time.perf_counter()
        errors.append(float((compiled(a, b)[:64] - exact).norm() / exact.norm()))
        first_call = time.perf_counter() - start
        runs.append(lambda compiled=compiled: compiled(a, b))
    calls = max(1, round(0.003 / seconds_per_call(runs[0], 2)))
    rounds = [[seconds_per_call(run, calls) for run in runs] for _ in range(7 if calls > 1 else 3)]
    speedup = statistics.median(library / own for library, own in rounds)
    # A few terms can be added with no error at all.
    error = errors[1] / max(errors[0], torch.finfo(dtype).eps / 2)
    line = f"{layout} {m:5} x {k:5} x {n:5} {min(own for _, own in rounds) * 1e6:10.1f} us {speedup:6.2f}x"
    return f"{line}   error {error:.2f}x", speedup, error, first_call


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--dynamic", action="store_true")
    parser.add_argument("--products", default="auto", choices=["auto", "generated"])
    parser.add_argument("--target", default="native")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    torch.set_grad_enabled(False)
    keep_freed_memory()
    rows = []
    for seed in range(options.first, options.first + options.count):
        rows.append(measure(random.Random(seed), options))
        print(f"{seed:4} {rows[-1][0]}", flush=True)
    _, speedups, errors, first_calls = zip(*rows, strict=True)
    print(f"geomean {statistics.geometric_mean(speedups):.2f}x, worst {min(speedups):.2f}x, ", end="")
    print(f"worst error {max(errors):.2f}x, median first call {statistics.median(first_calls):.2f} s")


if __name__ == "__main__":
    main()
