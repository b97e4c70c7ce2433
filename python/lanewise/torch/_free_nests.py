"""Nodes whose loops a lowering writes itself, in any shape that the IR allows.

To Inductor each result is a reduction that reads some buffers and writes one. It sees none of the loops.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import sympy
import torch
from torch._inductor import ir
from torch._inductor.runtime.hints import ReductionHint
from torch._inductor.virtualized import V, ops

from lanewise.torch._sizes import hint
from lanewise.torch._statements import Traced

if TYPE_CHECKING:
    from lanewise.torch._loops import Loops

Index = Sequence[sympy.Expr]
_CPU = torch.device("cpu")
# Inductor fuses two nodes only if they seem to share enough reads.
_DECLARED_READS = 1024


@dataclass(frozen=True)
class Source:
    """What a nest reads: an array, or a function of an index. A dimension of one element is broadcast."""

    size: Index
    load: Callable[[Index], Traced]

    @staticmethod
    def of(x: ir.IRNode) -> Source:
        # Inductor would not see that the nest needs a size that comes from data.
        if x.get_free_symbol_uses(unbacked_only=True):
            x = ir.ExternKernel.realize_input(x)
        return Source([sympy.sympify(size) for size in x.get_size()], x.make_loader())

    def __getitem__(self, index: Index) -> Traced:
        own = zip(self.size, index[len(index) - len(self.size) :], strict=True)
        return self.load([sympy.S.Zero if size == 1 else sympy.sympify(at) for size, at in own])

    def read_names(self) -> set[str]:
        element = ir.Pointwise(device=_CPU, dtype=torch.float32, inner_fn=self.load, ranges=self.size)
        return {read.name for read in element.get_reads()}


@dataclass(frozen=True)
class Result:
    dtype: torch.dtype
    size: Index
    # The dimensions from the innermost in memory outward. By default, the last comes first.
    fill_order: Sequence[int] | None = None

    @staticmethod
    def like(x: torch.Tensor, size: Index) -> Result:
        strides = [hint(stride.node.expr) if isinstance(stride, torch.SymInt) else stride for stride in x.stride()]
        return Result(x.dtype, size, sorted(range(x.dim()), key=lambda axis: (strides[axis], -axis)))

    def layout(self) -> ir.FixedLayout:
        size = [sympy.sympify(extent) for extent in self.size]
        strides = ir.FlexibleLayout.fill_ordered(size, self.fill_order or range(len(size))[::-1])
        return ir.FixedLayout(_CPU, self.dtype, size, strides)


@dataclass(frozen=True, eq=False)
class FreeNest:
    """`write` must store every element of each result. Its loops and locals take their lengths from `extents`."""

    write: Callable[[Loops], None]
    extents: Index


@dataclass(frozen=True, kw_only=True)
class NestResult(ir.Reduction):
    nest: FreeNest
    position: int

    def store_reduction(self, output_name: Any, indexer: Any, vars: Any, reduction_vars: Any) -> Any:
        return ops.store_reduction(output_name or "unnamed", sympy.S.Zero, self.inner_fn(vars, reduction_vars))


def free_nest(
    write: Callable[[Loops], None], sources: Sequence[Source], results: Sequence[Result]
) -> list[ir.TensorBox]:
    """A result that nothing uses is not stored."""
    arrays: list[Source | Result] = [*sources, *results]
    nest = FreeNest(write, [extent for array in arrays for extent in array.size])
    names = sorted({name for source in sources for name in source.read_names()})

    def declare_reads(_: Index, at: Index) -> Traced:
        for name in names:
            ops.load(name, at[0])
        return ops.constant(0, torch.float32)

    def add(position: int, result: Result) -> ir.TensorBox:
        loops = NestResult(
            device=_CPU,
            dtype=result.dtype,
            inner_fn=declare_reads,
            ranges=[],
            reduction_ranges=[sympy.Integer(_DECLARED_READS)],
            reduction_type="free",  # type: ignore[arg-type]
            src_dtype=result.dtype,
            reduction_hint=ReductionHint.DEFAULT,
            nest=nest,
            position=position,
        )
        buffer = ir.ComputedBuffer(name=None, layout=result.layout(), data=loops)
        buffer.name = V.graph.register_buffer(buffer)
        V.graph.register_operation(buffer)
        box = ir.TensorBox.create(buffer)
        assert isinstance(box, ir.TensorBox)
        return box

    return [add(position, result) for position, result in enumerate(results)]
