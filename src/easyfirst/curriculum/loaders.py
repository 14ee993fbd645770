"""A Lightning Trainer's loaders: whether they use the samplers, and how long they make the run.

Only what is surely wrong is refused, since a user's own loader, sampler or data set may consult ours in any way.
Lightning takes every epoch to be as long as the first, so the run's length is counted here.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence, Sized
from itertools import accumulate, islice
from typing import Any

import numpy as np
from lightning_fabric.utilities.distributed import DistributedSamplerWrapper
from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import Timer
from pytorch_lightning.utilities import CombinedLoader, rank_zero_info
from torch.utils import data
from torch.utils.data import BatchSampler, DataLoader

from easyfirst.curriculum.epochs import EpochSampler
from easyfirst.curriculum.processes import process_count

ENDLESS = 1000  # A max_epochs this large, next to max_time, stands for "until the time is up".
_NEEDS_EPOCHS = "A curriculum is paced over a known number of epochs. Set Trainer(max_epochs=...) to those you expect."
_LEAVE_SHARING_TO_US = "Set Trainer(use_distributed_sampler=False): the sampler shares the rows out itself."


def train_loaders(trainer: Trainer) -> list[Any]:
    """The training loaders as a flat list, whether the user gave one, a list or a dict."""
    if trainer.train_dataloader is None:
        return []
    return list(CombinedLoader(trainer.train_dataloader).flattened)


def hold_all(loaders: Sequence[Any], samplers: Sequence[EpochSampler]) -> bool:
    """Whether each of the samplers is the one that some DataLoader takes its rows from."""
    held = [each for loader in loaders for each in _sampler_chain(loader)]
    return all(sampler in held for sampler in samplers)


def batcher_of(loaders: Sequence[Any], sampler: EpochSampler) -> BatchSampler | None:
    """What cuts the sampler's rows into batches. A DataLoader with a batch size makes one itself."""
    for loader in loaders:
        for each in _sampler_chain(loader):
            if isinstance(each, BatchSampler) and getattr(each, "sampler", None) is sampler:
                return each
    return None


def check_wiring(loaders: Sequence[Any], samplers: Sequence[EpochSampler]) -> None:
    """Refuse loaders that would not give this epoch's rows."""
    for loader in loaders:
        for each in _sampler_chain(loader):
            if isinstance(each, EpochSampler):
                _check_holder(loader, each)
    for sampler in samplers:
        if all(_strays(loader, sampler) for loader in loaders):
            raise _unused()


def check_was_read(loaders: Sequence[Any], sampler: EpochSampler) -> None:
    """After an epoch, refuse loaders that ran over the whole data set and never asked the sampler."""
    if not sampler.was_read and all(_has_spare_rows(loader, sampler) for loader in loaders):
        raise _unused()


def check_fills_a_batch(loaders: Sequence[Any], sampler: EpochSampler) -> None:
    """Refuse an epoch that `drop_last` leaves empty, since Lightning would take it for the end of training."""
    batcher = batcher_of(loaders, sampler)
    if batcher is None or not batcher.drop_last:
        return
    rows = min(sampler.share_size(epoch) for epoch in range(sampler.known_epochs()))
    if rows < batcher.batch_size:
        raise ValueError(
            f"An epoch of the curriculum has only {rows:,} rows, so with drop_last=True it has no batch of "
            f"{batcher.batch_size:,}. Set drop_last=False, or a batch size of at most {rows:,}."
        )


def _sampler_chain(loader: Any) -> list[Any]:
    """A DataLoader's samplers, from the outermost to the one that chooses the rows."""
    if not isinstance(loader, DataLoader):
        return []
    chain: list[Any] = []
    sampler: Any = loader.sampler if loader.batch_sampler is None else loader.batch_sampler
    while sampler is not None and not any(sampler is each for each in chain):
        chain.append(sampler)
        if isinstance(sampler, DistributedSamplerWrapper):
            sampler = getattr(sampler.dataset, "_sampler", None)
        else:
            sampler = getattr(sampler, "sampler", None)
    return chain


def _check_holder(loader: DataLoader, sampler: EpochSampler) -> None:
    if not sampler.has_callback:
        raise ValueError(
            "The loader's sampler is not the callback's. Give the same one to CurriculumCallback(sampler)."
        )
    if isinstance(loader.dataset, Sized) and len(loader.dataset) != sampler.rows:
        raise ValueError(
            f"There are {sampler.rows:,} difficulties, but the loader has {len(loader.dataset):,} rows. "
            "Give one for each row."
        )
    if any(isinstance(each, DistributedSamplerWrapper) for each in _sampler_chain(loader)):
        raise ValueError(f"Lightning would share out each process's rows a second time. {_LEAVE_SHARING_TO_US}")


