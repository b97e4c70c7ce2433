"""What a compiled graph calls when it is loaded."""

import functools
import inspect
import os
import pathlib
import threading
from collections.abc import Callable, Mapping
from typing import Any

import torch

from lanewise import _native
from lanewise.torch._autotune import Autotuner
from lanewise.torch._c_interface import C_FUNCTIONS, address
from lanewise.torch._compile_ahead import compiled_kernel, parse_kernel
from lanewise.torch._counters import count_kernel
from lanewise.torch._dump import Dump

# Two searches at once would disturb each other's timing.
_tuning = threading.Lock()


def _release_in_child() -> None:
    """The thread that holds the lock is not forked."""
    global _tuning
    _tuning = threading.Lock()


os.register_at_fork(after_in_child=_release_in_child)


def load_kernel(options: Mapping[str, object], text: str) -> Callable[..., None]:
    """A function of tensors and numbers, in the order of the kernel's parameters, that checks none of them."""
    count_kernel()
    options = dict(options)
    if not options.pop("max_autotune", False) or options.get("deterministic"):
        return _load(text, options)
    tuner = Autotuner(_host(options.get("threads", 0)), parse_kernel(text), text, options)
    if record := tuner.kept_record():
        return _load(text, {**options, "plan": record})

    function: Callable[..., None] | None = None

    def tune_and_call(*arguments: Any) -> None:
        nonlocal function
        if function is None:
            with _tuning:
                if function is None:
                    function = _load(text, {**options, "plan": tuner.kept_record() or tuner.tune(arguments)})
        function(*arguments)

    return tune_and_call


def load_program(text: str, /, **kernels: Callable[..., None]) -> Callable[..., None]:
    """Like `load_kernel`, for a program that calls these results of it."""
    launchers = [(name, inspect.unwrap(kernel).__self__) for name, kernel in kernels.items()]
    return _native.function_of_program(text, launchers, {name: address(name) for name in C_FUNCTIONS})


def _load(text: str, options: Mapping[str, object]) -> Callable[..., None]:
    folder = os.environ.get("LANEWISE_DUMP_DIR")
    dump = Dump(pathlib.Path(folder), parse_kernel(text), text, options) if folder else None
    function = _host(options.get("threads", 0)).function_of(compiled_kernel(text, options))
    return dump.noting_first_call(function) if dump else function


@functools.cache
def _host(wanted_threads: int) -> _native.Host:
    return _native.Host(
        data_pointer=torch._C._dynamo.guards._torchinductor_pyobject_tensor_data_ptr,  # type: ignore[attr-defined]
        thread_count=address("torch_get_num_threads"),
        parallel_for=address("torch_parallel_for"),
        wanted_threads=wanted_threads,
        profiler=_native.Profiler(
            vars(torch.autograd.profiler),
            "_is_profiler_enabled",
            address("aoti_record_function_start"),
            address("aoti_record_function_end"),
        ),
    )
