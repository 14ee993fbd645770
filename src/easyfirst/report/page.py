"""The report's folder: one self-contained page, the tables, and the figures."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from easyfirst.report import charts, plots, tables
from easyfirst.report.colours import Looks
from easyfirst.report.crowds import Trial, base_size_charts, series
from easyfirst.report.details import Details
from easyfirst.report.figure_files import FigureFiles
from easyfirst.report.folder import final_name
from easyfirst.report.provenance import provenance
from easyfirst.report.recall import recall_grid, recall_rows
from easyfirst.report.summary import Summary
from easyfirst.report.sweep import sweep_grid
from easyfirst.report.table_files import anchor, write_tables
from easyfirst.report.templating import render


def write_report(studies: Sequence[tuple[Summary, Details]], trials: Sequence[Trial], draft: Path) -> None:
    """Fill the empty folder that `save_report` gives, which is inside the report's own."""
    summaries = [summary for summary, _ in studies]
    table_files = [final_name(draft, name) for name in write_tables(summaries, trials, draft)]
    figure_files, looks = FigureFiles(draft), Looks(summaries)
    shown = [(summary, details) for summary, details in studies if not _is_only_a_base_model(summary)]
    sections = [_section(summary, details, looks, figure_files) for summary, details in shown]
    crowds = [_crowd_section(key, group, figure_files) for key, group in series(trials).items()]
    figure_files.finish()

    script = render("page.js")
    page = render(
        "page.html",
        sections=sections,
        crowds=crowds,
        grid=sweep_grid([summary for summary, _ in shown]),
        paper=tables.paper_table(summaries),
        table_files=table_files,
        anchor=anchor,
        looks=looks,
        release=version("easyfirst"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),  # No other script may run.
    )
    (draft / "index.html").write_text(page, "utf-8")


def _is_only_a_base_model(summary: Summary) -> bool:
    """CIFT's base model alone has nothing to be compared with, and a sweep has many."""
    runs = [run for method in summary.methods for run in method.runs]
    return len(summary.methods) == 1 and any("crowd" in run.config for run in runs)


def _section(summary: Summary, details: Details, looks: Looks, figure_files: FigureFiles) -> dict[str, Any]:
    own_anchor, margin = anchor(summary.facts.name, summary.facts.key), summary.verdict.margin
    line_charts = {
        "kept": charts.rows_kept(summary, looks),
        "curves": charts.curves(summary, looks),
        "pacing": charts.pacing(summary, looks),
    }
    agreement = charts.agreement(dict(sorted(details.difficulties.items())) | details.members)
    data_map = None if details.data_map is None else charts.DataMap(*details.data_map)
    every_chart: dict[str, charts.Chart | None] = {
        "forest": charts.forest(summary),
        "accuracy": charts.scores(summary) if summary.methods else None,
        **line_charts,
        "agreement": agreement,
        "map": data_map,
    }
    files = {name: figure_files.add(f"{own_anchor}-{name}", chart) for name, chart in every_chart.items() if chart}
    return {
        "anchor": own_anchor,
        "summary": summary,
        "files": files,
        "bars": plots.interval_bars(tables.rows_by_role(summary), margin),
        "control_bars": plots.interval_bars(tables.control_rows(summary), margin),
        "plots": {name: plots.line_plot(chart) for name, chart in line_charts.items() if chart},
        "recall": recall_grid(recall_rows(summary)),
        "agreement": agreement,
        "map": plots.map_plot(data_map) if data_map else None,
        "ranking": next(iter(details.difficulties), None),
        "examples": details.examples,
        "provenance": provenance(summary),
    }


def _crowd_section(key: str, trials: list[Trial], figure_files: FigureFiles) -> dict[str, Any]:
    own_anchor, sizes = anchor(trials[0].meta["name"], key), base_size_charts(trials)
    return {
        "anchor": own_anchor,
        "trials": trials,
        "plots": [plots.line_plot(chart) for chart in sizes],
        "files": figure_files.add(f"{own_anchor}-sizes", sizes) if sizes else None,
    }
