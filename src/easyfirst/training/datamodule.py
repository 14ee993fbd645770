"""The DataModule: each epoch's batches, in the order that the samplers give."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Protocol, runtime_checkable

import numpy as np
import torch
from pytorch_lightning import Callback, LightningDataModule
from torch import Tensor

from easyfirst.curriculum.epochs import EpochSampler, count_updates
from easyfirst.curriculum.processes import process_count, process_rank
from easyfirst.data.batches import ArrayRows
from easyfirst.data.collated import CollatedRows
from easyfirst.messages import InputError
from easyfirst.seeding import seed_from
from easyfirst.training.module import TrainingModule
from easyfirst.training.setup import Setup


@dataclass
class Member:
    """One model in a call of `fit`.

    Attributes:
        rows: The rows of the data set that it trains on.
        sampler: Chooses and orders them for each epoch, by their places in `rows`. Its seed is the member's.
        observers: Our own callbacks for this model. They read what it does, and keep their own state.
        targets: For each of `rows`, what it learns in place of its label: another label, or a chance of each class.
        suits_a_graph: Whether a CUDA graph can replay its step.
    """

    module: TrainingModule
    rows: np.ndarray
    sampler: EpochSampler
    observers: list[Callback] = field(default_factory=list)
    targets: np.ndarray | None = None
    suits_a_graph: bool = True


@runtime_checkable
class PreparesMember(Protocol):
    """A sampler that also says how its rows are learned, as by weights. `fit` lets it set that up."""

    def prepare(self, member: Member) -> None: ...


class TrainingData(LightningDataModule):
    """A training batch is (inputs, targets). For a cohort, each has a first dimension for the members."""

    def __init__(
        self, setup: Setup, members: Sequence[Member], validation: np.ndarray, max_updates: int | None, as_cohort: bool
    ) -> None:
        super().__init__()
        self.members, self.max_updates, self.as_cohort = members, max_updates, as_cohort
        self.validation_rows = validation
        self.inputs = setup.inputs
        self.targets = ArrayRows(setup.targets, setup.inputs.device)
        self.own_targets = [
            ArrayRows(each.targets, setup.inputs.device) for each in members if each.targets is not None
        ]
        self.batch_size, self.validation_batch_size = setup.process_batch_size, setup.evaluation_batch_size
        self.accumulation = setup.recipe.accumulation

    def train_dataloader(self) -> "Loader":
        return Loader(self._training_batch_count, self._training_batches)

    def val_dataloader(self) -> "Loader":
        rows = self.validation_rows
        if len(rows) >= process_count():  # Otherwise some process would have no rows, and nothing to log.
            rows = np.array_split(rows, process_count())[process_rank()]
        size = self.validation_batch_size
        return Loader(lambda: math.ceil(len(rows) / size), lambda: self._batches(rows, size))

    def _training_batch_count(self) -> int:
        """The last epoch is cut short where it would pass `max_updates`."""
        sampler = self.members[0].sampler
        batches = math.ceil(len(sampler) / self.batch_size)
        if self.max_updates is None or sampler.epoch + 1 != sampler.epochs:
            return batches
        spare_updates = count_updates(sampler, self.batch_size, self.accumulation) - self.max_updates
        updates = math.ceil(batches / self.accumulation) - spare_updates
        return min(batches, updates * self.accumulation)

    def _training_batches(self) -> Iterator[tuple[Tensor, Tensor]]:
        places = [member.sampler.indices() for member in self.members]
        rows = np.stack([member.rows[own] for member, own in zip(self.members, places, strict=True)])
        seeds = [seed_from(member.sampler.seed, member.sampler.epoch, process_rank()) for member in self.members]
        batches = self._batches(rows if self.as_cohort else rows[0], self.batch_size, seeds)
        if self.own_targets:
            batches = zip((inputs for inputs, _ in batches), self._own_target_batches(places), strict=True)
        return islice(batches, self._training_batch_count())

    def _own_target_batches(self, places: list[np.ndarray]) -> Iterator[Tensor]:
        by_member = [labels.batches(own, self.batch_size) for labels, own in zip(self.own_targets, places, strict=True)]
        for batches in zip(*by_member, strict=True):
            yield torch.stack(batches) if self.as_cohort else batches[0]

    def _batches(self, rows: np.ndarray, size: int, seeds: Sequence[int] = (0,)) -> Iterator[tuple[Tensor, Tensor]]:
        return zip(self.inputs.batches(rows, size, seeds), self.targets.batches(rows, size), strict=True)


class OwnBatches(TrainingData):
    """For a member with its own steps. A batch is just what the user's `collate_fn` makes."""

    inputs: CollatedRows

    def __init__(self, setup: Setup, member: Member, validation: np.ndarray, max_updates: int | None) -> None:
        super().__init__(setup, [member], validation, max_updates, as_cohort=False)
        self.validation_batch_size = self.batch_size
        self.labelled_as = member.rows  # For each of its rows, the row whose label it learns
        if member.targets is not None:
            classes, first_rows = np.unique(setup.targets, return_index=True)
            if not np.isin(member.targets, classes).all():
                raise InputError("A row is relabelled to a class that no row has, so it cannot be put in a batch.")
            self.labelled_as = first_rows[np.searchsorted(classes, member.targets)]

    def _training_batches(self) -> Iterator[Any]:
        (member,) = self.members
        places, seed = member.sampler.indices(), seed_from(member.sampler.seed, member.sampler.epoch)
        batches = self.inputs.labelled_batches(member.rows[places], self.batch_size, seed, self.labelled_as[places])
        return islice(batches, self._training_batch_count())

    def _batches(self, rows: np.ndarray, size: int, seeds: Sequence[int] = (0,)) -> Iterator[Any]:
        return self.inputs.labelled_batches(rows, size, seeds[0], labelled_as=rows)


class Loader:
    """All that Lightning needs of a loader. A DataLoader would fetch the rows one at a time, far more slowly."""

    def __init__(self, length: Callable[[], int], batches: Callable[[], Iterator[tuple[Tensor, Tensor]]]) -> None:
        self.length, self.batches = length, batches

    def __len__(self) -> int:
        return self.length()

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        yield from self.batches()
