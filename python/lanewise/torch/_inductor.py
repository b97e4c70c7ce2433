"""Runs Inductor with lanewise as its CPU code generator."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch._inductor.compile_fx import compile_fx, compile_fx_inner

from lanewise.torch._context import activate
from lanewise.torch._counters import count_fallback
from lanewise.torch._fallbacks import mark_fallbacks, needs_a_cpp_template
from lanewise.torch._hooks import install_hooks
from lanewise.torch._shortcut import shorten

_INDUCTOR_SETTINGS = {
    # Lowerings take their CPU forms only under this name.
    "cpu_backend": "cpp",
    # Each of these needs a C++ compiler.
    "cpp_wrapper": False,
    "max_autotune": False,
    "max_autotune_gemm": False,
    # Kernels are defined and called in Python text, which is also what the graph caches keep.
    "fx_wrapper": False,
    "benchmark_harness": False,
}


def compile_graph(graph: torch.fx.GraphModule, example_inputs: Sequence[Any], options: Mapping[str, object]) -> Any:
    def compile_part(part: torch.fx.GraphModule, inputs: Sequence[Any], **keywords: Any) -> Any:
        # A backward graph comes here at its first use, long after `compile_graph` has returned.
        install_hooks()
        with activate(options):
            mark_fallbacks(part)
            return compile_fx_inner(part, inputs, **keywords)

    if needs_a_cpp_template(graph):
        count_fallback("flex_attention", "Inductor has it only as a C++ template, so its whole graph is not compiled")
        return graph.forward
    install_hooks()
    with activate(options):
        compiled = compile_fx(graph, example_inputs, inner_compile=compile_part, config_patches=_INDUCTOR_SETTINGS)
    return shorten(compiled) if callable(compiled) else compiled
