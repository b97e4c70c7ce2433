"""Views, and operators that move elements."""


def view(draft, x):
    r, d = draft.random, draft.dim(x)
    return draft.define(
        [
            f"{x}.permute({r.sample(range(x.dim()), x.dim())})",
            f"{x}.transpose({d}, {r.randrange(x.dim())})",
            f"{x}{draft.slices(x)[0]}",
            f"{x}{draft.slices(x)[0]}",
            f"{x}.unsqueeze({d})",
            f"{x}.squeeze({d})",
            f"{x}.flatten({max(d - 1, 0)}, {d})",
            f"{x}.unflatten({d}, ({r.choice([2, 3, 4, 8])}, -1))",
            f"{x}.unflatten({d}, (-1, {r.choice([2, 3, 4, 16])}))",
            f"{x}.reshape({x}.shape[::-1])",
            f"{x}.reshape(-1, {r.choice([2, 8, 16, 17])})",
            f"{x}.diagonal({r.randint(-2, 2)}, -2, -1)",
            f"{x}.unfold({d}, {r.randint(1, 4)}, {r.randint(1, 3)})",
            f"{x}.chunk({r.randint(2, 3)}, {d})[{r.randint(0, 1)}]",
            f"{x}.unsqueeze({d}).expand(*{x}.shape[:{d}], {r.randint(2, 3)}, *{x}.shape[{d}:])",
        ]
    )


def move(draft, x):
    r, d = draft.random, draft.dim(x)
    pads = [r.randint(-1, 3) for _ in range(2 * r.randint(1, min(2, x.dim())))]
    window = f"{r.randint(2, 3)}, {r.randint(1, 2)}, {r.randint(0, 1)}"
    forms = [
        f"F.pad({x}, {pads}, value={r.randint(0, 2)})",
        f"F.pad({x}[None], {pads}, mode={r.choice(['reflect', 'replicate', 'circular'])!r})[0]",
        f"{x}.flip({d})",
        f"{x}.roll({r.randint(-40, 40)}, {d})",
        f"{x}.roll({r.randint(-9, 9)})",
        f"{x}.repeat_interleave({r.randint(2, 3)}, {d})",
        f"{x}.repeat({[r.choice([1, 1, 2]) for _ in x.shape]})",
        f"{x}.{r.choice(['tril', 'triu'])}({r.randint(-2, 2)})",
        f"{x}.contiguous()",
        f"{x}.clone()",
        f"F.max_pool2d({x}[None], {window}, ceil_mode={r.random() < 0.5})[0]",
        # Eager leaves the shape of an empty tensor as it is, against its documentation.
        f"F.pixel_unshuffle({x}, 2)" if all(x.shape) else f"{x}.clone()",
        f"F.pixel_shuffle({x}, 2)",
        f"F.interpolate({x}[None], scale_factor={r.choice([2, 0.5])})[0]",
        f"{x}.diff(dim={d})",
    ]
    if not draft.program.exact:
        mode = {2: "linear", 3: r.choice(["bilinear", "bicubic"])}.get(x.dim(), "trilinear")
        scale = r.choice([2, 3, 0.5, 1.5])
        forms += [
            f"F.interpolate({x}[None], scale_factor={scale}, mode={mode!r}, align_corners={r.random() < 0.5})[0]",
            f"F.avg_pool2d({x}[None], 3, {r.randint(1, 2)}, 1, {r.random() < 0.5}, {r.random() < 0.5})[0]",
            f"F.adaptive_avg_pool2d({x}[None], ({r.randint(1, 9)}, 5))[0]",
        ]
    return draft.define(forms)


def concatenate(draft, x):
    """A compiler may compute each part straight into the whole, so that the two share memory."""
    d = draft.dim(x)
    return draft.define([f"torch.cat({_parts(draft, x, _beside(draft, x, d))}, {d})"])


def join(draft, x):
    """Stacks, nested concatenations, and concatenations of views."""
    r, d = draft.random, draft.dim(x)
    same, (a, b), new = draft.partner(x, same=True), draft.slices(x), r.randint(0, x.dim())
    beside = _beside(draft, x, d)
    return draft.define(
        [
            *[f"torch.stack({_parts(draft, x, [same, same, f'{same} + 1'])}, {new})"] * 3,
            f"torch.cat([torch.cat({_parts(draft, x, beside)}, {d}), {r.choice(beside)}], {d})",
            f"torch.stack([torch.cat([{x}, {same}], {d}), torch.cat([{same}, {same} + 1], {d})], {new})",
            f"torch.cat([{x}{a}, {same}, {x}{b} * 2], {d})",
            f"torch.cat([{x}.sum({d}, True).to({x}.dtype), {x}], {d})",
            f"torch.cat([{x}.narrow({d}, 0, {r.randint(0, 2)}), {x}, {same}], {d})",
        ]
    )


def _beside(draft, x, d):
    """Expressions that can be concatenated with x along d."""

    def fits(y):
        return y.dim() == x.dim() and all(y.shape[i] == x.shape[i] for i in range(x.dim()) if i != d)

    others = [y.name for y in draft.variables.values() if fits(y) and y.dtype == x.dtype and y.name != x.name]
    return [*others, *others, draft.partner(x, same=True), f"{x} * 2"]


def _parts(draft, x, choices):
    r = draft.random
    chosen = [x.name, *r.choices(choices, k=r.choice([1, 1, 2]))]
    return f"[{', '.join(r.sample(chosen, len(chosen)))}]"
