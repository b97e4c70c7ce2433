"""A program, its arguments, and the results by which it is judged."""

import re
from dataclasses import dataclass

import torch

from random_programs import prelude


def names_in(line):
    """The variables that a line mentions, in order. Inputs are x0, x1, ... and the others v0, v1, ..."""
    return list(dict.fromkeys(re.findall(r"\b[xv]\d+\b", line)))


def defined_by(line):
    """The variable that a line defines, or None if it updates one in place."""
    match = re.match(r"(v\d+) = ", line)
    return match and match[1]


def gradients(outputs, leaves, retain_graph=False):
    roots = [x for x in outputs if x.requires_grad]
    if not roots:
        return []
    weights = [(torch.arange(x.numel()) * 7 % 5 - 2).reshape(x.shape).to(x.dtype) for x in roots]
    return torch.autograd.grad(roots, leaves, weights, retain_graph=retain_graph, materialize_grads=True)


@dataclass(frozen=True)
class Input:
    dtype: str
    # "dense", "transposed", "sliced" or "stepped".
    layout: str
    # "normal", or whole numbers: "signed", "unsigned", or "permutation" along the last dimension.
    values: str
    # One for each call.
    shapes: tuple

    def tensor(self, call, draws):
        shape = self.shapes[call]
        if self.layout == "transposed":
            x = self._draw(shape[::-1], draws).permute(*reversed(range(len(shape))))
        elif self.layout == "sliced":
            x = self._draw([n + 3 for n in shape], draws)[(slice(1, -2),) * len(shape)]
        elif self.layout == "stepped":
            x = self._draw([2 * n for n in shape], draws)[(slice(None, None, 2),) * len(shape)]
        else:
            x = self._draw(shape, draws)
        return x.copy_(torch.rand(shape, generator=draws).argsort(stable=True)) if self.values == "permutation" else x

    def _draw(self, shape, draws):
        dtype = getattr(torch, self.dtype)
        if self.values == "normal":
            return torch.randn(shape, generator=draws).to(dtype)
        lowest = -4 if self.values == "signed" and dtype.is_signed else 0
        return torch.randint(lowest, 2 if dtype == torch.bool else 5, shape, generator=draws).to(dtype)


@dataclass(frozen=True)
class Program:
    seed: int
    # An exact program has whole numbers only, so comparisons, casts and argmax are safe, and results must be equal.
    exact: bool
    dynamic: bool
    backward: bool
    threads: int
    inputs: tuple
    lines: tuple = ()
    outputs: tuple = ()

    @property
    def calls(self):
        return range(len(self.inputs[0].shapes))

    @property
    def parameters(self):
        return [*(f"x{i}" for i in range(len(self.inputs))), "table"]

    def source(self):
        body = [*self.lines, f"return [{', '.join(self.outputs)}]"]
        return f"def f({', '.join(self.parameters)}):\n" + "".join(f"    {line}\n" for line in body)

    def function(self):
        scope = {"__name__": "random_program", **prelude.NAMES}
        exec(self.source(), scope)
        return scope["f"]

    def arguments(self, call):
        draws = torch.Generator().manual_seed(self.seed * 10 + call)
        tensors = [x.tensor(call, draws) for x in self.inputs]
        for x in tensors:
            x.requires_grad_(self.backward and x.is_floating_point())
        return [*tensors, torch.randint(0, 1000, (prelude.TABLE_LENGTH,), generator=draws)]

    def results(self, function, call):
        """By name: the outputs, the inputs afterwards with the memory around them, and the gradients."""
        arguments = dict(zip(self.parameters, self.arguments(call), strict=True))
        outputs = function(*arguments.values())
        results = {f"output {name}": x for name, x in zip(self.outputs, outputs, strict=True)}
        results |= {f"input {name}": x for name, x in arguments.items()}
        results |= {f"base of {name}": x._base for name, x in arguments.items() if x._base is not None}
        leaves = {f"gradient of {name}": x for name, x in arguments.items() if x.requires_grad}
        results |= dict(zip(leaves, gradients(outputs, list(leaves.values())), strict=False))
        return {name: x.detach() for name, x in results.items()}

    def __str__(self):
        settings = " ".join(f"{name}={getattr(self, name)}" for name in ("exact", "dynamic", "backward", "threads"))
        inputs = "".join(
            f"# x{i}: {x.dtype}, {x.layout}, {x.values}, {' then '.join(str(list(shape)) for shape in x.shapes)}\n"
            for i, x in enumerate(self.inputs)
        )
        return f"# seed {self.seed}: {settings}\n{inputs}{self.source()}"
