"""Laying charts out for the page. Places are in percent of the plot, so that text keeps its size at any width."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from easyfirst.report.charts import DataMap, Line, LineChart, padded
from easyfirst.report.examples import data_uri

MAX_POINTS = 5_000
MAX_REACH = 2  # An interval this many times as long as the usual one is cut, or it would shrink all the others.
CORRECTNESS_COLOURS = ["#d1495b", "#e08e3c", "#a3a847", "#3fa58f", "#3585c5"]  # From never right to always


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    is_log: bool = False

    def place(self, values: np.ndarray | float) -> np.ndarray:
        """From 0 at `low` to 100 at `high`."""
        scale = np.log if self.is_log else np.asarray
        return np.round(100 * (scale(values) - scale(self.low)) / (scale(self.high) - scale(self.low)), 2)

    def ticks(self, most: int = 5, whole: bool = False) -> list[tuple[float, str]]:
        """Each one's place and its label."""
        if self.is_log:
            round_numbers = np.outer(10.0 ** np.arange(12), [1, 3]).ravel()
            values = round_numbers[(self.low <= round_numbers) & (round_numbers <= self.high)]
            values = values[::2] if len(values) > most else values
            values = values if len(values) > 1 else Axis(self.low, self.high)._round_values(most, whole)
        else:
            values = self._round_values(most, whole)
        return [(float(self.place(value)), f"{value + 0.0:,.8g}") for value in values]

    def _round_values(self, most: int, whole: bool) -> np.ndarray:
        from matplotlib.ticker import MaxNLocator  # A report in which nothing has changed does without Matplotlib.

        values = np.array(MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole).tick_values(self.low, self.high))
        within = values[(self.low <= values) & (values <= self.high)]
        return within.round(12 - int(np.log10(self.high - self.low)))


def line_plot(chart: LineChart) -> dict:
    every_x = np.concatenate([line.x for line in chart.lines])
    x = Axis(0.0, 1.02 * every_x.max())
    if chart.log_x:
        x = Axis(every_x.min() / 1.15, every_x.max() * 1.15, is_log=True)
    y = Axis(*chart.y_limits)
    return {
        "chart": chart,
        "x_ticks": x.ticks(whole=True),
        "y_ticks": y.ticks(5 if chart.steps else 8, whole=chart.decimals == 0),
        "lines": [_drawn(chart, line, x, y) for line in chart.lines],
    }


def interval_bars(rows: pd.DataFrame, margin: float | None) -> dict | None:
    """A bar for each row that has a `delta`, on one axis. None where no row has an interval."""
    middle, low, high = rows[["delta", "delta_low", "delta_high"]].to_numpy(float).T
    if np.isnan(low).all():
        return None
    reach = MAX_REACH * np.nanmedian(high - low) / 2
    ends = [middle, np.maximum(low, middle - reach), np.minimum(high, middle + reach), [-(margin or 0), margin or 0]]
    axis = Axis(*padded(np.concatenate(ends)))
    bars = []
    for own_middle, own_low, own_high in zip(axis.place(middle), axis.place(low), axis.place(high), strict=True):
        bar = {"middle": own_middle, "low": max(own_low, 0), "high": min(own_high, 100)}
        bar |= {"has_interval": not np.isnan(own_low), "cut_low": own_low < 0, "cut_high": own_high > 100}
        bars.append(None if np.isnan(own_middle) else bar)
    band = (axis.place(-margin), axis.place(margin)) if margin else None
    return {"bars": bars, "zero": axis.place(0.0), "band": band, "ticks": axis.ticks()}


def map_plot(data_map: DataMap) -> dict:
    """The points are a picture of their own, since thousands of elements would slow the page."""
    rows = data_map.thinned(MAX_POINTS)
    x, y = Axis(*padded(np.append(rows.variability, 0))), Axis(-0.03, 1.03)
    levels = np.round(rows.correctness * (len(CORRECTNESS_COLOURS) - 1))
    size = np.clip(150 / np.sqrt(len(levels)), 2.5, 6)
    paths = []
    for level, colour in reversed(list(enumerate(CORRECTNESS_COLOURS))):
        chosen = levels == level
        points = zip(x.place(rows.variability[chosen]), 100 - y.place(rows.confidence[chosen]), strict=True)
        dots = "".join(f"M{across:.1f} {down:.1f}h0" for across, down in points)
        paths.append(f'<path d="{dots}" stroke="{colour}" vector-effect="non-scaling-stroke"/>')
    svg = (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 100 100" preserveAspectRatio="none" '
        f'stroke-linecap="round" stroke-width="{size:.1f}" stroke-opacity="0.8">{"".join(paths)}</svg>'
    )
    picture = data_uri("svg+xml", svg.encode())
    return {"picture": picture, "x_ticks": x.ticks(), "y_ticks": y.ticks(), "colours": CORRECTNESS_COLOURS}


def _drawn(chart: LineChart, line: Line, x: Axis, y: Axis) -> dict:
    """`points` are what the page's script reads out: each one's place, and its x and y as text.

    `resting` is the value that the legend shows until then.
    """
    known = np.isfinite(line.y)
    across, down = x.place(line.x[known]), 100 - y.place(line.y[known])
    pattern = ",.4g" if chart.decimals is None else f",.{chart.decimals}f"
    points = [
        [float(place), f"{own_x:,.10g}", format(own_y, pattern)]
        for place, own_x, own_y in zip(across, line.x[known], line.y[known], strict=True)
    ]
    drawn = {"line": line, "points": points, "path": _path(across, down), "band": "", "dots": "", "mark": ""}
    drawn["resting"] = points[-1][2] if points else ""
    if line.mark:
        drawn["mark"] = f"M{x.place(line.mark[0]):g} {100 - y.place(line.mark[1]):g}h0"
        drawn["resting"] = format(line.mark[1], pattern)
    if chart.steps:
        return drawn | {"path": _path(np.repeat([0, *across], 2)[1:-1], np.repeat(down, 2))}
    if line.low is not None and line.high is not None:
        edges = 100 - y.place(np.concatenate([line.low[known], line.high[known][::-1]]))
        drawn["band"] = _path(np.concatenate([across, across[::-1]]), edges)
    return drawn | {"dots": _path(across, down).replace("L", "h0M") + "h0"} if 0 < len(points) <= 30 else drawn


def _path(across: np.ndarray, down: np.ndarray) -> str:
    points = "L".join(f"{x:g} {y:g}" for x, y in zip(across, down, strict=True))
    return f"M{points}" if points else ""
