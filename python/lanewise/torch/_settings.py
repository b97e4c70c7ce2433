"""Sorts `torch.compile`'s mode and options into lanewise's options and Inductor's settings."""

import enum
import os
from collections.abc import Mapping

import torch
from torch._inductor import config

from lanewise._errors import UsageError
from lanewise._options import Options, native_options
from lanewise.torch._product_rule import CHOICES

# Whether each of `torch.compile`'s modes tunes. What else they do concerns GPUs.
_MODES = {
    "default": False,
    "lite": False,
    "reduce-overhead": False,
    "max-autotune": True,
    "max-autotune-no-cudagraphs": True,
}

# These win over the user's settings.
_FIXED = {
    # Lowerings take their CPU forms only under this name.
    "cpu_backend": "cpp",
    # Each of these needs a C++ compiler.
    "cpp_wrapper": False,
    "max_autotune": False,
    "max_autotune_gemm": False,
    "distributed_max_autotune_gemm": False,
    "pipeline_max_autotune_gemm": False,
    # Kernels are defined and called in Python text, which is also what the graph caches keep.
    "fx_wrapper": False,
    "benchmark_harness": False,
    # Kernels take any alignment, and a view of another type may start anywhere.
    "alignment_asserts": False,
}


def split_options(given: Mapping[str, object], mode: str) -> tuple[dict[str, object], dict[str, object]]:
    """Lanewise's options, as plain values that the graph caches can keep, and the patches to Inductor's settings."""
    if mode not in _MODES:
        raise UsageError(f"the lanewise backend has no mode {mode!r}; the modes are {', '.join(_MODES)}")
    if "threads" in given:
        raise UsageError("option 'threads' does not apply under PyTorch: use torch.set_num_threads or 'cpp.threads'")
    settings = {str(name).replace("-", "_"): value for name, value in given.items()}
    tunes = settings.pop("max_autotune", _MODES[mode])
    products = settings.pop("products", "auto")
    if products not in CHOICES:
        raise UsageError(f"option 'products' must be one of {', '.join(CHOICES)}, not {products!r}")
    winograd = settings.pop("winograd", True)
    if not isinstance(winograd, bool):
        raise UsageError(f"option 'winograd' must be True or False, not {winograd!r}")
    ours = {name: settings.pop(name) for name in Options.__annotations__ if name in settings}
    native = native_options(ours)
    options = {name: _plain(value if name == "plan" else getattr(native, name)) for name, value in ours.items()}
    if products != "auto":
        options["products"] = products
    if not winograd:
        options["winograd"] = False
    for name, value in settings.items():
        _check(name, value)
    return {**options, "max_autotune": True} if tunes else options, settings | _FIXED


def _check(name: str, value: object) -> None:
    try:
        torch._TorchCompileInductorWrapper(None, {name: value}, None)
    except RuntimeError as error:
        if name in config._config:  # type: ignore[attr-defined]
            raise UsageError(f"option {name!r} cannot be {value!r}: {error}") from None
        ours = ", ".join(name for name in Options.__annotations__ if name != "threads")
        raise UsageError(
            f"unknown option {name!r}; the options are {ours}, products, winograd, and Inductor's settings"
        ) from None


def _plain(option: object) -> object:
    """Inductor's wrapper holds each option's `repr`, which must need no import and no working folder."""
    if isinstance(option, enum.Enum):
        return option.name
    return os.path.abspath(option) if isinstance(option, str | os.PathLike) else option
