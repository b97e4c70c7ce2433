"""Takes the layers that only pass arguments along out of each call of an inference graph."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

from torch._inductor.output_code import CompiledFxGraph
from torch.autograd import profiler

# Any other layer has work to do: for autograd, tensor subclasses, repeated inputs or effects.
_PLAIN_LAYERS = [
    "DisableContext.__call__.<locals>._fn",
    "aot_module_simplified.<locals>.forward",
    "_create_runtime_wrapper.<locals>.runtime_wrapper",
]
_ORCHESTRATION_PARAMETERS = ["_compiled_fn_", "_first_ctx_", "_on_before_call_", "args"]


def shorten(compiled: Callable[..., Any]) -> Callable[..., Any]:
    """Keeps AOTAutograd's generated wrapper, which sees to grad mode, mutations and aliases, and Inductor's `call`.

    The first call, in which PyTorch checks custom operators, and calls under the profiler go the whole way.
    """
    *layers, graph = _layers(compiled)
    functions = [layer for layer in layers if inspect.isfunction(layer)]
    if not isinstance(graph, CompiledFxGraph) or [f.__code__.co_qualname for f in functions] != _PLAIN_LAYERS:
        return compiled
    _, forward, runtime_wrapper = functions
    orchestrate = _captured(runtime_wrapper).get("_codegen_runtime_wrapper")
    if orchestrate is None or list(inspect.signature(orchestrate).parameters) != _ORCHESTRATION_PARAMETERS:
        return compiled
    takes_a_list = forward.__code__.co_argcount > 0
    if takes_a_list or _captured(forward).get("params_buffers_flat") != [] or graph.device_types != {"cpu"}:
        return compiled

    is_first = True

    @functools.wraps(forward)
    def call(*arguments: Any) -> Any:
        nonlocal is_first
        if is_first or profiler._is_profiler_enabled:
            is_first = False
            return forward(*arguments)
        return orchestrate(graph.current_callable, contextlib.nullcontext, _do_nothing, list(arguments))

    return call


def _do_nothing() -> None:
    pass


def _layers(function: Any) -> Iterator[Any]:
    while function is not None:
        yield function
        function = getattr(function, "__wrapped__", None)


def _captured(function: Callable[..., Any]) -> dict[str, Any]:
    return dict(inspect.getclosurevars(function).nonlocals)
