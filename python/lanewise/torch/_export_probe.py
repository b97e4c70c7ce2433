"""Compares a compiled program with the module that it was exported from."""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils import _pytree as pytree
from torch.utils.dlpack import from_dlpack

from lanewise._errors import Error
from lanewise._program import Program


def agree(module: Callable[..., Any], program: Program, example: Any) -> bool:
    """On the example, and on random values: zeros, or a mask of ones, would hide a difference."""
    generator = torch.Generator().manual_seed(0)

    def drawn(x: torch.Tensor) -> torch.Tensor:
        if x.is_floating_point():
            return torch.rand(x.shape, generator=generator).to(x.dtype)
        return x * torch.randint(2, x.shape, generator=generator).to(x.dtype)

    outcomes = [_compare(module, program, x) for x in (example, pytree.tree_map_only(torch.Tensor, drawn, example))]
    return outcomes[0] is True and outcomes[1] is not False


def _compare(module: Callable[..., Any], program: Program, arguments: Any) -> bool | None:
    """None if the module refuses them."""
    positional, named = pytree.tree_map_only(torch.Tensor, torch.clone, arguments)
    try:
        expected = _tensors([module(*positional, **named), positional, named])
    except Exception:  # It may do so in any way.
        return None
    inputs = [x.clone(memory_format=torch.contiguous_format) for x in _tensors(arguments)]
    try:
        results = program(*inputs)
    except Error:
        return False
    ours = [*map(from_dlpack, results if isinstance(results, tuple) else [results]), *inputs]
    # The least precise type may lie on the way to any result.
    tolerance = max((torch.finfo(x.dtype).eps ** 0.5 for x in expected if x.is_floating_point()), default=0)
    return len(ours) == len(expected) and all(_is_close(x, y, tolerance) for x, y in zip(ours, expected, strict=True))


def _tensors(tree: Any) -> list[torch.Tensor]:
    return [x for x in pytree.tree_leaves(tree) if isinstance(x, torch.Tensor)]


def _is_close(ours: torch.Tensor, expected: torch.Tensor, tolerance: float) -> bool:
    if ours.shape != expected.shape or not expected.is_floating_point() or expected.numel() == 0:
        return torch.equal(ours, expected)
    scale = float(expected.nan_to_num(0, 0, 0).abs().max())
    return torch.allclose(ours, expected, rtol=0, atol=tolerance * max(scale, 1e-2), equal_nan=True)
