"""Both backends in one process, over the same caches. These tests need the C++ compiler that Inductor needs."""

import pathlib

import pytest
import torch
import torch.nn.functional as F
from torch._dynamo.utils import counters as dynamo_counters
from torch._inductor.codecache import PyCodeCache

CHEAP_INDUCTOR = {"cpp.vec_isa_ok": False, "cpp_cache_precompile_headers": False, "compile_threads": 1}


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()
    with torch._inductor.config.patch(CHEAP_INDUCTOR):
        yield


@pytest.fixture
def loaded(monkeypatch):
    """Gives whose code each graph has held that was loaded since the last time."""
    load, paths = PyCodeCache.load_by_key_path, []

    def spy(key, path, *arguments, **keywords):
        paths.append(path)
        return load(key, path, *arguments, **keywords)

    def owners():
        marks = {"lanewise": "load_kernel(", "inductor": "cpp_pybinding("}
        sources = [pathlib.Path(path).read_text() for path in paths]
        paths.clear()
        return [owner for source in sources for owner, mark in marks.items() if mark in source]

    monkeypatch.setattr(PyCodeCache, "load_by_key_path", spy)
    return owners


def loss(x):
    return x.sin().sum()


def test_a_backward_graph_that_compiles_later_has_its_forwards_backend(loaded):
    x = torch.randn(19, requires_grad=True)
    losses = {backend: torch.compile(loss, backend=backend)(x) for backend in ("inductor", "lanewise")}
    assert loaded() == ["inductor", "lanewise"]
    for backend, value in losses.items():
        torch.testing.assert_close(torch.autograd.grad(value, x)[0], x.cos())
        assert loaded() == [backend]


@pytest.mark.parametrize(("cache", "hit"), [("aot_autograd", "autograd_cache_hit"), ("inductor", "fxgraph_cache_hit")])
def test_the_graph_caches_keep_the_backends_apart(loaded, cache, hit):
    x = torch.randn(19)
    with torch._functorch.config.patch(enable_autograd_cache=cache == "aot_autograd"):
        for is_cached in (False, True):
            for backend in ("lanewise", "inductor"):
                torch.compiler.reset()
                dynamo_counters.clear()
                torch.testing.assert_close(torch.compile(loss, backend=backend)(x), loss(x))
                assert loaded() == [backend]
                assert not is_cached or dynamo_counters[cache][hit] == 1


def test_random_numbers_are_inductors():
    def function(x):
        return torch.rand(37), torch.randn(37), torch.randint(-5, 1000, (37,)), F.dropout(x, 0.3)

    results = []
    for backend in ("inductor", "lanewise"):
        torch.manual_seed(7)
        results.append(torch.compile(function, backend=backend)(torch.ones(37)))
    torch.testing.assert_close(*results)
