"""SymPy's expressions over sizes, as a program's text spells them."""

import functools
from collections.abc import Callable

import sympy
from torch.utils._sympy import functions as torch_sympy

from lanewise.torch._indexing import CONDITIONS, OPERATORS, ROUNDINGS

_OF_FLOATS: dict[type, str] = {
    sympy.Pow: "pow",
    torch_sympy.FloatPow: "pow",
    torch_sympy.IntTrueDiv: "/",
    torch_sympy.FloatTrueDiv: "/",
    torch_sympy.TruncToFloat: "trunc",
    torch_sympy.OpaqueUnaryFn_sqrt: "sqrt",
    torch_sympy.OpaqueUnaryFn_exp: "exp",
    torch_sympy.OpaqueUnaryFn_log: "log",
    torch_sympy.OpaqueUnaryFn_log2: "log2",
}


def number_type(expression: sympy.Basic) -> str:
    if not isinstance(expression, sympy.Expr):
        return "bool"
    return "i64" if expression.is_integer else "f64"


def spell(expression: sympy.Basic, name_of: Callable[[sympy.Basic], str], type: str | None = None) -> str:
    """Text of the given `type`, or of its own. `name_of` names symbols, and whatever else the text cannot compute."""
    expression = sympy.sympify(expression)
    text = _spell(expression, name_of)
    return text if type in (None, number_type(expression)) else f"{type}({text})"


def _spell(expression: sympy.Basic, name_of: Callable[[sympy.Basic], str]) -> str:
    kind, own_type = type(expression), number_type(expression)

    def applied(operation: str, type: str | None) -> str:
        first, *rest = (spell(operand, name_of, type) for operand in expression.args)
        if not rest:
            return f"{operation}({first})"
        form = "{0}({1}, {2})" if operation.isalpha() else "({1} {0} {2})"
        return functools.reduce(functools.partial(form.format, operation), rest, first)

    if expression in (sympy.true, sympy.false):
        return str(expression).lower()
    if expression.is_Integer:
        return str(expression)
    if expression.is_Number:
        return f"f64({float(expression)!r})"
    if kind in CONDITIONS:
        return applied(CONDITIONS[kind], "f64" if "f64" in map(number_type, expression.args) else None)
    if kind is sympy.Not:
        return applied("~", "bool")
    if kind in ROUNDINGS:
        return f"i64({applied(ROUNDINGS[kind], 'f64')})"
    if kind in (torch_sympy.Identity, torch_sympy.ToFloat):
        return spell(expression.args[0], name_of, own_type)
    if kind is torch_sympy.ModularIndexing:
        return "(({} // {}) % {})".format(*(spell(operand, name_of, "i64") for operand in expression.args))
    if kind in (sympy.Pow, torch_sympy.PowByNatural) and own_type == "i64":
        return applied("pow", "i64")
    if kind in _OF_FLOATS and own_type == "f64":
        return applied(_OF_FLOATS[kind], "f64")
    if kind in OPERATORS and all(number_type(operand) == "i64" for operand in expression.args):
        return applied(OPERATORS[kind], "i64")
    if kind in OPERATORS and own_type == "f64" and OPERATORS[kind] not in ("//", "%"):
        return applied(OPERATORS[kind], "f64")
    return name_of(expression)
