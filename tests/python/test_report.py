import importlib
import json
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


def test_the_table_joins_runs_and_replaces_only_the_marked_part(report, tmp_path):
    others = {"inductor": [80], "eager": [60], "copy": [5]}
    one = [row("pad", "index", lanewise=[10], **others), row("pool", "index", lanewise=[40], **others)]
    (tmp_path / "workloads-1.json").write_text(json.dumps(one))
    (tmp_path / "workloads-2.json").write_text(json.dumps([row("pool", "index", lanewise=[20], inductor=[60])]))
    sections = report.tables.sections(report.load(tmp_path))
    page = report.with_sections("above\n<!-- begin loops -->\nstale\n<!-- end loops -->\nbelow\n", sections)
    assert "| `pad` | 80 | 5.00 | 10 | 8.00x |  | 6.00x |" in page
    assert "| `pool` | 80 | 5.00 | 40 | 2.00x | 3.00x | 1.50x |" in page
    assert "| **geometric mean** |  |  |  | **4.00x** | **3.00x** | **3.00x** |" in page
    assert "| **worst** |  |  |  | **2.00x** | **3.00x** | **1.50x** |" in page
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
    assert shown | {"sweep"} == set(report.SCRIPTS)


def test_a_page_without_markers_is_refused(report):
    with pytest.raises(ValueError, match="needs the line"):
        report.with_sections("<!-- end loops -->\n<!-- begin loops -->\n", {"loops": ""})
