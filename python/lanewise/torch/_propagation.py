"""Keeps Inductor from turning arithmetic into index expressions where that changes the result.

Inductor computes what depends only on ranges and constants in SymPy, whose numbers neither wrap nor round.
"""

from collections.abc import Callable, Sequence
from typing import Any

import sympy
import torch
from torch._inductor.index_propagation import IndexPropagation, IndexPropResult, IndexPropVar, TypedExpr
from torch.utils._sympy.functions import Identity
from torch.utils._sympy.value_ranges import ValueRanges, bound_sympy

# Where the question is whether 64 bits overflow, a size with no known bound is taken to be under this. Otherwise no
# roll or flip with dynamic sizes could be an index expression.
_USUAL_SIZE = 2**31


def propagate_exactly(
    propagate: Callable[..., IndexPropResult],
    handler: IndexPropagation,
    name: str,
    arguments: Sequence[Any],
    keywords: dict[str, Any],
) -> IndexPropResult:
    """`propagate` is Inductor's method. What it may not do becomes a plain operation, which the simplifier folds."""
    operands = [argument.value for argument in arguments if isinstance(argument, IndexPropVar)]
    if all(map(_is_an_index, operands)) and _is_defined(handler, name, operands):
        result = propagate(handler, name, arguments, keywords)
        if not isinstance(result, IndexPropVar) or not result.is_symbolic:
            return result
        if name in ("minimum", "maximum") and isinstance(result.value.expr, sympy.Expr):
            # SymPy recurses without end to order a concatenation's `Identity`, once that holds a constant.
            result.value.expr = result.value.expr.replace(Identity, lambda inside: inside)
        if _fits(handler, result.value) if _is_an_index(result.value) else not operands:
            return result
    return handler.fallback(name, arguments, keywords)


def _is_an_index(value: TypedExpr) -> bool:
    return not value.dtype.is_floating_point and not value.dtype.is_complex and value.dtype != torch.uint64


def _is_defined(handler: IndexPropagation, name: str, operands: Sequence[TypedExpr]) -> bool:
    """Inductor's remainders are those of indices, which have no sign. Only the kernel may divide by zero."""
    if name not in ("floordiv", "mod", "remainder"):
        return True
    dividend, divisor = (_bounds(handler, operand) for operand in operands)
    return bool(divisor.lower > 0 and (name == "floordiv" or dividend.lower >= 0))


def _fits(handler: IndexPropagation, value: TypedExpr) -> bool:
    if value.is_constant():
        return True
    bounds = _bounds(handler, value)
    if value.dtype == torch.bool:
        return bool(bounds.lower >= 0 and bounds.upper <= 1)
    limits = torch.iinfo(value.dtype)
    return bool(bounds.lower >= limits.min and bounds.upper <= limits.max)


def _bounds(handler: IndexPropagation, value: TypedExpr) -> ValueRanges[sympy.Expr]:
    expression = sympy.sympify(int(value.expr) if value.is_constant() else value.expr)
    if not isinstance(expression, sympy.Expr) or not expression.is_integer:
        return ValueRanges.unknown()
    known = dict(handler.var_to_range)
    for symbol, size in handler.indirect_var_ranges.items():
        if symbol in expression.free_symbols:
            known[symbol] = ValueRanges(0, max(bound_sympy(sympy.sympify(size), known).upper, 1) - 1)
    ranges = {symbol: known.get(symbol, ValueRanges.unknown_int()) for symbol in expression.free_symbols}
    for symbol, bounds in ranges.items():
        if value.dtype.itemsize == 8 and 0 <= bounds.lower <= _USUAL_SIZE and not bounds.upper.is_Integer:
            ranges[symbol] = ValueRanges(bounds.lower, _USUAL_SIZE)
    return bound_sympy(expression, ranges)
