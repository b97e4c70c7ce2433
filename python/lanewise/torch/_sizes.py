"""What Inductor knows of the sizes in the graph that it is compiling."""

import sympy
from torch._inductor.virtualized import V
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.utils._sympy.functions import Max, Min


def simplify(expression: sympy.Expr) -> sympy.Expr:
    """A sum of terms, without the clamps that the sizes' known ranges make idle, such as `max(1, n)` in a stride."""
    expression = V.graph.sizevars.simplify(sympy.sympify(expression))
    idle = {clamp: winner for clamp in expression.atoms(Max, Min) if (winner := _winner(clamp)) is not None}
    return sympy.expand(expression.xreplace(idle), identity=True)


def _winner(clamp: Max | Min) -> sympy.Expr | None:
    if len(clamp.args) != 2 or not clamp.free_symbols <= V.graph.sizevars.shape_env.var_to_range.keys():
        return None
    for low, high in (clamp.args, reversed(clamp.args)):
        if at_most(low, high):
            return high if isinstance(clamp, Max) else low
    return None


def constant_ratio(dividend: sympy.Expr, divisor: sympy.Expr) -> float | None:
    """Their quotient, if it is the same for all sizes."""
    if not at_most(1, divisor):
        return None
    ratio = simplify(dividend) / simplify(divisor)
    return int(ratio.p) / int(ratio.q) if ratio.is_Rational else None


def at_most(a: sympy.Expr, b: sympy.Expr) -> bool:
    """Whether `a <= b` is certain."""
    return V.graph.sizevars.statically_known_leq(sympy.expand(a - b), 0)


def hint(size: sympy.Expr) -> int:
    """Its value in the call that is being compiled."""
    return V.graph.sizevars.optimization_hint(size)


def depends_on_data(size: sympy.Expr) -> bool:
    """Whether it comes from a tensor's values, as the length of `nonzero` does, so that its hint is a mere guess."""
    return bool(free_unbacked_symbols(V.graph.sizevars.remove_precomputed_replacements(size)))
