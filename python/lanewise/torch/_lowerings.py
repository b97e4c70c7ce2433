"""Where lanewise lowers an operator differently from Inductor. A lowering that gives None declines."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import sympy
import torch
from torch import nn
from torch._inductor import config, ir, lowering
from torch._inductor.utils import convert_shape_to_inductor, is_pointwise_use
from torch._inductor.virtualized import V, ops
from torch.utils._pytree import tree_leaves

from lanewise.torch._sizes import at_most, constant_ratio

aten = torch.ops.aten
prims = torch.ops.prims

_RESAMPLERS = (nn.functional.interpolate, nn.Upsample, nn.UpsamplingNearest2d, nn.UpsamplingBilinear2d)

Lowering = Callable[..., Any]
LOWERINGS: dict[Any, Lowering] = {}


def _lowers(*operators: Any) -> Callable[[Lowering], Lowering]:
    def register(function: Lowering) -> Lowering:
        def on_cpu(*arguments: Any, **keywords: Any) -> Any:
            results = tree_leaves(V.graph.current_node.meta.get("val"))
            is_cpu = all(isinstance(result, torch.Tensor) and result.device.type == "cpu" for result in results)
            return function(*arguments, **keywords) if is_cpu else None

        LOWERINGS.update(dict.fromkeys(operators, on_cpu))
        return function

    return register


def _with_promoted_operands(function: Lowering) -> Lowering:
    promoting: Lowering = lowering.register_lowering([], broadcast=True, lowering_dict={})(function)
    return promoting


def _origin() -> str:
    """The name of the program's operator that the node being lowered is a part of, such as "aten::_softmax"."""
    operator = V.graph.current_node.meta.get("original_aten")
    return operator._schema.name if isinstance(operator, torch._ops.OpOverload) else ""


@_lowers(aten.cat.default)
def _cat(parts: Sequence[ir.TensorBox], dim: int = 0) -> Any:
    """Fuses a concatenation into its readers: its conditions cost nothing once the loop is partitioned."""

    def fuses(operator: Any) -> bool:
        return torch.Tag.reduction in operator.tags or operator is aten.constant_pad_nd.default

    node = V.graph.current_node
    result = node.meta["val"]
    if not 1 < len(parts) <= config.max_pointwise_cat_inputs:
        return None
    if any(len(part.get_size()) != result.dim() or part.get_dtype() != result.dtype for part in parts):
        return None
    if not all(is_pointwise_use(user, fuses) for user in node.users):
        return None
    return lowering.pointwise_cat(parts, dim % result.dim())


@_lowers(prims.convert_element_type.default)
def _convert(x: ir.TensorBox, dtype: torch.dtype) -> Any:
    """A cast to 16 bits that the program itself asks for really rounds. Those between fused operators do not."""
    if dtype in (torch.float16, torch.bfloat16) and not x.get_dtype().is_complex and _origin() == "aten::_to_copy":
        return lowering.to_dtype(x, dtype, copy=True, use_compute_types=False)
    return None


@_lowers(aten.div.Tensor)
def _divide(a: Any, b: Any) -> Any:
    """Softmax multiplies by the reciprocal of its sum, as the eager operator does."""
    if _origin() in ("aten::_softmax", "aten::_safe_softmax"):
        return lowering.mul(a, lowering.reciprocal(b))
    return None


@_lowers(aten.div.Tensor_mode, aten.div.Scalar_mode)
@_with_promoted_operands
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


@_lowers(aten.fmod.Tensor, aten.fmod.Scalar, prims.fmod.default)
@_with_promoted_operands
def _fmod(a: Any, b: Any) -> Any:
    """Inductor's own can turn into an index expression, in which a remainder is never negative."""
    return lowering.make_pointwise(ops.fmod)(a, b)


@_lowers(aten._unsafe_index.Tensor)
def _unsafe_index(x: ir.TensorBox, indices: Sequence[ir.TensorBox | None]) -> Any:
    """Pads and resamplers make no negative index, and wrapping one would hide the pattern of their accesses."""
    is_pad = _origin().startswith(("aten::reflection_pad", "aten::replication_pad"))
    # Resampling is decomposed before origins are noted, so only the Python function or module tells of it.
    callers = [caller for _, caller in V.graph.current_node.meta.get("source_fn_stack", [])]
    if not is_pad and not any(caller in _RESAMPLERS for caller in callers[-1:]):
        return None
    size, load, _ = lowering.index_impl_helper(x, indices, check=False, wrap_neg=False)
    return ir.Pointwise.create(device=x.get_device(), dtype=x.get_dtype(), inner_fn=load, ranges=size)


@_lowers(aten.true_divide.Tensor)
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


@_lowers(aten.as_strided.default)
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


@_lowers(aten.var_mean.correction)
def _var_mean(x: ir.TensorBox, *_: Any, **__: Any) -> Any:
    """The mean of nothing is NaN, where Inductor gives 0."""
    if x.get_numel() != 0:
        return None
    results = V.graph.current_node.meta["val"]
    sizes = [convert_shape_to_inductor(result.shape) for result in results]
    return tuple(lowering._full(math.nan, x.get_device(), x.get_dtype(), size) for size in sizes)
