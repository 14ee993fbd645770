"""A LightningDataModule in place of `train` and `test`: what its loaders say, as the arguments that say the same."""

import inspect
from typing import Any

from pytorch_lightning import LightningDataModule
from torch.utils.data import BatchSampler, DataLoader, RandomSampler, SequentialSampler

from easyfirst.messages import InputError
from easyfirst.seeding import generators_restored, seed_everything
from easyfirst.store.fingerprints import fingerprint
from easyfirst.training.overrides import own_hooks

LOADERS = {"train": "train_dataloader", "validation": "val_dataloader", "test": "test_dataloader"}
SKIPPED_HOOKS = {"on_before_batch_transfer", "transfer_batch_to_device", "on_after_batch_transfer"}


def is_datamodule(given: Any) -> bool:
    """By the name, since the package `lightning` has a class of its own."""
    return any(kind.__name__ == LightningDataModule.__name__ for kind in type(given).__mro__)


def read_datamodule(datamodule: Any, splits: list[str], given: dict[str, Any]) -> dict[str, Any]:
    """The rows of those `splits` that it has, its `collate_fn` and its `batch_size`. None of these may be `given`."""
    base = next(kind for kind in type(datamodule).__mro__ if kind.__name__ == LightningDataModule.__name__)
    hooks = own_hooks(type(datamodule), base) | vars(datamodule).keys()  # `from_datasets` sets them on the object.
    if skipped := sorted(hooks & SKIPPED_HOOKS):
        raise InputError(f"The DataModule's {skipped[0]} would be skipped. Move it to the LightningModule.")
    if LOADERS["train"] not in hooks:
        raise InputError("The DataModule has no train_dataloader. Give it one.")

    loaders: dict[str, Any] = {}
    datamodule.prepare_data()
    for stage, names in ("fit", ["train", "validation"]), ("test", ["test"]):
        if wanted := [name for name in names if name in splits and LOADERS[name] in hooks]:
            with generators_restored():
                seed_everything(0)  # A random split is then the same in each stage, and in each call.
                datamodule.setup(stage)
                loaders |= {name: getattr(datamodule, LOADERS[name])() for name in wanted}
    train = loaders["train"]
    for name, loader in loaders.items():
        if skipped_part := _skipped_part(loader, train):
            raise InputError(
                f"The DataModule's {LOADERS[name]} has {skipped_part}, which would be skipped: easyfirst draws the "
                "rows itself, and batches every split alike. Remove that, or use compare_runs with your own Trainer."
            )

    found = {name: loader.dataset for name, loader in loaders.items()}
    found |= {"collate_fn": train.collate_fn, "batch_size": train.batch_size}
    if twice := [name for name in found if given.get(name) is not None]:
        raise InputError(f"The DataModule's loaders already give {twice[0]}=. Leave it out.")
    return found


def _skipped_part(loader: Any, train: DataLoader) -> str | None:
    if not isinstance(loader, DataLoader) or type(loader).__iter__ is not DataLoader.__iter__:
        return f"a {type(loader).__name__} in place of one plain DataLoader"
    sampler: Any = loader.sampler
    if type(loader.batch_sampler) is not BatchSampler or loader.batch_size is None:
        return "a batch sampler of its own"
    is_shuffle = type(sampler) is RandomSampler and not sampler.replacement
    if not (is_shuffle or type(sampler) is SequentialSampler) or len(sampler) != len(loader.dataset):  # type: ignore[arg-type]
        return f"the sampler {type(sampler).__name__}"
    if loader.drop_last:
        return "drop_last=True"
    if loader.worker_init_fn is not None:
        return "a worker_init_fn"
    if loader.collate_fn != train.collate_fn and _hash(loader.collate_fn) != _hash(train.collate_fn):
        return "another collate_fn than train_dataloader's"
    return None


def _hash(function: Any) -> str:
    """Without a function's name, since each loader may write the same lambda anew."""
    if not inspect.isfunction(function):
        return fingerprint(function)
    outside = inspect.getclosurevars(function)
    return fingerprint([function.__code__, function.__defaults__, outside.nonlocals, outside.globals])
