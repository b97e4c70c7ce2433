"""Draws a program from a seed."""

import contextlib
import dataclasses
import math
import random

from random_programs.draft import INTEGERS, Draft
from random_programs.lines.arithmetic import along_rows, narrow_range, pointwise, reduce
from random_programs.lines.bits import read_bits, view_bits, write_bits
from random_programs.lines.indexing import gather, indices, scatter, scatter_to_view
from random_programs.lines.library import library_call
from random_programs.lines.shapes import join, move, view
from random_programs.lines.updates import assign_from_own_copy, assign_indexed, assign_slices, overwrite
from random_programs.program import Input, Program, defined_by, names_in
from random_programs.validity import REFUSALS

_SHORT = [1, 2, 2, 3, 3, 4, 5, 7]
_LONG = [8, 8, 9, 12, 16, 16, 17, 18, 24, 31, 32, 33, 48, 65]

# The mean weight of each kind. A program draws its own weights, so that some programs are dense in a few kinds.
_KINDS = {
    view: 5,
    move: 3,
    join: 1,
    pointwise: 4,
    reduce: 3,
    along_rows: 4,
    library_call: 3,
    gather: 2,
    scatter: 2,
    scatter_to_view: 2,
    assign_slices: 3,
    overwrite: 1,
    assign_indexed: 2,
    assign_from_own_copy: 1,
}
# For exact programs without gradients.
_INTEGER_KINDS = {narrow_range: 1, indices: 2, view_bits: 2, read_bits: 2, write_bits: 2}

# Faults of aliasing need several lines about the same memory, which independent draws seldom give. So a line is often
# followed by one of these kinds: on its result (or its target), or on a variable from which that was computed.
_UPDATES = [assign_slices, assign_slices, assign_indexed, overwrite]
_AFTER_AN_UPDATE = ([assign_slices, view_bits], [pointwise, pointwise, along_rows, overwrite, assign_slices])
_FOLLOWERS = {
    library_call: ([join, join, join, assign_slices], []),
    join: ([join, *_UPDATES, assign_indexed], [assign_slices]),
    scatter: ([scatter_to_view], [overwrite, assign_slices]),
    scatter_to_view: ([scatter_to_view], [overwrite, overwrite, assign_slices]),
    indices: ([assign_from_own_copy], []),
    view_bits: (_UPDATES, [assign_slices]),
    read_bits: ([overwrite, view_bits], _UPDATES),
    write_bits: ([write_bits, pointwise, read_bits], []),
    assign_slices: _AFTER_AN_UPDATE,
    assign_indexed: _AFTER_AN_UPDATE,
    overwrite: _AFTER_AN_UPDATE,
}


def generate(seed):
    r = random.Random(seed)
    draft = Draft(_draw_signature(r, seed), r)
    kinds = _KINDS | (_INTEGER_KINDS if draft.program.exact and not draft.program.backward else {})
    weights = [weight * r.expovariate(1) for weight in kinds.values()]
    wanted, followers = r.randint(4, 14), []
    for _ in range(100):
        if len(draft.program.lines) >= wanted:
            break
        if followers and r.random() < 0.75:
            kind, name = r.choice(followers)
        else:
            kind, names = r.choices(list(kinds), weights)[0], list(draft.variables)
            name = r.choice(names[-2:] if r.random() < 0.6 else names)
        if kind in kinds and _try_line(draft, kind, name):
            followers = _followers(draft, kind, defined_by(draft.program.lines[-1]) or name)
    return dataclasses.replace(draft.program, outputs=_draw_outputs(r, draft))


def _try_line(draft, kind, name):
    for _ in range(3):
        with contextlib.suppress(*REFUSALS):
            draft.add(kind(draft, draft.variables[name]))
            return True
    return False


def _followers(draft, kind, name):
    on_result, on_source = _FOLLOWERS.get(kind, ([], []))
    followers = [(follower, name) for follower in on_result]
    for follower in on_source if draft.sources(name) else []:
        source = _draw_source(draft, name)
        if draft.sources(source) and draft.random.random() < 0.3:
            source = _draw_source(draft, source)
        followers.append((follower, source))
    return followers


def _draw_source(draft, name):
    sources = draft.sources(name)
    return sources[0] if draft.random.random() < 0.5 else draft.random.choice(sources)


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
        dtypes += [*INTEGERS, "int64", "int64", "int32", "bool", "float16", "bfloat16"]
    inputs = []
    for i in range(r.randint(1, 3)):
        dtype, layout = r.choice(dtypes), r.choice(["dense"] * 5 + ["transposed", "sliced", "stepped"])
        values = r.choice(["signed", "signed", "unsigned"] + ["permutation"] * 3 * (dtype == "int64"))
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
