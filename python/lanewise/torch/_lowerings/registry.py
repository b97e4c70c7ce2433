"""The table of lanewise's own lowerings. One that gives None leaves the node to Inductor."""

from collections.abc import Callable
from typing import Any

import torch
from torch._inductor import ir, lowering
from torch._inductor.virtualized import V
from torch.utils._pytree import tree_leaves

from lanewise.torch._types import TYPES

Lowering = Callable[..., Any]
LOWERINGS: dict[Any, Lowering] = {}


def lowers(*operators: Any) -> Callable[[Lowering], Lowering]:
    def register(function: Lowering) -> Lowering:
        def on_cpu(*arguments: Any, **keywords: Any) -> Any:
            value = V.graph.current_node.meta.get("val")
            # A gradient that is not asked for is None.
            results = [result for result in tree_leaves(value) if result is not None] or [value]
            is_cpu = all(isinstance(result, torch.Tensor) and result.device.type == "cpu" for result in results)
            return function(*arguments, **keywords) if is_cpu else None

        LOWERINGS.update(dict.fromkeys(operators, on_cpu))
        return function

    return register


def with_promoted_operands(function: Lowering) -> Lowering:
    promoting: Lowering = lowering.register_lowering([], broadcast=True, lowering_dict={})(function)
    return promoting


def has_elements(*tensors: ir.IRNode) -> bool:
    """Whether none is known to be empty, and the IR has their types. Otherwise the library has the last word."""
    return all(x.get_dtype() in TYPES and x.get_numel() != 0 for x in tensors)


def result_type() -> torch.dtype:
    """That of the first result of the node being lowered."""
    dtype: torch.dtype = tree_leaves(V.graph.current_node.meta["val"])[0].dtype
    return dtype


def origin() -> str:
    """The name of the program's operator that the node being lowered is a part of, such as "aten::_softmax"."""
    operator = V.graph.current_node.meta.get("original_aten")
    return operator._schema.name if isinstance(operator, torch._ops.OpOverload) else ""
