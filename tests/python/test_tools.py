"""What perf and gdb are told of a kernel."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = """
import array, os, lanewise
text = '''kernel roots(size n, in x: f32[n], out y: f32[n]) {
  for i < n { y[i] = sqrt(x[i]) + lgamma(x[i]) }
}'''
x, y = (array.array("f", [2] * 100_000) for _ in "xy")
lanewise.compile(text, threads=1)(x, y)
assert abs(y[-1] - 2**0.5) < 1e-5
lanewise.compile(text.replace("roots", "later"))
print(os.getpid())
print(open("/proc/self/maps").read())
"""

GDB_COMMANDS = r"""
set breakpoint pending on
break roots
run
echo --\n
next
next
next
echo --\n
rbreak ^lanewise_math_lgamma
continue
echo --\n
backtrace
kill
"""


def run(tmp_path, *before, **variables):
    environment = os.environ | {"LANEWISE_CACHE_DIR": str(tmp_path), "DEBUGINFOD_URLS": ""} | variables
    command = [*before, sys.executable, "-c", PROGRAM]
    return subprocess.run(command, env=environment, check=True, capture_output=True, text=True, timeout=120).stdout


def test_perf_is_given_each_kernel_by_name(tmp_path):
    for _ in ("compiled", "cached"):
        process, *maps = run(tmp_path, LANEWISE_PERF="1").strip().splitlines()
        file = Path(f"/tmp/perf-{process}.map")
        entries = [line.split() for line in file.read_text().splitlines()]
        file.unlink()
        assert {name.split("/")[0] for _, _, name in entries} == {"roots", "later"}
        assert any(re.fullmatch(r"roots/\w*lgamma\w*", name) for _, _, name in entries)

        # Both kernels were dropped, but their addresses must not be given to other code.
        code = [[int(end, 16) for end in line.split()[0].split("-")] for line in maps if line.split()[1] == "r-xp"]
        last = 0
        for start, size in sorted((int(start, 16), int(size, 16)) for start, size, _ in entries):
            assert size > 0
            assert start >= last
            last = start + size
            assert any(low <= start and last <= high for low, high in code)


def test_nothing_is_written_unless_asked_for(tmp_path):
    process = run(tmp_path, LANEWISE_PERF="0").split()[0]
    assert not Path(f"/tmp/perf-{process}.map").exists()
    assert not list(tmp_path.rglob("*.cpp"))


@pytest.mark.skipif(shutil.which("gdb") is None, reason="needs gdb")
def test_gdb_breaks_in_a_kernel_steps_through_it_and_unwinds(tmp_path):
    (tmp_path / "commands").write_text(GDB_COMMANDS)
    gdb = ["gdb", "-batch", "-nx", "-x", tmp_path / "commands", "--args"]
    stop, steps, _, stack = run(tmp_path, *gdb, LANEWISE_DEBUG="1").split("--\n")

    source = Path(re.search(r"Breakpoint 1, roots \(\) at (.*\.cpp):\d+", stop)[1]).read_text().splitlines()
    shown = re.findall(r"^(\d+)\t(.*)$", steps, re.MULTILINE)
    assert len({number for number, _ in shown}) > 1
    assert all(source[int(number) - 1] == text for number, text in shown)
    assert re.search(r"#0 .*lgamma.* in roots \(\).* in _start \(\)", stack, re.DOTALL)
