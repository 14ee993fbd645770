"""The report's folder: one self-contained page, the tables, and the figures."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from easyfirst.report import plots, tables
from easyfirst.report.cache import Cache
from easyfirst.report.colours import Looks
from easyfirst.report.crowds import Trial, base_size_charts, series
from easyfirst.report.details import Details, StoredDetails
from easyfirst.report.figure_files import FigureFiles
from easyfirst.report.folder import final_name
from easyfirst.report.reuse import Sections
from easyfirst.report.summary import Summary, anchor
from easyfirst.report.sweep import sweep_grid
from easyfirst.report.table_files import write_tables
from easyfirst.report.templating import render


def write_report(
    studies: Sequence[tuple[Summary, Details | StoredDetails]], trials: Sequence[Trial], draft: Path
) -> None:
    """Fill the empty folder that `save_report` gives, which is inside the report's own."""
    figure_files = FigureFiles(draft)
    maker = Sections(Cache(draft.parent), Looks([summary for summary, _ in studies]), figure_files)
    sections = [maker.section(summary, details) for summary, details in studies]
    crowds = [_crowd_section(key, group, figure_files) for key, group in series(trials).items()]
    figure_files.draw()
    maker.keep_new_ones()
    table_files = [final_name(draft, name) for name in write_tables(sections, trials, draft)]

    shown = [section for section in sections if section.html]
    script = render("page.js")
    page = render(
        "page.html",
        sections=shown,
        crowds=crowds,
        grid=sweep_grid([row for section in shown for row in section.sweep_rows]),
        paper=tables.paper_table([section.paper_column for section in sections]),
        table_files=table_files,
        release=version("easyfirst"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),  # No other script may run.
    )
    (draft / "index.html").write_text(page, "utf-8")


def _crowd_section(key: str, trials: list[Trial], figure_files: FigureFiles) -> dict[str, Any]:
    own_anchor, sizes = anchor(trials[0].meta["name"], key), base_size_charts(trials)
    return {
        "anchor": own_anchor,
        "trials": trials,
        "plots": [plots.line_plot(chart) for chart in sizes],
        "files": figure_files.add(f"{own_anchor}-sizes", sizes) if sizes else None,
    }
