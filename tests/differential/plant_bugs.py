"""Plants one bug at a time in the optimizer, and reports how soon the random kernels find it.

No source is changed: a faulty copy of one file is compiled, and linked into differential_test ahead of the real one.
The build folder must be Ninja's, with differential_test built.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
SHARD = 100


class Bug(NamedTuple):
    what: str
    file: str
    right: str
    wrong: str


BUGS = [
    Bug(
        "truncdiv becomes // for a dividend that may be negative",
        "ir/transform/simplify_division.cpp",
        "if (!facts_.proves_at_most(zero, expr->operand(0))) return expr;",
        "",
    ),
    Bug(
        "loops are fused across a local without a proof",
        "ir/transform/fuse.cpp",
        "if (!touches_apart(",
        "if (buffer->kind != BufferKind::Local && !touches_apart(",
    ),
    Bug(
        "offsets at an unknown distance count as different",
        "ir/transform/forward_stores.cpp",
        "!distance.is_constant() || distance.is_zero()",
        "distance.is_zero()",
    ),
    Bug(
        "what is hoisted runs although its loop is empty",
        "ir/transform/hoist.cpp",
        "if (is_true(runs_)) return stmt;",
        "return stmt;",
    ),
    Bug(
        "an unrolled loop starts at 0",
        "ir/transform/unroll.cpp",
        "copies(workspace, loop, begin, trips.constant())",
        "copies(workspace, loop, 0, trips.constant())",
    ),
    Bug(
        "a table of diagonals is one entry short",
        "ir/transform/stage_values_per_diagonal.cpp",
        "(facts.polynomial(outer.end) - 1) * direction",
        "(facts.polynomial(outer.end) - 2) * direction",
    ),
    Bug(
        "a loop's second part may start before the loop",
        "ir/transform/partition.cpp",
        "context.make(Op::Max, {point, loop.begin})",
        "point",
    ),
    Bug(
        "the last, partial run of a quotient is lost",
        "ir/transform/split_quotients.cpp",
        "stop - 1 + divisor, divisor)",
        "stop, divisor)",
    ),
    Bug(
        "the last part of a shared reduction runs past the end",
        "ir/transform/split_for_threads.cpp",
        "context_.make(Op::Min, {algebra_.expr(first + length_), loop_.end})",
        "algebra_.expr(first + length_)",
    ),
    Bug(
        "min, max and division are narrowed to 32 bits without a proof",
        "vectorize/narrow.cpp",
        "return operands_fit(expr) ? on_low_bits() : nullptr;",
        "return on_low_bits();",
    ),
    Bug(
        "a store counts as overwritten although the loop may end in between",
        "ir/transform/forward_stores.cpp",
        "if (stmt.as<Break>() != nullptr) {",
        "if (false) {",
    ),
    Bug(
        "the last tile of a backward recurrence is taken to be whole",
        "ir/transform/tile.cpp",
        "1 - first_ - length_",
        "1 - first_ - size_",
    ),
    Bug(
        "ragged rows in lockstep all start at 0",
        "ir/transform/lockstep.cpp",
        "context.make(Op::Add, {loop.begin, done})",
        "done",
    ),
    Bug(
        "a variable changes in lanes that are inactive",
        "vectorize/ordered.cpp",
        "value = make_.apply(ir::Op::Select, {lanes_->mask, value, storage});",
        "{}",
    ),
    Bug(
        "a scan takes in the lanes that an `if` skips",
        "vectorize/scans.cpp",
        "if (is_along_lanes && mask != nullptr)",
        "if (false)",
    ),
]


def with_option(command: list[str], option: str, value: Path) -> list[str]:
    position = command.index(option) + 1
    return [*command[:position], str(value), *command[position + 1 :]]


def build_with(bug: Bug, build: Path, scratch: Path) -> Path:
    text = (ROOT / bug.file).read_text()
    if text.count(bug.right) != 1:
        sys.exit(f"{bug.file} has changed, and no longer holds this once: {bug.right}")
    source, compiled, program = scratch / "faulty.cpp", scratch / "faulty.o", scratch / "differential_test"
    source.write_text(text.replace(bug.right, bug.wrong))

    commands = subprocess.check_output(["ninja", "-t", "commands", "differential_test"], cwd=build, text=True)
    compiler = shlex.split(next(line for line in commands.splitlines() if line.endswith(bug.file)))
    for option, value in [("-c", source), ("-o", compiled), ("-MF", scratch / "faulty.d")]:
        compiler = with_option(compiler, option, value)
    subprocess.run([*compiler, "-w"], cwd=build, check=True)
    linker = shlex.split(next(part for part in commands.splitlines()[-1].split("&&") if " -o " in part))
    linker = [word for word in with_option(linker, "-o", program) if "--dependency-file" not in word]
    subprocess.run([linker[0], compiled, *linker[1:]], cwd=build, check=True)
    return program


def first_finding(program: Path, test: str, count: int) -> str | None:
    for first in range(0, count, SHARD):
        settings = {"LANEWISE_TEST_SEED": str(first), "LANEWISE_TEST_COUNT": str(SHARD), "LANEWISE_TEST_SHRINK": "0"}
        command = [str(program), f"--gtest_filter=RandomKernels.{test}"]
        output = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True).stdout
        if "\ntried " not in output:
            sys.exit(f"the test did not run:\n{output}")
        if found := re.search(r"^seeds? \d+", output, re.MULTILINE):
            return found[0]
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("numbers", nargs="*", type=int, help="the bugs to plant, from 1; by default all")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--interpreted", type=int, default=10_000, help="kernels for a bug in a pass")
    parser.add_argument("--compiled", type=int, default=2_000, help="kernels for a bug in the vectorizer")
    options = parser.parse_args()

    caught = 0
    numbers = options.numbers or range(1, len(BUGS) + 1)
    for number in numbers:
        bug = BUGS[number - 1]
        with tempfile.TemporaryDirectory() as scratch:
            program = build_with(bug, options.build, Path(scratch))
            if bug.file.startswith("ir/"):
                finding = first_finding(program, "OptimizingKeepsTheirMeaning", options.interpreted)
            else:
                finding = first_finding(program, "CompileToWhatTheInterpreterComputes", options.compiled)
        caught += finding is not None
        print(f"| {number} | `{Path(bug.file).stem}` | {bug.what} | {finding or 'missed'} |", flush=True)
    print(f"{caught} of {len(numbers)} caught")


if __name__ == "__main__":
    main()
