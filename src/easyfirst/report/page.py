"""The report's folder: one self-contained page, the tables, and the figures."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from easyfirst.data.exports import slug, write_csv
from easyfirst.report import figures, tables
from easyfirst.report.crowds import Trial, base_size_figure, series
from easyfirst.report.details import Details
from easyfirst.report.examples import data_uri
from easyfirst.report.style import save, styled
from easyfirst.report.summary import Summary


def write_report(studies: Sequence[tuple[Summary, Details]], trials: Sequence[Trial], folder: Path) -> None:
    """Fill an empty folder. `save_report` gives one, and then puts the files in place."""
    summaries = [summary for summary, _ in studies]
    write_csv(pd.concat([summary.table for summary in summaries]).round(6), folder / "summary.csv")
    if trials:
        write_csv(pd.concat([trial.table for trial in trials]).round(6), folder / "cift.csv")
    titled = [(f"{each.study.name}: {each.caption}", tables.readable(each)) for each in summaries if each.methods]
    titled += [(trial.name, trial.readable()) for trial in trials]
    for suffix, render in ("md", tables.markdown), ("tex", tables.latex):
        (folder / f"summary.{suffix}").write_text("\n".join(render(*table) for table in titled), "utf-8")
    with styled():
        crowds = [_crowd_section(key, group, folder / "figures") for key, group in series(trials).items()]
        sections = [_section(*study, folder / "figures") for study in studies if not _is_only_a_base_model(study[0])]
    templates = Environment(loader=PackageLoader("easyfirst.report", "."), autoescape=True, undefined=StrictUndefined)
    page = templates.get_template("page.html").render(
        sections=sections, crowds=crowds, paper=tables.paper_table(summaries), tables=tables
    )
    (folder / "index.html").write_text(page, "utf-8")


def _is_only_a_base_model(summary: Summary) -> bool:
    """CIFT's base model alone has nothing to be compared with, and a sweep has many."""
    runs = [run for method in summary.methods for run in method.runs]
    return len(summary.methods) == 1 and any("crowd" in run.config for run in runs)


def _section(summary: Summary, details: Details, folder: Path) -> dict[str, Any]:
    anchor = f"{slug(summary.facts.name)}-{slug(summary.facts.key)[:6]}"
    drawn: dict[str, Any] = {}
    if summary.methods:
        drawn |= {"forest": figures.forest(summary), "accuracy": figures.accuracies(summary)}
    if any(method.runs for method in summary.methods):
        drawn |= {"curves": figures.curves(summary), "pacing": figures.pacing(summary)}
    drawn["agreement"] = figures.agreement(dict(sorted(details.difficulties.items())) | details.members)
    drawn["map"] = None if details.data_map is None else figures.data_map(details.data_map)
    return {
        "anchor": anchor,
        "summary": summary,
        "cells": tables.readable(summary),
        "figures": {
            name: data_uri("svg+xml", save(figure, folder / f"{anchor}-{name}"))
            for name, figure in drawn.items()
            if figure
        },
        "ranking": next(iter(details.difficulties), None),
        "examples": details.examples,
    }


def _crowd_section(key: str, trials: list[Trial], folder: Path) -> dict[str, Any]:
    anchor, figure = f"{slug(trials[0].meta['name'])}-{key[:6]}", base_size_figure(trials)
    drawn = {"sizes": data_uri("svg+xml", save(figure, folder / f"{anchor}-sizes"))} if figure else {}
    return {"anchor": anchor, "trials": trials, "figures": drawn}
