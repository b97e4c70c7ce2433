"""Kernels in a process that exits or forks while other threads are inside lanewise."""

import subprocess
import sys

import pytest

PRELUDE = """
import array, ctypes, itertools, os, signal, sys, threading, time

# Exit handlers run last to first, so this one lets the threads go on after lanewise's libraries have run theirs.
libc = ctypes.CDLL(None)
libc.__cxa_atexit(libc.usleep, ctypes.c_void_p(300_000), None)

import lanewise

TEXT = "kernel k(size n, in x: f32[n], out y: f32[n]) { for i < n { y[i] = exp(x[i]) } }"
kernel = lanewise.compile(TEXT, threads=3)
x, y = array.array("f", bytes(1 << 20)), array.array("f", bytes(1 << 20))

class Slow:
    def __dlpack__(self, **keywords):
        time.sleep(0.001)
        raise BufferError

def refused():
    try:
        kernel(Slow(), y)
    except lanewise.UsageError:
        pass

def keep_doing(work):
    def repeat():
        while True:
            work()
            done_once.set()

    done_once = threading.Event()
    threading.Thread(target=repeat, daemon=True).start()
    done_once.wait()
"""


def run(program):
    done = subprocess.run([sys.executable, "-c", PRELUDE + program], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    "work",
    [
        "kernel(x, y)",
        "refused()",
        "lanewise.compile(TEXT, cache=False)",
        "lanewise.emit(TEXT, 'asm')",
        "lanewise.explain(TEXT)",
        "kernel.tune(x, y, budget=0.5)",
    ],
)
def test_a_daemon_thread_lets_the_interpreter_exit(work):
    run(f"keep_doing(lambda: {work})")


def test_a_child_and_its_child_have_all_their_threads():
    run("""
def check_children(generations):
    keep_doing(lambda: kernel(x, y))
    keep_doing(lambda: lanewise.compile(TEXT).asm)
    if (child := os.fork()) == 0:
        signal.alarm(60)
        mine = array.array("f", bytes(1 << 20))
        kernel(x, mine)
        assert set(mine) == {1} and len(os.listdir("/proc/self/task")) == 3
        assert lanewise.compile(TEXT, cache=False).asm
        if generations > 1:
            check_children(generations - 1)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0

import warnings
warnings.simplefilter("ignore", DeprecationWarning)
check_children(2)
""")
