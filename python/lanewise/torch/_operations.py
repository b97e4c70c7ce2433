"""Inductor's element-wise operations, in terms of the IR's."""

import functools
from collections.abc import Callable

import torch
from torch._inductor.virtualized import V

from lanewise._errors import UsageError
from lanewise._native import Value
from lanewise.torch._arithmetic import Arithmetic, Operand
from lanewise.torch._graphs import reinterprets_halves
from lanewise.torch._opaque import Element, Opaque, as_number, encode, storage_type
from lanewise.torch._special import SPECIAL_FUNCTIONS, Real
from lanewise.torch._types import FLOAT8, HALVES, TYPES, arithmetic_type, float_type, is_float, type_of

# Inductor's names for operations that the IR has.
_ON_ANY_NUMBERS = {
    "eq": "==",
    "ne": "!=",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "and_": "&",
    "or_": "|",
    "xor": "^",
    "bitwise_and": "&",
    "bitwise_or": "|",
    "bitwise_xor": "^",
    "bitwise_not": "~",
    "bitwise_left_shift": "<<",
    "bitwise_right_shift": ">>",
    "lshift": "<<",
    "rshift": ">>",
    "minimum": "min",
    "maximum": "max",
    "pow": "pow",
    "truncdiv": "truncdiv",
}
_SAME_NAME_ON_FLOATS = (
    "acos acosh asin asinh atan atan2 atanh copysign cos cosh erf erfc erfinv exp exp2 expm1 fma hypot isinf isnan "
    "lgamma log log10 log1p log2 nextafter rsqrt sigmoid signbit sin sinh sqrt tan tanh"
)
_ON_FLOATS = {name: name for name in _SAME_NAME_ON_FLOATS.split()} | {"truediv": "/", "div_rn": "/"}
_ON_TRUTHS = {"logical_and": "&", "logical_or": "|", "logical_xor": "^", "logical_not": "~"}


