"""What can be had from `.loop` text without running it, for any target."""

import warnings
from typing import Literal, Unpack, get_args, overload

from lanewise import _native
from lanewise._errors import SourceWarning, UsageError
from lanewise._options import Options, native_options

TextFormat = Literal["cpp", "ir", "llvm", "asm", "header", "benchmark", "schedule"]
ReportFormat = Literal["text", "json", "html"]


@overload
def emit(
    text: str,
    format: TextFormat = "cpp",
    *,
    kernel: str | None = None,
    schedule: str | None = None,
    **options: Unpack[Options],
) -> str: ...
@overload
def emit(
    text: str,
    format: Literal["object"],
    *,
    kernel: str | None = None,
    schedule: str | None = None,
    **options: Unpack[Options],
) -> bytes: ...
def emit(
    text: str,
    format: str = "cpp",
    *,
    kernel: str | None = None,
    schedule: str | None = None,
    **options: Unpack[Options],
) -> str | bytes:
    """What `lanewise emit --format FORMAT` gives, for all kernels of the text or the one named."""
    _require_format(format, (*get_args(TextFormat), "object"))
    kernels = parse(text, kernel, schedule)
    if format == "benchmark":
        content = _native.benchmark_program(_as_unicode(text), kernels, native_options(options))
    else:
        content = _native.emit(kernels, _native.Format[format], native_options(options))
    return content if format == "object" else content.decode(errors="replace")


def explain(
    text: str,
    format: ReportFormat = "text",
    *,
    kernel: str | None = None,
    schedule: str | None = None,
    **options: Unpack[Options],
) -> str:
    """What became of each loop, and why: for people, as JSON, or as one self-contained page."""
    return report(parse(text, kernel, schedule), format, native_options(options))


def report(kernels: list[_native.Kernel], format: ReportFormat, options: _native.Options) -> str:
    _require_format(format, get_args(ReportFormat))
    write = {"text": _native.explain, "json": _native.explain_json, "html": _native.explain_html}[format]
    return write(kernels, options).decode(errors="replace")


def parse(text: str, name: str | None, schedule: str | None) -> list[_native.Kernel]:
    """The kernels of the text, or only the one of this name. A schedule replaces that one's own."""
    if not isinstance(text, str):
        raise UsageError(f"the source must be a str of .loop text, not {type(text).__name__}")
    kernels = _native.parse(_as_unicode(text), "<text>")
    chosen = [kernel for kernel in kernels if name in (None, kernel.name)]
    if not chosen:
        raise UsageError(f"the text has no kernel {name!r}; {how_to_choose(kernels)}")
    for kernel in chosen:
        for message in kernel.warnings:
            warnings.warn(message, SourceWarning, stacklevel=3)
    if schedule is None:
        return chosen
    if not isinstance(schedule, str):
        raise UsageError(f"the schedule must be a str of steps, not {type(schedule).__name__}")
    if len(chosen) > 1:
        raise UsageError(f"a schedule is for one kernel, and the text has several; {how_to_choose(chosen)}")
    return [chosen[0].with_schedule(_as_unicode(schedule), "<schedule>")]


def how_to_choose(kernels: list[_native.Kernel]) -> str:
    return f"choose one of {', '.join(kernel.name for kernel in kernels)} with kernel="


def _as_unicode(text: str) -> str:
    """With "?" for each lone surrogate, which is what Python can make of a comment in another encoding."""
    return text.encode(errors="replace").decode()


def _require_format(format: str, choices: tuple[str, ...]) -> None:
    if format not in choices:
        raise UsageError(f"the format must be one of {', '.join(choices)}, not {format!r}")
