"""Chooses the assignments and indexed writes that are worth doing in place.

It only marks them, and the graph keeps its meaning: `y = scatter(x, ...)` becomes `y = clone(x)` and a write to a view
of `y`. Aliasing is known only once the graph is lowered, so the copy is dropped there: see `_lowerings/updates.py`.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence

import torch
from torch._guards import TracingContext
from torch._inductor.fx_passes import reinplace
from torch._inductor.fx_utils import get_node_storage
from torch.fx import Graph, Node
from torch.utils._pytree import tree_leaves

from lanewise.torch._graphs import hidden, is_view, reads_data

aten = torch.ops.aten

MAY_REUSE_ITS_INPUT = "lanewise_may_reuse_its_input"
_VIEWS_OF_INPUTS = "lanewise_views_of_inputs"
_ASSIGNMENT = reinplace._generalized_scatter
_UPDATES = (_ASSIGNMENT, aten.index_put.default, aten._unsafe_index_put.default)


def note_views_of_inputs(graph: Graph) -> list[int]:
    """Marks and gives the positions of a forward graph's outputs that the program returns as views of its inputs."""
    context = TracingContext.try_get()
    if context is None or (metadata := context.fw_metadata) is None:
        return []
    first = len(metadata.tokens) + metadata.num_mutated_inp_runtime_indices
    kinds = enumerate((output.output_type.name for output in metadata.output_info), first)
    positions = [position for position, kind in kinds if kind in ("alias_of_input", "is_input")]
    graph.output_node().meta[_VIEWS_OF_INPUTS] = positions
    return positions


def plan_updates(plan_the_rest: Callable[..., None], graph: Graph, **keywords: object) -> None:
    """`plan_the_rest` is Inductor's pass, which is left the custom and collective operators."""
    updates = [node for node in graph.nodes if node.target in _UPDATES]
    # A foreach operator needs no help: it fuses with the copy back to its input, where that is right.
    foreach = [node for node in graph.nodes if node.target in reinplace.inplaceable_foreach_ops]
    # Inductor would let a custom operator overwrite what it reads through another operand.
    entangled = [node for node in graph.nodes if _reads_what_it_updates(node)]
    with hidden([*updates, *foreach, *entangled]):
        plan_the_rest(graph, **keywords)
    if not updates:
        return
    uses = _Uses(graph)
    for node in [node for node in updates if uses.allow_in_place(node)]:
        if node.target is not _ASSIGNMENT:
            node.meta[MAY_REUSE_ITS_INPUT] = True
            continue
        with graph.inserting_before(node):
            copy = reinplace.graph_call_function(graph, aten.clone.default, node.args[0])
        copy.meta[MAY_REUSE_ITS_INPUT] = True
        node.update_arg(0, copy)
        node.target = reinplace._inplace_generalized_scatter


def _reads_what_it_updates(node: Node) -> bool:
    if node.target is not torch.ops.higher_order.auto_functionalized_v2:
        return False
    operands = dict(node.kwargs)
    updated, others = (
        {get_node_storage(x) for x in tree_leaves(part) if isinstance(x, Node)} - {None}
        for part in (operands.pop("_all_bases"), operands)
    )
    return not updated.isdisjoint(others)


class _Uses:
    """Who uses each tensor of a functional graph, or a view of it."""

    def __init__(self, graph: Graph) -> None:
        self._position = {node: position for position, node in enumerate(graph.nodes)}
        self._views: dict[int | None, list[Node]] = defaultdict(list)
        for node in graph.nodes:
            self._views[get_node_storage(node)].append(node)
        # For each input, and each result that may take its memory, the copy that ends the graph by overwriting it.
        self._write_backs = {
            get_node_storage(target): node
            for node in graph.find_nodes(op="call_function", target=aten.copy_.default)
            if isinstance(target := node.args[0], Node) and target.op == "placeholder"
        }

    def allow_in_place(self, update: Node) -> bool:
        """To be asked in the graph's order."""
        target = update.args[0]
        assert isinstance(target, Node)
        storage = get_node_storage(target)
        if storage is None:
            return False
        readers = self._readers_after(target, update)
        if (write_back := self._write_backs.get(storage)) is None:
            is_temporary = not any(view.op in ("placeholder", "get_attr") for view in self._views[storage])
            return is_temporary and not readers and _pays(update)
        is_needed = any(self._position[reader] < self._position[write_back] for reader in readers)
        if is_needed or self._outlives(update, write_back):
            return False
        self._write_backs[get_node_storage(update)] = write_back
        return True

    def _readers_after(self, value: Node, point: Node) -> Sequence[Node]:
        users = (user for view in self._views[get_node_storage(value)] for user in view.users if not is_view(user))
        return [user for user in users if self._position[user] > self._position[point] and reads_data(user)]

    def _outlives(self, result: Node, write_back: Node) -> bool:
        """Whether `result` must stay apart from the input, as a tensor that the program still has after the call."""
        storage = get_node_storage(result)
        # Inductor may have let a custom operator's result take this memory.
        if any(isinstance(user.target, torch._ops.HigherOrderOperator) for user in self._readers_after(result, result)):
            return True
        source = write_back.args[1]
        is_written_back = isinstance(source, Node) and get_node_storage(source) == storage
        for user in self._readers_after(result, write_back):
            if user.op != "output" or not is_written_back:
                return True
            outputs = enumerate(tree_leaves(user.args))
            positions = {i for i, output in outputs if isinstance(output, Node) and get_node_storage(output) == storage}
            if not positions <= set(user.meta.get(_VIEWS_OF_INPUTS, ())):
                return True
        return False


def _pays(update: Node) -> bool:
    """Out of place, an assignment is a masked pass over all of the tensor. One such pass fuses well; a run does not."""
    target = update.args[0]
    follows_one = isinstance(target, Node) and target.target in _UPDATES
    precedes_one = any(user.target in _UPDATES and user.args[0] is update for user in update.users)
    return update.target is not _ASSIGNMENT or follows_one or precedes_one or reinplace.should_reinplace_scatter(update)
