"""Compiling `.loop` text, and calling the result."""

import copy
import html
import sys
from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from typing import Any, Self, Unpack

from lanewise import _native
from lanewise._errors import UsageError
from lanewise._options import Options, native_options, plain_options
from lanewise._source import ReportFormat, how_to_choose, parse, report

_PICKLE_VERSION = 1


class Kernel:
    """A compiled kernel, made by `compile`. Many threads may call it at once."""

    def __init__(self, source: _native.Kernel, options: _native.Options, given_schedule: str | None = None) -> None:
        self._load(source, options, given_schedule)

    def _load(self, source: _native.Kernel, options: _native.Options, given_schedule: str | None) -> None:
        self._source = source
        self._name = source.name
        self._given_schedule = given_schedule
        self._options = options
        self._caller = _native.Caller(source.compile(options), options)
        self._positional = [parameter.name for parameter in source.parameters if not parameter.is_size]
        self._listings: dict[_native.Format, str] = {}

    def __call__(self, /, *positional: object, **named: object) -> None:
        """Run the kernel, which writes its outputs in place.

        Positional arguments are the buffers and scalars, in the kernel's order. A size follows from the arrays'
        shapes, or else is given by name. An array may be a strided view; the first call with a new layout compiles.
        """
        if named or not self._caller.repeat(positional):
            is_positional = not named
            self._caller.run(_by_name(self._name, self._positional, positional, named), is_positional)

    def bind(self, /, **constants: object) -> Callable[..., None]:
        """A function like this kernel, without the parameters that are given here.

        What depends only on these arrays, such as packing a product's weights, is computed now. The function keeps
        no reference to them, and does not see them change.
        """
        bound = _native.bind(self._source, self._options, constants)
        names = [name for name in self._positional if name not in constants]
        kernel = self._name
        return lambda *positional, **named: bound.run(_by_name(kernel, names, positional, named))

    def tune(
        self, /, *positional: object, budget: float = 10, record: str | PathLike[str] | None = None, **named: object
    ) -> "Tuning":
        """Search for a faster plan for up to `budget` seconds, on copies of the arguments of a call.

        The result is added to the file `record`, which the option `plan` reads. This kernel stays as it is.
        """
        if not isinstance(budget, int | float) or abs(budget) > sys.float_info.max:
            raise UsageError(f"the budget must be a number of seconds, not {budget!r}")
        if not isinstance(record, str | PathLike | None):
            raise UsageError(f"the record must be a path, not {record!r}")
        options = copy.copy(self._options)
        if record is not None:
            options.plan = _native.open_record(record).merged(options.plan)
        result = _native.tune(self._source, _by_name(self._name, self._positional, positional, named), options, budget)
        if record is not None:
            _native.add_to_record(record, result.record)
        options.plan = result.record
        tuned = Kernel(self._source, options, self._given_schedule)
        return Tuning(tuned, result.choices, result.default_ns, result.tuned_ns, result.candidates, result.rejected)

    @property
    def name(self) -> str:
        return self._name

    @property
    def is_tuned(self) -> bool:
        """Whether its plan is from a tuning record."""
        return self._source.is_tuned(self._options)

    @property
    def schedule(self) -> str:
        """The whole schedule that it was compiled with, which `compile` takes back."""
        return self._listing(_native.Format.schedule)

    @property
    def cpp(self) -> str:
        """The C++ that was compiled."""
        return self._listing(_native.Format.cpp)

    @property
    def asm(self) -> str:
        """Its assembly."""
        return self._listing(_native.Format.asm)

    def explain(self, format: ReportFormat = "text") -> str:
        """What became of each loop, and why."""
        return report([self._source], format, self._options)

    def __repr__(self) -> str:
        return f"<lanewise.Kernel {self.name}({', '.join(self._positional)})>"

    def _repr_html_(self) -> str:
        """For notebooks. The frame keeps the page's style and script apart from the notebook's."""
        return (
            f'<iframe title="{html.escape(repr(self))}" sandbox="allow-scripts" '
            f'style="width: 100%; height: 640px; border: 0" srcdoc="{html.escape(self.explain("html"))}"></iframe>'
        )

    def __copy__(self) -> Self:
        """A kernel never changes, so it is its own copy."""
        return self

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self

    def __getstate__(self) -> dict[str, object]:
        """No machine code, which the CPU or the release that loads the pickle might not run."""
        return {
            "version": _PICKLE_VERSION,
            "text": self._source.text,
            "kernel": self.name,
            "schedule": self._given_schedule,
            "options": plain_options(self._options),
            "plan": self._options.plan.to_json(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state.get("version") != _PICKLE_VERSION:
            raise UsageError(
                f"the pickled kernel has version {state.get('version')!r}, but this lanewise reads {_PICKLE_VERSION}"
            )
        options = native_options(state["options"])
        options.plan = _native.TuningRecord.from_json(state["plan"], "the pickled kernel's plan")
        schedule = state.get("schedule")
        self._load(parse(state["text"], state["kernel"], schedule)[0], options, schedule)

    def _listing(self, format: _native.Format) -> str:
        # Python 3.11's `cached_property` holds a lock as it computes, which a forked child could inherit.
        if format not in self._listings:
            self._listings[format] = _native.emit([self._source], format, self._options).decode()
        return self._listings[format]


def _by_name(
    kernel: str, names: list[str], positional: tuple[object, ...], named: dict[str, object]
) -> dict[str, object]:
    if len(positional) > len(names):
        raise UsageError(
            f"kernel {kernel!r} takes {len(names)} positional arguments "
            f"({', '.join(names)}), not {len(positional)}; sizes are inferred, or given by name"
        )
    for name, argument in zip(names, positional, strict=False):
        if name in named:
            raise UsageError(f"kernel {kernel!r}: {name!r} is given twice")
        named[name] = argument
    return named


@dataclass(frozen=True)
class Tuning:
    """What `Kernel.tune` found. If the default plan stays, `choices` is empty and the two times are equal."""

    kernel: Kernel
    choices: str
    default_ns: float
    tuned_ns: float
    candidates: int
    rejected: int


def compile(text: str, *, kernel: str | None = None, schedule: str | None = None, **options: Unpack[Options]) -> Kernel:
    """Compile `.loop` text. If it holds several kernels, `kernel` names the one to take.

    `schedule` holds steps, or one `schedule` block, and replaces any that the text has for the kernel.
    """
    sources = parse(text, kernel, schedule)
    if len(sources) > 1:
        raise UsageError(f"the text has several kernels; {how_to_choose(sources)}")
    return Kernel(sources[0], native_options(options), schedule)
