import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import lanewise
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from lanewise.torch import export
from torch import nn
from torch.export import Dim


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x, y=None):
        return self.function(x) if y is None else self.function(x, y)


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(50, 16)
        self.norm = nn.LayerNorm(16)
        self.predict = nn.Linear(16, 8)

    def forward(self, ids, weights):
        return self.predict((self.norm(self.embed(ids)) * weights[..., None]).mean(1))


def inputs(batch, length):
    return torch.randint(50, (batch, length)), torch.rand(batch, length)


def assert_same(results, expected, **tolerance):
    results = tuple(map(torch.from_dlpack, results)) if isinstance(results, tuple) else torch.from_dlpack(results)
    torch.testing.assert_close(results, expected, **tolerance)


def command(*words):
    return subprocess.run([sys.executable, "-m", "lanewise", *map(str, words)], capture_output=True, text=True)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    module, folder = Encoder().eval().requires_grad_(False), tmp_path_factory.mktemp("encoder")
    axes = {0: Dim("batch"), 1: Dim("length", max=64)}
    export(module, inputs(3, 10), folder, dynamic_shapes=(axes, axes), name="encoder")
    return module, folder


@pytest.mark.parametrize("shape", [(3, 10), (1, 1), (1, 64), (40, 7)])
def test_dynamic_sizes_give_eagers_results(encoder, shape):
    module, folder = encoder
    ids, weights = inputs(*shape)
    program = lanewise.load(folder)
    assert isinstance(program(ids.numpy(), weights.numpy()), np.ndarray)
    assert_same(program(ids.numpy(), weights.numpy()), module(ids, weights))
    assert_same(program(weights=weights.T.contiguous().T, ids=ids), module(ids, weights))


def test_threads_call_at_once_with_different_sizes(encoder):
    module, folder = encoder
    program, calls = lanewise.load(folder, threads=2), [inputs(1 + i % 9, 1 + i % 31) for i in range(200)]
    with ThreadPoolExecutor(4) as pool:
        for call, result in zip(calls, pool.map(lambda call: program(*call), calls), strict=True):
            assert_same(result, module(*call))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda ids, weights: (ids,), "'weights' is not given"),
        (lambda ids, weights: (ids, weights, ids), "takes 2 inputs"),
        (lambda ids, weights: (ids.int(), weights), r"program 'encoder': 'ids' must be i64\[batch, length\]"),
        (lambda ids, weights: (ids, weights[:2]), r"'weights' must be .* but is f32\[2, 10\]"),
        (lambda ids, weights: (ids[0], weights), r"but is i64\[10\]"),
        (lambda ids, weights: (ids.tolist(), weights), "neither DLPack"),
        (lambda ids, weights: inputs(1, 65), "length must be at most 64"),
        (lambda ids, weights: inputs(0, 5), "batch must be at least 1"),
    ],
)
def test_wrong_inputs_are_refused_also_after_a_right_call(encoder, change, message):
    program, right = lanewise.load(encoder[1]), inputs(3, 10)
    program(*right)
    with pytest.raises(lanewise.UsageError, match=message):
        program(*change(*right))


def test_an_index_out_of_range_is_an_error(encoder):
    ids, weights = inputs(3, 10)
    with pytest.raises(lanewise.RunError, match="index"):
        lanewise.load(encoder[1])(ids + 50, weights)


