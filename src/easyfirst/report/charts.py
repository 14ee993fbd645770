"""What each figure shows, as plain data. `figures.py` draws it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from easyfirst.digests import digest
from easyfirst.report import glossary, tables
from easyfirst.report.phrases import baseline_name
from easyfirst.report.steps import is_paced, share_of
from easyfirst.report.summary import Summary
from easyfirst.results.record import RunRecord
from easyfirst.results.studies import MethodRuns, grouped
from easyfirst.tasks.formula import Metric

# Each can be seen on white and on the dark theme. The first six are Okabe and Ito's, for colour blindness.
COLOURS = [
    *("#1a82c4", "#d55e00", "#009e73", "#cc79a7", "#d99400", "#56b4e9"),
    *("#8a6fdb", "#8f9a1b", "#e0445e", "#19b3b1", "#a9744f", "#c04fd0"),
]
TEXT_COLOUR = "currentColor"  # Dark in a figure, and light in the page's dark theme
BROKEN_LINES = {"solid": (), "dashed": (5, 3), "dotted": (1, 2.5), "dash-dotted": (7, 2.5, 1, 2.5)}
FEATURED_CANDIDATES = 3
MAX_REACH = 2  # An interval this many times as long as the usual one is cut, or it would shrink all the others.


class LineStyles:
    """Each method's colour and dashes, which are the same in every study of a report.

    Methods that share a study get different colours, while there are enough, and then different dashes too.

    The oldest method chooses first, so that training a new one leaves the others as they were.
    """

    def __init__(self, summaries: Sequence[Summary]) -> None:
        first_finished: dict[str, float] = {}
        rivals: dict[str, set[str]] = {}
        for summary in summaries:
            names = [method.name for method in summary.study.methods]
            for method in summary.study.methods:
                finished = min((run.finished for run in method.runs), default=0.0)
                first_finished[method.name] = min(finished, first_finished.get(method.name, finished))
                rivals.setdefault(method.name, set()).update(names)

        self._places: dict[str, int] = {}
        for name in sorted(first_finished.keys() - {"vanilla"}, key=lambda name: (first_finished[name], name)):
            taken = {self._places[rival] for rival in rivals[name] if rival in self._places}
            uses = Counter(self._places.values())
            free = [place for place in range(len(COLOURS) + len(taken)) if place not in taken]
            self._places[name] = min(free, key=lambda place: (place // len(COLOURS), uses[place]))

    def colour(self, name: str) -> str:
        return COLOURS[self._places[name] % len(COLOURS)] if name in self._places else TEXT_COLOUR

    def dashes(self, name: str, is_control: bool) -> tuple[float, ...]:
        """A control's line is broken."""
        if self._places.get(name, 0) < len(COLOURS):
            return BROKEN_LINES["dashed" if is_control else "solid"]
        return BROKEN_LINES["dotted" if is_control else "dash-dotted"]


@dataclass(frozen=True)
class Line:
    """`low` and `high` are a band around it. One that is not `featured` is drawn thin.

    `mark` is the (x, y) of a point that belongs to it, and need not lie on it.
    """

    name: str
    colour: str
    dashes: tuple[float, ...]
    x: np.ndarray
    y: np.ndarray
    low: np.ndarray | None = None
    high: np.ndarray | None = None
    featured: bool = True
    mark: tuple[float, float] | None = None


@dataclass(frozen=True)
class LineChart:
    """With `steps`, each value holds since the point before it."""

    x_label: str
    y_label: str
    lines: list[Line]
    y_limits: tuple[float, float]
    steps: bool = False
    log_x: bool = False
    title: str = ""
    band: str = "from the lowest seed to the highest"


@dataclass(frozen=True)
class Intervals:
    """A row for each name. `values` is [row, (middle, low, high)], and a band of `margin` lies about `reference`."""

    label: str
    names: list[str]
    values: np.ndarray
    verdicts: list[str]
    reference: float = 0.0
    margin: float | None = None
    margin_key: str = ""


@dataclass(frozen=True)
class Agreement:
    """Spearman's correlation between each two rankings."""

    names: list[str]
    matrix: np.ndarray


