"""All that a report says of one study, with the figures and the tables of rows that it links to."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from easyfirst.data.exports import write_csv
from easyfirst.digests import digest_path
from easyfirst.outputs import final_name
from easyfirst.report import charts, glossary, tables
from easyfirst.report.charts import Chart, LineStyles
from easyfirst.report.crowds import Trial, base_size_charts
from easyfirst.report.details import Details, StoredDetails
from easyfirst.report.examples import data_uri
from easyfirst.report.markup import escape_markdown, latex_grid, latex_table, markdown_study, markdown_table
from easyfirst.report.summary import Summary, anchor, provenance, provenance_lines, with_provenance
from easyfirst.report.sweep import KEY, Grid, Row, gain_against_noise, sweep_rows
from easyfirst.report.templating import render
from easyfirst.workers import map_in_workers

MOST_WORKERS = 8  # A report is often made on a login node, whose cores are shared.


@dataclass(frozen=True)
class Section:
    """It holds only JSON values, so that it can be kept for the next report.

    Attributes:
        headline: The first sentence of its advice.
        html: Its part of the page. It is empty for a study that the page leaves out.
        files: The checksum of each file that `html` links to, by its link.
        latex: Its tables, each as a float.
        csv: Its columns in each CSV file, by the file's name.
        sweep_rows: Its rows in the grid of a sweep.
        paper_column: Its column in the table of published results, if it has one.
    """

    name: str
    anchor: str
    headline: str
    html: str
    files: dict[str, str]
    markdown: str
    latex: list[str]
    csv: dict[str, dict[str, list]]
    warnings: list[str] = field(default_factory=list)
    sweep_rows: list[Row] = field(default_factory=list)
    paper_column: dict[str, list[str]] = field(default_factory=dict)


class LinkedFiles:
    """Writes a section's files into the report's draft, and notes the checksum of each by its link."""

    def __init__(self, draft: Path, anchor: str) -> None:
        self._draft, self._anchor = draft, anchor
        self.checksums: dict[str, str] = {}

    def draw(self, named_charts: Mapping[str, Chart]) -> dict[str, dict[str, str]]:
        """For each chart: the links to its `pdf` and its `svg`, and the `picture` that the page holds."""
        from easyfirst.report import figures  # A report in which nothing has changed does without Matplotlib.

        def draw_one(name: str) -> None:
            with figures.styled():
                figures.save(figures.draw(named_charts[name]), self._draft / f"figures/{self._anchor}-{name}")

        map_in_workers(draw_one, list(named_charts), most=len(named_charts) // 2)  # One figure cannot pay for a worker.
        drawn = {}
        for name in named_charts:
            stem = f"figures/{self._anchor}-{name}"
            picture = data_uri("svg+xml", (self._draft / f"{stem}.svg").read_bytes())
            drawn[name] = {"pdf": self._link(f"{stem}.pdf"), "svg": self._link(f"{stem}.svg"), "picture": picture}
        return drawn

    def write_rows(self, row_tables: Mapping[str, pd.DataFrame]) -> dict[str, str]:
        """Returns the link to each table."""
        links = {}
        for name, table in row_tables.items():
            file = f"rows/{self._anchor}-{name}.csv"
            write_csv(table, self._draft / file)
            links[name] = self._link(file)
        return links

    def _link(self, file: str) -> str:
        link = final_name(self._draft, file)
        self.checksums[link] = digest_path(self._draft / file)
        return link


def study_section(summary: Summary, details: Details | StoredDetails, styles: LineStyles, draft: Path) -> Section:
    controls, recalls = tables.control_rows(summary, with_waiting=True), tables.recall_rows(summary)
    frames = {"summary.csv": with_provenance(summary), "controls.csv": controls, "recall.csv": recalls}
    html, files = "", LinkedFiles(draft, summary.anchor)
    if not _is_only_a_base_model(summary):
        details = details.load() if isinstance(details, StoredDetails) else details
        html = render(
            "study.html",
            summary=summary,
            details=details,
            styles=styles,
            figures=files.draw(_charts(summary, details, styles)),
            row_files=files.write_rows(details.row_tables),
            bars=charts.interval_bars(tables.rows_by_role(summary), summary.verdict.margin),
            control_bars=charts.interval_bars(tables.control_rows(summary), summary.verdict.margin),
            about_the_rings=_about_the_rings(summary),
            recall=tables.recall_grid(recalls),
            provenance=provenance(summary),
        )
    return Section(
        name=summary.study.name,
        anchor=summary.anchor,
        headline=summary.advice.recommendation[0],
        html=html,
        files=files.checksums,
        markdown=markdown_study(summary),
        latex=_latex(summary) if summary.methods else [],
        csv={name: frame.to_dict("list") for name, frame in frames.items()},
        warnings=summary.advice.warnings,
        sweep_rows=sweep_rows(summary),
        paper_column=tables.paper_column(summary),
    )


def crowd_section(key: str, trials: list[Trial], draft: Path) -> Section:
    """Of the trials that differ only in their number of base rows."""
    name = trials[0].meta["name"]
    own_anchor, sizes = anchor(name, key), base_size_charts(trials)
    files = LinkedFiles(draft, own_anchor)
    figures = files.draw({"sizes": sizes} if sizes else {})
    markdown, floats = [], []
    for trial in trials:
        title = f"Crowd-informed fine-tuning: {trial.name}"
        markdown.append(markdown_table(title, trial.main_table()))
        floats += latex_table(anchor(name, trial.meta["trial"]), f"{title}.", trial.main_table())
    return Section(
        name=name,
        anchor=own_anchor,
        headline="Crowd-informed fine-tuning.",
        html=render("crowd.html", name=name, anchor=own_anchor, trials=trials, figures=figures),
        files=files.checksums,
        markdown="\n".join(markdown),
        latex=floats,
        csv={"cift.csv": pd.concat([trial.table for trial in trials]).to_dict("list")},
    )


def sweep_section(grid: Grid, styles: LineStyles, draft: Path) -> Section:
    """Of all the studies together."""
    files, panels = LinkedFiles(draft, "sweep"), gain_against_noise(grid, styles)
    figures = files.draw({"noise": panels} if panels else {})
    metrics = " or ".join(dict.fromkeys(row["metric"] for row in grid.rows))
    caption = f"Each method's {metrics}. {KEY}"
    return Section(
        name="The sweep",
        anchor="sweep",
        headline="",
        html=render("sweep.html", grid=grid, figures=figures),
        files=files.checksums,
        markdown=f"{markdown_table('The sweep', grid.cells)}\n{escape_markdown(caption)}\n",
        latex=latex_grid("sweep", caption, grid.cells),
        csv={"sweep.csv": grid.table.to_dict("list")},
    )


def _charts(summary: Summary, details: Details, styles: LineStyles) -> dict[str, Chart]:
    """Those that have something to show, by the end of their files' names."""
    every_chart: dict[str, Chart | None] = {
        "forest": charts.forest(summary),
        "accuracy": charts.scores(summary) if summary.methods else None,
        "kept": charts.rows_kept(summary, styles),
        "curves": charts.curves(summary, styles),
        "pacing": charts.pacing(summary, styles),
        "agreement": charts.agreement(dict(sorted(details.difficulties.items())) | details.members),
        "map": None if details.data_map is None else charts.DataMap(*details.data_map),
    }
    return {name: chart for name, chart in every_chart.items() if chart}


def _latex(summary: Summary) -> list[str]:
    caption = f"{summary.study.name}: {summary.caption}. {glossary.short_key(summary)}"
    comments = [*summary.advice.warnings, *provenance_lines(summary)]
    floats = latex_table(summary.anchor, caption, tables.main_table(summary), comments)
    if len(controls := tables.against_controls(summary)):
        caption = f"{summary.study.name}: each candidate against its controls, as the candidate minus the control."
        floats += latex_table(f"{summary.anchor}-controls", caption, controls)
    return floats


def _is_only_a_base_model(summary: Summary) -> bool:
    """CIFT's base model alone has nothing to be compared with, and a sweep has many."""
    runs = [run for method in summary.methods for run in method.runs]
    return len(summary.methods) == 1 and any("crowd" in run.config for run in runs)


def _about_the_rings(summary: Summary) -> str:
    words = "Each seed counts at its own chosen epoch, so a ring may lie off its line."
    if all(charts.choosing_scores(run, summary.metric) for method in summary.methods for run in method.runs):
        return f"{words} It stands at the mean of those epochs."
    return f"{words} Where the runs did not record those epochs, it stands at the line's end."
