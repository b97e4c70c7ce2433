"""The calls of PyTorch's matrix products that can be steps of a program.

These write into memory that they are given, keep none of it, and do not fail on values. Other operators allocate their
results, or raise errors of their own types, so the wrapper calls them between programs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sympy
import torch
from torch._inductor import ir
from torch._inductor.codegen import wrapper
from torch._inductor.virtualized import V

from lanewise.torch._c_interface import PRODUCTS, type_number
from lanewise.torch._sizes import simplify
from lanewise.torch._storage import Storages
from lanewise.torch._types import HALVES

_TYPES = (*HALVES, torch.float32, torch.float64, torch.int8, torch.int32)


@dataclass(frozen=True)
class View:
    storage: str
    # As python/native/library_product.h describes a tensor.
    numbers: Sequence[sympy.Expr]


@dataclass(frozen=True)
class LibraryProduct:
    name: str
    result: View
    operands: Sequence[View]
    scales: Sequence[float]


def library_product(line: Any, storages: Storages) -> LibraryProduct | None:
    if not isinstance(line, wrapper.ExternKernelOutLine) or (node := line.node).op_overload not in PRODUCTS:
        return None
    scales = {"beta": 1, "alpha": 1} if len(node.inputs) == 3 else {}
    if node.constant_args or node.output_view or not node.kwargs.keys() <= scales.keys():
        return None
    scales |= node.kwargs
    if not all(isinstance(scale, int | float) and float(scale) == scale for scale in scales.values()):
        return None
    tensors: list[Any] = [node, *node.inputs]
    if not all(map(_is_plain, tensors)) or (scales and not node.get_dtype().is_floating_point):
        return None
    result, *operands = (_view(tensor, storages) for tensor in tensors)
    return LibraryProduct(PRODUCTS[node.op_overload], result, operands, list(map(float, scales.values())))


def _is_plain(tensor: Any) -> bool:
    return (
        isinstance(tensor, ir.Buffer | ir.ReinterpretView)
        and tensor.get_device_or_error().type == "cpu"
        and tensor.get_dtype() in _TYPES
        and tensor.get_dtype() is V.graph.get_dtype(tensor.get_name())
    )


def _view(tensor: ir.Buffer | ir.ReinterpretView, storages: Storages) -> View:
    storage, offset = storages.locate(tensor.get_name())
    layout = tensor.get_layout()
    numbers = (type_number(layout.dtype), offset + layout.offset, len(layout.size), *layout.size, *layout.stride)
    return View(storage.name, [V.graph.sizevars.remove_precomputed_replacements(simplify(x)) for x in numbers])