@dataclass(frozen=True)
class DataMap:
    confidence: np.ndarray
    variability: np.ndarray
    correctness: np.ndarray


Chart = LineChart | list[LineChart] | Intervals | Agreement | DataMap


def forest(summary: Summary) -> Intervals | None:
    rows = tables.rows_by_role(summary).query("verdict != 'baseline'").dropna(subset="delta")
    if summary.baseline is None or rows.empty:
        return None
    label = f"{glossary.difference_name(summary)} in {summary.metric.name} against {baseline_name(summary.verdict)}"
    values = rows[["delta", "delta_low", "delta_high"]].to_numpy(float)
    key = f"the margin, {glossary.margin(summary)}: too small to matter"
    return Intervals(label, _with_roles(rows), values, list(rows["verdict"]), 0.0, summary.verdict.margin, key)


def scores(summary: Summary) -> Intervals:
    """Each method's mean, with one standard deviation of its seeds on either side."""
    rows = tables.rows_by_role(summary)
    means = rows["value"].to_numpy(float)
    spreads = np.array([tables.spread(method) for method in tables.methods_by_role(summary)])
    values = np.stack([means, means - spreads, means + spreads], axis=1)
    label = f"test {summary.metric.name}, ± the standard deviation of the seeds"
    return Intervals(label, _with_roles(rows), values, [""] * len(rows), means[0])


