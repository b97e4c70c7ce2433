#!/usr/bin/env python3
"""Make the table and the plot of docs/performance.md.

Each run of versus.py leaves its rows in the results folder as SUITE-MODE.json, and a run whose file is already there
is not repeated. SUITE is `workloads`, `more_workloads`, `more_dense` or `models`. MODE is `1` or `2` (threads),
`dynamic` or `eager`. Every such file in the folder is reported. `machine.txt` there names the CPU and PyTorch, and is
written if missing.
"""

import argparse
import importlib.metadata
import json
import math
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
BEGIN, END = "<!-- begin results -->", "<!-- end results -->"
SUITES = ("workloads", "more_workloads", "more_dense", "models")
MODES = {"1": [], "2": ["--threads", "2"], "dynamic": ["--dynamic"], "eager": ["--backend", "eager"]}
USUAL_RUNS = [*(("workloads", mode) for mode in MODES), ("more_workloads", "1"), ("more_dense", "1")]
MODEL_RUNS = [("models", "1"), ("models", "2"), ("models", "eager")]


@dataclass
class Workload:
    name: str
    rows: dict[str, dict[str, Any]] = field(default_factory=dict)  # versus.py's row, by mode

    def figure(self, mode: str, key: str) -> float | None:
        return float(self.rows[mode][key]) if mode in self.rows else None

    def over_eager(self) -> float | None:
        # Each run is timed beside Inductor, which cancels a change in the machine's speed between the two.
        eager, own = self.figure("eager", "speedup"), self.figure("1", "speedup")
        return own / eager if eager and own else None


Families = dict[str, list[Workload]]
Columns = dict[str, Callable[[Workload], float | None]]

TIMES: Columns = {
    "Inductor µs": lambda workload: workload.figure("1", "inductor_us"),
    "eager µs": lambda workload: workload.figure("eager", "backend_us"),
    "copy µs": lambda workload: workload.figure("1", "copy_us"),
    "lanewise µs": lambda workload: workload.figure("1", "backend_us"),
}
SPEEDUPS: Columns = {
    "over Inductor": lambda workload: workload.figure("1", "speedup"),
    "on 2 threads": lambda workload: workload.figure("2", "speedup"),
    "dynamic sizes": lambda workload: workload.figure("dynamic", "speedup"),
    "over eager": Workload.over_eager,
}


def run_missing(folder: Path, runs: list[tuple[str, str]]) -> None:
    for suite, mode in runs:
        result = folder / f"{suite}-{mode}.json"
        if result.exists():
            continue
        print(f"== {result.name}", flush=True)
        options = ["--workloads", str(HERE / f"{suite}.py"), "--json", str(result), *MODES[mode]]
        if mode == "dynamic":
            options += ["--family", "index"]
        if subprocess.run([sys.executable, HERE / "versus.py", *options], check=False).returncode != 0:
            sys.exit(f"versus.py failed; `--results {folder}` goes on from here")


def load(folder: Path) -> Families:
    found: dict[str, dict[str, Workload]] = {}
    for suite in SUITES:
        for mode in MODES:
            result = folder / f"{suite}-{mode}.json"
            for row in json.loads(result.read_text()) if result.exists() else []:
                family = found.setdefault(row["family"], {})
                family.setdefault(row["name"], Workload(row["name"])).rows[mode] = row
    return {name: list(family.values()) for name, family in found.items()}


def describe_machine(folder: Path) -> str:
    note = folder / "machine.txt"
    if not note.exists():
        facts = dict(re.findall(r"^(.*?)\t+: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
        # A virtual machine's model name often leaves out the generation.
        cpu = f"{facts['model name']} (family {facts['cpu family']}, model {facts['model']})"
        note.write_text(f"{cpu}, with PyTorch {importlib.metadata.version('torch')}\n")
    return note.read_text().strip()


def table(workloads: list[Workload]) -> str:
    """Leaves out the columns that nothing was measured for."""
    columns = [["workload", ":--", *(f"`{each.name}`" for each in workloads), "**geometric mean**", "**worst**"]]
    for title, figure_of in (TIMES | SPEEDUPS).items():
        figures = [figure_of(workload) for workload in workloads]
        known = [figure for figure in figures if figure is not None]
        if not known:
            continue
        form, footer = "{:,.0f}", ["", ""]
        if title in SPEEDUPS:
            form, footer = "{:.2f}x", [f"**{total(known):.2f}x**" for total in (statistics.geometric_mean, min)]
        columns.append([title, "--:", *("" if figure is None else form.format(figure) for figure in figures), *footer])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in zip(*columns, strict=True))


def with_results(page: str, families: Families, machine: str) -> str:
    before, begin, rest = page.partition(BEGIN)
    _, end, after = rest.partition(END)
    if not end:
        raise ValueError(f"the page needs the line {BEGIN}, and after it {END}")
    sections = [f"### The `{name}` family\n\n{table(workloads)}" for name, workloads in families.items()]
    return "\n\n".join([before + begin, f"Measured on {machine}.", *sections, end + after])


def plot(families: Families, machine: str, path: Path) -> None:
    import matplotlib.pyplot as plt  # Only here, so that the tables need no more than Python.

    plt.rcParams.update({"font.size": 8, "svg.fonttype": "none", "svg.hashsalt": "lanewise"})
    counts = [len(workloads) + 1 for workloads in families.values()]
    size = (7, 1 + 0.17 * sum(counts) + 0.2 * len(counts))
    figure, grid = plt.subplots(
        len(counts), sharex=True, squeeze=False, figsize=size, height_ratios=counts, layout="constrained"
    )
    for axes, (name, family) in zip(grid[:, 0], families.items(), strict=True):
        workloads = sorted(family, key=lambda workload: workload.figure("1", "speedup") or 0)
        names = [workload.name for workload in workloads]
        one, two = ([workload.figure(mode, "speedup") or math.nan for workload in workloads] for mode in "12")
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
    parser.add_argument("--models", action="store_true", help="run the whole models too")
    parser.add_argument("--no-run", action="store_true", help="report only what is in the results folder")
    parser.add_argument("--page", type=Path, default=HERE.parents[1] / "docs" / "performance.md")
    parser.add_argument("--plot", type=Path, help="by default the page's name with .svg")
    options = parser.parse_args()

    folder = options.results or Path(tempfile.mkdtemp(prefix="lanewise-results-"))
    if not options.no_run:
        folder.mkdir(parents=True, exist_ok=True)
        run_missing(folder, USUAL_RUNS + (MODEL_RUNS if options.models else []))
    families = load(folder)
    if not families:
        sys.exit(f"{folder} holds no results; --help gives the names of the files")
    machine = describe_machine(folder)
    try:
        options.page.write_text(with_results(options.page.read_text("utf-8"), families, machine), "utf-8")
    except (OSError, ValueError) as error:
        sys.exit(f"{options.page}: {error}; the results are kept in {folder}")
    print(f"Wrote {options.page} from {folder}")
    plot(families, machine, options.plot or options.page.with_suffix(".svg"))


if __name__ == "__main__":
    main()
