"""The table of lanewise's own lowerings. One that gives None leaves the node to Inductor."""

from collections.abc import Callable
from typing import Any

import torch
from torch._inductor import lowering
from torch._inductor.virtualized import V
from torch.utils._pytree import tree_leaves

Lowering = Callable[..., Any]
LOWERINGS: dict[Any, Lowering] = {}


def lowers(*operators: Any) -> Callable[[Lowering], Lowering]:
    def register(function: Lowering) -> Lowering:
        def on_cpu(*arguments: Any, **keywords: Any) -> Any:
            results = tree_leaves(V.graph.current_node.meta.get("val"))
            is_cpu = all(isinstance(result, torch.Tensor) and result.device.type == "cpu" for result in results)
            return function(*arguments, **keywords) if is_cpu else None

        LOWERINGS.update(dict.fromkeys(operators, on_cpu))
        return function

    return register


def with_promoted_operands(function: Lowering) -> Lowering:
    promoting: Lowering = lowering.register_lowering([], broadcast=True, lowering_dict={})(function)
    return promoting


def origin() -> str:
    """The name of the program's operator that the node being lowered is a part of, such as "aten::_softmax"."""
    operator = V.graph.current_node.meta.get("original_aten")
    return operator._schema.name if isinstance(operator, torch._ops.OpOverload) else ""
