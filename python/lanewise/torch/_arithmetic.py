"""The builder's operations, with the implicit conversions that Inductor's loop bodies rely on."""

import math

from lanewise._native import Builder, Value
from lanewise.torch._opaque import as_number
from lanewise.torch._types import arithmetic_type, float_type, is_float

Operand = Value | float


class Arithmetic:
    """A Python number among the operands takes the type of the values beside it."""

    def __init__(self, builder: Builder) -> None:
        self.builder = builder

    def cast(self, operand: Operand, type: str) -> Value:
        if not isinstance(operand, Value):
            return self.builder.constant(type, _representable(as_number(operand), type))
        return operand if operand.type == type else self.builder.call(type, [operand])

    def call_as(self, type: str, name: str, *operands: Operand) -> Value:
        return self.builder.call(name, [self.cast(operand, type) for operand in operands])

    def call(self, name: str, *operands: Operand) -> Value:
        return self.call_as(arithmetic_type(*map(_type_of, operands)), name, *operands)

    def call_on_floats(self, name: str, *operands: Operand) -> Value:
        return self.call_as(float_type(*map(_type_of, operands)), name, *operands)

    def select(self, condition: Operand, a: Operand, b: Operand) -> Value:
        type = _type_of(a) if _type_of(a) == _type_of(b) else arithmetic_type(_type_of(a), _type_of(b))
        if not isinstance(a, Value) and not isinstance(b, Value):
            type = "f64" if is_float(type) else "i64"
        return self.builder.call("select", [self.cast(condition, "bool"), self.cast(a, type), self.cast(b, type)])


def _type_of(operand: Operand) -> str:
    """For a number, the narrowest type of its kind, so that it never widens the other operands."""
    if isinstance(operand, Value):
        return operand.type
    return "bool" if isinstance(operand, bool) else "i8" if isinstance(operand, int) else "f32"


def _representable(number: float, type: str) -> float:
    if type == "bool":
        return bool(number)
    if is_float(type):
        return float(number)
    bits = int(type[1:])
    least = -(1 << (bits - 1)) if type.startswith("i") else 0
    if not math.isfinite(number):
        return least + (1 << bits) - 1 if number > 0 else least
    return (int(number) - least) % (1 << bits) + least
