"""SymPy's index expressions as the IR's, and the sizes in them as a kernel's parameters."""

import functools
from collections.abc import Callable

import sympy
from torch.utils._sympy import functions as torch_sympy

from lanewise._errors import UsageError
from lanewise._native import Value
from lanewise.torch._arithmetic import Arithmetic
from lanewise.torch._sizes import at_most, constant_ratio

OPERATORS: dict[type, str] = {
    sympy.Add: "+",
    sympy.Mul: "*",
    sympy.Min: "min",
    sympy.Max: "max",
    sympy.Abs: "abs",
    sympy.Mod: "%",
    torch_sympy.Min: "min",
    torch_sympy.Max: "max",
    torch_sympy.FloorDiv: "//",
    torch_sympy.CleanDiv: "//",
    torch_sympy.Mod: "%",
    torch_sympy.PythonMod: "%",
}
CONDITIONS: dict[type, str] = {
    sympy.Eq: "==",
    sympy.Ne: "!=",
    sympy.Lt: "<",
    sympy.Le: "<=",
    sympy.Gt: ">",
    sympy.Ge: ">=",
    sympy.And: "&",
    sympy.Or: "|",
}
ROUNDINGS: dict[type, str] = {
    sympy.floor: "floor",
    sympy.ceiling: "ceil",
    torch_sympy.FloorToInt: "floor",
    torch_sympy.CeilToInt: "ceil",
    torch_sympy.TruncToInt: "trunc",
    torch_sympy.RoundToInt: "round",
}


class Indexing:
    """Whatever uses no loop variable and is more than integer arithmetic is computed by the caller."""

    def __init__(self, arithmetic: Arithmetic, add_argument: Callable[[sympy.Expr], None]) -> None:
        self._math = arithmetic
        self._add_argument = add_argument
        self._variables: dict[sympy.Symbol, Value] = {}
        self._parameters: dict[sympy.Expr, Value] = {}
        # What each `size` parameter stands for, by its name.
        self.sizes: dict[str, sympy.Expr] = {}

    @property
    def variable_count(self) -> int:
        return len(self._variables)

    def bind(self, symbol: sympy.Symbol, value: Value) -> None:
        self._variables[symbol] = value

    def extent(self, expression: sympy.Expr) -> Value:
        """The length of a loop or buffer, in sizes alone. Translate these first, so that they become sizes."""
        expression = sympy.sympify(expression)
        if expression.is_Integer or expression in self._parameters:
            return self.address(expression)
        parts = list(_caller_computed_parts(expression))
        if all(at_most(0, part) for part in parts):
            for part in parts:
                self._parameter(part, is_size=True)
            return self.address(expression)
        return self._parameter(torch_sympy.Max(0, expression), is_size=True)

    def address(self, expression: sympy.Expr) -> Value:
        return self._math.cast(self.value(expression), "i64")

    def value(self, expression: sympy.Expr) -> Value:
        """Of type `i64`, `f64` or `bool`."""
        expression = sympy.sympify(expression)
        if expression in self._variables:
            return self._variables[expression]
        if expression in (sympy.true, sympy.false):
            return self._math.cast(bool(expression), "bool")
        if expression.is_Integer:
            return self._math.cast(int(expression), "i64")
        if expression.is_Number:
            return self._math.cast(float(expression), "f64")
        if isinstance(expression, torch_sympy.IntTrueDiv) and (ratio := constant_ratio(*expression.args)) is not None:
            return self._math.cast(ratio, "f64")
        if expression in self._parameters or not (_is_arithmetic(expression) or expression.has(*self._variables)):
            return self._parameter(expression, is_size=False)
        return self._operation(expression)

    def _operation(self, expression: sympy.Expr) -> Value:
        kind, call = type(expression), self._math.call
        if kind is sympy.Add:
            return self._sum(expression)
        operands = [self.value(argument) for argument in expression.args]
        if kind is sympy.Abs:
            return call("abs", *operands)
        if name := OPERATORS.get(kind) or CONDITIONS.get(kind):
            return functools.reduce(functools.partial(call, name), operands)
        if kind is torch_sympy.ModularIndexing:
            base, divisor, modulus = operands
            return call("%", base if expression.args[1] == 1 else call("//", base, divisor), modulus)
        if kind is sympy.Pow:
            return self._power(*operands)
        if kind is torch_sympy.Where:
            return self._math.select(*operands)
        if kind is torch_sympy.Identity:
            return operands[0]
        if kind is sympy.Not:
            return call("~", *operands)
        if kind in ROUNDINGS:
            return self._math.cast(self._math.call_as("f64", ROUNDINGS[kind], *operands), "i64")
        if kind is torch_sympy.ToFloat:
            return self._math.cast(operands[0], "f64")
        if kind in (torch_sympy.IntTrueDiv, torch_sympy.FloatTrueDiv):
            return self._math.call_as("f64", "/", *operands)
        raise UsageError(f"lanewise cannot generate a loop with the index expression {expression}")

    def _sum(self, expression: sympy.Add) -> Value:
        """Written as people would: outer variables first, the constant last, and subtractions as such."""

        def order(term: sympy.Expr) -> tuple[bool, bool, list[str]]:
            variables = sorted(symbol.name for symbol in term.free_symbols if symbol in self._variables)
            return term.could_extract_minus_sign(), not variables, variables

        first, *rest = sorted(expression.args, key=order)
        total = self.value(first)
        for term in rest:
            subtracts = term.could_extract_minus_sign()
            total = self._math.call("-" if subtracts else "+", total, self.value(-term if subtracts else term))
        return total

    def _power(self, base: Value, exponent: Value) -> Value:
        if (count := exponent.as_integer) is not None and count > 0:
            return functools.reduce(functools.partial(self._math.call, "*"), [base] * count)
        return self._math.call_as("f64", "pow", base, exponent)

    def _parameter(self, expression: sympy.Expr, is_size: bool) -> Value:
        if expression not in self._parameters:
            name, builder = f"s{len(self._parameters)}", self._math.builder
            is_real = isinstance(expression, sympy.Expr) and not expression.is_integer
            self._add_argument(expression)
            parameter = builder.size(name) if is_size else builder.scalar(name, "f64" if is_real else "i64")
            if is_size:
                self.sizes[name] = expression
            is_truth = not isinstance(expression, sympy.Expr)
            self._parameters[expression] = self._math.cast(parameter, "bool") if is_truth else parameter
        return self._parameters[expression]


def _is_arithmetic(expression: sympy.Expr) -> bool:
    if isinstance(expression, sympy.Pow):
        return bool(expression.exp.is_Integer and expression.exp > 0 and expression.is_integer)
    is_operator = type(expression) in OPERATORS or isinstance(expression, torch_sympy.ModularIndexing)
    return is_operator and all(argument.is_integer for argument in expression.args)


def _caller_computed_parts(expression: sympy.Expr) -> list[sympy.Expr]:
    if expression.is_Integer:
        return []
    if not _is_arithmetic(expression):
        return [expression]
    return [part for argument in expression.args for part in _caller_computed_parts(argument)]
