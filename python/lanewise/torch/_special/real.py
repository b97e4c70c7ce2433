"""An `f64` value of the IR with Python's operators, for writing formulas."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise._native import Value
from lanewise.torch._arithmetic import Arithmetic, Operand
from lanewise.torch._types import float_type


class Real:
    def __init__(self, arithmetic: Arithmetic, operand: Operand) -> None:
        self._math = arithmetic
        self.constant = operand.as_float if isinstance(operand, Value) else operand
        self._source_type = operand.type if isinstance(operand, Value) else "f64"
        self.value = arithmetic.cast(operand, "f64")

    def call(self, name: str, *others: Real | float) -> Real:
        """The IR's function or operator `name`, of this and `others`."""
        return Real(self._math, self._math.call_as("f64", name, self.value, *map(_operand, others)))

    def where(self, comparison: str, other: Real | float, then: Real | float, otherwise: Real | float) -> Real:
        """As in `x.where("<", 0, -x, x)`."""
        condition = self._math.call_as("f64", comparison, self.value, _operand(other))
        return Real(self._math, self._math.select(condition, _operand(then), _operand(otherwise)))

    def rounded_product(self, factor: float) -> Real:
        """With the rounding that it would have in the type that this value came from."""
        return Real(self._math, self._math.call_as(float_type(self._source_type), "*", self.value, factor))

    def polynomial(self, coefficients: Sequence[float]) -> Real:
        """The constant term comes first."""
        result = self._like(coefficients[-1])
        for coefficient in reversed(coefficients[:-1]):
            result = result * self + coefficient
        return result

    def _like(self, number: float) -> Real:
        return Real(self._math, number)

    def __add__(self, other: Real | float) -> Real:
        return self.call("+", other)

    def __sub__(self, other: Real | float) -> Real:
        return self.call("-", other)

    def __mul__(self, other: Real | float) -> Real:
        return self.call("*", other)

    def __truediv__(self, other: Real | float) -> Real:
        return self.call("/", other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __rsub__(self, other: float) -> Real:
        return self._like(other) - self

    def __rtruediv__(self, other: float) -> Real:
        return self._like(other) / self

    def __neg__(self) -> Real:
        return self.call("-")

    def __abs__(self) -> Real:
        return self.call("abs")

    def __pow__(self, exponent: int) -> Real:
        if exponent == 0:
            return self._like(1)
        if exponent == 1:
            return self
        half = (self * self) ** (exponent // 2)
        return half * self if exponent % 2 else half


def _operand(x: Real | float) -> Operand:
    return x.value if isinstance(x, Real) else float(x)
