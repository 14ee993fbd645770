"""Training one method's seeds, and what each leaves in the store."""

import math
import platform
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np
import torch

from easyfirst.curriculum.dynamic import SettingError
from easyfirst.curriculum.sampler import CurriculumSampler
from easyfirst.data.dataset import Data
from easyfirst.messages import InputError
from easyfirst.store import Checkpoints, Contents
from easyfirst.training.evaluation import Evaluation, Follower, headline_predictions
from easyfirst.training.fast.cohort import Cohort
from easyfirst.training.fit import fit
from easyfirst.training.recipe import Recipe


def train_runs(
    recipe: Recipe,
    data: Data,
    samplers: Sequence[CurriculumSampler],
    title: str,
    checkpoints: Checkpoints,
    max_updates: int | None = None,
    follow: Follower | None = None,
) -> Iterator[Contents]:
    """Train one member for each sampler, with that sampler's seed, and yield their records."""
    cohort, evaluation = Cohort(recipe, [sampler.seed for sampler in samplers]), Evaluation(data, len(samplers), follow)
    pools, labels = [data.train] * len(samplers), data.labels[data.test]
    for member, sampler in enumerate(samplers):
        sampler.predict = partial(_training_logits, cohort, member, data.train)
    try:
        cost = fit(
            cohort, data.labels, pools, samplers, title, checkpoints, max_updates=max_updates, callbacks=[evaluation]
        )
    except SettingError as error:
        raise InputError(str(error)) from error
    for member, history in enumerate(evaluation.history):
        predictions = np.stack(evaluation.predictions[member])
        meta = {
            "seed": cohort.seeds[member],
            "diverged": not all(map(math.isfinite, history["train_loss"] + history["test_loss"])),
            "history": history,
            "cost": asdict(cost),
            "environment": environment(recipe),
        }
        yield (
            meta,
            {
                "labels": labels.astype(predictions.dtype),
                "predictions": headline_predictions(predictions, labels, history.get("validation_accuracy")),
                "weights": evaluation.best_weights.get(member) or cohort.weights(member),
            },
        )


def _training_logits(cohort: Cohort, member: int, pool: np.ndarray, rows: np.ndarray) -> torch.Tensor:
    return cohort.own_logits(pool[rows], member)


def environment(recipe: Recipe) -> dict[str, Any]:
    cuda = recipe.device.type == "cuda"
    return {
        "python": platform.python_version(),
        **{package: version(package) for package in ("easyfirst", "torch", "pytorch-lightning", "numpy")},
        "device": torch.cuda.get_device_name(recipe.device) if cuda else f"{platform.machine()} CPU",
        "devices": recipe.ranks,
        "threads": torch.get_num_threads(),
        "precision": "bfloat16" if recipe.bfloat16 else "float32",
    }