def curves(summary: Summary, styles: LineStyles) -> LineChart | None:
    figure, lines = f"test_{summary.metric.name}", []
    for method in _trained(summary):
        if figure in method.runs[0].history:
            values = np.ma.masked_invalid(method.curves(figure).astype(float))
            updates = np.nanmean(method.curves("updates"), axis=0).round()
            mean, low, high = (each.filled(np.nan) for each in (values.mean(0), values.min(0), values.max(0)))
            line = _line(summary, styles, method, updates, mean, low, high)
            lines.append(replace(line, mark=(_chosen_updates(method, summary.metric), float(method.means.mean()))))
    if not lines:
        return None
    # The first steep climb would flatten the rest, so it may run off the chart.
    later = np.concatenate([[*line.y[len(line.y) // 5 :], line.mark[1]] for line in lines if line.mark])
    return LineChart("updates", f"test {summary.metric.name}", lines, padded(later))


def choosing_scores(run: RunRecord, metric: Metric) -> list[np.ndarray]:
    """What its epoch was chosen by, epoch by epoch: one series for each part of the test rows. Higher is better.

    There are none for a stored run that had no validation rows, and did not record how its test rows chose.
    """
    if f"validation_{metric.name}" in run.history:
        return [metric.sign * np.array(run.history[f"validation_{metric.name}"], float)]
    return [np.array(scores, float) for name, scores in run.history.items() if name.startswith("choosing_")]


def _chosen_updates(method: MethodRuns, metric: Metric) -> float:
    """Where the epoch that counts ends, on average over the seeds. Where that is not known, the run's end."""
    updates = []
    for run in method.runs:
        epochs = [np.nan_to_num(scores, nan=-np.inf).argmax() for scores in choosing_scores(run, metric)]
        if "best_epoch" in run.history:
            epochs = [np.intp(run.history["best_epoch"][-1] - 1)]
        updates.append(np.mean([run.history["updates"][epoch] for epoch in epochs or [-1]]))
    return float(np.mean(updates))


def pacing(summary: Summary, styles: LineStyles) -> LineChart | None:
    """Of each method's first seed. None unless some method chooses its rows anew in each epoch."""
    if not any(map(is_paced, summary.methods)):
        return None
    lines = []
    for method in _trained(summary):
        history = method.runs[0].history
        if "rows" in history:
            lines.append(_line(summary, styles, method, np.array(history["updates"]), np.array(history["rows"])))
    if not lines:
        return None
    lines[2:] = [replace(line, featured=False) for line in lines[2:]]  # More steps than two would hide each other.
    most = max(line.y.max() for line in lines)
    return LineChart("updates", "rows in the epoch", lines, (0.0, 1.06 * most), steps=True)


def rows_kept(summary: Summary, styles: LineStyles) -> LineChart | None:
    """A line for each way to choose the rows. None unless the study has several shares to keep."""
    pruned = [method for method in tables.methods_by_role(summary) if share_of(method)]
    shares = {share_of(method) for method in pruned}
    if len(shares) < 2:
        return None
    lines = []
    if baseline := summary.baseline:
        level = np.array([baseline.means.mean()] * 2)
        lines.append(Line(baseline.name, styles.colour(baseline.name), (), np.array([100 * min(shares), 100]), level))
    for family in grouped(pruned, lambda method: digest(method.listing.settings | {"keep": None})).values():
        family.sort(key=share_of)
        kept = np.array([100 * share_of(method) for method in family])
        mean, low, high = np.array([[each.means.mean(), each.means.min(), each.means.max()] for each in family]).T
        line = _line(summary, styles, family[-1], kept, mean, low, high)
        name = re.sub(r"_keep_[\dp]+| \(keep=[\d.]+\)", "", line.name)
        is_taken = name in [other.name for other in lines]
        lines.append(replace(line, name=line.name if is_taken else name, featured=True))
    limits = padded(np.concatenate([line.y for line in lines]))
    return LineChart("percent of the rows kept", f"test {summary.metric.name}", lines, limits)


def agreement(difficulties: Mapping[str, np.ndarray]) -> Agreement | None:
    if len(difficulties) < 2:
        return None
    return Agreement(list(difficulties), np.corrcoef(pd.DataFrame(difficulties).rank().to_numpy().T))


def interval_bars(rows: pd.DataFrame, margin: float | None) -> dict | None:
    """For the cells of a table on the page: a bar for each row that has a `delta`. None where none has an interval.

    Every place is in percent of the cell's width.
    """
    from matplotlib.ticker import MaxNLocator  # A report in which nothing has changed does without Matplotlib.

    middle, low, high = rows[["delta", "delta_low", "delta_high"]].to_numpy(float).T
    if np.isnan(low).all():
        return None
    reach = MAX_REACH * np.nanmedian(high - low) / 2
    ends = [middle, np.maximum(low, middle - reach), np.minimum(high, middle + reach), [-(margin or 0), margin or 0]]
    start, end = padded(np.concatenate(ends))

    def place(value: float) -> float:
        return round(100 * (value - start) / (end - start), 2)

    bars = []
    for own_middle, own_low, own_high in zip(middle, low, high, strict=True):
        bar = {"middle": place(own_middle), "low": max(place(own_low), 0), "high": min(place(own_high), 100)}
        bar |= {"has_interval": not np.isnan(own_low), "cut_low": own_low < start, "cut_high": own_high > end}
        bars.append(None if np.isnan(own_middle) else bar)
    round_values = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(start, end)
    ticks = [(place(value), f"{value + 0.0:,.8g}") for value in round_values if start <= value <= end]
    return {"bars": bars, "zero": place(0), "band": (place(-margin), place(margin)) if margin else None, "ticks": ticks}


def padded(values: np.ndarray) -> tuple[float, float]:
    """Limits for an axis that shows these values."""
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
    is_flat = np.isclose(low, high, rtol=1e-6, atol=0)  # A ring and its line may differ in their rounding alone.
    room = (0.02 * abs(high) or 1.0) if is_flat else 0.08 * (high - low)
    return low - room, high + room


def _trained(summary: Summary) -> list[MethodRuns]:
    return [method for method in tables.methods_by_role(summary) if method.runs]


def _line(summary: Summary, styles: LineStyles, method: MethodRuns, *arrays: np.ndarray) -> Line:
    """The baseline and the best few candidates are featured; or every method, where there are only a few."""
    is_few = len(summary.methods) <= 1 + FEATURED_CANDIDATES
    best = [each for each in summary.verdict.candidates if each in summary.methods][:FEATURED_CANDIDATES]
    featured = is_few or method is summary.baseline or method in best
    dashes = styles.dashes(method.name, method.listing.role == "control")
    x, y, *band = arrays
    low, high = band or (None, None)
    return Line(method.name, styles.colour(method.name), dashes, x, y, low, high, featured)


def _with_roles(rows: pd.DataFrame) -> list[str]:
    return [f"{name} (control)" if role == "Controls" else name for role, name in rows["method"].items()]
