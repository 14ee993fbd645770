"""A stored run as a model that predicts. It needs neither the training data nor the store's caches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from easyfirst.checks import nearest
from easyfirst.component import Component
from easyfirst.data.batches import Rows, rows_of
from easyfirst.data.cells import column_kinds
from easyfirst.data.encoders import Encoder, open_encoder
from easyfirst.data.encoders.frozen import FrozenEncoder
from easyfirst.data.new_images import new_pictures, read_new_images
from easyfirst.data.new_rows import new_cells, new_texts
from easyfirst.data.pixels import ImageFormat
from easyfirst.digests import digest
from easyfirst.messages import InputError, say
from easyfirst.results.record import RunRecord
from easyfirst.results.studies import StudyRuns, load_studies
from easyfirst.seeding import generators_restored
from easyfirst.store import Contents, Entry, Store, code
from easyfirst.study.arrays import with_columns
from easyfirst.tasks import task_from
from easyfirst.training.building import new_module
from easyfirst.training.hardware import choose_device, choose_precision
from easyfirst.training.module import TrainingModule
from easyfirst.training.recipe import Network, Recipe
from easyfirst.training.setup import Setup
from easyfirst.training.weights import are_same_outputs, check_outputs, load_weights

if TYPE_CHECKING:
    from easyfirst.study.study import Study

BATCH_SIZE = 128
TABLE_SETTINGS = ("text_column", "image_column", "encoding", "quotes")  # How a new file is read by default


def keep_encoder(study: "Study", setup: Setup) -> str:
    """Store all that turns a new row into this model's inputs, and its outputs into a label. Returns the key."""
    inputs, source = study.model_inputs(setup.recipe.model), study.rows.source
    batch = setup.checked_inputs(study.data.test)  # What a collate_fn makes cannot be stored.
    checked_inputs = batch.contiguous().cpu().numpy() if isinstance(batch, Tensor) else np.empty(0)
    cells = study.data.corpus.cells
    meta = {
        "task": study.task.description,
        "facts": {name: fact for name, fact in inputs.facts.items() if name != "vectors"},
        "texts": len(study.data.corpus.texts),
        "cells": None if cells is None else column_kinds(cells),
        "image_format": source.meta.get("image_format") if source else None,
        "table": {name: value for name, value in study.rows.reader_settings.items() if name in TABLE_SETTINGS},
    }

    def contents() -> Contents:
        encoder_meta, parts = inputs.encoder
        vectors = {"vectors": inputs.facts["vectors"]} if "vectors" in inputs.facts else {}
        return meta | encoder_meta, parts | vectors | {"checked_inputs": checked_inputs}

    return study.store.cached("encoders", digest(meta, inputs.key, checked_inputs), contents).key


