"""A user's function of tensors, such as the step of a `scan`, as a function of single elements."""

from collections.abc import Callable, Sequence
from typing import Any

import sympy
import torch
from torch._inductor import ir, lowering
from torch._inductor.virtualized import V, ops
from torch.fx import Graph, Node, map_arg
from torch.utils._pytree import tree_leaves

from lanewise.torch._fallbacks import reason_to_fall_back
from lanewise.torch._graphs import is_pointwise
from lanewise.torch._lowerings.registry import LOWERINGS
from lanewise.torch._statements import Traced
from lanewise.torch._types import TYPES

aten = torch.ops.aten

# These lack the tag `pointwise`.
_UNTAGGED = (
    torch.ops.prims.convert_element_type.default,
    aten.alias.default,
    aten.full.default,
    aten.scalar_tensor.default,
)


def is_elementwise(graph: Graph) -> bool:
    """Whether each operator computes an element from those at the same position, and needs no library call."""

    def allows(node: Node) -> bool:
        value, target = node.meta.get("val"), node.target
        if not isinstance(value, torch.Tensor):
            # A size, which may give a constant its shape.
            shapes = (user.target is aten.full.default and user.args[1] is not node for user in node.users)
            return node.op == "placeholder" and all(shapes)
        if value.dtype not in TYPES or value.device.type != "cpu" or value.is_neg():
            return False
        if node.op == "placeholder" or target in _UNTAGGED:
            return True
        if not is_pointwise(node):
            return False
        is_integer_power = getattr(target, "overloadpacket", None) is aten.pow and not value.is_floating_point()
        is_lowered = target in lowering.lowerings and target not in lowering.fallbacks
        return is_lowered and not is_integer_power and not reason_to_fall_back(node)

    return all(allows(node) for node in graph.nodes if node.op != "output")


class ElementFunction:
    """For a graph that `is_elementwise`. Each operator is lowered alone, so a value with many uses is traced once."""

    def __init__(self, graph: Graph) -> None:
        self._inputs = [node for node in graph.find_nodes(op="placeholder") if torch.is_tensor(node.meta.get("val"))]
        self._outputs: list[Node] = tree_leaves(graph.output_node().args)
        self._values: dict[Node, Traced] = {}
        self._loaders = {node: self._loader(node) for node in graph.nodes if node.op == "call_function"}

    @property
    def result_types(self) -> list[torch.dtype]:
        return [node.meta["val"].dtype for node in self._outputs]

    def __call__(self, *elements: Traced) -> Sequence[Traced]:
        """Takes an element of each operand that is a tensor."""
        self._values.update(zip(self._inputs, elements, strict=True))
        for node, load in self._loaders.items():
            self._values[node] = load()
        results = [self._values[node] for node in self._outputs]
        self._values.clear()
        return results

    def _loader(self, node: Node) -> Callable[[], Traced]:
        result = self._lower(node)
        load, first = result.make_loader(), [sympy.S.Zero] * len(result.get_size())
        return lambda: load(first)

    def _lower(self, node: Node) -> Any:
        operands = (_size(node), *node.args[1:]) if node.target is aten.full.default else node.args
        arguments, keywords = map_arg(operands, self._element), dict(map_arg(node.kwargs, self._element))
        with V.graph.set_current_node(node):
            ours = LOWERINGS[node.target](*arguments, **keywords) if node.target in LOWERINGS else None
            return lowering.lowerings[node.target](*arguments, **keywords) if ours is None else ours

    def _element(self, node: Node) -> Any:
        def load(_: object) -> Traced:
            # A lowering may trace its operand, to see if it is a constant.
            return self._values[node] if node in self._values else ops.placeholder(0)

        return ir.Pointwise.create(
            device=torch.device("cpu"), dtype=node.meta["val"].dtype, inner_fn=load, ranges=_size(node)
        )


def _size(node: Node) -> list[sympy.Expr]:
    """That of one element. It keeps a dimension if the tensor has any, since type promotion depends on that."""
    return [sympy.S.One] if node.meta["val"].dim() else []
