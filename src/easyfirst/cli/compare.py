"""The comparison job: candidates and their controls on paired seeds, and then the verdict."""

from collections.abc import Collection, Sequence
from typing import Any

from omegaconf import DictConfig

from easyfirst.auditing.findings import columns_in_source
from easyfirst.checks import as_list, true_or_false
from easyfirst.cli import build
from easyfirst.cli.config import ROWS_GROUPS, Config
from easyfirst.cli.overrides import is_within
from easyfirst.cli.report import publish
from easyfirst.cli.tracking import tracked
from easyfirst.cli.train import refuse_divergence, train_and_log
from easyfirst.cli.unread import refuse, refuse_idle_settings
from easyfirst.messages import InputError, say
from easyfirst.outputs import can_write
from easyfirst.report.cards import ShownRows
from easyfirst.report.disputes import ask_for_reviews
from easyfirst.report.summary import anchor
from easyfirst.results.record import RunRecord
from easyfirst.results.verdict import Verdict
from easyfirst.statistics.looks import are_whole_turns, checked_seeds, seed_stages
from easyfirst.study.build import component
from easyfirst.study.choices import checked_share
from easyfirst.study.compare import StudyRunner, compare
from easyfirst.study.folds import USUAL_FOLDS
from easyfirst.study.method import Method
from easyfirst.study.names import MethodName
from easyfirst.study.source import Splits
from easyfirst.study.study import Study
from easyfirst.study.usual import usual_candidates

ABOUT_CURRICULA = ("ranking", "algorithm", "pacing", "teacher", "experiment")
IN_THE_NAME = "here, because compare takes it from each method's name. List yours: methods=[RANKING_gcl,...]"


def main(cfg: DictConfig) -> None:
    config = Config.of_running_job("compare", cfg)
    asked = _asked_names(config)
    usual, otherwise = _usual_names(config), as_list(config.values("usual")["otherwise"])
    configs = _configs(config, [str(cfg.baseline), *([*usual, *otherwise] if asked is None else asked)])
    of_study = config.of_study()
    by_name = {name: build.method(each, of_study) for name, each in configs.items()}
    baseline, *others = methods = list(by_name.values())
    refuse_idle_settings(config, methods)
    study, seeds = build.study(of_study, folds=_folds(config, methods)), config.values("seeds")
    seed_stages(seeds, len(study.folds))  # Bad seeds are refused before any pilot.
    if asked is None:
        likely, cheap = ([by_name[name] for name in names if name != cfg.baseline] for names in (usual, otherwise))
        others = usual_candidates(study, likely, cheap, equal_updates="budget" not in config.given)

    # A logger follows one method at a time. Only W&B is worth training them apart for, since people watch it live.
    is_live = seeds != "auto" and config.choices["logger"] == "wandb"
    own_configs = {method.name: own for method, own in zip(methods, configs.values(), strict=True)}

    def train_alone(method: Method, seeds: Sequence[int]) -> list[RunRecord]:
        return train_and_log(own_configs.get(method.name, config), study, method, seeds)

    with_controls = true_or_false(cfg.controls, "controls")
    alone = train_alone if is_live else None
    runner = StudyRunner(study, [baseline, *others], seeds, cfg.margin, with_controls, alone, cfg.test_labels)
    verdict = compare(runner)

    if not is_live:
        for key, records in runner.records.items():
            name = runner.methods[key].name
            with tracked(own_configs.get(name, config), name, [record.seed for record in records]) as tracker:
                tracker.conclude(study, records)
    publish(study.store, focus=verdict.study.facts.key)
    if verdict.disputes and len(verdict.disputes.taken) < len(verdict.disputes.rows):
        _ask_for_reviews(config, study, verdict)
    refuse_divergence([record for records in runner.records.values() for record in records])


def _folds(config: Config, methods: Sequence[Method]) -> Any:
    """The default leaves alone a user whose seeds, or whose other settings, rest on the one split."""
    cfg = config.cfg
    if cfg.folds not in ("auto", 1):
        refuse(config.given, {"data.test": f"with folds={cfg.folds}, which tests on every row in turn"})
    if cfg.folds != "auto":
        return cfg.folds
    seeds_suit = cfg.seeds == "auto" or are_whole_turns(checked_seeds(config.values("seeds")), USUAL_FOLDS)
    reads_a_file = cfg.noise.path or any(ranking.reads_a_file for method in methods for ranking in method.rankings)
    has_own_split = cfg.data.subset or cfg.data.test != Splits.test or "data.test" in config.given
    return "auto" if seeds_suit and not reads_a_file and not has_own_split else 1


