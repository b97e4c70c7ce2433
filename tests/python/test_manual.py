"""Runs the manual's Python blocks, as tests/manual/pages.py describes."""

import runpy
from pathlib import Path

import pytest

pages = runpy.run_path(str(Path(__file__).parents[1] / "manual/pages.py"))


def python_blocks(page):
    return [block for block in pages["blocks_of"](page) if block.language == "python" and block.runs]


@pytest.mark.parametrize("page", [page for page in pages["PAGES"] if python_blocks(page)], ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    pages["furnish"](tmp_path, pages["blocks_of"](page))
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for block in python_blocks(page):
        exec(block.given, names)
        exec(compile("\n" * (block.line - 1) + block.code, page, "exec"), names)
