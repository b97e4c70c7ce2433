"""Gives the program input past each limit, under a 2 GB cap on memory, and prints the CPU time of each refusal."""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

MEMORY_BYTES = 2 << 30


def kernel(body: str, parameters: str = "") -> str:
    return f"kernel k(size n, out y: i64[1], {parameters}) {{\n{body}\n}}"


def numbered(pattern: str, count: int) -> str:
    return "".join(pattern.format(k=k, next=k + 1) for k in range(count))


SQUARES = "v0 = n\n" + numbered("v{next} = v{k} * v{k}\n", 7)
# What is past its limit, the source, the value of n, and a part of the message.
CASES = [
    ("source size", " " * (64 << 20), 1, "over 4 MiB"),
    ("kernels", numbered("kernel k{k}() {{}}\n", 10_001), 1, "at most 10000 kernels"),
    ("parameters", kernel("", numbered("in x{k}: u8[1],", 200_000)), 1, "at most 10000 parameters"),
    ("operations", kernel("v0 = n\n" + numbered("v{next}=v{k}*n+n\n", 150_000)), 1, "more than 200000"),
    ("statements", kernel("y[0]=n\n" * 500_000), 1, "more than 200000"),
    ("blocks", kernel("if true {" * 100_000 + "}" * 100_000), 1, "nested more than 200"),
    ("ranges", kernel("for " + numbered("i{k} < n, ", 100_000) + "j < n {}"), 1, "nested more than 200"),
    ("brackets", kernel("y[0] = " + "(" * 1_000_000), 1, "nested more than 200"),
    ("expression depth", kernel("y[0] = n" + " + n" * 1_000_000), 1, "operations deep"),
    ("extents", kernel("local e: u8[" + "n," * 1_000_000 + "]"), 1, "at most 64"),
    ("extent size", kernel("v0 = n\n" + numbered("v{next} = v{k} * v{k}\n", 99) + "local e: u8[v99]"), 1, "an extent"),
    ("all extents", kernel(SQUARES + numbered("local e{k}: u8[" + "v7," * 64 + "]\n", 9_000)), 1, "operations in all"),
    ("label", kernel(f'@"{"a" * 2_000_000}" y[0] = 0' + numbered(" + y[{k}]", 1_500)), 1, "more than 4096 bytes"),
    ("scratch", kernel("local e: i64[n]\nfor i < n { e[i] = i }\ny[0] = e[y[0]]"), 1 << 30, "limit of 4 GiB"),
    ("negative size", kernel(""), -1, "from 0 to 2^48"),
    ("length of a parameter", kernel("", "in x: u8[n, n]"), 1 << 32, "over 2^48"),
    ("length of a local", kernel("local e: i64[n, n]\ne[y[0]] = 1\ny[0] = e[1]"), 1 << 32, "over 2^48"),
]


def cap_memory() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))


def main(program: str) -> int:
    misses = 0
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch) / "past.loop"
        for name, source, size, expected in CASES:
            file.write_text(source)
            command = [program, "run", str(file), "--arg", f"n={size}", "--no-cache"]
            child = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=cap_memory)
            message = child.stderr.read() if child.stderr else ""
            _, child.returncode, usage = os.wait4(child.pid, 0)
            seconds = usage.ru_utime + usage.ru_stime
            is_right = child.returncode != 0 and expected in message and seconds < 1
            misses += not is_right
            print(f"{name:24}{seconds:5.2f} s", "" if is_right else f"MISSED: {message[:200]}")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1] if len(sys.argv) > 1 else "build/bin/lanewise"))
