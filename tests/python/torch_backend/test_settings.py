import ctypes
import json
import math
import os
import subprocess
import sys

import lanewise
import numpy as np
import pytest
import torch
from lanewise import _native
from lanewise.torch import _runtime
from torch._dynamo.exc import BackendCompilerFailed
from torch._inductor.output_code import CompiledFxGraph


def compiled(function, **keywords):
    return torch.compile(function, backend="lanewise", **keywords)


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_a_bad_index_raises_on_any_number_of_threads(threads):
    torch.set_num_threads(threads)
    table, rows = torch.randn(10, 600), torch.randint(10, (2000,))
    look_up = compiled(lambda table, rows: table[rows].relu())
    torch.testing.assert_close(look_up(table, rows), table[rows].relu())
    rows[1900] = 12345
    with pytest.raises(lanewise.RunError, match="12345"):
        look_up(table, rows)


def test_a_zero_divisor_raises():
    with pytest.raises(RuntimeError, match="zero"):
        compiled(lambda a, b: a // b)(torch.arange(40), torch.arange(40) - 33)


def test_a_failed_assertion_keeps_its_message():
    def function(x):
        torch._assert_async((x > 0).all(), "it's \\ \"not\" ''' positive")
        return x + 1

    with pytest.raises(RuntimeError) as error:
        compiled(function)(-torch.ones(3))
    assert "it's \\ \"not\" ''' positive" in str(error.value)


def test_an_option_may_be_a_numpy_value(check):
    options = {"non_contiguous_share": np.float64(0.5), "non_contiguous_limit": np.int64(3), "target": "sse4.2"}
    check(lambda x: x + 1, torch.ones(3), options=options)


def test_threads_are_pytorchs_and_follow_its_setting():
    program = """
import os, torch
count = lambda: len(os.listdir("/proc/self/task"))
torch.set_num_threads(1)
function, x = torch.compile(torch.sin, backend="lanewise"), torch.ones(1 << 20)
function(x)
alone = count()
torch.set_num_threads(3)
function(x)
ours = count()
x.sin()
assert alone + 2 <= ours == count(), (alone, ours, count())
"""
    subprocess.run([sys.executable, "-c", program], check=True, env={**os.environ, "CXX": "/nonexistent"})


@pytest.mark.parametrize(("wanted", "tasks"), [(1, []), (2, [2]), (3, [3]), (5, [])])
def test_inductors_thread_count_limits_pytorchs_threads_or_replaces_them(monkeypatch, wanted, tasks):
    """The pool here stands for PyTorch's, with four threads."""
    task_type, shared = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64, ctypes.c_void_p), []

    @ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.POINTER(ctypes.c_uint32))
    def thread_count(count):
        count[0] = 4
        return 0

    @ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_int64] * 3, task_type, ctypes.c_void_p)
    def parallel_for(begin, end, grain, task, context):
        shared.append(min(4, math.ceil((end - begin) / grain)))
        task(begin, end, context)
        return 0

    pool = [ctypes.cast(function, ctypes.c_void_p).value for function in (thread_count, parallel_for)]
    data = torch._C._dynamo.guards._torchinductor_pyobject_tensor_data_ptr
    monkeypatch.setattr(
        _runtime, "_host", lambda threads: _native.Host(data, *pool, threads, _native.Profiler({}, "", 0, 0))
    )
    x = torch.randn(1 << 20)
    torch.testing.assert_close(compiled(torch.sin, options={"cpp.threads": wanted})(x), x.sin())
    assert shared == tasks


def test_inductors_settings_are_options(check):
    options = {
        "epilogue_fusion": False,
        "triton.cudagraphs": True,
        "cpp_wrapper": True,
        "shape-padding": False,
        "cpp.threads": 2000,
    }
    check(lambda x: (x @ x).relu(), torch.randn(5, 5), options={**options, "vectorize": "never"})

    draw = compiled(lambda x: x + torch.rand_like(x), options={"fallback_random": True})
    draw(torch.zeros(9))
    torch.manual_seed(0)
    drawn = draw(torch.zeros(9))
    torch.manual_seed(0)
    torch.testing.assert_close(drawn, torch.rand(9))


def test_a_setting_reaches_the_backward_graph(dumped):
    x = torch.randn(19, requires_grad=True)
    compiled(lambda x: x.sin().sum(), options={"cpp.threads": 1})(x).backward()
    assert ["--threads 1" in text for text in dumped()] == [True, True]


