"""Finds the layers that run with a depthwise one by rows, so that no image between them leaves the cache."""

from collections.abc import Mapping

import torch
from torch.fx import Node

from lanewise.torch._convolution_rule import Convolution, Method
from lanewise.torch._fixed_nests import NestGroup
from lanewise.torch._graphs import is_pointwise

aten = torch.ops.aten

# Each layer with a window makes every strip of rows compute more of them twice.
_MOST_LAYERS = 3
_MOST_STEPS_BETWEEN = 24
# A smaller image stays in L2 as it is, and shorter rows would cut the register tiles badly.
_LEAST_BYTES = 384 << 10
_LEAST_WIDTH = 24
_KEEP_ROWS = (aten.constant_pad_nd.default, aten.clone.default, torch.ops.prims.convert_element_type.default)


def chains_of(layers: Mapping[Node, tuple[Convolution, Method]]) -> dict[Node, NestGroup]:
    """The nests that each chained layer shares with the others. `layers` are in the order of the graph."""
    chains: dict[Node, NestGroup] = {}
    for node, (layer, method) in layers.items():
        reader = _sole_reader(node)
        if reader is None or reader not in layers or reader in chains:
            continue
        nests = chains.get(node) or NestGroup(keeps_rows=True)
        has_room = sum(each is nests for each in chains.values()) < _MOST_LAYERS
        if has_room and layers[reader][1] is method and _share_rows(layer, layers[reader][0], method):
            chains[node] = chains[reader] = nests
    return chains


def _share_rows(first: Convolution, second: Convolution, method: Method) -> bool:
    if first.is_transposed or second.is_transposed or len(first.result) < 2:
        return False
    # A planar row holds one channel, which only a depthwise layer can do with.
    suits = all if method is Method.PLANAR else any
    image_bytes = first.result_elements // first.batch * first.dtype.itemsize
    is_large = image_bytes >= _LEAST_BYTES and second.result[-1] >= _LEAST_WIDTH
    return is_large and suits((first.is_depthwise, second.is_depthwise))


def _sole_reader(node: Node) -> Node | None:
    """The one operator that the result reaches, past element-wise ones and pads."""
    readers: set[Node] = set()
    between: set[Node] = set()
    pending = [node]
    while pending and len(between) <= _MOST_STEPS_BETWEEN:
        for user in pending.pop().users:
            if not is_pointwise(user) and user.target not in _KEEP_ROWS:
                readers.add(user)
            elif user not in between:
                between.add(user)
                pending.append(user)
    return readers.pop() if len(readers) == 1 and not pending else None
