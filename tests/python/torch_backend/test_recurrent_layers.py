import lanewise
import pytest
import torch
from lanewise.torch import export
from lanewise.torch._recurrent_layers import WholeRecurrentLayers
from torch import nn
from torch.export import Dim
from torch.utils._pytree import tree_leaves

LAYERS = {
    "lstm": lambda: nn.LSTM(5, 19, num_layers=2, bidirectional=True, dropout=0.5),
    "gru": lambda: nn.GRU(5, 16, bidirectional=True),
    "tanh": lambda: nn.RNN(5, 1, bias=False),
    "relu": lambda: nn.RNN(5, 7, nonlinearity="relu").double(),
}


def assert_same(folder, module, *arguments, **tolerance):
    results = lanewise.load(folder)(*tree_leaves(arguments))
    torch.testing.assert_close(list(map(torch.from_dlpack, results)), tree_leaves(module(*arguments)), **tolerance)


def drawn(module, *shape):
    return torch.randn(*shape, dtype=module.weight_hh_l0.dtype)


@pytest.mark.parametrize("name", LAYERS)
def test_one_program_serves_every_length_and_batch(tmp_path, name):
    module = LAYERS[name]().eval()
    export(module, (drawn(module, 9, 6, 5),), tmp_path, ({0: Dim("length"), 1: Dim("batch")},))
    for length, batch in ((9, 6), (1, 1), (40, 13), (2, 1)):
        assert_same(tmp_path, module, drawn(module, length, batch, 5))


@pytest.mark.parametrize("name", LAYERS)
def test_the_operator_gives_eagers_result_where_it_is_folded(name):
    module = LAYERS[name]().eval()
    x = drawn(module, 4, 3, 5)
    with WholeRecurrentLayers(), torch.no_grad():
        ours = module(x)
    torch.testing.assert_close(ours, module(x))


def test_an_exported_program_with_a_given_state_has_one_loop_over_time(tmp_path):
    module = nn.LSTM(8, 32, batch_first=True).eval()
    arguments = torch.randn(2, 30, 8), (torch.randn(1, 2, 32), torch.randn(1, 2, 32))
    export(torch.export.export(module, arguments), folder=tmp_path)
    assert_same(tmp_path, module, *arguments)
    assert (tmp_path / "program.lw").read_text().count("reduce_dot") == 2


def test_sixteen_bit_floats_without_a_batch(tmp_path):
    module, x = nn.GRU(8, 24).eval().bfloat16(), torch.randn(11, 8).bfloat16()
    export(module, (x,), tmp_path)
    assert_same(tmp_path, module, x, atol=0.02, rtol=0.02)


def test_a_projection_is_traced_step_by_step(tmp_path):
    module, x = nn.LSTM(4, 8, proj_size=3).eval(), torch.randn(2, 5, 4)
    export(module, (x,), tmp_path)
    assert_same(tmp_path, module, x)


def test_the_examples_batch_may_be_one(tmp_path):
    module = nn.GRU(4, 8, num_layers=2, batch_first=True, bidirectional=True).eval()
    export(module, (torch.randn(1, 3, 4),), tmp_path, ({0: Dim("batch")},))
    assert_same(tmp_path, module, torch.randn(5, 3, 4))


def test_autocast_keeps_eagers_types(tmp_path):
    class Mixed(nn.GRU):
        def forward(self, x):
            with torch.autocast("cpu", torch.bfloat16):
                return super().forward(x)

    module, x = Mixed(4, 8).eval(), torch.randn(2, 5, 4)
    export(module, (x,), tmp_path)
    assert_same(tmp_path, module, x, atol=0.02, rtol=0.02)
