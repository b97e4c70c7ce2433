"""`mode="max-autotune"`: a kernel is tuned at its first call, and its record is kept beside the compiled code."""

import contextlib
import hashlib
import logging
import math
import os
import pathlib
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from lanewise import __version__, _native
from lanewise._errors import UsageError
from lanewise._options import native_options

_log = logging.getLogger("lanewise.torch")

_DEFAULT_BUDGET = 2.0
# Below this there is little to gain, and a plan that suits such small sizes could be bad for later ones.
_SHORTEST_NS = 5_000


def budget() -> float:
    """The seconds for each kernel."""
    text = os.environ.get("LANEWISE_TUNE_BUDGET") or str(_DEFAULT_BUDGET)
    with contextlib.suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text)
    raise UsageError(f"LANEWISE_TUNE_BUDGET must be a number of seconds, not {text!r}")


class Autotuner:
    def __init__(self, host: _native.Host, source: _native.Kernel, text: str, options: Mapping[str, object]) -> None:
        self._host = host
        self._source = source
        self._text = text
        self._options = options

    def kept_record(self) -> _native.TuningRecord | None:
        """What an earlier process found for this CPU and number of threads. A damaged record is as good as none."""
        if (path := self._path()) is None:
            return None
        try:
            record = _native.read_record(path)
        except UsageError:
            return None
        return record if self._source.is_tuned(native_options({**self._options, "plan": record})) else None

    def tune(self, arguments: Sequence[Any]) -> _native.TuningRecord:
        """Leaves the arguments as they are."""
        described = [_memory_of(x) if isinstance(x, torch.Tensor) else x for x in arguments]
        options = native_options(self._options)
        result = self._host.tune(self._source, described, options, 0.0)
        if result.default_ns >= _SHORTEST_NS:
            result = self._host.tune(self._source, described, options, budget())
        speedup = result.default_ns / result.tuned_ns
        _log.info("tuned %s: %.2fx, %s", self._source.name, speedup, result.choices or "the default plan")
        self._keep(result.record)
        return result.record

    def _keep(self, record: _native.TuningRecord) -> None:
        if (path := self._path()) is None:
            return
        # As for compiled code, a cache that cannot be written costs only time.
        with contextlib.suppress(OSError, UsageError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                _native.add_to_record(path, record)
            except UsageError:
                path.unlink()
                _native.add_to_record(path, record)

    def _path(self) -> pathlib.Path | None:
        folder = os.fsdecode(_native.cache_folder())
        if not folder or not self._options.get("cache", True):
            return None
        key = f"{__version__} {torch.get_num_threads()} {sorted(self._options.items())}\n{self._text}"
        name = f"{self._source.name}_{hashlib.sha256(key.encode()).hexdigest()[:16]}.json"
        return pathlib.Path(folder, f"plans-{os.geteuid()}", name)


def _memory_of(tensor: torch.Tensor) -> tuple[int, int]:
    """The address of its first element, and the bytes from there to the end of its storage."""
    storage = tensor.untyped_storage()
    return tensor.data_ptr(), max(storage.nbytes() - int(tensor.storage_offset()) * tensor.element_size(), 0)
