import pickle

import lanewise
import numpy as np
import pytest

DOUBLE = "kernel double(size n, in x: f32[n], out y: f32[n]) { for i < n { y[i] = x[i] * 2.0 } }\n"
STEPS = "split i by 48\nvectorize i lanes 4"


def test_a_schedule_is_followed_and_given_back():
    kernel = lanewise.compile(DOUBLE, schedule=STEPS)
    x, y = np.arange(101, dtype="f4"), np.zeros(101, "f4")
    kernel(x, y)
    assert (y == 2 * x).all()
    assert "4 lanes" in kernel.explain()
    assert "split i by 48" in kernel.schedule
    assert lanewise.compile(DOUBLE, schedule=kernel.schedule).schedule.count("split") == 1
    assert lanewise.emit(DOUBLE, "schedule", schedule=STEPS) == kernel.schedule
    assert lanewise.explain(DOUBLE, schedule=STEPS) == kernel.explain()


def test_it_replaces_the_one_in_the_text():
    text = DOUBLE + "schedule { split i by 40 }"
    assert "by 40" in lanewise.compile(text).schedule
    assert "by 40" not in lanewise.compile(text, schedule="").schedule


def test_it_outlives_tuning_and_pickling():
    kernel = lanewise.compile(DOUBLE, schedule=STEPS)
    tuned = kernel.tune(np.ones(9, "f4"), np.ones(9, "f4"), budget=0).kernel
    for each in (kernel, tuned):
        assert "split i by 48" in pickle.loads(pickle.dumps(each)).schedule


def test_faults_are_named():
    with pytest.raises(lanewise.SourceError, match=r"<schedule>:2:1: .*there is no loop 'q'") as caught:
        lanewise.compile(DOUBLE, schedule="split i by 8\nunroll q")
    assert caught.value.line == 2
    with pytest.raises(lanewise.UsageError, match="must be a str"):
        lanewise.compile(DOUBLE, schedule=["split i by 8"])
    with pytest.raises(lanewise.UsageError, match="choose one of double, other"):
        lanewise.emit(DOUBLE + "kernel other() {}", schedule=STEPS)
