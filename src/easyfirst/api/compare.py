"""`easyfirst.score`, `compare` and `load`: the calls in which easyfirst trains the user's model."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from torch import nn

from easyfirst.api.arguments import VALIDATION, Arguments, keys_for
from easyfirst.api.datamodules import is_datamodule
from easyfirst.checks import with_plain_numbers
from easyfirst.messages import InputError
from easyfirst.report.result import Result
from easyfirst.statistics.looks import seed_stages
from easyfirst.store import Store
from easyfirst.study import catalogue
from easyfirst.study import compare as comparison
from easyfirst.study.evidence import ask_for
from easyfirst.study.folds import USUAL_FOLDS, checked_folds
from easyfirst.study.method import Method
from easyfirst.study.plan import evidence_for
from easyfirst.study.scoring import Scoring
from easyfirst.study.source import with_reviews
from easyfirst.study.trained import TrainedModel, load_model
from easyfirst.study.usual import usual_candidates
from easyfirst.training.module import TrainingModule

DEFAULT_RANKING = "data_map"
NOT_FOR_SCORERS = {"loss", "module", "schedule", "average", "callbacks"}


@with_plain_numbers
def score(
    make_model: Callable[[], nn.Module] | None,
    train: Any,
    ranking: str | Callable[..., Any] | None = None,
    *,
    collate_fn: Callable[[list[Any]], Any] | None = None,
    label_key: str | int | None = None,
    encoder: str | None = None,
    encoder_size: int | None = None,
    epochs: int = 10,
    seed: int = 0,
    task: str | None = None,
    device: str = "auto",
    workers: int | Literal["auto"] = "auto",
    store: str | Path | None = None,
    **training: Any,
) -> np.ndarray:
    """A difficulty for each training row, in the rows' order. Higher is harder.

    Args:
        make_model: As in `compare`.
        train: As in `compare`.
        ranking: A ranking's name. By default it is "data_map".
        collate_fn: As in `compare`.
        label_key: As in `compare`.
        encoder: As in `compare`, and so is `encoder_size`.
        epochs: How long you would train the model itself. Some rankings train their scorers for a share of that.
        seed: For the rankings that differ by seed, such as "cvst".
        task: "classification", "regression" or "multilabel". By default the labels and the model's outputs say which.
        device: "cpu" or "cuda".
        workers: On a CPU, how many processes train models at once. With 0, they all train in this one.
        store: A folder that keeps the results, so that the same call computes nothing twice.
        training: Any of the settings in docs/python.md, such as `lr` or `batch_size`.

    Example:
        >>> X = np.random.default_rng(0).normal(size=(200, 2))
        >>> y = (X[:, 0] > 0).astype(int)
        >>> y[7] = 1 - y[7]
        >>> difficulty = score(lambda: nn.Linear(2, 2), (X, y), epochs=30, lr=0.1, batch_size=16)
        Scoring ...
        >>> int(difficulty.argmax())
        7
    """
    if unused := sorted(training.keys() & NOT_FOR_SCORERS):
        raise InputError(f"Scorers train plainly, so {unused[0]}= would change no difficulty. Leave it out.")
    with keys_for(store) as keys:
        shared = {"task": task, "device": device, "workers": workers, "collate_fn": collate_fn, "label_key": label_key}
        shared |= {"encoder": encoder, "encoder_size": encoder_size}
        arguments = Arguments(keys, {"make_model": make_model, "epochs": epochs, **training}, shared)
        study = arguments.study("data", {"train": train})
        method = arguments.own_method(study, "scored", {"ranking": ranking or DEFAULT_RANKING})
        chosen = method.choices[0].ranking
        assert chosen
        chosen.require_fixed()
        (entry,) = Scoring(evidence_for(study, method), chosen).difficulties([seed])
        return entry.copy_of("difficulty")


@with_plain_numbers
def compare(
    make_model: Callable[[], nn.Module] | None,
    train: Any,
    test: Any = None,
    *,
    collate_fn: Callable[[list[Any]], Any] | None = None,
    label_key: str | int | None = None,
    encoder: str | None = None,
    encoder_size: int | None = None,
    methods: Sequence[str] | Mapping[str, Mapping[str, Any]] | None = None,
    seeds: Sequence[int] | Literal["auto"] = "auto",
    folds: int | None = None,
    validation: Any = VALIDATION,
    rates: Sequence[float] | Literal["auto"] = "auto",
    metric: str | Callable[..., float] | None = None,
    higher_is_better: bool | None = None,
    margin: float | None = None,
    controls: bool = True,
    groups: Any = None,
    reviews: Any = None,
    test_reviews: Any = None,
    test_labels: Literal["auto", "trusted"] = "auto",
    score_repeats: bool = False,
    task: str | None = None,
    device: str = "auto",
    workers: int | Literal["auto"] = "auto",
    cuda_graph: bool = True,
    store: str | Path | None = None,
    name: str = "data",
    **training: Any,
) -> Result:
    """Train vanilla, some candidates and their controls on paired seeds, and say which to use.

    Args:
        make_model: Returns a new `nn.Module`, with an output for each class, or a single one for regression. A
            LightningModule is trained by its own `training_step` and `configure_optimizers`.
        train: `(X, y)` as arrays or tensors, or a map-style Dataset of `(x, y)`. A Dataset is read afresh in each
            epoch, so its random transforms stay random. For several labels a row, `y` is [row, class] of 0 and 1.
            A LightningDataModule gives every split, its `collate_fn` and its `batch_size`.
        test: The same, for the rows that are scored. Without it, every row of `train` is, in turn.
        collate_fn: Makes a batch of a list of rows. With it, a row may be a tuple or a dict of any structure.
        label_key: The key or the place of a row's label. By default it is a tuple's last item, or a dict's "label",
            "labels", "target", "targets" or "y".
        encoder: A pretrained model's Hub id or folder. `X` then holds texts, pairs of texts or pictures, and the
            model reads their features. With None for `make_model`, that is a small head.
        encoder_size: Pictures are scaled to this many pixels, in place of the encoder's own resizing and cropping.
        methods: The candidates: a list of names such as "ecvst_pcl_cyclical", or a dict from your own names to the
            settings in which each departs from vanilla. Those are any of `training`; `make_model`; and `ranking` (a
            name, a function, or a difficulty for each row of `train`), `algorithm`, `pacing`, `hard_first` and
            `shuffled`; `selection` and `keep`; and `clean` and `encoder`. A method cleans first, then prunes, and
            then paces.
        seeds: The seeds to train. "auto" starts with a few, and adds more while a result is undecided.
        folds: Without `test`: how many test folds the seeds take turns at. By default, 5.
        validation: The rows that choose each run's epoch: a share of `train`, or rows given as `train` is.
        rates: Learning rates, among which each method's is chosen on the validation rows. "auto" searches for
            one, unless `lr` is given.
        metric: What is compared, and what chooses each run's epoch: a name such as "macro_f1", "auroc" or "spearman",
            or a function of the labels and the predictions, as in scikit-learn. By default it is accuracy; balanced
            accuracy for uneven classes; macro-F1 for several labels a row; or the mean absolute error.
        higher_is_better: Which way your own `metric` function reads.
        margin: A difference smaller than this does not matter. It is in the table's unit: points, for accuracy.
        controls: Whether to train each candidate's controls too.
        groups: Each test row's group, such as its patient or its document. The intervals then allow for them. With
            folds, it is that of each row of `train`, and no split parts a group.
        reviews: Reviewed rows of `train`, as `audit` takes them. They add the candidate "relabel".
        test_reviews: The same for `test`: the rows that the result's `to_review` lists. No model trains on them.
        test_labels: "trusted" says that they are right, even where many training labels are wrong.
        score_repeats: Whether to score the test rows that repeat a training row. Say so where the inputs take few
            values, and so repeat by nature.
        task: "classification", "regression" or "multilabel". By default the labels and the model's outputs say which.
        device: "cpu" or "cuda".
        workers: On a CPU, how many processes train models at once. With 0, they all train in this one.
        cuda_graph: Whether a GPU may replay the training step as one graph, where that is seen to be the same.
        store: A folder that keeps the runs, so that the same call trains nothing twice.
        name: What the report calls the data.
        training: Any of the settings in docs/python.md, such as `epochs`, `lr` or `class_weights`.

    Example:
        >>> X = np.random.default_rng(0).normal(size=(400, 2))
        >>> y = (X[:, 0] > 0).astype(int)
        >>> train, test, methods = (X[:200], y[:200]), (X[200:], y[200:]), {"crawling": {"lr": 1e-6}}
        >>> result = compare(
        ...     lambda: nn.Linear(2, 2), train, test, methods=methods, epochs=10, lr=0.3, seeds=range(8)
        ... )
        data vanilla: ...
        >>> result.table["verdict"].tolist()
        ['baseline', 'hurts']
    """
    with keys_for(store) as keys:
        shared: dict[str, Any] = {
            "task": task,
            "metric": metric,
            "higher_is_better": higher_is_better,
            "rates": rates if isinstance(rates, str) else list(rates),
        }
        shared |= {"device": device, "workers": workers, "cuda_graph": cuda_graph}
        shared |= {"collate_fn": collate_fn, "label_key": label_key, "encoder": encoder, "encoder_size": encoder_size}
        arguments = Arguments(keys, {"make_model": make_model, **training}, shared)
        folds = _folds(folds, train, test)
        seed_stages(seeds, folds)  # Bad seeds are refused before any pilot.
        splits = {"train": train} if folds > 1 else {"train": train, "test": test}
        study = arguments.study(name, splits, validation, score_repeats, groups, folds)
        for fold in study.folds:
            fold.rows = with_reviews(fold.rows, reviews, test_reviews)
        if isinstance(methods, Mapping):
            candidates = [arguments.own_method(study, *method) for method in methods.items()]
        elif methods:
            names = [methods] if isinstance(methods, str) else methods
            candidates = [arguments.named_method(study, each) for each in names]
        elif reviews is not None:
            candidates = []
        else:
            usual = catalogue.defaults("compare")["usual"]
            likely = [arguments.named_method(study, each) for each in usual["methods"]]
            cheap = [arguments.named_method(study, each) for each in usual["otherwise"]]
            candidates = usual_candidates(study, likely, cheap)
        if reviews is not None and not any(ask_for(method.parts, "reviews") for method in candidates):
            candidates.append(arguments.named_method(study, "relabel"))
        vanilla = Method.unnamed(study.recipe, study.recipe)
        runner = comparison.StudyRunner(study, [vanilla, *candidates], seeds, margin, controls, None, test_labels)
        return Result(comparison.compare(runner), study.store, study.data.corpus.column("index")[study.tested])


def _folds(asked: int | None, train: Any, test: Any) -> int:
    has_test_rows = test is not None or is_datamodule(train)
    if asked is None:
        return 1 if has_test_rows else USUAL_FOLDS
    if checked_folds(asked) > 1 and has_test_rows:
        raise InputError(f"folds={asked} tests on every row of train in turn. Give no test=, and no DataModule.")
    return asked


@with_plain_numbers
def load(
    store: str | Path = "store",
    method: str = "vanilla",
    seed: int | None = None,
    *,
    study: str | None = None,
    device: str = "auto",
    make_model: Callable[[], nn.Module] | None = None,
    module: type[TrainingModule] | None = None,
) -> TrainedModel:
    """A stored run's model. Its `predict` takes new texts, pictures or arrays, and gives your own labels.

    Args:
        store: The store's folder.
        method: The method's name, as the report gives it.
        seed: By default, the lowest that the method has.
        study: Where several studies have the method: one's name, or the start of its key.
        device: "cpu" or "cuda".
        make_model: For a run of `compare` whose `make_model` cannot be imported by name, such as a lambda.
        module: The same, for a subclass of `TrainingModule` with a `forward` of its own.

    Example:
        >>> import tempfile
        >>> X = np.random.default_rng(0).normal(size=(400, 2))
        >>> y = np.where(X[:, 0] > 0, "right", "left")
        >>> make_model, folder = lambda: nn.Linear(2, 2), tempfile.TemporaryDirectory()
        >>> rows = (X[:200], y[:200]), (X[200:], y[200:])
        >>> _ = compare(make_model, *rows, methods=["vanilla"], epochs=9, lr=0.3, seeds=[0], store=folder.name)
        data vanilla: ...
        >>> load(folder.name, make_model=make_model).predict([[-2.0, 0.0], [2.0, 0.0]]).tolist()
        ['left', 'right']
        >>> folder.cleanup()
    """
    return load_model(Store(store), method, seed, study, device, make_model, module)
