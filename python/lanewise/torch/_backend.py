"""The entry point that Dynamo calls with each graph."""

import enum
import os
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from lanewise._errors import UsageError
from lanewise._options import native_options
from lanewise.torch._versions import require_supported

# Whether each of `torch.compile`'s modes tunes. What else they do concerns GPUs.
_MODES = {
    "default": False,
    "lite": False,
    "reduce-overhead": False,
    "max-autotune": True,
    "max-autotune-no-cudagraphs": True,
}


def lanewise(
    graph: torch.fx.GraphModule,
    example_inputs: Sequence[Any],
    *,
    options: Mapping[str, object] | None = None,
    mode: str | None = None,
    name: str | None = None,
) -> Any:
    require_supported(torch.__version__)
    options = _checked(dict(options or {}), mode or "default")

    # This imports Inductor's internals, which is safe only after the version is known.
    from lanewise.torch._inductor import compile_graph

    return compile_graph(graph, example_inputs, options)


def _checked(options: dict[str, object], mode: str) -> dict[str, object]:
    """The options with the mode's meaning among them, as plain values that the graph caches can keep."""
    if mode not in _MODES:
        raise UsageError(f"the lanewise backend has no mode {mode!r}; the modes are {', '.join(_MODES)}")
    tunes = options.pop("max_autotune", _MODES[mode])
    native = native_options(options)
    if "threads" in options:
        raise UsageError("option 'threads' does not apply under PyTorch: use torch.set_num_threads")
    options = {name: _plain(value if name == "plan" else getattr(native, name)) for name, value in options.items()}
    return {**options, "max_autotune": True} if tunes else options


def _plain(option: object) -> object:
    """Inductor's wrapper holds each option's `repr`, which must need no import and no working folder."""
    if isinstance(option, enum.Enum):
        return option.name
    return os.path.abspath(option) if isinstance(option, str | os.PathLike) else option
