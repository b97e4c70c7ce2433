"""Nodes whose loops keep the order that a lowering gave them, and which Inductor fuses with nothing."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import sympy
import torch
from torch._inductor import dependencies, ir
from torch._inductor.loop_body import LoopBody
from torch._inductor.runtime.hints import ReductionHint
from torch._inductor.virtualized import V, ops

Index = Sequence[sympy.Expr]
_CPU = torch.device("cpu")


class Dot(ir.Reduction):
    """A sum whose `inner_fn` gives the two factors of each term."""

    @staticmethod
    def of(dtype: torch.dtype, ranges: Index, terms: Index, factors: Callable[[Index, Index], Any]) -> "Dot":
        return Dot(
            device=_CPU,
            dtype=dtype,
            inner_fn=factors,
            ranges=ranges,
            reduction_ranges=terms,
            reduction_type="sum",
            src_dtype=dtype,
            reduction_hint=ReductionHint.DEFAULT,
        )


@dataclass(frozen=True, kw_only=True)
class _Stores(ir.Pointwise):
    """Its `inner_fn` gives several elements, each after its index."""

    def store_output(self, output_name: Any, indexer: Any, vars: Any) -> None:
        for index, value in self.inner_fn(vars):
            ops.store(output_name or "unnamed", indexer(index), value)


class FixedNest(ir.ComputedBuffer):
    group: "NestGroup"
    keeps_rows: bool

    @staticmethod
    def _apply_loop_reordering(index_vars: Any, support_vars: Any, sizes: Any, *_: Any, **__: Any) -> Any:
        return list(sizes), list, list

    def make_loader(self) -> Any:
        """Inductor would compute a buffer that reads nothing where it is used."""
        return ir.Buffer.make_loader(self)

    def simplify_and_reorder(self, *arguments: Any, **keywords: Any) -> Any:
        if not self.keeps_rows:
            return super().simplify_and_reorder(*arguments, **keywords)
        sizes, body, _ = self.get_default_sizes_body()
        variables, ranges = dependencies.index_vars_no_squeeze(*sizes, prefix="p")
        return sizes, LoopBody(body, variables, ranges, *variables)


@dataclass(eq=False)
class NestGroup:
    """Makes contiguous buffers from nests that share a kernel."""

    # Whether loops stay apart that Inductor would merge, so that the heuristics can join the nests by rows.
    keeps_rows: bool = False
    # Otherwise the nests join the kernel before them.
    opens_kernel: bool = True

    def pointwise(
        self, dtype: torch.dtype, ranges: Index, element: Callable[[Index], Any], keeps_rows: bool = False
    ) -> ir.TensorBox:
        loops = ir.Pointwise(device=_CPU, dtype=dtype, inner_fn=element, ranges=_exprs(ranges))
        return self._add(loops, ranges, keeps_rows)

    def dot(
        self, dtype: torch.dtype, ranges: Index, terms: Index, factors: Callable[[Index, Index], Any]
    ) -> ir.TensorBox:
        return self._add(Dot.of(dtype, _exprs(ranges), _exprs(terms), factors), ranges)

    def stores(
        self, dtype: torch.dtype, size: Index, ranges: Index, elements: Callable[[Index], Iterable[tuple[Index, Any]]]
    ) -> ir.TensorBox:
        """Each iteration writes several elements. Together they must write each one once."""
        loops = _Stores(device=_CPU, dtype=dtype, inner_fn=lambda at: list(elements(at)), ranges=_exprs(ranges))
        return self._add(loops, size)

    def _add(self, loops: ir.Loops, size: Index, keeps_rows: bool = False) -> ir.TensorBox:
        nest = FixedNest(name=None, layout=ir.FixedLayout(_CPU, loops.dtype, _exprs(size)), data=loops)
        nest.group, nest.keeps_rows = self, keeps_rows or self.keeps_rows
        nest.name = V.graph.register_buffer(nest)
        V.graph.register_operation(nest)
        box = ir.TensorBox.create(nest)
        assert isinstance(box, ir.TensorBox)
        return box


def joins_kernel(node: object, earlier: Iterable[object]) -> bool:
    """Whether it is a fixed nest that goes on with the kernel of the `earlier` nodes."""
    if not isinstance(node, FixedNest):
        return False
    products = [each for each in earlier if isinstance(each, FixedNest) or isinstance(getattr(each, "data", None), Dot)]
    shares_group = any(isinstance(each, FixedNest) and each.group is node.group for each in products)
    return shares_group or not node.group.opens_kernel or (node.group.keeps_rows and not products)


def _exprs(sizes: Index) -> list[sympy.Expr]:
    return [sympy.sympify(size) for size in sizes]