@dataclass
class TrainedModel:
    """What `easyfirst.load` returns.

    Attributes:
        module: The run's LightningModule, with its weights, in eval mode.
        record: The run that trained it.
    """

    module: TrainingModule
    record: RunRecord
    encoder: Entry
    device: torch.device

    @property
    def model(self) -> nn.Module:
        """The network itself. For regression, its outputs are in standard deviations from the training rows' mean."""
        return self.module.model

    def predict(self, inputs: Any) -> np.ndarray:
        """A label for each input, in the training data's own class names or units. Commas join several labels.

        Args:
            inputs: For a text model: a list of texts or of pairs of texts, a DataFrame, or a table's `Path`. For an
                image model: a list of paths, PIL images or uint8 arrays; or a folder. For data=table: a DataFrame, a
                list of dicts, or a table's path. For a model trained on arrays: an array.
        """
        return self.table(inputs)["prediction"].to_numpy()

    def table(self, inputs: Any, **table_settings: Any) -> pd.DataFrame:
        """`index`, `prediction`, and then each class's probability. Pictures that have names get a `file` too."""
        rows, files = self._read(inputs, self.encoder.meta["table"] | table_settings)
        task, outputs = self.module.task, self._outputs(rows)
        table = task.prediction_table(outputs + torch.tensor(self.record.entry.meta.get("offset") or 0.0))
        if shift := self.record.entry.meta.get("logit_shift"):  # A prediction favours rare classes. A chance must not.
            table = task.prediction_table(outputs + torch.tensor(shift)).assign(prediction=table["prediction"])
        table.insert(0, "index", np.arange(len(rows)))
        return table.assign(file=files) if any(files) else table

    def _read(self, inputs: Any, settings: dict[str, Any]) -> tuple[Rows, Sequence[str | None]]:
        meta, column = self.encoder.meta, settings.get("image_column", "image")
        if isinstance(frozen := self._encoder, FrozenEncoder):
            if meta["texts"]:
                return rows_of(frozen.encode(new_texts(inputs, meta["texts"], settings), self.device), self.device), []
            with new_pictures(inputs, column) as (pictures, files):
                return rows_of(frozen.encode_pictures(pictures, len(files), self.device), self.device), files
        if meta["texts"]:
            return rows_of(self._fitted().encode(new_texts(inputs, meta["texts"], settings)), self.device), []
        if meta.get("cells"):
            return rows_of(self._fitted().encode(new_cells(inputs, meta["cells"], settings)), self.device), []
        if meta["image_format"]:
            pixels, files = read_new_images(inputs, ImageFormat(**meta["image_format"]), column)
            return rows_of(pixels, self.device, pixels=True), files
        if meta["facts"].get("collated"):
            raise InputError("This run's batches were your own, so it cannot read rows. Call its .model on a batch.")
        if isinstance(inputs, str | Path):
            raise InputError("This model was trained on arrays, so it reads no file. Use easyfirst.load(...).predict.")
        inputs = with_columns(inputs, meta["facts"].get("columns"), "The inputs")
        values, shape = np.array(inputs.cpu() if isinstance(inputs, Tensor) else inputs), tuple(meta["facts"]["shape"])
        if values.shape[1:] != shape or not len(values):
            raise InputError(f"The inputs have shape {values.shape}, but this model takes rows of shape {shape}.")
        if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
            raise InputError("The inputs must be finite numbers. Fill in any NaN first.")
        return rows_of(values.astype(np.float32) if meta["facts"]["floats"] else values, self.device), []

    @cached_property
    def _encoder(self) -> Encoder | None:
        return open_encoder(self.encoder)

    def _fitted(self) -> Encoder:
        if self._encoder is None:
            raise InputError(
                "This run's model.encoder is a function of your own that returned no fitted encoder, so new rows "
                "cannot be encoded. Give its `Encoded` an encoder=, and train again."
            )
        return self._encoder

    @torch.no_grad()
    def _outputs(self, rows: Rows) -> Tensor:
        return torch.cat([self.module(batch) for batch in rows.batches(np.arange(len(rows)), BATCH_SIZE)]).cpu()


def load_model(
    store: Store,
    method: str,
    seed: int | None,
    study: str | None,
    device: str,
    make_model: Callable[[], nn.Module] | None = None,
    module_class: type[TrainingModule] | None = None,
) -> TrainedModel:
    """`easyfirst.load` explains the arguments."""
    record = _find_run(store, method, seed, study)
    encoder = store.get("encoders", record.entry.meta.get("encoder", "none"))
    if encoder is None:
        release = record.listing.study.release
        cause = f"is from easyfirst {release}, which kept no" if release else "has lost its"
        raise InputError(
            f"This run {cause} encoder and class names, so it cannot read new rows. Give its train command again, "
            "and then predict."
        )
    task, chosen_device = task_from(encoder.meta["task"]), choose_device(device)
    facts = {name: tuple(fact) if isinstance(fact, list) else fact for name, fact in encoder.meta["facts"].items()}
    if "vectors" in encoder:
        facts["vectors"] = encoder.copy_of("vectors")
    meta = record.entry.meta
    build = Component(make_model) if make_model else _stored(record, meta["model"], "make_model")
    own_module = Component(module_class) if module_class else None
    if own_module is None and meta["module"]:
        own_module = _stored(record, meta["module"], "module")
    reads_images = bool(encoder.meta["image_format"]) and "encoder" not in encoder.meta
    precision = choose_precision(meta["settings"]["precision"], chosen_device, reads_images, build.target)
    network = Network(build, gets_facts=meta.get("gets_facts", True))
    any_optimizer = Component(torch.optim.SGD)  # Nothing trains by this recipe.
    recipe = Recipe(network, any_optimizer, epochs=1, precision=precision, module=own_module)
    with generators_restored():
        module = new_module(recipe, task, facts, record.seed)
    try:
        load_weights(module, record.entry.weights())
    except (RuntimeError, AttributeError) as error:
        raise InputError(f"The stored weights do not fit the model as it is now. Train it again. {error}") from error
    _check(module.to(chosen_device).eval(), record, encoder)
    return TrainedModel(module, record, encoder, chosen_device)


