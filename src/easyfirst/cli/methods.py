"""From a config to a Method."""

from dataclasses import replace

from easyfirst.checks import one_of
from easyfirst.cli.build import chosen, chosen_name, network, recipe
from easyfirst.cli.config import Config
from easyfirst.messages import InputError
from easyfirst.study.method import Curriculum, Method, Pacing
from easyfirst.study.ranking import Ranking


def build_method(config: Config, of_study: Config) -> Method:
    """A method from a YAML file has that file's name. Any other is named after its parts."""
    _refuse_other_data(config, of_study)
    own_recipe = recipe(config)
    usual_recipe = own_recipe if of_study is config else recipe(of_study)
    built = Method.unnamed(usual_recipe, own_recipe, _curriculum(config), config.cfg.updates)
    if name := config.method_file:
        built = replace(built, name=name, role=built.role if built.curriculum else "candidate")
    if config.cfg.role is not None:
        built = replace(built, role=one_of(config.cfg.role, "role", ["baseline", "candidate", "control"]))  # type: ignore[arg-type]
    return replace(built, config=config.as_dict())


def build_ranking(config: Config) -> Ranking:
    teacher = network(config, "teacher") if config.cfg.teacher else None
    return Ranking.from_settings(
        chosen_name(config, "ranking"), config.values("ranking"), teacher, config.cfg.scorer.epochs
    )


def _curriculum(config: Config) -> Curriculum | None:
    cfg = config.cfg
    budget = one_of(cfg.budget, "budget", ["epochs", "updates"])
    if not cfg.ranking:
        return None
    pacing = Pacing.from_settings(chosen_name(config, "pacing"), config.values("pacing"))
    return Curriculum(build_ranking(config), chosen(config, "algorithm"), pacing, cfg.hard_first, budget == "updates")


def _refuse_other_data(config: Config, of_study: Config) -> None:
    for setting in ("data", "noise", "devices", "rates", "store") if config is not of_study else ():
        if config.values(setting) != of_study.values(setting):
            raise InputError(
                f"The method {config.choices.get('method')} sets {setting}, which all of a study's methods share. "
                "Give it on the command line, or in an experiment's file."
            )
