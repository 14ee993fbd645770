"""Building methods and rankings from the Python API's arguments."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from easyfirst.component import Component
from easyfirst.digests import digest
from easyfirst.messages import InputError
from easyfirst.study import catalogue
from easyfirst.study.cleaning import Cleaning, Encoder
from easyfirst.study.from_python import Builder, Training
from easyfirst.study.method import Choice, Curriculum, Method, Pacing
from easyfirst.study.names import DEFAULT_PACING, GRAMMAR, MethodName
from easyfirst.study.pruning import Pruning
from easyfirst.study.ranking import Ranking, ScoringModels
from easyfirst.study.study import Study

# The settings of each way to choose rows. A curriculum's have defaults.
CURRICULUM: dict[str, Any] = {"ranking": None, "algorithm": "gcl", "pacing": "sawtooth", "hard_first": False}
PRUNING = ("selection", "keep", "ranking")
CLEANING = ("clean", "encoder")


def named_method(build: Builder, study: Study, name: str) -> Method:
    """From a name such as "ecvst_pcl_cyclical"."""
    parts = MethodName.parse(name, catalogue.options)
    if parts is None:
        raise InputError(f"There is no method called {name!r}. {GRAMMAR}")
    recipe = study.recipe
    if parts.schedule:
        recipe = replace(recipe, schedule=build.optional(parts.schedule, "schedule"))
    choice: Choice | None = None
    if parts.clean:
        choice = _cleaning(build, parts.clean)
    elif parts.selection:
        choice = _pruning(build, study, parts.selection, parts.keep, parts.ranking)
    elif parts.ranking:
        settings = parts.algorithm or "pcl", parts.pacing or DEFAULT_PACING, parts.hard_first
        choice = _curriculum(build, study, parts.ranking, *settings)
    return Method.unnamed(study.recipe, recipe, choice, parts.updates)


def own_method(build: Builder, study: Study, training: Training, name: str, settings: Mapping[str, Any]) -> Method:
    """From the settings in which it departs from `training`: those that choose its rows, and any of Training's."""
    about_rows = {*CURRICULUM, *PRUNING, *CLEANING}
    own_training = training.changed({key: settings[key] for key in settings.keys() - about_rows}, sorted(about_rows))
    chosen = {key: settings[key] for key in settings.keys() & about_rows}
    return Method(name, "candidate", build.recipe(own_training), _choice(build, study, name, chosen))


def ranking_from(build: Builder, study: Study, ranking: Any) -> Ranking:
    """From a shipped ranking's name, a function, or an array with a difficulty for each row of `train`."""
    if isinstance(ranking, str):
        return Ranking.from_settings(ranking, catalogue.settings_of("ranking", ranking))
    if callable(ranking):
        function = build.component(ranking, "ranking")
        return Ranking(function.name, function, scorers=_scorers_for(function))
    difficulty = np.asarray(ranking.cpu() if isinstance(ranking, torch.Tensor) else ranking, np.float64)
    given_rows = int(np.sum(study.data.corpus.column("split") == 0))
    if difficulty.shape != (given_rows,):
        raise InputError(f"The difficulties have shape {difficulty.shape}, but train has {given_rows:,} rows.")
    own = difficulty[study.data.train]  # The validation rows were carved from the same rows.
    return Ranking("given", Component(partial(np.copy, own), name="given", fingerprint=digest(own)), is_given=True)


def _scorers_for(function: Component) -> ScoringModels | None:
    """A function that asks for `dynamics` gets the record that the shipped rankings read."""
    if function.takes("dynamics"):
        return Ranking.from_settings("aum", catalogue.settings_of("ranking", "aum")).scorers
    return ScoringModels() if function.takes("scorer") else None


def _choice(build: Builder, study: Study, name: str, settings: dict[str, Any]) -> Choice | None:
    if not settings:
        return None
    if "clean" in settings and settings.keys() <= set(CLEANING):
        return _cleaning(build, **settings)
    if "selection" in settings and settings.keys() <= set(PRUNING):
        return _pruning(build, study, **settings)
    if not settings.keys() <= CURRICULUM.keys():
        raise InputError(
            f"{name} has {', '.join(sorted(settings))}. Give it clean, with optionally encoder; or selection, with "
            "the keep and ranking that it needs; or ranking, with optionally algorithm, pacing and hard_first."
        )
    if settings.get("ranking") is None:
        raise InputError(f"{name} has a curriculum's settings, and no ranking. Add one, such as ranking='ecvst'.")
    return _curriculum(build, study, **(CURRICULUM | settings))


def _cleaning(build: Builder, clean: Any, encoder: Any = None) -> Cleaning:
    return Cleaning(build.component(clean, "clean"), None if encoder is None else Encoder(str(encoder)))


def _pruning(build: Builder, study: Study, selection: Any, keep: float | None = None, ranking: Any = None) -> Pruning:
    own_ranking = None if ranking is None else ranking_from(build, study, ranking)
    return Pruning(build.component(selection, "selection"), keep, own_ranking)


def _curriculum(
    build: Builder, study: Study, ranking: Any, algorithm: Any, pacing: Any, hard_first: bool
) -> Curriculum:
    if isinstance(pacing, str):
        paced = Pacing.from_settings(pacing, catalogue.settings_of("pacing", pacing))
    else:
        paced = Pacing(build.component(pacing, "pacing"))
    return Curriculum(ranking_from(build, study, ranking), build.component(algorithm, "algorithm"), paced, hard_first)