def test_a_graph_that_is_compiled_while_denormals_are_flushed_keeps_them():
    function, x = compiled(lambda x: x.clamp(min=1e-40)), torch.zeros(4)
    torch.set_flush_denormal(True)
    try:
        function(x)
        assert sys.float_info.min / 2 == 0
    finally:
        torch.set_flush_denormal(False)
    assert torch.equal(function(x), x.clamp(min=1e-40))


def test_deterministic_algorithms_give_the_same_bits_on_any_number_of_threads(dumped):
    x, sums = torch.randn(1_000_003) * 1e3, set()
    torch.use_deterministic_algorithms(True)
    try:
        for threads in (1, 2, 3):
            torch.set_num_threads(threads)
            sums.add(compiled(torch.sum)(x).item())
    finally:
        torch.use_deterministic_algorithms(False)
    assert len(sums) == 1
    assert all("--deterministic" in text for text in dumped())


def test_the_first_sizes_are_hints_and_others_still_run(dumped):
    def norms(x):
        return (x * x).sum(1)

    function = compiled(norms, dynamic=True)
    for shape in ((50, 3), (70, 3), (50, 5), (4, 40)):
        x = torch.randn(shape)
        torch.testing.assert_close(function(x), norms(x))
    (text,) = dumped()
    assert " near 50\n" in text
    assert " near 3\n" in text


@pytest.mark.parametrize(("options", "is_vectorized"), [({}, True), ({"vectorize": "never"}, False)])
def test_a_dump_is_ready_for_the_command_line(tmp_path, dumped, options, is_vectorized):
    compiled(lambda x, rows: x[rows].exp(), dynamic=True, options=options)(torch.randn(7, 40), torch.tensor([2, 6, 3]))
    (text,) = dumped()
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".cpp", ".loop", ".txt"]
    assert " in 2 6\n" in text
    assert " = 40\n" in text

    _, _, _, *arguments = text.splitlines()[0].split()
    command = [sys.executable, "-m", "lanewise"]
    subprocess.run([*command, "run", *arguments], cwd=tmp_path, check=True, capture_output=True)
    report = json.loads(subprocess.check_output([*command, "explain", "--json", *arguments], cwd=tmp_path))
    assert any(loop["lanes"] > 1 for loop in report["kernels"][0]["loops"]) == is_vectorized


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"options": {"vectorise": "never"}}, "unknown option 'vectorise'"),
        ({"options": {"threads": 2}}, "torch.set_num_threads"),
        ({"options": {"epilogue_fusion": "no"}}, "option 'epilogue_fusion' cannot be 'no'"),
        ({"mode": "fastest"}, "no mode 'fastest'; the modes are default, "),
    ],
)
def test_a_wrong_setting_is_refused(keywords, message):
    with pytest.raises(BackendCompilerFailed, match=message):
        compiled(lambda x: x + 1, **keywords)(torch.ones(3))


def test_another_pytorch_gets_a_clear_message(monkeypatch):
    monkeypatch.setattr(torch, "__version__", "2.9.1+cpu")
    with pytest.raises(BackendCompilerFailed, match=r"supports PyTorch 2\.14.*but 2\.9\.1\+cpu is installed"):
        compiled(lambda x: x + 1)(torch.ones(3))


def test_later_calls_do_all_that_the_first_does():
    """Only the first goes through every layer of PyTorch's wrappers."""

    def function(x, y):
        return x.add_(1), x[1:], (y * 2).view(-1)

    x, y, run = torch.zeros(4), torch.ones(2, 2), compiled(function)
    for count in (1, 2, 3):
        version = x._version
        same, view, doubled = run(x, y)
        assert same is x
        assert view._base is x
        assert x._version > version
        assert (x.tolist(), doubled.tolist()) == ([count] * 4, [2] * 4)


def test_later_calls_skip_inductors_wrapper_unless_profiled(monkeypatch):
    calls, call = [], CompiledFxGraph.__call__
    monkeypatch.setattr(CompiledFxGraph, "__call__", lambda *arguments: calls.append(1) or call(*arguments))
    run, x = compiled(torch.sin), torch.ones(3)
    for _ in range(3):
        run(x)
    assert len(calls) == 1
    with torch.autograd.profiler.profile():
        run(x)
    assert len(calls) == 2
