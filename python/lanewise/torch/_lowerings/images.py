"""The images that a convolution reads, indexed as `[batch, channel, *pixel]` whatever their layout."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import sympy
import torch
from torch._inductor import ir, lowering
from torch._inductor.virtualized import V, ops
from torch.utils._sympy.functions import FloorDiv, ModularIndexing

from lanewise.torch._fixed_nests import Index, NestGroup
from lanewise.torch._lowerings.tracing import loads_of
from lanewise.torch._sizes import hint

Loader = Callable[[Index], Any]
# The zeros ahead of an axis and after it. A negative number cuts pixels off.
Border = tuple[int, int]
# A shorter row of a plane uses too little of its cache lines to be transposed on its own.
_LEAST_WIDTH_BY_ROWS = 32


def sum_type(x: ir.IRNode) -> torch.dtype:
    return torch.promote_types(x.get_dtype(), torch.float32)


def widened(x: ir.IRNode) -> Loader:
    load, dtype = x.make_loader(), sum_type(x)
    return lambda index: ops.to_dtype(load([sympy.sympify(subscript) for subscript in index]), dtype)


def as_image(stored: ir.TensorBox, size: Index, channels_last: bool) -> Any:
    """A view of a contiguous buffer that holds an image of this size."""
    if not channels_last:
        return lowering.view(stored, list(size))
    return lowering.permute(lowering.view(stored, _last(size)), _first(range(len(size))))


def contiguous_axes(x: ir.IRNode) -> set[int]:
    """The axes along which neighbours are contiguous in the images that `x` is or is computed from."""
    index = [sympy.Symbol(f"d{axis}", integer=True, nonnegative=True) for axis in range(len(x.get_size()))]
    element = [sympy.S.Zero if size == 1 else at for at, size in zip(index, x.get_size(), strict=True)]
    axes: set[int] = set()
    for name, offset in loads_of(x, element):
        is_laid_out = not isinstance(V.graph.get_buffer(name).get_output_spec(), ir.FlexibleLayout)
        if is_laid_out and offset.has(index[1]) and offset.has(*index[2:]):
            axes.update(axis for axis, subscript in enumerate(index) if offset.coeff(subscript) == 1)
    return axes


def is_planar(x: ir.IRNode) -> bool:
    return bool(contiguous_axes(x) - {0, 1})


def padded(nests: NestGroup, x: Any, borders: Sequence[Border], channels_last: bool, phases: int = 1) -> Loader:
    """Loads from an image in memory, with its borders and in the type of the sums.

    With `phases`, each row of a planar image is stored as that many: pixels 0, `phases`, `2 * phases` and so on first.
    """
    size = x.get_size()
    is_across = is_planar(x) if channels_last else 1 in contiguous_axes(x)
    if is_across:
        # Only a copy without a border is transposed in blocks.
        by_rows = channels_last and hint(size[-1]) >= _LEAST_WIDTH_BY_ROWS and any(max(each) > 0 for each in borders)
        x = as_image(_copy(nests, widened(x), sum_type(x), size, channels_last, by_rows), size, channels_last)
    if all(width <= 0 for border in borders for width in border) and phases == 1 and x.get_dtype() is sum_type(x):
        load = widened(x if is_across else _in_memory(x, channels_last))
        return lambda at: load([*at[:2], *(pixel - before for pixel, (before, _) in zip(at[2:], borders, strict=True))])
    outer = [*size[:2], *(length + sum(border) for length, border in zip(size[2:], borders, strict=True))]
    if phases == 1:
        copy = _copy(nests, guarded(x, borders), sum_type(x), outer, channels_last).make_loader()
        return lambda at: copy(_last(at) if channels_last else at)
    before, after = borders[-1]
    load = guarded(x, [*borders[:-1], (before, after + phases - 1)])
    ranges = [*outer[:-1], phases, FloorDiv(outer[-1] + phases - 1, phases)]
    copy = nests.pointwise(sum_type(x), ranges, lambda at: load([*at[:-2], at[-1] * phases + at[-2]])).make_loader()
    return lambda at: copy([*at[:-1], *_phase_and_position(at[-1], phases)])


def stored(nests: NestGroup, x: Any, channels_last: bool) -> Any:
    """A copy of the image in this layout."""
    load, size = x.make_loader(), x.get_size()
    return as_image(_copy(nests, load, x.get_dtype(), size, channels_last), size, channels_last)


def concatenated_with_channels_last(parts: Sequence[ir.TensorBox], axis: int) -> Any:
    """Inductor chooses this layout only if a part is already stored in it."""
    axes = range(len(parts[0].get_size()))
    copies = [lowering.clone(lowering.permute(part, _last(axes))) for part in parts]
    for copy in copies:
        copy.realize()
    return lowering.permute(ir.TensorBox(ir.ConcatKernel.create(copies, _last(axes).index(axis))), _first(axes))


def guarded(x: ir.IRNode, borders: Sequence[Border]) -> Loader:
    """Loads from the image with its borders, which are in no memory."""
    load, size = widened(x), x.get_size()

    def element(at: Index) -> Any:
        pixel = [position - before for position, (before, _) in zip(at[2:], borders, strict=True)]
        inside = []
        for position, length, (before, after) in zip(pixel, size[2:], borders, strict=True):
            inside += [lowering.range_mask_low(position, 0)] if before > 0 else []
            inside += [lowering.range_mask_high(position, length)] if after > 0 else []
        if not inside:
            return load([*at[:2], *pixel])
        return ops.masked(functools.reduce(operator.and_, inside), lambda: load([*at[:2], *pixel]), 0.0)

    return element


def _phase_and_position(pixel: sympy.Expr, phases: int) -> Index:
    """Takes the multiples of `phases` out of the division, so that the position stays affine in them."""
    terms = sympy.Add.make_args(sympy.expand(pixel))
    whole = sympy.Add(*(term for term in terms if term.as_coeff_Mul()[0] % phases == 0))
    rest = sympy.expand(pixel - whole)
    return [ModularIndexing(rest, 1, phases), sympy.expand(whole / phases) + FloorDiv(rest, phases)]


def _in_memory(x: Any, channels_last: bool) -> Any:
    """A value that is not stored yet gets the layout. One that is keeps its strides."""
    if ir.is_storage_and_layout(x) and not isinstance(x.get_layout(), ir.FlexibleLayout):
        return x
    x.realize()
    order = list(reversed(range(len(x.get_size()))))
    return ir.ExternKernel.require_stride_order(x, _first(order) if channels_last else order)


def _copy(
    nests: NestGroup, load: Loader, dtype: torch.dtype, size: Index, channels_last: bool, keeps_rows: bool = False
) -> ir.TensorBox:
    if channels_last:
        return nests.pointwise(dtype, _last(size), lambda at: load(_first(at)), keeps_rows)
    return nests.pointwise(dtype, size, load, keeps_rows)


def _last(index: Sequence[Any]) -> list[Any]:
    """Moves the channel to the end."""
    return [index[0], *index[2:], index[1]]


def _first(index: Sequence[Any]) -> list[Any]:
    return [index[0], index[-1], *index[1:-1]]
