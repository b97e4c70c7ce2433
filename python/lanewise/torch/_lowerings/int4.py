"""The product with 4-bit weights in PyTorch's own packed format, which torchao makes for CPUs."""

import functools
from typing import Any

import sympy
import torch
from torch._inductor import ir
from torch._inductor.virtualized import ops
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._sympy.functions import FloorDiv, ModularIndexing

from lanewise.torch._context import backend_option
from lanewise.torch._lowerings.products import Index, lower_linear
from lanewise.torch._lowerings.registry import lowers

aten = torch.ops.aten


@lowers(aten._weight_int4pack_mm_for_cpu.default)
def _int4_mm(x: ir.TensorBox, packed: ir.TensorBox, group: int, scales_and_zeros: ir.TensorBox) -> Any:
    # The library has fast code for `bfloat16` alone.
    choice = backend_option("products", "auto")
    if choice == "library" or (choice == "auto" and x.get_dtype() is torch.bfloat16):
        return None
    columns, terms, block = packed.get_size()[0], x.get_size()[1], _block_width()
    if block is None or not isinstance(group, int) or not columns.is_Integer or columns % block != 0:
        return None
    width = block // 2
    code_at, scale_at = packed.make_loader(), scales_and_zeros.make_loader()
    row_bytes = packed.get_size()[1]

    def decode(at: Index) -> Any:
        panel, term, column, _ = at
        byte = (FloorDiv(panel, 2) * terms + term) * width + column
        pair = code_at([FloorDiv(byte, row_bytes), ModularIndexing(byte, 1, row_bytes)])
        shift = ops.index_expr(4 * ModularIndexing(panel, 1, 2), torch.int32)
        code = ops.bitwise_right_shift(ops.to_dtype(pair, torch.int32), shift) & ops.constant(15, torch.int32)
        scale, zero = (scale_at([FloorDiv(term, group), panel * width + column, sympy.Integer(k)]) for k in (0, 1))
        centred = ops.to_dtype(code - ops.constant(8, torch.int32), torch.float32)
        return centred * ops.to_dtype(scale, torch.float32) + ops.to_dtype(zero, torch.float32)

    ranges = [columns // width, terms, sympy.Integer(width), sympy.S.One]
    panels = ir.Pointwise.create(device=x.get_device(), dtype=torch.float32, inner_fn=decode, ranges=ranges)
    return lower_linear(x, panels, None)


@functools.cache
def _block_width() -> int | None:
    """The format depends on the CPU, so this tries it. In a block of columns, a byte holds one of each half."""
    with _disable_current_modes():
        codes = torch.randint(16, (128, 32), generator=torch.Generator().manual_seed(0), device="cpu").int()
        packed = aten._convert_weight_to_int4pack_for_cpu(codes, 1).flatten()
        for block in (64, 32):
            low, high = codes.view(-1, 2, block // 2, 32).mT.unbind(1)
            if torch.equal((low | high << 4).flatten().byte(), packed):
                return block
    return None
