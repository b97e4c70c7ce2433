"""Bessel functions of orders 0 and 1. Each is one series near 0 and another in the reciprocal."""

import math
from collections.abc import Callable

import torch
from torch import special

from lanewise.torch._special.chebyshev import Series
from lanewise.torch._special.real import Real


class _Wave:
    """J and Y of one order beyond 5: a sine and a cosine with slowly varying amplitudes."""

    def __init__(self, j: Callable[..., torch.Tensor], y: Callable[..., torch.Tensor], delay: float) -> None:
        def amplitude(t: torch.Tensor) -> torch.Tensor:
            x = 5 / t
            return torch.complex(j(x), y(x)) * torch.polar(x.sqrt(), delay - x)

        self._delay = delay
        self._real = Series(lambda t: amplitude(t).real)
        self._imaginary = Series(lambda t: amplitude(t).imag)

    def __call__(self, x: Real) -> tuple[Real, Real]:
        real, imaginary = self._real(5 / x) / x.call("sqrt"), self._imaginary(5 / x) / x.call("sqrt")
        cos, sin = (x - self._delay).call("cos"), (x - self._delay).call("sin")
        return real * cos - imaginary * sin, real * sin + imaginary * cos


def _in_square(function: Callable[[torch.Tensor], torch.Tensor], limit: float) -> Callable[[Real], Real]:
    """An even function, up to `limit`."""
    series = Series(lambda t: function(limit * t.sqrt()))
    return lambda x: series((x / limit) ** 2)


# Near 0, Y is a logarithm times J, plus a smooth function. K is the same with I.
_J0_NEAR = _in_square(special.bessel_j0, 5)
_J1_NEAR = _in_square(lambda x: special.bessel_j1(x) / x, 5)
_Y0_NEAR = _in_square(lambda x: special.bessel_y0(x) - 2 / math.pi * x.log() * special.bessel_j0(x), 5)
_Y1_NEAR = _in_square(lambda x: (special.bessel_y1(x) - 2 / math.pi * x.log() * special.bessel_j1(x)) * x, 5)
_WAVE_0 = _Wave(special.bessel_j0, special.bessel_y0, math.pi / 4)
_WAVE_1 = _Wave(special.bessel_j1, special.bessel_y1, 3 * math.pi / 4)


def j0(x: Real) -> Real:
    return abs(x).where("<=", 5, _J0_NEAR(x), _WAVE_0(abs(x))[0])


def j1(x: Real) -> Real:
    return abs(x).where("<=", 5, _J1_NEAR(x) * x, _WAVE_1(abs(x))[0] * x.call("sign"))


def y0(x: Real) -> Real:
    return x.where("<=", 5, _Y0_NEAR(x) + 2 / math.pi * x.call("log") * _J0_NEAR(x), _WAVE_0(x)[1])


def y1(x: Real) -> Real:
    near = _Y1_NEAR(x) / x + 2 / math.pi * x.call("log") * _J1_NEAR(x) * x
    return x.where("<=", 5, x.where("==", 0, -math.inf, near), _WAVE_1(x)[1])


_I0_NEAR = Series(lambda t: special.i0e(8 * t))
_I0_FAR = Series(lambda t: special.i0e(8 / t) * (8 / t).sqrt())
_I1_NEAR = Series(lambda t: special.i1e(8 * t) / (8 * t))
_I1_FAR = Series(lambda t: special.i1e(8 / t) * (8 / t).sqrt())


def i0e(x: Real) -> Real:
    y = abs(x)
    return y.where("<=", 8, _I0_NEAR(y / 8), _I0_FAR(8 / y) / y.call("sqrt"))


def i1e(x: Real) -> Real:
    y = abs(x)
    return y.where("<=", 8, _I1_NEAR(y / 8) * y, _I1_FAR(8 / y) / y.call("sqrt")).call("copysign", x)


def i0(x: Real) -> Real:
    return i0e(x) * abs(x).call("exp")


def i1(x: Real) -> Real:
    return i1e(x) * abs(x).call("exp")


_K0_NEAR = _in_square(lambda x: special.modified_bessel_k0(x) + (x / 2).log() * special.i0(x), 2)
_K1_NEAR = _in_square(lambda x: (special.modified_bessel_k1(x) - (x / 2).log() * special.i1(x)) * x, 2)
_K0_FAR = Series(lambda t: special.scaled_modified_bessel_k0(2 / t) * (2 / t).sqrt())
_K1_FAR = Series(lambda t: special.scaled_modified_bessel_k1(2 / t) * (2 / t).sqrt())


def scaled_k0(x: Real) -> Real:
    near = _K0_NEAR(x) - (x / 2).call("log") * i0(x)
    return x.where("<=", 2, near * x.call("exp"), _K0_FAR(2 / x) / x.call("sqrt"))


def scaled_k1(x: Real) -> Real:
    near = x.where("==", 0, math.inf, _K1_NEAR(x) / x + (x / 2).call("log") * i1(x))
    return x.where("<=", 2, near * x.call("exp"), _K1_FAR(2 / x) / x.call("sqrt"))


def spherical_j0(x: Real) -> Real:
    return abs(x).where("==", math.inf, 0, x.where("==", 0, 1, x.call("sin") / x))
