"""`lanewise.torch.export`: traces a module with its weights as constants, and saves the graph as a program."""

import contextlib
import copy
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch._dynamo.exc import UserError
from torch._guards import TracingContext, tracing
from torch._inductor.exc import InductorError
from torch._inductor.virtualized import V
from torch._subclasses import FakeTensorMode
from torch.export import ExportedProgram
from torch.fx.experimental import _config as shape_config
from torch.utils import _pytree as pytree

from lanewise import _native
from lanewise._errors import UsageError
from lanewise._options import native_options
from lanewise._program import Program, load
from lanewise.torch._context import taker_of_lines
from lanewise.torch._export_sizes import Sizes
from lanewise.torch._exported_text import ExportedText
from lanewise.torch._inductor import compile_graph
from lanewise.torch._recurrent_layers import WholeRecurrentLayers, keep_layers_whole
from lanewise.torch._settings import split_options

_SETTINGS = {
    "products": "generated",
    "freezing": True,
    "freezing_discard_parameters": False,
    # The program is taken from the wrapper as it is written, which a cached graph's is not.
    "fx_graph_cache": False,
    "fx_graph_remote_cache": False,
}


def export(
    module: torch.nn.Module | ExportedProgram,
    arguments: Sequence[Any] | Mapping[str, Any] | None,
    folder: str | os.PathLike[str] | None,
    dynamic_shapes: Any,
    target: str,
    name: str,
) -> None:
    if not isinstance(folder, str | os.PathLike):
        raise UsageError(f"the folder must be a path, not {folder!r}")
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
        raise UsageError(f"the name must be a C identifier that starts with a letter, not {name!r}")
    native = native_options({"target": target})
    _native.require_destination(folder)
    with torch.inference_mode(False), torch.no_grad():
        with WholeRecurrentLayers():
            exported = _exported(module, arguments, dynamic_shapes)
        graph, placeholders = _flattened(exported)
        with _size_oblivious(), _without_libraries():
            sizes = Sizes(exported, placeholders)
            program = _lower(graph, sizes, target, name)
        reference = module if isinstance(module, torch.nn.Module) else exported.module()
        text = program.text(not_one=sizes.not_one(reference, lambda: _compiled(program)))
    _native.save_program(text, dict(program.constants), folder, native)


def _compiled(program: ExportedText) -> Program:
    with tempfile.TemporaryDirectory() as folder:
        _native.save_program(program.text(not_one=()), dict(program.constants), folder, native_options({}))
        return load(folder, threads=1)


@contextlib.contextmanager
def _without_libraries() -> Iterator[None]:
    """PyTorch would trace an LSTM as one call, and guard on the batch to choose a convolution's library."""
    unchanged = dict.fromkeys(("deterministic", "allow_tf32", "fp32_precision"))
    with torch.backends.mkldnn.flags(enabled=False, **unchanged), torch.backends.nnpack.flags(enabled=False):
        yield


def _size_oblivious() -> Any:
    """In this context, PyTorch does not take dynamic sizes to be 2 or more."""
    return shape_config.patch(backed_size_oblivious=True)  # type: ignore[attr-defined]


def _exported(module: object, arguments: object, dynamic_shapes: Any) -> ExportedProgram:
    is_exported = isinstance(module, ExportedProgram)
    if not isinstance(arguments, tuple | list | Mapping) and not (is_exported and arguments is None):
        raise UsageError(f"the arguments must be a tuple, or a dict by name, not {type(arguments).__name__}")
    example = ((), dict(arguments)) if isinstance(arguments, Mapping) else (tuple(arguments or ()), {})
    if isinstance(module, torch.nn.Module):
        # One tensor in two places would be traced as one input.
        example = pytree.tree_map_only(torch.Tensor, lambda x: x.detach().clone(), example)
        try:
            return torch.export.export(module, *example, dynamic_shapes=dynamic_shapes)
        except (UserError, ValueError):
            # A dynamic size may be 1 in the example.
            with contextlib.suppress(UserError, ValueError), _size_oblivious():
                return torch.export.export(module, *example, dynamic_shapes=dynamic_shapes)
            raise
    if not isinstance(module, ExportedProgram):
        raise UsageError(f"lanewise exports a torch.nn.Module or an ExportedProgram, not {type(module).__name__}")
    if dynamic_shapes is not None:
        raise UsageError("an ExportedProgram has its dynamic shapes already")
    if module.example_inputs is None:
        if arguments is None:
            raise UsageError("this ExportedProgram has no example inputs, so it needs arguments")
        module = copy.copy(module)
        module.example_inputs = example
    return module


