"""Building a study from the Python API's arguments."""

import inspect
import pkgutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, Self

import numpy as np
import torch
from torch import nn

from easyfirst import code
from easyfirst.checks import nearest, one_of
from easyfirst.component import Component
from easyfirst.data.corpus import TEST, Corpus
from easyfirst.data.dataset import Data
from easyfirst.fingerprints import fingerprint_and_modules, objects_reached
from easyfirst.keys import Keys
from easyfirst.messages import InputError
from easyfirst.seeding import generators_restored
from easyfirst.store import Store
from easyfirst.study import catalogue
from easyfirst.study.arrays import GivenInputs, corpus_of, joined, read_splits
from easyfirst.study.metric_choice import MetricChoice
from easyfirst.study.model_trial import output_size
from easyfirst.study.source import StudyData
from easyfirst.study.study import Study
from easyfirst.tasks import TASKS
from easyfirst.training.hardware import Machine
from easyfirst.training.overrides import OWN_OPTIMIZER, ignores_the_optimizer
from easyfirst.training.recipe import Network, Recipe

CODE_SETTINGS = ("make_model", "loss", "augment", "schedule", "module", "callbacks")


@dataclass(frozen=True)
class Training:
    """How to train. `score` and `compare` take each of these as a keyword argument.

    Attributes:
        epochs: Vanilla's length. "auto" is three times the epoch at which the validation score peaks.
        lr: The learning rate.
        optimizer: A shipped one's name; or a class such as `torch.optim.SGD`, or a `functools.partial` of one.
        schedule: "cosine", "decay" or "constant"; or a function from the share of the run done to a factor on `lr`.
        average: Whether to evaluate a running average of the weights.
        loss: A function of outputs and targets. By default it is the task's: the cross-entropy, or the squared error.
            For regression, both are shaped [row, 1], and in standard deviations from the training rows' mean.
        class_weights: "balanced", "sqrt", or a dict from a class to its weight in the default loss.
        logit_adjustment: How far training offsets the classes' sizes. 0 is off, and "auto" goes by the metric.
        augment: A function that changes each training batch's inputs.
        clip: The largest norm of the gradient.
        precision: "float32" or "bfloat16".
        module: A subclass of `easyfirst.training.module.TrainingModule`, for a training step of your own.
        trainer: Flags for Lightning's Trainer, such as {"accumulate_grad_batches": 2}.
        callbacks: Functions that each return a new Lightning callback.
    """

    make_model: Callable[[], nn.Module]
    epochs: int | Literal["auto"] = "auto"
    lr: float | None = None
    batch_size: int = 128
    optimizer: str | Callable[..., torch.optim.Optimizer] = "adam"
    schedule: str | Callable[[float], float] = "cosine"
    average: bool = True
    loss: Callable[..., torch.Tensor] | None = None
    class_weights: str | Mapping[Any, float] | None = None
    logit_adjustment: float | Literal["auto"] = "auto"
    augment: Callable[[torch.Tensor], torch.Tensor] | None = None
    clip: float | None = None
    precision: str = "float32"
    module: type | None = None
    trainer: Mapping[str, Any] = field(default_factory=dict)
    callbacks: Sequence[Callable[[], Any]] = ()

    def changed(self, settings: Mapping[str, Any], other_names: Sequence[str] = ()) -> Self:
        names = [each.name for each in fields(self)]
        for name in settings:
            if name not in names:
                raise InputError(f"There is no setting {name!r}. {nearest(name, [*names, *other_names])}")
        changed = replace(self, **settings)
        unread = sorted(settings.keys() & {"lr", "optimizer", "schedule"})
        if unread and changed.module and ignores_the_optimizer(Component(changed.module)):
            raise InputError(f"{unread[0]}= does nothing {OWN_OPTIMIZER}.")
        return changed


