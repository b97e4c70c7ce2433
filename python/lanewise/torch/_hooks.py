"""All that lanewise adds to Inductor's tables. Outside lanewise's own graphs, each hook defers to what it replaced."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, cast

from torch._functorch._aot_autograd import graph_compile
from torch._higher_order_ops.scan import ScanAutogradImpl
from torch._inductor import freezing
from torch._inductor.codegen import common
from torch._inductor.constant_folding import ConstantFolder
from torch._inductor.fx_passes import binary_folding, joint_graph, post_grad, reinplace
from torch._inductor.graph import GraphLowering
from torch._inductor.index_propagation import IndexPropagation
from torch._inductor.lowering import user_lowerings
from torch._inductor.scheduler import Scheduler

from lanewise.torch._aliases import mark_all_names_mutated, order_updates_after_views
from lanewise.torch._context import is_active, is_exporting, kernel_options
from lanewise.torch._fallbacks import lower_with_fallbacks
from lanewise.torch._freezing import is_never_folded, prepare_weights
from lanewise.torch._in_place import plan_updates
from lanewise.torch._input_views import return_true_views
from lanewise.torch._lowerings import LOWERINGS
from lanewise.torch._lowerings.attention import lower_attention
from lanewise.torch._lowerings.convolutions import lower_in_one_layout
from lanewise.torch._lowerings.packed_convolutions import pack_convolutions
from lanewise.torch._lowerings.recurrences import keep_pointwise_scans, separate_saved_values
from lanewise.torch._propagation import propagate_exactly
from lanewise.torch._rewrites import (
    is_in_a_gradient,
    is_lossless_cast,
    remove_copies,
    remove_no_ops,
    stays_in_the_graph,
)
from lanewise.torch._scheduling import Scheduling
from lanewise.torch._wrapper import Wrapper


class _CpuCodegen:
    def __init__(self, theirs: common.DeviceCodegen) -> None:
        self._theirs = theirs
        self._ours = dataclasses.replace(theirs, scheduling=Scheduling, wrapper_codegen=Wrapper)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ours if is_active() else self._theirs, name)


def install_hooks() -> None:
    common.init_backend_registration()
    # Another extension may have registered a CPU backend since the last time.
    if isinstance(current := common.device_codegens["cpu"], common.DeviceCodegen):
        common.device_codegens["cpu"] = cast(common.DeviceCodegen, _CpuCodegen(current))
    _install_once()


@functools.cache
def _install_once() -> None:
    _add_lowerings()
    # That pass needs each size as an input of the graph, which only Dynamo provides.
    _wrap(graph_compile, "tensorify_python_scalars", lambda theirs, *rest: is_exporting() or theirs(*rest))
    _wrap(joint_graph, "remove_no_ops", remove_no_ops)
    _wrap(post_grad, "remove_noop_ops", remove_copies)
    _wrap(post_grad, "decompose_scan_to_while_loop", keep_pointwise_scans)
    _wrap(ScanAutogradImpl, "_optimize_forward_intermediates", separate_saved_values)
    _wrap(reinplace, "reinplace_inplaceable_ops_core", plan_updates)
    _wrap(GraphLowering, "run", lower_attention)
    _wrap(GraphLowering, "run", lower_with_fallbacks)
    _wrap(GraphLowering, "run", return_true_views)
    _wrap(GraphLowering, "run", lower_in_one_layout)
    _wrap(GraphLowering, "mark_buffer_mutated", mark_all_names_mutated)
    _wrap(Scheduler, "compute_dependencies", order_updates_after_views)
    _wrap(IndexPropagation, "propagate_sympy", propagate_exactly)
    _wrap(freezing, "freezing_passes", prepare_weights)
    _wrap(binary_folding, "recover_original_precision_folded_computation_ops", pack_convolutions)
    _wrap(ConstantFolder, "is_impure", is_never_folded)
    _restrict(joint_graph.pointless_convert, is_lossless_cast)
    _restrict(joint_graph.scatter_upon_const_tensor, is_in_a_gradient)
    for rewrite in (post_grad.splitwithsizes_cat_replace, post_grad.cat_splitwithsizes_replace):
        _restrict(rewrite, stays_in_the_graph)
    # Inductor gives a scaled softmax three reductions for one, in case `x * scale - max` becomes a fused operation.
    for scaled_softmax in (joint_graph.mul_softmax_pattern, joint_graph.div_softmax_pattern):
        _restrict(scaled_softmax, lambda _: bool(kernel_options().get("contract")))


def _wrap(owner: object, name: str, ours: Callable[..., Any]) -> None:
    """`ours` gets Inductor's function ahead of the arguments."""
    theirs = getattr(owner, name)

    @functools.wraps(theirs)
    def call(*arguments: Any, **keywords: Any) -> Any:
        return ours(theirs, *arguments, **keywords) if is_active() else theirs(*arguments, **keywords)

    setattr(owner, name, call)


def _restrict(rewrite: Callable[..., Any], allows: Callable[[Any], bool]) -> None:
    """Adds a condition to one of Inductor's patterns."""

    def hook(check: Callable[[Any], bool]) -> Callable[[Any], bool]:
        return lambda match: (not is_active() or allows(match)) and check(match)

    for patterns in (*joint_graph.pass_patterns, *post_grad.pass_patterns):
        for entries in patterns.patterns.values():
            for entry in entries:
                if getattr(entry, "handler", None) is rewrite:
                    entry.extra_check = hook(entry.extra_check)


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
