"""`associative_scan` and `scan`, where the user's function works on each element alone."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, cast

import torch
from torch._inductor import ir, lowering
from torch._inductor.subgraph_lowering import InputDescriptor, lower_pointwise_subgraph
from torch._inductor.virtualized import OpsWrapper, ops
from torch.fx import GraphModule, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq
from torch.utils._pytree import tree_leaves

from lanewise.torch._fallbacks import reason_to_fall_back
from lanewise.torch._lowerings.registry import lowers
from lanewise.torch._lowerings.scalars import rounded
from lanewise.torch._row_nodes import Index, scan_rows
from lanewise.torch._statements import Recurrence, Traced, advance
from lanewise.torch._types import TYPES

aten = torch.ops.aten
higher_order = torch.ops.higher_order

# Beside those that are tagged as pointwise.
_ELEMENTWISE = (torch.ops.prims.convert_element_type.default, aten.clone.default, aten.alias.default)
_CONSTANTS = (aten.full.default, aten.scalar_tensor.default)


@lowers(higher_order.associative_scan)
def _associative_scan(combine: ir.Subgraph, xs: Sequence[ir.TensorBox], others: Sequence[Any]) -> Any:
    """No identity is known, so this runs in order, and the first element is the first state."""
    size, count = xs[0].get_size(), len(xs)
    function, load_others = _traced(combine, [*xs, *xs], others, size[1:])
    loaders = [x.make_loader() for x in xs]

    def step(state: Sequence[Traced], operands: Sequence[Traced]) -> tuple[Sequence[Traced], Sequence[Traced]]:
        is_first, *values = operands
        # The first combination is discarded. It has operands of the user's, so it cannot divide by a zero of ours.
        earlier = [ops.where(is_first, *pair) for pair in zip(values[:count], state, strict=True)]
        combined = function(*earlier, *values)
        following = [ops.where(is_first, *pair) for pair in zip(values[:count], combined, strict=True)]
        return following, following

    def operands(at: Index) -> Sequence[Traced]:
        return [_is_first(at), *(load(at) for load in loaders), *load_others(at[1:])]

    dtypes = [x.get_dtype() for x in xs]
    return _run(Recurrence([(0, dtype) for dtype in dtypes], step, count), size, dtypes, operands)


def _scan(body: ir.Subgraph, initial: Sequence[ir.TensorBox], xs: Sequence[ir.TensorBox], others: Sequence[Any]) -> Any:
    shape, count = initial[0].get_size(), len(initial)
    size = [xs[0].get_size()[0], *shape]
    function, load_others = _traced(body, [*initial, *xs], others, shape)
    dtypes = [result.meta["val"].dtype for result in tree_leaves(body.graph_module.graph.output_node().args)]
    load_initial = [x.make_loader() for x in initial]
    load_xs = [_spread(x, size).make_loader() for x in xs]

    def step(state: Sequence[Traced], operands: Sequence[Traced]) -> tuple[Sequence[Traced], Sequence[Traced]]:
        is_first, *values = operands
        carried = [ops.where(is_first, *pair) for pair in zip(values[:count], state, strict=True)]
        results = [rounded(*pair) for pair in zip(function(*carried, *values[count:]), dtypes, strict=True)]
        return results[:count], results

    def operands(at: Index) -> Sequence[Traced]:
        starts = [load(at[1:]) for load in load_initial]
        return [_is_first(at), *starts, *(load(at) for load in load_xs), *load_others(at[1:])]

    results = _run(Recurrence([(0, dtype) for dtype in dtypes[:count]], step, len(dtypes)), size, dtypes, operands)
    return [*(lowering.clone(lowering.select(states, 0, -1)) for states in results[:count]), *results[count:]]


# Inductor has no lowering of `scan` to replace. With this mark, it takes a node's target for one.
_scan._inductor_lowering_function = True  # type: ignore[attr-defined]


def _run(
    recurrence: Recurrence, size: Index, dtypes: Sequence[torch.dtype], operands: Callable[[Index], Sequence[Traced]]
) -> list[ir.TensorBox]:
    def result(number: int) -> ir.TensorBox:
        return scan_rows(size, 0, dtypes[number], lambda at: advance(recurrence, operands(at))[number], recurrence)

    return [result(number) for number in range(len(dtypes))]


def _is_first(at: Index) -> Traced:
    return ops.eq(ops.index_expr(at[0], torch.int64), ops.constant(0, torch.int64))


def _spread(x: ir.TensorBox, size: Index) -> Any:
    """Broadcasts each step's slice of `x`."""
    while len(x.get_size()) < len(size):
        x = lowering.unsqueeze(x, 1)
    return lowering.expand(x, size)


