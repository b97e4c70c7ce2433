"""Matrix products as plain loops around `reduce_dot`. Tiles, packing and epilogues are left to the heuristics."""

from collections.abc import Callable, Sequence
from typing import Any

import sympy
import torch
from torch._inductor import ir, lowering
from torch._inductor.virtualized import V, ops

from lanewise.torch._fixed_nests import Dot
from lanewise.torch._lowerings.registry import lowers
from lanewise.torch._product_rule import FEW_ROWS, Product, group_size, is_generated, log_choice
from lanewise.torch._sizes import hint

aten = torch.ops.aten
Index = Sequence[sympy.Expr]


@torch.library.custom_op("lanewise::linear", mutates_args=())
def linear(x: torch.Tensor, panels: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    """`x @ weights + bias`. The weights are cut into `[panel, group of terms, column, term]`."""
    weights = panels.permute(1, 3, 0, 2).reshape(x.shape[1], -1)
    if not x.is_floating_point():
        return torch._int_mm(x, weights)
    return x @ weights if bias is None else torch.addmm(bias, x, weights)


@linear.register_fake
def _(x: torch.Tensor, panels: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    dtype = x.dtype if x.is_floating_point() else torch.int32
    return x.new_empty((x.shape[0], panels.shape[0] * panels.shape[2]), dtype=dtype)


@lowers(aten.mm.default, aten.bmm.default, aten._int_mm.default)
def _mm(a: ir.TensorBox, b: ir.TensorBox) -> Any:
    return _finish(_batched(a, b)) if _is_ours() else None


@lowers(aten.addmm.default, aten.baddbmm.default)
def _addmm(bias: ir.TensorBox, a: ir.TensorBox, b: ir.TensorBox, *, beta: Any = 1, alpha: Any = 1) -> Any:
    # A factor of 0 ignores even a NaN, and a symbolic one may be 0.
    has_plain_factors = isinstance(alpha, int | float) and isinstance(beta, int | float) and alpha != 0
    if not has_plain_factors or not a.get_dtype().is_floating_point or not _is_ours():
        return None
    return _finish(_batched(a, b), bias, beta, alpha)


@lowers(torch.ops.lanewise.linear.default)
def lower_linear(x: ir.TensorBox, panels: ir.TensorBox, bias: ir.TensorBox | None) -> Any:
    rows, (count, groups, width, group) = x.get_size()[0], panels.get_size()
    left, right = _loaders(x, panels, rows, count * width)

    def factors(at: Index, term: Index) -> tuple[Any, Any]:
        return left([at[0], term[0] * group + term[1]]), right([at[1], term[0], at[2], term[1]])

    sums = _dot(x, [rows, count, width], [groups, group], factors)
    return _finish(lowering.view(sums, [rows, count * width]), bias)


def _is_ours() -> bool:
    product = Product.of(V.graph.current_node)
    log_choice(product)
    return is_generated(product)


def _batched(a: ir.TensorBox, b: ir.TensorBox) -> ir.TensorBox:
    (*batch, rows, terms), columns = a.get_size(), b.get_size()[-1]
    left, right = _loaders(a, b, rows, columns)
    return _dot(
        a, [*batch, rows, columns], [terms], lambda at, p: (left([*at[:-1], *p]), right([*at[:-2], *p, at[-1]]))
    )


def _loaders(a: ir.TensorBox, b: ir.TensorBox, rows: sympy.Expr, columns: sympy.Expr) -> list[Callable[[Index], Any]]:
    """An operand that is read only a few times is computed in the loop, so low-bit weights are decoded in registers."""
    wide = _sum_type(a)
    # A tile broadcasts the left operand from memory, where it must fill a lane: as a group, or in the sum's type.
    is_grouped = group_size(a.get_dtype(), a.get_size()[-1]) > 1
    left = (
        ir.ExternKernel.realize_input(a if is_grouped else lowering.to_dtype(a, wide))
        if hint(columns) > FEW_ROWS
        else a
    )
    right = ir.ExternKernel.realize_input(b) if hint(rows) > FEW_ROWS else b

    def widened(load: Callable[[Index], Any]) -> Callable[[Index], Any]:
        return lambda index: ops.to_dtype(load(index), wide)

    return [widened(operand.make_loader()) for operand in (left, right)]


def _sum_type(operand: ir.TensorBox) -> torch.dtype:
    dtype = operand.get_dtype()
    return torch.promote_types(dtype, torch.float32) if dtype.is_floating_point else torch.int32


def _dot(
    a: ir.TensorBox, ranges: Index, terms: Index, factors: Callable[[Index, Index], tuple[Any, Any]]
) -> ir.TensorBox:
    sums = ir.TensorBox.create(Dot.of(_sum_type(a), ranges, terms, factors))
    assert isinstance(sums, ir.TensorBox)
    sums.realize()
    ir.as_storage_and_layout(sums, want_contiguous=True)
    return sums


def _finish(sums: ir.TensorBox, bias: ir.TensorBox | None = None, beta: float = 1, alpha: float = 1) -> Any:
    def scaled(x: Any, factor: float) -> Any:
        return x if factor == 1 else lowering.mul(x, factor)

    result = scaled(sums, alpha)
    if bias is not None and beta != 0:
        result = lowering.add(result, scaled(lowering.to_dtype(bias, sums.get_dtype()), beta))
    result = lowering.to_dtype(result, V.graph.current_node.meta["val"].dtype)
    # Stored now, it follows the product in one kernel, and not in that of its reader.
    result.realize()
    return result
