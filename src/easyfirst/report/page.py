"""The report's files: one self-contained page, and the tables. Each only joins the studies' sections."""

from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from easyfirst.data.exports import rounded, write_csv
from easyfirst.outputs import Writer, can_write, final_name, write_folder
from easyfirst.report import tables
from easyfirst.report.charts import LineStyles
from easyfirst.report.crowds import Trial, series
from easyfirst.report.details import Details, StoredDetails
from easyfirst.report.markup import latex_file
from easyfirst.report.reuse import Wanted, crowd_key, get_sections, study_key, sweep_key
from easyfirst.report.section import Section, crowd_section, study_section, sweep_section
from easyfirst.report.summary import Summary
from easyfirst.report.sweep import sweep_grid
from easyfirst.report.templating import render, script_values

CSV_FILES = ("summary.csv", "controls.csv", "recall.csv", "cift.csv", "sweep.csv")


def write_report(
    studies: Sequence[tuple[Summary, Details | StoredDetails]], trials: Sequence[Trial], draft: Path
) -> None:
    """Fill the empty folder that `save_report` gives, which is inside the report's own."""
    styles, wanted = LineStyles([summary for summary, _ in studies]), []
    for summary, details in studies:
        key = study_key(summary, details, styles) if isinstance(details, StoredDetails) else None
        wanted.append(Wanted(summary.facts.key, key, partial(study_section, summary, details, styles, draft)))
    for name, own in series(trials).items():
        wanted.append(Wanted(name, crowd_key(own), partial(crowd_section, name, own, draft)))
    sections = get_sections(wanted, draft.parent)
    sweep = None
    if grid := sweep_grid([row for section in sections if section.html for row in section.sweep_rows]):
        whole = Wanted("sweep", sweep_key(grid, styles), partial(sweep_section, grid, styles, draft))
        (sweep,) = get_sections([whole], draft.parent)
    links = [final_name(draft, name) for name in _write_tables(sections, sweep, draft)]
    (draft / "index.html").write_text(_page(sections, sweep, links), "utf-8")


def _write_tables(studies: Sequence[Section], sweep: Section | None, draft: Path) -> list[str]:
    """Returns the names of the files."""
    names, sections = [], [sweep, *studies] if sweep else studies
    for name in CSV_FILES:
        frames = [pd.DataFrame(section.csv[name]) for section in sections if name in section.csv]
        filled = [frame for frame in frames if len(frame)]
        if filled or name == "summary.csv":
            write_csv(pd.concat(filled or frames, ignore_index=True).apply(rounded), draft / name)
            names.append(name)
    (draft / "summary.md").write_text("\n".join(section.markdown for section in sections), "utf-8")
    latex = {"summary.tex": [table for each in studies for table in each.latex]}
    if sweep:
        latex["sweep.tex"] = sweep.latex
    for name, floats in latex.items():
        (draft / name).write_text(latex_file(floats), "utf-8")
    return [*names, "summary.md", *latex]


def _page(sections: Sequence[Section], sweep: Section | None, table_links: list[str]) -> str:
    shown = [section for section in sections if section.html]
    return render(
        "page.html",
        sections=shown,
        sweep=sweep,
        paper=tables.paper_table([section.paper_column for section in sections]),
        table_files=table_links,
        release=version("easyfirst"),
        **script_values("page.js"),
    )


def save_report(folder: Path, write: Writer) -> Path | None:
    """Have `write` draft the report, and put it in `folder`. Returns its page, or None if the folder is read-only."""
    if not can_write(folder.parent if folder.is_file() else folder):
        return None
    return write_folder(folder, write)["index.html"]
