"""One look for every figure."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

WIDTH = 10.5  # Inches: the page's column
INK, GREY = "#1f2933", "#8792a0"
PALETTE = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a5cc6"]  # Safe for colour blindness
VERDICT_COLOURS = {"helps": "#0b7a53", "hurts": "#c0392b"}
_SETTINGS: Any = {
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
    "svg.hashsalt": "easyfirst",
    "pdf.fonttype": 42,
}


def styled() -> Any:
    """A context, or a decorator, in which to draw and save."""
    return mpl.rc_context(_SETTINGS)


def canvas(width: float, height: float, **labels: str) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.add_subplot(**labels)


def intervals_figure(
    names: Sequence[str], values: np.ndarray, colours: Sequence[str], label: str, line: float
) -> Figure:
    """A row for each name, from `values` of [mean, low, high], with a reference line."""
    figure, axes = canvas(WIDTH, 0.8 + 0.3 * len(names), xlabel=label)
    places = np.arange(len(names))
    axes.axvline(line, color=INK, linewidth=0.8)
    axes.hlines(places, values[:, 1], values[:, 2], colors=colours, linewidth=2)
    axes.scatter(values[:, 0], places, c=colours, zorder=3)
    axes.set_yticks(places, names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(left=False)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    return figure


def save(figure: Figure, stem: Path) -> bytes:
    """Write the figure as PDF and SVG, and return the SVG."""
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    figure.set_layout_engine("none")  # Laying out is most of the time, and once is enough.
    stem.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})
    Path(f"{stem}.svg").write_bytes(svg.getvalue())
    return svg.getvalue()
