"""Drawing charts with Matplotlib. The page holds the same figures that are saved for a paper."""

import math
import textwrap
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from easyfirst.report.charts import TEXT_COLOUR, Agreement, Chart, DataMap, Intervals, LineChart

WIDE = 10.5  # Inches
INK, GREY = "#1f2933", "#8792a0"
PALETTE = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a5cc6"]  # Safe for colour blindness
VERDICT_COLOURS = {"helps": "#0b7a53", "hurts": "#c0392b", "equivalent": "#0072b2"}
_SETTINGS: Any = {
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "font.size": 9.5,
    "text.parse_math": False,  # A dollar sign in a user's name is a dollar sign.
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": f"cycler(color={PALETTE})",
    "axes.axisbelow": True,
    "grid.color": "#e6e9ed",
    "legend.frameon": False,
    "svg.fonttype": "none",  # Text stays text, which keeps the page small.
    "svg.hashsalt": "easyfirst",
    "pdf.fonttype": 42,
}

WIDTH = 6.5  # Inches: an article's text, so that the type keeps its size
NAME_WIDTH = 42  # Characters in a line of a name
MAX_POINTS = 25_000
RING: dict = {"marker": "o", "markersize": 7, "markerfacecolor": "white", "markeredgewidth": 1.6, "linestyle": "none"}


def styled() -> Any:
    """A context, or a decorator, in which to draw and save."""
    return mpl.rc_context(_SETTINGS)


def canvas(width: float, height: float, **labels: str) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.add_subplot(**labels)