def _lower(graph: torch.fx.GraphModule, sizes: Sizes, target: str, name: str) -> ExportedText:
    inputs = sizes.inputs
    mode = FakeTensorMode(shape_env=sizes.environment, allow_non_fake_inputs=True)
    with mode:
        fakes = [torch.empty([sizes.symbolic(extent) for extent in x.shape], dtype=x.dtype) for x in inputs]
    programs: list[ExportedText] = []

    def take(lines: list[Any]) -> None:
        _refuse_other_effects(graph, len(inputs))
        programs.append(ExportedText(name, inputs, sizes.names, lines))

    token = taker_of_lines.set(take)
    try:
        with tracing(TracingContext(mode)), torch._functorch.config.patch(enable_autograd_cache=False):
            compile_graph(graph, fakes, *split_options({**_SETTINGS, "target": target}, "default"))
    except InductorError as error:
        if isinstance(error.inner_exception, UsageError):
            raise error.inner_exception from None
        raise
    finally:
        taker_of_lines.reset(token)
    if not programs:
        operators = ", ".join(sorted({str(node.target) for node in graph.graph.nodes if node.op == "call_function"}))
        raise UsageError(f"lanewise generates nothing for this graph of {operators}")
    return programs[0]


def _flattened(exported: ExportedProgram) -> tuple[torch.fx.GraphModule, list[torch.fx.Node]]:
    """A graph from tensors to new dense tensors, and the exported graph's placeholders for its inputs."""
    module = exported.module()
    placeholders = module.graph.find_nodes(op="placeholder")
    fixed = {node: node.meta["val"] for node in placeholders if not isinstance(node.meta["val"], torch.Tensor)}
    for node, value in fixed.items():
        if isinstance(value, torch.SymInt | torch.SymFloat | torch.SymBool):
            raise UsageError(f"the input '{node.name}' is a dynamic number; pass it as a tensor")
    if unknown := {str(node.target) for node in module.graph.nodes if node.meta.get("unbacked_bindings")}:
        raise UsageError(f"lanewise cannot export sizes or numbers that come from data: {', '.join(sorted(unknown))}")
    keep_layers_whole(module.graph)
    graph = torch.fx.Graph()
    results = [x for x in pytree.tree_leaves(graph.graph_copy(module.graph, dict(fixed))) if x is not None]
    for position, result in enumerate(results):
        value = result.meta.get("val") if isinstance(result, torch.fx.Node) else result
        if value is not None and not isinstance(value, torch.Tensor):
            raise UsageError(f"result {position} is of type {type(value).__name__}, but a program returns only tensors")
    # Lowering would drop these assertions, whereas a check leaves a guard.
    for node in graph.find_nodes(op="call_function", target=torch.ops.aten._assert_scalar.default):
        node.target, node.args = _require, node.args[:1]
    dense: dict[str, Any] = {"memory_format": torch.contiguous_format}
    graph.output(tuple(graph.call_function(torch.ops.aten.clone.default, (x,), dense) for x in results))
    return torch.fx.GraphModule(module, graph), [node for node in placeholders if node not in fixed]


@torch.fx.node.has_side_effect
def _require(condition: bool) -> None:
    torch._check(condition)


def _refuse_other_effects(graph: torch.fx.GraphModule, input_count: int) -> None:
    if len(V.graph.graph_input_names) > input_count:
        state = [*graph.named_parameters(remove_duplicate=False), *graph.named_buffers(remove_duplicate=False)]
        facts = TracingContext.get().fw_metadata
        assert facts is not None
        names = [name for (name, _), fact in zip(state, facts.input_info, strict=False) if fact.mutates_data]
        raise UsageError(
            f"the module updates its own {', '.join(names)}, but a program's weights are constant; "
            "call eval(), or pass that state as an argument"
        )
    if len(V.graph.graph_outputs) != len(graph.graph.output_node().all_input_nodes):
        raise UsageError("lanewise cannot export a graph that changes the shape or strides of an input")