def test_loading_needs_neither_pytorch_nor_the_folder_and_memory_stays_flat(encoder, tmp_path):
    script = """if True:
        import resource, shutil, sys, lanewise, numpy as np
        program = lanewise.load(sys.argv[1], threads=1)
        shutil.rmtree(sys.argv[1])
        def resident_after(calls):
            for call in range(calls):
                program(np.ones((64, 1 + call % 2), np.int64), np.ones((64, 1 + call % 2), np.float32))
            return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()
        assert -resident_after(200) + resident_after(10_000) < 1 << 20
        assert "torch" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script, shutil.copytree(encoder[1], tmp_path / "copy")], check=True)


def test_the_commands_take_the_folder(encoder, tmp_path):
    module, folder = encoder
    ids, weights = inputs(2, 5)
    np.save(tmp_path / "ids.npy", ids)
    np.save(tmp_path / "weights.npy", weights)
    given = [f"--arg={name}={tmp_path / name}.npy" for name in ("ids", "weights")]
    assert command("run", folder, *given, f"--save=output={tmp_path}/y.npy").returncode == 0
    assert_same(np.load(tmp_path / "y.npy"), module(ids, weights))

    times = json.loads(command("bench", folder, "--json", "--time", 0.001).stdout)
    assert times["kernels"]
    for name in ("run", "explain"):
        table = command(name, folder).stdout.partition("program encoder:")[2]
        assert all(kernel["kernel"] in table for kernel in times["kernels"])


def test_a_c_program_needs_only_libc(encoder, tmp_path):
    module, folder = encoder
    client = Path(__file__).with_name("export_client.c")
    flags = ["-std=c99", "-Wall", "-Werror", f"-I{folder}"]
    subprocess.run(["cc", *flags, client, folder / "program.o", "-o", tmp_path / "client"], check=True)
    lines = subprocess.check_output([tmp_path / "client", folder / "weights.safetensors"], text=True).splitlines()
    expected = module(torch.tensor([[1, 2, 3]]), torch.tensor([[1.0, 0.5, 2.0]]))
    torch.testing.assert_close(torch.tensor([list(map(float, lines[0].split()))]), expected)
    assert lines[1:3] == [
        "3 program 'encoder': 'ids' must be i64[1, 3], but is i32[1, 3]",
        "3 program 'encoder': 'output' must be f32[2, 8], but is f32[1, 8]",
    ]
    assert "length must be at most 64" in lines[3]
    assert lines[4:] == [
        "3 program 'encoder': the weights are cut off",
        "3 program 'encoder': the weights belong to another program",
    ]


def test_an_object_refuses_a_cpu_that_lacks_its_target(encoder, tmp_path):
    folder, client = encoder[1], Path(__file__).with_name("export_client.c")
    if not shutil.which("qemu-x86_64"):
        pytest.skip("it needs qemu-x86_64, which stands in for an older CPU")
    assert command("emit", folder, "--format=object", "--target=avx2", "-o", tmp_path / "avx2.o").returncode == 0
    subprocess.run(["cc", f"-I{folder}", client, tmp_path / "avx2.o", "-o", tmp_path / "client"], check=True)
    words = ["qemu-x86_64", "-cpu", "Nehalem", tmp_path / "client", folder / "weights.safetensors"]
    assert subprocess.run(words, capture_output=True, text=True).stdout.startswith("6 program 'encoder'")


def test_results_that_are_views_inputs_or_twins_get_arrays_of_their_own(tmp_path):
    def function(x, y):
        y.add_(1)
        z = x.exp()
        whole = torch.cat([z, x * 2])
        return z, z, z.T, x, whole[1:], y, z.sum(), z.bfloat16(), x.view(torch.int32)

    export(Function(function), (torch.randn(3, 4), torch.zeros(())), tmp_path, ({0: Dim.DYNAMIC}, None), "sse4.2")
    x, ours, theirs = torch.randn(5, 4), torch.ones(()), torch.ones(())
    results = lanewise.load(tmp_path)(x, ours)
    assert_same(results, function(x, theirs))
    assert ours == 2
    assert not np.shares_memory(results[0], results[1])


@pytest.mark.parametrize(
    "function",
    [lambda x: x + 1 if x.shape[0] == 1 else x * 2, lambda x: x.squeeze(0).sum(0)],
    ids=["branch", "squeeze"],
)
def test_a_size_of_one_is_refused_where_the_trace_does_not_hold(function, tmp_path):
    x = torch.randn(3, 4)
    export(Function(function), (x,), tmp_path, ({0: Dim("batch")},))
    program = lanewise.load(tmp_path)
    assert_same(program(x[:2]), function(x[:2]))
    with pytest.raises(lanewise.UsageError, match="where batch is 1"):
        program(x[:1])


def test_a_plain_example_hides_no_branch_for_a_size_of_one(tmp_path):
    module = Function(lambda x, mask: x.sum(1) if x.shape[0] == 1 else (x * mask).sum(1))
    export(module, (torch.zeros(2, 9), torch.ones(2, 9, dtype=torch.int64)), tmp_path, ({0: Dim("batch")},) * 2)
    with pytest.raises(lanewise.UsageError, match="where batch is 1"):
        lanewise.load(tmp_path)(torch.zeros(1, 9), torch.ones(1, 9, dtype=torch.int64))


def test_choices_of_layouts_and_libraries_limit_no_size(tmp_path):
    module = Function(lambda x: module.head(module.layers(x.mT).mT[:, -1]))
    module.layers = nn.Sequential(nn.Conv1d(8, 16, 3, padding=1), nn.ReLU(), nn.Conv1d(16, 16, 1))
    module.head = nn.Linear(16, 3)
    export(module.requires_grad_(False), (torch.randn(2, 9, 8),), tmp_path, ({0: Dim("batch"), 1: Dim("length")},))
    program = lanewise.load(tmp_path)
    for x in (torch.randn(1, 9, 8), torch.randn(2, 1, 8), torch.randn(1, 1, 8), torch.randn(40, 3, 8)):
        assert_same(program(x), module(x))


def test_an_example_may_have_a_size_of_one(tmp_path):
    export(nn.Softmax(1), (torch.randn(1, 4),), tmp_path, ({0: Dim("batch")},))
    x = torch.randn(5, 4)
    assert_same(lanewise.load(tmp_path)(x), x.softmax(1))


def test_what_torch_compile_leaves_to_the_library_is_generated(tmp_path):
    def function(x):
        pools = F.adaptive_avg_pool2d(x, (3, 2)), *F.adaptive_max_pool2d(x, (3, 2), return_indices=True)
        return *pools, x.flatten(1).topk(50).values, module.lstm(x[:, 0, :2])[0]

    module = Function(function)
    module.lstm = nn.LSTM(17, 4, batch_first=True).requires_grad_(False)
    export(module, (torch.randn(2, 1, 20, 17),), tmp_path, ({0: Dim("batch")},))
    for x in (torch.randn(1, 1, 20, 17), torch.randn(3, 1, 20, 17)):
        assert_same(lanewise.load(tmp_path)(x), function(x))


def test_an_exported_program_keeps_its_guards(tmp_path):
    module = Function(lambda x: x * 2 if x.shape[0] % 2 == 0 else x)
    exported = torch.export.export(module, (torch.randn(4, 3),), dynamic_shapes=({0: Dim.AUTO},))
    torch.export.save(exported, tmp_path / "saved.pt2")
    export(torch.export.load(tmp_path / "saved.pt2"), folder=tmp_path / "program")
    program, x = lanewise.load(tmp_path / "program"), torch.randn(6, 3)
    assert_same(program(x), x * 2)
    with pytest.raises(lanewise.UsageError, match="% 2"):
        program(x[:5])


@pytest.mark.parametrize(
    ("module", "message"),
    [
        (Function(lambda x: torch.linalg.det(x) + 1), "linalg_det"),
        (Function(lambda x: x.nonzero()), "nonzero"),
        (nn.BatchNorm1d(3), "updates its own running_mean"),
        (Function(lambda x: (x + 1, 3)), "result 1 is of type int"),
    ],
)
def test_a_refused_export_names_the_cause_and_writes_nothing(module, message, tmp_path):
    with pytest.raises(lanewise.UsageError, match=message):
        export(module, (torch.randn(3, 3),), tmp_path / "program")
    assert not list(tmp_path.iterdir())


@pytest.mark.pretrained
def test_the_minilm_example(tmp_path):
    example, folder = Path(__file__).parents[3] / "examples/minilm", tmp_path / "minilm"
    subprocess.run([sys.executable, example / "export.py", folder], check=True)
    subprocess.run(
        ["cc", example / "embed.c", folder / "program.o", f"-I{folder}", "-o", tmp_path / "embed"], check=True
    )
    # The tokens of "a cat sleeps", "a kitten sleeps" and "stocks fell".
    sentences = ["101 1037 4937 25126 102", "101 1037 18401 25126 102", "101 15768 3062 102"]
    lines = subprocess.check_output([tmp_path / "embed", folder / "weights.safetensors", *sentences], text=True)
    similarities = [float(line.split()[0]) for line in lines.splitlines()]
    assert similarities[0] == pytest.approx(1, abs=1e-3)
    assert similarities[1] > 0.7 > 0.3 > similarities[2]
    assert (tmp_path / "embed").stat().st_size < 2_000_000


def test_layers_that_share_weights_keep_one_copy(tmp_path):
    module = Function(lambda x: module.dense(module.dense(module.window(module.window(x).tanh())).tanh()))
    module.window, module.dense = nn.Conv2d(64, 64, 1), nn.Linear(64, 64)
    x = torch.randn(1, 64, 2, 64)
    export(module, (x,), tmp_path)
    assert_same(lanewise.load(tmp_path)(x), module(x))
    assert (tmp_path / "weights.safetensors").stat().st_size < 2.5 * module.dense.weight.nbytes


def test_floats_may_come_from_the_sizes_of_a_value_inside_the_graph(tmp_path):
    def function(x):
        y = module.shrink(x)
        doubled = [F.interpolate(y, scale_factor=2.0, mode=mode) for mode in ("nearest", "bilinear", "bicubic")]
        restored = [F.interpolate(y, x.shape[2:], mode=mode) for mode in ("nearest", "bilinear")]
        corners = F.interpolate(y, x.shape[2:], mode="bilinear", align_corners=True)
        return *doubled, *restored, corners, y * y.shape[2] ** -0.5 + 1 / y.shape[3]

    module = Function(function)
    module.shrink = nn.Conv2d(2, 2, 3, 2, 1)
    export(module, (torch.randn(2, 2, 12, 14),), tmp_path, ({2: Dim.DYNAMIC, 3: Dim.DYNAMIC},))
    program = lanewise.load(tmp_path)
    for height, width in zip(range(5, 70), range(69, 4, -1), strict=True):
        x = torch.randn(2, 2, height, width)
        assert_same(program(x), function(x), atol=1e-4, rtol=1e-4)
