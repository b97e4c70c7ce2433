"""Compares a compiled program with eager."""

import contextlib
import enum
from dataclasses import dataclass, field

import torch
import torch._functorch.config
import torch._inductor.config


class Outcome(enum.StrEnum):
    PASSED = "passed"
    # A mismatch or an error that `aot_eager` lacks.
    WRONG = "wrong"
    RAISED = "raised"
    # One that it has too, and whose cause therefore lies before any backend.
    SHARED_WRONG = "wrong under aot_eager too"
    SHARED_RAISED = "raised under aot_eager too"
    CRASHED = "crashed"
    HUNG = "hung"
    INVALID = "not run by eager"

    @property
    def is_failure(self):
        return self not in (Outcome.PASSED, Outcome.SHARED_WRONG, Outcome.SHARED_RAISED)


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    detail: str = ""

    def __str__(self):
        return f"{self.outcome}: {self.detail}" if self.detail else str(self.outcome)


@dataclass
class _Faults:
    # A description of each result that differs, by call and name.
    mismatches: dict = field(default_factory=dict)
    error: str = ""


def compare(program, backend="lanewise"):
    with _threads(program.threads):
        try:
            expected = [program.results(program.function(), call) for call in program.calls]
        except Exception as error:
            return Verdict(Outcome.INVALID, _summary(error))
        ours = _faults(program, backend, expected)
        if not ours.mismatches and not ours.error:
            return Verdict(Outcome.PASSED)
        theirs = _faults(program, "aot_eager", expected)
    if own := [text for result, text in ours.mismatches.items() if result not in theirs.mismatches]:
        return Verdict(Outcome.WRONG, own[0])
    if ours.error:
        return Verdict(Outcome.SHARED_RAISED if theirs.error else Outcome.RAISED, ours.error)
    return Verdict(Outcome.SHARED_WRONG, next(iter(ours.mismatches.values())))


@contextlib.contextmanager
def _threads(count):
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


# No program comes twice, so a cache would only cost time.
@torch._inductor.config.patch(fx_graph_cache=False)
@torch._functorch.config.patch(enable_autograd_cache=False)
def _faults(program, backend, expected):
    torch.compiler.reset()
    options = {"cache": False} if backend == "lanewise" else None
    # With `fullgraph`, no part of a program passes by running in eager.
    compiled = torch.compile(
        program.function(), backend=backend, dynamic=program.dynamic, fullgraph=True, options=options
    )
    faults = _Faults()
    # Inference graphs skip some layers from their second call on, so the first shapes come again.
    for call in [*program.calls, 0]:
        try:
            actual = program.results(compiled, call)
        except Exception as error:
            faults.error = _summary(error)
            break
        for name, want in expected[call].items():
            is_gradient = name.startswith("gradient")
            got = actual.get(name, torch.zeros_like(want))
            if difference := _difference(got, want, exact=program.exact and not is_gradient):
                faults.mismatches[call, name] = f"{name} in call {call} {difference}"
    return faults


def _difference(got, want, exact):
    if got.shape != want.shape or got.dtype != want.dtype:
        return f"is {got.dtype}{list(got.shape)}, not {want.dtype}{list(want.shape)}"
    if torch.equal(got, want):
        return None
    if exact or not want.is_floating_point():
        wrong = got != want
    else:
        tolerance = 1e-3 * (1 + want.nan_to_num(0, 0, 0).abs().max().item())
        wrong = ~torch.isclose(got, want, rtol=0, atol=tolerance, equal_nan=True)
    if not wrong.any():
        return None
    first = f"{got[wrong][0].item()} for {want[wrong][0].item()}"
    return f"differs in {int(wrong.sum())} of {want.numel()} elements, first with {first}"


def _summary(error):
    return f"{type(error).__name__}: {' '.join(str(error).split())[:240]}"
