"""Inductor's decompositions, mended where they do not give eager's result.

Each gets the decomposition that it replaces ahead of the arguments. `NotImplemented` leaves the operator whole.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._inductor.decomposition import select_decomp_table
from torch._prims_common import is_integer_dtype

from lanewise.torch._adaptive_pools import adaptive_max, adaptive_mean, has_large_uneven_windows
from lanewise.torch._bag_gradients import table_gradient, weights_gradient
from lanewise.torch._context import is_exporting
from lanewise.torch._types import HALVES

aten = torch.ops.aten

Decomposition = Callable[..., Any]
_MENDED: dict[torch._ops.OpOverload, Decomposition] = {}
_POOLS: dict[Any, Decomposition] = {
    aten._adaptive_avg_pool2d.default: adaptive_mean,
    aten.adaptive_max_pool2d.default: adaptive_max,
}


def decompositions() -> dict[Any, Decomposition]:
    table = select_decomp_table()
    if is_exporting():
        table = table | {
            operator: functools.partial(_pool, ours, table.get(operator, _leave_whole))
            for operator, ours in _POOLS.items()
        }
    return table | {
        operator: functools.partial(_on_cpu, ours, table.get(operator, _leave_whole))
        for operator, ours in _MENDED.items()
    }


def inductors_decompositions() -> dict[Any, Decomposition]:
    """Those that are not mended. Inductor refuses to call the library for an operator that it finds among them."""
    return {operator: theirs for operator, theirs in select_decomp_table().items() if operator not in _MENDED}


def is_mended(operator: object) -> bool:
    return operator in _MENDED


def _on_cpu(ours: Decomposition, theirs: Decomposition, /, *arguments: Any, **keywords: Any) -> Any:
    is_cpu = all(x.device.type == "cpu" for x in arguments if isinstance(x, Tensor))
    return ours(theirs, *arguments, **keywords) if is_cpu else theirs(*arguments, **keywords)


def _pool(ours: Decomposition, theirs: Decomposition, x: Tensor, size: list[int]) -> Any:
    return ours(x, size) if has_large_uneven_windows(x, size) else theirs(x, size)


def _leave_whole(*_: Any, **__: Any) -> Any:
    return NotImplemented


def _mends(*operators: torch._ops.OpOverload) -> Callable[[Decomposition], Decomposition]:
    def register(function: Decomposition) -> Decomposition:
        _MENDED.update(dict.fromkeys(operators, function))
        return function

    return register


def _leave_whole_if(condition: Callable[..., bool], *operators: torch._ops.OpOverload) -> None:
    @_mends(*operators)
    def decompose(theirs: Decomposition, *arguments: Any, **keywords: Any) -> Any:
        return NotImplemented if condition(*arguments, **keywords) else theirs(*arguments, **keywords)


# Eager adds rows of 16-bit floats in 32 bits, and single elements in 16.
_leave_whole_if(lambda x, *_, **__: x.dtype in HALVES, aten.index_add.default, aten.index_reduce.default)
# Eager truncates the ends of a range of integers first.
_leave_whole_if(
    lambda *_, dtype=None, **__: dtype is not None and is_integer_dtype(dtype),
    *(getattr(aten.linspace, name) for name in ("default", "Tensor_Tensor", "Tensor_Scalar", "Scalar_Tensor")),
)
# The decomposition takes a complex number of no dimensions for a tensor, which may widen the sum.
_leave_whole_if(lambda a, b, **_: getattr(a, "dtype", None) != getattr(b, "dtype", None), aten.add.Tensor)
# The decomposition bisects, which a NaN misleads.
_leave_whole_if(lambda x, among, **_: among.is_floating_point(), aten.isin.Tensor_Tensor)
# The decomposition trusts the counts, and their given sum.
_leave_whole_if(lambda *_, **__: True, aten.repeat_interleave.Tensor)


def _scatter_in_32_bits(operator: torch._ops.OpOverload) -> None:
    @_mends(operator)
    def decompose(
        theirs: Decomposition, x: Tensor, dim: int, index: Tensor, source: Any, *rest: Any, **more: Any
    ) -> Any:
        """Eager rounds a sum to 16 bits once. Rounded at each step, a count of ones would stop at 256 or 2,048."""
        kind = rest[0] if rest else more.get("reduce", "sum")
        if x.dtype not in HALVES or kind not in ("add", "sum"):
            return theirs(x, dim, index, source, *rest, **more)
        return operator(x.float(), dim, index, source.float(), *rest, **more).to(x.dtype)


for _operator in (aten.scatter_add.default, aten.scatter_reduce.two, aten.scatter.reduce):
    _scatter_in_32_bits(_operator)


@_mends(aten.std.correction, aten.std_mean.correction)
def _std(theirs: Decomposition, x: Tensor, *rest: Any, **keywords: Any) -> Any:
    """The variance of a deviation over 1e19, or under 1e-19, is beyond 32 bits. Eager has it in 64."""
    if x.dtype not in (torch.float32, torch.bfloat16):
        return theirs(x, *rest, **keywords)
    result = theirs(x.double(), *rest, **keywords)
    return result.to(x.dtype) if isinstance(result, Tensor) else tuple(part.to(x.dtype) for part in result)


@_mends(aten.round.decimals)
def _round(theirs: Decomposition, x: Tensor, *, decimals: int) -> Any:
    """Inductor multiplies by a rounded reciprocal, which moves ties and the last bit."""
    if not x.is_floating_point():
        return theirs(x, decimals=decimals)
    wide, scale = x.to(torch.promote_types(x.dtype, torch.float32)), 10.0 ** abs(decimals)
    return ((wide / scale).round() * scale if decimals < 0 else (wide * scale).round() / scale).to(x.dtype)


@_mends(aten.addmm.default)
def _addmm(theirs: Decomposition, bias: Tensor, a: Tensor, b: Tensor, **scales: Any) -> Any:
    """With a `beta` of 0 the bias is ignored, even if it is NaN or was never written."""
    if isinstance(beta := scales.get("beta"), int | float) and beta == 0:
        return aten.mm.default(a, b) * scales.get("alpha", 1)
    return theirs(bias, a, b, **scales)


def _require(condition: Tensor, message: str) -> None:
    aten._assert_async.msg(condition.all(), message)


@_mends(aten.binary_cross_entropy.default)
def _binary_cross_entropy(theirs: Decomposition, x: Tensor, target: Tensor, *rest: Any, **keywords: Any) -> Any:
    for name, tensor in (("input", x), ("target", target)):
        _require((tensor >= 0) & (tensor <= 1), f"all elements of {name} should be between 0 and 1")
    return theirs(x, target, *rest, **keywords)


@_mends(aten.bernoulli.default)
def _bernoulli(theirs: Decomposition, p: Tensor, **keywords: Any) -> Any:
    _require((p >= 0) & (p <= 1), "bernoulli expects all probabilities to be between 0 and 1")
    return theirs(p, **keywords)


@_mends(aten.normal.Tensor_Tensor, aten.normal.float_Tensor)
def _normal(theirs: Decomposition, mean: Any, std: Tensor, **keywords: Any) -> Any:
    _require(std >= 0, "normal expects all elements of std >= 0.0")
    return theirs(mean, std, **keywords)


@_mends(aten.max_unpool2d.default, aten.max_unpool3d.default)
def _max_unpool(theirs: Decomposition, x: Tensor, indices: Tensor, size: list[int], *rest: Any) -> Any:
    """The decomposition adds the plane's offset before it checks an index, so a bad one reaches another plane."""
    _require((indices >= 0) & (indices < math.prod(size)), "max_unpool found an invalid max index")
    return theirs(x, indices, size, *rest)