def _traced(
    function: ir.Subgraph, tensors: Sequence[ir.TensorBox], others: Sequence[Any], shape: Index
) -> tuple[Callable[..., Sequence[Traced]], Callable[[Index], Sequence[Traced]]]:
    """The function on single elements, and a loader of its last operands: the tensors that it closes over."""
    operands = [*tensors, *others]
    described = [
        InputDescriptor(x.get_dtype(), torch.device("cpu")) if isinstance(x, ir.IRNode) else x for x in operands
    ]
    # A constant of the slice's shape is as good as a single number.
    module = GraphModule(function.graph_module, copy.deepcopy(function.graph_module.graph))
    for node in module.graph.find_nodes(op="call_function", target=aten.full.default):
        node.update_arg(0, [])
    lowered: Callable[..., Sequence[Traced]] = lower_pointwise_subgraph(
        ir.Subgraph(name=function.name, graph_module=module), described
    )
    loaders = [lowering.expand(x, shape).make_loader() for x in others if isinstance(x, ir.IRNode)]

    def call(*values: Traced) -> Sequence[Traced]:
        given = iter(values)
        elements = [OpsWrapper._unwrap(next(given)) if isinstance(x, ir.IRNode) else x for x in operands]
        return tree_leaves(lowered(*elements))

    return call, lambda at: [load(at) for load in loaders]


def keep_pointwise_scans(make_loops: Callable[[GraphModule], None], module: GraphModule) -> None:
    """`make_loops` is Inductor's pass that turns a `scan` into a loop in Python. It gets what `_scan` cannot do."""
    for node in module.graph.find_nodes(op="call_function", target=higher_order.scan):
        if _is_pointwise_scan(module, node):
            node.target = _scan
    make_loops(module)


def separate_saved_values(choose: Callable[[Any], None], gradient: Any) -> None:
    """PyTorch's `choose` may save the new state of a `scan` as an output, and then refuses the two for being one."""
    choose(gradient)
    module = gradient.hop_partitioned_graph.fw_gm
    output = module.graph.output_node()
    results = list(output.args[0])
    for position, result in enumerate(results):
        if isinstance(result, Node) and result in results[:position]:
            results[position] = gradient._insert_clone(result, output)
    output.args = (tuple(results),)
    module.recompile()


def _is_pointwise_scan(module: GraphModule, scan: Node) -> bool:
    body, initial, xs, _ = cast(Any, scan.args)
    graph = getattr(module, body.target).graph
    if not initial or not xs or not statically_known_true(xs[0].meta["val"].shape[0] > 0):
        return False
    shape = initial[0].meta["val"].shape

    def fills_the_state(node: object) -> bool:
        value = node.meta.get("val") if isinstance(node, Node) else None
        return isinstance(value, torch.Tensor) and statically_known_true(sym_eq(tuple(value.shape), tuple(shape)))

    def broadcasts(value: torch.Tensor) -> bool:
        pairs = zip(reversed(value.shape), reversed(shape), strict=False)
        return value.dim() <= len(shape) and all(any(statically_known_true(a == c) for c in (1, b)) for a, b in pairs)

    inputs = (node.meta.get("val") for node in graph.find_nodes(op="placeholder"))
    return (
        all(map(fills_the_state, [*initial, *tree_leaves(graph.output_node().args)]))
        and all(broadcasts(value) for value in inputs if isinstance(value, torch.Tensor))
        and _is_elementwise(graph)
    )


def _is_elementwise(graph: torch.fx.Graph) -> bool:
    """Whether each operator computes an element from the elements at the same position, in types that the IR has."""

    def allows(node: Node) -> bool:
        value, target = node.meta.get("val"), node.target
        if not isinstance(value, torch.Tensor):
            # A size, which may give a constant its shape.
            return node.op == "placeholder" and all(
                user.target is aten.full.default and user.args[1] is not node for user in node.users
            )
        if value.dtype not in TYPES or value.device.type != "cpu" or value.is_neg():
            return False
        if node.op == "placeholder" or target in _ELEMENTWISE or target in _CONSTANTS:
            return True
        is_lowered = target in lowering.lowerings and target not in lowering.fallbacks
        return is_lowered and torch.Tag.pointwise in getattr(target, "tags", ()) and not reason_to_fall_back(node)

    return all(allows(node) for node in graph.nodes if node.op != "output")
