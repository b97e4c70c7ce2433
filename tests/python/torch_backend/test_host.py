"""Kernels that are called on PyTorch's tensors and threads."""

import subprocess
import sys

import lanewise
import pytest
import torch
from lanewise import _native
from lanewise.torch._runtime import _host, load_kernel


def test_pytorchs_threads_take_the_callers_float_mode():
    torch.set_num_threads(2)
    halve = load_kernel({}, "kernel k(size n, in x: f32[n], out y: f32[n]) { for i < n { y[i] = x[i] * 0.5 } }")
    x, y = torch.full((1 << 20,), 1e-40), torch.empty(1 << 20)
    halve(len(x), x, y)
    torch.set_flush_denormal(True)
    try:
        halve(len(x), x, y)
    finally:
        torch.set_flush_denormal(False)
    assert not y.view(torch.int32).any()
    assert (x * 0.5).view(torch.int32).all()
    halve(len(x), x, y)
    assert y.view(torch.int32).all()


def test_calls_and_their_tuning_have_no_limit_on_scratch_memory():
    # Only a page of each buffer is touched.
    names, length = [f"t{i}" for i in range(5)], 1 << 30
    text = f"""kernel k(size n, inout y: i64[2]) {{
      {"; ".join(f"local {name}: u8[n]" for name in names)}
      {"; ".join(f"{name}[y[0]] = 1" for name in names)}
      y[0] = {" + ".join(f"i64({name}[y[1]])" for name in names)}
    }}"""
    y = torch.zeros(2, dtype=torch.int64)
    with pytest.raises(lanewise.RunError, match="limit of 4 GiB"):
        lanewise.compile(text)(y, n=length)
    tuned = _host(0).tune(_native.parse(text, "k")[0], [length, (y.data_ptr(), y.nbytes)], _native.Options(), 0)
    load_kernel({"plan": tuned.record}, text)(length, y)
    assert y[0] == 5


def test_a_daemon_thread_lets_the_interpreter_exit():
    program = """
import threading, torch
from lanewise.torch._runtime import load_kernel

kernel = load_kernel({}, "kernel k(size n, inout y: f32[n]) { for i < n { y[i] = sin(y[i]) } }")
y, called = torch.ones(1 << 20), threading.Event()

def repeat():
    while True:
        kernel(1 << 20, y)
        called.set()

threading.Thread(target=repeat, daemon=True).start()
called.wait()
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)
