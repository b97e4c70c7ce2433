"""Runs tasks in forked processes, so that a crash or a hang costs only its own task."""

import collections
import multiprocessing
import multiprocessing.connection
import signal
import time
from dataclasses import dataclass

import torch

# PyTorch keeps some memory from each compile, so a worker is replaced after this many.
_TASKS_PER_WORKER = 100


@dataclass(frozen=True)
class Lost:
    """Stands for the result of a task whose worker died, with this status, or was killed for its time, with None."""

    status: int | None


def run_all(function, tasks, jobs, seconds):
    """Yields each task with its result, as it ends. A task may take `seconds`."""
    waiting, busy = collections.deque(tasks), []
    try:
        while waiting or busy:
            while waiting and len(busy) < jobs:
                busy.append(_Worker(function))
                busy[-1].begin(waiting.popleft(), seconds)
            soonest = min(worker.deadline for worker in busy)
            ready = multiprocessing.connection.wait([worker.pipe for worker in busy], soonest - time.monotonic())
            for worker in [w for w in busy if w.pipe in ready or w.deadline <= time.monotonic()]:
                task, result = worker.task, worker.result()
                if waiting and not isinstance(result, Lost) and worker.count < _TASKS_PER_WORKER:
                    worker.begin(waiting.popleft(), seconds)
                else:
                    worker.stop()
                    busy.remove(worker)
                yield task, result
    finally:
        for worker in busy:
            worker.stop()


class _Worker:
    def __init__(self, function):
        self.pipe, theirs = multiprocessing.Pipe()
        self.count = 0
        self._process = multiprocessing.get_context("fork").Process(target=self._serve, args=(function, theirs))
        self._process.start()
        theirs.close()

    def _serve(self, function, pipe):
        # The parent stops its workers on Ctrl-C. If it is killed, they end on the closed pipe.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        self.pipe.close()
        # PyTorch renews its thread pool at the first use after a fork, and aborts if autograd's threads race to that.
        torch.set_num_threads(1)
        while True:
            pipe.send(function(pipe.recv()))

    def begin(self, task, seconds):
        self.task, self.deadline = task, time.monotonic() + seconds
        self.count += 1
        self.pipe.send(task)

    def result(self):
        if not self.pipe.poll():
            return Lost(None)
        try:
            return self.pipe.recv()
        except (EOFError, ConnectionError):
            self._process.join()
            return Lost(self._process.exitcode)

    def stop(self):
        self._process.kill()
        self._process.join()
        self.pipe.close()