def _has_spare_rows(loader: Any, sampler: EpochSampler) -> bool:
    """Whether the loader indexes the whole data set, while this epoch should use only a part of it."""
    if not isinstance(loader, DataLoader) or isinstance(loader.dataset, data.IterableDataset):
        return False
    return isinstance(loader.dataset, Sized) and len(loader.dataset) == sampler.rows > sampler.size(sampler.epoch)


def _strays(loader: Any, sampler: EpochSampler) -> bool:
    """Whether one of PyTorch's own samplers chooses the loader's rows, and may leave the epoch's subset."""
    if not _has_spare_rows(loader, sampler):
        return False
    chooser = _sampler_chain(loader)[-1]
    if type(chooser) is data.WeightedRandomSampler:
        reachable = np.flatnonzero(chooser.weights.cpu().numpy())
    elif type(chooser) is data.SubsetRandomSampler:
        reachable = np.asarray(chooser.indices)
    else:
        return type(chooser) in (data.RandomSampler, data.SequentialSampler, data.DistributedSampler)
    return not np.isin(reachable, sampler.subset(sampler.epoch)).all()


def _unused() -> ValueError:
    message = (
        "The loader does not use the curriculum. Give it sampler=sampler, in place of shuffle=True or another sampler."
    )
    if process_count() > 1:
        message += f" If yours is inside a batch sampler, Lightning has replaced it. {_LEAVE_SHARING_TO_US}"
    return ValueError(message)


