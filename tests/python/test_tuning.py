import json

import lanewise
import numpy as np
import pytest

# A second run on its own results would fail.
ADVANCE = """
kernel advance(size n, in table: f32[8], inout ids: i64[n], out y: f32[n]) {
  for i < n {
    y[i] = table[index(ids[i], 8)]
    ids[i] = ids[i] + 100
  }
}
"""
DOUBLE = """
# input n = 64
kernel double(size n, in x: f32[n], out y: f32[n]) { for i < n { y[i] = x[i] * 2.0 } }
"""


def test_tuning_changes_no_argument_and_gives_a_kernel():
    table, ids, y = np.arange(8, dtype="f4") * 3, np.arange(999) % 8, np.full(999, -1, "f4")
    default = lanewise.compile(ADVANCE)
    tuning = default.tune(table, ids, y=y, budget=0.4)
    assert (ids == np.arange(999) % 8).all()
    assert (y == -1).all()
    assert (default.is_tuned, tuning.kernel.is_tuned, tuning.rejected) == (False, True, 0)
    tuning.kernel(table, ids, y)
    assert (y == np.arange(999) % 8 * 3).all()


def test_a_record_gathers_kernels_and_gives_them_their_plans(tmp_path):
    path, x = tmp_path / "plans.json", np.ones(64, "f4")
    lanewise.compile(DOUBLE).tune(x, x.copy(), budget=0, record=path)
    assert not lanewise.compile(ADVANCE, plan=path).is_tuned
    lanewise.compile(ADVANCE).tune(x[:8], np.zeros(64, "i8"), x.copy(), budget=0, record=str(path))

    record = json.loads(path.read_text())
    assert [entry["name"] for entry in record["kernels"]] == ["double", "advance"]
    record["kernels"][0]["plan"] = {"nests": [{"loops": "i", "lanes": 32}]}
    path.write_text(json.dumps(record))
    assert "32 lanes from the tuning record" in lanewise.compile(DOUBLE, plan=path).cpp
    assert "tuning record" not in lanewise.compile(DOUBLE, plan=None).cpp


@pytest.mark.parametrize(
    ("options", "keywords", "message"),
    [
        ({"deterministic": True}, {}, "deterministic mode cannot be tuned"),
        ({}, {"budget": -1}, "budget must be"),
        ({}, {"budget": "long"}, "budget must be"),
        ({}, {"budget": 10**400}, "budget must be"),
        ({}, {"record": 3}, "must be a path"),
        ({}, {"record": __file__}, "test_tuning.py is not a tuning record"),
        ({}, {"n": 3}, "'x'"),
        ({"plan": "missing.json"}, {}, "cannot read missing.json"),
        ({"plan": 3}, {}, "'plan' cannot be 3"),
    ],
)
def test_a_wrong_request_is_refused(options, keywords, message):
    with pytest.raises(lanewise.UsageError, match=message):
        lanewise.compile(DOUBLE, **options).tune(np.ones(4, "f4"), np.ones(4, "f4"), **keywords)
