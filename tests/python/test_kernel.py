import array
import html
import re
import subprocess
import sys
import threading
from fractions import Fraction

import lanewise
import numpy as np
import pytest

SCALE = """
kernel scale(size rows, size cols, by: f32, in x: f32[rows, cols], out y: f32[rows, cols]) {
  for i < rows, j < cols { y[i, j] = x[i, j] * by }
}
"""
LOOK_UP = """
kernel look_up(size n, in ids: i64[n], in table: f32[4], out y: f32[n]) {
  for i < n { y[i] = table[index(ids[i], 4)] }
}
"""


@pytest.fixture(scope="module")
def scale():
    return lanewise.compile(SCALE)


@pytest.fixture
def x():
    return np.arange(57, dtype="f4").reshape(3, 19)


def test_infers_sizes_and_takes_arguments_by_position_or_name(scale, x):
    by_position, by_name = np.zeros_like(x), np.zeros_like(x)
    scale(2, x, by_position)
    scale(y=by_name, x=x, by=np.float32(0.5), rows=3)
    np.testing.assert_array_equal(by_position, x * 2)
    np.testing.assert_array_equal(by_name, x / 2)


def test_takes_empty_and_read_only_inputs(scale, x):
    scale(2, x[:0], np.zeros((0, 19), "f4"))
    x.flags.writeable = False
    y = np.zeros_like(x)
    scale(3, x, y)
    np.testing.assert_array_equal(y, x * 3)


def test_takes_anything_with_dlpack(scale, x):
    class Foreign:
        def __init__(self, array):
            self.array = array

        def __dlpack__(self, **keywords):
            return self.array.__dlpack__(**keywords)

        def __dlpack_device__(self):
            return self.array.__dlpack_device__()

    y = np.zeros_like(x)
    scale(2, Foreign(x), Foreign(y))
    np.testing.assert_array_equal(y, x * 2)


def test_takes_the_buffer_protocol():
    y = array.array("f", [0, 0])
    lanewise.compile(LOOK_UP)(array.array("q", [3, 1]), array.array("f", [5, 6, 7, 8]), y)
    assert list(y) == [8, 6]


def test_takes_bf16_as_uint16():
    widen = lanewise.compile("kernel widen(in x: bf16[1], out y: f32[1]) { y[0] = f32(x[0]) }")
    y = np.zeros(1, "f4")
    widen(np.array([0x3FC0], "u2"), y)
    assert y[0] == 1.5


def test_scalars_keep_their_whole_range():
    kernel = lanewise.compile("kernel put(a: u64, on: bool, out y: u64[1]) { if on { y[0] = a } }")
    y = np.zeros(1, "u8")
    kernel(2**64 - 1, np.True_, y)
    assert y[0] == 2**64 - 1
    with pytest.raises(lanewise.UsageError, match="'a'"):
        kernel(-1, True, y)
    with pytest.raises(lanewise.UsageError, match="'on'"):
        kernel(1, np.ones(2, bool), y)


@pytest.mark.parametrize("number", [-(2**63) - 1, Fraction(2**60 + 1), Fraction(2**61 + 1, 2), 0.5, np.ones(2, "i8")])
def test_an_integer_is_never_rounded(number):
    kernel = lanewise.compile("kernel put(a: i64, out y: i64[1]) { y[0] = a }")
    with pytest.raises(lanewise.UsageError, match="'a' must be"):
        kernel(number, np.zeros(1, "i8"))


def test_lone_surrogates_are_text_like_any_other(scale, x):
    assert lanewise.compile(SCALE + "# caf\udce9").name == "scale"
    with pytest.raises(lanewise.SourceError):
        lanewise.compile(SCALE + "\udce9")
    with pytest.raises(lanewise.UsageError, match=r"'\\udce9' is not a parameter"):
        scale(2, x, x.copy(), **{"\udce9": 1})


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("x", np.zeros((3, 19)), "f32"),
        ("x", np.zeros((3, 19), "c8"), "f32"),
        ("x", np.zeros((3, 19), ">f4"), "of >f4"),
        ("x", [[1.0]], "list"),
        ("x", None, "None"),
        ("x", np.zeros((3, 19), "f4,u1")["f0"], "stride"),
        ("y", np.lib.stride_tricks.as_strided(np.zeros(57, "f4"), (3, 19), (8, 4)), "own elements overlap"),
        ("y", np.zeros((3, 18), "f4"), "18"),
        ("y", read_only(np.zeros((3, 19), "f4")), "read-only"),
        ("by", "two", "str"),
        ("by", np.complex64(1j), "complex64"),
        ("z", 1, "not a parameter"),
    ],
)
def test_refuses_a_wrong_argument_by_name(scale, x, name, value, cause):
    y = np.zeros_like(x)
    with pytest.raises(lanewise.UsageError, match=f"'{name}'") as error:
        scale(**{"by": 2, "x": x, "y": y, name: value})
    assert cause in str(error.value)
    assert not y.any()


