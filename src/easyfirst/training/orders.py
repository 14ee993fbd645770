"""Training the models that a store lacks: in workers where that is faster, and else in the job's own process."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from easyfirst.digests import digest
from easyfirst.store import Checkpoints, Contents, Entry, Store
from easyfirst.training.fast.placement import Placement, one_thread, place
from easyfirst.training.fit import cohort_size
from easyfirst.training.hardware import announce
from easyfirst.training.progress import Progress
from easyfirst.training.setup import Setup
from easyfirst.workers import run_in_workers

Name = TypeVar("Name", bound=Hashable)


@dataclass(frozen=True)
class Order(Generic[Name]):
    """Some models that a store should hold.

    Attributes:
        kind: Of the entries, such as "runs".
        keys: Each model's key, by a name such as its seed.
        train: Given some of the names, trains those models and returns their entries' contents. It may be called in a
            worker, so nothing else that it does reaches the job's own process.
        updates: About how many each model takes, for the progress bar.
        side_by_side: Whether `train` can take several names at once, as a cohort.
    """

    store: Store
    kind: str
    keys: Mapping[Name, str]
    train: Callable[[list[Name], Checkpoints], Iterable[Contents]]
    setup: Setup
    updates: int = 1
    side_by_side: bool = True


@dataclass(eq=False)
class _Cohort:
    """Those of an order's models that one call of its `train` makes. In a worker, that is a single model."""

    order: Order
    names: list[Any]
    placement: Placement

    @property
    def updates(self) -> int:
        return self.order.updates * len(self.names)

    def train(self, progress: Progress, number: int) -> None:
        """Its checkpoints last until its entries are written."""
        store, kind = self.order.store, self.order.kind
        with store.claim(kind, {name: self.order.keys[name] for name in self.names}) as (_, missing):
            if not missing:  # Another job has trained them meanwhile.
                return
            keys = [self.order.keys[name] for name in missing]
            checkpoints = Checkpoints(store, digest(kind, keys))
            with progress.of_job(number), store.lock("checkpoints", checkpoints.key):
                trained = list(self.order.train(missing, checkpoints))
                store.put(kind, keys, trained)
                checkpoints.clear()


def train_missing(orders: Sequence[Order], title: str) -> list[dict[Any, Entry]]:
    """Each order's entries, by name. Those that the store lacks are trained first."""
    if cohorts := [cohort for order in orders for cohort in _cohorts(order)]:
        _train(cohorts, title)
    return [order.store.get_all(order.kind, order.keys) for order in orders]


def _train(cohorts: list[_Cohort], title: str) -> None:
    """They share the workers, and one progress bar."""
    with closing(Progress(title, [cohort.updates for cohort in cohorts])) as progress:
        jobs = {cohort: partial(cohort.train, progress, number) for number, cohort in enumerate(cohorts)}
        in_workers = [cohort for cohort in cohorts if cohort.placement.workers > 1]
        if len(in_workers) > 1:  # A lone model needs no worker.
            in_workers.sort(key=lambda cohort: -cohort.updates)  # Short jobs last, so that the workers finish together
            fewest = min(cohort.placement for cohort in in_workers)
            workers_jobs = [jobs.pop(cohort) for cohort in in_workers]
            with one_thread():
                run_in_workers(workers_jobs, fewest.workers, fewest.workers_at_the_end)
        for cohort, job in jobs.items():
            with one_thread() if cohort.placement.workers else nullcontext():
                job()


def _cohorts(order: Order) -> list[_Cohort]:
    missing = order.store.missing(order.kind, order.keys)
    if not missing:
        return []
    announce(order.setup.machine.name, order.setup.precision)  # Before the bar is drawn, and the workers are forked
    placement = place(order.setup)
    size = cohort_size(order.setup) if order.side_by_side and placement.workers <= 1 else 1
    return [_Cohort(order, missing[start : start + size], placement) for start in range(0, len(missing), size)]
