"""The nodes that scan or sort along one axis. To Inductor each is a reduction over that axis."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import sympy
import torch
from torch._inductor import ir
from torch._inductor.runtime.hints import ReductionHint
from torch._inductor.virtualized import ops

from lanewise.torch._statements import Recurrence, Traced

Index = Sequence[sympy.Expr]


@dataclass(frozen=True, kw_only=True)
class RowScan(ir.Scan):
    """Its `inner_fn` gives an element of the result, and has the scans in it."""

    recurrence: Recurrence | None

    def store_reduction(self, output_name: Any, indexer: Any, vars: Any, scan_vars: Any) -> Any:
        index = self.reindex(vars, scan_vars)
        return ops.store(output_name or "unnamed", indexer(index), self.inner_fn(index))


def scan_rows(
    size: Index, axis: int, dtype: torch.dtype, element: Callable[[Index], Traced], recurrence: Recurrence | None = None
) -> ir.TensorBox:
    node = RowScan(
        device=torch.device("cpu"),
        dtype=dtype,
        dtypes=(dtype,),
        inner_fn=element,
        inner_fns=(element,),
        size=list(size),
        ranges=[*size[:axis], *size[axis + 1 :]],
        scan_ranges=[size[axis]],
        combine_fn=None,  # type: ignore[arg-type]
        reindex=lambda row, position: [*row[:axis], *position, *row[axis:]],
        reduction_hint=ReductionHint.DEFAULT,
        output_index=0,
        recurrence=recurrence,
    )
    return _realized(node)


@dataclass(frozen=True, eq=False)
class Selection:
    """The `count` elements from position `first` on, of each row when it is sorted stably with NaN greatest."""

    dtype: torch.dtype
    descending: bool
    first: sympy.Expr
    count: sympy.Expr
    # Whether a row that has a NaN gives its first one instead.
    prefers_nan: bool = False


@dataclass(frozen=True, kw_only=True)
class RowSort(ir.Reduction):
    """Its `inner_fn` gives the keys. Inductor sees only the store of each row's first result."""

    selection: Selection
    axis: int
    gives_positions: bool

    def get_size(self) -> Index:
        return [*self.ranges[: self.axis], self.selection.count, *self.ranges[self.axis :]]

    def get_pointwise_size(self) -> Index:
        return self.ranges

    def store_reduction(self, output_name: Any, indexer: Any, vars: Any, reduction_vars: Any) -> Any:
        first = indexer([*vars[: self.axis], sympy.S.Zero, *vars[self.axis :]])
        return ops.store_reduction(output_name or "unnamed", first, self.inner_fn(vars, reduction_vars))


def sort_rows(x: ir.TensorBox, axis: int, selection: Selection) -> tuple[ir.TensorBox, ir.TensorBox]:
    """The selected elements, and their positions in `x`."""
    size, load = x.get_size(), x.make_loader()

    def result(dtype: torch.dtype, gives_positions: bool) -> ir.TensorBox:
        node = RowSort(
            device=torch.device("cpu"),
            dtype=dtype,
            inner_fn=lambda row, position: load([*row[:axis], *position, *row[axis:]]),
            ranges=[*size[:axis], *size[axis + 1 :]],
            reduction_ranges=[size[axis]],
            reduction_type="sort",  # type: ignore[arg-type]
            src_dtype=x.get_dtype(),
            reduction_hint=ReductionHint.DEFAULT,
            selection=selection,
            axis=axis,
            gives_positions=gives_positions,
        )
        rows = _realized(node)
        ir.as_storage_and_layout(rows, want_contiguous=True)
        return rows

    return result(x.get_dtype(), False), result(torch.int64, True)


def _realized(node: ir.Loops) -> ir.TensorBox:
    box = ir.TensorBox.create(node)
    assert isinstance(box, ir.TensorBox)
    box.realize()
    return box
