"""What a kernel takes as an array, through the buffer protocol and DLPack."""

import array
import ctypes
import mmap

import lanewise
import numpy as np
import pytest


def copier(type, extents="n"):
    names = extents.split(", ")
    sizes = "".join(f"size {name}, " for name in names)
    loops = ", ".join(f"i_{name} < {name}" for name in names)
    place = ", ".join(f"i_{name}" for name in names)
    return lanewise.compile(
        f"kernel copy({sizes}in x: {type}[{extents}], out y: {type}[{extents}]) "
        f"{{ for {loops} {{ y[{place}] = x[{place}] }} }}"
    )


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize(
    ("type", "element"),
    [
        ("bool", ctypes.c_bool),
        ("i8", ctypes.c_int8),
        ("u16", ctypes.c_uint16),
        ("i32", ctypes.c_int32),
        ("i64", ctypes.c_long),
        ("u64", ctypes.c_size_t),
        ("f32", ctypes.c_float),
        ("f64", ctypes.c_double),
    ],
)
def test_takes_ctypes_arrays(type, element):
    x, y = (element * 3)(1, 0, 7), (element * 3)()
    copier(type)(x, y)
    assert list(y) == list(x)


def test_takes_ctypes_arrays_of_any_rank():
    x, y = (ctypes.c_float * 3 * 2)((1, 2, 3), (4, 5, 6)), np.zeros((2, 3), "f4")
    copier("f32", "m, n")(x, y)
    assert y.tolist() == [[1, 2, 3], [4, 5, 6]]
    scalar = ctypes.c_float()
    copier("f32")(ctypes.c_float(5), scalar)
    assert scalar.value == 5
    copier("f32")((ctypes.c_float * 0)(), (ctypes.c_float * 0)())


def test_takes_bytes_and_maps_and_gives_them_back():
    with mmap.mmap(-1, 4) as mapped:
        copier("u8")(b"abcd", mapped)
        grown = bytearray(4)
        copier("u8")(mapped, grown)
        with pytest.raises(lanewise.UsageError, match="'x' must be"):
            copier("f32")(grown, mapped)
    grown.append(ord("e"))
    assert grown == b"abcde"


def test_takes_memoryviews():
    x, y = memoryview(array.array("f", range(6))).cast("B").cast("f", (2, 3)), np.zeros((2, 3), "f4")
    copier("f32", "m, n")(x.toreadonly(), memoryview(y))
    assert y.tolist() == x.tolist()


def test_takes_strided_memoryviews():
    y = array.array("f", [0] * 4)
    copier("f32")(memoryview(array.array("f", [1, 2]))[::-1], memoryview(y)[::2])
    assert list(y) == [2, 0, 1, 0]


class Pair(ctypes.Structure):
    _fields_ = (("first", ctypes.c_int16), ("second", ctypes.c_int16))


class Refusing(np.ndarray):
    def __dlpack__(self, **keywords):
        raise BufferError("not today")


def released():
    with memoryview(array.array("f", [0, 0])) as view:
        return view


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        ((ctypes.c_float.__ctype_be__ * 2)(), "format '>f'"),
        ((Pair * 2)(), "format 'T{"),
        (ctypes.pointer(ctypes.c_float()), "format '&<f'"),
        ((ctypes.c_int32 * 2)(), "i32"),
        (memoryview(bytes(8)).cast("f"), "read-only"),
        (memoryview(bytearray(9))[1:].cast("f"), "not aligned"),
        (released(), "released"),
        (np.zeros(2, "f4").view(Refusing), "not today"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refuses_a_wrong_buffer_with_the_cause(y, cause):
    with pytest.raises(lanewise.UsageError, match=f"'y'.*{cause}"):
        copier("f32")(np.ones(2, "f4"), y)


def test_takes_dlpack_before_version_1():
    class Old(np.ndarray):
        def __dlpack__(self, stream=None):
            return super().__dlpack__()

    x, y = np.ones(2, "f4").view(Old), np.zeros(2, "f4").view(Old)
    x.flags.writeable = False
    copier("f32")(x, y)
    assert y.tolist() == [1, 1]
    with pytest.raises(lanewise.UsageError, match="read-only"):
        copier("f32")(y, x)


def test_refuses_to_write_to_a_copy():
    class Copying:
        def __dlpack__(self, **keywords):
            return np.ones(2, "f4").__dlpack__(copy=True, **keywords)

    y = np.zeros(2, "f4")
    copier("f32")(Copying(), y)
    assert y.tolist() == [1, 1]
    with pytest.raises(lanewise.UsageError, match=r"'y'.*only a copy"):
        copier("f32")(y, Copying())


def test_an_interrupt_is_not_taken_for_a_refusal():
    class Interrupted:
        def __dlpack__(self, **keywords):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        copier("f32")(Interrupted(), np.zeros(2, "f4"))


def test_takes_tensors(torch):
    x, y = torch.ones(3, requires_grad=True).detach(), torch.zeros(3)
    copier("f32")(x, y)
    assert y.tolist() == [1, 1, 1]
    x, y = torch.arange(12.0).view(3, 4), torch.zeros(4, 6)
    copier("f32", "m, n")(x.T, y[:, 1::2])
    assert torch.equal(y[:, 1::2], x.T)
    assert not y[:, ::2].any()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda torch: torch.ones(1, requires_grad=True).exp(), "require gradient"),
        (lambda torch: torch.nn.Parameter(torch.ones(1)), "require gradient"),
        (lambda torch: torch.tensor([1 + 2j]).conj(), "conjugate bit"),
        (lambda torch: torch.tensor([1 + 2j]).conj().imag, "negative bit"),
        (lambda torch: torch.ones(1).to_sparse(), "layout"),
        (lambda torch: torch.ones(1, device="meta"), "meta"),
        (lambda torch: torch._efficientzerotensor(2)[1:], "no memory"),
    ],
)
def test_refuses_a_tensor_that_is_more_than_its_memory(torch, make, cause):
    for name, other in ("xy", "yx"):
        with pytest.raises(lanewise.UsageError, match=f"'{name}'.*{cause}"):
            copier("f32")(**{name: make(torch), other: torch.zeros(1)})
