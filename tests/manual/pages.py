"""Reads the code blocks of the manual.

A page's blocks run in order, in a scratch folder that has `examples/`, `bench/` and `build/`:

    cpp, c   are pasted into one `main` for each language, so that later blocks see earlier names
    loop     is compiled, and so is a block without a language that has a line starting with `kernel `
    sh       has its `lanewise ...` and `build/bin/lanewise ...` commands run
    python   runs with the names of the page's earlier blocks

Comments on the lines just before a fence change that:

    <!-- not run: REASON -->
    <!-- given: CODE -->       a line that runs first, which the reader need not see
    <!-- file scope -->        C or C++ that stands outside `main`
    <!-- from PATH -->         an excerpt that must match that file, indentation aside; a line `// ...` skips
    <!-- file NAME -->         is saved under this name, for the other blocks
    <!-- all lines -->         every line of a shell block is run
"""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

BLOCK = re.compile(r"^((?: *<!--.*-->\n)*) *```(\S*)\n((?:.*\n)*?) *```$", re.M)
MARK = re.compile(r"(not run|given): (.+)|(file scope|all lines)()|(from|file) (\S+)")


@dataclass
class Block:
    page: Path
    line: int
    language: str
    code: str
    marks: dict

    @property
    def place(self):
        return f"{self.page.name}:{self.line}"

    @property
    def runs(self):
        return not self.marks.keys() & {"not run", "from", "file"}

    @property
    def given(self):
        return "".join(line + "\n" for line in self.marks.get("given", []))


def blocks_of(page):
    text, blocks = page.read_text(), []
    for found in BLOCK.finditer(text):
        line, code, marks = text.count("\n", 0, found.start(3)) + 1, textwrap.dedent(found[3]), {}
        for comment in re.findall(r"<!-- *(.*?) *-->", found[1]):
            if not (mark := MARK.fullmatch(comment)):
                raise ValueError(f"{page.name}:{line}: unknown mark '{comment}'")
            name, value = (group for group in mark.groups() if group is not None)
            marks.setdefault(name, []).append(value)
        language = found[2] or ("loop" if re.search(r"^kernel \w+\(", code, re.M) else "")
        blocks.append(Block(page, line, language, code, marks))
    return blocks


def furnish(folder, blocks):
    """Gives a scratch folder the files that the blocks expect."""
    for name in ("examples", "bench"):
        (folder / name).symlink_to(ROOT / name)
    for block in blocks:
        for name in block.marks.get("file", []):
            (folder / name).write_text(block.code)
