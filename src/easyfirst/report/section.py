"""All that a report's files say of one study. Each file then only joins the studies' sections."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from easyfirst.report import charts, glossary, plots, tables
from easyfirst.report.colours import Looks
from easyfirst.report.details import Details
from easyfirst.report.figure_files import FigureFiles
from easyfirst.report.latex import latex_table
from easyfirst.report.markdown import markdown_study
from easyfirst.report.provenance import provenance, provenance_lines, with_provenance
from easyfirst.report.recall import recall_grid, recall_rows
from easyfirst.report.summary import Summary
from easyfirst.report.sweep import Row, sweep_rows
from easyfirst.report.templating import render


@dataclass(frozen=True)
class Section:
    """It holds only JSON values, so that it can be kept for the next report.

    Attributes:
        headline: The first sentence of its advice.
        html: Its part of the page. It is empty for a study that the page leaves out.
        figures: The files that `html` links to.
        latex: Its tables, each as a float.
        csv: Its columns in each CSV file, by the file's name.
        sweep_rows: Its rows in the grid of a sweep.
        paper_column: Its column in the table of published results, if it has one.
    """

    name: str
    anchor: str
    warnings: list[str]
    headline: str
    html: str
    figures: list[str]
    markdown: str
    latex: list[str]
    csv: dict[str, dict[str, list]]
    sweep_rows: list[Row]
    paper_column: dict[str, list[str]]


def make_section(summary: Summary, details: Details, looks: Looks, figure_files: FigureFiles) -> Section:
    frames = {
        "summary.csv": with_provenance(summary),
        "controls.csv": tables.control_rows(summary, with_waiting=True),
        "recall.csv": recall_rows(summary),
    }
    html, figures = "", []
    if not _is_only_a_base_model(summary):
        shown = _shown(summary, details, looks, figure_files, frames["recall.csv"])
        html = render("study.html", section=shown, looks=looks)
        figures = [link for links in shown["files"].values() for link in links.values()]
        figures += shown["row_files"].values()
    return Section(
        name=summary.study.name,
        anchor=summary.anchor,
        warnings=summary.advice.warnings,
        headline=summary.advice.recommendation[0],
        html=html,
        figures=figures,
        markdown=markdown_study(summary),
        latex=_latex(summary) if summary.methods else [],
        csv={name: {column: frame[column].tolist() for column in frame} for name, frame in frames.items()},
        sweep_rows=sweep_rows(summary),
        paper_column=tables.paper_column(summary),
    )


def _latex(summary: Summary) -> list[str]:
    caption = f"{summary.study.name}: {summary.caption}. {glossary.short_key(summary)}"
    comments = [*summary.advice.warnings, *provenance_lines(summary)]
    floats = latex_table(summary.anchor, caption, tables.readable(summary), comments)
    if len(controls := tables.against_controls(summary)):
        caption = f"{summary.study.name}: each candidate against its controls, as the candidate minus the control."
        floats += latex_table(f"{summary.anchor}-controls", caption, controls)
    return floats


def _is_only_a_base_model(summary: Summary) -> bool:
    """CIFT's base model alone has nothing to be compared with, and a sweep has many."""
    runs = [run for method in summary.methods for run in method.runs]
    return len(summary.methods) == 1 and any("crowd" in run.config for run in runs)


def _about_the_rings(summary: Summary) -> str:
    words = "A ring is the table's score. Each seed counts at its own chosen epoch, so a ring may lie off its line."
    if all(charts.choosing_scores(run, summary.metric) for method in summary.methods for run in method.runs):
        return f"{words} It stands at the mean of those epochs."
    return f"{words} Where the runs did not record those epochs, it stands at the line's end."


def _shown(
    summary: Summary, details: Details, looks: Looks, figure_files: FigureFiles, recalls: pd.DataFrame
) -> dict[str, Any]:
    """What study.html is filled with."""
    margin = summary.verdict.margin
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
    files = {name: figure_files.add(f"{summary.anchor}-{name}", chart) for name, chart in every_chart.items() if chart}
    row_tables = details.row_tables.items()
    return {
        "summary": summary,
        "files": files,
        "row_files": {name: figure_files.add_table(f"{summary.anchor}-{name}", rows) for name, rows in row_tables},
        "bars": plots.interval_bars(tables.rows_by_role(summary), margin),
        "control_bars": plots.interval_bars(tables.control_rows(summary), margin),
        "plots": {name: plots.line_plot(chart) for name, chart in line_charts.items() if chart},
        "about_the_rings": _about_the_rings(summary),
        "recall": recall_grid(recalls),
        "agreement": agreement,
        "map": plots.map_plot(data_map) if data_map else None,
        "ranking": next(iter(details.difficulties), None),
        "examples": details.examples,
        "provenance": provenance(summary),
    }
