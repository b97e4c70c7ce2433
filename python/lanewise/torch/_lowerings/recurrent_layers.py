"""A recurrent layer as an ordered loop over time, around a product and the cell's formulas."""

from typing import Any

import sympy
import torch
from torch._inductor import ir
from torch._inductor.virtualized import ops

from lanewise.torch._free_nests import Result, Source, free_nest
from lanewise.torch._loops import Loops
from lanewise.torch._lowerings.images import sum_type, widened
from lanewise.torch._lowerings.registry import lowers
from lanewise.torch._recurrent_layers import CELLS


@lowers(torch.ops.lanewise.recurrent_layer.default)
def _recurrent_layer(
    inputs: ir.TensorBox,
    panels: ir.TensorBox,
    bias: ir.TensorBox | None,
    initial: ir.TensorBox,
    cell: str,
    backward: bool,
) -> Any:
    dtype, wide = inputs.get_dtype(), sum_type(inputs)
    (times, batch, columns), (count, units, width) = inputs.get_size(), panels.get_size()
    parts, gates = range(int(initial.get_size()[0])), [gate * units for gate in range(int(columns // units))]
    of_input, weights, first = map(_source, (inputs, ir.ExternKernel.realize_input(panels), initial))
    biases = [] if bias is None else [_source(bias)]

    def write(loops: Loops) -> None:
        state = [loops.local("state", wide, batch * units) for _ in parts]
        sums = loops.local("sums", wide, batch * count * width)
        with loops.over(b=batch, unit=units) as (b, unit):
            for part in parts:
                state[part][b * units + unit] = first[part, b, unit]
        with loops.in_order("step", times) as step:
            time = times - 1 - step if backward else step
            with loops.over(b=batch, panel=count, column=width) as (b, panel, column):
                with loops.over(term=units) as (term,):
                    total = loops.reduce("reduce_dot", state[0][b * units + term], weights[panel, term, column])
                sums[(b * count + panel) * width + column] = total
            with loops.over(b=batch, unit=units) as (b, unit):
                of_hidden = [
                    sum((each[[gate + unit]] for each in biases), sums[b * count * width + gate + unit])
                    for gate in gates
                ]
                before = [each[b * units + unit] for each in state]
                after = CELLS[cell](ops, [of_input[time, b, gate + unit] for gate in gates], of_hidden, before)
                for part in parts:
                    state[part][b * units + unit] = after[part]
                loops.store(0, [time, b, unit], after[0])
        if loops.needs(1):
            with loops.over(b=batch, unit=units) as (b, unit):
                for part in parts:
                    loops.store(1, [sympy.Integer(part), b, unit], state[part][b * units + unit])

    results = [Result(dtype, [times, batch, units]), Result(dtype, initial.get_size())]
    return free_nest(write, [of_input, weights, first, *biases], results)


def _source(x: ir.IRNode) -> Source:
    return Source(Source.of(x).size, widened(x))
