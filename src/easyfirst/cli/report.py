"""The report job: tables, figures and a page for all that a store holds."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

from omegaconf import DictConfig, ListConfig

from easyfirst.checks import nearest, one_of, positive_number
from easyfirst.messages import InputError, say
from easyfirst.report import terminal
from easyfirst.report.crowds import Trial, load_trials
from easyfirst.report.details import StoredDetails
from easyfirst.report.page import save_report, write_report
from easyfirst.report.summary import Summary
from easyfirst.results.studies import StudyRuns, load_studies
from easyfirst.results.verdict import Verdict, find_baseline
from easyfirst.store import Store


def main(cfg: DictConfig) -> None:
    listed = cfg.methods if isinstance(cfg.methods, ListConfig | None) else [cfg.methods]
    publish(
        Store(str(cfg.store)),
        baseline=None if cfg.baseline is None else str(cfg.baseline),
        methods=None if listed is None else [str(name) for name in listed],
        margin=None if cfg.margin is None else positive_number(cfg.margin, "margin"),
        every_version=one_of(cfg.code, "code", ["newest", "all"]) == "all",
    )


def publish(
    store: Store,
    *,
    baseline: str | None = None,
    methods: Collection[str] | None = None,
    margin: float | None = None,
    every_version: bool = False,
    focus: str | None = None,
    trial_code: Mapping[str, dict] | None = None,
) -> None:
    """Write the whole store's report, and print it.

    The study or trial whose key is `focus` comes first, and is printed alone.
    """
    studies = sorted(load_studies(store, every_version), key=lambda study: study.facts.key != focus)
    trials = sorted(load_trials(store, trial_code), key=lambda trial: trial.meta["trial"] != focus)
    if not studies:
        raise InputError(f"{store.root} holds no finished runs. Train first, or name the store with store=DIR.")
    _refuse_unknown_methods(studies, [*(methods or []), *([] if baseline in (None, "vanilla") else [str(baseline)])])
    summaries = []
    for study in studies:
        if margin is not None:
            study.rules = replace(study.rules, margin=margin)
        summaries.append(Summary(Verdict(study, find_baseline(study, baseline)), methods))

    try:  # First, since `| head` ends the job at a print.
        sections = [(summary, StoredDetails.find(store, summary)) for summary in summaries]
        page = save_report(store.root / "report", partial(write_report, sections, trials))
    finally:  # A full disk does not hide the verdict.
        _print_results(summaries, trials, focus)
    if page:
        say(f"Wrote {page}, with the tables and figures beside it.")
    else:
        say(f"{store.root / 'report'} is read-only, so no page was written. For one, copy the store and report on it.")


def _refuse_unknown_methods(studies: Sequence[StudyRuns], wanted: Collection[str]) -> None:
    names = {name for study in studies for method in study.methods for name in (method.name, method.listing.name)}
    for name in wanted:
        if name not in names:
            raise InputError(f"The store has no method called {name!r}. {nearest(name, names)}")


def _print_results(summaries: list[Summary], trials: list[Trial], focus: str | None) -> None:
    for summary in summaries:
        if focus in (None, summary.facts.key):
            terminal.print_summary(summary)
    for trial in trials:
        if focus in (None, trial.meta["trial"]):
            terminal.print_table(f"Crowd-informed fine-tuning: {trial.name}", trial.main_table())
    if not focus:
        terminal.print_paper_table(summaries)
