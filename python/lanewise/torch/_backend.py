"""The entry point that Dynamo calls with each graph."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from lanewise._errors import UsageError
from lanewise._options import native_options
from lanewise.torch._versions import require_supported


def lanewise(
    graph: torch.fx.GraphModule,
    example_inputs: Sequence[Any],
    *,
    options: Mapping[str, object] | None = None,
    mode: str | None = None,
    name: str | None = None,
) -> Any:
    require_supported(torch.__version__)
    if mode is not None:
        raise UsageError(f"the lanewise backend has no mode {mode!r}; it takes options={{...}} only")
    options = dict(options or {})
    native_options(options)
    if "threads" in options:
        raise UsageError("option 'threads' does not apply under PyTorch: use torch.set_num_threads")

    # This imports Inductor's internals, which is safe only after the version is known.
    from lanewise.torch._inductor import compile_graph

    return compile_graph(graph, example_inputs, options)
