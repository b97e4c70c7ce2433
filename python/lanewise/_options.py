"""Compile options, as Python spells them."""

from collections.abc import Mapping, Sequence
from enum import Enum
from os import PathLike
from typing import Literal, TypedDict

from lanewise import _native
from lanewise._errors import UsageError


class Options(TypedDict, total=False):
    """The keywords of `compile`. Each means what the command line's flag of that name means."""

    target: Literal["native", "sse4.2", "avx2", "avx512", "neon"]
    threads: int
    vectorize: Literal["auto", "always", "never"]
    non_contiguous_limit: int | None
    non_contiguous_share: float | None
    bounds: Literal["checked", "trusted"]
    deterministic: bool
    contract: bool
    cache: bool
    disable: Sequence[str]
    plan: str | PathLike[str] | None


def native_options(options: Mapping[str, object]) -> _native.Options:
    result = _native.Options()
    for name, value in options.items():
        if name not in Options.__annotations__:
            raise UsageError(f"unknown option {name!r}; the options are {', '.join(Options.__annotations__)}")
        try:
            setattr(result, name, _native_value(name, getattr(result, name), value))
        except UsageError:
            raise
        except TypeError:
            raise UsageError(f"option {name!r} cannot be {value!r}") from None
    return result


def plain_options(options: _native.Options) -> dict[str, object]:
    """All but the plan, as the keywords that `native_options` takes."""
    values = {name: getattr(options, name) for name in Options.__annotations__ if name != "plan"}
    return {name: value.name if isinstance(value, Enum) else value for name, value in values.items()}


def _native_value(name: str, default: object, value: object) -> object:
    if isinstance(default, Enum):
        return _choice(name, type(default), value)
    if name == "plan" and isinstance(value, str | PathLike):
        return _native.read_record(value)
    return default if name == "plan" and value is None else value


def _choice(name: str, choices: type[Enum], value: object) -> Enum:
    if not isinstance(value, str) or value not in choices.__members__:
        raise UsageError(f"option {name!r} must be one of {', '.join(choices.__members__)}, not {value!r}")
    return choices[value]
