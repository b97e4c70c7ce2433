"""A program as it is being written, and the operands that its next line can draw."""

import dataclasses

from random_programs.validity import REFUSALS, Trial

INTEGERS = ["int64", "int32", "int16", "int8", "uint8"]


class Variable:
    """Prints as its name, and has the attributes of its tensor in the first call."""

    def __init__(self, name, tensor):
        self.name = name
        self.tensor = tensor

    def __getattr__(self, attribute):
        return getattr(self.tensor, attribute)

    def __str__(self):
        return self.name


class Draft:
    def __init__(self, program, random):
        self.program = program
        self.random = random
        self._trial = Trial(program)

    @property
    def variables(self):
        return {name: Variable(name, x) for name, x in self._trial.variables.items()}

    def add(self, line):
        """Raises one of `REFUSALS` if the line does not fit, and the draft is then as before."""
        try:
            self._trial.run(line)
        except REFUSALS:
            if not self._trial.is_intact:
                self._trial = Trial(self.program)
            raise
        self.program = dataclasses.replace(self.program, lines=(*self.program.lines, line))

    def define(self, expressions):
        """A line that gives one of the expressions a new name."""
        return f"v{len(self.program.lines)} = {self.random.choice(expressions)}"

    def dim(self, x):
        return x.dim() - 1 if self.random.random() < 0.45 else self.random.randrange(x.dim())

    def partner(self, x, same=False):
        """An expression that broadcasts to the shape of x, or has that shape."""
        r = self.random

        def fits(y):
            pairs = zip(y.shape[::-1], x.shape[::-1], strict=False)
            return y.shape == x.shape if same else y.dim() <= x.dim() and all(a in (1, b) for a, b in pairs)

        y = r.choice([y for y in self.variables.values() if fits(y) and y.name != x.name] or [x])
        if not y.dim() or r.random() < 0.55:
            return y.name
        d = self.dim(y)
        forms = [f"{y}.flip({d})", f"{y}.roll({r.randint(-5, 5)}, {d})", f"{y}.transpose(0, -1).reshape({y}.shape)"]
        if y.dim() > 1 and y.shape[-1] == y.shape[-2]:
            forms += [f"{y}.mT"] * 3
        if not same:
            forms += [f"{y}.narrow({d}, {r.choice([0, -1])}, 1)", f"{y}.amax({d}, True)", f"{y}.sum({d}, True)"]
        return r.choice(forms)

    def twin(self, x):
        """An expression with the shape and the type of x."""
        return f"{self.partner(x, same=True)}.to({x}.dtype)"

    def slices(self, x):
        """Two subscripts that select equally many elements."""
        r, d, k = self.random, self.dim(x), self.random.randint(1, 3)
        pairs = [(f"{k}:", f":-{k}"), (f":{k}", f"-{k}:"), (f"{k}:{k + 4}", "0:4"), ("0", "-1"), ("1", "0")]
        pairs += [(":-1:2", "1::2"), ("1:-1", "2:"), ("1:-1", "1:-1"), ("2::3", ":-2:3")]
        before = "".join(r.choice([":, "] * 6 + ["1:, ", "::2, ", "0, "]) for _ in range(d))
        return [f"[{before}{part}]" for part in r.sample(r.choice(pairs), 2)]
