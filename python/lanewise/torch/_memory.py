"""A kernel's buffers, and its loads and stores."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Mapping

import sympy
from torch._inductor.virtualized import V

from lanewise._native import Buffer, BufferKind, Value
from lanewise.torch._arithmetic import Arithmetic
from lanewise.torch._indexing import Indexing
from lanewise.torch._opaque import Element, Opaque, as_number, storage_type, word_count
from lanewise.torch._operands import Operand, Role
from lanewise.torch._storage import Storage
from lanewise.torch._types import TYPES, type_of

_PREFIXES = {BufferKind.IN: "in", BufferKind.OUT: "out", BufferKind.INOUT: "inout", BufferKind.LOCAL: "scratch"}


class Memory:
    """Buffers are named by kind and number, so that the like layers of a model give the same text."""

    def __init__(self, arithmetic: Arithmetic, indexing: Indexing, operands: Mapping[Storage, Operand]) -> None:
        self._math = arithmetic
        self._indexing = indexing
        self._operands = operands
        self._buffers: dict[Storage, Buffer] = {}
        self._numbers = {kind: itertools.count() for kind in BufferKind}
        # The elements that the open blocks have loaded or stored, since the last store to their storage.
        self._known: dict[tuple[Storage, sympy.Expr], Element] = {}
        self._values: dict[Storage, Element] = {}

    def lengths(self) -> Iterator[sympy.Expr]:
        for storage, operand in self._operands.items():
            if operand.role is not Role.VALUE:
                yield _length(storage)

    def declare(self, add_argument: Callable[[Storage], None]) -> None:
        for storage, operand in self._operands.items():
            if operand.role is Role.LOCAL:
                self._declare(storage, BufferKind.LOCAL)
            elif operand.role is Role.TENSOR and operand.heir is None:
                self._declare(storage, self._kind(storage))
                add_argument(storage)

    def _declare(self, storage: Storage, kind: BufferKind) -> None:
        name = f"{_PREFIXES[kind]}{next(self._numbers[kind])}"
        length = self._indexing.extent(_length(storage))
        self._buffers[storage] = self._math.builder.buffer(name, storage_type(storage.dtype), kind, length)

    def _kind(self, storage: Storage) -> BufferKind:
        accesses = self._operands[storage].accesses
        if any(other.heir is storage for other in self._operands.values()):
            return BufferKind.INOUT
        if not any(access.writes for access in accesses):
            return BufferKind.IN
        is_new = storage.name in accesses[0].node.get_buffer_names()
        is_only_written = all(access.writes and not access.adds for access in accesses)
        return BufferKind.OUT if is_new or is_only_written else BufferKind.INOUT

    @contextlib.contextmanager
    def block(self) -> Iterator[None]:
        """For a loop or a side of an `if`, whose values cannot be used past its end."""
        before = dict(self._known)
        yield
        self._known = {element: value for element, value in self._known.items() if before.get(element) is value}

    def buffer(self, storage: Storage) -> Buffer:
        return self._buffers[self._operands[storage].heir or storage]

    def load(self, storage: Storage, index: sympy.Expr) -> Element:
        if self._operands[storage].role is Role.VALUE:
            return self._values[storage]
        if (storage, index) not in self._known:
            words = tuple(self._math.builder.load(*word) for word in self._words(storage, index))
            self._known[storage, index] = words[0] if storage.dtype in TYPES else Opaque(storage.dtype, words)
        return self._known[storage, index]

    def store(self, storage: Storage, index: sympy.Expr, value: Element) -> None:
        if isinstance(value, Opaque) and value.dtype == storage.dtype:
            words = value.words
        else:
            value = self._math.cast(as_number(value), type_of(storage.dtype))
            words = (value,)
        if self._operands[storage].role is Role.VALUE:
            self._values[storage] = value
            return
        for (buffer, offset), word in zip(self._words(storage, index), words, strict=True):
            self._math.builder.store(buffer, offset, word)
        self._forget(storage)
        self._known[storage, index] = value

    def store_add(self, storage: Storage, index: sympy.Expr, value: Value) -> None:
        self._forget(storage)
        builder, value = self._math.builder, self._math.cast(value, type_of(storage.dtype))
        ((buffer, offset),) = self._words(storage, index)
        if value.type != "bool":
            builder.store_add(buffer, offset, value)
            return
        # A sum of truths is their `or`.
        builder.begin_if(value)
        builder.store(buffer, offset, value)
        builder.end_if()

    def _forget(self, storage: Storage) -> None:
        self._known = {element: value for element, value in self._known.items() if element[0] is not storage}

    def _words(self, storage: Storage, index: sympy.Expr) -> list[tuple[Buffer, Value]]:
        """Where an element is: in one of the buffer's, unless its type is wider than any of the IR's."""
        buffer, count = self.buffer(storage), word_count(storage.dtype)
        return [(buffer, self._indexing.address(index * count + word)) for word in range(count)]


def _length(storage: Storage) -> sympy.Expr:
    return storage.length * word_count(storage.dtype)


def allocate(operands: Mapping[Storage, Operand]) -> None:
    """Has Inductor's wrapper allocate the new tensors, and forget the buffers that need none."""
    for storage, operand in operands.items():
        if operand.role is not Role.TENSOR:
            V.graph.removed_buffers.update([storage.name, *storage.other_names])
        elif operand.heir is not None:
            scheduler = V.graph.scheduler
            source = scheduler.name_to_donated_buffer.get(storage.name) or scheduler.name_to_buf[storage.name]
            V.graph.wrapper_code.codegen_inplace_reuse(source.node, scheduler.name_to_buf[operand.heir.name].node)
    for operand in operands.values():
        for access in operand.accesses:
            if access.writes:
                access.node.mark_run()
