"""Runs lines in eager, and refuses those that have more than one right result."""

import collections

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from random_programs import prelude
from random_programs.program import defined_by, gradients

MOST_ELEMENTS = 600_000
INTEGER_OF_SIZE = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
# What eager raises for a line that does not fit its operands. `Refused` is among them.
REFUSALS = (RuntimeError, ValueError, IndexError, TypeError, ZeroDivisionError)

# From operands without a -0, these give a zero the same sign however they are compiled. A sum or a maximum may not.
_KEEP_SIGNS_OF_ZEROS = {
    *("_to_copy", "abs", "add", "cat", "clone", "copy", "fill", "flip", "index", "index_put", "lift_fresh"),
    *("masked_fill", "mul", "roll", "select_scatter", "slice_scatter", "stack", "sub"),
}


class Refused(ValueError):
    pass


def require(condition, reason):
    if not condition:
        raise Refused(reason)


class Trial:
    """The variables of a program in each of its calls, to which lines are applied one at a time."""

    def __init__(self, program):
        self._program = program
        self._scopes = [dict(zip(program.parameters, program.arguments(call), strict=True)) for call in program.calls]
        self._checker = _Checker(program.exact)
        for line in program.lines:
            self._execute(line)
        self._check_gradients()

    @property
    def variables(self):
        """Those of the first call."""
        return {name: x for name, x in self._scopes[0].items() if name != "table"}

    def run(self, line):
        """After a refusal, a trial can go on only if `is_intact`."""
        self._checker.has_written = False
        try:
            self._execute(line)
            self._check_gradients()
        except REFUSALS:
            for scope in self._scopes:
                scope.pop(defined_by(line), None)
            raise

    @property
    def is_intact(self):
        return not self._checker.has_written

    def _execute(self, line):
        code, name = compile(line, "<line>", "exec"), defined_by(line)
        for scope in self._scopes:
            with self._checker:
                exec(code, dict(prelude.NAMES), scope)
            for x in [scope[name]] if name else scope.values():
                require(x.numel() <= MOST_ELEMENTS and x.dim() <= 5, "too many elements")
                _check_values(x.detach(), self._program.exact)

    def _check_gradients(self):
        if self._program.backward:
            leaves = [self._scopes[0][name] for name in self._program.parameters]
            gradients(self.variables.values(), [x for x in leaves if x.requires_grad], retain_graph=True)


def is_valid(program):
    try:
        variables = Trial(program).variables
    except (*REFUSALS, NameError):
        return False
    return all(name in variables for name in program.outputs)


