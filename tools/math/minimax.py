"""Near-minimax polynomials and rationals whose coefficients are floating-point numbers."""

import math
import struct
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal, getcontext

getcontext().prec = 76

Function = Callable[[Decimal], Decimal]
ITERATIONS = 30
UNWEIGHTED_ITERATIONS = 6  # Lets a rational's denominator settle before its errors are taken seriously.


@dataclass(frozen=True)
class Problem:
    """Make `weight * |P / (Q + coupling * P) - target|` small on [low, high], where Q(0) is `q0`."""

    target: Function
    low: float
    high: float
    weight: Function | None = None  # Relative error by default.
    coupling: Function = lambda _: Decimal(0)
    q0: float = 1.0


@dataclass(frozen=True)
class Fit:
    p: list[float]
    q: list[float]
    error: float


def to_f32(x: Decimal) -> Decimal:
    return Decimal(struct.unpack("f", struct.pack("f", float(x)))[0])


def to_f64(x: Decimal) -> Decimal:
    return Decimal(float(x))


def dot(a: list[Decimal], b: list[Decimal]) -> Decimal:
    return sum(map(Decimal.__mul__, a, b), Decimal(0))


def least_squares(rows: list[list[Decimal]], rounded: Function) -> list[Decimal]:
    """Each row ends with its right-hand side. Later unknowns make up for the rounding of earlier ones."""
    columns = [list(column) for column in zip(*rows, strict=True)]
    system = [[dot(a, b) for b in columns] for a in columns[:-1]]
    for k in reversed(range(len(system))):
        for i in range(k):
            factor = system[i][k] / system[k][k]
            system[i] = [a - factor * b for a, b in zip(system[i], system[k], strict=True)]
    solution: list[Decimal] = []
    for k, row in enumerate(system):
        solution.append(rounded((row[-1] - dot(row[:k], solution)) / row[k]))
    return solution


class Sample:
    """The problem at one point, made linear by multiplying through by the denominator."""

    def __init__(self, problem: Problem, x: Decimal, terms: list[tuple[int, bool]]) -> None:
        self.target = problem.target(x)
        self.weight = problem.weight(x) if problem.weight else 1 / abs(self.target)
        self.q0 = Decimal(problem.q0)
        self.above = [Decimal(0) if in_q else x**power for power, in_q in terms]
        self.below = [x**power * (1 if in_q else problem.coupling(x)) for power, in_q in terms]
        self.equation = [a - self.target * b for a, b in zip(self.above, self.below, strict=True)]
        self.equation.append(self.target * self.q0)
        self.denominator = self.emphasis = Decimal(1)

    def row(self) -> list[Decimal]:
        scale = self.emphasis.sqrt() * self.weight / self.denominator
        return [scale * a for a in self.equation]

    def error(self, solution: list[Decimal]) -> Decimal:
        self.denominator = self.q0 + dot(self.below, solution)
        return self.weight * abs(dot(self.above, solution) / self.denominator - self.target)


def fit(problem: Problem, p_degree: int, q_degree: int, rounded: Function) -> Fit:
    """Lawson's iteration: least squares, leaning ever more on the points where the error is largest."""
    terms = sorted([(k, False) for k in range(p_degree + 1)] + [(k, True) for k in range(1, q_degree + 1)])
    count = 2 * (3 * len(terms) + 16)
    nodes = (math.sin(math.pi / 2 * (i + 0.5) / count) ** 2 for i in range(count))
    samples = [Sample(problem, Decimal(problem.low + (problem.high - problem.low) * t), terms) for t in nodes]
    for iteration in range(ITERATIONS):
        solution = least_squares([sample.row() for sample in samples], Decimal)
        errors = [sample.error(solution) for sample in samples]
        worst = max(errors)
        if iteration >= UNWEIGHTED_ITERATIONS:
            for sample, error in zip(samples, errors, strict=True):
                sample.emphasis *= error / worst + Decimal("0.01")
    solution = least_squares([sample.row() for sample in samples], rounded)
    return Fit(
        p=[float(c) for c, (_, in_q) in zip(solution, terms, strict=True) if not in_q],
        q=[problem.q0] + [float(c) for c, (_, in_q) in zip(solution, terms, strict=True) if in_q],
        error=float(max(sample.error(solution) for sample in samples)),
    )
