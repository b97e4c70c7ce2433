"""Runs Inductor with lanewise as its CPU code generator."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch._inductor.compile_fx import compile_fx, compile_fx_inner

from lanewise.torch._compile_ahead import compiling_ahead
from lanewise.torch._context import activate
from lanewise.torch._counters import count_fallback
from lanewise.torch._decompositions import decompositions
from lanewise.torch._fallbacks import differentiates_flex_attention, reason_for_eager
from lanewise.torch._hooks import install_hooks
from lanewise.torch._in_place import note_views_of_inputs
from lanewise.torch._input_views import note_true_views
from lanewise.torch._shortcut import shorten


def compile_graph(
    graph: torch.fx.GraphModule, example_inputs: Sequence[Any], options: Mapping[str, object], settings: dict[str, Any]
) -> Any:
    def compile_part(part: torch.fx.GraphModule, inputs: Sequence[Any], **keywords: Any) -> Any:
        # A backward graph comes here at its first use, long after `compile_graph` has returned.
        install_hooks()
        views = [] if keywords.get("is_backward") else note_views_of_inputs(part.graph)
        note_true_views(part.graph, views)
        # The table would be pickled into the cache key, which has lanewise's fingerprint already.
        keywords.pop("get_decomp_fn", None)
        with activate(options, detail=f"views of inputs: {views}"), compiling_ahead():
            return compile_fx_inner(part, inputs, **keywords)

    def uncompiled(reason: str) -> Any:
        count_fallback("flex_attention", f"{reason}, so its whole graph is not compiled")
        return graph.forward

    if differentiates_flex_attention(graph):
        return uncompiled("a tensor that it captures needs a gradient")
    install_hooks()
    try:
        with activate(options), torch._inductor.config.patch(settings):
            compiled = compile_fx(
                graph,
                example_inputs,
                inner_compile=compile_part,
                config_patches=settings,
                decompositions=decompositions(),
            )
    except Exception as error:
        if reason := reason_for_eager(error):
            return uncompiled(reason)
        raise
    return shorten(compiled) if callable(compiled) else compiled
