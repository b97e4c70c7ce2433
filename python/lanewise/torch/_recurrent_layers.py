"""LSTM, GRU and plain recurrent layers as one operator over all time steps. PyTorch would trace each step anew."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

# Each takes a namespace with `sigmoid`, `tanh` and `relu`, every gate's part from the input and from the hidden state,
# and the state. It gives the next state, which starts with the hidden one.
Cell = Callable[[Any, Sequence[Any], Sequence[Any], Sequence[Any]], Sequence[Any]]


def _lstm(math: Any, inputs: Sequence[Any], hidden: Sequence[Any], state: Sequence[Any]) -> Sequence[Any]:
    admit, forget, candidate, emit = (a + b for a, b in zip(inputs, hidden, strict=True))
    memory = math.sigmoid(forget) * state[1] + math.sigmoid(admit) * math.tanh(candidate)
    return math.sigmoid(emit) * math.tanh(memory), memory


def _gru(math: Any, inputs: Sequence[Any], hidden: Sequence[Any], state: Sequence[Any]) -> Sequence[Any]:
    reset, update = (math.sigmoid(inputs[gate] + hidden[gate]) for gate in (0, 1))
    candidate = math.tanh(inputs[2] + reset * hidden[2])
    return [(state[0] - candidate) * update + candidate]


CELLS: dict[str, Cell] = {
    "lstm": _lstm,
    "gru": _gru,
    "rnn_tanh": lambda math, inputs, hidden, _: [math.tanh(inputs[0] + hidden[0])],
    "rnn_relu": lambda math, inputs, hidden, _: [math.relu(inputs[0] + hidden[0])],
}
_CELL_OF_FUNCTION = {getattr(torch, cell): cell for cell in CELLS}
_CELL_OF_OPERATOR = {getattr(torch.ops.aten, cell).input: cell for cell in CELLS}


@torch.library.custom_op("lanewise::recurrent_layer", mutates_args=(), tags=[torch.Tag.flexible_layout])
def recurrent_layer(
    inputs: Tensor, panels: Tensor, bias: Tensor | None, initial: Tensor, cell: str, backward: bool
) -> tuple[Tensor, Tensor]:
    """Gives the hidden state at each time, and the last state.

    `inputs` are `[time, batch, gate and unit]`, and a state is `[part, batch, unit]`. The hidden state's weights are
    cut into `[panel, term, column]`, with spare columns at the end.
    """
    weights, units = panels.mT.flatten(0, 1)[: inputs.shape[2]], initial.shape[2]
    state: Sequence[Tensor] = initial.unbind()
    hidden = []
    for step in inputs.flip(0) if backward else inputs:
        state = CELLS[cell](torch, step.split(units, 1), F.linear(state[0], weights, bias).split(units, 1), state)
        hidden.append(state[0])
    return torch.stack(hidden[::-1] if backward else hidden), torch.stack(list(state))


@recurrent_layer.register_fake
def _(inputs: Tensor, panels: Tensor, bias: Tensor | None, initial: Tensor, *_: object) -> tuple[Tensor, Tensor]:
    return inputs.new_empty((*inputs.shape[:2], initial.shape[2])), initial.new_empty(initial.shape)


class WholeRecurrentLayers(TorchFunctionMode):
    """For tracing a module, whose number of time steps can then be dynamic."""

    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        if function in _CELL_OF_FUNCTION and not keywords and _is_plain(arguments):
            return _stack_of_layers(_CELL_OF_FUNCTION[function], *arguments)
        return function(*arguments, **(keywords or {}))


def keep_layers_whole(graph: torch.fx.Graph) -> None:
    """For a graph that was traced without that mode."""
    for node in graph.nodes:
        if node.target in _CELL_OF_OPERATOR and _is_plain(torch.fx.map_arg(node.args, lambda x: x.meta["val"])):
            node.target, node.args = _stack_of_layers, (_CELL_OF_OPERATOR[node.target], *node.args)


def _is_plain(arguments: Any) -> bool:
    """Not a packed sequence, nor with a projection, dropout or mixed types."""
    if len(arguments) != 9 or not isinstance(arguments[3], bool) or torch.is_autocast_enabled("cpu"):
        return False
    _, state, _, _, _, dropout, is_training, _, _ = arguments
    has_projection = not isinstance(state, Tensor) and state[0].shape[-1] != state[1].shape[-1]
    return not has_projection and not (dropout and is_training)


def _stack_of_layers(
    cell: str, x: Tensor, state: Tensor | Sequence[Tensor], parameters: Sequence[Tensor], *settings: Any
) -> tuple[Tensor, ...]:
    """Takes the cell's name, and then the arguments of `torch.lstm` and its like."""
    has_biases, layers, _, _, is_bidirectional, is_batch_first = settings
    initial = torch.stack([state] if isinstance(state, Tensor) else list(state), 1)
    time = int(is_batch_first)
    remaining = iter(parameters)
    last: list[Tensor] = []
    for _ in range(layers):
        directions = []
        for backward in (False, True) if is_bidirectional else (False,):
            of_input, of_hidden = next(remaining), next(remaining)
            input_bias, hidden_bias = (next(remaining), next(remaining)) if has_biases else (None, None)
            inputs = F.linear(x, of_input, input_bias).movedim(time, 0)
            hidden, final = recurrent_layer(
                inputs, of_hidden[..., None], hidden_bias, initial[len(last)], cell, backward
            )
            directions.append(hidden.movedim(0, time))
            last.append(final)
        x = torch.cat(directions, 2)
    return x, *torch.stack(last, 1).unbind()
