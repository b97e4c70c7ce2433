"""Views of memory as another type, of the same width or not."""

import torch

from random_programs.validity import INTEGER_OF_SIZE, check_overlap

_TYPES = [torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8]
_FLOATS = [torch.float64, torch.float32, torch.float16, torch.bfloat16]


def _other_type(draft, x, floats):
    others = [dtype for dtype in _TYPES + (_FLOATS if floats else []) if dtype != x.dtype]
    return draft.random.choices(others, [4 if dtype.itemsize == x.itemsize else 1 for dtype in others])[0]


def _bits_of(number, dtype):
    return torch.tensor(number, dtype=dtype).view(INTEGER_OF_SIZE[dtype.itemsize]).item()


def _powers_of_two(shape, dtype):
    """Integers that are the bits of 1, 2, 4 or 8 in a float type."""
    one, two = _bits_of(1, dtype), _bits_of(2, dtype)
    return f"(picks(table, {shape}, 4) * {two - one:#x} + {one:#x}).to({INTEGER_OF_SIZE[dtype.itemsize]})"


def view_bits(draft, x):
    """An odd number is not a zero, whose sign could be open."""
    dtype, floating = _other_type(draft, x, floats=False), draft.random.choice(_FLOATS)
    return draft.define(
        [
            *[f"{x}.view({dtype})"] * 5,
            *[f"({x} * 2 + 1).view({dtype})"] * 4,
            f"{x}{draft.slices(x)[0]}.view({dtype})",
            f"{x}.clone().view({dtype})",
            f"{_powers_of_two(f'{x}.shape', floating)}.view({floating})",
        ]
    )


def read_bits(draft, x):
    r = draft.random
    bits = f"{x}.view({_other_type(draft, x, floats=False)})"
    return draft.define(
        [
            f"{bits} + {r.randint(1, 9)}",
            f"{bits} ^ {r.randint(1, 9)}",
            f"{bits} % 7",
            f"{bits} >> 3",
            f"{bits}.clone()",
            f"{bits}.flip({draft.dim(x)})",
        ]
    )


def write_bits(draft, x):
    """Floats get the bits of small whole numbers, so that later lines can compute with them."""
    check_overlap([x.tensor])
    r, (a, b) = draft.random, draft.slices(x)
    dtype = _other_type(draft, x, floats=not x.is_floating_point())
    bits = f"{x}.view({dtype})"
    if x.is_floating_point():
        sources = [f"({draft.twin(x)}.abs() + 1).contiguous().view({dtype})"]
        sources += [_powers_of_two(f"{x}.shape", x.dtype)] * 2 * (dtype.itemsize == x.itemsize)
        constant = _bits_of(r.randint(0, 3), x.dtype) if dtype.itemsize == x.itemsize else 0
    else:
        sources, constant = [f"picks(table, {bits}.shape, 5).to({dtype})"], r.randint(0, 3)
    source, rows = r.choice(sources), f"distinct(table, 2, {bits}.shape[0])"
    return r.choice(
        [
            f"{bits}{a} = {source}{b}",
            f"{bits}{a} = {source}{b}; {bits}{b} = {constant}",
            f"{bits}{a} = {constant}",
            f"{bits}[{rows}] = {source}[:2]",
            f"{bits}.copy_({source})",
            f"{bits}.masked_fill_(picks(table, {bits}.shape, 2) > 0, {constant})",
            f"{bits}.bitwise_and_({(1 << 8 * dtype.itemsize - 1) - 1:#x})",
        ]
    )
