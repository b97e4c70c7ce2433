import re

import pytest
import torch
from lanewise.torch import counters
from torch._inductor import ir
from torch._inductor.graph import GraphLowering


@pytest.fixture(autouse=True)
def fresh_compiler():
    """Each test starts with nothing compiled, and fails if it reaches for a C++ compiler."""
    torch.compiler.reset()
    torch.manual_seed(0)
    threads = torch.get_num_threads()
    with torch._inductor.config.patch({"cpp.cxx": (None, "/nonexistent")}):
        yield
    torch.set_num_threads(threads)


def copy(argument):
    if not isinstance(argument, torch.Tensor):
        return argument
    whole = torch.empty(0, dtype=argument.dtype).set_(argument.untyped_storage().clone())
    return whole.as_strided(argument.shape, argument.stride(), argument.storage_offset())


@pytest.fixture
def check():
    """Asserts that a function and its updates in place are eager's, from kernels and with no fallback."""

    def check(function, *arguments, dynamic=False, fallbacks=0, options=None, **tolerance):
        before = counters()
        ours, theirs = [copy(x) for x in arguments], [copy(x) for x in arguments]
        compiled = torch.compile(function, backend="lanewise", dynamic=dynamic, fullgraph=True, options=options)
        torch.testing.assert_close(compiled(*ours), function(*theirs), equal_nan=True, **tolerance)
        torch.testing.assert_close(ours, theirs, equal_nan=True, **tolerance)
        assert counters()["kernels"] > before["kernels"]
        assert counters()["fallbacks"] == before["fallbacks"] + fallbacks
        return compiled

    return check


@pytest.fixture
def dumped(tmp_path, monkeypatch):
    """Gives the `.loop` texts of the kernels that have been compiled in this test."""
    monkeypatch.setenv("LANEWISE_DUMP_DIR", str(tmp_path))
    return lambda: [path.read_text() for path in sorted(tmp_path.glob("*.loop"))]


@pytest.fixture
def no_library_convolutions(monkeypatch):
    """Fails the test if a graph that it compiles calls the library for a convolution or its gradients."""
    save = GraphLowering.save_output_code
    calls = []

    def look_at(code):
        calls.extend(re.findall(r"= (?:extern_kernels|torch\.ops\.\w+)\._?convolution\w*", code))
        return save and save(code)

    monkeypatch.setattr(GraphLowering, "save_output_code", staticmethod(look_at))
    yield calls
    assert not calls


@pytest.fixture
def library_attention(monkeypatch):
    """Gives the attention operators that the graphs of this test call in the library."""
    create, calls = ir.FallbackKernel.create, []

    def look_at(operator, *arguments, **keywords):
        calls.extend([operator] * ("attention" in str(operator)))
        return create(operator, *arguments, **keywords)

    monkeypatch.setattr(ir.FallbackKernel, "create", look_at)
    with torch._inductor.config.patch(force_disable_caches=True):
        yield calls
