"""Gathers, and scatters that make a new tensor."""


def gather(draft, x):
    d, count = draft.dim(x), draft.random.choice([1, 3, 8, 17, 20])
    twin, size = draft.twin(x), f"{x}.shape[{d}]"
    forms = [
        f"{x}.index_select({d}, picks(table, [{count}], {size}))",
        f"{x}.gather({d}, picks(table, {x}.shape, {size}))",
        f"{x}[{':, ' * d}picks(table, [{count}, 2], {size}) - {size}]",
        f"{x}[picks(table, [{count}], {x}.shape[0]), ..., picks(table, [{count}], {x}.shape[-1])]",
        f"{x}.gather({d}, picks(table, {x}.narrow({d}, 0, 1).shape, {size}))",
    ]
    if draft.program.exact:
        forms += [f"{x}.gather({d}, {twin}.argmax({d}, True))", f"{x}.gather({d}, {twin}.long() % {size})"]
    return draft.define(forms)


def scatter(draft, x):
    d = draft.dim(x)
    twin, size = draft.twin(x), f"{x}.shape[{d}]"
    return draft.define(
        [
            f"{x}.scatter({d}, picks(table, {x}.narrow({d}, 0, 1).shape, {size}), {twin})",
            f"torch.zeros_like({x}).scatter_add({d}, picks(table, {x}.shape, {size}), {twin})",
            f"{x}.index_add({d}, picks(table, [{size}], {size}), {twin})",
            f"{x}.index_put((picks(table, [{x}.shape[0]], {x}.shape[0]),), {twin}, accumulate=True)",
            f"{x}.index_put((distinct(table, 2, {x}.shape[0]),), {twin}[:2])",
            f"{x}.index_fill({d}, picks(table, [2], {size}), 1)",
            f"{x}.scatter_reduce({d}, picks(table, {x}.shape, {size}), {twin}, 'amax')",
        ]
    )


def scatter_to_view(draft, x):
    r, d = draft.random, draft.dim(x)
    source = r.choice([draft.twin(x), f"({draft.twin(x)} + 1)"])
    start, step, offset = r.randint(0, 2), r.randint(1, 2), r.randint(-1, 1)
    return draft.define(
        [
            *[f"{x}.select_scatter({source}.select({d}, 0), {d}, {r.randint(-1, 2)})"] * 2,
            *[f"{x}.slice_scatter({source}.narrow({d}, 0, 2), {d}, {start}, {start + step + 1}, {step})"] * 2,
            f"{x}.diagonal_scatter({source}.diagonal({offset}, -2, -1), {offset}, -2, -1)",
        ]
    )


def indices(draft, x):
    """A tensor that can index itself, or mask itself."""
    d = draft.dim(x)
    size = f"{x}.shape[{d}]"
    return draft.define(
        [
            f"{x}.argsort(dim={d}, stable=True)",
            f"{x}.long() % {size}",
            f"picks(table, {x}.shape, {size})",
            f"distinct(table, {size}, {size})",
            f"distinct(table, {size}, {size}).flip(0)",
            f"{x} > 0",
        ]
    )
