"""scripts/tidy.py must find in a pasted unit all that clang-tidy finds in each file."""

import runpy
import shutil
import tempfile
from pathlib import Path

import pytest

TIDY = runpy.run_path(str(Path(__file__).parents[2] / "scripts/tidy.py"))
CLANG_TIDY = shutil.which("clang-tidy-22") or "clang-tidy"
CLEAN = "#include <cstddef>\nnamespace {\nint helper() { return 1; }\n}\n"


@pytest.fixture
def findings():
    TIDY["BUILD"].mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=TIDY["BUILD"]) as folder:

        def findings(*texts):
            files = [Path(folder, f"{number}.cpp") for number in range(len(texts))]
            for file, text in zip(files, texts, strict=True):
                file.write_text(text)
            return TIDY["findings"](CLANG_TIDY, files, ("-std=c++20",))

        yield findings


@pytest.mark.parametrize(
    ("text", "check"),
    [
        ("int BadName() { return 0; }\n", "readability-identifier-naming"),
        ("#include <cstddef>\n#include <cstddef>\n", "readability-duplicate-include"),
        ("namespace outer {}\nnamespace unused = outer;\n", "misc-unused-alias-decls"),
    ],
)
def test_a_finding_names_its_own_file(findings, text, check):
    (report,) = findings(CLEAN, text)
    assert "1.cpp:" in report
    assert check in report


def test_files_that_clash_only_when_pasted_are_clean(findings):
    assert findings(CLEAN, CLEAN) == []