def pace_over_max_epochs(trainer: Trainer, sampler: EpochSampler) -> None:
    """Set the sampler's epochs. Once the loader is known, `pace_over_max_steps` may lower them."""
    max_epochs = trainer.max_epochs
    if max_epochs is None or max_epochs < 0:
        if trainer.max_steps == -1:
            raise ValueError(_NEEDS_EPOCHS)
        sampler.epochs = trainer.max_steps  # There cannot be more epochs than updates.
        return
    stated_epochs = sampler.epochs
    sampler.epochs = max(1, max_epochs)  # Lightning measures the loader even for max_epochs=0.
    only_time_ends_it = max_epochs >= ENDLESS and trainer.max_steps == -1 and _has_max_time(trainer)
    if only_time_ends_it and stated_epochs != max_epochs and grows_after(sampler, ENDLESS // 10):
        sampler.epochs = stated_epochs
        raise ValueError(
            f"max_time may stop a curriculum of {max_epochs:,} epochs before it offers every row. Set max_epochs to "
            f"the epochs that fit in the time. If you will train them all, give the sampler epochs={max_epochs} too."
        )


def pace_over_max_steps(trainer: Trainer, samplers: Sequence[EpochSampler]) -> None:
    """Where `max_steps` ends training before its last epoch, fit the whole pacing into those steps."""
    if trainer.max_steps == -1 or not all(sampler.knows_sizes for sampler in samplers):
        return
    if not hold_all(train_loaders(trainer), samplers) or trainer.num_training_batches == math.inf:
        # A loader of the user's own decides for itself how long an epoch is.
        if trainer.max_epochs == -1:
            raise ValueError(_NEEDS_EPOCHS)
        return
    if _reaches_last_epoch(trainer, samplers):
        return
    epochs = _fewest_epochs_for_max_steps(trainer, samplers)
    rank_zero_info(f"The curriculum is paced over {epochs} epochs, to end at max_steps={trainer.max_steps}.")
    for sampler in samplers:
        sampler.epochs = epochs


def total_updates(trainer: Trainer, samplers: Sequence[EpochSampler]) -> int:
    """The updates of the whole run. The loaders must have been set up."""
    if not all(sampler.knows_sizes for sampler in samplers):
        if trainer.max_steps == -1:
            raise ValueError(
                "This dynamic ranking sizes each epoch as it goes, so estimated_stepping_batches is unknown. "
                "Set Trainer(max_steps=...), or step the learning-rate schedule by epoch."
            )
        return trainer.max_steps
    updates = list(_updates_by_epoch(trainer, samplers, samplers[0].known_epochs()))
    if len(set(updates)) == 1 and _is_blind_to_other_epochs(trainer, samplers):
        raise ValueError(
            "estimated_stepping_batches is unknown, because the loader's length does not follow the sampler. Give "
            "the loader sampler=sampler, or use easyfirst.curriculum.epochs.count_updates(sampler, batch_size)."
        )
    return sum(updates) if trainer.max_steps == -1 else min(sum(updates), trainer.max_steps)


def grows_after(sampler: EpochSampler, epochs_done: int) -> bool:
    """Whether an epoch is still to come that is larger than all of the first `epochs_done`."""
    largest = max(sampler.size(epoch) for epoch in range(epochs_done))
    if largest == sampler.rows:
        return False
    return any(sampler.size(epoch) > largest for epoch in range(epochs_done, sampler.known_epochs()))


def replace_estimate(trainer: Trainer, estimate: Callable[[], float]) -> None:
    """Make `trainer.estimated_stepping_batches` call `estimate`, until `restore_estimate`.

    Learning-rate schedules are built on that property, and Lightning has no hook for it. A property belongs to a
    class, so this one trainer gets a subclass of its own.
    """
    restore_estimate(trainer)
    original = type(trainer)
    members = {"estimated_stepping_batches": property(lambda _: estimate()), "_without_curriculum": original}
    trainer.__class__ = type(original.__name__, (original,), members)


def restore_estimate(trainer: Trainer) -> None:
    trainer.__class__ = getattr(trainer, "_without_curriculum", type(trainer))


def reload_loaders(trainer: Trainer) -> None:
    """Make Lightning measure and start the training loaders again now, and not only at the next epoch."""
    trainer.reload_dataloaders_every_n_epochs = -1  # type: ignore[attr-defined]  # A reload is then always due.
    trainer.fit_loop.setup_data()
    trainer.reload_dataloaders_every_n_epochs = 1  # type: ignore[attr-defined]


def _has_max_time(trainer: Trainer) -> bool:
    callbacks = trainer.callbacks  # type: ignore[attr-defined]
    return any(isinstance(each, Timer) and each.time_remaining() is not None for each in callbacks)


def _is_blind_to_other_epochs(trainer: Trainer, samplers: Sequence[EpochSampler]) -> bool:
    """Whether the epochs differ in size, and the loaders are DataLoaders that were built from just one of them."""
    loaders = train_loaders(trainer)
    if hold_all(loaders, samplers) or not all(isinstance(loader, DataLoader) for loader in loaders):
        return False
    sizes = {samplers[0].size(epoch) for epoch in range(samplers[0].known_epochs())}
    return len(sizes) > 1


def _reaches_last_epoch(trainer: Trainer, samplers: Sequence[EpochSampler]) -> bool:
    if trainer.max_epochs is None or trainer.max_epochs < 1:
        return False
    before_the_last = islice(_updates_by_epoch(trainer, samplers, trainer.max_epochs), trainer.max_epochs - 1)
    return all(done < trainer.max_steps for done in accumulate(before_the_last))


def _fewest_epochs_for_max_steps(trainer: Trainer, samplers: Sequence[EpochSampler]) -> int:
    def are_enough(epochs: int) -> bool:
        return sum(_updates_by_epoch(trainer, samplers, epochs)) >= trainer.max_steps

    most = 1
    while most < trainer.max_steps and not are_enough(most):
        most *= 2
    return bisect_left(range(most), True, lo=1, key=are_enough)


def _updates_by_epoch(trainer: Trainer, samplers: Sequence[EpochSampler], epochs: int) -> Iterator[int]:
    """The updates in each epoch, if the curriculum is paced over `epochs`."""
    for epoch in range(epochs):
        yield math.ceil(_count_batches(trainer, samplers, epoch, epochs) / trainer.accumulate_grad_batches)


def _count_batches(trainer: Trainer, samplers: Sequence[EpochSampler], epoch: int, epochs: int) -> int:
    """Ask the loaders themselves, so that any way of batching counts rightly."""
    positions = [(sampler.epoch, sampler.epochs) for sampler in samplers]
    try:
        for sampler in samplers:
            sampler.epoch, sampler.epochs = epoch, epochs
        lengths = [len(loader) for loader in train_loaders(trainer)]
    finally:
        for sampler, position in zip(samplers, positions, strict=True):
            sampler.epoch, sampler.epochs = position
    stops_at_shortest = getattr(trainer.fit_loop._combined_loader, "_mode", None) == "min_size"
    batches = min(lengths) if stops_at_shortest else max(lengths)
    limit = trainer.limit_train_batches  # A number of batches, or a share of them
    return min(batches, limit) if isinstance(limit, int) else int(batches * limit)
