import warnings
from pathlib import Path

import lanewise
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
PREFIX = "kernel prefix(size n, inout y: f32[n]) { for 1 <= i < n { y[i] = y[i - 1] + y[i] } }"


def test_a_loop_that_lacks_its_mark_warns_at_the_call_and_runs_in_order() -> None:
    with pytest.warns(lanewise.SourceWarning, match="the loop over 'i' needs 'in order'") as caught:
        prefix = lanewise.compile(PREFIX)
    assert [warning.filename for warning in caught] == [__file__]
    y = np.ones(100, np.float32)
    prefix(y)
    assert y.tolist() == list(range(1, 101))


def test_emit_and_explain_warn_too() -> None:
    with pytest.warns(lanewise.SourceWarning):
        assert "in order" in lanewise.emit(PREFIX, "ir")
    with pytest.warns(lanewise.SourceWarning):
        lanewise.explain(PREFIX)


def test_only_the_chosen_kernel_warns() -> None:
    marked = PREFIX.replace("prefix", "marked").replace("< n", "< n in order")
    with warnings.catch_warnings(action="error"):
        assert lanewise.compile(f"{PREFIX}\n{marked}", kernel="marked").name == "marked"


def test_the_projects_own_kernels_have_no_warnings() -> None:
    files = [file for folder in ("examples", "bench", "tests/kernels") for file in (ROOT / folder).rglob("*.loop")]
    kernels = [kernel for file in files for kernel in lanewise._native.parse(file.read_text(), file.name)]
    assert len(kernels) > 20
    assert [message for kernel in kernels for message in kernel.warnings] == []
