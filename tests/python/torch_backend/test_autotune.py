import json
import logging

import pytest
import torch
from torch._inductor.codecache import PyCodeCache


@pytest.fixture
def records(tmp_path, monkeypatch):
    monkeypatch.setenv("LANEWISE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("LANEWISE_TUNE_BUDGET", "0.4")
    return lambda: sorted(tmp_path.glob("cache/plans-*/*.json"))


@pytest.fixture
def searches(caplog):
    caplog.set_level(logging.INFO, "lanewise.torch")
    return lambda: sum(message.startswith("tuned ") for message in caplog.messages)


def fresh(function, **keywords):
    """As a new process would compile it."""
    torch.compiler.reset()
    PyCodeCache.cache_clear()
    return torch.compile(function, backend="lanewise", **keywords)


def step(x, rows):
    x.add_(1)
    return x[rows].softmax(-1)


def check_one_step(compiled):
    x, rows = torch.randn(65, 300)[1:], torch.randint(64, (200,))
    expected_x = x.clone()
    torch.testing.assert_close(compiled(x, rows), step(expected_x, rows))
    torch.testing.assert_close(x, expected_x)


def test_a_kernel_is_tuned_once_and_updates_in_place_once(records, searches):
    compiled = fresh(step, mode="max-autotune", dynamic=True)
    for _ in range(2):
        check_one_step(compiled)
    (path,) = records()
    assert json.loads(path.read_text())["kernels"][0]["threads"] == torch.get_num_threads()
    check_one_step(fresh(step, mode="max-autotune-no-cudagraphs", dynamic=True))
    assert searches() == 1

    path.write_text("{ damaged")
    check_one_step(fresh(step, options={"max_autotune": True}, dynamic=True))
    assert searches() == 2
    assert len(json.loads(path.read_text())["kernels"]) == 1


def test_the_kept_plan_is_the_one_that_runs(records, dumped, tmp_path):
    x = torch.randn(256)
    fresh(torch.cos, mode="max-autotune")(x)
    (path,) = records()
    record = json.loads(path.read_text())
    record["kernels"][0]["plan"] = {"nests": [{"loops": "x0", "dimension": "scalar"}]}
    path.write_text(json.dumps(record))

    torch.testing.assert_close(fresh(torch.cos, mode="max-autotune")(x), x.cos())
    assert "--plan" in dumped()[0]
    assert "scalar, from the tuning record" in next(tmp_path.glob("*.cpp")).read_text()


@pytest.mark.parametrize(
    "keywords", [{"mode": "reduce-overhead"}, {"options": {"max_autotune": True, "deterministic": True}}]
)
def test_nothing_else_is_tuned(records, searches, keywords):
    torch.testing.assert_close(fresh(torch.cos, **keywords)(torch.zeros(256)), torch.ones(256))
    assert (records(), searches()) == ([], 0)
