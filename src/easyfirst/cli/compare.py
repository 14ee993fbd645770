"""The comparison job: curricula and their controls on paired seeds, then the verdict."""

from hydra import compose
from omegaconf import DictConfig

from easyfirst.cli.methods import CURRICULUM_SETTINGS, Method
from easyfirst.cli.rankings import Ranking
from easyfirst.cli.report import publish
from easyfirst.cli.study import Study
from easyfirst.cli.targets import given_settings, name_of
from easyfirst.cli.tracking import tracked
from easyfirst.cli.train import train
from easyfirst.messages import InputError
from easyfirst.report.results import study_key


def main(cfg: DictConfig) -> None:
    if not cfg.ranking:
        raise InputError("ranking=none leaves nothing to compare. Choose a ranking, such as ranking=ecvst.")
    study = Study(cfg)
    names = [cfg.baseline, *([cfg.methods] if isinstance(cfg.methods, str) else cfg.methods)]
    named = {str(name): Method(study, _with_method(cfg, str(name))) for name in names}  # Typos fail first.
    methods = list(named.values())
    given = given_settings()
    meant = [method for name, method in named.items() if name.startswith("RANKING_") or "methods" in given] or methods
    for setting in given.intersection(CURRICULUM_SETTINGS):
        if setting == "hard_first" or all(method.cfg[setting] != cfg[setting] for method in meant):
            raise InputError(f"compare takes {setting} from each method's name. List yours: methods=[RANKING_gcl,...].")
    if cfg.ranking.get("path"):
        Ranking(study, cfg.ranking, in_training=True).difficulties([0])  # A bad file is refused before anything trains.
    for method in methods:
        with tracked(method.cfg) as tracker:
            runs = train(method, tracker)
    publish(study.store, methods[0].name, focus=study_key(runs[0]), baseline_settings=methods[0].settings)


def _with_method(cfg: DictConfig, name: str) -> DictConfig:
    """The config with a method's groups. Where it names a group's present option, the settings given for it hold."""
    own = name.startswith("RANKING_")
    named = compose("train", ["+method=" + name.replace("RANKING", "uniform", own)])
    combined = cfg.copy()
    combined.hard_first = named.hard_first
    for group in ("ranking", "algorithm", "pacing", "schedule"):
        keep = (group == "ranking" and own) or (group == "schedule" and not named.schedule)
        if not keep and not (named[group] and cfg[group] and name_of(named[group]) == name_of(cfg[group])):
            combined[group] = named[group]
    return combined
