"""Chebyshev series, fitted to one of eager PyTorch's functions when first needed."""

import functools
import math
from collections.abc import Callable

import torch
from torch.utils._python_dispatch import _disable_current_modes

from lanewise.torch._special.real import Real

_TERMS = 32


class Series:
    """A function that is smooth on 0 <= t <= 1, to about the precision of `f64`."""

    def __init__(self, function: Callable[[torch.Tensor], torch.Tensor]) -> None:
        self._function = function

    @functools.cached_property
    def _coefficients(self) -> list[float]:
        angles = [math.pi * (k + 0.5) / _TERMS for k in range(_TERMS)]
        with _disable_current_modes():
            points = torch.tensor([math.cos(angle / 2) ** 2 for angle in angles], dtype=torch.float64, device="cpu")
            samples = list(zip(angles, self._function(points).tolist(), strict=True))
        return [2 / _TERMS * math.fsum(y * math.cos(n * angle) for angle, y in samples) for n in range(_TERMS)]

    def __call__(self, t: Real) -> Real:
        """Clenshaw's recurrence."""
        first, *middle, before_last, last = self._coefficients
        twice = 4 * t - 2
        current: Real = twice * last + before_last
        previous: Real | float = last
        for coefficient in reversed(middle):
            current, previous = twice * current - previous + coefficient, current
        return twice * current / 2 - previous + first / 2
