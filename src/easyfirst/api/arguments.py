"""From the Python API's arguments to the settings that study/build.py reads. The defaults are those in configs/."""

import inspect
import pkgutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule
from torch import Tensor
from torch.utils.data import default_collate

from easyfirst.api.datamodules import is_datamodule, read_datamodule
from easyfirst.api.encoded import EncodedRows, with_inputs
from easyfirst.api.trial import count_outputs, new_model
from easyfirst.checks import nearest
from easyfirst.component import Component
from easyfirst.data.batches import Rows
from easyfirst.data.collated import CollatedRows
from easyfirst.data.corpus import TEST, TRAIN, Corpus
from easyfirst.data.dataset import Data
from easyfirst.data.encoders.frozen import Pretrained
from easyfirst.data.inputs import Inputs
from easyfirst.data.labels import Labels
from easyfirst.digests import digest
from easyfirst.messages import InputError
from easyfirst.models.head import Head
from easyfirst.seeding import generators_restored
from easyfirst.store import Store, code
from easyfirst.store.fingerprints import fingerprint_and_modules, objects_reached
from easyfirst.store.keys import Keys
from easyfirst.study import build, catalogue
from easyfirst.study.arrays import GivenInputs, GivenRows, column_names, corpus_of, is_pair, joined, read_splits
from easyfirst.study.evidence import FROM_THE_AUDIT, ask_for
from easyfirst.study.method import Method
from easyfirst.study.names import CURRICULUM_SETTINGS, GRAMMAR, MethodName
from easyfirst.study.own_rows import has_dict_rows, likeness, read_own_rows
from easyfirst.study.ranking import Ranking
from easyfirst.study.source import Splits, StudyData
from easyfirst.study.study import Study
from easyfirst.tasks import Regression
from easyfirst.tasks.inference import read_array
from easyfirst.training.hardware import choose_device
from easyfirst.training.overrides import OWN_OPTIMIZER, ignores_the_optimizer, own_hooks
from easyfirst.training.own_steps import OwnSteps, has_own_steps

# What a call, or one of its methods, may say. docs/python.md explains each.
CODE = ("make_model", "loss", "augment", "schedule", "module", "callbacks")
PLAIN = ("epochs", "lr", "batch_size", "average", "clip", "precision", "trainer", "class_weights", "logit_adjustment")
TRAINING = (*CODE, "optimizer", *PLAIN)
ROWS = ("clean", "encoder", "selection", "keep", "ranking", *CURRICULUM_SETTINGS)

FUNCTIONS = ("optimizer", "module", "metric", "clean", "selection", "algorithm", "pacing")  # Or a shipped one's name
FOR_ANY_MODEL = {"precision": "float32", "module": None}  # The commands' own models are known to suit bfloat16.
VALIDATION = 0.1  # The share of `train` that is held out by default

# A LightningModule with its own steps gets nothing of ours. Its runs' records name these in place of the defaults.
ITS_OWN = Component(LightningModule.configure_optimizers, name="own")
FOR_OWN_STEPS = {
    **dict.fromkeys(["lr", "loss", "augment", "class_weights"]),
    "optimizer": ITS_OWN,
    "schedule": ITS_OWN,
    "average": False,
    "logit_adjustment": 0,
    "module": Component(OwnSteps),
}


@contextmanager
def keys_for(store: str | Path | None) -> Iterator[Keys]:
    """Without a store, results go to a temporary one, which is removed afterwards."""
    with generators_restored(), TemporaryDirectory(prefix="easyfirst-", ignore_cleanup_errors=True) as temporary:
        yield Keys(Store(store or temporary), is_lasting=store is not None)


