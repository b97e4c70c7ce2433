"""Whether the graph that Inductor is compiling now is lanewise's, and with which options."""

import contextlib
import functools
import hashlib
import os
import pathlib
import sys
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any

import torch
from torch._inductor import config

from lanewise import __version__

# Inductor's `cpp.threads` has no limit, and lanewise's option has this one.
_MOST_THREADS = 1024

_options: ContextVar[Mapping[str, object] | None] = ContextVar("lanewise_options", default=None)
# Set during an export. It takes the lines of the graph's wrapper, which is then left empty.
taker_of_lines: ContextVar[Callable[[list[Any]], None] | None] = ContextVar("lanewise_taker_of_lines", default=None)


def is_exporting() -> bool:
    """An exported graph has no library to call, however much faster that would be."""
    return taker_of_lines.get() is not None


def is_active() -> bool:
    return _options.get() is not None


def backend_option(name: str, default: object) -> object:
    return (_options.get() or {}).get(name, default)


def kernel_options() -> dict[str, object]:
    """The compile options of the kernels of this graph."""
    options = {"bounds": "trusted", **(_options.get() or {})}
    options.pop("products", None)
    options.pop("winograd", None)
    if torch.are_deterministic_algorithms_enabled():
        options["deterministic"] = True
    if config.cpp.threads > 0:
        options["threads"] = min(config.cpp.threads, _MOST_THREADS)
    return options


def calls_programs() -> bool:
    """Whether a run of kernels becomes one call. Tuning and dumping need each kernel's own tensors."""
    return not (backend_option("max_autotune", False) or os.environ.get("LANEWISE_DUMP_DIR"))


@contextlib.contextmanager
def activate(options: Mapping[str, object], detail: str = "") -> Iterator[None]:
    """Makes Inductor's hooks answer for lanewise, and gives the graph its own keys in PyTorch's caches.

    `detail` is what else the code depends on, beside the graph and the options.
    """
    token = _options.set(options)
    tag = f"lanewise {_fingerprint()} {sorted(options.items())} {calls_programs()};"
    user_tag = torch.compiler.config.cache_key_tag.removeprefix(tag)
    try:
        with torch.compiler.config.patch(cache_key_tag=tag + detail + user_tag), _keeping_denormals():  # type: ignore[attr-defined]
            yield
    finally:
        _options.reset(token)


@contextlib.contextmanager
def _keeping_denormals() -> Iterator[None]:
    """A graph outlives `torch.set_flush_denormal`, in the caches too, so that must not reach its constants."""
    flushes = sys.float_info.min / 2 == 0
    if flushes:
        torch.set_flush_denormal(False)
    try:
        yield
    finally:
        if flushes:
            torch.set_flush_denormal(True)


@functools.cache
def _fingerprint() -> str:
    digest = hashlib.sha256(__version__.encode())
    for source in sorted(pathlib.Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()
