"""The tables of docs/performance.md, from the rows that the scripts of this folder save."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from timing import Row, fastest, microseconds, speedup

RIVALS = ["eager", "inductor", "inductor-frozen", "onnxruntime", "openvino"]
TWINS = ["numba", "halide"]
# The files of workloads that versus.py takes.
SUITES = ["workloads", "more_workloads", "more_dense", "models"]

# The rows of each run, by the run's name.
Results = Mapping[str, Sequence[Row]]


@dataclass(frozen=True)
class Column:
    title: str
    runs: Sequence[str]
    figure: Callable[[Row], Any]
    # Without one, the figures are ratios, and the table gives their mean and the worst.
    form: Callable[[Any], str] | None = None

    def figures(self, results: Results, family: str) -> dict[str, Any]:
        rows = (row for run in self.runs for row in results.get(run, ()) if _family(row) == family)
        return {row["name"]: figure for row in rows if (figure := self.figure(row)) is not None}


def _family(row: Row) -> str:
    """The stencil of models.py is no network, and would inflate their mean."""
    return "stencil" if row["name"] == "ocean_stencil" else row["family"]


def _as_time(microseconds: float) -> str:
    return f"{microseconds:,.0f}" if microseconds >= 10 else f"{microseconds:.2f}"


def _as_ratio(ratio: float) -> str:
    return f"{ratio:.2f}x"


def _ratio(title: str, runs: Sequence[str], ours: str, rivals: Sequence[str]) -> Column:
    return Column(title, runs, lambda row: speedup(row["rounds"], ours, rivals))


def _time(title: str, runs: Sequence[str], names: Sequence[str]) -> Column:
    return Column(f"{title} µs", runs, lambda row: microseconds(row["rounds"], fastest(row["rounds"], names)), _as_time)


def _best(runs: Sequence[str], rivals: Sequence[str]) -> list[Column]:
    return [Column("best rival", runs, lambda row: fastest(row["rounds"], rivals), str), _time("its", runs, rivals)]


def _rate(title: str, name: str) -> Column:
    return Column(title, ["generation"], lambda row: 1e6 / microseconds(row["rounds"], name), "{:.1f}".format)


def _first_call(row: Row) -> float:
    return row["first_call_s"]["inductor"] / row["first_call_s"]["lanewise"]


def _of_versus(title: str, modes: Sequence[str], key: str) -> Column:
    runs = [f"{suite}-{mode}" for suite in SUITES for mode in modes]
    return Column(title, runs, lambda row: row.get(key), _as_time if key.endswith("_us") else None)


def _over_the_faster(row: Row) -> float | None:
    """Of Inductor and eager PyTorch."""
    return min(row["speedup"], row["over_eager"]) if "over_eager" in row else None


OVER_INDUCTOR = _of_versus("over Inductor", ["1"], "speedup")
ON_TWO_THREADS = _of_versus("on 2 threads", ["2"], "speedup")

# The columns of each section of the page. It has a table for each family.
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
        Column("limit", ["limits"], lambda row: row["limit"], str),
        Column("share", ["limits"], lambda row: speedup(row["rounds"], "lanewise", ["limit"]), "{:.0%}".format),
    ],
    "loops": [
        _of_versus("Inductor µs", ["1"], "inductor_us"),
        _of_versus("eager µs", ["eager", "1"], "eager_us"),
        _of_versus("copy µs", ["1"], "copy_us"),
        _of_versus("lanewise µs", ["1"], "backend_us"),
        OVER_INDUCTOR,
        ON_TWO_THREADS,
        _of_versus("dynamic sizes", ["dynamic"], "speedup"),
        _of_versus("over eager", ["1"], "over_eager"),
        Column("over the faster", OVER_INDUCTOR.runs, _over_the_faster),
    ],
    "twins": [*_best(["twins"], TWINS), _ratio("speed-up", ["twins"], "lanewise", TWINS)],
}


def families(results: Results, *columns: Column) -> list[str]:
    rows = (row for column in columns for run in column.runs for row in results.get(run, ()))
    return list(dict.fromkeys(map(_family, rows)))


def table(results: Results, family: str, columns: Sequence[Column]) -> str:
    """Leaves out the columns that nothing was measured for."""
    measured = [(column, figures) for column in columns if (figures := column.figures(results, family))]
    names = list(dict.fromkeys(name for _, figures in measured for name in figures))
    has_footer = len(names) > 1 and any(column.form is None for column, _ in measured)
    totals = {"geometric mean": statistics.geometric_mean, "worst": min} if has_footer else {}
    cells = [[f"family `{family}`", ":--", *(f"`{name}`" for name in names), *(f"**{title}**" for title in totals)]]
    for column, figures in measured:
        form = column.form or _as_ratio
        footer = ["" if column.form else f"**{form(total(figures.values()))}**" for total in totals.values()]
        cells.append(
            [column.title, "--:", *(form(figures[name]) if name in figures else "" for name in names), *footer]
        )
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
        name: "\n\n".join(table(results, family, columns) for family in families(results, *columns))
        for name, columns in COLUMNS.items()
    }
    if "sweep" in results:
        texts["sweep"] = sweep(results["sweep"])
    if contests := {run.removeprefix("suite-"): rows for run, rows in results.items() if run.startswith("suite-")}:
        texts["suite"] = suite(contests)
    return {name: text for name, text in texts.items() if text}


def _markdown(lines: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
