"""Prints vec/math/coefficients.h. Needs mpmath.

python tools/math/fit.py | clang-format > vec/math/coefficients.h
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import mpmath as mp  # type: ignore[import-untyped]
from minimax import Function, Problem, fit, to_f32, to_f64

mp.mp.dps = 60


@dataclass(frozen=True)
class Table:
    name: str
    formula: str
    problem: Problem
    p_degree: int
    q_degree: int = 0


def precise(function: Callable[[Any], Any]) -> Function:
    return lambda x: Decimal(str(function(mp.mpf(str(x)))))


def correction(whole: Callable[[Any], Any], lead: Callable[[Any], Any], factor: Callable[[Any], Any],
               low: float, high: float) -> Problem:  # fmt: skip
    """`whole = lead + factor * P`, to a small error relative to `whole`."""
    return Problem(
        precise(lambda x: (whole(x) - lead(x)) / factor(x)), low, high, precise(lambda x: abs(factor(x) / whole(x)))
    )


def odd(whole: Callable[[Any], Any], high: float) -> Problem:
    """`whole(x) = x + x^3 P(x^2)`."""
    return correction(lambda z: whole(mp.sqrt(z)), mp.sqrt, lambda z: z**1.5, 0, high**2)


def atanh_ratio(z: Any) -> Any:
    return 2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z)


def scaled_erfc(x: Any) -> Any:
    return mp.erfc(x) * mp.exp(x * x)


def erfinv_ratio(t: Any) -> Any:
    x = mp.sqrt(-mp.expm1(-t * t))
    return mp.erfinv(x) / x


EXP_RANGE = math.log(2) / 2 + 1e-4
ATANH_RANGE = (3 - 2 * math.sqrt(2)) ** 2


def shared_tables(single: bool) -> Iterator[Table]:
    def pick(for_f32: int, for_f64: int) -> int:
        return for_f32 if single else for_f64

    problem = correction(mp.exp, lambda _: 1, lambda r: r, -EXP_RANGE, EXP_RANGE)
    yield Table("Exp", "e^r = 1 + r P(r)", problem, pick(4, 10))
    problem = correction(lambda r: 2**r, lambda _: 1, lambda r: r, -0.5, 0.5)
    yield Table("Exp2", "2^r = 1 + r P(r)", problem, pick(4, 10))
    problem = correction(mp.expm1, lambda r: r, lambda r: r * r, -EXP_RANGE, EXP_RANGE)
    yield Table("Expm1", "e^r - 1 = r + r^2 P(r)", problem, pick(4, 10))
    problem = odd(lambda r: 2 * mp.tanh(r / 2), EXP_RANGE)
    yield Table("HalfTanh", "2 tanh(r / 2) = r + r^3 P(r^2)", problem, pick(2, 5))
    yield Table("Tanh", "tanh r = r + r^3 P(r^2)", odd(mp.tanh, EXP_RANGE / 2), pick(1, 5))
    yield Table("Sinh", "sinh x = x + x^3 P(x^2)", odd(mp.sinh, 1), pick(2, 6))
    yield Table("Sin", "sin r = r + r^3 P(r^2)", odd(mp.sin, math.pi / 2 + 0.01), pick(3, 7))
    # The extra weight at the start makes erfc 0 exactly 1.
    weight = precise(lambda x: (1 + 8 * mp.exp(-50 * x)) / scaled_erfc(x))
    problem = Problem(precise(scaled_erfc), 0, 10.1 if single else 27.3, weight)
    yield Table("Erfc", "erfc x = e^(-x^2) P(x) / Q(x)", problem, pick(4, 9), pick(5, 10))
    problem = Problem(precise(erfinv_ratio), 0, 4 if single else 6.02)
    yield Table("Erfinv", "erfinv x = x P(t) / Q(t), t^2 = -log(1 - x^2)", problem, pick(6, 7), 6)


def f32_tables() -> Iterator[Table]:
    yield from shared_tables(single=True)
    problem = correction(mp.log1p, lambda f: f, lambda f: f * f, math.sqrt(0.5) - 1, math.sqrt(2) - 1)
    yield Table("Log", "log(1 + f) = f + f^2 P(f)", problem, 7)
    # The weight grows toward the end, so that the quotient reaches 1 and never passes it.
    weight = precise(lambda x: x / mp.erf(x) * (1 + 1.5 * (x / 3.9) ** 12))
    problem = Problem(precise(lambda x: mp.erf(x) / x), 0, 3.92, weight, coupling=lambda x: x, q0=0.859375)
    yield Table("Erf", "erf x = x P(x) / (x P(x) + Q(x))", problem, 8, 5)


def f64_tables() -> Iterator[Table]:
    yield from shared_tables(single=False)
    problem = correction(atanh_ratio, lambda _: 2, lambda z: z, 0, ATANH_RANGE)
    yield Table("Log", "2 atanh s = 2 s + s^3 P(s^2)", problem, 6)
    problem = correction(atanh_ratio, lambda z: 2 + 2 * z / 3, lambda z: z * z, 0, ATANH_RANGE)
    yield Table("LongLog", "2 atanh s = 2 s + 2/3 s^3 + s^5 P(s^2)", problem, 7)
    problem = Problem(precise(lambda z: atanh_ratio(z) / mp.ln2), 0, ATANH_RANGE)
    yield Table("ShortLog2", "2 atanh(s) / log 2 = s P(s^2)", problem, 4)
    problem = correction(lambda r: 2**r, lambda _: 1, lambda r: r, -0.5, 0.5)
    yield Table("ShortExp2", "2^r = 1 + r P(r)", problem, 5)
    yield Table("Erf", "erf x = x + x P(x^2)", correction(lambda z: mp.erf(mp.sqrt(z)), mp.sqrt, mp.sqrt, 0, 1), 11)
    problem = Problem(precise(lambda x: mp.loggamma(x + 1) / (x * (x - 1))), 0, 8)
    yield Table("Lgamma", "lgamma(x + 1) = x (x - 1) P(x) / Q(x)", problem, 9, 9)
    problem = correction(
        lambda z: mp.loggamma(z**-0.5),
        lambda z: (z**-0.5 - 0.5) * mp.log(z**-0.5) - z**-0.5 + mp.log(2 * mp.pi) / 2,
        mp.sqrt,
        0,
        1 / 64,
    )
    yield Table("Stirling", "lgamma x = (x - 1/2) log x - x + log(2 pi) / 2 + P(1 / x^2) / x", problem, 4)


def print_array(element: str, name: str, values: list[float]) -> None:
    literals = (f"{c:.8e}f" if element == "f32" else repr(c) for c in values)
    print(f"static constexpr {element} k{name}[] = {{{', '.join(literals)}}};")


def print_struct(element: str, tables: Iterator[Table]) -> None:
    print(f"template <>\nstruct Coefficients<{element}> {{")
    for table in tables:
        result = fit(table.problem, table.p_degree, table.q_degree, to_f32 if element == "f32" else to_f64)
        print(f"/// {table.formula}, within {result.error:.1e} on [{table.problem.low:.3g}, {table.problem.high:.3g}].")
        if table.q_degree:
            print_array(element, table.name + "P", result.p)
            print_array(element, table.name + "Q", result.q)
        else:
            print_array(element, table.name, result.p)
    print("};\n")


def main() -> None:
    print("#pragma once\n\n// Written by tools/math/fit.py. Each list starts with the constant term.\n")
    print('#include "../types.h"\n\nnamespace lanewise::vec::math {\n\ntemplate <class T>\nstruct Coefficients;\n')
    print("// NOLINTBEGIN(modernize-use-std-numbers): a fitted number only resembles a known one.\n")
    print_struct("f32", f32_tables())
    print_struct("f64", f64_tables())
    print("// NOLINTEND(modernize-use-std-numbers)\n\n}  // namespace lanewise::vec::math")


if __name__ == "__main__":
    main()
