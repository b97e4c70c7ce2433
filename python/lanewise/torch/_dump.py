"""Writes a kernel's `.loop` text, C++ and explanation to a folder, ready for the command line."""

import functools
import hashlib
import pathlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch

from lanewise import _native
from lanewise._options import native_options
from lanewise.torch._types import TYPES


class Dump:
    def __init__(self, folder: pathlib.Path, source: _native.Kernel, text: str, options: Mapping[str, Any]) -> None:
        self._source = source
        self._text = text
        self._options = native_options(options)
        self._flags = " ".join(_flags(options))
        self._stem = folder / f"{source.name}_{hashlib.sha256((self._flags + text).encode()).hexdigest()[:8]}"
        folder.mkdir(parents=True, exist_ok=True)
        if source.is_tuned(self._options):
            self._write(".json", self._options.plan.to_json())
            self._flags += f" --plan {self._stem.name}.json"
        self._write_files([])

    def noting_first_call(self, function: Callable[..., None]) -> Callable[..., None]:
        """`function`, which first adds its arguments to the `.loop` file as `# input` comments."""
        is_noted = False

        @functools.wraps(function)
        def call(*arguments: Any) -> None:
            nonlocal is_noted
            if not is_noted:
                is_noted = True
                self._write_files(list(self._describe(arguments)))
            function(*arguments)

        return call

    def _describe(self, arguments: Sequence[Any]) -> Iterator[str]:
        for parameter, argument in zip(self._source.parameters, arguments, strict=True):
            if not isinstance(argument, torch.Tensor):
                yield f"input {parameter.name} = {argument + 0}"
            elif not parameter.is_output and (bounds := _finite_bounds(argument)):
                yield f"input {parameter.name} in {bounds[0]} {bounds[1]}"

    def _write_files(self, inputs: Sequence[str]) -> None:
        comments = (f"lanewise run {self._stem.name}.loop {self._flags}", *inputs)
        text = "".join(f"# {comment}\n" for comment in comments) + self._text
        # The text goes first, so that a kernel that fails to compile is there to be seen.
        self._write(".loop", text)
        (source,) = _native.parse(text, f"{self._stem.name}.loop")
        self._write(".cpp", _native.emit([source], _native.Format.cpp, self._options).decode())
        self._write(".txt", _native.explain([source], self._options).decode())

    def _write(self, suffix: str, content: str) -> None:
        self._stem.with_suffix(suffix).write_text(content, encoding="utf-8")


def _finite_bounds(tensor: torch.Tensor) -> tuple[float, float] | None:
    if tensor.dtype not in TYPES:
        return None
    values = tensor.detach().to(torch.float64 if tensor.is_floating_point() else torch.int64)
    values = values[values.isfinite() & ((values >= 0) | tensor.dtype.is_signed)]
    return (values.min().item(), values.max().item()) if values.numel() else None


def _flags(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if name == "cache":
            yield from ["--no-cache"] * (not value)
        elif name == "disable":
            yield from (f"{flag} {optimization}" for optimization in value)
        elif value is True:
            yield flag
        elif name != "plan" and value is not None and value is not False:
            yield f"{flag} {value}"
