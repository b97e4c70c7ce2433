#!/usr/bin/env python3
"""Times a large product beside the core's peak, and one row against huge weights beside the read bandwidth.

Each share is the median over interleaved rounds, on one thread.
"""

import argparse
from pathlib import Path

import lanewise
import timing
import torch

PRODUCT = """kernel product(in a: f32[{m}, {k}], in b: {type}[{n}, {k}], out c: f32[{m}, {n}]) {{
  for i < {m}, j < {n} {{ for p < {k} {{ s = reduce_dot(a[i, p], f32(b[j, p])) }}; c[i, j] = s }}
}}"""
READ = "kernel read(size n, in x: i32[n], out y: i32[1]) { for i < n { s = reduce_xor(x[i]) }; y[0] = s }"
# Twelve sums of products of two values that stay in registers.
SUMS = 12
PEAK = f"""kernel peak(size n, in x: f32[{SUMS + 1}, 16], out y: f32[{SUMS}, 16]) {{
  for j < LANES {{
    for p < n {{ {"; ".join(f"s{i} = reduce_dot(x[{i % 2}, j], x[2, j])" for i in range(SUMS))} }}
    {"; ".join(f"y[{i}, j] = s{i}" for i in range(SUMS))}
  }}
}}"""


def compare(name: str, run, limit, work: float, unit: str, count: int) -> timing.Row:
    """`limit` does as much work as `run`, as fast as the machine can."""
    rounds = timing.interleaved({"lanewise": run, "limit": limit}, count)
    rate, most = (work / timing.microseconds(rounds, each) / 1e3 for each in rounds)
    print(
        f"{name:36} {rate:6.1f} of {most:6.1f} {unit}   {timing.speedup(rounds, 'lanewise', ['limit']):.0%}", flush=True
    )
    return {"name": name, "family": "limits", "rounds": rounds, "limit": f"{most:.0f} {unit}"}


def main() -> None:
    has_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="avx512" if has_avx512 else "avx2", choices=["avx2", "avx512"])
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()
    rows = []
    lanes = 16 if options.target == "avx512" else 8

    def compiled(text: str, schedule: str | None = None):
        return lanewise.compile(text, schedule=schedule, target=options.target, threads=1)

    def product(m: int, n: int, k: int, type: str = "f32", is_constant: bool = False):
        a, b, c = torch.randn(m, k), torch.randn(n, k).to(torch.int8 if type == "i8" else None), torch.empty(m, n)
        kernel = compiled(PRODUCT.format(m=m, n=n, k=k, type=type))
        if is_constant:
            bound = kernel.bind(b=b)
            return lambda: bound(a, c), b
        return lambda: kernel(a, b, c), b

    peak = compiled(PEAK.replace("LANES", str(lanes)), f"schedule exactly {{ vectorize j lanes {lanes} }}")
    x, y = torch.randn(SUMS + 1, 16), torch.empty(SUMS, 16)
    for size, is_constant in ((1024, False), (1024, True), (2048, False), (2048, True)):
        name, steps = f"{size} cubed{', packed ahead' * is_constant}", size**3 // (SUMS * lanes)
        run, _ = product(size, size, size, is_constant=is_constant)
        rows.append(compare(name, run, lambda steps=steps: peak(x, y, n=steps), 2 * size**3, "GFLOP/s", options.rounds))

    read, checksum = compiled(READ), torch.empty(1, dtype=torch.int32)
    for type, columns in (("f32", 2**15), ("i8", 2**17)):
        run, weights = product(1, columns, 4096, type)
        words = weights.view(-1).view(torch.int32)
        name = f"one row by 512 MiB of {type}"
        rows.append(
            compare(name, run, lambda words=words: read(words, checksum), weights.nbytes, "GB/s", options.rounds)
        )
    timing.save(rows, options.json)


if __name__ == "__main__":
    main()
