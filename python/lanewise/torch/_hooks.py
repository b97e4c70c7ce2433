"""All that lanewise adds to Inductor's tables. Outside lanewise's own graphs, each hook defers to what it replaced."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, cast

import torch
from torch._inductor.codegen import common
from torch._inductor.fx_passes import joint_graph, reinplace
from torch._inductor.fx_utils import get_node_storage
from torch._inductor.lowering import user_lowerings

from lanewise.torch._context import is_active, kernel_options
from lanewise.torch._lowerings import LOWERINGS
from lanewise.torch._scheduling import Scheduling

_IN_A_RUN = "lanewise_in_a_run"


class _CpuCodegen:
    def __init__(self, theirs: common.DeviceCodegen) -> None:
        self._theirs = theirs
        self._ours = dataclasses.replace(theirs, scheduling=Scheduling)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ours if is_active() else self._theirs, name)


def install_hooks() -> None:
    common.init_backend_registration()
    # Another extension may have registered a CPU backend since the last time.
    if isinstance(current := common.device_codegens["cpu"], common.DeviceCodegen):
        common.device_codegens["cpu"] = cast(common.DeviceCodegen, _CpuCodegen(current))
    _add_lowerings()
    _keep_softmax_simple()
    _assign_slices_in_place()


@functools.cache
def _add_lowerings() -> None:
    """A user's lowering that gives None leaves the operator to Inductor's own."""

    def hook(ours: Callable[..., Any], theirs: Callable[..., Any] | None) -> Callable[..., Any]:
        def lower(*arguments: Any, **keywords: Any) -> Any:
            if theirs is not None:
                return theirs(*arguments, **keywords)
            return ours(*arguments, **keywords) if is_active() else None

        return lower

    for operator, ours in LOWERINGS.items():
        user_lowerings[operator] = hook(ours, user_lowerings.get(operator))


@functools.cache
def _keep_softmax_simple() -> None:
    """Inductor gives a scaled softmax three reductions for one, in case `x * scale - max` becomes a fused operation."""

    def hook(check: Callable[[Any], bool]) -> Callable[[Any], bool]:
        return lambda match: (not is_active() or bool(kernel_options().get("contract"))) and check(match)

    rewrites = (joint_graph.mul_softmax_pattern, joint_graph.div_softmax_pattern)
    for patterns in joint_graph.pass_patterns:
        for entries in patterns.patterns.values():
            for entry in entries:
                if getattr(entry, "handler", None) in rewrites:
                    entry.extra_check = hook(entry.extra_check)


@functools.cache
def _assign_slices_in_place() -> None:
    """In a run of assignments to slices of one tensor, Inductor makes each a masked pass over all of the tensor."""
    assignment = reinplace._generalized_scatter
    theirs = reinplace.inplaceable_ops[assignment]

    def is_in_a_run(node: torch.fx.Node) -> bool:
        target, source, _ = node.args
        # Marked ahead, since an assignment that has been put in place no longer stands before the next one.
        for user in node.users:
            if user.target is assignment and user.args[0] is node:
                node.meta[_IN_A_RUN] = user.meta[_IN_A_RUN] = True
        if not isinstance(target, torch.fx.Node) or not isinstance(source, torch.fx.Node):
            return False
        return _IN_A_RUN in node.meta and get_node_storage(source) != get_node_storage(target)

    reinplace.inplaceable_ops[assignment] = dataclasses.replace(
        theirs, extra_check=lambda node: (is_active() and is_in_a_run(node)) or theirs.extra_check(node)
    )
