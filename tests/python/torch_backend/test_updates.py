"""Updates in place: they never reach memory that is still needed, and they copy nothing where none is."""

import re

import pytest
import torch
import torch.nn.functional as F

ROWS = torch.tensor([0, 2])


def clear_border(c):
    c[:, :1] = 0
    c[:, -1:] = 0


def add_to_slice(c):
    c[:, :2] += 1


def write_rows(c):
    c[ROWS] = 0


@torch.library.custom_op("lanewise_tests::negate_", mutates_args=["x"])
def negate_(x: torch.Tensor) -> None:
    x.neg_()


def call_a_custom_operator(c):
    negate_(c[1:])


UPDATES = pytest.mark.parametrize("update", [clear_border, add_to_slice, write_rows, call_a_custom_operator])


@UPDATES
@pytest.mark.parametrize("part", [lambda x: x @ x, torch.exp], ids=["library", "loop"])
def test_an_update_of_a_concatenation_leaves_its_parts(check, update, part):
    def function(x):
        a = part(x)
        inner = torch.cat([a, x], 1)
        whole = torch.cat([inner, inner @ inner.t()], 1)
        early = a.flip(1) + 1
        update(whole)
        return whole, a * 2, inner.sum(1), early

    check(function, torch.randn(8, 8), rtol=1e-4, atol=1e-4)


@UPDATES
def test_what_was_read_from_a_part_does_not_see_an_update_of_the_whole(check, update):
    def function(x):
        a = x @ x
        whole = torch.cat([a, x])
        early = torch.cat([a.t(), a.flip(0)]) * 2
        update(whole)
        return whole, early

    check(function, torch.randn(8, 8))


@UPDATES
def test_an_update_of_a_part_leaves_the_concatenation(check, update):
    def function(x):
        a = x @ x
        whole = torch.cat([a, x], 1)
        update(a)
        return whole, torch.cat([a, x])

    check(function, torch.randn(8, 8))


SCATTERS = pytest.mark.parametrize(
    "scatter",
    [
        pytest.param(lambda x, row: x.select_scatter(row, 0, 2), id="one"),
        pytest.param(lambda x, row: x.select_scatter(row, 0, 2).select_scatter(-row, 0, 4), id="two"),
        pytest.param(lambda x, row: x.index_put((ROWS,), row), id="indexed"),
        pytest.param(lambda x, row: x.diagonal_scatter(row[:5]).t()[1:], id="view"),
        pytest.param(lambda x, row: torch._foreach_add([x], 1)[0], id="foreach"),
    ],
)


@SCATTERS
def test_a_scattered_copy_outlives_its_overwritten_input(check, scatter):
    def function(x, row, other):
        kept = scatter(x, row)
        x.copy_(other)
        other[:5, :5] = kept[:5, :5]
        return kept

    check(function, torch.randn(5, 19), torch.randn(19), torch.randn(5, 19))


@pytest.mark.parametrize(
    "step",
    [
        pytest.param(lambda x, row: x.select_scatter(row, 0, 2), id="slice"),
        pytest.param(lambda x, row: x.index_put((ROWS,), row), id="indexed"),
        pytest.param(lambda x, row: torch._foreach_add([x], [row])[0], id="foreach"),
        pytest.param(lambda x, row: x * 1, id="times_one"),
    ],
)
def test_a_result_that_is_copied_to_an_input_is_a_tensor_of_its_own(step):
    def function(state, row):
        new = step(state, row)
        state.copy_(new)
        return new

    state, row = torch.zeros(5, 19), torch.ones(19)
    expected = step(state, row)
    result = torch.compile(function, backend="lanewise")(state, row)
    state.fill_(7)
    torch.testing.assert_close(result, expected)


def test_a_product_with_one_is_not_its_operand(check):
    def function(x):
        kept = x.t() * 1, x[1:] + 0, x / 1
        x.add_(1)
        return kept

    check(function, torch.randn(5, 19))


@pytest.mark.parametrize(
    "index", [torch.clone, lambda p: p + 0, lambda p: p.flip(0), lambda p: (p + 1) % 64, lambda p: p.int()]
)
def test_an_index_that_comes_from_the_target_keeps_its_old_values(check, index):
    def function(p):
        p[index(p)] = torch.arange(64)
        q = p.sort()[1]
        q[index(q)] = p
        return q

    check(function, torch.randperm(64))


def test_a_source_of_another_type_is_read_before_the_target_changes(check):
    def function(x):
        y = x @ x
        y[1:] = y[:-1].double()
        y[:, 1:] = y[:, :-1].double()
        return y

    check(function, torch.randn(20, 20))


def test_overlapping_windows_are_not_updated_in_place(check):
    def function(x):
        windows = (x @ x).flatten().unfold(0, 4, 1)
        return windows.select_scatter(x[0, :4], 0, 1).select_scatter(x[1, :4], 0, 3)

    check(function, torch.randn(6, 6))


