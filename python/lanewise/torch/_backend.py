"""The entry point that Dynamo calls with each graph."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch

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

    # These import Inductor's internals, which is safe only after the version is known.
    from lanewise.torch._inductor import compile_graph
    from lanewise.torch._settings import split_options

    return compile_graph(graph, example_inputs, *split_options(options or {}, mode or "default"))
