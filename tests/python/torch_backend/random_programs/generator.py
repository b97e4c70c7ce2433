"""Draws a program from a seed."""

import contextlib
import dataclasses
import math
import random

from random_programs.draft import INTEGERS, Draft
from random_programs.lines.arithmetic import along_rows, narrow_range, pointwise, reduce
from random_programs.lines.bits import read_bits, view_bits, write_bits
from random_programs.lines.indexing import gather, indices, scatter, scatter_to_view
from random_programs.lines.library import convolution, mode, product
from random_programs.lines.sequences import scan, search, segments, sort
from random_programs.lines.shapes import concatenate, join, move, view
from random_programs.lines.updates import (
    assign_from_own_copy,
    assign_indexed,
    assign_run,
    assign_slices,
    modify,
    overwrite,
)
from random_programs.program import Input, Program, defined_by, names_in
from random_programs.validity import REFUSALS

_SHORT = [1, 2, 2, 3, 3, 4, 5, 7]
_LONG = [8, 8, 9, 12, 16, 16, 17, 18, 24, 31, 32, 33, 48, 65]

# The mean weight of each kind. A program draws its own weights, so that some programs are dense in a few kinds.
_KINDS = {
    view: 5,
    move: 3,
    concatenate: 1,
    join: 1,
    pointwise: 4,
    reduce: 3,
    along_rows: 4,
    product: 1,
    convolution: 1,
    mode: 0.5,
    scan: 1.5,
    sort: 1.5,
    search: 0.5,
    segments: 1,
    gather: 2,
    scatter: 2,
    scatter_to_view: 2,
    assign_slices: 4,
    assign_run: 1,
    modify: 2,
    overwrite: 1,
    assign_indexed: 2,
    assign_from_own_copy: 1,
}
# For exact programs without gradients.
_INTEGER_KINDS = {narrow_range: 1, indices: 2, view_bits: 2, read_bits: 2, write_bits: 2}

# Faults of aliasing need several lines about the same memory, which independent draws seldom give. A motif lists such
# lines. Each has its kinds and its operand: 0 is the variable that the motif starts from, and n the result of line n.
_PARTIAL_UPDATES = [assign_run, assign_run, assign_slices, assign_indexed, assign_indexed]
_UPDATES = [*_PARTIAL_UPDATES, modify, modify, overwrite]
_USES = [pointwise, pointwise, pointwise, along_rows, reduce, move]
_SCATTERS = [scatter_to_view, scatter_to_view, scatter]
_LIBRARY_CALLS = [product, product, product, convolution, mode]
_SEQUENCES = [scan, scan, sort, sort, search, segments]
_MOTIFS = [
    # A whole is updated while its part is live, and the reverse.
    *[[([product], 0), ([concatenate], 1), (_PARTIAL_UPDATES, 2), (_USES, 1)]] * 2,
    [(_LIBRARY_CALLS, 0), ([concatenate, join], 1), ([concatenate, join, view], 2), (_UPDATES, 3), (_USES, 1)],
    [([*_LIBRARY_CALLS, pointwise], 0), ([concatenate, join], 1), (_UPDATES, 1), (_USES, 2)],
    # What a scan or a sort reads is updated, and then what it gives.
    [(_SEQUENCES, 0), (_UPDATES, 0), ([*_SEQUENCES, *_UPDATES], 1), (_USES, 1)],
    # A copy outlives the values of its source.
    [(_SCATTERS, 0), ([overwrite], 0)],
    [(_SCATTERS, 0), ([*_SCATTERS, *_UPDATES], 1), ([overwrite, overwrite, modify, assign_slices], 0)],
    [([move, view, gather], 0), (_UPDATES, 1), (_UPDATES, 0), (_USES, 1)],
]
_INTEGER_MOTIFS = [
    [([indices], 0), ([assign_from_own_copy], 1)],
    # Memory is read and written under two types.
    *[[([view_bits], 0), (_PARTIAL_UPDATES, 1)]] * 2,
    [([view_bits], 0), (_UPDATES, 1), ([write_bits, *_USES], 0)],
    *[[([read_bits], 0), ([modify, assign_slices], 1), (_UPDATES, 0), ([view_bits], 1)]] * 3,
    [([read_bits], 0), (_UPDATES, 1), (_UPDATES, 0), ([read_bits, pointwise], 1)],
]


