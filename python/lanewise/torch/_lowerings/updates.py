"""Updates in place, on a proof that nothing reads the old contents later."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch._inductor import ir, lowering
from torch._inductor.virtualized import V
from torch._prims_common import is_non_overlapping_and_dense_or_false
from torch.fx import Node
from torch.utils._pytree import tree_leaves

from lanewise.torch._aliases import base_of, is_view_of, owners, realize_if_it_reads
from lanewise.torch._graphs import is_updated, reads_data
from lanewise.torch._in_place import MAY_REUSE_ITS_INPUT
from lanewise.torch._lowerings.indices import without_wrapping
from lanewise.torch._lowerings.registry import lowers

aten = torch.ops.aten


@lowers(aten.clone.default)
def _clone(x: ir.TensorBox, **_: Any) -> Any:
    return x if _take_over(x) else None


@lowers(aten.index_put.default, aten._unsafe_index_put.default)
def _index_put(x: ir.TensorBox, indices: Any, values: Any, accumulate: bool = False) -> Any:
    is_checked = V.graph.current_node.target is aten.index_put.default
    target = x if _take_over(x, others=[indices, values]) else lowering.clone(x)
    return lowering.index_put_impl_(target, without_wrapping(x, indices), values, accumulate, check=is_checked)


@lowers(aten.copy_.default)
def _copy(target: ir.TensorBox, source: Any, *rest: Any, **keywords: Any) -> Any:
    """The source is complete before the first element of the target changes."""
    buffer = base_of(target)
    if not isinstance(buffer, ir.Buffer) or not isinstance(source, ir.TensorBox):
        return None
    if _is_same_view(target, source):
        return target
    memory = owners(buffer.get_name())
    if is_view_of(source, memory):
        source = lowering.clone(source)
    realize_if_it_reads(source, memory)
    return lowering.lowerings[aten.copy_.default](target, source, *rest, **keywords)


def apart_from_updates(parts: Sequence[ir.TensorBox]) -> Sequence[ir.TensorBox]:
    """The parts of the concatenation being lowered, which Inductor would compute straight into its memory.

    A custom operator's update is planned on the graph, where they are separate tensors. So then they must be.
    """
    node = V.graph.current_node
    return [lowering.clone(part) for part in parts] if any(map(is_updated, [node, *node.all_input_nodes])) else parts


def _take_over(x: ir.TensorBox, others: Any = ()) -> bool:
    """Whether the node being lowered may overwrite `x`, its first operand. If so, what reads `x` has been computed."""
    node, buffer = V.graph.current_node, base_of(x)
    if MAY_REUSE_ITS_INPUT not in node.meta or not isinstance(buffer, ir.Buffer) or not _is_all_of(x, buffer):
        return False
    name = buffer.get_name()
    if owners(name) != {name} or name in V.graph.constants:
        return False
    if name in V.graph.graph_inputs and not _is_written_back(name):
        return False
    live = tree_leaves([others, list(_values_needed_after(node))])
    if any(is_view_of(value, {name}) for value in live):
        return False
    for value in live:
        realize_if_it_reads(value, {name})
    return True


def _is_all_of(x: ir.TensorBox, buffer: ir.Buffer) -> bool:
    """Whether `x` holds each element of the buffer once, with the buffer's type."""
    operand = V.graph.current_node.args[0]
    assert isinstance(operand, Node)
    example = operand.meta["val"]
    if isinstance(x.data, ir.StorageBox):
        return bool(torch._debug_has_internal_overlap(example) != 1)
    return (
        x.get_dtype() == buffer.get_dtype()
        and is_non_overlapping_and_dense_or_false(example)
        and V.graph.sizevars.statically_known_equals(x.get_numel(), buffer.get_numel())
        and not any(isinstance(view, ir.ExpandView | ir.DtypeView) for view in _views(x))
    )


def _views(x: ir.IRNode) -> Iterator[ir.IRNode]:
    while isinstance(x, ir.MutableBox | ir.BaseView):
        yield x
        x = x.data


def _is_written_back(name: str) -> bool:
    """Whether the graph ends by overwriting this input."""
    placeholders = V.graph.current_node.graph.find_nodes(op="placeholder")
    inputs = (node for node in placeholders if is_view_of(V.graph.env.get(node), {name}))
    return any(_overwrites(user, node) and user not in V.graph.env for node in inputs for user in node.users)


def _overwrites(user: Node, value: Node) -> bool:
    return user.target is aten.copy_.default and user.args[0] is value and user.args[1] is not value


def _values_needed_after(current: Node) -> Iterator[object]:
    """The lowered values whose contents a later node reads."""
    later = set()
    node = current
    while node.op != "output":
        later.add(node := node.next)
    for node, value in V.graph.env.items():
        is_input = node.op == "placeholder"
        readers = (user for user in node.users if user in later and reads_data(user))
        if any(not (is_input and _overwrites(user, node)) for user in readers):
            yield value


def _is_same_view(a: ir.TensorBox, b: ir.TensorBox) -> bool:
    if base_of(a) is not base_of(b) or a.get_dtype() != b.get_dtype():
        return False
    if a.data is b.data:
        return True
    if not ir.is_storage_and_layout(a) or not ir.is_storage_and_layout(b):
        return False
    first, second = ([*x.size, *x.stride, x.offset] for x in (ir.as_storage_and_layout(y)[1] for y in (a, b)))
    return V.graph.sizevars.statically_known_list_equals(first, second)
