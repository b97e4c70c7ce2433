#!/usr/bin/env python3
"""Time a torch.compile backend beside Inductor and eager PyTorch on a file of workloads, after checking the results.

    versus.py [--workloads FILE] [--backend lanewise] [--threads 1] [--family index] [NAME ...]

A speed-up is the median, over interleaved rounds, of Inductor's time over the backend's.
`--backend eager` measures uncompiled PyTorch instead. `copy` is the time of a compiled call that only
moves as many bytes as the arguments and results hold: about the limit, where memory is the bound.
"""

import functools

import timing
import torch
from pytorch import as_tuple, require_vectorized_inductor, set_up
from registry import chosen, parser_for

RANDOM_OUTPUT = {"dropout_add"}  # compiled generators draw other numbers than eager does


def plain_copy(tensors):
    source = torch.ones(sum(tensor.nbytes for tensor in tensors) // 8)
    compiled = torch.compile(lambda x: x.clone(), dynamic=False)
    compiled(source)
    return lambda: compiled(source)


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
    runs = {"eager": functools.partial(function, *copies())}
    first_call_s = []
    for which in ("inductor", backend):
        compiled = function if which == "eager" else torch.compile(function, backend=which, dynamic=dynamic)
        torch.manual_seed(1)
        result, seconds = timing.timed(functools.partial(compiled, *copies()))
        first_call_s.append(seconds)
        if which == "eager":
            continue
        if name in RANDOM_OUTPUT and which == "inductor":
            expected = result
        torch.testing.assert_close(result, expected, **tolerance(expected))
        runs[which] = functools.partial(compiled, *copies())
    runs["copy"] = plain_copy([*arguments, *as_tuple(expected)])
    times = timing.interleaved(runs, rounds, time_slice=0.01)
    return {**timing.summary(times, backend), "first_call_s": first_call_s, "rounds": times}


def main():
    parser = parser_for(__doc__, "workloads.py", rounds=15)
    parser.add_argument("--backend", default="lanewise")
    parser.add_argument("--dynamic", action="store_true", help="compile both sides for symbolic sizes")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()

    workloads = chosen(parser, options)
    set_up(options.threads)
    require_vectorized_inductor()
    rows = []
    for name, (family, build) in workloads.items():
        row = measure(name, build, options.backend, options.rounds, options.dynamic)
        rows.append({"name": name, "family": family, **row})
        print(
            f"{name:24} inductor {row['inductor_us']:9.1f} us   {options.backend} "
            f"{row['backend_us']:9.1f} us   copy {row['copy_us']:7.1f} us   {row['speedup']:6.2f}x",
            flush=True,
        )
    timing.save(rows, options.json)
    timing.print_means(rows, options.backend, ["inductor"])


if __name__ == "__main__":
    main()
