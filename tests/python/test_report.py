import json
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

report = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "bench" / "peer" / "report.py")))


def save(path, **times):
    rows = [
        {"name": name, "family": "index", "inductor_us": 80, "backend_us": us, "copy_us": 5, "speedup": 80 / us}
        for name, us in times.items()
    ]
    path.write_text(json.dumps(rows))


def test_the_table_joins_runs_and_replaces_only_the_marked_part(tmp_path):
    save(tmp_path / "workloads-1.json", pad=10, pool=40)
    save(tmp_path / "workloads-eager.json", pool=60)
    families = report.load(tmp_path)
    page = report.with_results(f"above\n{report.BEGIN}\nstale\n{report.END}\nbelow\n", families, "a CPU")
    assert "| `pad` | 80 |  | 5 | 10 | 8.00x |  |" in page
    assert "| `pool` | 80 | 60 | 5 | 40 | 2.00x | 1.50x |" in page
    assert "| **geometric mean** |  |  |  |  | **4.00x** | **1.50x** |" in page
    assert "| **worst** |  |  |  |  | **2.00x** | **1.50x** |" in page
    assert page.startswith("above\n")
    assert page.endswith("\nbelow\n")
    assert "stale" not in page
    assert report.with_results(page, families, "a CPU") == page


def test_a_slower_machine_in_the_eager_run_changes_no_ratio():
    runs = {"1": {"backend_us": 40, "speedup": 2.0}, "eager": {"backend_us": 120, "speedup": 4 / 3}}
    workload = SimpleNamespace(figure=lambda mode, key: runs[mode][key])
    assert report.Workload.over_eager(workload) == pytest.approx(1.5)


def test_a_page_without_markers_is_refused():
    with pytest.raises(ValueError, match="needs the line"):
        report.with_results(f"{report.END}\n{report.BEGIN}\n", {}, "a CPU")
