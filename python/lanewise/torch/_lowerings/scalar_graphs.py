"""A graph over single numbers, such as a `score_mod`, as a function for use in a loop."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._inductor import ir
from torch._inductor.exc import SubgraphLoweringException
from torch._inductor.subgraph_lowering import PointwiseSubgraphLowering
from torch._inductor.virtualized import V, ops
from torch.fx import Node
from torch.utils._pytree import tree_leaves

from lanewise.torch._fallbacks import CannotInlineError, reason_to_fall_back
from lanewise.torch._lowerings.registry import LOWERINGS
from lanewise.torch._statements import Traced


class ScalarGraph(PointwiseSubgraphLowering):
    """The graph takes numbers of these types, and then the tensors and sizes that it has captured."""

    def __init__(self, graph: torch.fx.GraphModule, dtypes: Sequence[torch.dtype], captures: Sequence[Any]) -> None:
        super().__init__(graph, V.graph)
        self._parameters = graph.graph.find_nodes(op="placeholder")[: len(dtypes)]
        self._values: dict[Node, Traced] = {}
        self._shared: dict[Node, Callable[..., Traced]] = {}
        for capture in captures:
            if isinstance(capture, ir.IRNode):
                capture.realize()
        try:
            with V.set_graph_handler(self):  # type: ignore[arg-type]
                self.run(*map(self._number, self._parameters, dtypes), *captures)
        except SubgraphLoweringException as error:
            raise CannotInlineError("a score_mod or mask_mod is not element-wise") from error
        (result,) = tree_leaves(self.graph_outputs)
        self._load = result.make_loader()

    def __call__(self, *numbers: Traced) -> Traced:
        self._values.update(zip(self._parameters, numbers, strict=True))
        for node, load in self._shared.items():
            self._values[node] = load([])
        result = self._load([])
        self._values.clear()
        return result

    def uses(self, parameter: int) -> bool:
        return bool(self._parameters[parameter].users)

    def run_node(self, n: Node) -> Any:
        """A number with many uses is traced once."""
        self.current_node = n
        result = super().run_node(n)
        if n.op != "call_function" or len(n.users) < 2 or not isinstance(result, ir.TensorBox) or result.get_size():
            return result
        self._shared[n] = result.make_loader()
        return self._number(n, result.get_dtype())

    def get_attr(self, target: Any, args: Any, kwargs: Any) -> Any:
        constant = self.fetch_attr(target)
        if not isinstance(constant, torch.Tensor):
            raise SubgraphLoweringException("it has control flow")
        return self.root_graph.add_tensor_constant(constant)

    def call_function(self, target: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        if reason_to_fall_back(self.current_node):
            raise SubgraphLoweringException(f"{target} is a library call")
        ours = LOWERINGS[target](*args, **kwargs) if target in LOWERINGS else None
        return super().call_function(target, args, kwargs) if ours is None else ours

    def _number(self, node: Node, dtype: torch.dtype) -> Any:
        def load(_: object) -> Traced:
            # A lowering may trace its operand, to see if it is a constant.
            return self._values[node] if node in self._values else ops.placeholder(0)

        return ir.Pointwise.create(device=torch.device("cpu"), dtype=dtype, inner_fn=load, ranges=[])
