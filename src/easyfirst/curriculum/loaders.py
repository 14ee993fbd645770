"""How a Trainer's loaders use the samplers.

Only what is surely wrong is refused, since a user's own loader, sampler or data set may consult ours in any way.
"""

from collections.abc import Sequence, Sized
from typing import Any

import numpy as np
from lightning_fabric.utilities.distributed import DistributedSamplerWrapper
from pytorch_lightning import Trainer
from pytorch_lightning.utilities import CombinedLoader
from torch.utils import data
from torch.utils.data import BatchSampler, DataLoader

from easyfirst.curriculum.epochs import EpochSampler
from easyfirst.curriculum.processes import process_count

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
