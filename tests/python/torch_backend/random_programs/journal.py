"""The verdicts of a long run, kept on disk so that it can resume."""

import hashlib
import json
from pathlib import Path

import lanewise
import torch

from random_programs.comparison import Outcome, Verdict


class Journal:
    """Has a folder for each state of the code, so that no count holds programs from before a fix."""

    def __init__(self, parent):
        self.folder = parent / _fingerprint()
        self.folder.mkdir(parents=True, exist_ok=True)
        self._path = self.folder / "verdicts.jsonl"
        self._path.touch()
        self.verdicts = {}
        for line in self._path.read_text().splitlines():
            seed, outcome, detail = json.loads(line)
            self.verdicts[seed] = Verdict(Outcome(outcome), detail)

    def record(self, seed, verdict):
        self.verdicts[seed] = verdict
        with self._path.open("a") as file:
            file.write(json.dumps([seed, verdict.outcome, verdict.detail]) + "\n")


def _fingerprint():
    digest = hashlib.sha256(torch.__version__.encode())
    for package in (Path(lanewise.__file__).parent, Path(__file__).parent):
        for path in sorted([*package.rglob("*.py"), *package.rglob("*.so")]):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]