def test_refuses_missing_repeated_surplus_and_overlapping_arguments(scale, x):
    with pytest.raises(lanewise.UsageError, match="'y'"):
        scale(2, x)
    with pytest.raises(lanewise.UsageError, match="'x' is given twice"):
        scale(2, x, x=x)
    with pytest.raises(lanewise.UsageError, match=r"3 positional arguments \(by, x, y\)"):
        scale(3, 19, 2, x, x)
    with pytest.raises(lanewise.UsageError, match="overlap"):
        scale(2, x, x)


def test_a_failing_kernel_names_itself_the_line_and_the_value():
    with pytest.raises(lanewise.RunError, match=r"look_up.*line 3.*77"):
        lanewise.compile(LOOK_UP)(np.array([0, 77]), np.zeros(4, "f4"), np.zeros(2, "f4"))


def test_a_source_error_has_its_place():
    with pytest.raises(lanewise.SourceError, match="nothing") as error:
        lanewise.compile("kernel k(out y: f32[1]) {\n  y[0] = nothing\n}")
    assert (error.value.line, error.value.column) == (2, 10)


def test_one_of_several_kernels_is_chosen_by_name():
    assert lanewise.compile(SCALE + LOOK_UP, kernel="look_up").name == "look_up"
    with pytest.raises(lanewise.UsageError, match="scale, look_up"):
        lanewise.compile(SCALE + LOOK_UP)


def test_shows_its_code_under_its_options():
    vector = lanewise.compile(SCALE, target="sse4.2")
    scalar = lanewise.compile(SCALE, target="sse4.2", vectorize="never")
    assert "mulps" in vector.asm
    assert "mulps" not in scalar.asm
    assert "lanewise_entry" in vector.cpp
    assert vector.explain() != scalar.explain()


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"vectorise": "never"}, "unknown option 'vectorise'"),
        ({"target": "mmx"}, "native, sse4.2, avx2, avx512"),
        ({"threads": "two"}, "'threads' cannot be 'two'"),
        ({"disable": ["no_such_pass"]}, "no_such_pass"),
    ],
)
def test_refuses_a_wrong_option(option, message):
    with pytest.raises(lanewise.UsageError, match=message):
        lanewise.compile(SCALE, **option)


def test_shows_its_explanation_in_a_notebook(scale):
    frame = re.fullmatch(r'<iframe [^<>]* srcdoc="([^"<>]*)"></iframe>', scale._repr_html_())
    assert html.unescape(frame[1]) == scale.explain("html")


def test_other_threads_run_during_a_call():
    mark = lanewise.compile(
        """
        kernel mark(size n, out phase: i64[2], out total: f32[1]) {
          phase[0] = 1
          for i < n { sum = reduce_sum(sin(f32(i))) }
          total[0] = sum
          phase[1] = i64(sum != 12345.0)
        }
        """,
        threads=1,
    )
    phase = np.zeros(2, "i8")
    worker = threading.Thread(target=mark, args=(phase, np.zeros(1, "f4")), kwargs={"n": 100_000_000})
    seen = set()
    worker.start()
    while worker.is_alive():
        seen.add(tuple(phase.tolist()))
        worker.join(0.001)
    assert (1, 0) in seen


def test_needs_neither_pytorch_nor_numpy():
    program = f"import sys, lanewise; lanewise.compile({SCALE!r}); assert not {{'torch', 'numpy'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_carries_the_command(tmp_path):
    def command(*arguments):
        return subprocess.run([sys.executable, "-m", "lanewise", *arguments], capture_output=True, text=True)

    (tmp_path / "scale.loop").write_text(SCALE)
    assert "lanewise_entry" in command("emit", tmp_path / "scale.loop").stdout
    assert command("emit", tmp_path / "absent.loop").returncode == 2
