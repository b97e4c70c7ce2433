"""Lowerings that treat a number beside a narrow tensor as eager does."""

from typing import Any

import sympy
import torch
from torch._inductor import ir, lowering
from torch._inductor.virtualized import V, ops
from torch._prims_common import ELEMENTWISE_TYPE_PROMOTION_KIND, is_integer_dtype
from torch.utils._python_dispatch import _disable_current_modes

from lanewise.torch._lowerings.registry import lowers
from lanewise.torch._types import HALVES, widened

aten = torch.ops.aten

# The rounding of an operand can change these by far more than their own rounding.
_SENSITIVE = [
    *(getattr(aten, name).Tensor for name in ("eq", "ne", "lt", "le", "gt", "ge", "fmod", "remainder")),
    *(getattr(aten, name).Scalar for name in ("eq", "ne", "lt", "le", "gt", "ge", "fmod", "remainder", "pow")),
    aten.remainder.Scalar_Tensor,
    aten.pow.Tensor_Tensor,
    aten.pow.Tensor_Scalar,
]
# For these, eager takes `x ** -0.5` as `rsqrt(x)`, which differs at -0 and -inf.
_ROOT_TYPES = (torch.bfloat16, torch.float32, torch.float64)


def rounded_operands(*operands: Any) -> list[Any]:
    """Where they meet in a 16-bit float, eager rounds each to it. Inductor keeps 32 bits of one that is not stored."""
    kind = ELEMENTWISE_TYPE_PROMOTION_KIND.DEFAULT
    tensors = [x for x in operands if isinstance(x, ir.IRNode)]
    if not any(x.get_dtype() in HALVES for x in tensors):
        return list(operands)
    dtype = lowering.get_promoted_dtype(*tensors, type_promotion_kind=kind)
    return [_rounded(x, dtype, tensors[0].get_device()) if dtype in HALVES else x for x in operands]


def _rounded(x: Any, dtype: torch.dtype, device: torch.device | None) -> Any:
    if isinstance(x, int | float):
        with _disable_current_modes():
            return torch.tensor(float(x), dtype=torch.float64, device="cpu").to(dtype).item()
    if isinstance(x, sympy.Expr):
        return lowering.tensor(x, dtype=dtype, device=device)
    return lowering.make_pointwise(lambda value: rounded(value, dtype), override_return_dtype=dtype)(x)


@lowers(*_SENSITIVE)
def _with_rounded_operands(a: Any, b: Any) -> Any:
    operator = V.graph.current_node.target
    if operator is aten.pow.Tensor_Scalar and is_integer_dtype(a.get_dtype()) and isinstance(b, int) and b < 0:
        raise RuntimeError("Integers to negative integer powers are not allowed.")
    if operator is aten.pow.Tensor_Scalar and a.get_dtype() in _ROOT_TYPES and isinstance(b, float) and b == -0.5:
        return lowering.lowerings[aten.rsqrt.default](*rounded_operands(a))
    return lowering.lowerings[operator](*rounded_operands(a, b))


@lowers(aten.clamp_min.default, aten.clamp_max.default)
def _clamp(x: ir.TensorBox, bound: Any) -> Any:
    """A bound beyond an integer type's range clamps nothing. Inductor would wrap it."""
    node, dtype = V.graph.current_node, x.get_dtype()
    if not is_integer_dtype(dtype) or node.meta["val"].dtype != dtype or dtype.itemsize == 8:
        return None
    limits, is_lower = torch.iinfo(dtype), node.target is aten.clamp_min.default
    if isinstance(bound, int) and (bound > limits.max if is_lower else bound < limits.min):
        raise RuntimeError(f"the bound {bound} is outside the representable range of {dtype}")
    clamp = lowering.lowerings[node.target]
    if isinstance(bound, int):
        return clamp(x, max(min(bound, limits.max), limits.min))
    return lowering.to_dtype(clamp(lowering.to_dtype(x, torch.int64), bound), dtype)


def rounded(value: Any, dtype: torch.dtype) -> Any:
    """An element as a tensor of this type would hold it, in the type of its arithmetic."""
    return ops.to_dtype(ops.to_dtype(value, dtype, use_compute_types=False), widened(dtype))