@dataclass
class Arguments:
    """One call's. `training` are those that a method may change, and `shared` hold for the whole study."""

    keys: Keys
    training: Mapping[str, Any]
    shared: Mapping[str, Any]
    _rows: Rows = field(init=False)  # The study's inputs, to try models on
    _collate_fn: Component | None = field(default=None, init=False)  # Only for rows of any structure
    _has_own_steps: bool = field(default=False, init=False)
    _output_sizes: dict[int, int] = field(default_factory=dict, init=False)  # By the id of a `make_model`
    _components: dict[int, Component] = field(default_factory=dict, init=False)  # By the id of what the user gave

    def __post_init__(self) -> None:
        _check(self.training, TRAINING, self.training.get("module"))

    def study(
        self,
        name: str,
        splits: dict[str, Any],
        validation: Any = 0,
        score_repeats: bool = False,
        groups: Any = None,
        folds: int = 1,
    ) -> Study:
        """`validation` is a share, or rows. Without a split called "test" or `folds`, every row is a training row."""
        datamodule = splits["train"] if is_datamodule(splits["train"]) else None
        if datamodule is not None:
            splits, validation = self._from_datamodule(splits, validation)
        if "test" in splits and splits["test"] is None:
            raise InputError("There are no test rows. Give test=, or a DataModule that has a test_dataloader.")
        is_share, is_tested = isinstance(validation, int | float), "test" in splits or folds > 1
        splits = splits if is_share else splits | {"validation": validation}
        encoded = self._encoded(splits)
        make_model = self.training["make_model"]
        model = new_model(make_model)
        self._has_own_steps = has_own_steps(model)
        self._check_suits_the_model(self.training)
        if is_share and not validation and is_tested and "validation_step" in own_hooks(type(model)):
            raise InputError("With validation=0, the model's validation_step would be skipped. Leave that out.")

        given, rows = self._read(encoded.splits if encoded else splits)
        if folds > 1 and given["train"].is_random:
            raise InputError("train has random transforms, which folds would test on too. Give plain rows as test=.")
        if rows.collation:
            rows = replace(rows, collation=replace(rows.collation, datamodule=datamodule))
        self._rows = rows.on(torch.device("cpu"))
        self._output_sizes[id(make_model)] = count_outputs(model, self._rows)
        labels = self._labels(rows.labels, self._output_size(make_model), splits["train"])
        alike = likeness(self._rows, model) if isinstance(self._rows, CollatedRows) else None
        corpus = corpus_of(given, labels.values, labels.classes, score_repeats, groups, labels.task, alike)
        if encoded:
            corpus = with_inputs(corpus, encoded.inputs)
        shares = Splits(validation if is_share else 0, folds=folds)
        if folds > 1:
            by_fold = shares.of_each_fold(corpus)
        elif is_tested:
            by_fold = [_split(corpus, shares.validation)]
        else:
            by_fold = [Data(corpus, np.arange(len(rows)), np.arange(0), np.arange(0))]

        settings = self._settings({})
        tasks, notes = build.metric(settings).tasks(by_fold, labels.classes)
        recipe, machine, rates = build.recipe(settings), build.machine(settings), build.rates(settings)
        for_predict = {"text_column": encoded.columns} if encoded and encoded.columns else {}
        studies = []
        for data, task in zip(by_fold, tasks, strict=True):
            inputs = Inputs(self.keys, data) if encoded else GivenInputs(rows, data.train)
            own = StudyData(name, data, reader_settings=for_predict, splits=shares)
            studies.append(Study(own, task, inputs, recipe, machine, self.keys, rates, notes))
        return replace(studies[0], other_folds=studies[1:])

    def named_method(self, study: Study, name: str) -> Method:
        """From a name such as "ecvst_pcl_cyclical"."""
        if name in catalogue.options("method"):
            settings = self._settings(catalogue.defaults(f"method/{name}"))
            return self._suiting_the_rows(build.method(settings, study.recipe, name))
        parts = MethodName.parse(name, catalogue.options)
        if parts is None:
            raise InputError(f"There is no method called {name!r}. {GRAMMAR}")
        return self._suiting_the_rows(build.method(self._settings(parts.settings), study.recipe))

    def own_method(self, study: Study, name: str, own: Mapping[str, Any]) -> Method:
        """From the arguments in which it departs from vanilla."""
        _check(own, (*TRAINING, *ROWS), {**self.training, **own}.get("module"))
        settings = self._settings(own) | {"ranking": self._ranking(own.get("ranking"), study), "role": "candidate"}
        method = build.method(settings, study.recipe, name)
        if settings["is_paced"] and not method.is_paced:
            raise InputError(f"{name} has a curriculum's settings, and no ranking. Add one, such as ranking='ecvst'.")
        if own.get("encoder") and not ask_for(method.parts, "features", *FROM_THE_AUDIT):
            raise InputError(f"{name} has an encoder, and no part that reads features or the audit. Add clean=.")
        return self._suiting_the_rows(method)

    def _labels(self, given: np.ndarray, outputs: int, train: Any) -> Labels:
        """A LightningModule may give one logit for two classes. A DataFrame's columns name its labels."""
        task = self.shared["task"]
        is_binary = given.ndim == 1 and np.array_equal(np.unique(given), [0, 1]) and task != Regression.name
        labels = read_array(given, 2 if self._has_own_steps and outputs == 1 and is_binary else outputs, task)
        names = column_names(train[1]) if given.ndim == 2 and is_pair(train) else None
        return replace(labels, classes=names) if names else labels

    def _from_datamodule(self, splits: dict[str, Any], validation: Any) -> tuple[dict[str, Any], Any]:
        """The splits and the validation rows. Where nothing is tested, only the training rows are wanted."""
        given = {"test": splits.get("test"), "validation": None if validation is VALIDATION else validation}
        given |= {"collate_fn": self.shared["collate_fn"], "batch_size": self.training.get("batch_size")}
        found = read_datamodule(splits["train"], [*splits, "validation"] if "test" in splits else ["train"], given)
        self.training = {**self.training, "batch_size": found["batch_size"]}
        self.shared = {**self.shared, "collate_fn": found["collate_fn"]}
        return {name: found.get(name, rows) for name, rows in splits.items()}, found.get("validation", validation)

    def _encoded(self, splits: dict[str, Any]) -> EncodedRows | None:
        """With `encoder=`, the default model is a head on its features."""
        pretrained, make_model = self._pretrained, self.training["make_model"]
        if pretrained.path is None:
            if pretrained.size is not None:
                raise InputError("encoder_size= does nothing without encoder=. Leave it out.")
            return None
        is_own_code = self.shared["collate_fn"] or self.shared["label_key"] is not None or self.training.get("augment")
        if is_own_code or (make_model is not None and has_own_steps(new_model(make_model))):
            raise InputError(
                "With encoder=, the features are computed once, and a plain nn.Module reads them. So there can be no "
                "collate_fn=, label_key= or augment=, and no LightningModule."
            )
        encoded = EncodedRows.read(splits, pretrained, self.keys, choose_device(self.shared["device"]))
        if make_model is None:
            self.training = {**self.training, "make_model": encoded.make_head(self.shared["task"])}
        return encoded

    @property
    def _pretrained(self) -> Pretrained:
        path = self.shared.get("encoder")
        return Pretrained(str(path) if path else None, self.shared.get("encoder_size"))

    def _read(self, splits: dict[str, Any]) -> tuple[dict[str, GivenRows], GivenRows]:
        """Each split, and all of them laid end to end."""
        collate_fn, label_key = self.shared["collate_fn"], self.shared["label_key"]
        if collate_fn is None and label_key is None and not self._has_own_steps and not has_dict_rows(splits["train"]):
            given = read_splits(splits)
            return given, joined(given)
        collate_fn = collate_fn or default_collate
        self._collate_fn = component_of(collate_fn, "collate_fn", self.keys.is_lasting)
        return read_own_rows(splits, collate_fn, label_key)

    def _check_suits_the_model(self, given: Mapping[str, Any]) -> None:
        unread = [name for name in FOR_OWN_STEPS if name in given]
        if self.shared.get("rates", "auto") not in ("auto", []):
            unread.append("rates")
        if self._has_own_steps and unread:
            raise InputError(
                f"{unread[0]}= does nothing for a LightningModule, which trains by its own training_step and "
                "configure_optimizers. Set it there. To compare settings, give each method its own make_model."
            )
        if self._collate_fn and given.get("augment"):
            raise InputError("augment= changes a batch that is one tensor. Augment these rows in their Dataset.")

    def _suiting_the_rows(self, method: Method) -> Method:
        if self._collate_fn and ask_for(method.parts, "features", "images"):
            raise InputError(
                f"{method.name} reads each row as one array, and these rows are batched by a collate_fn. Choose a "
                "method that goes by the model, or give a ranking of your own."
            )
        return method

    def _settings(self, own: Mapping[str, Any]) -> dict[str, Any]:
        self._check_suits_the_model({**self.training, **own})
        defaults = catalogue.training_defaults() | FOR_ANY_MODEL | (FOR_OWN_STEPS if self._has_own_steps else {})
        given = {**self.shared, **self.training, **own}
        settings = defaults | given | {name: self._part(given[name], name) for name in FUNCTIONS if name in given}
        settings |= {name: self._runs_own(given, name) for name in ("loss", "augment", "schedule") if name in given}

        callbacks = given.get("callbacks", ())
        if not isinstance(callbacks, list | tuple) or not all(map(callable, callbacks)):
            raise InputError(
                "Each run needs callbacks of its own. Give a list of functions, such as [lambda: EarlyStopping(...)]."
            )
        audits_encoder = Pretrained(own["encoder"]) if own.get("encoder") else self._pretrained
        return settings | {
            "model": self._model(given["make_model"]) | {"clip": given.get("clip")},
            "callbacks": {str(place): self._part(each, "callbacks") for place, each in enumerate(callbacks)},
            "audit": {"encoder": audits_encoder.path, "encoder_size": audits_encoder.size},
            "is_paced": not given.keys().isdisjoint(CURRICULUM_SETTINGS),
        }

    def _model(self, make_model: Any) -> dict[str, Any]:
        self._output_size(make_model)
        model, pretrained = self._part(make_model, "model"), self._pretrained
        settings = {"_target_": model, "encoder": self._collate_fn, "gets_facts": False}
        if pretrained.path is None:
            return settings
        head = catalogue.settings_of("model", "head")
        settings["encoder"] = head["encoder"] | {"path": pretrained.path, "size": pretrained.size}
        if model.target is Head:
            settings |= {"_target_": replace(model, name=f"head on {pretrained.path}"), "lr_scale": head["lr_scale"]}
        return settings

    def _ranking(self, ranking: Any, study: Study) -> Any:
        """From a shipped ranking's name, a function, or an array with a difficulty for each row of `train`."""
        if ranking is None or isinstance(ranking, str) or callable(ranking):
            return self._part(ranking, "ranking")
        difficulty = np.asarray(ranking.cpu() if isinstance(ranking, Tensor) else ranking, np.float64)
        given_rows = int(np.sum(study.data.corpus.column("split") == TRAIN))
        if difficulty.shape != (given_rows,):
            raise InputError(f"The difficulties have shape {difficulty.shape}, but train has {given_rows:,} rows.")
        own = Component(partial(_of_training_rows, difficulty), name="given", fingerprint=digest(difficulty))
        return Ranking("given", own, is_given=True)

    def _part(self, given: Any, group: str) -> Any:
        """A function becomes a `Component`, just once: trying it out may change a value that it refers to."""
        if given is None or isinstance(given, str):
            return given
        if id(given) not in self._components:
            self._components[id(given)] = component_of(given, group, self.keys.is_lasting)
        return self._components[id(given)]

    def _runs_own(self, given: Mapping[str, Any], name: str) -> Any:
        """Each run copies an object. But a hook of the model's, or a callback, may feed the one that the user gave."""
        part = self._part(given[name], name)
        if not isinstance(part, Component) or inspect.isfunction(part.target) or inspect.isclass(part.target):
            return part
        others = [given.get(other) for other in CODE if other != name]
        return replace(part, shared=tuple(objects_reached(others)))

    def _output_size(self, make_model: Any) -> int:
        """A large model is slow to build, so each is tried once."""
        if id(make_model) not in self._output_sizes:
            model = new_model(make_model)
            if has_own_steps(model) != self._has_own_steps:
                raise InputError("Either every method's model is a LightningModule with its own steps, or none is.")
            self._output_sizes[id(make_model)] = count_outputs(model, self._rows)
        return self._output_sizes[id(make_model)]


