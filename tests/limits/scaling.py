"""Measures how compile time and memory grow with the size of a kernel, for several shapes of kernel.

Each stage is a run of `lanewise emit` that stops there, so its figures include the stages before it.
"""

import argparse
import os
import resource
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

CPU_SECONDS = 60
MEMORY_BYTES = 4 << 30
STAGES = {
    "normalize": ["--after", "normalize"],
    "passes": ["--format", "ir"],
    "C++": ["--format", "cpp"],
    "machine": ["--format", "asm"],
}


def kernel(lines: Iterable[str], rows: int = 1) -> str:
    body = "\n".join(lines)
    return f"kernel k(size n, in x: f32[n], in ids: i64[n], out y: f32[{rows}, n]) {{\n{body}\n}}\n"


def recurrence(first: str, step: str, count: int, result: str = "{v}") -> str:
    """A loop that applies `step` to {v}, the value before, and {u}, the one before that. {k} counts the steps."""
    steps = (f"v{k} = " + step.format(v=f"v{k - 1}", u=f"v{max(k - 2, 0)}", k=k) for k in range(1, count + 1))
    return kernel(["for i < n {", f"v0 = {first}", *steps, "y[i] = " + result.format(v=f"v{count}"), "}"])


def chain(operations: int) -> str:
    return recurrence("x[i]", "{v} * 0.5 + {k}.0", operations // 2)


def shared(operations: int) -> str:
    return recurrence("x[i]", "({v} + {u}) * ({v} - {u})", operations // 3)


def indices(operations: int) -> str:
    return recurrence("i", "({v} * 3 + {u} // 2 + {k}) % 1021", operations // 5, "x[{v}]")


def shared_indices(operations: int) -> str:
    return recurrence("i", "min({v} + {u}, n) - max({v}, {k})", operations // 4, "x[{v}]")


def lazy_loads(operations: int) -> str:
    return recurrence("ids[i]", "if {v} > {k} {{ ids[{u}] }} else {{ {v} + {u} }}", operations // 4, "f32({v})")


def statements(operations: int) -> str:
    count = operations // 5
    return kernel(["for i < n {", *(f"y[{k}, i] = x[i] * {k}.5 + 1.0" for k in range(count)), "}"], count)


def stencil(operations: int) -> str:
    return recurrence("x[i]", "{v} + x[min(i + {k}, n - 1)]", operations // 4)


def nests(operations: int) -> str:
    count = operations // 10
    nest = "for i < n {{ y[{k}, i] = max(x[i] * {k}.5 + 1.0, 0.0) * x[n - 1 - i] }}"
    return kernel((nest.format(k=k) for k in range(count)), count)


def reductions(operations: int) -> str:
    count = operations // 10
    nest = "for i < n {{ s{k} = reduce_sum(abs(x[i] - {k}.5)) }}\nfor i < n {{ y[{k}, i] = x[i] / s{k} }}"
    return kernel((nest.format(k=k) for k in range(count)), count)


def temporaries(operations: int) -> str:
    """A chain of locals, of which every other one can be computed in place."""
    count = operations // 10
    steps = (
        f"for i < n {{ t{k}[i] = t{k - 1}[{'i' if k % 2 else 'n - 1 - i'}] * s{k - 1}; s{k} = reduce_max(t{k}[i]) }}"
        for k in range(1, count + 1)
    )
    first = "for i < n { t0[i] = x[i]; s0 = reduce_max(x[i]) }"
    last = f"for i < n {{ y[i] = t{count}[i] * s{count} }}"
    return kernel([*(f"local t{k}: f32[n]" for k in range(count + 1)), first, *steps, last])


def branches(operations: int) -> str:
    depth = 20
    count = operations // (5 * depth)
    towers = (
        "".join(f"if x[i] > {k}.{level:02} {{\ny[{k}, i] = x[i] + {level}.0\n" for level in range(depth)) + "}" * depth
        for k in range(count)
    )
    return kernel(["for i < n {", *towers, "}"], count)


def buffers(operations: int) -> str:
    count = operations // 10
    parameters = "".join(f"size n{k}, in x{k}: f32[n{k}], " for k in range(count))
    body = "\n".join(f"y[{k}] = x{k}[n{k} - 1] * 0.5" for k in range(count))
    return f"kernel k({parameters}out y: f32[{count}]) {{\n{body}\n}}\n"


LOOP_BODIES = (chain, shared, indices, shared_indices, lazy_loads, statements, stencil, branches)
SHAPES: dict[str, Callable[[int], str]] = {
    shape.__name__: shape for shape in (*LOOP_BODIES, nests, reductions, buffers, temporaries)
}


def measure(command: list[str], cpu_seconds: int) -> str | None:
    """CPU time and peak memory, or nothing if the command failed or ran into a cap."""

    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))

    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, preexec_fn=cap)
    _, child.returncode, usage = os.wait4(child.pid, 0)
    return None if child.returncode else f"{usage.ru_utime + usage.ru_stime:.2f} s, {usage.ru_maxrss // 1024} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=list(SHAPES), help=f"of: {', '.join(SHAPES)}")
    parser.add_argument("--program", default="build/bin/lanewise")
    parser.add_argument("--operations", nargs="+", type=int, default=[200, 2_000, 20_000])
    parser.add_argument("--stages", nargs="+", choices=list(STAGES), default=list(STAGES))
    parser.add_argument("--cpu-seconds", type=int, default=CPU_SECONDS, help="the cap on each run")
    parser.add_argument("--keep", type=Path, help="a folder to leave the kernels in")
    options = parser.parse_args()

    print("| shape | operations |", " | ".join(options.stages), "|")
    print("|---" * (2 + len(options.stages)) + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for shape in options.shapes:
            for operations in options.operations:
                file = (options.keep or Path(scratch)) / f"{shape}_{operations}.loop"
                file.write_text(SHAPES[shape](operations))
                cells = []
                for stage in options.stages:
                    cell = measure([options.program, "emit", str(file), *STAGES[stage]], options.cpu_seconds)
                    cells.append(cell or "failed, or over the cap")
                    if cell is None:
                        break
                print(f"| {shape} | {operations:,} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
