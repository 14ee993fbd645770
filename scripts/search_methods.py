"""Search for a method that beats the good recipe at equal updates, on the first 10,000 training rows of CIFAR-10.

It reads no test row. The first `--rows` train, and the rest validate, with labels that are as noisy. Every arm has
Adam, a cosine and averaged weights, and its score is its best epoch's accuracy on the validation rows.

    python scripts/search_methods.py train.parquet labels.parquet --columns noisy_label_40 --arms plain self_soft
"""

import argparse
import copy
import io
import math
import time
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow.parquet as pq
import torch
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, one_hot

from easyfirst.auditing.noise import estimate
from easyfirst.models.convnets import Student
from easyfirst.training.augment import crop_flip
from easyfirst.training.averaging import averaging_rate

ALL_ROWS, CLASSES, BATCH, FOLDS = 10_000, 10, 128, 5
ARMS = {
    "plain": "the given labels",
    "smoothed": "label smoothing of 0.2",
    "self_soft": "soft labels from the run's own averaged model, revised every second epoch after the first third",
    "drop": "without the rows that the scorer's audit flags",
    "soften": "soft labels for the flagged rows",
    "soften_again": "the same, from a second audit whose scorers do without the flagged rows",
    "soften_all": "soft labels for every row",
    "distil": "the control for a pretrained scorer: its own probabilities, with no audit",
    "reducible": "rows drawn by how much surer the scorer is of their label than the model is",
}


@dataclass(frozen=True, eq=False)
class Problem:
    inputs: Tensor  # What the model reads
    features: np.ndarray | None  # What the scorer reads
    labels: Tensor
    rows: int


def scorer_logits(problem: Problem, trusted: np.ndarray) -> np.ndarray:
    """A logistic regression's, for each training row."""
    features, labels = problem.features[: problem.rows], problem.labels[: problem.rows].numpy()
    folds, logits = np.arange(problem.rows) % FOLDS, np.empty((problem.rows, CLASSES))
    for fold in range(FOLDS):
        known = trusted & (folds != fold)
        model = LogisticRegression(C=3, max_iter=100, tol=1e-3).fit(features[known], labels[known])
        logits[folds == fold] = model.decision_function(features[folds == fold])
    return logits


@cache
def audited(problem: Problem, again: bool = False):
    """The scorer's held-out probabilities, and their audit."""
    trusted = ~audited(problem)[1].flagged if again else np.ones(problem.rows, bool)
    logits = scorer_logits(problem, trusted)
    return torch.tensor(logits).float().softmax(dim=1), estimate(logits, problem.labels[: problem.rows].numpy())


def starting_point(problem: Problem, arm: str) -> tuple[Tensor, Tensor]:
    """The rows to train on, and every training row's target."""
    rows, targets = torch.arange(problem.rows), one_hot(problem.labels[: problem.rows], CLASSES).float()
    if arm in ("plain", "self_soft", "reducible"):
        return rows, targets
    if arm == "smoothed":
        return rows, 0.8 * targets + 0.2 / CLASSES
    probabilities, audit = audited(problem, again=True) if arm == "soften_again" else audited(problem)
    flagged, soft_labels = torch.tensor(audit.flagged), torch.tensor(audit.soft_labels).float()
    if arm == "drop":
        return rows[~flagged], targets
    if arm == "distil":
        return rows, probabilities
    return rows, soft_labels if arm == "soften_all" else torch.where(flagged[:, None], soft_labels, targets)


def forward(model: nn.Module, inputs: Tensor) -> Tensor:
    if inputs.ndim == 2:
        return model(inputs)
    with torch.autocast("cpu", torch.bfloat16):
        return model(inputs.contiguous(memory_format=torch.channels_last)).float()


@torch.no_grad()
def outputs(model: nn.Module, inputs: Tensor) -> Tensor:
    return torch.cat([forward(model, batch) for batch in inputs.split(BATCH)])


