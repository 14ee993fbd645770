"""The report job: tables, figures and a page for all that a store holds."""

from functools import partial
from typing import Any

from omegaconf import DictConfig

from easyfirst.messages import InputError, say
from easyfirst.report import terminal
from easyfirst.report.crowds import Trial, load_trials
from easyfirst.report.folder import save_report
from easyfirst.report.page import write_report
from easyfirst.report.results import load_studies
from easyfirst.report.summary import Summary
from easyfirst.store import Store


def main(cfg: DictConfig) -> None:
    publish(Store(str(cfg.store)), str(cfg.baseline))


def publish(store: Store, baseline: str, focus: str | None = None, baseline_settings: Any = None) -> None:
    """Write the whole store's report and print it. The study or trial whose key is `focus` is printed alone."""
    studies = sorted(load_studies(store), key=lambda study: study.key != focus)
    trials = sorted(load_trials(store), key=lambda trial: trial.meta["trial"] != focus)
    if not studies:
        raise InputError(f"{store.root} holds no finished runs. Train first, or name the store with store=DIR.")
    summaries = [Summary(study, study.find(baseline, baseline_settings)) for study in studies]
    if baseline != "vanilla" and not any(summary.baseline for summary in summaries):
        names = sorted({method.name for study in studies for method in study.methods})
        raise InputError(f"There is no method {baseline!r} to be the baseline. Choose from: {', '.join(names)}.")
    try:  # First, since `| head` ends the job at a print.
        page = save_report(store.root / "report", partial(write_report, store, summaries, trials))
    finally:  # A full disk does not hide the verdict.
        _print_results(summaries, trials, focus)
    if page:
        say(f"Wrote {page}, with the tables and figures beside it.")
    else:
        say(f"{store.root / 'report'} is read-only, so no page was written. For one, copy the store and report on it.")


def _print_results(summaries: list[Summary], trials: list[Trial], focus: str | None) -> None:
    for summary in summaries:
        if focus in (None, summary.study.key):
            terminal.print_summary(summary)
    for trial in trials:
        if focus in (None, trial.meta["trial"]):
            terminal.print_table(f"Crowd-informed fine-tuning: {trial.name}", trial.readable())
    if not focus:
        terminal.print_paper_table(summaries)
