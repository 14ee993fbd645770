"""The report's folder: one self-contained page, the tables, and the figures."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from easyfirst.data.exports import write_csv
from easyfirst.report import figures, tables
from easyfirst.report.crowds import Trial, base_size_figure, series
from easyfirst.report.examples import data_uri, extremes, reopen
from easyfirst.report.results import slug
from easyfirst.report.style import save, styled
from easyfirst.report.summary import Summary
from easyfirst.store import Entry, Store

MAX_RANKINGS = 16


def write_report(store: Store, summaries: Sequence[Summary], trials: Sequence[Trial], folder: Path) -> None:
    """Fill an empty folder. `save_report` gives one, and then puts the files in place."""
    write_csv(pd.concat([summary.table for summary in summaries]).round(6), folder / "summary.csv")
    if trials:
        write_csv(pd.concat([trial.table for trial in trials]).round(6), folder / "cift.csv")
    titled = [(f"{each.study.name}: {each.caption}", tables.readable(each)) for each in summaries]
    titled += [(trial.name, trial.readable()) for trial in trials]
    for suffix, render in ("md", tables.markdown), ("tex", tables.latex):
        (folder / f"summary.{suffix}").write_text("\n".join(render(*table) for table in titled), "utf-8")
    with styled():
        crowds = [_crowd_section(key, group, folder / "figures") for key, group in series(trials).items()]
        # A CIFT base model alone has nothing to be compared with, and a sweep has many.
        shown = [each for each in summaries if len(each.methods) > 1 or "crowd" not in each.study.meta["config"]]
        sections = [_section(store, summary, folder / "figures") for summary in shown]
    templates = Environment(loader=PackageLoader("easyfirst.report", "."), autoescape=True, undefined=StrictUndefined)
    page = templates.get_template("page.html").render(
        sections=sections, crowds=crowds, paper=tables.paper_table(summaries), tables=tables
    )
    (folder / "index.html").write_text(page, "utf-8")


def _section(store: Store, summary: Summary, folder: Path) -> dict[str, Any]:
    study = summary.study
    anchor, rankings = f"{slug(study.meta['names']['data'])}-{study.key[:6]}", _rankings(store, summary)
    drawn = {
        "forest": figures.forest(summary),
        "accuracy": figures.accuracies(summary),
        "curves": figures.curves(summary),
        "pacing": figures.pacing(summary),
        "agreement": figures.agreement(_to_correlate(rankings)),
        "map": next((figures.data_map(entry.array("map")) for entry in rankings.values() if "map" in entry), None),
    }
    ranking, best = next(iter(rankings.items()), (None, None))
    data = reopen(store, study) if best else None
    return {
        "anchor": anchor,
        "summary": summary,
        "cells": tables.readable(summary),
        "figures": {
            name: data_uri("svg+xml", save(figure, folder / f"{anchor}-{name}"))
            for name, figure in drawn.items()
            if figure
        },
        "ranking": ranking,
        "examples": extremes(data, best.array("difficulty")) if data and best else [],
    }


def _crowd_section(key: str, trials: list[Trial], folder: Path) -> dict[str, Any]:
    anchor, figure = f"{slug(trials[0].meta['name'])}-{key[:6]}", base_size_figure(trials)
    drawn = {"sizes": data_uri("svg+xml", save(figure, folder / f"{anchor}-sizes"))} if figure else {}
    return {"anchor": anchor, "trials": trials, "figures": drawn}


def _rankings(store: Store, summary: Summary) -> dict[str, Entry]:
    """By name, the best curriculum's first."""
    rankings: dict[str, Entry] = {}
    for method in [*summary.curricula, *summary.methods]:
        if entry := method.difficulty(store):
            rankings.setdefault(entry.meta["name"], entry)
    return rankings


def _to_correlate(rankings: dict[str, Entry]) -> dict[str, np.ndarray]:
    """The rankings; or, where there is only one, it and its members, which shows how far it can be trusted."""
    arrays = {name: rankings[name].array("difficulty") for name in sorted(list(rankings)[:MAX_RANKINGS])}
    if len(rankings) == 1 and "members" in (entry := next(iter(rankings.values()))):
        arrays |= {
            f"member {place}": losses
            for place, losses in enumerate(entry.array("members")[:MAX_RANKINGS])
            if np.ptp(losses)
        }
    return arrays
