"""Special functions that the IR lacks, as formulas in those that it has."""

from collections.abc import Callable

from lanewise.torch._special import bessel, gamma, normal
from lanewise.torch._special.real import Real

__all__ = ["SPECIAL_FUNCTIONS", "Real"]

SPECIAL_FUNCTIONS: dict[str, Callable[..., Real]] = {
    "digamma": gamma.digamma,
    "polygamma": gamma.polygamma,
    "erfcx": normal.erfcx,
    "ndtri": normal.ndtri,
    "bessel_j0": bessel.j0,
    "bessel_j1": bessel.j1,
    "bessel_y0": bessel.y0,
    "bessel_y1": bessel.y1,
    "i0": bessel.i0,
    "i0e": bessel.i0e,
    "i1": bessel.i1,
    "i1e": bessel.i1e,
    "modified_bessel_i0": bessel.i0,
    "modified_bessel_i1": bessel.i1,
    "modified_bessel_k0": lambda x: bessel.scaled_k0(x) * (-x).call("exp"),
    "modified_bessel_k1": lambda x: bessel.scaled_k1(x) * (-x).call("exp"),
    "scaled_modified_bessel_k0": bessel.scaled_k0,
    "scaled_modified_bessel_k1": bessel.scaled_k1,
    "spherical_bessel_j0": bessel.spherical_j0,
}
