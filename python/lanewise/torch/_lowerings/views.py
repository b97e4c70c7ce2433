"""Keeps index expressions short along a chain of views and moves.

A reshape writes its flat index into each dimension of its operand, and SymPy works on trees, so each link of a chain
would multiply the time to compile. Past a limit, the chain so far is computed into a buffer.
"""

from typing import Any
from unittest import mock

import sympy
import torch
from torch._inductor import dependencies, ir, lowering
from torch._inductor.loop_body import LoopBody
from torch._inductor.virtualized import V
from torch.utils._sympy.functions import FloorDiv, ModularIndexing, Where

from lanewise.torch._lowerings.registry import lowers
from lanewise.torch._lowerings.tracing import loads_of

aten = torch.ops.aten

_MOST_DIVISIONS = 6
_MOST_LOADS = 64


@lowers(aten.reshape.default, aten.view.default, aten._unsafe_view.default)
def _reshape(x: ir.TensorBox, sizes: Any) -> Any:
    return lowering.lowerings[V.graph.current_node.target](with_short_indices(x), sizes)


@lowers(aten.slice_scatter.default, aten.select_scatter.default)
def _write_part(x: ir.TensorBox, part: ir.TensorBox, *rest: Any, **keywords: Any) -> Any:
    """A part is often computed from `x`, so each link of a chain of updates evaluates the one before several times."""
    result = lowering.lowerings[V.graph.current_node.target](x, part, *rest, **keywords)
    if not ir.is_storage_and_layout(result) and not result.is_zero_elements():
        (variables,), _ = dependencies.index_vars_no_squeeze(result.get_size(), prefix="q")
        indices = [index for _, index in loads_of(result, variables)]
        if len(indices) > _MOST_LOADS or sum(map(_divisions_in, indices)) > _MOST_DIVISIONS:
            result.realize()
    return result


def with_short_indices(x: ir.TensorBox) -> ir.TensorBox:
    """`x`, or a copy of it if it reads through too long an index."""
    if ir.is_storage_and_layout(x) or x.is_zero_elements() or _divisions(x) <= _MOST_DIVISIONS:
        return x
    copy: ir.TensorBox = lowering.clone(x) if isinstance(x.data, ir.BaseView) else x
    copy.realize()
    return copy


def _divisions(x: ir.TensorBox) -> int:
    """The most divisions, remainders and choices that any index of `x` has, once it is simplified."""
    (variables,), ranges = dependencies.index_vars_no_squeeze(x.get_size(), prefix="q")
    with mock.patch.object(ir.FlexibleLayout, "allow_indexing", True):
        body = LoopBody(x.make_loader(), [variables], ranges, variables, [])
    return max(map(_divisions_in, body.indexing_exprs.values()), default=0)


def _divisions_in(index: sympy.Expr) -> int:
    return sum(isinstance(node, FloorDiv | ModularIndexing | Where) for node in sympy.preorder_traversal(index))
