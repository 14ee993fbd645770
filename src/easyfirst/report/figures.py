"""A study's figures."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from easyfirst.report.style import GREY, INK, PALETTE, VERDICT_COLOURS, WIDTH, canvas, intervals_figure
from easyfirst.report.summary import Summary

MAX_POINTS = 25_000


def forest(summary: Summary) -> Figure | None:
    rows = summary.table[1:].dropna(subset="delta")
    if summary.baseline is None or rows.empty:
        return None
    colours = [VERDICT_COLOURS.get(verdict, GREY) for verdict in rows["verdict"]]
    label = f"points of accuracy gained over {summary.baseline.name}"
    return intervals_figure(
        list(rows["method"]), rows[["delta", "delta_low", "delta_high"]].to_numpy(float), colours, label, 0
    )


def accuracies(summary: Summary) -> Figure:
    rows = summary.table
    spreads = [np.std(method.means, ddof=1) if len(method.means) > 1 else np.nan for method in summary.methods]
    values = rows[["value"]].to_numpy(float) + np.outer(spreads, [0, -1, 1])
    values[:, 0] = rows["value"]
    colours = [INK if verdict == "baseline" else PALETTE[0] for verdict in rows["verdict"]]
    return intervals_figure(list(rows["method"]), values, colours, f"test {summary.metric.name}", values[0, 0])


def curves(summary: Summary) -> Figure:
    """The first methods in colour, and any others in grey."""
    figure, axes = canvas(WIDTH, 3.8, xlabel="updates", ylabel=f"test {summary.metric.name}")
    colours, later = [INK, *PALETTE], []
    for place, method in enumerate(summary.methods):
        updates, accuracy = np.nanmean(method.curves("updates"), 0), method.curves(f"test_{summary.metric.name}")
        later.append(np.nanmean(accuracy, 0)[len(updates) // 5 :].min())
        if place < len(colours):
            axes.plot(
                updates, np.nanmean(accuracy, 0), color=colours[place], label=method.name, marker=".", markersize=3
            )
            axes.fill_between(updates, accuracy.min(0), accuracy.max(0), color=colours[place], alpha=0.08, linewidth=0)
        else:
            axes.plot(updates, np.nanmean(accuracy, 0), color="#d5d9de", linewidth=0.8, zorder=0)
    top = max(np.nanmax(method.curves(f"test_{summary.metric.name}")) for method in summary.methods)
    margin = 0.05 * (top - min(later)) + 0.1
    axes.set_ylim(min(later) - margin, top + margin)  # The first steep climb would flatten the rest.
    axes.grid()
    figure.legend(loc="outside right upper")
    return figure


def pacing(summary: Summary) -> Figure:
    figure, axes = canvas(WIDTH, 2.3, xlabel="updates", ylabel="rows in the epoch")
    drawn = set()
    for method in summary.methods:
        rows = method.curves("rows")[0]
        if tuple(rows) not in drawn:
            drawn.add(tuple(rows))
            target = method.listing.settings.get("pacing", {}).get("_target_")
            style: dict = {"label": target.rpartition(".")[2] if target else method.name}
            style |= {} if "ranking" in method.listing.settings else {"label": "vanilla", "color": INK}
            axes.step([0, *method.curves("updates")[0]], [rows[0], *rows], where="pre", **style)
    axes.set_ylim(bottom=0)
    figure.legend(loc="outside right upper")
    return figure


def agreement(difficulties: Mapping[str, np.ndarray]) -> Figure | None:
    """Spearman's correlation between each two rankings."""
    if len(difficulties) < 2:
        return None
    matrix, size = np.corrcoef(pd.DataFrame(difficulties).rank().to_numpy().T), len(difficulties)
    figure, axes = canvas(2.4 + 0.46 * size, 1.6 + 0.42 * size)
    axes.pcolormesh(np.arange(size), np.arange(size), matrix, cmap="RdBu", vmin=-1, vmax=1, edgecolor="white")
    for (row, column), value in np.ndenumerate(matrix):
        colour = "white" if abs(value) > 0.6 else INK
        axes.text(column, row, f"{value:.2f}", ha="center", va="center", fontsize=8, color=colour, in_layout=False)
    axes.set_xticks(range(size), difficulties, rotation=40, ha="right")
    axes.set_yticks(range(size), difficulties)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure


def data_map(coordinates: np.ndarray) -> Figure:
    """From `dynamics.map_coordinates`. Of many rows, an even sample is drawn."""
    confidence, variability, correctness = coordinates[:, :: -(-coordinates.shape[1] // MAX_POINTS)]
    figure, axes = canvas(0.7 * WIDTH, 4.4, xlabel="variability", ylabel="confidence")
    size = np.clip(20_000 / len(confidence), 2, 16)
    points = axes.scatter(variability, confidence, size, correctness, vmin=0, vmax=1, linewidths=0, rasterized=True)
    figure.colorbar(points, label="share of the epochs right").outline.set_visible(False)
    for text, x, y in ("easy to learn", 0.02, 0.88), ("ambiguous", 0.84, 0.5), ("hard to learn", 0.02, 0.12):
        axes.text(x, y, text, transform=axes.transAxes, bbox={"facecolor": "white", "edgecolor": GREY, "alpha": 0.85})
    axes.set(xlim=(0, None), ylim=(0, 1))
    figure.set_dpi(160)
    return figure
