"""Compiles random PyTorch programs and compares each with eager, and goes on after a finding.

Run again, it does only the missing seeds. The environment may set JOBS (all CPUs) and PYTHON (.venv/bin/python).
"""

import argparse
import collections
import functools
import gc
import logging
import os
import sys
import tempfile
import time
import warnings
from pathlib import Path

import torch

from random_programs.comparison import Outcome, Verdict, compare
from random_programs.generator import generate
from random_programs.journal import Journal
from random_programs.shrinking import shrink
from random_programs.validity import is_valid
from random_programs.workers import Lost, run_all


def main():
    options = _parse()
    seeds = range(options.first_seed, options.first_seed + options.count)
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    # OpenMP's threads do not survive a fork, so the parent must start none.
    torch.set_num_threads(1)
    if options.show:
        for seed in seeds:
            print(generate(seed))
        return 0

    journal = Journal(options.folder)
    print(f"verdicts and findings go to {journal.folder}", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = scratch
        gc.set_threshold(50_000)
        _warm_up()
        _run(seeds, journal, options)
        findings = [seed for seed in seeds if journal.verdicts[seed].outcome.is_failure]
        if options.shrink or options.inductor:
            examine = functools.partial(_examine, journal, options)
            for seed, text in run_all(examine, findings, options.jobs, 20 * options.timeout):
                print(f"seed {seed} could not be examined" if isinstance(text, Lost) else text, flush=True)
    for seed in findings:
        print(f"seed {seed}: {journal.verdicts[seed]}")
    print(_count(seeds, journal))
    return 1 if findings else 0


def _parse():
    parser = argparse.ArgumentParser(prog="scripts/random-programs", description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=3000, help="3000 by default")
    parser.add_argument("first_seed", type=int, nargs="?", default=0, help="0 by default")
    parser.add_argument("folder", type=Path, nargs="?", default="build/random-programs", help="%(default)s by default")
    parser.add_argument("--shrink", action="store_true", help="shrink each program that fails")
    parser.add_argument("--inductor", action="store_true", help="try each program that fails under Inductor")
    parser.add_argument("--show", action="store_true", help="print the programs, and compile none")
    parser.add_argument("--timeout", type=float, default=240, help="the seconds after which a program counts as hung")
    parser.add_argument(
        "--jobs", type=int, default=os.environ.get("JOBS", len(os.sched_getaffinity(0))), help="JOBS by default"
    )
    options = parser.parse_args()
    if options.count < 1 or options.first_seed < 0 or options.jobs < 1:
        parser.error("the count and the jobs must be positive, and the first seed must not be negative")
    return options


def _warm_up():
    """Workers inherit the imports and the tables of a first compile, which the collector then need not scan."""
    # Nothing here may need a gradient: once autograd has run, it refuses to work after a fork.
    plain = torch.compile(
        lambda x: torch.cat([(x @ x).softmax(1), x]), backend="lanewise", dynamic=True, options={"cache": False}
    )
    plain(torch.ones(9, 9))
    gc.collect()
    gc.freeze()


def _run(seeds, journal, options):
    start, missing = time.monotonic(), [seed for seed in seeds if seed not in journal.verdicts]
    results = run_all(functools.partial(_judge, journal), missing, options.jobs, options.timeout)
    for done, (seed, result) in enumerate(results, 1):
        verdict = _as_verdict(result)
        journal.record(seed, verdict)
        if verdict.outcome is not Outcome.PASSED:
            print(f"seed {seed}: {verdict}", flush=True)
        if done % 25 == 0:
            print(f"{_count(seeds, journal)}, {time.monotonic() - start:.0f} s", flush=True)


def _judge(journal, seed):
    program = generate(seed)
    verdict = compare(program)
    if verdict.outcome is not Outcome.PASSED:
        (journal.folder / f"{seed}.txt").write_text(f"# {verdict}\n{program}")
    return verdict


def _as_verdict(result):
    if not isinstance(result, Lost):
        return result
    return Verdict(Outcome.HUNG) if result.status is None else Verdict(Outcome.CRASHED, f"status {result.status}")


def _examine(journal, options, seed):
    """Shrinks a finding and tries it under Inductor, as asked. What may crash or hang runs in a child."""
    outcome = journal.verdicts[seed].outcome

    def call(function, *arguments):
        if outcome not in (Outcome.CRASHED, Outcome.HUNG):
            return function(*arguments)
        ((_, result),) = run_all(lambda _: function(*arguments), [None], 1, options.timeout)
        return _as_verdict(result)

    program = call(generate, seed)
    if options.shrink:
        program = shrink(program, lambda p: call(is_valid, p) is True and call(compare, p).outcome is outcome)
    text = f"# {call(compare, program)}\n"
    if options.inductor:
        text += f"# under Inductor: {call(compare, program, 'inductor')}\n"
    text += str(program)
    (journal.folder / f"{seed}{'-shrunk' if options.shrink else ''}.txt").write_text(text)
    return text


def _count(seeds, journal):
    counts = collections.Counter(journal.verdicts[seed].outcome for seed in seeds if seed in journal.verdicts)
    shown = [outcome for outcome in Outcome if counts[outcome] or outcome in (Outcome.PASSED, Outcome.WRONG)]
    return f"{counts.total()} programs: " + ", ".join(f"{counts[outcome]} {outcome}" for outcome in shown)


if __name__ == "__main__":
    sys.exit(main())
