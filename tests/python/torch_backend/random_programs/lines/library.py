"""Products and library calls, which cut a program into several kernels."""

from random_programs.validity import require


def product(draft, x):
    require(x.dim() > 1 and max(x.shape[-2:]) <= 600, "not a small matrix")
    twin = draft.twin(x)
    right = draft.random.choice([f"weights(table, [{x}.shape[-1]] * 2, {x})"] * 2 + [f"{twin}.mT"])
    left = f"weights(table, [{x}.shape[-2]] * 2, {x})"
    forms = [f"{x} @ {right}", f"{left} @ {x}", f"{x} @ {x}.mT"]
    if x.dim() == 2:
        square = f"weights(table, [{x}.shape[1]] * 2, {x})"
        forms += [f"torch.addmm({twin}, {x}, {square})", f"F.linear({x}, {square}, {twin}[0])"]
    if x.dim() == 3:
        squares = f"weights(table, [{x}.shape[0], {x}.shape[2], {x}.shape[2]], {x})"
        forms += [f"torch.bmm({x}, {squares})", f"torch.bmm({x}.mT, {twin})", f"torch.baddbmm({twin}, {x}, {squares})"]
    return draft.define(forms)


def convolution(draft, x):
    r = draft.random
    rank = r.choice({2: [1], 3: [1, 2]}.get(x.dim(), [2]))
    require(x.shape[-rank - 1] <= 100, "too many elements")
    channels, window = f"{x}.shape[{-rank - 1}]", r.choice([1, 3])
    bias = r.choice(["None", f"weights(table, [{channels}], {x})"])
    inputs, groups = r.choice([(channels, 1), (channels, 1), (1, channels)])
    kernel = f"weights(table, [{channels}, {inputs}{f', {window}' * rank}], {x})"
    return draft.define([f"F.conv{rank}d({x}, {kernel}, {bias}, padding={window // 2}, groups={groups})"])


def mode(draft, x):
    require(draft.program.exact and not draft.program.backward, "only the value of an exact mode is defined")
    return draft.define([f"{x}.mode({draft.dim(x)}, True)[0]"])
