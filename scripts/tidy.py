#!/usr/bin/env python3
"""Runs clang-tidy on C and C++ files, with the flags of build/compile_commands.json.

usage: tidy.py CLANG_TIDY FILE...

Most of clang-tidy's time goes into the library headers that every source includes, so sources with the same flags are
pasted into one unit. A unit that is not clean is halved until single files remain, and only those report anything.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
INCLUDE_FOLDERS = (ROOT, ROOT / "api/include")
FILES_PER_UNIT = 16

INCLUDE = re.compile(r'^#\s*include ["<](.+)[">].*$', re.MULTILINE)
OTHER_DIRECTIVE = re.compile(r"^#(?!include)", re.MULTILINE)
# Formatted code starts in the first column only at namespace scope.
TOP_LEVEL_NAME = re.compile(
    r"^(?:class|struct|enum class|enum) (\w+)|^(?!namespace|using [\w:]+;)[a-zA-Z][^(={\n]*?[ *&](\w+) ?[(={;]",
    re.MULTILINE,
)

Flags = tuple[str, ...]


@dataclass
class Unit:
    flags: Flags
    files: list[Path] = field(default_factory=list)
    names: set[str] = field(default_factory=set)


def flags_that_parse(command: str) -> Flags:
    """Leaves out what only shapes the object file, so that more sources agree, and any precompiled header."""
    pattern = r" (-isystem \S+|(?:-[DI]|-std=|-march=|-fno-exceptions|-fno-rtti)(?:\\.|\"(?:\\.|[^\"])*\"|\S)*)"
    return tuple(shlex.split(" ".join(re.findall(pattern, command.replace('-isystem "', '-I"')))))


def recorded_flags() -> dict[Path, Flags]:
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    return {Path(entry["file"]).resolve(): flags_that_parse(entry["command"]) for entry in entries}


def default_flags(file: Path, recorded: dict[Path, Flags]) -> Flags:
    """For a file that CMake does not compile."""
    includes = tuple(f"-I{folder}" for folder in INCLUDE_FOLDERS)
    if file.suffix == ".c":
        return ("-std=c99", *includes)
    with_xsimd = (flag for flag in recorded[ROOT / "vec/math/definitions.cpp"] if flag != "-fno-exceptions")
    return ("-xc++", *includes, *with_xsimd)


def reached_from(sources: Iterable[Path]) -> set[Path]:
    """The sources, and every file of the project that they include, however indirectly."""
    reached = set(sources)
    pending = list(reached)
    while pending:
        file = pending.pop()
        for name in INCLUDE.findall(file.read_text()):
            for folder in (file.parent, *INCLUDE_FOLDERS):
                header = (folder / name).resolve()
                if header.is_file() and header not in reached:
                    reached.add(header)
                    pending.append(header)
    return reached


def can_be_pasted(file: Path) -> bool:
    """Whether the file means the same in another folder, and leaves no macro behind."""
    text = file.read_text()
    has_own_checks = any((ROOT / folder / ".clang-tidy").exists() for folder in file.relative_to(ROOT).parents[:-1])
    has_relative_include = any((file.parent / name).is_file() for name in INCLUDE.findall(text))
    return file.suffix == ".cpp" and not (OTHER_DIRECTIVE.search(text) or has_own_checks or has_relative_include)


def units_of(flags: dict[Path, Flags]) -> list[Unit]:
    """Groups the files so that no two of a unit are likely to define the same name."""
    alone: list[Unit] = []
    shared: list[Unit] = []
    for file in sorted(flags):
        if not can_be_pasted(file):
            alone.append(Unit(flags[file], [file]))
            continue
        names = {type_name or other for type_name, other in TOP_LEVEL_NAME.findall(file.read_text())}
        open_units = (unit for unit in shared if unit.flags == flags[file] and len(unit.files) < FILES_PER_UNIT)
        unit = next((unit for unit in open_units if unit.names.isdisjoint(names)), None)
        if unit is None:
            shared.append(unit := Unit(flags[file]))
        unit.files.append(file)
        unit.names |= names
    return sorted(shared, key=lambda unit: -len(unit.files)) + alone


def pasted(files: list[Path]) -> str:
    """Pasting, unlike #include, keeps the checks that look at the main file alone."""
    texts: list[str] = []
    included: set[str] = set()
    for file in files:
        text = file.read_text()
        lines = {match[0] for match in INCLUDE.finditer(text)}
        for line in lines & included:
            text = text.replace(line, "", 1)  # Once only: a file that repeats an include is still caught.
        included |= lines
        texts.append(text)
    return "\n".join(texts)


def findings(clang_tidy: str, files: list[Path], flags: Flags) -> list[str]:
    def run(file: Path | str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([clang_tidy, "--quiet", file, "--", *flags], capture_output=True, text=True)

    if len(files) == 1:
        result = run(files[0])
        return [f"{files[0]}:\n{result.stdout}{result.stderr}"] if result.returncode else []
    # Below the root, where .clang-tidy applies.
    with tempfile.NamedTemporaryFile("w", dir=BUILD, suffix=".cpp") as unit:
        unit.write(pasted(files))
        unit.flush()
        if run(unit.name).returncode == 0:
            return []
    half = len(files) // 2
    return findings(clang_tidy, files[:half], flags) + findings(clang_tidy, files[half:], flags)


def main(clang_tidy: str, *names: str) -> int:
    files = [Path(name).resolve() for name in names]
    sources = [file for file in files if file.suffix in (".c", ".cpp")]
    # A header is checked with the sources that include it, or else by itself.
    checked = sources + sorted(set(files) - reached_from(sources))
    recorded = recorded_flags()
    units = units_of({file: recorded.get(file) or default_flags(file, recorded) for file in checked})

    failed = False
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for reports in pool.map(lambda unit: findings(clang_tidy, unit.files, unit.flags), units):
            for report in reports:
                print(report, flush=True)
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