def check_overlap(targets, sources=()):
    """No byte is written twice, or both written and read."""
    for storage in {x.untyped_storage() for x in targets}:
        written = torch.zeros(storage.nbytes() // 8 + 1, dtype=torch.int64)

        def bytes_of(x, written=written):
            return written.view(INTEGER_OF_SIZE[x.itemsize]).as_strided(x.shape, x.stride(), x.storage_offset())

        own = [x for x in targets if x.untyped_storage() is storage]
        for x in own:
            bytes_of(x).fill_(-1)
        require(written.view(torch.int8).count_nonzero() == sum(x.nbytes for x in own), "a target overlaps itself")
        for x in sources:
            require(x.untyped_storage() is not storage or not bytes_of(x).any(), "a source overlaps the target")


class _Checker(TorchDispatchMode):
    """Sees each operator, and so also the values inside a line."""

    def __init__(self, exact):
        super().__init__()
        self.has_written = False
        self._exact = exact
        # The storages that hold a zero whose sign a compiler may choose.
        self._open_signs = set()
        # For each storage that is viewed as another type, the floats in it.
        self._reinterpreted = collections.defaultdict(list)

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        keywords = keywords or {}
        if operator is torch.ops.aten.view.dtype:
            return self._reinterpret(*arguments)
        if operator.is_view or operator is torch.ops.aten._unsafe_view.default:
            return operator(*arguments, **keywords)

        name = operator.overloadpacket.__name__.removesuffix("_")
        targets = _tensors(arguments[0]) if operator._schema.is_mutable else []
        sources = _tensors(arguments[1:] if targets else arguments)
        # `x[i] += y` ends in a copy of x[i] to itself.
        check_overlap(targets, [x for x in sources if not (name == "copy" and _is_same_view(x, arguments[0]))])
        if name in ("select_scatter", "slice_scatter", "diagonal_scatter") and 0 not in sources[0].stride():
            # Eager writes into a copy that keeps the overlap of an `unfold`.
            check_overlap(sources[:1])
        _check_indices(name, *arguments, **keywords)
        require(name != "__rshift_" or arguments[0].dtype != torch.bool, "PyTorch cannot trace a shift of a bool")
        self.has_written |= bool(targets)
        result = operator(*arguments, **keywords)
        if name.startswith("_foreach"):
            # Under a dispatch mode, autograd would miss that these were changed.
            torch.autograd.graph.increment_version(targets)
        for x in targets or _tensors(result):
            require(x.numel() <= 2 * MOST_ELEMENTS, "too many elements")
            _check_values(x, self._exact)
            if name in ("_to_copy", "copy"):
                _check_cast(sources[0], x.dtype)
            if self._exact:
                self._track_zeros(name, x, sources)
                self._check_bits(x.untyped_storage())
        return result

    def _reinterpret(self, x, dtype):
        view = x.view(dtype)
        if dtype != x.dtype:
            require(self._exact, "the bits of a rounded value")
            self._reinterpreted[x.untyped_storage()] += [y for y in (x, view) if y.is_floating_point()]
            self._check_bits(x.untyped_storage())
        return view

    def _track_zeros(self, name, x, sources):
        if x.is_floating_point() and (zeros := x == 0).any():
            inherits = any(y.untyped_storage() in self._open_signs for y in sources)
            if inherits or name not in _KEEP_SIGNS_OF_ZEROS or (zeros & x.signbit()).any():
                self._open_signs.add(x.untyped_storage())

    def _check_bits(self, storage):
        if storage in self._reinterpreted:
            require(storage not in self._open_signs, "the bits of a zero of either sign")
            require(not any(x.isnan().any() for x in self._reinterpreted[storage]), "the bits of a NaN")


def _tensors(nest):
    return [x for x in tree_leaves(nest) if isinstance(x, torch.Tensor)]


def _is_same_view(a, b):
    return (a.data_ptr(), a.dtype, a.shape, a.stride()) == (b.data_ptr(), b.dtype, b.shape, b.stride())


def _check_values(x, exact):
    """Small whole floats add up alike in any order and precision. Integers wrap, so they need no limit."""
    if x.dtype == torch.bool:
        require(not (x.view(torch.uint8) > 1).any(), "a bool that is neither 0 nor 1")
    elif x.is_floating_point() and x.numel():
        require(x.abs().max().item() <= (100 if x.itemsize == 2 else 3000), "too large")
        require(not exact or not x.frac().any(), "not a whole number")


def _check_cast(x, dtype):
    if x.is_floating_point() and x.numel() and not dtype.is_floating_point and dtype != torch.bool:
        limits = torch.iinfo(dtype)
        require(limits.min <= x.min().item() and x.max().item() <= limits.max, "a float beyond the integer's range")


def _check_indices(name, *arguments, **keywords):
    """An element that is assigned twice gets the same value both times."""
    one = torch.tensor(1)
    if name == "index_put":
        x, indices, source, *accumulate = arguments
        if any(accumulate) or source.numel() == 1:
            return
        counts = torch.ops.aten.index_put(one.new_zeros(x.shape), indices, one, True)
    elif name in ("scatter", "index_copy") and isinstance(arguments[3], torch.Tensor):
        x, dim, index, source = arguments
        add = torch.scatter_add if name == "scatter" else torch.index_add
        counts = add(one.new_zeros(x.shape), dim, index, one.expand(source.shape))
    else:
        return
    require(not (counts > 1).any(), "an index is repeated")
