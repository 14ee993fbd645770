"""A task that is written in one place works through the commands."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch.nn import functional

from easyfirst.curriculum.assessment import Assessment
from easyfirst.messages import InputError
from easyfirst.tasks import TASKS, Regression
from easyfirst.tasks.task import TINY


@dataclass(frozen=True)
class Counts(Regression):
    """The model gives the logarithm of a Poisson rate, over the training rows' mean."""

    name = "counts"

    @classmethod
    def read(cls, columns):
        labels = super().read(columns)
        if (labels.values < 0).any():
            raise InputError(f"{columns.where} has a count below zero.")
        return labels

    def targets(self, labels):
        return labels.astype(np.float32)[:, None]

    def labels(self, targets):
        return targets[:, 0].double().numpy()

    def loss(self, outputs, targets):
        return functional.poisson_nll_loss(outputs + np.log(self.mean), targets)

    def predictions(self, outputs):
        return self.mean * outputs[:, 0].double().exp().numpy()

    def assess(self, outputs, targets):
        error_chance, margin, _ = self.observe(outputs.double().cpu(), torch.from_numpy(targets)).numpy()
        return Assessment(loss=-np.log1p(-error_chance.clip(TINY, 1 - TINY)), correct=margin > 0)

    def observe(self, outputs, targets):
        rates, counts = self.mean * outputs[:, 0].exp(), targets[:, 0]
        chance, errors = torch.distributions.Poisson(rates).log_prob(counts).exp(), (rates - counts).abs()
        return torch.stack([1 - chance, (counts - self.mean).abs() - errors, errors])

    def guesses(self, training_labels):
        return {"the mean": np.zeros(1)}


def test_counts_are_read_trained_compared_and_predicted(easyfirst, monkeypatch):
    monkeypatch.setitem(TASKS, Counts.name, Counts)
    rng = np.random.default_rng(0)
    sizes = rng.uniform(-1, 1, 300)
    rates = np.exp(1 + 1.5 * sizes)
    pd.DataFrame({"size": sizes, "label": rng.poisson(rates)}).to_csv("visits.csv", index=False)
    job = "data=table", "task=counts", "epochs=6", "batch_size=16", "seeds=[0,1]", "metric=rmse"

    shown = easyfirst("compare", *job, "data.path=visits.csv", "methods=[cvst_gcl]", "controls=false")
    assert "(task=counts)" in shown
    assert pd.read_csv("store/report/summary.csv")["metric"].tolist() == ["rmse", "rmse"]
    easyfirst("predict", "method=vanilla", "input=visits.csv", "out=rates.csv")
    predicted = pd.read_csv("rates.csv")["prediction"]
    assert predicted.min() > 0 and np.abs(predicted - rates).mean() < 0.3 * np.abs(rates - rates.mean()).mean()

    pd.DataFrame({"size": sizes, "label": rng.poisson(rates) - 1}).to_csv("wrong.csv", index=False)
    assert "below zero" in easyfirst("train", *job, "data.path=wrong.csv", fails=True)
