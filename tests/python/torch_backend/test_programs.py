import sys
from concurrent.futures import ThreadPoolExecutor
from threading import current_thread

import pytest
import torch
from lanewise.torch import _compile_ahead, counters
from torch import nn


def network():
    layers = [layer for _ in range(3) for layer in (nn.Linear(24, 24), nn.LayerNorm(24), nn.Tanh())]
    return nn.Sequential(*layers).requires_grad_(False)


def calls_from_the_wrapper(function, *arguments):
    """The names of the C functions that the wrapper calls, but for its assertions on the inputs."""
    names = []

    def note(frame, event, callee):
        if event == "c_call" and "load_kernel" in frame.f_globals and frame.f_code.co_name == "call":
            names.append(callee.__name__)

    sys.setprofile(note)
    try:
        function(*arguments)
    finally:
        sys.setprofile(None)
    return [name for name in names if not name.startswith("assert") and name != "clear"]


@pytest.mark.parametrize("products", ["generated", "library"])
def test_a_graph_is_one_native_call_that_allocates_only_its_result(check, products):
    model, x = network(), torch.randn(9, 24)
    compiled = check(model, x, dynamic=True, options={"products": products})
    assert calls_from_the_wrapper(compiled, x) == ["_empty_strided_cpu", "kernel"]

    inputs = [torch.randn(2 + call % 50, 24) for call in range(200)]
    with ThreadPoolExecutor(4) as pool:
        torch.testing.assert_close(list(pool.map(compiled, inputs)), list(map(model, inputs)))


@pytest.mark.parametrize("dynamic", [False, True])
def test_the_librarys_products_take_views_and_write_parts(check, dynamic):
    def function(a, b, bias):
        y = torch.baddbmm(bias, a[1:].sin(), b[1:].mT, beta=0.5, alpha=-2).tanh()
        parts = torch.cat([y[0] @ b[0], y[1].T @ a[2], a[0].cos()])
        return torch.addmm(bias[:1], parts[3:], b[1, 2:].T), parts, torch.bmm(y, y)

    arguments = torch.randn(3, 10, 12), torch.randn(3, 10, 12), torch.randn(10)
    compiled = check(function, *arguments, dynamic=dynamic, options={"products": "library"}, atol=1e-4, rtol=1e-4)
    assert calls_from_the_wrapper(compiled, *arguments).count("kernel") == 1


def test_other_operators_run_between_programs_and_keep_their_errors(check):
    def function(x, w):
        square = (x @ w).tanh() @ w
        return (torch.linalg.inv(square) @ w).sin() @ square

    x, w = torch.randn(8, 8, dtype=torch.float64), torch.randn(8, 8, dtype=torch.float64)
    compiled = check(function, x, w)
    with pytest.raises(torch.linalg.LinAlgError):
        compiled(x * 0, w)


def test_a_backward_graph_is_cut_to_free_saved_tensors(monkeypatch):
    from lanewise.torch import _wrapper

    def steps(most_bytes):
        monkeypatch.setattr(_wrapper, "_MOST_BYTES_HELD_BACK", most_bytes)
        # The graph then has a kernel for each product, and frees tensors between them.
        loss = torch.compile(lambda x: model(x).square().sum(), backend="lanewise", options={"products": "library"})
        torch.autograd.grad(loss(x), x)
        calls = calls_from_the_wrapper(lambda y: gradients.extend(torch.autograd.grad(y, x)), loss(x))
        torch.compiler.reset()
        return calls.count("kernel")

    model, x, gradients = network(), torch.randn(9, 24, requires_grad=True), []
    with torch._inductor.config.patch(fx_graph_cache=False):
        assert steps(1 << 30) == 1 < steps(0)
    torch.testing.assert_close(gradients, [*torch.autograd.grad(model(x).square().sum(), x)] * 2)


@pytest.mark.parametrize("threads", [1, 3])
def test_each_kernel_is_compiled_once_and_no_thread_outlives_the_compile(check, monkeypatch, threads):
    compile_kernel, places = _compile_ahead._compile, []
    monkeypatch.setattr(_compile_ahead, "_compile", lambda *x: places.append(current_thread()) or compile_kernel(*x))
    before = counters()["kernels"]
    with torch._inductor.config.patch(force_disable_caches=True, compile_threads=threads):
        check(network(), torch.randn(9, 24))
    assert len(places) == counters()["kernels"] - before
    assert {place.is_alive() for place in places} == {threads == 1}
