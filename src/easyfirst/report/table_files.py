"""The report's tables as CSV, Markdown and LaTeX files."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from easyfirst.data.exports import slug, write_csv
from easyfirst.report import glossary, tables
from easyfirst.report.crowds import Trial
from easyfirst.report.latex import latex_file, latex_table
from easyfirst.report.markdown import markdown_study, markdown_table
from easyfirst.report.provenance import provenance_lines, with_provenance
from easyfirst.report.recall import recall_rows
from easyfirst.report.summary import Summary


def write_tables(summaries: Sequence[Summary], trials: Sequence[Trial], folder: Path) -> list[str]:
    """Returns the names of the files."""
    frames = {
        "summary.csv": [with_provenance(summary) for summary in summaries],
        "controls.csv": [tables.control_rows(summary) for summary in summaries],
        "recall.csv": [recall_rows(summary) for summary in summaries],
        "cift.csv": [trial.table for trial in trials],
    }
    names = []
    for name, own in frames.items():
        filled = [frame for frame in own if len(frame)]
        if filled or name == "summary.csv":
            write_csv(pd.concat(filled or own).round(6), folder / name)
            names.append(name)

    sections = [markdown_study(summary) for summary in summaries]
    floats = [table for summary in summaries if summary.methods for table in _latex_study(summary)]
    for trial in trials:
        title = f"Crowd-informed fine-tuning: {trial.name}"
        sections.append(markdown_table(title, trial.readable()))
        floats += latex_table(anchor(trial.meta["name"], trial.meta["trial"]), f"{title}.", trial.readable())
    (folder / "summary.md").write_text("\n".join(sections), "utf-8")
    (folder / "summary.tex").write_text(latex_file(floats), "utf-8")
    return [*names, "summary.md", "summary.tex"]


def anchor(name: str, key: str) -> str:
    """Names a study in links, in file names and in LaTeX's labels. It stays the same when other studies are added."""
    return f"{slug(name)}-{slug(key)[:6]}"


def _latex_study(summary: Summary) -> list[str]:
    caption = f"{summary.study.name}: {summary.caption}. {glossary.short_key(summary)}"
    comments = [*summary.advice.warnings, *provenance_lines(summary)]
    return latex_table(anchor(summary.facts.name, summary.facts.key), caption, tables.readable(summary), comments)
