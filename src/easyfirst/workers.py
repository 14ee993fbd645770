"""Running jobs in forked processes, one for each core.

A forked process starts in a moment, shares the data, and has every function that a notebook has defined. Only
messages, errors and what a job hands to a `Relay` travel back.
"""

import gc
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from multiprocessing.connection import Connection, wait
from typing import TypeVar

from threadpoolctl import ThreadpoolController, threadpool_limits

from easyfirst import limits
from easyfirst.messages import InputError
from easyfirst.relay import Relay

Job = Callable[[], None]
Item = TypeVar("Item")
Result = TypeVar("Result")

OMP_PAUSE_SOFT = 1  # From omp.h


class WorkersTraceback(Exception):
    """Where in the worker an error arose. It is shown as that error's cause."""


def can_fork() -> bool:
    """Forking is unsafe on a Mac, Windows lacks it, and a daemon may have no children."""
    return sys.platform == "linux" and not multiprocessing.current_process().daemon


def map_in_workers(function: Callable[[Item], Result], items: Sequence[Item], most: int) -> list[Result]:
    """`[function(item) for item in items]`, in at most so many workers. It is for work that does not use torch."""
    workers = min(most, len(items), limits.allowed_cores())
    with threadpool_limits(1):
        if workers <= 1 or not can_fork():
            return [function(item) for item in items]
        results: dict[int, Result] = {}
        hand_back = Relay(results.__setitem__)

        def job(place: int) -> None:
            hand_back(place, function(items[place]))

        run_in_workers([partial(job, place) for place in range(len(items))], workers, at_the_end=workers)
    return [results[place] for place in range(len(items))]


def run_in_workers(jobs: Sequence[Job], usual: int, at_the_end: int) -> None:
    """Run the jobs, `usual` at a time. The first error, or Ctrl-C, ends them all.

    Once no more than `at_the_end` are unfinished, they all run. Three jobs that share two cores take a quarter less
    time than if the third had waited, and then left a core idle.
    """
    waiting = deque(range(len(jobs)))
    workers: list[_Worker] = []
    busy: dict[Connection, _Worker] = {}
    try:
        while waiting or busy:
            room = at_the_end if len(waiting) + len(busy) <= at_the_end else usual
            while waiting and len(busy) < room:
                if len(workers) == len(busy):
                    workers.append(_Worker(jobs))
                idle = next(worker for worker in workers if worker.pipe not in busy)
                idle.pipe.send(waiting.popleft())
                busy[idle.pipe] = idle
            ready = wait(list(busy))
            busy = {pipe: worker for pipe, worker in busy.items() if not (pipe in ready and worker.hear())}
    finally:
        for worker in workers:
            worker.process.kill()
        for worker in workers:
            worker.process.join()
            worker.pipe.close()


class _Worker:
    """The parent's hold on one process. It sends a job's place in the list, and hears what became of the job."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        context = multiprocessing.get_context("fork")
        self.pipe, workers_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(jobs, workers_end), daemon=True)
        _dismiss_threads()
        self.process.start()
        workers_end.close()

    def hear(self) -> bool:
        """Act on the worker's next message, and say whether its job is finished."""
        try:
            message = self.pipe.recv()
        except (EOFError, ConnectionResetError):
            self.process.join()
            raise InputError(
                f"A worker ended with status {self.process.exitcode}, perhaps for lack of memory. Give the same "
                "command with fewer workers, such as workers=1. It goes on from the last finished epoch."
            ) from None
        match message:
            case "call", number, arguments:
                Relay.by_number[number](*arguments)
            case "failed", error, where:
                raise error from WorkersTraceback(where)
        return message == "finished"


def _dismiss_threads() -> None:
    """A fork copies no threads. OpenMP would wait for them for ever, if the user's code there asked for several."""
    for library in ThreadpoolController().select(user_api="openmp").lib_controllers:
        if pause := getattr(library.dynlib, "omp_pause_resource_all", None):
            pause(OMP_PAUSE_SOFT)  # This process gets new ones when it next needs them.


def _serve(jobs: Sequence[Job], pipe: Connection) -> None:
    # A terminal and Slurm signal every process of a job. The parent alone decides what to do about it.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    Relay.to_parent = pipe
    gc.freeze()  # A collection would otherwise copy all the pages that hold the parent's objects.
    while True:
        job = jobs[pipe.recv()]
        try:
            job()
            outcome: object = "finished"
        except BaseException as error:  # Even a `sys.exit` in the user's code is for the parent to act on.
            outcome = "failed", _fit_to_send(error), traceback.format_exc()
        sys.stdout.flush()  # What the user's own code has printed
        pipe.send(outcome)


def _end_with_the_parent() -> None:
    """Even `kill -9` then leaves no worker behind."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _fit_to_send(error: BaseException) -> BaseException:
    try:
        return pickle.loads(pickle.dumps(error))
    except Exception:
        return RuntimeError(f"{type(error).__name__}: {error}")
