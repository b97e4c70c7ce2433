"""How every script of this folder times its contestants, compares them, and keeps the results."""

import ctypes
import json
import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

# Of a saved row. Version 1 has no such key, and only the medians of versus.py in place of `rounds`.
VERSION = 2

Run = Callable[[], object]
Row = dict[str, Any]
# For each contestant, the seconds of a call in each round.
Rounds = Mapping[str, Sequence[float]]


def keep_freed_memory() -> None:
    """Otherwise glibc returns large outputs to the system, and page faults are what gets timed."""
    trim_threshold, mmap_threshold = -1, -3
    ctypes.CDLL(None).mallopt(trim_threshold, 1 << 30)
    ctypes.CDLL(None).mallopt(mmap_threshold, 32 << 20)


def timed(run: Run) -> tuple[Any, float]:
    """The result of one call, and its seconds."""
    start = time.perf_counter()
    return run(), time.perf_counter() - start


def seconds_per_call(run: Run, calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        run()
    return (time.perf_counter() - start) / calls


def interleaved(runs: Mapping[str, Run], rounds: int, time_slice: float = 0.02, rewarms: bool = False) -> Rounds:
    """Each runs for `time_slice` seconds in a round. With `rewarms`, an untimed call first refills the caches."""
    calls = {run: max(1, round(time_slice / seconds_per_call(run, 2))) for run in runs.values()}

    def seconds_of(run: Run) -> float:
        if rewarms:
            run()
        return seconds_per_call(run, calls[run])

    return in_rounds(runs, rounds, seconds_of)


def in_rounds(runs: Mapping[str, Run], rounds: int, seconds_of: Callable[[Run], float]) -> Rounds:
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            times[name].append(seconds_of(run))
    return times


def microseconds(rounds: Rounds, name: str) -> float:
    return statistics.median(rounds[name]) * 1e6


def fastest(rounds: Rounds, names: Iterable[str]) -> str:
    """Of those that ran."""
    return min((name for name in names if name in rounds), key=lambda name: microseconds(rounds, name))


def speedup(rounds: Rounds, ours: str, rivals: Iterable[str]) -> float:
    """The median, over the rounds, of the fastest rival's time over ours."""
    pairs = zip(rounds[fastest(rounds, rivals)], rounds[ours], strict=True)
    return statistics.median(rival / own for rival, own in pairs)


def summary(rounds: Rounds, backend: str) -> Row:
    """The figures of a row of versus.py."""
    return {
        "inductor_us": microseconds(rounds, "inductor"),
        "eager_us": microseconds(rounds, "eager"),
        "backend_us": microseconds(rounds, backend),
        "copy_us": microseconds(rounds, "copy"),
        "speedup": speedup(rounds, backend, ["inductor"]),
        "over_eager": speedup(rounds, backend, ["eager"]),
    }


def describe(rounds: Rounds) -> str:
    return "us: " + "  ".join(f"{name} {microseconds(rounds, name):.1f}" for name in rounds)


def print_means(rows: Sequence[Row], ours: str, rivals: Sequence[str], prefix: str = "") -> None:
    for family in dict.fromkeys(row["family"] for row in rows):
        speedups = [speedup(row["rounds"], ours, rivals) for row in rows if row["family"] == family]
        print(f"{prefix}{family}: geomean {statistics.geometric_mean(speedups):.2f}x, worst {min(speedups):.2f}x")


def save(rows: Sequence[Row], path: Path | None) -> None:
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps([{"version": VERSION, **row} for row in rows], indent=1))