def component_of(function: Any, group: str, is_lasting: bool) -> Component:
    """Results that outlive the call need a fingerprint that does too."""
    if not callable(function):
        raise InputError(f"{group} must be a function or a class, not {type(function).__name__}.")
    inner = function.func if isinstance(function, partial) else function
    name = getattr(inner, "__name__", type(inner).__name__).strip("<>")
    component = Component(function, name=name)
    if isinstance(function, partial) and _is_plain([function.args, function.keywords]):
        component = Component(inner, function.keywords, name, function.args)
    if _can_be_imported(component.target):  # Its file is then hashed.
        return component
    if not is_lasting:
        return replace(component, fingerprint=str(id(component.target)))
    code.remember_loaded()
    fingerprint, uses = fingerprint_and_modules(component.target)
    return replace(component, fingerprint=fingerprint, uses=uses)


def _of_training_rows(difficulty: np.ndarray, data: Data) -> np.ndarray:
    """The validation rows, and any test fold, were carved from the same rows."""
    return difficulty[data.train]


def _check(given: Mapping[str, Any], names: tuple[str, ...], module: Any) -> None:
    for name in given:
        if name not in names:
            raise InputError(f"There is no setting {name!r}. {nearest(name, names)}")
    unread = sorted(given.keys() & {"lr", "optimizer", "schedule"})
    if unread and module and ignores_the_optimizer(Component(module)):
        raise InputError(f"{unread[0]}= does nothing {OWN_OPTIMIZER}.")


