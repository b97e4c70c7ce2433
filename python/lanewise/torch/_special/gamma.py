"""The derivatives of the logarithm of the gamma function."""

import math
from collections.abc import Callable

import sympy

from lanewise.torch._special.real import Real

# A recurrence moves the argument this far to the right, where an asymptotic series is accurate.
_SHIFT = 10
_ORDERS = range(2, 18, 2)


def _cot_pi(x: Real) -> Real:
    return 1 / (math.pi * (x - x.call("round"))).call("tan")


def _asymptotic_series(x: Real, weight: Callable[[int], float]) -> Real:
    """The sum over even k of Bernoulli's B(k) * weight(k) / x^k."""
    return (1 / (x * x)).polynomial([0, *(float(sympy.bernoulli(k)) * weight(k) for k in _ORDERS)])


def digamma(x: Real) -> Real:
    y = x.where("<", 0, 1 - x, x)
    far = y + _SHIFT
    result = far.call("log") - 0.5 / far - _asymptotic_series(far, lambda k: 1 / k)
    for step in range(_SHIFT):
        result -= 1 / (y + step)
    reflected = x.where("==", x.call("floor"), math.nan, result - math.pi * _cot_pi(x))
    return x.where("==", 0, -1 / x, x.where("<", 0, reflected, result))


def _zeta_of_positive(s: int, y: Real) -> Real:
    far = y + _SHIFT
    corrections = _asymptotic_series(far, lambda k: math.comb(s + k - 2, k - 1) / k)
    result = (1 / (s - 1) + 0.5 / far + corrections) * (1 / far) ** (s - 1)
    for step in reversed(range(_SHIFT)):
        result += (1 / (y + step)) ** s
    return result


def _trigamma(x: Real) -> Real:
    """As in eager, the rounding of pi * x makes the poles at the negative integers merely huge."""
    result = _zeta_of_positive(2, x.where("<", 0, 1 - x, x))
    return x.where("<", 0, (math.pi / x.rounded_product(math.pi).call("sin")) ** 2 - result, result)


def _hurwitz_zeta(s: int, x: Real) -> Real:
    result = _zeta_of_positive(s, x.where("<", 0, 1 - x, x))
    # The sum of 1 / (x + k)^s over all integers k is a derivative of the cotangent, so a polynomial in it.
    cot = sympy.Dummy()
    whole_sum = sympy.Poly(cot)
    for order in range(1, s):
        whole_sum = whole_sum.diff() * sympy.Poly(1 + cot**2) * sympy.Rational(1, order)
    coefficients = [float(coefficient) for coefficient in reversed(whole_sum.all_coeffs())]
    reflected = _cot_pi(x).polynomial(coefficients) * math.pi**s - (-1) ** s * result
    return x.where("<=", 0, x.where("==", x.call("floor"), math.inf, reflected), result)


def polygamma(order: Real, x: Real) -> Real:
    assert order.constant is not None, "the operator's schema makes the order a constant"
    n = int(order.constant)
    if n == 0:
        return digamma(x)
    if n == 1:
        return _trigamma(x)
    return _hurwitz_zeta(n + 1, x) * float((-1) ** (n + 1) * sympy.factorial(n).evalf(20))
