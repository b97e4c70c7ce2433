"""Lowerings that refuse the indices that eager refuses."""

from collections.abc import Sequence
from typing import Any

import sympy
import torch
from torch._inductor import ir, lowering
from torch._inductor.virtualized import V, ops
from torch.fx.experimental.symbolic_shapes import has_free_unbacked_symbols

from lanewise.torch._lowerings.registry import lowers, origin
from lanewise.torch._lowerings.views import with_short_indices

aten = torch.ops.aten

# These decompose into plain indexing, which would count a negative index from the end.
_TAKE_NO_NEGATIVE_INDEX = ("aten::index_select", "aten::index_add", "aten::index_copy", "aten::index_reduce")

Indices = Sequence[ir.TensorBox | None]


@lowers(aten.index.Tensor)
def _index(x: ir.TensorBox, indices: Indices) -> Any:
    return lowering.index(with_short_indices(x), without_wrapping(x, indices))


@lowers(aten.select.int)
def _select(x: ir.TensorBox, dim: int, index: Any) -> None:
    """Inductor computes the offset of an index that comes from data, and checks nothing."""
    if isinstance(index, sympy.Expr) and has_free_unbacked_symbols(index):
        size = x.get_size()[dim]
        check = ir.AssertScalar((index >= -size) & (index < size), f"select(): index out of range in dimension {dim}")
        V.graph.register_buffer(check, set_name=True)
        V.graph.register_operation(check)


def without_wrapping(x: ir.TensorBox, indices: Indices) -> Indices:
    """The indices into `x`, which fail if they are negative and the program's own operator forbids that."""
    if origin().removesuffix("_") not in _TAKE_NO_NEGATIVE_INDEX:
        return indices
    return [index and _checked(index, size) for index, size in zip(indices, x.get_size(), strict=False)]


def _checked(index: ir.TensorBox, size: Any) -> Any:
    def check(value: Any) -> Any:
        return ops.index_expr(ops.indirect_indexing(value, size, wrap_neg=False), torch.int64)

    return lowering.make_pointwise(check, override_return_dtype=torch.int64)(index)
