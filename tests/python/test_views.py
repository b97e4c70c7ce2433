"""Strided views, and calls that repeat an earlier one."""

import itertools

import lanewise
import numpy as np
import pytest

COPY = "kernel copy(size h, size w, in x: i32[h, w], out y: i32[h, w]) { for i < h, j < w { y[i, j] = x[i, j] } }"

# Each has the shapes of its arrays. Their arithmetic is exact, so views must give the bits that dense arrays give.
KERNELS = {
    "guarded": (
        """(size h, size w, in x: i32[h, w], out y: i32[h, w]) {
          for i < h, j < w { y[i, j] = x[i, j] + (if j > 0 { x[i, j - 1] } else { 0 }) }
        }""",
        [(5, 37), (5, 37)],
    ),
    "across_rows": (
        """(size h, size w, in x: i32[h, w], out y: i32[h, w]) {
          for i < h - 1, j < w { y[i, j] = x[i, j + 3] - x[h * w - 1 - j] }
        }""",
        [(6, 19), (6, 19)],
    ),
    "flat": (
        "(size n, in x: i32[n], inout y: i32[n]) { for i < n { y[i] = y[i] * 3 + x[n - 1 - i] } }",
        [(3, 4, 10), (6, 20)],
    ),
    "product": (
        """(in a: i32[9, 20], in b: i32[20, 33], out c: i32[9, 33]) {
          for i < 9, j < 33 { for k < 20 { s = reduce_sum(a[i, k] * b[k, j]) }; c[i, j] = s }
        }""",
        [(9, 20), (20, 33), (9, 33)],
    ),
    "scatter": (
        """(size n, size w, in ids: i32[n], in x: i32[n, w], inout y: i32[10, w]) {
          for i < n, j < w { y[i64(ids[i]), j] += x[i64(ids[n - 1 - i]), j] }
        }""",
        [(23,), (23, 17), (10, 17)],
    ),
    "unmarked_recurrence": (
        """(size a, size b, size c, inout y: i32[a, b, c]) {
          for i < a, 1 <= j < b, k < c { y[i, j, k] = y[i, j - 1, k] + y[i, j, k] }
        }""",
        [(2, 7, 18)],
    ),
}


def random_view(random, shape):
    """A base, and a view of it with any order of axes, steps of either sign, and margins."""
    order = random.permutation(len(shape))
    steps = random.choice([1, 1, 1, -1, 2, -3, 7], len(shape))
    base = random.integers(0, 10, [shape[axis] * abs(steps[axis]) + 2 for axis in order], "i4")
    inner = base[(slice(1, -1),) * len(shape)].transpose(np.argsort(order))
    return base, inner[tuple(slice(None, None, step) for step in steps)]


@pytest.fixture(scope="module")
def copy():
    return lanewise.compile(COPY)


@pytest.mark.filterwarnings("ignore::lanewise.SourceWarning")
@pytest.mark.parametrize("name", KERNELS)
def test_views_give_what_dense_arrays_give_and_keep_their_gaps(name):
    text, shapes = KERNELS[name]
    for seed, bounds in enumerate(["checked", "checked", "checked", "trusted"]):
        kernel, random = lanewise.compile(f"kernel {name}{text}", bounds=bounds), np.random.default_rng(seed)
        bases, views = zip(*(random_view(random, shape) for shape in shapes), strict=True)
        for _ in ("checked in full", "repeated"):
            dense, before, written = [view.copy() for view in views], bases[-1].copy(), views[-1].copy()
            kernel(*dense)
            kernel(*views)
            np.testing.assert_array_equal(views[-1], dense[-1])
            views[-1][...] = written
            np.testing.assert_array_equal(bases[-1], before)


def test_takes_broadcast_windowed_and_thin_inputs(copy):
    row = np.arange(40, dtype="i4")
    rows, windows = np.broadcast_to(row, (3, 40)), np.lib.stride_tricks.sliding_window_view(row, 20)
    for x in (rows, rows.T, windows, windows[::2, 3:4], windows[:0].T):
        y = np.zeros(x.shape, "i4")
        copy(x, y)
        np.testing.assert_array_equal(y, x)


def test_an_index_into_a_gap_fails():
    kernel = lanewise.compile("kernel at(size n, i: i64, in x: i32[n], out y: i32[1]) { y[0] = x[i] }")
    for outside in (-1, 6):
        with pytest.raises(lanewise.RunError, match=f"'at', line 1.*{outside}"):
            kernel(outside, np.zeros((2, 9), "i4")[:, :3], np.zeros(1, "i4"))


def test_a_schedule_that_needs_dense_arrays_gives_way():
    x, y = np.arange(60, dtype="i4").reshape(6, 10)[:, :7], np.zeros((6, 7), "i4")
    lanewise.compile(COPY, schedule="collapse i, j")(x, y)
    np.testing.assert_array_equal(y, x)


def test_refuses_just_the_views_that_share_memory(copy):
    base, outcomes = np.zeros((9, 12), "i4"), set()
    corners = list(itertools.product(range(3), range(5)))
    views = [base[i::step, j::step][:3, :4] for i, j in corners for step in (1, 2)]
    views += [base[i:, j:].T[:3, :4] for i, j in corners]
    for x, y in itertools.product(views, repeat=2):
        outcomes.add(shares := np.shares_memory(x, y))
        if shares:
            with pytest.raises(lanewise.UsageError, match="'y' is written, but overlaps 'x'"):
                copy(x, y)
        else:
            copy(x, y)
    assert outcomes == {True, False}


def test_a_repeated_call_is_still_checked(copy):
    memory = np.zeros(101, "i4")
    x, y = memory[:12].reshape(3, 4), memory[50:62].reshape(3, 4)
    read_only = y.view()
    read_only.flags.writeable = False
    wrong = {
        "overlaps": memory[11:23].reshape(3, 4),
        "read-only": read_only,
        "not aligned": memory.view("u1")[201:249].view("i4").reshape(3, 4),
        r"is f32\[3, 4\]": y.view("f4"),
        r"is i32\[2, 4\]": y[:2],
        r"is i32\[3, 4, 1\]": y[..., None],
        "list": y.tolist(),
    }
    for cause, array in wrong.items():
        copy(x, y)
        with pytest.raises(lanewise.UsageError, match=cause):
            copy(x, array)


def test_a_repeated_call_takes_new_scalars_and_no_earlier_size():
    fill = lanewise.compile("kernel fill(size n, value: i8, out y: i8[4]) { for i < n { y[i] = value } }")
    put = lanewise.compile("kernel put(value: i8, out y: i8[1]) { y[0] = value }")
    y = np.zeros(4, "i1")
    fill(1, y, n=2)
    with pytest.raises(lanewise.UsageError, match="'n' is not given"):
        fill(1, y)
    for value in (3, np.int64(-4), 5.0):
        put(value, y[:1])
        assert y[0] == value
    with pytest.raises(lanewise.UsageError, match="'value' must be i8"):
        put(128, y[:1])


def test_tuning_needs_dense_arrays(copy):
    with pytest.raises(lanewise.UsageError, match=r"'x' must be contiguous.*\[1, 3\]"):
        copy.tune(np.zeros((4, 3), "i4").T, np.zeros((3, 4), "i4"))
