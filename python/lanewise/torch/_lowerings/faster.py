"""Lowerings that give lanewise simpler loops than Inductor's would."""

from collections.abc import Sequence
from typing import Any

import sympy
import torch
from torch import nn
from torch._inductor import config, ir, lowering
from torch._inductor.utils import is_pointwise_use
from torch._inductor.virtualized import V

from lanewise.torch._lowerings.convolutions import is_read_with_channels_last
from lanewise.torch._lowerings.images import concatenated_with_channels_last, is_planar
from lanewise.torch._lowerings.registry import has_elements, lowers, origin
from lanewise.torch._lowerings.updates import apart_from_updates
from lanewise.torch._sizes import constant_ratio

aten = torch.ops.aten
prims = torch.ops.prims

_RESAMPLERS = (nn.functional.interpolate, nn.Upsample, nn.UpsamplingNearest2d, nn.UpsamplingBilinear2d)


@lowers(aten.cat.default)
def _cat(parts: Sequence[ir.TensorBox], dim: int = 0) -> Any:
    """Fuses a concatenation into its readers: its conditions cost nothing once the loop is partitioned."""

    def fuses(operator: Any) -> bool:
        return torch.Tag.reduction in operator.tags or operator is aten.constant_pad_nd.default

    node = V.graph.current_node
    result = node.meta["val"]
    are_alike = all(len(part.get_size()) == result.dim() and part.get_dtype() == result.dtype for part in parts)
    is_short = 1 < len(parts) <= config.max_pointwise_cat_inputs
    if are_alike and is_short and all(is_pointwise_use(user, fuses) for user in node.users):
        return lowering.pointwise_cat(parts, dim % result.dim())
    if are_alike and is_read_with_channels_last(node) and has_elements(*parts) and not any(map(_has_a_layout, parts)):
        return concatenated_with_channels_last(parts, dim % result.dim())
    return lowering.cat(apart_from_updates(parts), dim)


def _has_a_layout(image: ir.TensorBox) -> bool:
    """Whether it is computed from planar images, or is stored such that Inductor would put the channels last."""
    layout = image.get_layout() if ir.is_storage_and_layout(image) else None
    is_fixed = isinstance(layout, ir.FixedLayout) and layout.is_channels_last_contiguous(layout.size, layout.stride)
    return is_fixed or is_planar(image)


@lowers(aten.div.Tensor)
def _divide(a: Any, b: Any) -> Any:
    """Softmax multiplies by the reciprocal of its sum, as the eager operator does."""
    if origin() in ("aten::_softmax", "aten::_safe_softmax"):
        return lowering.mul(a, lowering.reciprocal(b))
    return None


@lowers(aten._unsafe_index.Tensor)
def _unsafe_index(x: ir.TensorBox, indices: Sequence[ir.TensorBox | None]) -> Any:
    """Pads and resamplers make no negative index, and wrapping one would hide the pattern of their accesses."""
    is_pad = origin().startswith(("aten::reflection_pad", "aten::replication_pad"))
    # Resampling is decomposed before origins are noted, so only the Python function or module tells of it.
    callers = [caller for _, caller in V.graph.current_node.meta.get("source_fn_stack", [])]
    if not is_pad and not any(caller in _RESAMPLERS for caller in callers[-1:]):
        return None
    if not is_pad:
        indices = [_within(index, length) for index, length in zip(indices, x.get_size(), strict=False)]
    size, load, _ = lowering.index_impl_helper(x, indices, check=False, wrap_neg=False)
    return ir.Pointwise.create(device=x.get_device(), dtype=x.get_dtype(), inner_fn=load, ranges=size)


def _within(index: ir.TensorBox | None, length: sympy.Expr) -> Any:
    """States the range of an index, which no analysis can find where it is scaled by a ratio of run-time sizes."""
    if index is None or sympy.sympify(length).is_number:
        return index
    return lowering.minimum(lowering.maximum(index, 0), length - 1)


@lowers(aten.true_divide.Tensor)
def _scale_factor(a: Any, b: Any) -> Any:
    """Under dynamic shapes a resampler's scale is `n / (2 * n)`, where a constant gives far better code."""
    node = V.graph.current_node
    dividend, divisor = map(_as_size, node.args)
    if dividend is None or divisor is None or (ratio := constant_ratio(dividend, divisor)) is None:
        return None
    return lowering._full(ratio, a.get_device(), node.meta["val"].dtype, [])


def _as_size(node: Any) -> sympy.Expr | None:
    """The integer that a node computes, if it is a product of sizes in a tensor of no dimensions."""
    if not isinstance(node, torch.fx.Node):
        return sympy.Integer(int(node)) if isinstance(node, int | float) and float(node).is_integer() else None
    value = node.meta.get("val")
    if isinstance(value, torch.SymInt):
        return value.node.expr
    if not isinstance(value, torch.Tensor) or value.dim() > 0 or value.dtype not in (torch.float32, torch.float64):
        return None
    if node.target in (aten.scalar_tensor.default, prims.convert_element_type.default):
        return _as_size(node.args[0])
    if node.target is aten.full.default:
        return _as_size(node.args[1])
    if node.target is aten.mul.Tensor:
        a, b = map(_as_size, node.args)
        return None if a is None or b is None else a * b
    return None
