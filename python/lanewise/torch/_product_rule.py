"""Decides whether a matrix product is generated, or stays a call of PyTorch's library."""

import functools
import logging
from dataclasses import dataclass

import sympy
import torch
from torch.fx import Node

from lanewise.torch._context import backend_option, kernel_options
from lanewise.torch._types import HALVES

aten = torch.ops.aten
_log = logging.getLogger("lanewise.torch")

CHOICES = ("auto", "generated", "library")
# For each product, the position of its left operand. The right one follows.
OPERANDS: dict[object, int] = {
    aten.mm.default: 0,
    aten.bmm.default: 0,
    aten._int_mm.default: 0,
    aten.addmm.default: 1,
    aten.baddbmm.default: 1,
}
# With no more rows than this, a product waits for its weights' memory, and not for arithmetic.
FEW_ROWS = 8
_TYPES = (*HALVES, torch.float32, torch.float64, torch.int8, torch.uint8)
_LIBRARY_ONLY = {
    torch.bfloat16: {"amx_bf16", "bf16"},
    torch.float16: {"amx_fp16", "avx512_fp16", "fp16_arith"},
    torch.int8: {"amx_int8"},
    torch.uint8: {"amx_int8"},
}
_DOT_INSTRUCTIONS = {
    torch.bfloat16: {"avx512_bf16"},
    torch.int8: {"avx512_vnni", "avx_vnni"},
    torch.uint8: {"avx512_vnni", "avx_vnni"},
}


@dataclass(frozen=True)
class Product:
    """The sizes are those of the call that is being compiled, or None where they come from a tensor's values."""

    dtype: torch.dtype
    rows: int | None
    terms: int | None
    columns: int | None
    is_packed: bool = False
    is_dense: bool = True

    @staticmethod
    def of(node: Node, is_packed: bool = False) -> "Product":
        left, right = (operand.meta["val"] for operand in operands(node))
        rows, terms, columns = map(hint_of, (*left.shape[-2:], right.shape[-1]))
        return Product(left.dtype, rows, terms, columns, is_packed, left.layout is right.layout is torch.strided)


def operands(node: Node) -> tuple[Node, Node]:
    left, right = node.args[OPERANDS[node.target] :][:2]
    assert isinstance(left, Node)
    assert isinstance(right, Node)
    return left, right


def is_generated(product: Product) -> bool:
    return reason_for_library(product, host_features()) is None


def log_choice(product: Product) -> None:
    reason = reason_for_library(product, host_features())
    outcome = f"stays a library call: {reason}" if reason else "is generated"
    _log.info("a %s product of %s x %s x %s %s", product.dtype, product.rows, product.terms, product.columns, outcome)


def reason_for_library(product: Product, features: frozenset[str]) -> str | None:
    """`features` are named as in `torch.cpu.get_capabilities`, and include "intel" for such a CPU."""
    choice = backend_option("products", "auto")
    if choice == "library":
        return "the option 'products' asks for it"
    if product.dtype not in _TYPES or not product.is_dense:
        return "lanewise generates none of this type or layout"
    if not (product.rows and product.terms and product.columns):
        return "a size is 0, or comes from a tensor's values"
    if choice == "generated":
        return None
    if kernel_options().get("vectorize") == "never":
        return "it would not be vectorized"
    if min(product.rows, product.columns) <= FEW_ROWS:
        return None
    if instructions := features & _LIBRARY_ONLY.get(product.dtype, set()):
        return f"the library uses {min(instructions)}"
    if features & _DOT_INSTRUCTIONS.get(product.dtype, set()) and not product.is_packed:
        return "the library packs for the dot-product instructions faster"
    if "intel" in features and product.dtype in (torch.float32, torch.float64) and not product.is_packed:
        return "MKL is tuned for this CPU" if min(product.rows, product.terms, product.columns) >= 64 else None
    return None


def group_size(dtype: torch.dtype, terms: object) -> int:
    """How many terms one lane takes in a step, as the compiler will choose."""
    if dtype is torch.bfloat16:
        size = 2 if kernel_options().get("target", "native") == "native" and "avx512_bf16" in host_features() else 1
    else:
        size = 1 if dtype.is_floating_point else 4
    return size if isinstance(terms, int | sympy.Integer) and terms % size == 0 else 1


def panel_width(dtype: torch.dtype) -> int:
    """The columns of a register tile: four vectors on AVX-512, and 64 bytes on the others."""
    return (256 if _vector_bytes() == 64 else 64) // max(dtype.itemsize, 4)


def vector_lanes(dtype: torch.dtype) -> int:
    """How many sums of this type fill a register."""
    return _vector_bytes() // max(dtype.itemsize, 4)


def narrow_instructions(dtype: torch.dtype) -> set[str]:
    """The features with which a CPU multiplies this type without widening it."""
    return _LIBRARY_ONLY.get(dtype, set()) | _DOT_INSTRUCTIONS.get(dtype, set())


def _vector_bytes() -> int:
    target = kernel_options().get("target", "native")
    if target == "avx512" or (target == "native" and "avx512_bw" in host_features()):
        return 64
    return 32 if target == "avx2" or (target == "native" and "avx2" in host_features()) else 16


@functools.cache
def host_features() -> frozenset[str]:
    capabilities = torch.cpu.get_capabilities()
    features = {name for name, value in capabilities.items() if value is True}
    return frozenset(features | ({"intel"} if "Intel" in capabilities.get("cpu_name", "") else set()))


def hint_of(size: int | torch.SymInt) -> int | None:
    hint = size if isinstance(size, int) else size.node.hint
    return hint if isinstance(hint, int) else None