def generate(seed):
    r = random.Random(seed)
    draft = Draft(_draw_signature(r, seed), r)
    has_integers = draft.program.exact and not draft.program.backward
    kinds = _KINDS | (_INTEGER_KINDS if has_integers else {})
    motifs = _MOTIFS + (_INTEGER_MOTIFS if has_integers else [])
    weights = [weight * r.expovariate(1) for weight in kinds.values()]
    # Symbolic sizes make each line several times as slow to compile.
    wanted, motif_share = r.randint(4, 7 if draft.program.dynamic else 11), r.choice([0, 0.2, 0.5, 0.8])
    # Later lines would soon leave such an input with values that are no indices.
    if draft.program.inputs[0].values == "permutation":
        _try_line(draft, [assign_from_own_copy], "x0")
    for _ in range(100):
        if len(draft.program.lines) >= wanted:
            break
        names = list(draft.variables)
        if r.random() < motif_share:
            operands = [r.choice(names[: len(draft.program.inputs)] if r.random() < 0.6 else names)]
            for choices, operand in r.choice(motifs):
                operands.append(_try_line(draft, choices, operands[operand]))
        else:
            _try_line(draft, r.choices(list(kinds), weights), r.choice(names[-2:] if r.random() < 0.6 else names))
    return dataclasses.replace(draft.program, outputs=_draw_outputs(r, draft))


def _try_line(draft, kinds, name):
    """Gives the new variable, or the operand if the line is an update or none fits."""
    for _ in range(4):
        with contextlib.suppress(*REFUSALS):
            line = draft.random.choice(kinds)(draft, draft.variables[name])
            draft.add(line)
            return defined_by(line) or name
    return name


def _draw_outputs(r, draft):
    """Most of the variables that no later line mentions, and a few of the others."""
    names = list(draft.variables)
    used = {name for line in draft.program.lines for name in names_in(line)[1:]}
    chosen = [name for name in names[:-1] if name[0] == "v" and r.random() < (0.15 if name in used else 0.9)]
    return (*chosen, names[-1])


def _draw_signature(r, seed):
    """A program without lines."""
    exact, dynamic, backward = r.random() < 0.7, r.random() < 0.2, r.random() < 0.2
    threads, rank = r.choice([1, 1, 2]), r.choice([1, 2, 2, 2, 2, 3, 3, 3, 4, 4])
    shapes = [_draw_shape(r, rank, large=threads == 2)]
    for _ in range(2 if dynamic else 0):
        later = {n: n if n < 2 else max(2, n + r.randint(-6, 9)) for n in shapes[0]}
        shapes.append([later[n] for n in shapes[0]])
    dtypes = ["float32"] * 10 + ["float64"] * 2
    if exact and not backward:
        dtypes += [*INTEGERS, "int64", "int32", "bool", "float16", "bfloat16"]
    inputs = []
    for i in range(r.randint(1, 3)):
        dtype, layout = r.choice(dtypes), r.choice(["dense"] * 5 + ["transposed", "sliced", "stepped"])
        values = r.choice(["signed", "signed", "unsigned"])
        if "int64" in dtypes and r.random() < 0.1:
            dtype, values = "int64", "permutation"
        kept = [i == 0 or r.random() < 0.8 for _ in range(rank)]
        own = tuple(tuple(n if keep else 1 for n, keep in zip(shape, kept, strict=True)) for shape in shapes)
        inputs.append(Input(dtype, layout, values if exact else "normal", own))
    return Program(seed, exact, dynamic, backward, threads, tuple(inputs))


def _draw_shape(r, rank, large):
    shape = [r.choice(_LONG if rank <= 2 or d == rank - 1 or r.random() < 0.4 else _SHORT) for d in range(rank)]
    if rank > 1 and r.random() < 0.35:
        shape[-2] = shape[-1]
    if r.random() < 0.12:
        shape[r.randrange(rank)] = r.choice([0, 1, 1, 2, 3])
    while large and 0 < math.prod(shape) < 40_000:
        d = r.randrange(rank)
        shape[d] = shape[d] * 2 + r.randrange(2)
    while math.prod(shape) > 100_000:
        shape[shape.index(max(shape))] //= 2
    return shape