def _can_be_imported(target: Any) -> bool:
    """Whether its name leads to it. After its module is reloaded, the name leads to newer code."""
    if not (inspect.isfunction(target) or inspect.isclass(target)) or target.__module__ == "__main__":
        return False
    try:
        return pkgutil.resolve_name(f"{target.__module__}.{target.__qualname__}") is target
    except (ImportError, AttributeError, ValueError):
        return False


def _split(corpus: Corpus, validation_share: float) -> Data:
    is_test = corpus.column("split") == TEST
    is_train = corpus.column("split") == TRAIN
    test, train, validation = map(np.flatnonzero, (is_test, is_train, ~is_test & ~is_train))
    if corpus.repeats(test, train).mean() <= 0.5 < corpus.repeats(test, validation).mean():
        raise InputError("Most test rows are validation rows too, and would choose their own epoch. Give other ones.")
    if corpus.repeats(test, train).mean() > 0.5:
        raise InputError(
            "Most test rows repeat a training row, and such rows are not scored. Give other test rows; or, if your "
            "inputs take few values and so repeat by nature, say score_repeats=True."
        )
    any_test_share = (1 - validation_share) / 2  # It goes unused, since there are test rows.
    return Data.split(corpus, validation_share, any_test_share)


def _is_plain(value: Any) -> bool:
    if type(value) in (dict, list, tuple):
        return all(map(_is_plain, value.values() if isinstance(value, dict) else value))
    return value is None or isinstance(value, str | int | float)
