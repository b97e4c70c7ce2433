"""The tails of the normal distribution."""

import math

import torch
from torch import special

from lanewise.torch._special.chebyshev import Series
from lanewise.torch._special.real import Real

_ERFCX = Series(lambda t: special.erfcx(4 / t - 4) * (4 / t - 3))


def erfcx(x: Real) -> Real:
    mirrored = _ERFCX(4 / (abs(x) + 4)) / (abs(x) + 1)
    return x.where("<", 0, 2 * (x * x).call("exp") - mirrored, mirrored)


# Below this probability, `2 * p - 1` loses too many digits. The tail is smooth in the logarithm of sqrt(-2 log p).
_TAIL = 1e-4
_LOW, _HIGH = (math.log(-2 * math.log(p)) / 2 for p in (_TAIL, 1e-305))


@Series
def _ndtri_tail(t: torch.Tensor) -> torch.Tensor:
    depth = (_LOW + (_HIGH - _LOW) * t).exp()
    return torch.div(special.ndtri((-depth * depth / 2).exp()), depth)


def ndtri(p: Real) -> Real:
    nearer = p.call("min", 1 - p)
    depth = (-2 * nearer.call("log")).call("sqrt")
    tail = nearer.where("==", 0, math.inf, _ndtri_tail((depth.call("log") - _LOW) / (_HIGH - _LOW)) * depth)
    return nearer.where("<", _TAIL, tail.call("copysign", p - 0.5), math.sqrt(2) * (2 * p - 1).call("erfinv"))
