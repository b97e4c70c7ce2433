"""Operators that read other elements than they write: scans, sorts, searches and reductions over ranges."""

from random_programs.validity import require


def scan(draft, x):
    d = draft.dim(x)
    forms = [f"{x}.cumsum({d})", f"{x}.cumsum({d}, dtype={x}.dtype)", f"{x}.clamp(-1, 1).cumprod({d})"]
    forms += [f"{x}.{name}({d})[{_result(draft)}]" for name in ("cummax", "cummin")]
    return draft.define(forms + [f"{x}.logcumsumexp({d})"] * (not draft.program.exact))


def sort(draft, x):
    r, d = draft.random, draft.dim(x)
    forms = [f"{x}.sort(dim={d}, descending={r.random() < 0.5}, stable=True)[{_result(draft)}]"] * 2
    forms += [f"{x}.median({d}, {r.random() < 0.5})[{_result(draft)}]"]
    if draft.program.exact:
        forms += [f"sum({x}.sort(dim={d}, stable=True))"]
    # These may give any of the equal elements, so neither their positions nor their gradients are defined.
    if not draft.program.backward:
        k = r.choice([1, 2, 2, 5, 11])
        forms += [f"{x}.topk({k}, {d}, {r.random() < 0.5})[0]", f"{x}.kthvalue({k}, {d}, True)[0]"]
    return draft.define(forms)


def search(draft, x):
    require(draft.program.exact, "a rounding may move a value past a boundary")
    twin, right = draft.twin(x), draft.random.random() < 0.5
    rows = f"torch.searchsorted({twin}.sort()[0].contiguous(), {x}.contiguous(), right={right})"
    return draft.define([rows, f"torch.bucketize({x}.contiguous(), table.cumsum(0) % 7 + 7 * torch.arange(-9, 52))"])


def segments(draft, x):
    r, rows = draft.random, f"{x}.shape[0]"
    offsets = f"F.pad(picks(table, [4], {rows}).sort()[0], (1, 0))"
    forms = [f"torch.segment_reduce({x}, '{r.choice(['sum', 'max', 'min'])}', offsets={offsets}, initial=1)"]
    if x.dim() == 2:
        mode = r.choice(["sum", "max" if draft.program.exact else "mean"])
        forms += [f"F.embedding_bag(picks(table, [{rows}], {rows}), {x}, {offsets}, mode='{mode}')"] * 2
    return draft.define(forms)


def _result(draft):
    """Values or positions. A rounding may change the latter."""
    return draft.random.randint(0, 1) if draft.program.exact else 0
