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
class ModelsToTrain(Generic[Name]):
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
    """The models that one call of `train` makes. In a worker, that is a single model."""

    models: ModelsToTrain
    names: list[Any]
    placement: Placement

    @property
    def updates(self) -> int:
        return self.models.updates * len(self.names)

    def train(self, progress: Progress, number: int) -> None:
        """Its checkpoints last until its entries are written."""
        store, kind = self.models.store, self.models.kind
        with store.claim(kind, {name: self.models.keys[name] for name in self.names}) as (_, missing):
            if not missing:  # Another job has trained them meanwhile.
                return
            keys = [self.models.keys[name] for name in missing]
            checkpoints = Checkpoints(store, digest(kind, keys))
            with progress.of_job(number), store.lock("checkpoints", checkpoints.key):
                trained = list(self.models.train(missing, checkpoints))
                store.put(kind, keys, trained)
                checkpoints.clear()


def train_missing(wanted: Sequence[ModelsToTrain], title: str) -> list[dict[Any, Entry]]:
    """The entries of each set of models, by name. Those that the store lacks are trained first."""
    if cohorts := [cohort for models in wanted for cohort in _cohorts(models)]:
        _train(cohorts, title)
    return [models.store.get_all(models.kind, models.keys) for models in wanted]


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


def _cohorts(models: ModelsToTrain) -> list[_Cohort]:
    missing = models.store.missing(models.kind, models.keys)
    if not missing:
        return []
    announce(models.setup.machine.name, models.setup.precision)  # Before the bar is drawn, and the workers are forked
    placement = place(models.setup)
    size = cohort_size(models.setup) if models.side_by_side and placement.workers <= 1 else 1
    return [_Cohort(models, missing[start : start + size], placement) for start in range(0, len(missing), size)]
