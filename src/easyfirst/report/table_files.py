"""The report's tables as CSV, Markdown and LaTeX files."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from easyfirst.data.exports import rounded, write_csv
from easyfirst.report.crowds import Trial
from easyfirst.report.latex import latex_file, latex_table
from easyfirst.report.markdown import markdown_table
from easyfirst.report.section import Section
from easyfirst.report.summary import anchor


def write_tables(sections: Sequence[Section], trials: Sequence[Trial], folder: Path) -> list[str]:
    """Returns the names of the files."""
    frames = {name: [pd.DataFrame(section.csv[name]) for section in sections] for name in sections[0].csv}
    frames["cift.csv"] = [trial.table for trial in trials]
    names = []
    for name, own in frames.items():
        filled = [frame for frame in own if len(frame)]
        if filled or name == "summary.csv":
            write_csv(pd.concat(filled or own, ignore_index=True).apply(rounded), folder / name)
            names.append(name)

    markdown = [section.markdown for section in sections]
    floats = [table for section in sections for table in section.latex]
    for trial in trials:
        title = f"Crowd-informed fine-tuning: {trial.name}"
        markdown.append(markdown_table(title, trial.readable()))
        floats += latex_table(anchor(trial.meta["name"], trial.meta["trial"]), f"{title}.", trial.readable())
    (folder / "summary.md").write_text("\n".join(markdown), "utf-8")
    (folder / "summary.tex").write_text(latex_file(floats), "utf-8")
    return [*names, "summary.md", "summary.tex"]
