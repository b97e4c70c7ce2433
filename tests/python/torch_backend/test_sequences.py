"""Scans, recurrences, sorts, searches and reductions over ranges from data."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch._higher_order_ops.associative_scan import associative_scan
from torch._higher_order_ops.scan import scan

both_shapes = pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])


@pytest.fixture
def generated(check):
    """Like `check`, and none of these operators may run in the library."""

    def generated(function, *arguments, **keywords):
        compiled = check(function, *arguments, **keywords)
        # This call may compile again, which would be profiled too.
        compiled(*arguments)
        with torch.profiler.profile() as profile:
            compiled(*arguments)
        words = ("cum", "sort", "topk", "median", "kthvalue", "bucketize", "embedding_bag", "segment", "aten::item")
        operators = [event.name for event in profile.events() if "::" in event.name]
        assert not [name for name in operators if any(word in name for word in words)]
        return compiled

    return generated


def with_specials(*shape):
    """Has ties, infinities, and NaNs in some of its rows."""
    x = torch.randint(-9, 9, shape).float()
    for special in (math.nan, math.inf, -math.inf):
        x[torch.rand(shape) < 0.01] = special
    return x


@both_shapes
def test_scans_along_each_axis(generated, dynamic):
    def function(x):
        scans = (torch.cumsum, torch.cumprod, torch.cummax, torch.cummin, torch.logcumsumexp)
        return [operator(x / 4, dim) for operator in scans for dim in (0, 1)]

    generated(function, with_specials(19, 37), dynamic=dynamic)


def test_scans_of_single_elements_share_no_loop(generated):
    def function(x, y, z):
        return x.cumsum(0), x.cumsum(1), y.cumprod(0), y.sum(1), z.sum(1), z.cummax(2)

    generated(function, torch.randn(1, 50), torch.randn(1, 40), torch.randn(3, 30, 1))


def test_scans_of_other_types(generated):
    def function(x, flags):
        narrow = x.cumsum(1, dtype=torch.int8), x.cumprod(0), x.float().cumsum(0, dtype=torch.int32)
        return *narrow, flags.cumsum(1), flags.cummin(1), x.half().cumsum(1), x[:, :1].cummax(1)

    generated(function, torch.randint(-99, 99, (5, 21), dtype=torch.int8), torch.rand(5, 21) < 0.9)


def test_long_scans_are_as_accurate_as_eager(generated):
    torch.set_num_threads(2)
    ramp = torch.linspace(1, 30, 300_000)
    factors = torch.cat([torch.zeros(1), ramp])
    generated(lambda x, y: (x.cumsum(0), x.logcumsumexp(0), y.cumprod(0)), ramp, factors, rtol=3e-7, atol=0)


def linear(earlier, later):
    return earlier[0] * later[0], earlier[1] * later[0] + later[1]


@pytest.mark.parametrize(
    ("mode", "dim", "reverse", "dynamic"),
    [
        ("pointwise", 0, False, False),
        ("pointwise", 1, True, False),
        ("pointwise", 1, False, True),
        ("generic", 0, True, False),
    ],
)
def test_associative_scans(generated, mode, dim, reverse, dynamic):
    def function(decay, drive):
        return associative_scan(linear, (decay.sigmoid(), drive), dim, reverse=reverse, combine_mode=mode)

    generated(function, torch.randn(3, 70), torch.randn(3, 70), dynamic=dynamic)


@both_shapes
def test_a_pointwise_scan_is_one_loop(generated, dynamic):
    def function(start, xs, gains, rate):
        def step(state, given):
            following = (state * rate + given[0] * given[1]).tanh()
            return following, following > state

        return scan(step, start, (xs, gains))

    with torch.no_grad():
        generated(function, torch.randn(3, 20), torch.randn(7, 3, 20), torch.randn(7), torch.rand(20), dynamic=dynamic)


def test_a_step_may_use_each_value_many_times(generated):
    def step(state, x):
        for _ in range(25):
            state = torch.where(state > x, state // 1.5, state + x.abs())
        return state, state.half()

    with torch.no_grad():
        generated(lambda start, xs: scan(step, start, xs), torch.ones(5), torch.randint(9, (4, 5)).float())


def test_a_step_promotes_types_as_eager_does(check):
    def function(levels, bias, xs, threshold):
        halved = scan(lambda state, x: ((state + x + bias) // 2, state.clone()), levels[0] + 1, levels)
        return halved, scan(lambda state, x: (state + (x > threshold), x == threshold), xs[0] * 2, xs)

    levels, threshold = torch.randint(100, 250, (5, 4), dtype=torch.uint8), torch.tensor(0.1, dtype=torch.float64)
    with torch.no_grad():
        check(function, levels, torch.tensor(100), torch.full((5, 4), 0.1), threshold)


def test_a_pointwise_associative_scan_needs_one_shape():
    def function(*xs):
        return associative_scan(lambda a, b: (a[0] + b[0], a[1] * b[1]), xs, 0, combine_mode="pointwise")

    with pytest.raises(Exception, match="differ in shape"):
        torch.compile(function, backend="lanewise")(torch.randn(6, 9), torch.randn(6, 2))


def test_any_other_scan_still_runs(check):
    def function(start, xs):
        return scan(lambda state, x: (state.flip(0) + x, state.sum()), start, xs)

    with torch.no_grad():
        check(function, torch.randn(4), torch.randn(5, 4))


@pytest.mark.parametrize(("length", "dynamic"), [(6, False), (45, False), (45, True)])
def test_sorts_and_medians_keep_ties_and_nans_in_order(generated, length, dynamic):
    def function(x):
        return x.sort(stable=True), x.T.argsort(dim=0, descending=True, stable=True), x.median(1), x.median(1)[0] + 1

    generated(function, with_specials(33, length), dynamic=dynamic)


@both_shapes
def test_selections(generated, dynamic):
    def function(x):
        return (x * 2).topk(3), x.topk(11, 0, largest=False), x.kthvalue(2, 0, keepdim=True), x.kthvalue(38)

    x = torch.randperm(20 * 40).view(20, 40).float()
    x[3, 5] = math.nan
    generated(function, x, dynamic=dynamic)


@both_shapes
def test_searches(generated, dynamic):
    def function(table, order, x):
        return (
            torch.searchsorted(table.sort()[0], x, right=True),
            torch.searchsorted(table, x, sorter=order, out_int32=True),
            torch.bucketize(x, torch.arange(-8, 8, 3)),
            torch.searchsorted(table[1].double().sort()[0] / 10, 0.1),
        )

    table = torch.randint(-9, 9, (3, 30)).float()
    generated(function, table, table.argsort(), with_specials(3, 70), dynamic=dynamic)


@both_shapes
def test_searches_of_tables_that_end_in_nans(generated, dynamic):
    def function(table, x):
        return torch.searchsorted(table, x), torch.searchsorted(table, x, right=True), torch.bucketize(x, table[-3])

    table = torch.arange(21.0).where(torch.ones(22, 21).tril(-1) > 0, math.nan)
    x = torch.tensor([*range(-1, 22), math.inf, math.nan]).repeat(22, 1)
    generated(function, table, x, dynamic=dynamic)


def test_the_bucket_of_a_number_is_found_in_the_tables_type(generated):
    generated(lambda table: torch.bucketize(0.1, table), torch.arange(6).double() / 10)


def test_results_do_not_overwrite_what_is_still_read(check):
    def function(x, table):
        x.copy_(x.flip(1).cumsum(1).sort(0)[0])
        table.copy_(torch.searchsorted(table, table - 3))
        shifted = x[0].sort()[0]
        return torch.searchsorted(shifted, shifted + 2).float()

    check(function, torch.randint(9, (40, 40)).float(), torch.arange(100))


@pytest.mark.parametrize(("dynamic", "padding"), [(False, None), (True, 2)])
def test_embedding_bags(generated, dynamic, padding):
    def function(table, ids, offsets, weights):
        bags = [F.embedding_bag(ids, table, offsets, mode=mode, padding_idx=padding) for mode in ("mean", "max")]
        more = {"per_sample_weights": weights, "include_last_offset": True, "padding_idx": padding}
        return *bags, F.embedding_bag(ids, table, offsets, mode="sum", **more).relu()

    offsets = torch.tensor([0, 0, 1, 8, 8, 30, 40])
    ids = torch.randint(9, (40,)).index_fill(0, torch.tensor(0), 2)
    generated(function, with_specials(9, 35), ids, offsets, torch.randn(40), dynamic=dynamic)


def test_bad_bags_raise():
    bags = torch.compile(lambda *arguments: F.embedding_bag(*arguments), backend="lanewise")
    table, ids = torch.randn(5, 20), torch.arange(5)
    for offsets in ([1, 2, 3], [0, 3, 2], [0, -(2**62), 2], [0, 2**62, 2**62], [0, 2, 6]):
        with pytest.raises(RuntimeError, match="offsets must"):
            bags(ids, table, torch.tensor(offsets))
    for shift in (-1, 1, 2**40):
        with pytest.raises(RuntimeError, match="index"):
            bags(ids + shift, table, torch.tensor([0, 2, 3]))


@both_shapes
def test_segment_reductions(generated, dynamic):
    def function(x, lengths, offsets):
        kinds = ("sum", "mean", "max", "min", "prod")
        by_lengths = [torch.segment_reduce(x, kind, lengths=lengths) for kind in kinds]
        return *by_lengths, torch.segment_reduce(x.T, "mean", offsets=offsets.expand(x.shape[1], -1), axis=1, initial=2)

    generated(function, with_specials(30, 7), torch.tensor([3, 0, 20, 7]), torch.tensor([2, 2, 25]), dynamic=dynamic)


def test_bad_segments_raise():
    sums = torch.compile(lambda x, lengths: torch.segment_reduce(x, "sum", lengths=lengths), backend="lanewise")
    for lengths in ([1, 2, 2], [4, -1, 3], [2**63 - 1, 2**63 - 1, 8], [0, 0, 2**40]):
        with pytest.raises(RuntimeError, match="lengths must"):
            sums(torch.randn(6), torch.tensor(lengths))


def test_empty_inputs(check):
    def function(x, y):
        return x.cumsum(0), x.cummax(1), x.sort(0), y.topk(0), torch.searchsorted(x.flatten(), y), y + 1

    check(function, torch.empty(0, 3), torch.randn(4))


def test_gradients():
    def function(x, ids, offsets):
        parts = [
            x.cumsum(1),
            x.cumprod(0),
            x.cummax(0)[0],
            x.logcumsumexp(1),
            x.sort()[0],
            x.topk(2)[0],
            x.median(1)[0],
        ]
        parts += [F.embedding_bag(ids, x, offsets, mode=mode, padding_idx=1) for mode in ("sum", "mean", "max")]
        parts += [F.embedding_bag(ids, x, offsets, mode="sum", per_sample_weights=x.flatten()[:12])]
        parts += [torch.segment_reduce(x, "max", offsets=offsets)]
        parts += [associative_scan(linear, (x.sigmoid(), x * 2), 0)[1]]
        parts += scan(lambda state, row: ((state + row).tanh(), state * row), x[0] * 2, x)
        return sum(part.sin().sum() for part in parts)

    arguments = torch.randn(6, 5, requires_grad=True), torch.randint(6, (12,)), torch.tensor([0, 2, 2, 6])
    compiled = torch.compile(function, backend="lanewise", fullgraph=True)
    ours, theirs = (torch.autograd.grad(f(*arguments), arguments[0]) for f in (compiled, function))
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-4)
