"""Pointwise operators and reductions."""

from random_programs.draft import INTEGERS


def pointwise(draft, x):
    r, y = draft.random, draft.partner(x)
    forms = [
        f"{x} + {y}",
        f"{x} - {y}",
        f"{x} * {y}",
        f"{x} * 2 + {y}",
        f"torch.maximum({x}, {y})",
        f"{x}.relu()",
        f"{x}.clamp(-2, 3)",
        f"{x} + 1",
        f"{x}.abs()",
        f"{x} + torch.arange({x}.shape[-1])",
    ]
    if not draft.program.exact:
        forms += [
            f"{x}.tanh()",
            f"{x}.sigmoid() * {y}",
            f"F.gelu({x})",
            f"{x} / ({y}.abs() + 1)",
            f"(-{x}.abs()).exp()",
            f"{x}.double()",
            f"{x}.float()",
        ]
        return draft.define(forms)
    forms += [f"torch.where({x} > {y}, {x}, {draft.partner(x)})", f"{x}.masked_fill({y} > 0, 2)"]
    if not draft.program.backward:
        dtype = r.choice([*INTEGERS[:3], "float32", "float64", "bool", "float16", "bfloat16"])
        forms += [
            f"{x}.to(torch.{dtype})",
            f"{x}.long().to(torch.{r.choice(INTEGERS)})",
            f"{x} > {y}",
            f"{x} ^ {y}",
            f"{x} // {r.choice([2, 3, -3])}",
            f"{x} % {r.choice([3, 5, -4])}",
            f"{x}.fmod(3)",
            f"{x} >> 1",
        ]
    return draft.define(forms)


def reduce(draft, x):
    r, d, keep = draft.random, draft.dim(x), draft.random.random() < 0.6
    dims = sorted(r.sample(range(x.dim()), r.randint(1, x.dim())))
    forms = [f"{x}.sum({d}, {keep})", f"{x}.sum({dims}, {keep})", f"{x}.amax({dims}, {keep})", f"{x}.amin({d}, {keep})"]
    if draft.program.exact:
        forms += [
            f"{x}.argmax({d}, {keep})",
            f"{x}.argmin()",
            f"{x}.min({d}, {keep})[{r.randint(0, 1)}]",
            f"({x} > 3).any({d}, {keep})",
            f"({x} > 0).sum({dims}, {keep})",
            f"{x}.sign().prod({d}, {keep})",
        ]
    else:
        forms += [f"{x}.mean({dims}, {keep})", f"{x}.var({dims}, keepdim={keep})", f"{x}.logsumexp({d}, {keep})"]
    return draft.define(forms)


def along_rows(draft, x):
    r, d, y = draft.random, draft.dim(x), draft.partner(x)
    dims = r.choice([d, d, list(range(d, x.dim()))])
    forms = [
        f"{x} - {x}.amax({dims}, True)",
        f"{y} + ({x} * {y}).sum({dims}, True)",
        f"{x}.flip({d}) + {y}.amin(-1, True)",
        f"{x} + {x}.sum({d}, True).flip(0)",
    ]
    if not draft.program.exact:
        forms += [
            f"{x}.softmax({d})",
            f"({x} * 0.5 + {y}).softmax({d})",
            f"{x}.log_softmax({d})",
            f"F.layer_norm({x}, {x}.shape[{d}:], eps=0.1)",
            f"F.rms_norm({x} + {y}, {x}.shape[-1:], eps=0.1)",
            f"F.group_norm({x}, {r.choice([1, 2, 4])}, eps=0.1)",
            f"F.batch_norm({x}, None, None, training=True, eps=0.1)",
        ]
    return draft.define(forms)


def narrow_range(draft, x):
    """A compiler may take a range for an index, which never wraps."""
    r, dtype = draft.random, draft.random.choice(INTEGERS[1:])
    large = {"int32": 2**31, "int16": 2**15}.get(dtype, 2**7) - 1
    size, step = f"{x}.shape[-1]", r.randint(2, large)
    value = r.choice(
        [
            f"torch.arange({size}, dtype=torch.{dtype})",
            f"torch.arange({size}).to(torch.{dtype})",
            f"torch.arange(0, {size} * {step}, {step}).to(torch.{dtype})",
        ]
    )
    for _ in range(r.randint(1, 2)):
        k = r.randint(large // 8, large)
        value = r.choice(
            [
                f"({value} * {k})",
                f"({value} + {large - r.randint(0, 5)})",
                f"({k} - {value} * 3)",
                f"(-{value})",
                f"({value} << {large.bit_length() - 2})",
            ]
        )
    k = r.choice([2, 3, 7])
    value = r.choice(
        [
            f"{value} // {k}",
            f"{value} % {k}",
            f"{value}.div({k}, rounding_mode='trunc')",
            f"{value} >> {k}",
            f"{value} > {k}",
            f"{value}.clamp(0, {k})",
            f"{value}.abs()",
            f"{value}.long()",
        ]
    )
    return draft.define([value, f"{x} + ({value})", f"{x} + ({value}) % 5", f"{x}[..., ({value}).long() % {size}]"])
