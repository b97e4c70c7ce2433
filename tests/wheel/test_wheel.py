"""Tests of an installed wheel, which scripts/check-wheel runs. Each case gets a process of its own."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import lanewise
import pytest

PACKAGE = Path(lanewise.__file__).parent
SOFTMAX = Path(os.environ["EXAMPLES"]) / "softmax.loop"

USE_LANEWISE = """
import numpy as np, lanewise
text = "kernel k(size n, in x: f32[n], out y: f32[n]) { for i < n { y[i] = x[i] * FACTOR } }"
x = np.arange(1 << 22, dtype=np.float32)
y = np.zeros_like(x)
lanewise.compile(text, threads=2, cache=False)(x=x, y=y)
assert (y == x * FACTOR).all()
"""

USE_NUMBA = """
import numpy as np, numba
@numba.njit(parallel=True)
def total(n):
    result = 0
    for i in numba.prange(n):
        result += i * FACTOR
    return result
assert total(1000) == 499500 * FACTOR
"""

USE_TORCH = """
import torch
def f(x):
    return torch.softmax(torch.nn.functional.pad(x, (2, 3), mode="reflect") * FACTOR, -1)
x = torch.randn(64, 100)
torch.testing.assert_close(torch.compile(f, backend="lanewise", fullgraph=True)(x), f(x))
from lanewise.torch import counters
assert counters()["kernels"] > 0 and counters()["fallbacks"] == 0
"""


def output_of(*command, **environment):
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert result.returncode == 0, result.stderr
    return result.stdout


def libraries_after(*steps, **environment):
    """Runs the steps in one process, each with other code to compile, and gives the libraries that it has loaded."""
    script = "\n".join(step.replace("FACTOR", str(number)) for number, step in enumerate(steps, 2))
    maps = output_of(sys.executable, "-c", script + "\nprint(open('/proc/self/maps').read())", **environment)
    return {Path(path) for path in re.findall(r"/\S+\.so\S*", maps)}


def test_the_package_is_installed_and_no_compiler_is():
    assert PACKAGE.is_relative_to(sys.prefix)
    assert not any(map(shutil.which, ["cc", "c++", "gcc", "g++", "clang", "clang++", "ld"]))


def test_nothing_is_loaded_from_the_system_but_the_c_and_cpp_runtimes():
    loaded = libraries_after("import lanewise") - libraries_after("import dataclasses, pathlib, typing")
    assert any(path.name.startswith("libtbb") and path.parent == PACKAGE for path in loaded)
    foreign = {path.name.split(".so")[0] for path in loaded if path.parent != PACKAGE and "cpython" not in path.name}
    # Before 2.34, glibc came in several files.
    assert foreign <= {"libm", "libdl", "librt", "libpthread", "libstdc++", "libgcc_s"}


def test_each_bundled_library_has_its_licence():
    licences = {"benchmark": "google-benchmark", "lanewise_backend": "llvm", "tbb": "onetbb", "z": "zlib"}
    names = [path.name.removeprefix("lib").split("-")[0] for path in PACKAGE.glob("lib*.so")]
    assert "tbb" in names
    for name in [*names, "xsimd", "nanobind"]:
        assert (PACKAGE / "licenses" / f"{licences.get(name, name)}.txt").is_file()


def test_torch_compile():
    assert not [path for path in libraries_after(USE_TORCH) if re.match("libLLVM|libclang", path.name)]


@pytest.mark.parametrize("steps", [(USE_LANEWISE, USE_NUMBA), (USE_NUMBA, USE_LANEWISE)], ids=["first", "second"])
def test_beside_numba_with_its_own_llvm_and_tbb(steps):
    tbb = Path(os.environ["HOST_TBB"])
    loaded = libraries_after(*steps, *steps, NUMBA_THREADING_LAYER="tbb", LD_LIBRARY_PATH=str(tbb.parent))
    assert any(path.name.startswith("libllvmlite") for path in loaded)
    assert {path.parent for path in loaded if re.match(r"libtbb[.-]", path.name)} == {tbb.parent, PACKAGE}


def test_in_a_host_whose_tbb_and_llvm_are_global():
    make_global = """
import ctypes, os, pathlib, llvmlite
ctypes.CDLL(os.environ["HOST_TBB"], ctypes.RTLD_GLOBAL)
ctypes.CDLL(next(pathlib.Path(llvmlite.__file__).parent.rglob("libllvmlite*.so")), ctypes.RTLD_GLOBAL)
"""
    libraries_after(make_global, USE_LANEWISE, USE_NUMBA, USE_LANEWISE)


def test_torch_compile_beside_numba():
    libraries_after(USE_NUMBA, USE_TORCH, USE_NUMBA)


def test_the_command():
    assert "softmax" in output_of("lanewise", "bench", "--threads", "1", SOFTMAX)


def test_an_emitted_benchmark_builds_against_the_headers_in_the_package(tmp_path):
    source = tmp_path / "benchmark.cpp"
    output_of("lanewise", "emit", SOFTMAX, "--format", "benchmark", "-o", source)
    include = f"-I{PACKAGE / 'include'}"
    assert include in source.read_text().splitlines()[1].split()
    output_of(os.environ["CXX_FOR_HEADERS"], "-std=c++20", "-march=native", "-fsyntax-only", include, source)
