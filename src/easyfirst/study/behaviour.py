"""Noticing a change to the user's code that its files do not show, before a stored result of it is reused.

There are two checks, and each adds to the `Code` that a result is filed under. One hashes the live functions, with the
values that they refer to. The other replays the first updates, and so also sees a file or a variable that they read.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, Trainer

from easyfirst.component import Component
from easyfirst.curriculum.epochs import EpochSampler
from easyfirst.data.dataset import Data
from easyfirst.digests import digest, digest_path
from easyfirst.seeding import generators_restored
from easyfirst.store import Store
from easyfirst.store.code import LIVE, Code
from easyfirst.store.fingerprints import files_named, fingerprint
from easyfirst.store.keys import SETTINGS_LENGTH
from easyfirst.training.datamodule import Member
from easyfirst.training.fit import NO_ROWS, fit
from easyfirst.training.setup import Setup
from easyfirst.training.weights import check_outputs

UPDATES, BATCH_SIZE = 4, 16
TOLERANCE = 1e-3  # Another processor rounds otherwise.


@dataclass
class Behaviour:
    """Each check is made once for a study, since training may itself change a value, as by filling a cache."""

    store: Store
    _values: dict[Any, str] = field(default_factory=dict)  # By function or class
    _files: dict[int, Code] = field(default_factory=dict)
    _replays: dict[str, Code] = field(default_factory=dict)

    def values(self, holders: Iterable[Any]) -> Code:
        """Of the user's components within these objects. One that has a fingerprint has its values in that."""
        found = {}
        for part in users_components(holders):
            if part.fingerprint is None:
                if part.target not in self._values:
                    self._values[part.target] = fingerprint(part.target)[:16]
                found[LIVE + part.as_settings()["_target_"]] = self._values[part.target]
        return found

    def files(self, holders: Iterable[Any]) -> Code:
        found: Code = {}
        for part in users_components(holders):
            if id(part.target) not in self._files:
                self._files[id(part.target)] = {
                    LIVE + file.name: digest_path(file) for file in files_named(part.target)
                }
            found |= self._files[id(part.target)]
        return found

    def replayed(self, setup: Setup, settings: Any, data: Data) -> Code:
        """Names what the first updates give. `settings` are all that `setup` and `data` are known to depend on."""
        start = digest(settings)[:SETTINGS_LENGTH]
        if start not in self._replays:
            key = self._matching_key(start, setup, data)
            self._replays[start] = {f"what the first updates give ({start[:6]})": key[SETTINGS_LENGTH:]}
        return self._replays[start]

    def _matching_key(self, start: str, setup: Setup, data: Data) -> str:
        """That of an earlier replay which gave the same figures, or else a new one."""
        figures = replay(setup, data)
        for folder in sorted((self.store.root / "replays").glob(f"{start}*")):
            entry = self.store.get("replays", folder.name)
            if entry and len(entry.array("figures")) == len(figures):
                is_alike = _alike(entry.array("figures"), figures)
                if is_alike[entry.array("repeatable")].all():
                    return entry.key
        # Code with an unseeded generator never repeats itself. Once it has differed, a figure agrees only by luck.
        repeatable = np.logical_and.accumulate(_alike(figures, replay(setup, data)))
        key = start + digest(figures)[SETTINGS_LENGTH:]
        return self.store.cached("replays", key, lambda: ({}, {"figures": figures, "repeatable": repeatable})).key


def users_components(values: Iterable[Any]) -> Iterator[Component]:
    """Among these values, and the fields of those that are dataclasses, however deeply."""
    for value in values:
        if isinstance(value, Component):
            yield from (part for part in [value, *value.inner_components] if part.is_users)
        elif is_dataclass(value):
            yield from users_components(getattr(value, each.name) for each in fields(value))
        elif isinstance(value, dict | list | tuple):
            yield from users_components(value.values() if isinstance(value, dict) else value)


def replay(setup: Setup, data: Data) -> np.ndarray:
    """A new model's outputs, the losses of a run of a few small updates, and its outputs after them.

    Callbacks are left out, since they may write files or send messages.
    """
    batch_size = min(BATCH_SIZE * setup.machine.devices, setup.recipe.batch_size)
    recipe = replace(setup.recipe, batch_size=batch_size, precision="float32", average=False, trainer={}, callbacks={})
    setup = replace(setup, recipe=recipe, machine=replace(setup.machine, cuda_graph=False))
    rows = data.train[np.linspace(0, len(data.train) - 1, UPDATES * batch_size, dtype=int)]
    validation = data.validation if recipe.module else NO_ROWS  # Its scheduler may wait for a validation score.
    with generators_restored():
        module, losses, inputs = setup.build_module(seed=0), _Losses(), setup.checked_inputs(rows)
        before = check_outputs(module, inputs)[0]
        fit(setup, [Member(module, rows, EpochSampler(len(rows), epochs=1), [losses])], "Replay", validation=validation)
        after = check_outputs(module, inputs)[0]
    return np.concatenate([before.ravel(), losses.values, after.ravel()])


class _Losses(Callback):
    def __init__(self) -> None:
        self.values: list[float] = []

    def on_train_batch_end(self, trainer: Trainer, module: Any, outputs: Any, *_: Any) -> None:
        loss = outputs.get("loss") if isinstance(outputs, dict) else outputs
        self.values.append(loss.item() if torch.is_tensor(loss) else np.nan)


def _alike(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    usual_size = np.median(np.abs(np.nan_to_num(one)))
    return np.isclose(other, one, rtol=TOLERANCE, atol=TOLERANCE * usual_size, equal_nan=True)
