#!/usr/bin/env python3
"""Measure the tables and the plot of docs/performance.md anew, and write them there.

Each run leaves NAME.json in the results folder, and a run whose file is already there is not repeated. `machine.txt`
there names the CPU and PyTorch, and is written if missing. Other runs of versus.py are reported too, if they are saved
as SUITE-MODE.json: SUITE is the file of workloads, and MODE is `1` or `2` (threads), `dynamic` or `eager`.
"""

import argparse
import importlib.metadata
import importlib.util
import json
import math
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import tables
import timing
from tables import ON_TWO_THREADS, OVER_INDUCTOR, Results

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[1]
_OPERATORS = "rivals.py --workloads operators.py"
SCRIPTS = {
    "networks-1": "rivals.py --family network --ours lanewise,lanewise-frozen,lanewise-exported --against all",
    "training-1": "rivals.py --family training",
    "networks-2": "rivals.py --family network --ours lanewise-exported --against all --threads 2",
    "generation": "generation.py",
    "workloads-1": "versus.py",
    "workloads-2": "versus.py --threads 2",
    "workloads-dynamic": "versus.py --dynamic",
    "more_workloads-1": "versus.py --workloads more_workloads.py",
    "more_dense-1": "versus.py --workloads more_dense.py",
    "operators-1": f"{_OPERATORS} --ours lanewise-frozen --against all",
    "operators-2": f"{_OPERATORS} --family product,convolution --ours lanewise-frozen --against all --threads 2",
    "operators-dynamic": f"{_OPERATORS} --family product,convolution,attention --dynamic",
    "sweep": "product_sweep.py",
    "limits": "product_limits.py",
    "twins": "twins.py",
    "models-1": "versus.py --workloads models.py --rounds 5",
}
RUNS = [*SCRIPTS, *(f"suite-{contest}" for contest in ("baseline", "bounds", "deterministic", "compile"))]
# Their first calls are reported, so they start with empty caches.
_COLD_RUNS = ("networks-1", "training-1")
_SUITE_PROGRAM = CHECKOUT / "build" / "bin" / "lanewise-bench"
_PACKAGES = {
    "rivals.py": ["transformers", "torchao", "onnxruntime", "onnxscript", "openvino"],
    "generation.py": ["transformers", "torchao"],
    "twins.py": ["numba", "halide"],
}


def missing_for(run: str) -> list[str]:
    if run not in SCRIPTS:
        return [] if _SUITE_PROGRAM.exists() else [str(_SUITE_PROGRAM)]
    return [name for name in _PACKAGES.get(SCRIPTS[run].split()[0], ()) if not importlib.util.find_spec(name)]


def measure(run: str, result: Path) -> bool:
    """Whether it succeeded. Only then is `result` written."""
    with tempfile.TemporaryDirectory(dir=result.parent) as scratch:
        written = Path(scratch, "result.json")
        if run in SCRIPTS:
            command = [sys.executable, *SCRIPTS[run].split(), "--json", written]
        else:
            command = [_SUITE_PROGRAM, f"--compare={run.removeprefix('suite-')}", f"--benchmark_out={written}"]
        caches = {"TORCHINDUCTOR_CACHE_DIR": f"{scratch}/inductor", "LANEWISE_CACHE_DIR": f"{scratch}/lanewise"}
        environment = os.environ | (caches if run in _COLD_RUNS else {})
        if subprocess.run(command, cwd=HERE, env=environment, check=False).returncode != 0:
            return False
        written.rename(result)
    return True


def load(folder: Path) -> Results:
    shown = (run for columns in tables.COLUMNS.values() for column in columns for run in column.runs)
    paths = {run: folder / f"{run}.json" for run in (*RUNS, *shown)}
    results = {run: _read(path) for run, path in paths.items() if path.exists()}
    for suite in tables.SUITES:
        _join_eager_run(results.get(f"{suite}-1", []), results.get(f"{suite}-eager", []))
    return results


def _read(path: Path) -> list[timing.Row]:
    try:
        saved = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    if path.stem.startswith("suite-"):
        return saved["benchmarks"]
    if any(row.get("version", 1) > timing.VERSION for row in saved):
        raise ValueError(f"{path}: a later lanewise wrote it; this one reads up to version {timing.VERSION}")
    return saved


def _join_eager_run(rows: list[timing.Row], eager_rows: list[timing.Row]) -> None:
    """Version 1 timed eager PyTorch in a run of its own. Both have Inductor, which cancels the machine's drift."""
    by_name = {row["name"]: row for row in rows}
    for eager in eager_rows:
        eager["eager_us"] = eager["backend_us"]
        if row := by_name.get(eager["name"]):
            row.setdefault("over_eager", row["speedup"] / eager["speedup"])


