"""Lowerings that give eager's result where Inductor's would not."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch._inductor import ir, lowering
from torch._inductor.utils import convert_shape_to_inductor, pad_listlike
from torch._inductor.virtualized import V, ops
from torch.utils._sympy.functions import Min

from lanewise.torch._lowerings.registry import lowers, origin, with_promoted_operands
from lanewise.torch._lowerings.scalars import rounded_operands
from lanewise.torch._sizes import at_most
from lanewise.torch._types import HALVES

aten = torch.ops.aten
prims = torch.ops.prims


@lowers(prims.convert_element_type.default)
def _convert(x: ir.TensorBox, dtype: torch.dtype) -> Any:
    """A cast to 16 bits that the program itself asks for really rounds. Those between fused operators do not."""
    is_asked_for = origin() in ("aten::_to_copy", "aten::arange") or not x.get_dtype().is_floating_point
    if dtype in HALVES and not x.get_dtype().is_complex and is_asked_for:
        return lowering.to_dtype(x, dtype, copy=True, use_compute_types=False)
    return None


@lowers(aten.div.Tensor_mode, aten.div.Scalar_mode)
def _divide(a: Any, b: Any, rounding_mode: str | None = None) -> Any:
    """Eager rounds the operands to their common type, except a divisor that is one number."""
    if rounding_mode is not None:
        a, rounded = rounded_operands(a, b)
        b = rounded if isinstance(b, ir.IRNode) and b.get_numel() != 1 else b
    return _floor_divide(a, b, rounding_mode)


@with_promoted_operands
def _floor_divide(a: Any, b: Any, rounding_mode: str | None = None) -> Any:
    """Inductor floors the rounded quotient, which is one too many when the exact one is just below an integer."""

    def corrected(a: Any, b: Any, quotient: Any) -> Any:
        rest, zero = ops.fma(ops.neg(quotient), b, a), ops.constant(0, torch.float32)
        is_too_large = ops.where(ops.lt(b, zero), ops.gt(rest, zero), ops.lt(rest, zero))
        return ops.where(is_too_large, ops.sub(quotient, ops.constant(1, torch.int8)), quotient)

    quotient = lowering.div_mode(a, b, rounding_mode=rounding_mode)
    if rounding_mode != "floor" or not quotient.get_dtype().is_floating_point:
        return quotient
    return lowering.make_pointwise(corrected)(a, b, quotient)


@lowers(aten.as_strided.default)
def _as_strided(x: ir.TensorBox, size: Sequence[Any], stride: Sequence[Any], storage_offset: Any = None) -> Any:
    """A kernel stays inside its arguments, so a view that may reach outside an input becomes a tensor of its own."""
    view = lowering.lowerings[aten.as_strided.default](x, size, stride, storage_offset)
    source = V.graph.graph_inputs_original.get(view.maybe_get_name())
    if source is None or not isinstance(view.data, ir.ReinterpretView):
        return view
    layout = view.get_layout()
    if at_most(0, layout.offset) and at_most(layout.storage_size(), source.get_layout().storage_size()):
        return view
    return lowering.fallback_handler(aten.as_strided.default, add_to_fallback_set=False)(
        x, size, stride, storage_offset
    )


@lowers(aten.view.dtype)
def _view_as_type(x: ir.TensorBox, dtype: torch.dtype) -> Any:
    """Inductor's view of a value that is not in memory yet loses its type when an operator writes to it."""
    source = x.get_dtype()
    needs_memory = any(user.target is aten.as_strided.default for user in V.graph.current_node.users)
    is_plain = source.itemsize == dtype.itemsize and not source.is_complex and not dtype.is_complex
    if ir.is_storage_and_layout(x) or needs_memory or not is_plain:
        return None
    return lowering.make_pointwise(
        lambda value: ops.to_dtype_bitcast(value, dtype, source), override_return_dtype=dtype
    )(x)


@lowers(aten.var_mean.correction)
def _var_mean(x: ir.TensorBox, *_: Any, **__: Any) -> Any:
    """The mean of nothing is NaN, where Inductor gives 0."""
    if x.get_numel() != 0:
        return None
    results = V.graph.current_node.meta["val"]
    sizes = [convert_shape_to_inductor(result.shape) for result in results]
    return tuple(lowering._full(math.nan, x.get_device(), x.get_dtype(), size) for size in sizes)


@lowers(aten.avg_pool2d_backward.default, aten.avg_pool3d_backward.default)
def _mean_pool_gradient(gradient: ir.TensorBox, x: ir.TensorBox, *settings: Any) -> Any:
    """With `ceil_mode`, a last window may reach past the padding. Inductor counts that part too."""
    *window, rounds_up, counts_padding, divisor = settings
    if not rounds_up or not counts_padding or divisor is not None:
        return None
    operator = V.graph.current_node.target
    rank = 2 if operator is aten.avg_pool2d_backward.default else 3
    taps, stride, padding = (pad_listlike(each, rank) for each in (window[0], window[1] or window[0], window[2] or [0]))
    load, lengths = gradient.make_loader(), x.get_size()[-rank:]

    def share(at: Sequence[Any]) -> Any:
        axes = zip(at[-rank:], lengths, taps, stride, padding, strict=True)
        count = math.prod(Min(size, length + 2 * pad - position * step) for position, length, size, step, pad in axes)
        return ops.truediv(load(at), ops.to_dtype(ops.index_expr(count, torch.int64), gradient.get_dtype()))

    shares = ir.Pointwise.create(
        device=gradient.get_device(), dtype=gradient.get_dtype(), inner_fn=share, ranges=gradient.get_size()
    )
    return lowering.lowerings[operator](shares, x, taps, stride, padding, True, True, 1)
