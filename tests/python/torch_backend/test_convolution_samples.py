"""PyTorch's own samples of convolutions, forward and backward. With `LANEWISE_TEST_COUNT` set, all of them."""

import functools
import os

import pytest
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.common_modules import module_db

pytestmark = pytest.mark.usefixtures("no_library_convolutions")

IS_LONG = "LANEWISE_TEST_COUNT" in os.environ
OPERATORS = {each.name: each for each in op_db if each.name.startswith("nn.functional.conv")}
MODULES = {each.name: each for each in module_db if each.name.startswith("nn.Conv")}


def assert_like_float64(calls):
    """Each call is a function and its tensors. One graph holds them all."""

    def run_all(operands):
        return [function(*tensors) for (function, _), tensors in zip(calls, operands, strict=True)]

    def results_and_gradients(run, dtype):
        operands = [[x.detach().to(dtype).requires_grad_() for x in tensors] for _, tensors in calls]
        results = run(operands)
        slopes = [torch.arange(y.numel()).sin().view(y.shape).to(dtype) for y in results]
        return [*results, *torch.autograd.grad(results, [x for tensors in operands for x in tensors], slopes)]

    compiled = torch.compile(run_all, backend="lanewise", fullgraph=True, options={"products": "generated"})
    ours, exact = results_and_gradients(compiled, torch.float32), results_and_gradients(run_all, torch.float64)
    for result, right in zip(ours, exact, strict=True):
        torch.testing.assert_close(result.double(), right, rtol=0, atol=1e-5 * (1 + right.abs().max().item()))


@pytest.mark.parametrize("name", OPERATORS if IS_LONG else ["nn.functional.conv1d", "nn.functional.conv_transpose2d"])
def test_opinfo_samples(name):
    operator = OPERATORS[name]
    calls = [
        (functools.partial(operator.op, **sample.kwargs), [x for x in (sample.input, *sample.args) if x is not None])
        for sample in operator.sample_inputs("cpu", torch.float32)
    ]
    assert_like_float64(calls if IS_LONG else calls[1::4])


@pytest.mark.parametrize("name", MODULES if IS_LONG else ["nn.Conv3d"])
def test_moduleinfo_samples(name):
    def call_of(sample):
        layer = MODULES[name].module_cls(*sample.constructor_input.args, **sample.constructor_input.kwargs)
        names, parameters = zip(*layer.named_parameters(), strict=True)

        def function(x, *values):
            return torch.func.functional_call(layer, dict(zip(names, values, strict=True)), x)

        return function, [*sample.forward_input.args, *parameters]

    samples = MODULES[name].module_inputs_func(MODULES[name], "cpu", torch.float32, requires_grad=False, training=True)
    assert_like_float64([call_of(sample) for sample in (samples if IS_LONG else samples[-2:])])
