import json

import lanewise
import pytest

TWO = """
# input n = 777
kernel halve(size n, in x: f32[n], out y: f32[n]) { for i < n { y[i] = x[i] * 0.5 } }
kernel clear(out z: f32[64]) { for i < 64 { z[i] = 0.0 } }
"""


@pytest.mark.parametrize(
    ("format", "part"),
    [
        ("cpp", "Vec<f32,"),
        ("ir", "kernel halve("),
        ("llvm", "fmul"),
        ("asm", "mulps"),
        ("header", "halve("),
        ("benchmark", "777"),
    ],
)
def test_each_format_is_emitted(format, part):
    assert part in lanewise.emit(TWO, format, kernel="halve")


def test_an_object_is_bytes():
    assert lanewise.emit(TWO, "object").startswith(b"\x7fELF")


def test_a_foreign_target_can_be_inspected_but_not_run():
    assert ".4s" in lanewise.emit(TWO, "asm", target="neon")
    with pytest.raises(lanewise.UsageError, match="neon"):
        lanewise.compile(TWO, kernel="halve", target="neon")


def test_a_report_comes_in_three_forms():
    assert "kernel clear, for sse4.2" in lanewise.explain(TWO, target="sse4.2")
    assert [kernel["name"] for kernel in json.loads(lanewise.explain(TWO, "json"))["kernels"]] == ["halve", "clear"]
    assert "</html>" in lanewise.compile(TWO, kernel="halve").explain("html")


@pytest.mark.parametrize("function", [lanewise.emit, lanewise.explain])
def test_an_unknown_format_is_refused(function):
    with pytest.raises(lanewise.UsageError, match=r"must be one of .*, not 'pdf'"):
        function(TWO, "pdf")
