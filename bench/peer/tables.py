"""The tables of docs/performance.md, from the rows that the scripts of this folder save."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from timing import Row, fastest, microseconds, speedup

RIVALS = ["eager", "inductor", "inductor-frozen", "onnxruntime", "openvino"]
TWINS = ["numba", "halide"]

# The rows of each run, by the run's name.
Results = Mapping[str, Sequence[Row]]


@dataclass(frozen=True)
class Column:
    title: str
    runs: Sequence[str]
    figure: Callable[[Row], Any]
    form: str = "{:.2f}x"

    def figures(self, results: Results, family: str) -> dict[str, Any]:
        rows = (row for run in self.runs for row in results.get(run, ()) if row["family"] == family)
        return {row["name"]: self.figure(row) for row in rows}


def _ratio(title: str, runs: Sequence[str], ours: str, rivals: Sequence[str]) -> Column:
    return Column(title, runs, lambda row: speedup(row["rounds"], ours, rivals))


def _time(title: str, runs: Sequence[str], names: Sequence[str]) -> Column:
    def figure(row: Row) -> str:
        time = microseconds(row["rounds"], fastest(row["rounds"], names))
        return f"{time:,.0f}" if time >= 10 else f"{time:.2f}"

    return Column(f"{title} µs", runs, figure, "{}")


def _best(runs: Sequence[str], rivals: Sequence[str]) -> list[Column]:
    return [Column("best rival", runs, lambda row: fastest(row["rounds"], rivals), "{}"), _time("its", runs, rivals)]


def _rate(title: str, name: str) -> Column:
    return Column(title, ["generation"], lambda row: 1e6 / microseconds(row["rounds"], name), "{:.1f}")


def _first_call(row: Row) -> float:
    return row["first_call_s"]["inductor"] / row["first_call_s"]["lanewise"]


_LOOPS = ["workloads-1", "more_workloads-1", "more_dense-1", "models-1"]
OVER_INDUCTOR = _ratio("over Inductor", _LOOPS, "lanewise", ["inductor"])
ON_TWO_THREADS = _ratio("on 2 threads", ["workloads-2"], "lanewise", ["inductor"])

# The columns of each section of the page. It has a table for each family of the first column.
COLUMNS: dict[str, list[Column]] = {
    "networks": [
        _time("Inductor", ["networks-1", "training-1"], ["inductor"]),
        _ratio("plain, over Inductor", ["networks-1", "training-1"], "lanewise", ["inductor"]),
        Column("first call", ["networks-1", "training-1"], _first_call),
        *_best(["networks-1"], RIVALS),
        _ratio("frozen", ["networks-1"], "lanewise-frozen", RIVALS),
        _ratio("exported", ["networks-1"], "lanewise-exported", RIVALS),
        _ratio("exported, on 2 threads", ["networks-2"], "lanewise-exported", RIVALS),
    ],
    "generation": [
        _rate("Inductor, tokens/s", "inductor"),
        _rate("lanewise, tokens/s", "lanewise"),
        _ratio("over Inductor", ["generation"], "lanewise", ["inductor"]),
    ],
    "operators": [
        *_best(["operators-1"], RIVALS),
        _ratio("frozen", ["operators-1"], "lanewise-frozen", RIVALS),
        _ratio("on 2 threads", ["operators-2"], "lanewise-frozen", RIVALS),
        _ratio("plain, dynamic sizes", ["operators-dynamic"], "lanewise", RIVALS),
    ],
    "limits": [
        Column("limit", ["limits"], lambda row: row["limit"], "{}"),
        Column("share", ["limits"], lambda row: speedup(row["rounds"], "lanewise", ["limit"]), "{:.0%}"),
    ],
    "loops": [
        _time("Inductor", _LOOPS, ["inductor"]),
        _time("copy", _LOOPS, ["copy"]),
        _time("lanewise", _LOOPS, ["lanewise"]),
        OVER_INDUCTOR,
        ON_TWO_THREADS,
        _ratio("dynamic sizes", ["workloads-dynamic"], "lanewise", ["inductor"]),
        _ratio("over eager", _LOOPS, "lanewise", ["eager"]),
    ],
    "twins": [*_best(["twins"], TWINS), _ratio("speed-up", ["twins"], "lanewise", TWINS)],
}


def families(results: Results, column: Column) -> list[str]:
    return list(dict.fromkeys(row["family"] for run in column.runs for row in results.get(run, ())))


def table(results: Results, family: str, columns: Sequence[Column]) -> str:
    """Leaves out the columns that nothing was measured for."""
    names = list(columns[0].figures(results, family))
    has_footer = len(names) > 1 and any(column.form.endswith("x") for column in columns)
    totals = {"geometric mean": statistics.geometric_mean, "worst": min} if has_footer else {}
    cells = [[f"family `{family}`", ":--", *(f"`{name}`" for name in names), *(f"**{title}**" for title in totals)]]
    for column in columns:
        if figures := column.figures(results, family):
            is_ratio = column.form.endswith("x")
            footer = [f"**{total(figures.values()):.2f}x**" if is_ratio else "" for total in totals.values()]
            body = [column.form.format(figures[name]) if name in figures else "" for name in names]
            cells.append([column.title, "--:", *body, *footer])
    return _markdown(list(zip(*cells, strict=True)))


def sweep(rows: Sequence[Row]) -> str:
    speedups = [speedup(row["rounds"], "lanewise", ["library"]) for row in rows]
    figures = {
        "shapes": str(len(rows)),
        "geometric mean": f"{statistics.geometric_mean(speedups):.2f}x",
        "worst": f"{min(speedups):.2f}x",
        "under 0.9x": str(sum(each < 0.9 for each in speedups)),
        "largest error, over the library's": f"{max(row['error'] for row in rows):.2f}x",
    }
    return _markdown([list(figures), ["--:"] * len(figures), list(figures.values())])


def suite(contests: Mapping[str, Sequence[Row]]) -> str:
    """From Google Benchmark's rows, whose counters are the times of the contenders."""
    lines = [["`--compare=`", "figure", "geometric mean", "least", "greatest"], [":--", ":--", "--:", "--:", "--:"]]
    for contest, rows in contests.items():
        first, *others = names = [key.removesuffix("_ns") for key in rows[0] if key.endswith("_ns")]
        if contest == "compile":
            series = {f"{name}, ms": [row[f"{name}_ns"] / 1e6 for row in rows] for name in names}
        else:
            series = {f"{x} / {first}": [row[f"{x}_ns"] / row[f"{first}_ns"] for row in rows] for x in others}
        for title, figures in series.items():
            totals = (f"{total(figures):.2f}" for total in (statistics.geometric_mean, min, max))
            lines.append([f"`{contest}`", title, *totals])
    return _markdown(lines)


def sections(results: Results) -> dict[str, str]:
    """The text of each section that has results."""
    texts = {
        name: "\n\n".join(table(results, family, columns) for family in families(results, columns[0]))
        for name, columns in COLUMNS.items()
    }
    if "sweep" in results:
        texts["sweep"] = sweep(results["sweep"])
    if contests := {run.removeprefix("suite-"): rows for run, rows in results.items() if run.startswith("suite-")}:
        texts["suite"] = suite(contests)
    return {name: text for name, text in texts.items() if text}


def _markdown(lines: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
