"""Updates in place."""

import torch

from random_programs.validity import check_overlap, require

_OPERATORS = ["=", "=", "=", "+=", "-=", "*="]


def _source(draft):
    """What follows an expression to make it a source: most often a new tensor, which cannot overlap the target."""
    return draft.random.choice([".clone()", " * 2", " + 1", ".neg()", ""])


def assign_slices(draft, x):
    check_overlap([x.tensor])
    r = draft.random

    def assignment():
        same, (a, b) = draft.partner(x, same=True), draft.slices(x)
        operator, new = r.choice(_OPERATORS), _source(draft)
        return r.choice(
            [
                f"{x}{a} {operator} {same}{b}{new}",
                f"{x}{a} {operator} {x}{b}{new}",
                f"{x}{a} = {x}{b}{new}; {x}{b} {operator} {same}{a}{new}",
                f"{x}{a}, {x}{b} = {x}{b}{new}, {x}{a}{new}",
                f"{x}{a} = {r.randint(0, 3)}",
                f"{x}{a} {operator} {r.randint(0, 3)}",
                f"{x}{a} {operator} {same}{b}.amax(-1, True)",
                f"{x}.diagonal(0, -2, -1).add_(1)",
            ]
        )

    return "; ".join(assignment() for _ in range(r.choice([1, 1, 2])))


def overwrite(draft, x):
    """Keeps none of the old values."""
    r, y = draft.random, draft.partner(x) + _source(draft)
    foreach = r.choice([f"torch._foreach_zero_([{x}])", f"torch._foreach_copy_([{x}], [{draft.twin(x)} + 1])"])
    return r.choice([f"{x}.copy_({y})", f"{x}.copy_({y})", f"{x}.fill_({r.randint(0, 3)})", f"{x}.zero_()", foreach])


def modify(draft, x):
    r, d = draft.random, draft.dim(x)
    other = r.choice(list(draft.variables))
    targets = f"[{', '.join(dict.fromkeys([x.name, other]))}]"
    foreach = [
        f"torch._foreach_add_({targets}, 1)",
        f"torch._foreach_mul_({targets}, 2)",
        f"torch._foreach_{r.choice(['add', 'copy'])}_([{x}, {other}], [{draft.twin(x)} + 1, {other} * 2])",
    ]
    return r.choice(
        [
            f"{x}.add_({draft.partner(x)}{_source(draft)})",
            f"{x}.mul_(2)",
            f"{x}.add_(1)",
            f"{x}.clamp_(0, 3)",
            f"{x}.sub_({x}.amax({d}, True))",
            r.choice(foreach),
        ]
    )


def assign_run(draft, x):
    """Assignments in a row whose sources do not read the target, as for the borders of a grid."""
    check_overlap([x.tensor])
    r, same = draft.random, draft.partner(x, same=True)
    pairs = [draft.slices(x) for _ in range(r.randint(2, 3))]
    return "; ".join(f"{x}{a} = {r.choice([r.randint(0, 3), f'{same}{b} + 1'])}" for a, b in pairs)


def assign_indexed(draft, x):
    check_overlap([x.tensor])
    r, d, count = draft.random, draft.dim(x), draft.random.randint(1, 9)
    source, size = draft.twin(x) + _source(draft), f"{x}.shape[{d}]"
    mask = r.choice([f"picks(table, {x}.shape, 2) > 0", f"picks(table, {x}.shape[:1], 2) > 0"])
    if draft.program.exact and r.random() < 0.5:
        mask = f"{draft.twin(x)} > 0"
    return r.choice(
        [
            f"{x}.index_add_({d}, picks(table, [{size}], {size}), {source})",
            f"{x}.scatter_add_({d}, picks(table, {x}.shape, {size}), {source})",
            f"{x}.scatter_({d}, picks(table, {x}.narrow({d}, 0, 1).shape, {size}), {r.choice([source, 2])})",
            f"{x}.index_copy_({d}, distinct(table, {size}, {size}), {source})",
            f"{x}.index_put_((picks(table, [{x}.shape[0]], {x}.shape[0]),), {source}, accumulate=True)",
            f"{x}[{':, ' * d}picks(table, [{count}], {size})] = 1",
            f"{x}[distinct(table, {count}, {x}.shape[0])] {r.choice(_OPERATORS)} ({source}).narrow(0, 0, {count})",
            f"{x}.masked_fill_(picks(table, {x}.shape[{d}:], 2) > 0, 0)",
            f"{x}[{mask}] = {r.randint(0, 3)}",
        ]
    )


def assign_from_own_copy(draft, x):
    """The index, the mask or the source is a copy of the target, which a compiler may take for the target itself."""
    check_overlap([x.tensor])
    r, d, (a, b) = draft.random, draft.dim(x), draft.slices(x)
    copy = r.choice(
        [f"{x}.clone()"] * 4
        + [f"{x}.to({x}.dtype, copy=True)", f"({x} * 1)", f"torch.cat([{x}])", f"{x}.repeat({[1] * x.dim()})"]
    )
    moved = r.choice([copy, copy, f"{copy}.flip({d})", f"{copy}.transpose(0, -1)", f"{copy}.view({x}.shape)"])
    size = f"{x}.shape[{d}]"
    if x.dtype == torch.bool and r.random() < 0.7:
        return r.choice([f"{x}[{moved}] = False", f"{x}.masked_fill_({moved}, False)", f"{x}{a}[{copy}{b}] = False"])
    if x.dtype == torch.int64 and r.random() < 0.8:
        require(max(x.shape) * x.numel() <= 10**7, "too many elements")
        row = copy + "".join(f"[{r.choice([0, -1])}]" for _ in range(x.dim() - 1))
        value = r.choice([r.randint(0, 3), f"torch.arange({x}.shape[-1])"])
        source = r.choice([draft.twin(x) + " + 1", f"torch.arange({x}.shape[-1]).expand({x}.shape)"])
        return r.choice(
            [
                f"{x}[..., {row}] = {value}",
                f"{x}[{':, ' * d}{row}[{r.choice([':', '1:', '::2'])}]] = {r.randint(0, 3)}",
                f"{x}.scatter_({d}, {moved}, {r.choice([source, 1])})",
                f"{x}.scatter_add_({d}, {moved}, {source})",
                f"{x}.index_fill_({d}, {row}, {r.randint(0, 3)})",
                f"{x}.index_add_(-1, {row}, {source})",
            ]
        )
    return r.choice(
        [
            f"{x}{a} {r.choice(_OPERATORS)} {copy}{b}",
            f"{x}.{r.choice(['copy_', 'add_'])}({moved})",
            f"{x}[{':, ' * d}distinct(table, {size}, {size})] = {moved}",
            f"{x}.index_add_({d}, picks(table, [{size}], {size}), {moved})",
            f"{x}.scatter_add_({d}, picks(table, {x}.shape, {size}), {moved})",
        ]
    )