class Operations:
    """The half of an ops handler that touches no memory. Method names and signatures are Inductor's."""

    def __init__(self, arithmetic: Arithmetic) -> None:
        self._math = arithmetic

    @classmethod
    def has(cls, name: str) -> bool:
        tables = (_ON_ANY_NUMBERS, _ON_FLOATS, _ON_TRUTHS, SPECIAL_FUNCTIONS)
        return hasattr(cls, name) or any(name in table for table in tables)

    def __getattr__(self, name: str) -> Callable[..., Value]:
        if name in _ON_ANY_NUMBERS:
            return functools.partial(self._math.call, _ON_ANY_NUMBERS[name])
        if name in _ON_FLOATS:
            return functools.partial(self._math.call_on_floats, _ON_FLOATS[name])
        if name in _ON_TRUTHS:
            return functools.partial(self._math.call_as, "bool", _ON_TRUTHS[name])
        if name in SPECIAL_FUNCTIONS:
            return functools.partial(self._in_double, SPECIAL_FUNCTIONS[name])
        if name.startswith("_"):
            raise AttributeError(name)
        raise UsageError(f"lanewise cannot generate a loop with Inductor's operation {name!r}")

    def _in_double(self, function: Callable[..., Real], *operands: Value) -> Value:
        result = function(*(Real(self._math, operand) for operand in operands))
        return self._math.cast(result.value, float_type(*(operand.type for operand in operands)))

    # Conversions

    def constant(self, value: float, dtype: torch.dtype) -> Element:
        if dtype in TYPES:
            return self.to_dtype(value, dtype)
        return Opaque(dtype, tuple(self._math.cast(word, storage_type(dtype)) for word in encode(value, dtype)))

    def identity(self, x: Value) -> Value:
        return x

    def to_dtype(
        self,
        x: Operand | Opaque,
        dtype: torch.dtype,
        src_dtype: torch.dtype | None = None,
        use_compute_types: bool = True,
    ) -> Value:
        type = type_of(dtype)
        if isinstance(x, Opaque) and x.dtype in FLOAT8:
            builder = self._math.builder
            x = builder.call("f32", [builder.call(f"bitcast_{FLOAT8[x.dtype]}", x.words)])
        x = as_number(x)
        if use_compute_types and not (isinstance(x, Value) and x.type == type):
            type = arithmetic_type(type)
        return self._math.cast(x, type)

    def to_dtype_bitcast(self, x: Element, dtype: torch.dtype, src_dtype: torch.dtype) -> Element:
        (bits,) = x.words if isinstance(x, Opaque) else (self._math.cast(x, type_of(src_dtype)),)
        if bits.type == "bool":
            bits = self._math.cast(bits, "u8")
        type = storage_type(dtype)
        bits = (
            self._math.cast(bits, type)
            if type in ("bool", bits.type)
            else self._math.builder.call(f"bitcast_{type}", [bits])
        )
        return bits if dtype in TYPES else Opaque(dtype, (bits,))

    def floor(self, x: Value) -> Value:
        return self._rounded("floor", x)

    def ceil(self, x: Value) -> Value:
        return self._rounded("ceil", x)

    def trunc(self, x: Value) -> Value:
        return self._rounded("trunc", x)

    def round(self, x: Value) -> Value:
        return self._rounded("round", x)

    def _rounded(self, name: str, x: Value) -> Value:
        return self._math.call(name, x) if is_float(x.type) else x

    def floor_to_int(self, x: Value, dtype: torch.dtype) -> Value:
        return self.to_dtype(self.floor(x), dtype)

    def ceil_to_int(self, x: Value, dtype: torch.dtype) -> Value:
        return self.to_dtype(self.ceil(x), dtype)

    def trunc_to_int(self, x: Value, dtype: torch.dtype) -> Value:
        return self.to_dtype(x, dtype)

    def round_to_int(self, x: Value, dtype: torch.dtype) -> Value:
        return self.to_dtype(self.round(x), dtype)

    # Arithmetic, which PyTorch also allows on `bool`

    def add(self, a: Operand, b: Operand) -> Value:
        return self._math.call("|" if _are_truths(a, b) else "+", a, b)

    def sub(self, a: Operand, b: Operand) -> Value:
        return self._math.call("^" if _are_truths(a, b) else "-", a, b)

    def mul(self, a: Operand, b: Operand) -> Value:
        return self._math.call("&" if _are_truths(a, b) else "*", a, b)

    mul_rn = mul

    def square(self, x: Value) -> Value:
        return self.mul(x, x)

    def neg(self, x: Value) -> Value:
        return x if _are_truths(x) else self._math.call("-", x)

    def abs(self, x: Value) -> Value:
        return x if _are_truths(x) else self._math.call("abs", x)

    def sign(self, x: Value) -> Value:
        return x if _are_truths(x) else self._math.call("sign", x)

    def relu(self, x: Value) -> Value:
        return self._math.call("max", x, False)

    def fmaximum(self, a: Value, b: Value) -> Value:
        return self._math.select(self._math.call("<", a, b), b, a)

    def where(self, condition: Value, a: Operand | Opaque, b: Operand | Opaque) -> Element:
        if isinstance(a, Opaque) and isinstance(b, Opaque):
            pairs = zip(a.words, b.words, strict=True)
            return Opaque(a.dtype, tuple(self._math.select(condition, *pair) for pair in pairs))
        sides = [as_number(a), as_number(b)]
        halves = {x.type for x in sides if isinstance(x, Value)} & {type_of(dtype) for dtype in HALVES}
        if len(halves) == 1 and reinterprets_halves(V.graph.graph):
            (half,) = halves
            sides = [self._math.cast(x, half) for x in sides]
        return self._math.select(condition, *sides)

    # Division

    def reciprocal(self, x: Value) -> Value:
        return self._math.call_on_floats("/", 1, x)

    def int_truediv(self, a: Value, b: Value) -> Value:
        return self._math.call_as("f64", "/", a, b)

    def floordiv(self, a: Value, b: Value) -> Value:
        return self.floor(self._math.call("/", a, b)) if _has_float(a, b) else self._math.call("//", a, b)

    def mod(self, a: Value, b: Value) -> Value:
        return self._math.call("fmod" if _has_float(a, b) else "truncrem", a, b)

    fmod = mod

    def remainder(self, a: Value, b: Value) -> Value:
        call = self._math.call
        if not _has_float(a, b):
            return call("%", a, b)
        rest = call("fmod", a, b)
        has_other_sign = call("&", call("!=", rest, 0), call("!=", call("<", rest, 0), call("<", b, 0)))
        return self._math.select(has_other_sign, call("+", rest, b), rest)

    # Exponents

    def frexp(self, x: Value) -> tuple[Value, Value]:
        return self._math.call_on_floats("frexp_mantissa", x), self._math.call_on_floats("frexp_exponent", x)

    def ldexp(self, x: Value, exponent: Value) -> Value:
        if exponent.type == "i64":
            limits = torch.iinfo(torch.int32)
            exponent = self._math.call("min", self._math.call("max", exponent, limits.min), limits.max)
        operands = [self._math.cast(x, float_type(x.type)), self._math.cast(exponent, "i32")]
        return self._math.builder.call("ldexp", operands)

    # Random numbers

    def rand(self, seed: Value, offset: Value) -> Value:
        return self._math.call_as("i64", "rand", seed, offset)

    def randn(self, seed: Value, offset: Value) -> Value:
        return self._math.call_as("i64", "randn", seed, offset)

    def randint64(self, seed: Value, offset: Value, low: Value, high: Value) -> Value:
        return self._math.call_as("i64", "randint", seed, offset, low, high)


def _are_truths(*operands: Operand) -> bool:
    return all(isinstance(x, bool) or (isinstance(x, Value) and x.type == "bool") for x in operands)


def _has_float(*values: Value) -> bool:
    return any(is_float(value.type) for value in values)
