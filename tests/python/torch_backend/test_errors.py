"""What eager refuses at run time is refused here too."""

import pytest
import torch
import torch.nn.functional as F


@pytest.mark.parametrize(
    "function",
    [
        pytest.param(lambda x, i: x.index_select(0, i) * 2, id="index_select"),
        pytest.param(lambda x, i: x.index_add(0, i, x[:2]), id="index_add"),
        pytest.param(lambda x, i: x.clone().index_copy_(1, i, x[:, :2]), id="index_copy"),
        pytest.param(lambda x, i: torch.zeros(2, 19).scatter(1, i[:, None], 2.0), id="scatter_on_a_constant"),
        pytest.param(lambda x, i: x[:2].repeat_interleave(i, 0, output_size=2), id="repeat_interleave"),
        pytest.param(lambda x, i: F.binary_cross_entropy(i.float(), x[0, :2].sigmoid()), id="probability"),
        pytest.param(lambda x, i: torch.bernoulli(i.float()), id="bernoulli"),
        pytest.param(lambda x, i: torch.normal(x[0, :2], i - 1.0), id="normal"),
        pytest.param(lambda x, i: F.max_unpool1d(x[:2, :1], i[:, None], 2), id="max_unpool"),
        pytest.param(lambda x, i: x[i[1].item() * 40 - 40] * 2, id="select"),
    ],
)
def test_a_negative_number_raises_where_eager_takes_none(function):
    x, good, bad = torch.randn(5, 19), torch.tensor([1, 1]), torch.tensor([1, -1])
    with torch._dynamo.config.patch(capture_scalar_outputs=True):
        compiled = torch.compile(function, backend="lanewise", fullgraph=True)
        x[1] = x[0]
        x[:, 1] = x[:, 0]
        torch.testing.assert_close(compiled(x, good), function(x, good))
        for run in (function, compiled):
            with pytest.raises((RuntimeError, IndexError)):
                run(x, bad)


@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda x: x**-1, "negative integer powers"), (lambda x: x.clamp_min(300), "range|overflow")],
)
def test_a_constant_that_eager_refuses_is_refused(function, message):
    for run in (function, torch.compile(function, backend="lanewise")):
        with pytest.raises(RuntimeError, match=message):
            run(torch.ones(3, dtype=torch.int8))


def test_a_fill_that_overflows_its_type_raises():
    x = torch.randn(19, dtype=torch.float16)
    fill = torch.compile(lambda x, value: x.masked_fill(x > 0, value), backend="lanewise", dynamic=False)
    torch.testing.assert_close(fill(x, -torch.inf), x.masked_fill(x > 0, -torch.inf))
    with pytest.raises(RuntimeError, match="without overflow"):
        fill(x, -1e9)
