"""One look for every figure that Matplotlib draws."""

from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

WIDTH = 10.5  # Inches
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
