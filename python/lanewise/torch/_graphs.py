"""Helpers for FX graphs."""

import contextlib
import functools
from collections.abc import Iterable, Iterator

import torch


def all_nodes(module: torch.fx.GraphModule) -> Iterator[torch.fx.Node]:
    """Those of its branches and loop bodies too."""
    for part in module.modules():
        if isinstance(part, torch.fx.GraphModule):
            yield from part.graph.nodes


@contextlib.contextmanager
def hidden(nodes: Iterable[torch.fx.Node]) -> Iterator[None]:
    """Keeps a pass of Inductor's from recognising these calls."""
    targets = {node: node.target for node in nodes}
    for node, target in targets.items():
        assert callable(target)
        node.target = functools.partial(target)
    try:
        yield
    finally:
        for node, target in targets.items():
            node.target = target
