"""A sample of the random programs, and tests of the tool that judges them. `scripts/random-programs` runs more."""

import os
import signal

import pytest
from random_programs.comparison import Outcome, Verdict, compare
from random_programs.generator import generate
from random_programs.journal import Journal
from random_programs.program import Input, Program
from random_programs.shrinking import shrink
from random_programs.validity import Refused, Trial
from random_programs.workers import Lost, run_all

SEEDS = range(12)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_program_matches_eager(seed):
    program = generate(seed)
    verdict = compare(program)
    assert verdict.outcome is Outcome.PASSED, f"{verdict}\n{program}"


def program_of(*lines, outputs=("x0",), dtype="float32"):
    return Program(0, True, False, False, 1, (Input(dtype, "sliced", "signed", ((6, 8),)),), lines, outputs)


def test_a_seed_always_gives_the_same_program():
    assert generate(5) == generate(5) != generate(6)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("x0[1:] = x0[:-1]", "a source overlaps the target"),
        ("x0.unfold(1, 2, 1).add_(1)", "a target overlaps itself"),
        ("torch._foreach_add_([x0, x0[0]], 1)", "a target overlaps itself"),
        ("x0[picks(table, [6], 2)] = x0 + 1", "an index is repeated"),
        ("v0 = x0.scatter(1, picks(table, x0.shape, 2), x0)", "an index is repeated"),
        ("v0 = x0.neg().view(torch.int32)", "a zero of either sign"),
        ("(x0 * 2 + 1).view(torch.int32).fill_(-1)", "the bits of a NaN"),
        ("x0.view(torch.int32).add_(1)", "not a whole number"),
        ("v0 = (x0.bfloat16() * 99).clamp(0, 1)", "too large"),
        ("v0 = x0.to(torch.uint8)", "beyond the integer's range"),
    ],
)
def test_a_line_with_more_than_one_right_result_is_refused(line, reason):
    with pytest.raises(Refused, match=reason):
        Trial(program_of(line))


def after_each_call(fault):
    """A backend that runs the graph in eager, and then gives `fault` its first input and output."""

    def backend(graph, _):
        def run(*inputs):
            outputs = graph(*inputs)
            fault(inputs[0], outputs[0])
            return outputs

        return run

    return backend


@pytest.mark.parametrize(
    ("fault", "outcome", "detail"),
    [
        (lambda x, y: None, Outcome.PASSED, ""),
        (lambda x, y: y[2, 3].add_(1), Outcome.WRONG, "output v0 in call 0 differs in 1 of 48"),
        (lambda x, y: x[0].add_(1), Outcome.WRONG, "input x0"),
        (lambda x, y: x._base[0, 0].add_(1), Outcome.WRONG, "base of x0"),
        (lambda x, y: 1 / 0, Outcome.RAISED, "ZeroDivisionError"),
    ],
)
def test_a_planted_fault_is_found(fault, outcome, detail):
    verdict = compare(program_of("v0 = x0 + 2**60", outputs=("v0",), dtype="int64"), after_each_call(fault))
    assert verdict.outcome is outcome
    assert detail in verdict.detail


@pytest.mark.parametrize(
    ("line", "outcome"),
    [
        ("x0 @ x0", Outcome.INVALID),
        ("x0.add_(int(torch.compiler.is_compiling()))", Outcome.SHARED_WRONG),
        ("torch._dynamo.graph_break()", Outcome.SHARED_RAISED),
    ],
)
def test_what_fails_without_the_backend_is_counted_apart(line, outcome):
    assert compare(program_of(line), "eager").outcome is outcome


def test_shrinking_keeps_only_what_the_failure_needs():
    lines = ["v0 = x0 + 1", "v1 = v0.flip(0)", "v2 = v1.cumsum(0)", "v2[0] = 1; v2[1] = 2", "v4 = v2 * v0"]
    small = shrink(program_of(*lines, outputs=("v1", "v4")), lambda p: "cumsum" in p.source() and "= 2" in p.source())
    assert small.lines == ("v2 = x0.cumsum(0)", "v2[1] = 2")


def test_workers_go_on_after_a_crash():
    def work(task):
        return os.kill(os.getpid(), signal.SIGKILL) if task == 1 else task * 2

    assert dict(run_all(work, range(5), jobs=2, seconds=600)) == {0: 0, 1: Lost(-signal.SIGKILL), 2: 4, 3: 6, 4: 8}


def test_workers_go_on_after_a_hang():
    assert list(run_all(lambda _: signal.pause(), "ab", jobs=1, seconds=0.1)) == [("a", Lost(None)), ("b", Lost(None))]


def test_a_journal_resumes(tmp_path):
    verdict = Verdict(Outcome.WRONG, "output v1")
    Journal(tmp_path).record(7, verdict)
    assert Journal(tmp_path).verdicts == {7: verdict}
