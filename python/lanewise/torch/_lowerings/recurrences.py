"""`associative_scan` and `scan`, where the user's function works on each element alone."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import sympy
import torch
from torch._inductor import ir, lowering
from torch._inductor.utils import sympy_product
from torch._inductor.virtualized import V, ops
from torch.fx import GraphModule, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq
from torch.utils._pytree import tree_leaves

from lanewise._errors import UsageError
from lanewise.torch._lowerings.elementwise import ElementFunction, is_elementwise
from lanewise.torch._lowerings.registry import lowers
from lanewise.torch._lowerings.scalars import rounded
from lanewise.torch._row_nodes import Index, scan_rows
from lanewise.torch._sizes import hint
from lanewise.torch._statements import Recurrence, Traced, advance, scan_with

higher_order = torch.ops.higher_order

# With fewer rows than this, lanes are better spent along the scan.
_ROWS_FOR_LANES = 8


@lowers(higher_order.associative_scan)
def _associative_scan(combine: ir.Subgraph, xs: Sequence[ir.TensorBox], others: Sequence[Any]) -> Any:
    """No identity is known, so where this runs in order, the first element is the first state."""
    size, count = xs[0].get_size(), len(xs)
    graph, dtypes = combine.graph_module.graph, [x.get_dtype() for x in xs]
    if not is_elementwise(graph):
        raise UsageError("this associative_scan's function cannot run on single elements; use combine_mode='generic'")
    if not all(_has_size(x, size) for x in xs):
        raise UsageError("this associative_scan's tensors differ in shape; expand them, or use combine_mode='generic'")
    function, load_others = ElementFunction(graph), _closed_over(others, size[1:])
    loaders = [x.make_loader() for x in xs]
    is_plain = all(dtype.is_floating_point for dtype in dtypes) and not any(isinstance(x, ir.IRNode) for x in others)
    if is_plain and hint(sympy_product(size[1:])) < _ROWS_FOR_LANES:
        return _regrouped(function, size, loaders)

    def step(state: Sequence[Traced], operands: Sequence[Traced]) -> tuple[Sequence[Traced], Sequence[Traced]]:
        is_first, *values = operands
        # The first combination is discarded. It has operands of the user's, so it cannot divide by a zero of ours.
        earlier = [ops.where(is_first, *pair) for pair in zip(values[:count], state, strict=True)]
        combined = function(*earlier, *values)
        following = [ops.where(is_first, *pair) for pair in zip(values[:count], combined, strict=True)]
        return following, following

    def operands(at: Index) -> Sequence[Traced]:
        return [_is_first(at), *(load(at) for load in loaders), *load_others(at[1:])]

    return _run(Recurrence([(0, dtype) for dtype in dtypes], step, count), size, dtypes, operands)


def _has_size(x: ir.TensorBox, size: Index) -> bool:
    pairs = zip(x.get_size(), size, strict=True)
    return len(x.get_size()) == len(size) and all(V.graph.sizevars.guard_or_false(sympy.Eq(*pair)) for pair in pairs)


def _regrouped(function: ElementFunction, size: Index, loaders: Sequence[Callable[[Index], Traced]]) -> Any:
    """A scan in any grouping needs an identity, so each tuple gets a flag that is 0 in the identity alone."""

    def combine(earlier: Sequence[Traced], later: Sequence[Traced]) -> Sequence[Traced]:
        has_earlier, has_later = (ops.ne(side[0], ops.constant(0, torch.int32)) for side in (earlier, later))
        choices = zip(function(*earlier[1:], *later[1:]), earlier[1:], later[1:], strict=True)
        combined = [ops.where(has_earlier, ops.where(has_later, both, a), b) for both, a, b in choices]
        return ops.bitwise_or(earlier[0], later[0]), *combined

    def result(number: int) -> ir.TensorBox:
        def element(at: Index) -> Traced:
            values = [ops.constant(1, torch.int32), *(load(at) for load in loaders)]
            return scan_with(combine, values, [0] * len(values))[1 + number]

        return scan_rows(size, 0, function.result_types[number], element)

    return [result(number) for number in range(len(loaders))]


def _scan(body: ir.Subgraph, initial: Sequence[ir.TensorBox], xs: Sequence[ir.TensorBox], others: Sequence[Any]) -> Any:
    shape, count = initial[0].get_size(), len(initial)
    size = [xs[0].get_size()[0], *shape]
    function, load_others = ElementFunction(body.graph_module.graph), _closed_over(others, shape)
    dtypes = function.result_types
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


def _closed_over(others: Sequence[Any], shape: Index) -> Callable[[Index], Sequence[Traced]]:
    """Loads an element of each tensor that the user's function takes from its surroundings."""
    loaders = [lowering.expand(x, shape).make_loader() for x in others if isinstance(x, ir.IRNode)]
    return lambda at: [load(at) for load in loaders]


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
        and is_elementwise(graph)
    )
