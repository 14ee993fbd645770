"""A study: one data set, one model and one way to train it, built from a config. Methods are compared within it."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from omegaconf import DictConfig

from easyfirst.cli.inputs import Inputs
from easyfirst.cli.targets import bind, describe, positive
from easyfirst.data import cache
from easyfirst.data.dataset import Corpus, Data
from easyfirst.data.module import Rows
from easyfirst.digests import digest
from easyfirst.messages import InputError, say
from easyfirst.store import Checkpoints, Contents, Entry, Store
from easyfirst.training.hardware import choose_device, tune_process, use_bfloat16
from easyfirst.training.pilot import MAX_EPOCHS, pilot
from easyfirst.training.recipe import Recipe

SPLIT_SETTINGS = ("validation", "test", "subset")


def data_name(cfg: DictConfig) -> str:
    return str(cfg.data.get("name") or Path(str(cfg.data.path)).resolve().name.partition(".")[0])


def read_source(store: Store, node: DictConfig) -> Entry:
    """The corpus that a reader's config names, decoded only once for a store."""
    key = digest({name: value for name, value in describe(node).items() if name not in SPLIT_SETTINGS})
    title = str(node.get("path") or node.name)
    return cache.read_source(store, key, title, lambda scratch: bind(node, scratch=lambda: scratch)())


class Study:
    def __init__(self, cfg: DictConfig) -> None:
        self.cfg, self.store, self.ranks = cfg, Store(str(cfg.store)), positive(cfg.devices, "devices")
        self.device = choose_device(cfg.device, self.ranks)
        if positive(cfg.batch_size, "batch_size") == 1:
            raise InputError("batch_size=1 leaves batch norm nothing to normalise. Use 2 or more.")
        if cfg.batch_size % self.ranks or cfg.batch_size == self.ranks:
            raise InputError(f"devices={self.ranks} share out each batch. Make batch_size a larger multiple of that.")
        self.cohort_size = positive(cfg.cohort_size, "cohort_size") if self.ranks == 1 else 1
        self.splits = {name: cfg.data[name] for name in SPLIT_SETTINGS}
        tune_process()

    @cached_property
    def source(self) -> Entry:
        return read_source(self.store, self.cfg.data)

    @cached_property
    def data(self) -> Data:
        return self.clean.relabelled(self.noise.array("labels")) if self.noise else self.clean

    @cached_property
    def clean(self) -> Data:
        """The rows with the labels that their source gives."""
        return Data.split(Corpus.open(self.source), **self.splits)

    @cached_property
    def noise(self) -> Entry | None:
        """The training rows' labels, where the config makes some of them wrong."""
        node = self.cfg.noise
        if not node.rate and not node.path:
            return None
        key = digest(self.clean.train_key, self.clean.corpus.column("index")[self.clean.train], describe(node))

        def corrupt() -> Contents:
            labels = bind(node, data=lambda: self.clean)()
            wrong = np.mean(labels != self.clean.labels[self.clean.train])
            say(f"Noise makes {wrong:.1%} of the training labels wrong.")
            return {"wrong": wrong}, {"labels": labels}

        return self.store.cached("labels", key, corrupt)

    @cached_property
    def inputs(self) -> Inputs:
        return Inputs(self.store, self.data)

    @cached_property
    def epochs(self) -> int:
        """Vanilla's length."""
        if self.cfg.epochs != "auto":
            return positive(self.cfg.epochs, "epochs")
        data = self.data
        if not len(data.validation):
            raise InputError("epochs=auto needs validation rows. Set data.validation=0.1, or give epochs=N.")
        key = digest(data.train_key, data.key_of(data.validation), self.settings("model", None))

        def train(_: object, checkpoints: Checkpoints) -> list[Contents]:
            return [({"peak": pilot(self.recipe("model"), data, checkpoints)}, {})]

        peak = self.store.trained("pilots", {key: key}, train, 1)[key].meta["peak"]
        found = "was still improving at the limit," if peak == MAX_EPOCHS else "stops improving after"
        say(f"epochs=auto: validation {found} epoch {peak}, so vanilla trains for {3 * peak}.")
        return 3 * peak

    def settings(self, network: str, epochs: int | None) -> dict[str, Any]:
        """All that a recipe's results depend on, but for the data and the schedule."""
        shared = {name: describe(self.cfg[name]) for name in ("optimizer", "augment", "batch_size", "precision")}
        shared |= {"devices": self.ranks} if self.ranks > 1 else {}  # Batch norm sees only its device's share.
        return {"model": describe(self.cfg[network]), "epochs": epochs, **shared}

    def recipe(self, network: str, schedule: DictConfig | None = None) -> Recipe:
        """How to train the config's `model` or its `teacher`."""
        cfg, node, compile_rows = self.cfg, self.cfg[network], self.cfg.get("compile_rows")
        inputs, offers = self.inputs.of(node)
        images = inputs.dtype == np.uint8
        if cfg.augment and not images:
            raise InputError("Augmentation is for images, and this data is text. Use augment=none.")
        optimizer = bind(cfg.optimizer)
        try:
            if "lr_scale" in node:
                optimizer.keywords["lr"] *= node.lr_scale
            optimizer([torch.zeros(1, 1, requires_grad=True)])
        except (ValueError, TypeError, KeyError) as error:
            raise InputError(f"The optimiser refuses the settings {optimizer.keywords}: {error}") from error
        return Recipe(
            build=lambda: bind(node, **offers)(),  # Bound anew each time, so that members share no nested module
            inputs=Rows(inputs, self.device),
            classes=len(self.data.corpus.classes),
            optimizer=optimizer,
            batch_size=cfg.batch_size,
            bfloat16=use_bfloat16(cfg.precision, self.device, images),
            schedule=bind(schedule) if schedule else None,
            augment=bind(cfg.augment) if cfg.augment else None,
            clip=node.get("clip"),
            graph=cfg.cuda_graph,
            compile_rows=None if compile_rows is None else positive(compile_rows, "compile_rows", or_zero=True),
            ranks=self.ranks,
        )