@dataclass
class Builder:
    """Turns Python objects into components. Results that outlive the call need fingerprints that do too."""

    keys: Keys
    _two_rows: torch.Tensor = field(init=False)  # Of the study's inputs, to try models on
    _output_sizes: list[tuple[Any, int]] = field(default_factory=list, init=False)
    _components: list[tuple[Any, Component]] = field(default_factory=list, init=False)

    @property
    def is_lasting(self) -> bool:
        return self.keys.is_lasting

    def study(
        self,
        name: str,
        training: Training,
        splits: Mapping[str, Any],
        validation_share: float,
        task: str | None,
        machine: Machine,
        rates: Sequence[float] = (),
        metric: MetricChoice | None = None,
        score_repeats: bool = False,
        groups: Any = None,
    ) -> Study:
        """`splits` has "train", and may have "validation" and "test". Without "test", every row is a training row."""
        given = read_splits(splits)
        rows = joined(given)
        self._two_rows = next(rows.on(torch.device("cpu")).batches(np.zeros(2, int), 2))
        classes = _classes(rows.labels, self._output_size(training.make_model), task)
        corpus = corpus_of(given, _corpus_labels(rows.labels, classes), classes, score_repeats, groups)
        if "test" in splits:
            data = _split(corpus, validation_share)
        else:
            data = Data(corpus, np.arange(len(rows)), np.arange(0), np.arange(0))
        chosen, notes = (metric or MetricChoice()).task(data, classes)
        inputs = GivenInputs(rows, data.train)
        return Study(StudyData(name, data), chosen, inputs, self.recipe(training), machine, self.keys, rates, notes)

    def metric(self, choice: Any, higher_is_better: bool | None) -> MetricChoice:
        """From a metric's name, a function, or None."""
        is_function = choice is not None and not isinstance(choice, str)
        return MetricChoice(self.component(choice, "metric") if is_function else choice, higher_is_better)

    def recipe(self, training: Training) -> Recipe:
        if not isinstance(training.callbacks, list | tuple) or not all(map(callable, training.callbacks)):
            raise InputError(
                "Each run needs callbacks of its own. Give a list of functions, such as [lambda: EarlyStopping(...)]."
            )
        self._output_size(training.make_model)
        recipe = Recipe(
            model=Network(self.component(training.make_model, "model"), clip=training.clip, gets_facts=False),
            optimizer=self.component(training.optimizer, "optimizer"),
            epochs=training.epochs,
            batch_size=training.batch_size,
            loss=self._run_part(training, "loss"),
            class_weights=training.class_weights,
            logit_adjustment=training.logit_adjustment,
            schedule=self._run_part(training, "schedule"),
            augment=self._run_part(training, "augment"),
            average=training.average,
            precision=training.precision,
            module=self.optional(training.module, "module"),
            trainer=dict(training.trainer),
            callbacks={str(place): self.component(each, "callbacks") for place, each in enumerate(training.callbacks)},
        )
        return recipe if training.lr is None else recipe.with_rate(training.lr)

    def optional(self, choice: Any, group: str) -> Component | None:
        is_empty = choice is None or (isinstance(choice, str) and not catalogue.settings_of(group, choice))
        return None if is_empty else self.component(choice, group)

    def component(self, choice: Any, group: str) -> Component:
        if isinstance(choice, str):
            return catalogue.component(group, choice)
        if not callable(choice):
            raise InputError(f"{group} must be a function or a class, not {type(choice).__name__}.")
        for known, component in self._components:  # Trying it out may since have changed a value that it refers to.
            if known is choice:
                return component
        self._components.append((choice, self._new_component(choice)))
        return self._components[-1][1]

    def _run_part(self, training: Training, name: str) -> Component | None:
        """Each run copies an object. But a hook of the model's, or a callback, may feed the one that the user gave."""
        part = self.optional(getattr(training, name), name)
        if part is None or inspect.isfunction(part.target) or inspect.isclass(part.target):
            return part
        others = [getattr(training, other) for other in CODE_SETTINGS if other != name]
        return replace(part, shared=tuple(objects_reached(others)))

    def _new_component(self, choice: Any) -> Component:
        inner = choice.func if isinstance(choice, partial) else choice
        name = getattr(inner, "__name__", type(inner).__name__).strip("<>")
        component = Component(choice, name=name)
        if isinstance(choice, partial) and _is_plain([choice.args, choice.keywords]):
            component = Component(inner, choice.keywords, name, choice.args)
        if _can_be_imported(component.target):  # Its file is then hashed.
            return component
        if not self.is_lasting:
            return replace(component, fingerprint=str(id(component.target)))
        code.remember_loaded()
        fingerprint, uses = fingerprint_and_modules(component.target)
        return replace(component, fingerprint=fingerprint, uses=uses)

    def _output_size(self, make_model: Any) -> int:
        """A large model is slow to build, so each is tried once."""
        for tried, size in self._output_sizes:
            if tried is make_model:
                return size
        self._output_sizes.append((make_model, output_size(make_model, self._two_rows)))
        return self._output_sizes[-1][1]


@contextmanager
def building(store: str | Path | None) -> Iterator[Builder]:
    """Without a store, results go to a temporary one, which is removed afterwards."""
    with generators_restored(), TemporaryDirectory(prefix="easyfirst-", ignore_cleanup_errors=True) as temporary:
        yield Builder(Keys(Store(store or temporary), is_lasting=store is not None))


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
    if corpus.repeats(np.flatnonzero(is_test), np.flatnonzero(~is_test)).mean() > 0.5:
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


def _classes(labels: np.ndarray, outputs: int, task: str | None) -> list[Any]:
    """The classes, in the order of the model's outputs. For regression there are none."""
    if labels.ndim == 2 or task == "multilabel":
        _check_flags(labels, outputs, task)
        return list(range(outputs))
    distinct = np.unique(labels)
    if task is None and outputs == 1 and len(distinct) == 2:
        raise InputError(
            "The labels have two values, and the model has one output. Give it an output for each class, or say "
            "task='regression'."
        )
    if one_of(task or ("regression" if outputs == 1 else "classification"), "task", TASKS) == "regression":
        if labels.dtype.kind not in "biuf":
            raise InputError("A model with one output is for regression, but the labels are no numbers.")
        return []
    if labels.dtype.kind in "iuf" and np.isin(distinct, np.arange(outputs)).all():
        return list(range(outputs))
    if len(distinct) != outputs:
        raise InputError(
            f"The labels have {len(distinct):,} different values, and the model has {outputs} outputs. Give it one "
            "output for each class, or a single one for regression."
        )
    return distinct.tolist()


def _check_flags(labels: np.ndarray, outputs: int, task: str | None) -> None:
    """Labels shaped [row, class] are several labels a row."""
    if labels.ndim != 2:
        raise InputError("task='multilabel' needs labels shaped [row, class], with a 0 or a 1 for each class.")
    if task not in (None, "multilabel") or not np.isin(labels, [0, 1]).all():
        raise InputError(
            f"The labels have shape {labels.shape}. That is for task='multilabel', with a 0 or a 1 for each class. "
            "For classification or regression, give one label for each row."
        )
    if task is None and (labels.sum(axis=1) == 1).all():
        raise InputError(
            "Every row has just one of its labels set, so they look one-hot. Give y.argmax(1) for one class a row, "
            "or say task='multilabel'."
        )
    if labels.shape[1] != outputs:
        raise InputError(f"The labels have {labels.shape[1]} columns, and the model has {outputs} outputs. Match them.")


def _corpus_labels(labels: np.ndarray, classes: list[Any]) -> np.ndarray:
    if not classes:
        return labels.astype(np.float64)
    return labels if labels.ndim == 2 else np.searchsorted(classes, labels)
