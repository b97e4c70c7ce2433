"""A fixed sample of PyTorch's own operator tests."""

import pytest
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_flatten, tree_unflatten

OPERATORS = {operator.full_name: operator for operator in op_db}
TOLERANCES = {torch.bfloat16: 3e-2, torch.float16: 4e-3, torch.float32: 2e-5, torch.float64: 1e-7}
SAMPLE = """
    addcdiv:float16 atan2:int32 clamp:uint8 constant_pad_nd:bool copysign:bfloat16 diag_embed:int8 erfinv:float64
    gather:float16 index_add:float32 index_put:int64 isclose:float32 ldexp:float32 lerp:bfloat16 logsumexp:float64
    masked.amin:int32 max.reduction_with_dim:uint8 nansum:float16 nextafter:float32 norm:float64 prod:int8 roll:bool
    nn.functional.avg_pool2d:int64 nn.functional.interpolate.bicubic:float32 nn.functional.group_norm:bfloat16
    nn.functional.nll_loss:float32 nn.functional.unfold:float16 scatter_add:float64 std_mean:float32 tril:int64
    xlogy:bool
"""


def leaves_of(sample):
    return tree_flatten((sample.input, sample.args, sample.kwargs))


@pytest.mark.parametrize("case", SAMPLE.split())
def test_the_largest_sample_matches_eager(check, case):
    name, dtype = case.split(":")
    operator, dtype = OPERATORS[name], getattr(torch, dtype)
    samples = map(leaves_of, operator.sample_inputs("cpu", dtype))
    leaves, tree = max(samples, key=lambda sample: sum(x.numel() for x in sample[0] if torch.is_tensor(x)))

    def function(*tensors):
        given = iter(tensors)
        first, rest, keywords = tree_unflatten([next(given) if torch.is_tensor(x) else x for x in leaves], tree)
        return operator.op(first, *rest, **keywords)

    tolerance = TOLERANCES.get(dtype, 2e-5)
    check(function, *filter(torch.is_tensor, leaves), rtol=tolerance, atol=tolerance)
