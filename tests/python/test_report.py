import importlib
import json
import sys
from pathlib import Path

import pytest

PEER = Path(__file__).parents[2] / "bench" / "peer"


@pytest.fixture
def report(monkeypatch):
    monkeypatch.syspath_prepend(PEER)
    return importlib.import_module("report")


def row(name, family, **microseconds):
    rounds = {who.replace("_", "-"): [time * 1e-6 for time in times] for who, times in microseconds.items()}
    return {"name": name, "family": family, "rounds": rounds}


def versus_row(report, name, **microseconds):
    saved = row(name, "index", **{"eager": [60], "copy": [5], **microseconds})
    return saved | report.timing.summary(saved["rounds"], "lanewise")


def save_version_1(path, **times):
    rows = [
        {"name": name, "family": "index", "inductor_us": 80, "backend_us": us, "copy_us": 5, "speedup": 80 / us}
        for name, us in times.items()
    ]
    path.write_text(json.dumps(rows))


def test_the_table_joins_runs_and_replaces_only_the_marked_part(report, tmp_path):
    one = [versus_row(report, name, lanewise=[us], inductor=[80]) for name, us in (("pad", 10), ("pool", 40))]
    report.timing.save(one, tmp_path / "workloads-1.json")
    report.timing.save([versus_row(report, "pool", lanewise=[20], inductor=[60])], tmp_path / "workloads-2.json")
    sections = report.tables.sections(report.load(tmp_path))
    page = report.with_sections("above\n<!-- begin loops -->\nstale\n<!-- end loops -->\nbelow\n", sections)
    assert "| `pad` | 80 | 60 | 5.00 | 10 | 8.00x |  | 6.00x | 6.00x |" in page
    assert "| `pool` | 80 | 60 | 5.00 | 40 | 2.00x | 3.00x | 1.50x | 1.50x |" in page
    assert "| **geometric mean** |  |  |  |  | **4.00x** | **3.00x** | **3.00x** |" in page
    assert "| **worst** |  |  |  |  | **2.00x** | **3.00x** | **1.50x** |" in page
    assert page.startswith("above\n")
    assert page.endswith("\nbelow\n")
    assert "stale" not in page
    assert report.with_sections(page, sections) == page


def test_a_ratio_is_taken_within_each_round_against_the_best_rival(report):
    times = {"eager": [90, 90, 90], "openvino": [20, 80, 60], "lanewise_frozen": [10, 40, 50]}
    text = report.tables.sections({"operators-1": [row("layer", "product", **times)]})["operators"]
    assert text.endswith("| `layer` | openvino | 60 | 2.00x |")


def test_the_page_has_a_place_for_every_section_and_every_run_is_shown(report):
    page = (PEER.parents[1] / "docs" / "performance.md").read_text("utf-8")
    names = ["machine", "sweep", "suite", *report.tables.COLUMNS]
    assert "geometric mean" not in report.with_sections(page, dict.fromkeys(names, ""))
    shown = {run for columns in report.tables.COLUMNS.values() for column in columns for run in column.runs}
    assert shown | {"sweep"} >= set(report.SCRIPTS)
    assert all(run.rpartition("-")[0] in report.tables.SUITES for run in shown - set(report.SCRIPTS))


def test_a_page_without_markers_is_refused(report):
    with pytest.raises(ValueError, match="needs the line"):
        report.with_sections("<!-- end loops -->\n<!-- begin loops -->\n", {"loops": ""})


def test_results_and_a_page_of_version_1_are_reported_whole(report, tmp_path):
    save_version_1(tmp_path / "workloads-1.json", pad=10, pool=40)
    save_version_1(tmp_path / "workloads-eager.json", pool=60)
    save_version_1(tmp_path / "models-2.json", t5=20)
    sections = report.tables.sections(report.load(tmp_path))
    page = report.with_sections("<!-- begin results -->\nstale\n<!-- end results -->\n", sections)
    assert "| `pad` | 80 |  | 5.00 | 10 | 8.00x |  |  |" in page
    assert "| `pool` | 80 | 60 | 5.00 | 40 | 2.00x |  | 1.50x | 1.50x |" in page
    assert "| `t5` |  |  |  |  |  | 4.00x |  |" in page
    assert "stale" not in page


def test_results_of_a_later_version_are_refused(report, tmp_path):
    (tmp_path / "twins.json").write_text('[{"version": 3}]')
    with pytest.raises(ValueError, match=r"twins.json: a later lanewise wrote it"):
        report.load(tmp_path)


def test_a_run_names_the_packages_that_it_lacks(report, monkeypatch):
    monkeypatch.setitem(sys.modules, "halide", None)
    assert "halide" in report.missing_for("twins")
    assert report.missing_for("workloads-1") == []


def test_versus_saves_the_keys_of_version_1(report, monkeypatch):
    torch = pytest.importorskip("torch")
    versus = importlib.import_module("versus")
    monkeypatch.setattr(torch, "compile", lambda function, **_: function)
    row = versus.measure("negate", lambda: (torch.neg, [torch.ones(8)]), "lanewise", rounds=1, dynamic=False)
    assert row["speedup"] == pytest.approx(row["inductor_us"] / row["backend_us"])
    assert row["copy_us"] == row["rounds"]["copy"][0] * 1e6
    assert len(row["first_call_s"]) == 2
