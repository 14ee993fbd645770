"""The comparison job: candidates and their controls on paired seeds, and then the verdict."""

from collections.abc import Sequence

from omegaconf import DictConfig

from easyfirst.checks import true_or_false
from easyfirst.cli import build
from easyfirst.cli.candidates import asked_methods, suits_the_study, usual_methods
from easyfirst.cli.config import ROWS_GROUPS, Config
from easyfirst.cli.methods import build_method
from easyfirst.cli.overrides import is_within
from easyfirst.cli.report import publish
from easyfirst.cli.tracking import tracked
from easyfirst.cli.train import refuse_divergence
from easyfirst.cli.unread import refuse, refuse_idle_settings
from easyfirst.messages import InputError
from easyfirst.study import comparison
from easyfirst.study.arm import Arm
from easyfirst.study.record import RunRecord
from easyfirst.study.runs import get_runs

IN_THE_NAME = "here, because compare takes it from each method's name. List yours: methods=[RANKING_gcl,...]"


def main(cfg: DictConfig) -> None:
    config = Config.of_running_job("compare", cfg)
    asked = asked_methods(config)
    names = [str(cfg.baseline), *(usual_methods(config) if asked is None else asked)]
    if not cfg.ranking and any(name.startswith("RANKING_") for name in names):
        raise InputError("ranking=none leaves nothing to compare. Choose a ranking, such as ranking=ecvst.")
    configs = {name: config.of_method(name.replace("RANKING", config.choices["ranking"], 1)) for name in names}
    _refuse_unused_choices(config, configs)
    of_study = config.of_study()
    baseline, *methods = (build_method(each, of_study) for each in configs.values())
    refuse_idle_settings(config, [baseline, *methods])

    study, seeds = build.study(of_study), config.values("seeds")
    own_configs = dict(zip((method.name for method in [baseline, *methods]), configs.values(), strict=True))
    if asked is None:
        methods = [method for method in methods if suits_the_study(study, method)]

    def train_and_log(arm: Arm, seeds: Sequence[int]) -> list[RunRecord]:
        with tracked(own_configs.get(arm.method.name, config), arm.method.name, seeds) as tracker:
            records = get_runs(arm, seeds, tracker.follow)
            tracker.conclude(arm, records)
        return records

    # A logger follows one method at a time. Only W&B is worth training them apart for, since people watch it live.
    is_live = seeds != "auto" and config.choices["logger"] == "wandb"
    with_controls = true_or_false(cfg.controls, "controls")
    train_alone = train_and_log if is_live else None
    _, trained = comparison.compare(study, baseline, methods, seeds, cfg.margin, with_controls, train_alone)
    for arm, records in [] if is_live else trained:
        train_and_log(arm, [record.seed for record in records])
    publish(study.store, focus=study.facts.key)
    refuse_divergence([record for _, records in trained for record in records])


def _refuse_unused_choices(config: Config, methods: dict[str, Config]) -> None:
    """`ranking=`, `pacing=` and the like say whose settings the command line gives. A method must use them."""
    refuse(config.given, dict.fromkeys(["hard_first", "updates", "role"], IN_THE_NAME))
    meant = [each for name, each in methods.items() if name.startswith("RANKING_") or "methods" in config.given]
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
    has_curriculum = method.cfg.ranking and not method.cfg.selection
    if group in ("algorithm", "pacing") and not has_curriculum:
        return False
    return method.choices[group] == option
