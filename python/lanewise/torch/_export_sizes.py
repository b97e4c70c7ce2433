"""The dynamic sizes of an exported graph.

PyTorch traces as if every dynamic size were 2 or more, and then accepts 1 unchecked. Here the graph is lowered anew for
sizes from 1, and a size may be 1 only if the compiled program then agrees with the module.
"""

import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import sympy
import torch
from torch._dynamo.source import ConstantSource
from torch.export import ExportedProgram
from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv
from torch.utils import _pytree as pytree

from lanewise._errors import UsageError
from lanewise._program import Program
from lanewise.torch._export_probe import agree
from lanewise.torch._exported_text import Input

aten = torch.ops.aten


class _Environment(ShapeEnv):
    """PyTorch asks whether a size is 1 mostly to choose layouts, and the general layout is right for 1 too."""

    def evaluate_expr(self, orig_expr: sympy.Basic, *rest: Any, **more: Any) -> sympy.Basic:
        tests = filter(_compares_sizes_with_one, orig_expr.atoms(sympy.Rel))
        decided = orig_expr.xreplace({test: test.subs(dict.fromkeys(test.free_symbols, 2)) for test in tests})
        return decided if decided in (sympy.true, sympy.false) else super().evaluate_expr(decided, *rest, **more)


def _compares_sizes_with_one(test: sympy.Rel) -> bool:
    """Whether one side is the other times some sizes, so that only their being 1 can change the answer."""

    def is_product_of_sizes(x: sympy.Expr) -> bool:
        return all(factor.is_Symbol for factor in sympy.Mul.make_args(x))

    if not all(isinstance(side, sympy.Expr) and side.is_positive for side in test.args):
        return False
    return is_product_of_sizes(test.lhs / test.rhs) or is_product_of_sizes(test.rhs / test.lhs)


class Sizes:
    """New symbols for an exported graph's, and its tensor `inputs` in terms of them."""

    def __init__(self, exported: ExportedProgram, placeholders: Sequence[torch.fx.Node]) -> None:
        self.environment = _Environment(specialize_zero_one=False, duck_shape=False)
        self.names: dict[sympy.Symbol, str] = {}
        self._exported = exported
        self._symbols: dict[sympy.Symbol, sympy.Symbol] = {}
        self._hints: dict[sympy.Symbol, int] = {}
        self._examples: dict[sympy.Symbol, int] = {}
        examples = [x for x in pytree.tree_leaves(exported.example_inputs) if isinstance(x, torch.Tensor)]
        self.inputs = [self._input(node, example) for node, example in zip(placeholders, examples, strict=True)]

    def symbolic(self, extent: sympy.Expr) -> Any:
        return self.environment.create_symintnode(extent, hint=int(extent.subs(self._hints)))

    def not_one(self, module: Callable[..., Any], compile_program: Callable[[], Program]) -> set[sympy.Symbol]:
        """The sizes for which the program is not known to be right at 1."""
        refused = set(self._squeezed())
        may_be_one = [x for x in self.names if x not in refused and self.environment.var_to_range[x].lower == 1]
        if not may_be_one:
            return refused
        program = compile_program()
        accepted = [x for x in may_be_one if self._agree(module, program, [x])]
        if len(accepted) > 1 and not self._agree(module, program, accepted):
            accepted = accepted[:1]
        return refused | set(may_be_one) - set(accepted)

    def _agree(self, module: Callable[..., Any], program: Program, ones: Collection[sympy.Symbol]) -> bool:
        values = self._examples | dict.fromkeys(ones, 1)
        shapes = (x.shape for x in self.inputs)

        def cut(example: torch.Tensor) -> torch.Tensor:
            return example.detach()[tuple(slice(int(extent.subs(values))) for extent in next(shapes))]

        example = pytree.tree_map_only(torch.Tensor, cut, self._exported.example_inputs)
        return agree(module, program, example)

    def _squeezed(self) -> Iterator[sympy.Symbol]:
        """For these, whether they are 1 decides a rank."""
        for node in self._exported.graph.nodes:
            if getattr(node.target, "overloadpacket", None) in (aten.squeeze, aten.squeeze_):
                shape = node.args[0].meta["val"].shape
                axes = pytree.tree_leaves([node.args[1:], node.kwargs]) or range(len(shape))
                extents = (shape[axis].node.expr for axis in axes if shape and isinstance(shape[axis], torch.SymInt))
                yield from (self._symbols[x] for x in itertools.chain(*(extent.free_symbols for extent in extents)))

    def _input(self, placeholder: torch.fx.Node, example: torch.Tensor) -> Input:
        value = placeholder.meta["val"]
        if value.device.type != "cpu" or value.layout is not torch.strided:
            raise UsageError(f"the input '{placeholder.name}' is not a dense tensor on the CPU")
        shape = [self._extent(extent, f"{placeholder.name}_axis{axis}") for axis, extent in enumerate(value.shape)]
        is_index = value.dtype in (torch.int32, torch.int64) and type(example) is torch.Tensor and example.numel() > 0
        bounds = (int(example.min()), int(example.max())) if is_index else None
        return Input(placeholder.name, value.dtype, shape, bounds)

    def _extent(self, extent: int | torch.SymInt, place: str) -> sympy.Expr:
        if isinstance(extent, int):
            return sympy.Integer(extent)
        for symbol in sorted(extent.node.expr.free_symbols - self._symbols.keys(), key=str):
            self._add(symbol, extent.node.shape_env, place)
        return extent.node.expr.xreplace(self._symbols)

    def _add(self, symbol: sympy.Symbol, theirs: Any, place: str) -> None:
        given = (theirs.source_name_to_debug_name.get(source.name) for source in theirs.var_to_sources.get(symbol, ()))
        name = next((x for x in given if x and x.isidentifier()), None)
        bounds = self._exported.range_constraints.get(symbol) or theirs.var_to_range[symbol]
        # Only a named `Dim` has a least value of the user's choice.
        least = bounds.lower if bounds.lower > (1 if name else 2) else 1
        example = theirs.optimization_hint(symbol)
        hint, source = max(example, 2), ConstantSource(f"size{len(self._symbols)}")
        ours = self.environment.create_symbol(hint, source, DimDynamic.DYNAMIC, do_not_specialize_zero_one=True)
        self.environment.constrain_symbol_range(ours, least, bounds.upper)
        self._symbols[symbol], self.names[ours] = ours, name or place
        self._hints[ours], self._examples[ours] = hint, example