def save(figure: Figure, stem: Path) -> None:
    """Write the figure as PDF and SVG."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    if layout := figure.get_layout_engine():
        layout.execute(figure)
        figure.set_layout_engine(None)  # Or each file would be drawn twice: first to lay it out again.
    figure.savefig(f"{stem}.svg", metadata={"Date": None})
    figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})


def draw(chart: Chart) -> Figure:
    if isinstance(chart, Intervals):
        return _intervals(chart)
    if isinstance(chart, Agreement):
        return _agreement(chart)
    if isinstance(chart, DataMap):
        return _data_map(chart)
    return _line_charts(chart if isinstance(chart, list) else [chart])


def _intervals(chart: Intervals) -> Figure:
    names = [textwrap.fill(name, NAME_WIDTH) for name in chart.names]
    row_height = 0.1 + 0.15 * max(len(name.splitlines()) for name in names)
    figure, axes = canvas(WIDTH, 1.15 + row_height * len(names), xlabel=textwrap.fill(chart.label, NAME_WIDTH))
    places = np.arange(len(names))
    own_colours = [VERDICT_COLOURS.get(verdict, GREY) if verdict else PALETTE[0] for verdict in chart.verdicts]
    axes.axvline(chart.reference, color=INK, linewidth=0.8)
    if chart.margin:
        band = axes.axvspan(-chart.margin, chart.margin, color=PALETTE[0], alpha=0.12, linewidth=0)
        figure.legend([band], [chart.margin_key], loc="outside lower center", fontsize=8)
    axes.hlines(places, chart.values[:, 1], chart.values[:, 2], colors=own_colours, linewidth=2)
    axes.scatter(chart.values[:, 0], places, c=own_colours, zorder=3)
    axes.set_yticks(places, names, fontsize=8)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(left=False)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    if any(chart.verdicts):
        right = axes.secondary_yaxis("right")
        right.set_yticks(places, chart.verdicts, fontsize=8)
        right.tick_params(length=0)
        right.spines[:].set_visible(False)
    return figure


def _line_charts(charts: list[LineChart]) -> Figure:
    """Two to a row, above one legend that names every line."""
    columns = min(2, len(charts))
    rows = math.ceil(len(charts) / columns)
    names = {line.name: textwrap.fill(line.name, NAME_WIDTH) for chart in charts for line in chart.lines}
    legend_height = 0.1 * sum(len(name.splitlines()) for name in names.values())
    figure = Figure((WIDTH, 2.9 * rows + 0.45 + legend_height), layout="constrained")
    handles: dict[str, Artist] = {}
    for place, chart in enumerate(charts, start=1):
        handles |= _lines(figure.add_subplot(rows, columns, place), chart)
    entries = [(handle, names[name]) for name, handle in handles.items()] + _key(charts)
    figure.legend(*zip(*entries, strict=True), loc="outside lower center", ncols=2, fontsize=8)
    return figure


def _key(charts: list[LineChart]) -> list[tuple[Artist, str]]:
    """What the bands and the rings are, if there are any."""
    lines = [line for chart in charts for line in chart.lines]
    entries: list[tuple[Artist, str]] = []
    if any(line.featured and line.low is not None for line in lines):
        entries.append((Patch(color=GREY, alpha=0.25, linewidth=0), charts[0].band))
    if any(line.mark for line in lines):
        entries.append((Line2D([], [], color=GREY, **RING), "the table's score, at each seed's chosen epoch"))
    return entries


def _lines(axes: Axes, chart: LineChart) -> dict[str, Artist]:
    """Returns what was drawn for each line, by its name."""
    handles: dict[str, Artist] = {}
    for line in chart.lines:
        colour = INK if line.colour == TEXT_COLOUR else line.colour
        style: dict = {"color": colour, "dashes": line.dashes, "linewidth": 1.6, "zorder": 3}
        if not line.featured:
            style |= {"linewidth": 0.9, "zorder": 2}
        if chart.steps:
            (handles[line.name],) = axes.step([0, *line.x], [line.y[0], *line.y], where="pre", **style)
        else:
            (handles[line.name],) = axes.plot(line.x, line.y, marker=".", markersize=3, **style)
        if line.mark:
            axes.plot(*line.mark, color=colour, zorder=4, **RING)
        if line.featured and line.low is not None and line.high is not None:
            axes.fill_between(line.x, line.low, line.high, color=colour, alpha=0.08, linewidth=0)
    axes.set(xlabel=chart.x_label, ylabel=textwrap.fill(chart.y_label, 32), ylim=chart.y_limits)
    axes.set_title(textwrap.fill(chart.title, NAME_WIDTH), fontsize=8)
    if chart.log_x:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.xaxis.set_minor_formatter("")
    axes.grid()
    return handles


def _agreement(chart: Agreement) -> Figure:
    size = len(chart.names)
    figure, axes = canvas(2.4 + 0.46 * size, 1.6 + 0.42 * size)
    axes.pcolormesh(np.arange(size), np.arange(size), chart.matrix, cmap="RdBu", vmin=-1, vmax=1, edgecolor="white")
    for (row, column), value in np.ndenumerate(chart.matrix):
        colour = "white" if abs(value) > 0.6 else INK
        axes.text(column, row, f"{value:.2f}", ha="center", va="center", fontsize=8, color=colour, in_layout=False)
    axes.set_xticks(range(size), chart.names, rotation=40, ha="right")
    axes.set_yticks(range(size), chart.names)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure


def _data_map(chart: DataMap) -> Figure:
    """The regions are named on the axes, where the names cover no point."""
    rows = np.linspace(0, len(chart.confidence) - 1, min(MAX_POINTS, len(chart.confidence))).astype(int)
    labels = {"xlabel": "variability (ambiguous rows lie to the right)"}
    labels["ylabel"] = "confidence\n(hard to learn below, easy to learn above)"
    figure, axes = canvas(WIDTH, 4.2, **labels)
    size = np.clip(20_000 / len(rows), 2, 16)
    places = chart.variability[rows], chart.confidence[rows]
    points = axes.scatter(*places, size, chart.correctness[rows], vmin=0, vmax=1, linewidths=0, rasterized=True)
    figure.colorbar(points, label="share of the epochs right").outline.set_visible(False)
    axes.set(xlim=(0, None), ylim=(0, 1))
    figure.set_dpi(160)
    return figure