def describe_machine(folder: Path) -> str:
    note = folder / "machine.txt"
    if not note.exists():
        facts = dict(re.findall(r"^(.*?)\t+: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
        # A virtual machine's model name often leaves out the generation.
        cpu = f"{facts['model name']} (family {facts['cpu family']}, model {facts['model']})"
        note.write_text(f"{cpu}, with PyTorch {importlib.metadata.version('torch')}\n")
    return note.read_text().strip()


def with_sections(page: str, sections: dict[str, str]) -> str:
    """Each section goes between its own markers, or all between those of `results`."""
    if "<!-- begin results -->" in page:
        sections = {"results": "\n\n".join(sections.values())}
    for name, text in sections.items():
        first, last = f"<!-- begin {name} -->", f"<!-- end {name} -->"
        before, _, rest = page.partition(first)
        _, end, after = rest.partition(last)
        if not end:
            raise ValueError(f"the page needs the line {first}, and after it {last}")
        page = "\n\n".join([before + first, text, last + after])
    return page


def plot(results: Results, machine: str, path: Path) -> None:
    import matplotlib.pyplot as plt  # Only here, so that the tables need no more than Python.

    plt.rcParams.update({"font.size": 8, "svg.fonttype": "none", "svg.hashsalt": "lanewise"})
    families = {name: OVER_INDUCTOR.figures(results, name) for name in tables.families(results, OVER_INDUCTOR)}
    counts = [len(workloads) + 1 for workloads in families.values()]
    size = (7, 1 + 0.17 * sum(counts) + 0.2 * len(counts))
    figure, grid = plt.subplots(
        len(counts), sharex=True, squeeze=False, figsize=size, height_ratios=counts, layout="constrained"
    )
    for axes, (name, family) in zip(grid[:, 0], families.items(), strict=True):
        names = sorted(family, key=family.get)
        one, two = ([each.get(x, math.nan) for x in names] for each in (family, ON_TWO_THREADS.figures(results, name)))
        bars = axes.barh(names, [speedup - 1 for speedup in one], left=1, color="#6baed6", label="1 thread")
        (dots,) = axes.plot(two, names, "o", color="#b34700", markersize=3, label="2 threads")
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set(ylim=(-0.8, len(names) - 0.2), axisbelow=True)
        axes.set_title(name, loc="left", fontweight="bold")
        axes.grid(axis="x", color="0.88")
        axes.spines[["top", "right"]].set_visible(False)
        axes.use_sticky_edges = False
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_xlabel(f"speed-up over Inductor\n{machine}")
    figure.legend(handles=[bars, dots], loc="outside upper right", ncols=2, frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None} if path.suffix == ".svg" else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--results", type=Path, help="the results folder; by default a new temporary one")
    parser.add_argument("--models", action="store_true", help="run models.py too, which Inductor is slow to compile")
    parser.add_argument("--no-run", action="store_true", help="report only what is in the results folder")
    parser.add_argument("--page", type=Path, default=CHECKOUT / "docs" / "performance.md")
    parser.add_argument("--plot", type=Path, help="by default the page's name with .svg")
    options = parser.parse_args()

    folder = (options.results or Path(tempfile.mkdtemp(prefix="lanewise-results-"))).resolve()
    for run in () if options.no_run else RUNS:
        result = folder / f"{run}.json"
        if result.exists() or (run == "models-1" and not options.models):
            continue
        if missing := missing_for(run):
            print(f"== {run} is left out: it needs {', '.join(missing)}", flush=True)
            continue
        print(f"== {run}", flush=True)
        folder.mkdir(parents=True, exist_ok=True)
        if not measure(run, result):
            sys.exit(f"{run} failed; `--results {folder}` goes on from here")
    try:
        results = load(folder)
    except ValueError as error:
        sys.exit(str(error))
    if not results:
        sys.exit(f"{folder} holds none of the results: {', '.join(RUNS)}")
    machine = describe_machine(folder)
    sections = {"machine": f"Measured on {machine}.", **tables.sections(results)}
    try:
        options.page.write_text(with_sections(options.page.read_text("utf-8"), sections), "utf-8")
    except (OSError, ValueError) as error:
        sys.exit(f"{options.page}: {error}; the results are kept in {folder}")
    print(f"Wrote {options.page} from {folder}")
    if tables.families(results, OVER_INDUCTOR):
        plot(results, machine, options.plot or options.page.with_suffix(".svg"))


if __name__ == "__main__":
    main()
