"""What a lazy tensor of Inductor's reads."""

from collections.abc import Sequence
from typing import Any
from unittest import mock

import sympy
from torch._inductor import ir
from torch._inductor.ops_handler import MockHandler
from torch._inductor.virtualized import V


def loads_of(x: ir.IRNode, index: Sequence[sympy.Expr]) -> list[tuple[str, sympy.Expr]]:
    """The buffer and offset of every load for one element, of which Inductor counts only those that differ."""
    loads = []

    class Loads(MockHandler):
        def load(self, name: str, offset: sympy.Expr) -> Any:
            loads.append((name, offset))
            return name

    with V.set_ops_handler(Loads()), mock.patch.object(ir.FlexibleLayout, "allow_indexing", True):
        x.make_loader()(index)
    return loads
