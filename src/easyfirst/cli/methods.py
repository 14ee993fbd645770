"""From a config to a Method."""

from dataclasses import replace

from easyfirst.checks import one_of
from easyfirst.cli.build import chosen, chosen_name, network, recipe
from easyfirst.cli.config import Config
from easyfirst.messages import InputError
from easyfirst.study.cleaning import Cleaning, Encoder
from easyfirst.study.method import Choice, Curriculum, Method, Pacing
from easyfirst.study.pruning import Pruning
from easyfirst.study.ranking import Ranking


def build_method(config: Config, of_study: Config) -> Method:
    """A method from a YAML file has that file's name. Any other is named after its parts."""
    _refuse_other_data(config, of_study)
    own_recipe = recipe(config)
    usual_recipe = own_recipe if of_study is config else recipe(of_study)
    built = Method.unnamed(usual_recipe, own_recipe, _choice(config), config.cfg.updates)
    if name := config.method_file:
        built = replace(built, name=name, role=built.role if built.choice else "candidate")
    if config.cfg.role is not None:
        built = replace(built, role=one_of(config.cfg.role, "role", ["baseline", "candidate", "control"]))  # type: ignore[arg-type]
    return replace(built, config=config.as_dict())


def build_ranking(config: Config) -> Ranking:
    teacher = network(config, "teacher") if config.cfg.teacher else None
    return Ranking.from_settings(
        chosen_name(config, "ranking"), config.values("ranking"), teacher, config.cfg.scorer.epochs
    )


def _choice(config: Config) -> Choice | None:
    cfg = config.cfg
    vanillas_updates = one_of(cfg.budget, "budget", ["epochs", "updates"]) == "updates"
    if cfg.clean:
        if cfg.ranking or cfg.selection or cfg.keep is not None:
            raise InputError("clean= chooses the rows by their audit. Remove ranking=, selection= and keep=.")
        encoder = Encoder(str(cfg.audit.encoder), cfg.audit.encoder_size) if cfg.audit.encoder else None
        return Cleaning(chosen(config, "clean"), encoder)
    if cfg.selection:
        ranking = build_ranking(config) if cfg.ranking else None
        return Pruning(chosen(config, "selection"), config.values("keep"), ranking, vanillas_updates)
    if cfg.keep is not None:
        raise InputError("keep= needs a way to choose the rows. Add ranking=aum selection=ccs, or selection=random.")
    if not cfg.ranking:
        return None
    pacing = Pacing.from_settings(chosen_name(config, "pacing"), config.values("pacing"))
    return Curriculum(build_ranking(config), chosen(config, "algorithm"), pacing, cfg.hard_first, vanillas_updates)


def _refuse_other_data(config: Config, of_study: Config) -> None:
    shared = ("data", "task", "metric", "higher_is_better", "noise", "devices", "rates", "store")
    for setting in shared if config is not of_study else ():
        if config.values(setting) != of_study.values(setting):
            raise InputError(
                f"The method {config.choices.get('method')} sets {setting}, which all of a study's methods share. "
                "Give it on the command line, or in an experiment's file."
            )
