"""Running jobs in forked processes, one for each core.

A forked process starts in a moment, shares the data, and has every function that a notebook has defined. Only
messages, errors and what a job hands to a `Relay` travel back.

`ProcessPoolExecutor` would not do: it cannot stop a job that is running, or hear from one.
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
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController, threadpool_limits

from easyfirst import limits
from easyfirst.messages import InputError
from easyfirst.relay import Relay

Job = Callable[[], None]
Item = TypeVar("Item")
Result = TypeVar("Result")

OMP_PAUSE_SOFT = 1  # From omp.h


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
    workers: dict[Connection, BaseProcess] = {}  # By our end of each one's pipe
    busy: list[Connection] = []  # The pipes of those that have a job
    try:
        while waiting or busy:
            room = at_the_end if len(waiting) + len(busy) <= at_the_end else usual
            while waiting and len(busy) < room:
                if len(workers) == len(busy):
                    pipe, process = _start_worker(jobs)
                    workers[pipe] = process
                idle = next(pipe for pipe in workers if pipe not in busy)
                idle.send(waiting.popleft())
                busy.append(idle)
            ready: list[Any] = wait(busy)
            for pipe in ready:
                match _next_message(pipe, workers[pipe]):
                    case "call", number, arguments:
                        Relay.by_number[number](*arguments)
                    case "failed", error, where:
                        raise error from RuntimeError(f"In a worker:\n{where}")
                    case "finished":
                        busy.remove(pipe)
    finally:
        for process in workers.values():
            process.kill()
        for pipe, process in workers.items():
            process.join()
            pipe.close()


def _start_worker(jobs: Sequence[Job]) -> tuple[Connection, BaseProcess]:
    """Down the pipe go the places of jobs in the list. Up it comes what became of them."""
    context = multiprocessing.get_context("fork")
    pipe, workers_end = context.Pipe()
    process = context.Process(target=_serve, args=(jobs, workers_end), daemon=True)
    _dismiss_threads()
    process.start()
    workers_end.close()
    return pipe, process


def _next_message(pipe: Connection, process: BaseProcess) -> Any:
    try:
        return pipe.recv()
    except (EOFError, ConnectionResetError):
        process.join()
        raise InputError(
            f"A worker ended with status {process.exitcode}, perhaps for lack of memory. Give the same "
            "command with fewer workers, such as workers=1. It goes on from the last finished epoch."
        ) from None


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
