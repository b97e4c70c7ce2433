"""Runs the manual's C, C++, `.loop` and shell blocks, as pages.py describes."""

# ruff: noqa: PT027 (CTest runs this, with the standard library alone)

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from pages import PAGES, ROOT, blocks_of, furnish

BUILD = Path(os.environ["LANEWISE_BUILD"]).resolve()
HEADERS = {
    "c": ["assert.h", "stdio.h", "stdlib.h", "string.h", "lanewise.h"],
    "cpp": ["algorithm", "cassert", "iostream", "lanewise/builder.hpp", "lanewise/tune.hpp"],
}
COMPILERS = {
    "c": [os.environ["CC"], "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-Wno-unknown-pragmas"],
    "cpp": [os.environ["CXX"], "-std=c++20", "-march=x86-64-v2", "-fwrapv", "-w"],
}
INCLUDES = [f"-I{folder}" for folder in (".", ROOT / "api/include", ROOT, os.environ["LANEWISE_XSIMD"])]
LIBRARIES = [f"-L{BUILD}/lib", "-llanewise", "-lm", f"-Wl,-rpath,{BUILD}/lib"]


def run(command, folder, place):
    environment = {**os.environ, "PATH": f"{BUILD}/bin:{os.environ['PATH']}"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        raise AssertionError(f"{place}: {command} exits with {done.returncode}\n{done.stdout[-2000:]}{done.stderr}")


def program_of(blocks, language):
    includes, outside, inside = [f"#include <{header}>\n" for header in HEADERS[language]], [], []
    for block in blocks:
        code = f'{block.given}#line {block.line} "{block.page}"\n{block.code}'
        includes += re.findall(r"^#include.*\n", code, re.M)
        (outside if "file scope" in block.marks else inside).append(re.sub(r"^#include.*", "", code, flags=re.M))
    has_main = any(re.search(r"^int main\(", code, re.M) for code in outside)
    return "".join(includes + outside + ([] if has_main and not inside else ["int main(void) {\n", *inside, "}\n"]))


def commands_of(block):
    if "all lines" in block.marks:
        return block.given + block.code
    lines = block.code.replace("\\\n", " ").splitlines(keepends=True)
    return block.given + "".join(line for line in lines if re.match(r"(build/bin/)?lanewise ", line))


def check_excerpt(block, path):
    def bare(code):
        return "".join(line.strip() + "\n" for line in code.splitlines())

    rest = bare((ROOT / path).read_text())
    for part in bare(block.code).split("// ...\n"):
        if part not in rest:
            raise AssertionError(f"{block.place}: this is not in {path}:\n{part}")
        rest = rest[rest.index(part) + len(part) :]


def run_page(page, folder):
    blocks = blocks_of(page)
    furnish(folder, blocks)
    (folder / "build").symlink_to(BUILD)
    for block in blocks:
        for path in block.marks.get("from", []):
            check_excerpt(block, path)
        if block.language == "loop" and "not run" not in block.marks:
            (folder / "block.loop").write_text(block.code)
            run(["lanewise", "emit", "block.loop", "--format", "asm"], folder, block.place)
        if block.language == "sh" and block.runs and commands_of(block):
            run(["bash", "-e", "-o", "pipefail", "-c", commands_of(block)], folder, block.place)
    for language, compiler in COMPILERS.items():
        if own := [block for block in blocks if block.language == language and block.runs]:
            (folder / f"page.{language}").write_text(program_of(own, language))
            run([*compiler, *INCLUDES, f"page.{language}", "-o", "page", *LIBRARIES], folder, page.name)
            run(["./page"], folder, page.name)


class Manual(unittest.TestCase):
    def test_every_page(self):
        chosen = os.environ.get("PAGES", "").split()
        for page in (page for page in PAGES if not chosen or page.name in chosen):
            with self.subTest(page=page.name), tempfile.TemporaryDirectory() as folder:
                run_page(page, Path(folder))

    def test_planted_faults_are_found(self):
        planted = {
            "```c\nint n = 1;\n```\n\n```c\nassert(n == 2);\n```\n": "n == 2",
            "```c\nlw_no_such_function();\n```\n": "lw_no_such_function",
            "```\nkernel k() { a = b }\n```\n": "unknown name 'b'",
            "```sh\nlanewise run \\\n  missing.loop\nlanewise --help\n```\n": "missing.loop",
            "<!-- from examples/softmax.loop -->\n```\nkernel other(\n```\n": "is not in",
            "<!-- not ran -->\n```\n```\n": "unknown mark",
        }
        for text, message in planted.items():
            with tempfile.TemporaryDirectory() as folder, self.assertRaisesRegex((AssertionError, ValueError), message):
                page = Path(folder) / "planted.md"
                page.write_text(text)
                run_page(page, Path(folder))


if __name__ == "__main__":
    unittest.main()