@_mends(aten.masked_fill.Scalar)
def _masked_fill(theirs: Decomposition, x: Tensor, mask: Tensor, value: Any) -> Any:
    if x.is_floating_point() and isinstance(value, int | float) and torch.finfo(x.dtype).max < abs(value) < math.inf:
        raise RuntimeError(f"masked_fill: {value} cannot be converted to {x.dtype} without overflow")
    return theirs(x, mask, value)


@_mends(aten.searchsorted.Scalar)
def _search_for_a_number(theirs: Decomposition, table: Tensor, number: Any, **keywords: Any) -> Any:
    return aten.searchsorted.Tensor(table, _beside(table, number), **keywords)


@_mends(aten.bucketize.Scalar)
def _bucket_of_a_number(theirs: Decomposition, number: Any, table: Tensor, **keywords: Any) -> Any:
    return aten.bucketize.Tensor(_beside(table, number), table, **keywords)


def _beside(table: Tensor, number: Any) -> Tensor:
    """Inductor rounds the number to 32 bits, whatever the table's type."""
    wide = torch.float64 if isinstance(number, float | torch.SymFloat) else torch.int64
    return torch.scalar_tensor(number, dtype=wide, device=table.device).to(torch.result_type(table, number))


@_mends(aten._embedding_bag_backward.default)
def _bag_table_gradient(theirs: Decomposition, *arguments: Any, **keywords: Any) -> Any:
    return table_gradient(*arguments, **keywords)


@_mends(aten._embedding_bag_per_sample_weights_backward.default)
def _bag_weights_gradient(theirs: Decomposition, *arguments: Any, **keywords: Any) -> Any:
    return weights_gradient(*arguments, **keywords)