def _check(module: TrainingModule, record: RunRecord, encoder: Entry) -> None:
    """Weights that fit do not show that it is the same model. Runs of releases up to 0.4.0 kept nothing to check by."""
    if "check" not in record.entry or encoder.meta["facts"].get("collated"):
        return
    found = check_outputs(module, torch.from_numpy(encoder.copy_of("checked_inputs")).to(module.device))
    in_bfloat16 = "bfloat16" in (module.recipe.precision, record.environment["precision"])
    if not are_same_outputs(record.entry.array("check"), found, in_bfloat16):
        raise InputError(
            "With the stored weights, this model does not give the outputs that it gave when it was trained. If its "
            "code has changed since, restore that, or train it again; in Python, give load() the run's own "
            "make_model= and module=. If it keeps something in a list or draws it unseeded, make that a buffer."
        )


def predicting_module(recipe: Recipe) -> dict[str, Any] | None:
    """What a run must keep of its LightningModule. Only one with a `forward` of its own matters for predicting."""
    if recipe.module is None or getattr(recipe.module.target, "forward", None) is TrainingModule.forward:
        return None
    return recipe.module.as_settings()


def _find_run(store: Store, method: str, seed: int | None, wanted: str | None) -> RunRecord:
    studies = load_studies(store)
    if not studies:
        raise InputError(f"{store.root} holds no finished runs. Train first, or name the store with store=DIR.")
    fitting = [study for study in studies if study.find(method)]
    if not fitting:
        methods = [each for study in studies for each in study.methods]
        if sweep := {each.listing.key: each.name for each in methods if each.listing.name == method}:
            listed = "".join(f"\n  method={key}  {name}" for key, name in sweep.items())
            raise InputError(f"Several methods are called {method}. Choose one by its key or its name:{listed}")
        names = {each.name for each in methods}
        raise InputError(f"{store.root} has no finished run of a method called {method!r}. {nearest(method, names)}")
    chosen = _without_folded_twins(fitting) if wanted is None else _studies_called(fitting, str(wanted))
    if len(chosen) != 1:
        problem = f"Several studies have {method}" if chosen else f"No study called {wanted!r} has {method}"
        listed = "".join(f"\n  study={study.facts.key[:8]}  {study.name}" for study in fitting)
        raise InputError(f"{problem}. Choose one by its key or its name:{listed}")
    runs = {run.seed: run for run in chosen[0].find(method).runs}  # type: ignore[union-attr]
    if seed is not None and seed not in runs:
        raise InputError(f"{method} has no finished run with seed {seed}. Its seeds are {sorted(runs)}.")
    return runs[min(runs) if seed is None else seed]


def _without_folded_twins(studies: list[StudyRuns]) -> list[StudyRuns]:
    """`train` and `compare` may have split one file in two ways. Either's model would do, so it is `train`'s."""
    are_twins = len({(study.facts.name, study.facts.source) for study in studies}) == 1
    if are_twins and all(study.differences.keys() <= {"folds", "rows"} for study in studies):
        return [study for study in studies if not study.facts.folds] or studies
    return studies


def _studies_called(studies: list[StudyRuns], wanted: str) -> list[StudyRuns]:
    by_name = [study for study in studies if wanted in (study.name, study.facts.name)]
    return by_name or [study for study in studies if study.facts.key.startswith(wanted)]


def _stored(record: RunRecord, settings: dict[str, Any], argument: str) -> Component:
    """A store may come from someone else, so it may name only a model's class, or a function of the user's own."""
    if "_fingerprint_" in settings:
        raise InputError(f"This run's {argument} has no name to import it by. Give it to load(), as {argument}=.")
    build = Component.from_settings(settings, "model")
    for part in [build, *build.inner_components]:
        is_module = isinstance(part.target, type) and issubclass(part.target, nn.Module)
        if not is_module and not code.is_own(part.target.__module__):
            raise InputError(f"This run's model is built by {part.name}, which is no nn.Module. Give {argument}= too.")
    changed = [name for name in code.changed_files(record.code, code.reach(build.modules)) if name.endswith(".py")]
    if changed and "check" not in record.entry:
        say(f"{', '.join(changed)} changed after this run was trained. Its weights go into the model as it is now.")
    return build
