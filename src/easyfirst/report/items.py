"""An IRT fit as tables and plots."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from easyfirst.crowd.irt import Fit
from easyfirst.crowd.likelihood import MAX_SLOPE
from easyfirst.report.figures import GREY, INK, PALETTE, WIDE, canvas

ABILITY = np.linspace(-4, 4, 161)
MAX_CURVES = 60


def item_table(fit: Fit, answers: pd.DataFrame) -> pd.DataFrame:
    columns = ("discrimination", "difficulty", "discrimination_error", "difficulty_error")
    fitted = {name: getattr(fit, name) for name in columns}
    seen = {"answers": answers.count().to_numpy(), "share_correct": answers.mean().to_numpy(), "prior": fit.has_prior}
    return pd.DataFrame({"item": answers.columns, **fitted, **seen, "suspect": _suspect(fit, answers.to_numpy())})


def _suspect(fit: Fit, answers: np.ndarray) -> np.ndarray:
    """Items at the cap on discrimination, and those that abler subjects get wrong, which a prior would hide."""
    residuals = np.nan_to_num(answers - np.nanmean(answers, axis=0))
    ability = fit.subjects.mean - fit.subjects.mean.mean()
    reversed_ = ability @ residuals < -3 * np.sqrt(ability**2 @ residuals**2)  # By three standard errors
    return reversed_ | (abs(fit.discrimination) >= MAX_SLOPE)


def subject_table(fit: Fit, answers: pd.DataFrame) -> pd.DataFrame:
    fitted = {"ability": fit.subjects.mean, "ability_error": fit.subjects.error, "percentile": fit.subjects.percentile}
    seen = {"answers": answers.count(axis=1).to_numpy(), "share_correct": answers.mean(axis=1).to_numpy()}
    return pd.DataFrame({"subject": answers.index, **fitted, **seen})


def item_curves(fit: Fit, names: Sequence[str]) -> Figure:
    """Items spread from the easiest to the hardest. A few of them are named."""
    figure, axes = canvas(WIDE, 3.8, xlabel="ability", ylabel="chance of a right answer")
    order, curves = np.argsort(fit.difficulty), fit.probability(ABILITY)
    some, named = _evenly_spread(order, MAX_CURVES), _evenly_spread(order, len(PALETTE))
    axes.plot(ABILITY, curves[:, some], color="#d5d9de", linewidth=0.8)
    lines = [axes.plot(ABILITY, curves[:, item], color=colour)[0] for item, colour in zip(named, PALETTE, strict=False)]
    figure.legend(lines, [str(names[item])[:30] for item in named], title="item", loc="outside right upper")
    return figure


def _evenly_spread(items: np.ndarray, most: int) -> np.ndarray:
    places = np.linspace(0, len(items) - 1, most).round().astype(int)
    return items[np.unique(places)]


def information_figure(fit: Fit) -> Figure:
    """Where the test measures well, above where the subjects are."""
    figure, axes = canvas(WIDE, 3.2, xlabel="ability", ylabel="information, 1 / variance")
    axes.plot(ABILITY, fit.information(ABILITY).sum(1), color=INK, label="the whole test")
    subjects = np.unique(fit.subjects.mean.round(2))
    axes.plot(subjects, np.zeros(len(subjects)), "|", color=GREY, markersize=14, label="subjects")
    axes.set_ylim(bottom=0)
    figure.legend(loc="outside right upper")
    return figure