def new_model(inputs: Tensor) -> nn.Module:
    if inputs.ndim == 2:
        return nn.Sequential(nn.Linear(inputs.shape[1], 256), nn.ReLU(), nn.Linear(256, CLASSES))
    return Student((3, 32, 32), CLASSES).to(memory_format=torch.channels_last)


def train(problem: Problem, arm: str, rate: float, epochs: int, seed: int) -> float:
    pool, targets = starting_point(problem, arm)
    torch.manual_seed(seed)
    inputs, labels, rows = problem.inputs, problem.labels, problem.rows
    model = new_model(inputs)
    averaged = copy.deepcopy(model).eval()
    optimizer = torch.optim.Adam(model.parameters(), rate, fused=True)
    augment = crop_flip if inputs.ndim == 4 else nn.Identity()
    total, updates, best = epochs * math.ceil(rows / BATCH), 0, 0.0
    for epoch in range(epochs):
        order = torch.cat([pool[torch.randperm(len(pool))] for _ in range(math.ceil(rows / len(pool)))])[:rows]
        if arm == "self_soft" and epoch >= epochs // 3 and epoch % 2:
            audit = estimate(outputs(averaged, inputs[:rows]).numpy(), labels[:rows].numpy())
            targets = torch.tensor(audit.soft_labels).float()
        if arm == "reducible" and epoch:
            lead = audited(problem)[0] - outputs(averaged, inputs[:rows]).softmax(dim=1)
            order = torch.multinomial((lead * targets).sum(dim=1).clamp(min=0) + 0.05, rows, replacement=True)
        for batch in order.split(BATCH):
            optimizer.param_groups[0]["lr"] = rate * (1 + math.cos(math.pi * updates / total)) / 2
            optimizer.zero_grad()
            cross_entropy(forward(model, augment(inputs[batch])), targets[batch]).backward()
            optimizer.step()
            updates += 1
            for mean, value in zip(averaged.state_dict().values(), model.state_dict().values(), strict=True):
                mean.copy_(mean.lerp(value, averaging_rate(updates)) if mean.is_floating_point() else value)
        if inputs.ndim == 2 or epoch % 3 == 2:  # The student is slow to evaluate.
            is_right = outputs(averaged, inputs[rows:]).argmax(dim=1) == labels[rows:]
            best = max(best, 100 * is_right.float().mean().item())
    return best


def read_images(path: str) -> Tensor:
    cells = pq.read_table(path)["img"][:ALL_ROWS].to_pylist()
    pixels = np.stack([np.array(Image.open(io.BytesIO(cell["bytes"]))) for cell in cells])
    return torch.from_numpy(pixels).movedim(-1, 1) / 255


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", help="CIFAR-10's training rows, as Parquet")
    parser.add_argument("labels", help="a Parquet table of their labels, in the same order")
    parser.add_argument("--columns", nargs="+", default=["label"], help="of that table")
    parser.add_argument("--features", help="an .npz file, whose `train` has a pretrained network's features")
    parser.add_argument("--model", choices=["student", "features"], default="student")
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--epochs", type=int, default=15)
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=list(ARMS))
    parser.add_argument("--rates", nargs="+", type=float, default=[3e-3])
    parser.add_argument("--seeds", nargs="+", type=int, default=[100])
    options = parser.parse_args()

    features = None
    if options.features:
        features = np.load(options.features)["train"][:ALL_ROWS]
        features = normalize(features - features[: options.rows].mean(axis=0))
    if options.model == "student":
        inputs = read_images(options.images)
    else:
        inputs = torch.tensor(features * math.sqrt(features.shape[1]))
    for column in options.columns:
        labels = torch.tensor(pq.read_table(options.labels)[column][:ALL_ROWS].to_pylist())
        problem = Problem(inputs, features, labels, options.rows)
        for arm in options.arms:
            for rate in options.rates:
                start = time.process_time()
                scores = [f"{train(problem, arm, rate, options.epochs, seed):.2f}" for seed in options.seeds]
                print(column, arm, f"rate {rate:g}:", *scores, f"({time.process_time() - start:.0f} s)", flush=True)


if __name__ == "__main__":
    main()
