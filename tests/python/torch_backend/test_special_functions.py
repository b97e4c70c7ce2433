import logging
import math

import pytest
import torch
from torch import special

POINTS = [0.0, 1e-6, 2.0, 8.0, 30.5, 200.25, -3.0, -40.25, math.nan]


@pytest.fixture
def x():
    return torch.cat([torch.tensor(POINTS), torch.linspace(-9.95, 20, 211)]).double()


@pytest.mark.parametrize(
    "names",
    [
        "digamma erfcx spherical_bessel_j0",
        "bessel_j0 bessel_j1 bessel_y0 bessel_y1",
        "i0 i0e i1 i1e modified_bessel_i0 modified_bessel_i1",
        "modified_bessel_k0 modified_bessel_k1 scaled_modified_bessel_k0 scaled_modified_bessel_k1",
    ],
)
def test_formulas_match_eager_in_double(check, x, names):
    functions = [getattr(special, name) for name in names.split()]
    check(lambda x: [function(x) for function in functions], x, rtol=1e-11, atol=1e-14)


@pytest.mark.parametrize("order", [0, 1, 2, 3, 8])
def test_polygamma_matches_eager(check, x, order):
    check(lambda x: special.polygamma(order, x), x, rtol=1e-8, atol=1e-12)


def test_ndtri_keeps_its_digits_in_the_tails(check):
    small = torch.logspace(-320, -0.1, 200, dtype=torch.float64)
    check(special.ndtri, torch.cat([small, 1 - small, torch.tensor([0, 0.5, -1, 2, math.nan])]), rtol=1e-11, atol=0)


def test_a_missing_function_runs_as_eager_and_is_logged(check, caplog):
    with caplog.at_level(logging.WARNING, "lanewise.torch"):
        check(lambda x: special.airy_ai(x * 2) + 1, torch.randn(19), fallbacks=1)
    assert "special_airy_ai" in caplog.text


def test_fp8_is_made_by_eager_and_read_by_a_kernel(check):
    check(lambda x: (x * 3).to(torch.float8_e4m3fn).t().contiguous().float() + 1, torch.randn(5, 7), fallbacks=1)
