#!/usr/bin/env python3
"""Time torch.compile backends side by side on a file of workloads, after checking their results.

    versus.py [--workloads FILE] [--backend lanewise] [--threads 1] [--family index] [NAME ...]

A speed-up is the median, over interleaved rounds, of Inductor's time over the backend's.
`--backend eager` measures uncompiled PyTorch instead. `copy` is the time of a compiled call that only
moves as many bytes as the arguments and results hold: about the limit, where memory is the bound.
The last lines give the geometric mean and the worst case of each family; --json writes every row.
"""

import argparse
import ctypes
import json
import pathlib
import runpy
import statistics
import sys
import time

import torch

RANDOM_OUTPUT = {"dropout_add"}  # compiled generators draw other numbers than eager does


def require_vectorized_inductor():
    """Inductor falls back to scalar code, silently, when its probe library fails to load."""
    from torch._inductor import config, cpu_vec_isa

    sleef = pathlib.Path(sys.prefix, "lib", "libsleef.so")
    if sleef.exists():  # conda-forge's PyTorch keeps Sleef apart, where the probe misses it
        ctypes.CDLL(str(sleef), mode=ctypes.RTLD_GLOBAL)
        config.cpp.vec_isa_ok = True
    if not cpu_vec_isa.pick_vec_isa():
        sys.exit("Inductor found no vector ISA: a comparison with it would mean nothing")


def keep_freed_memory():
    """Otherwise glibc returns large outputs to the system, and page faults are what gets timed."""
    trim_threshold, mmap_threshold = -1, -3
    ctypes.CDLL(None).mallopt(trim_threshold, 1 << 30)
    ctypes.CDLL(None).mallopt(mmap_threshold, 32 << 20)


def plain_copy(tensors):
    source = torch.ones(sum(tensor.nbytes for tensor in tensors) // 8)
    compiled = torch.compile(lambda x: x.clone(), dynamic=False)
    compiled(source)
    return lambda: compiled(source)


def as_tuple(result):
    return result if isinstance(result, tuple) else (result,)


def seconds_per_call(run, calls):
    start = time.perf_counter()
    for _ in range(calls):
        run()
    return (time.perf_counter() - start) / calls


def tolerance(expected):
    first = as_tuple(expected)[0]
    if not first.is_floating_point():
        return {"rtol": 0, "atol": 0}
    bound = 2e-2 if first.element_size() == 2 else 1e-4
    return {"rtol": bound, "atol": bound}


def measure(name, build, backend, rounds, dynamic):
    torch.manual_seed(0)
    function, arguments = build()
    torch.compiler.reset()

    def copies():
        return [argument.clone() for argument in arguments]

    expected = function(*copies())
    runs, first_call = [], []
    for which in ("inductor", backend):
        compiled = function if which == "eager" else torch.compile(function, backend=which, dynamic=dynamic)
        torch.manual_seed(1)
        start = time.perf_counter()
        result = compiled(*copies())
        first_call.append(time.perf_counter() - start)
        if name in RANDOM_OUTPUT and which == "inductor":
            expected = result
        if name not in RANDOM_OUTPUT or which != "eager":
            torch.testing.assert_close(result, expected, **tolerance(expected))
        own = copies()
        runs.append(lambda compiled=compiled, own=own: compiled(*own))
    runs.append(plain_copy([*arguments, *as_tuple(expected)]))

    calls = [max(1, round(0.01 / seconds_per_call(run, 3))) for run in runs]
    times = [[seconds_per_call(run, n) for run, n in zip(runs, calls, strict=True)] for _ in range(rounds)]
    return {
        "inductor_us": statistics.median(peer for peer, _, _ in times) * 1e6,
        "backend_us": statistics.median(own for _, own, _ in times) * 1e6,
        "copy_us": statistics.median(copy for _, _, copy in times) * 1e6,
        "speedup": statistics.median(peer / own for peer, own, _ in times),
        "first_call_s": first_call,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--workloads", default=str(pathlib.Path(__file__).with_name("workloads.py")))
    parser.add_argument("--backend", default="lanewise")
    parser.add_argument("--family")
    parser.add_argument("--dynamic", action="store_true", help="compile both sides for symbolic sizes")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--json", type=pathlib.Path)
    options = parser.parse_args()

    workloads = runpy.run_path(options.workloads)["WORKLOADS"]
    if unknown := [name for name in options.names if name not in workloads]:
        parser.error(f"there is no workload '{unknown[0]}'; the choices are: {', '.join(workloads)}")
    chosen = [name for name in options.names or workloads if options.family in (None, workloads[name][0])]
    if not chosen:
        parser.error(f"none of these workloads is of the family '{options.family}'")
    if options.json:
        options.json.parent.mkdir(parents=True, exist_ok=True)

    torch.set_num_threads(options.threads)
    torch.set_grad_enabled(False)
    require_vectorized_inductor()
    keep_freed_memory()
    rows = []
    for name in chosen:
        family, build = workloads[name]
        row = {"name": name, "family": family}
        row |= measure(name, build, options.backend, options.rounds, options.dynamic)
        rows.append(row)
        print(
            f"{name:24} inductor {row['inductor_us']:9.1f} us   {options.backend} "
            f"{row['backend_us']:9.1f} us   copy {row['copy_us']:7.1f} us   {row['speedup']:6.2f}x",
            flush=True,
        )
    if options.json:
        options.json.write_text(json.dumps(rows, indent=1))
    for family in sorted({row["family"] for row in rows}):
        speedups = [row["speedup"] for row in rows if row["family"] == family]
        print(f"{family}: geomean {statistics.geometric_mean(speedups):.2f}x, worst {min(speedups):.2f}x")


if __name__ == "__main__":
    main()