@pytest.mark.parametrize("dtype", [torch.int32, torch.int16, torch.int64], ids=str)
@pytest.mark.parametrize("of_an_input", [False, True])
def test_a_store_through_a_view_of_another_type_writes_bits(check, dtype, of_an_input):
    def function(x, bits):
        first, second = (x, x) if of_an_input else (x * 2, x @ x)
        first.view(dtype)[0] = bits
        first.view(dtype)[1] = bits + 1
        second.view(dtype)[ROWS + 1] = bits
        return first.view(dtype) + 0, second.view(dtype) + 0

    check(function, torch.randint(9, (8, 8)).float(), torch.randn(8).view(dtype))


@pytest.mark.parametrize(
    ("make", "view"),
    [
        pytest.param(torch.Tensor.int, lambda x: x.view(torch.int16)[:, :8], id="narrower"),
        pytest.param(torch.Tensor.int, lambda x: x.view(torch.int64).repeat(1, 2), id="wider"),
        pytest.param(torch.Tensor.float, lambda x: torch.view_as_complex(x.view(8, 4, 2)).imag, id="complex"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*complex operators")
def test_what_was_read_through_another_type_does_not_see_a_later_update(check, make, view):
    def function(x, y):
        before = view(x).flip(0) + 3, view(y).flip(0) + 3
        x[1:3] = 7
        y.add_(1)
        return before

    check(function, *make(torch.randint(999, (2, 8, 8))).unbind())


def loop_lengths(text):
    return [int(length) for length in re.findall(r"x\d+ < (\d+)", text)]


@pytest.mark.parametrize("result", [lambda cache: cache, lambda cache: cache[:, 3:], lambda cache: cache[0] * 2])
@pytest.mark.parametrize("position", [7, ROWS], ids=["slice", "indexed"])
def test_a_write_to_an_input_touches_its_own_elements_only(check, dumped, result, position):
    def function(cache, row):
        cache[position] = row
        cache[11] = -row
        return result(cache)

    check(function, torch.randn(1000, 16), torch.randn(16))
    assert max(loop_lengths("".join(dumped()))) <= 16


def test_the_border_of_a_convolution_is_cleared_in_place(check, dumped):
    def function(x, weight):
        y = F.conv1d(x, weight)
        y[..., 0] = 0
        y[..., -1] = 0
        return y

    check(function, torch.randn(1, 3, 500), torch.randn(4, 3, 1), options={"products": "library"})
    assert max(loop_lengths("".join(dumped()))) == 4


@torch.library.custom_op("lanewise_tests::reverse_into", mutates_args=["target"])
def reverse_into(target: torch.Tensor, source: torch.Tensor) -> None:
    for row in range(len(target)):
        target[row] = source[-1 - row]


def test_a_custom_operator_updates_the_tensor_that_it_is_given(check):
    def function(x):
        product, doubled = x @ x, x * 2
        reverse_into(product, product.clone())
        negate_(doubled.view(torch.int32))
        return product, doubled.view(torch.int32) + 1

    check(function, torch.randn(8, 8))


@pytest.mark.parametrize("save", [torch.clone, lambda x: torch.cat(x.split([3, 5], 1), 1)], ids=["clone", "split"])
def test_two_inputs_can_be_swapped(check, save):
    def function(x, y):
        saved = save(x)
        x.copy_(y)
        y.copy_(saved)

    check(function, torch.randn(8, 8), torch.randn(8, 8))


def test_results_that_are_equal_have_their_own_memory():
    def function(x, y):
        t = x.sin()
        return t.clone(), t.clone(), t * 1, torch.cat(x.split([3, 5])), torch.cat([x, y]).split([8, 8])[1]

    x, y = torch.randn(8), torch.randn(8)
    tensors = [x, y, *torch.compile(function, backend="lanewise")(x, y)]
    assert len({tensor.untyped_storage().data_ptr() for tensor in tensors}) == len(tensors)


def test_a_view_of_another_size_is_read_before_a_later_update(check):
    def function(x, picks):
        as_bytes, positions = x.view(torch.int8), x.argmax(2)
        x[:, :, 0:4] = x[:, :, 1:5] + 1
        x[:, :, 0:4] = x[:, :, 3:7] + 1
        first = positions.fill_(1).argmax(0, True)
        chosen = as_bytes.gather(2, (picks[torch.arange(24) % 61] % 48).reshape(2, 12, 1))
        halves = (x.view(torch.int16) + 1).mul_(2)
        x.add_(chosen.transpose(0, -1).reshape(chosen.shape) + 1)
        return halves, first, halves.long().to(torch.uint8)

    check(function, torch.arange(288).int().view(2, 12, 12), torch.arange(61))


@pytest.mark.parametrize("view", [lambda x: x[:1].expand_as(x), lambda x: x.flatten(1)[:, 3::2], lambda x: x[1:, 2:]])
def test_a_view_of_an_updated_input_keeps_its_layout(view):
    def function(x, y):
        y.copy_(x.transpose(0, -1).reshape(x.shape))
        return view(y)

    x, storage = torch.randn(3, 18, 32), torch.randn(5, 18, 32)
    compiled = torch.compile(function, backend="lanewise", dynamic=True)
    for first in (2, 1):
        result, expected = (run(x, storage.clone()[first : first + 3]) for run in (compiled, function))
        assert torch.equal(result, expected)
        assert result.storage_offset() == expected.storage_offset()
