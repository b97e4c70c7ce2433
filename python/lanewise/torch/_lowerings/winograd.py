"""A 3x3 convolution by Winograd's minimal filtering: two transforms, and a matrix product for each point between them.

The interpolation points are 0, infinity, and the pairs `+p` and `-p`, which share their even and odd parts. In three
dimensions each plane of the result is an image, whose channels are those of all the planes that it reads.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import sympy
import torch
from torch._inductor.virtualized import ops
from torch.utils._sympy.functions import FloorDiv, ModularIndexing

from lanewise.torch._convolution_rule import Convolution
from lanewise.torch._fixed_nests import Index, NestGroup
from lanewise.torch._lowerings.direct_convolution import Weights, cropped
from lanewise.torch._lowerings.images import as_image, padded, widened

# For each side of a tile. Those of the larger lose about half as many bits as 1 and 2 do.
_POINTS = {2: (1.0,), 4: (0.625, 1.5)}
# Transformed weights up to this size stay in the cache while a few rows of tiles go through all three steps.
_CACHED_BYTES = 640 << 10
_LEAST_TILES_IN_BLOCK = 12


def transformed_weights(weights: torch.Tensor, tile: int) -> torch.Tensor:
    """`[outputs, channels, tile + 2, tile + 2]`, rounded once."""
    weights = weights.transpose(1, 2).flatten(1, 2) if weights.dim() == 5 else weights
    points = [0.0, *(signed for point in _POINTS[tile] for signed in (point, -point))]
    rows = [
        [point**power / math.prod(point - other for other in points if other != point) for power in range(3)]
        for point in points
    ]
    matrix = torch.tensor([*rows, [0, 0, 1]], dtype=torch.float64, device=weights.device)
    return (matrix @ weights.double() @ matrix.T).to(weights.dtype)


def convolve(nests: NestGroup, layer: Convolution, x: Any, weights: Weights, bias: Any, size: Index, tile: int) -> Any:
    """The result, with its channels last."""
    side, dtype = tile + 2, x.get_dtype()
    down, across = (FloorDiv(length + tile - 1, tile) for length in size[-2:])
    depth, channels = size[2:-2], layer.planes_read * layer.inputs
    images = math.prod(depth, start=size[0])
    spare = [0] * len(depth) + [-length % tile if length.is_Integer else tile - 1 for length in size[-2:]]
    source = padded(
        nests, x, [(width, width + int(more)) for width, more in zip(layer.padding, spare, strict=True)], True
    )
    # A block is whole images, or some rows of tiles of one image.
    rows = _rows_in_block(layer, down, across, side)
    blocks, block = ([images, FloorDiv(down, rows)], [1, rows, across]) if rows else ([1, 1], [images, down, across])

    def corner(at: Index) -> Index:
        return at[0] + at[2], (at[1] * rows + at[3]) * tile, at[4] * tile

    def to_points(at: Index) -> Iterator[tuple[Index, Any]]:
        (image, top, left), (tap, channel) = corner(at), at[5:]
        plane = (
            [FloorDiv(image, *depth), channel, ModularIndexing(image, 1, *depth) + tap] if depth else [image, channel]
        )
        pixels = [[source([*plane, top + i, left + j]) for j in range(side)] for i in range(side)]
        for i, row in enumerate(_along_both_axes(_evaluate, pixels)):
            yield from (([*at[:5], i, j, tap * layer.inputs + channel], value) for j, value in enumerate(row))

    tiles = [*blocks, *block]
    points = nests.stores(
        dtype, [*tiles, side, side, channels], [*tiles, layer.planes_read, layer.inputs], to_points
    ).make_loader()

    def factors(at: Index, term: Index) -> tuple[Any, Any]:
        (i, j, panel), column = at[2:5], at[8]
        return points([*at[:2], *at[5:8], i, j, *term]), weights.load([0, panel, i, j, *term, column])

    panels = layer.outputs // weights.width
    sums = nests.dot(dtype, [*blocks, side, side, panels, *block, weights.width], [channels], factors).make_loader()
    offset = widened(bias) if bias is not None else None

    def to_pixels(at: Index) -> Iterator[tuple[Index, Any]]:
        (image, top, left), (panel, column) = corner(at), at[5:]
        channel = panel * weights.width + column
        products = [[sums([*at[:2], i, j, panel, *at[2:5], column]) for j in range(side)] for i in range(side)]
        for i, row in enumerate(_along_both_axes(_interpolate, products)):
            for j, value in enumerate(row):
                yield [image, top + i, left + j, channel], value + offset([channel]) if offset else value

    whole = [images, down * tile, across * tile, layer.outputs]
    stored = nests.stores(dtype, whole, [*tiles, panels, weights.width], to_pixels)
    return cropped(as_image(stored, [*size[:-2], *whole[1:3]], True), size)


def _rows_in_block(layer: Convolution, down: sympy.Expr, across: sympy.Expr, side: int) -> int:
    """0 if all tiles are one block, so that large weights are read once."""
    if side * side * layer.planes_read * layer.inputs * layer.outputs * layer.dtype.itemsize > _CACHED_BYTES:
        return 0
    tiles_in_row = math.ceil(layer.result[-1] / (side - 2))
    counts = sympy.divisors(down) if down.is_Integer else [1]
    return next((int(rows) for rows in counts if rows * tiles_in_row >= _LEAST_TILES_IN_BLOCK), 0)


def _along_both_axes(transform: Callable[[Sequence[Any]], list[Any]], square: list[list[Any]]) -> list[list[Any]]:
    columns = [transform(column) for column in zip(*square, strict=True)]
    return [transform(row) for row in zip(*columns, strict=True)]


def _evaluate(pixels: Sequence[Any]) -> list[Any]:
    """Weighs the pixels, for each point, by the coefficients of the polynomial that vanishes at the other points."""
    points = _POINTS[len(pixels) - 2]
    values = [_weighted(_vanishing_at(points), pixels[0::2])]
    for point in points:
        others = _vanishing_at([other for other in points if other != point])
        even, odd = _weighted(others, pixels[2::2]), _weighted(others, pixels[1:-1:2])
        values += [_weighted([signed, 1], [odd, even]) for signed in (point, -point)]
    return [*values, _weighted(_vanishing_at(points), pixels[1::2])]


def _interpolate(products: Sequence[Any]) -> list[Any]:
    tile = len(products) - 2
    pairs = list(zip(products[1:-1:2], products[2:-1:2], strict=True))
    parts = [[a + b for a, b in pairs], [a - b for a, b in pairs]]
    ends = {0: products[:1], tile - 1: products[-1:]}
    return [
        _weighted(
            [point**power for point in _POINTS[tile]] + [1] * (power in ends), [*parts[power % 2], *ends.get(power, [])]
        )
        for power in range(tile)
    ]


def _vanishing_at(points: Sequence[float]) -> list[float]:
    """The coefficients of the product of all `x^2 - p^2`, by rising powers of `x^2`."""
    coefficients = [1.0]
    for point in points:
        coefficients = [
            lower - point**2 * same for lower, same in zip([0, *coefficients], [*coefficients, 0], strict=True)
        ]
    return coefficients


def _weighted(factors: Sequence[float], values: Sequence[Any]) -> Any:
    total = None
    for factor, value in reversed(list(zip(factors, values, strict=True))):
        if total is None:
            total = value if factor == 1 else value * ops.constant(factor, torch.float32)
        elif abs(factor) == 1:
            total = total + value if factor == 1 else total - value
        else:
            total = ops.fma(ops.constant(factor, torch.float32), value, total)
    return total