def _ask_for_reviews(config: Config, study: Study, verdict: Verdict) -> None:
    corpus, facts, folder = study.data.corpus, verdict.study.facts, study.store.root / "report"
    if not can_write(folder):
        return
    assert study.rows.source
    shown = ShownRows(corpus, *columns_in_source(study.keys, build.reader(config), study.rows.source, corpus))
    file = folder / f"review-{anchor(facts.name, facts.key)}.html"
    page, table = ask_for_reviews(verdict, shown, study.tested, file)
    say(f"To review test rows, open {page}, or fill in the labels of {table}. Then add test_reviews=FILE.")


def _asked_names(config: Config) -> list[str] | None:
    """The names in `methods=`, and those that settings such as `keep=`, `clean=` and `ranking=` stand for. Or None."""
    cfg = config.cfg
    names = [str(name) for name in as_list(config.values("methods"))]
    shares = [checked_share(share) for share in as_list(config.values("keep"))]
    if shares and not cfg.selection:
        raise InputError("selection=none leaves keep= no way to choose the rows. Use ccs, hardest or random.")
    names += [_pruned(config, share) for share in shares]
    if cfg.selection and "selection" in config.given and not shares and not names:
        names.append(_pruned(config, None))
    if cfg.clean:
        names.append(config.choices["clean"])
    has_votes = cfg.data.get("vote_columns") or cfg.data.get("annotator_column")
    if has_votes and not names and cfg.methods is None and not _gives_any(config, ABOUT_CURRICULA):
        names += config.values("usual")["with_votes"]
    if cfg.reviews and "relabel" not in names:
        names.append("relabel")
    if names or cfg.methods is not None:
        return names
    if _gives_any(config, ABOUT_CURRICULA):
        return as_list(config.values("usual")["curricula"])
    return _usual_names(config) if _gives_any(config, ["audit", "scorer"]) else None


def _usual_names(config: Config) -> list[str]:
    return as_list(config.values("usual")["methods"])


def _configs(config: Config, names: list[str]) -> dict[str, Config]:
    """Each method's own, by the name that it was asked for by."""
    if not config.cfg.ranking and any("RANKING_" in name for name in names):
        raise InputError("ranking=none leaves nothing to compare. Choose a ranking, such as ranking=ecvst.")
    configs = {name: config.of_method(name.replace("RANKING", config.choices["ranking"], 1)) for name in names}
    _refuse_unused_choices(config, configs)
    return configs


def _pruned(config: Config, share: float | None) -> str:
    """The name of the job's selection at this share, with a ranking if it reads one."""
    ranking = None
    if component(config.settings["selection"], "selection").takes("difficulty"):
        ranking = "RANKING" if _gives_any(config, ["ranking"]) else config.cfg.usual.pruning_ranking
    return str(MethodName(ranking=ranking, selection=config.choices["selection"], keep=share))


def _gives_any(config: Config, settings: Collection[str]) -> bool:
    return any(is_within(setting, settings) for setting in config.given)


def _refuse_unused_choices(config: Config, methods: dict[str, Config]) -> None:
    """`ranking=`, `pacing=` and the like say whose settings the command line gives. A method must use them."""
    refuse(config.given, dict.fromkeys(["hard_first", "shuffled", "updates", "role"], IN_THE_NAME))
    meant = [each for name, each in methods.items() if "RANKING_" in name or "methods" in config.given]
    for group in ROWS_GROUPS:
        users = meant if meant and group != "clean" else methods.values()
        is_used = any(_uses(each, group, config.choices[group]) for each in users)
        given = [setting for setting in config.given if is_within(setting, [group])]
        if given and not is_used and config.choices[group] != "none":
            raise InputError(
                f"{min(given)}= is for {group}={config.choices[group]}, which none of these methods uses. compare "
                "takes it from each method's name. List yours: methods=[RANKING_gcl,...]."
            )


def _uses(method: Config, group: str, option: str) -> bool:
    has_curriculum = method.cfg.ranking and (method.settings["is_paced"] or not method.cfg.selection)
    if group in ("algorithm", "pacing") and not has_curriculum:
        return False
    return method.choices[group] == option
