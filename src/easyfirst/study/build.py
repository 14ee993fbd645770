"""The one builder: from settings, as configs/train.yaml has them, to a study and its methods.

The commands and the Python API both come here. A part, such as the `pacing`, is a shipped one's name, the contents of a
YAML file, or a `Component`.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from easyfirst.checks import as_list, one_of, whole_number
from easyfirst.component import Component
from easyfirst.messages import InputError
from easyfirst.study import catalogue
from easyfirst.study.choices import Choice, Cleaning, Curriculum, Pruning
from easyfirst.study.evidence import Pretrained
from easyfirst.study.method import Method
from easyfirst.study.metric_choice import MetricChoice
from easyfirst.study.ranking import Ranking
from easyfirst.training.hardware import Machine, choose_device
from easyfirst.training.overrides import ignores_the_optimizer
from easyfirst.training.recipe import Network, Recipe

Settings = Mapping[str, Any]

CROSS_ENTROPY = "torch.nn.functional.cross_entropy"
PLAIN_IN_A_RECIPE = ("epochs", "batch_size", "average", "precision", "class_weights", "logit_adjustment")


def machine(settings: Settings) -> Machine:
    devices = whole_number(settings["devices"], "devices")
    flags = {name: settings[name] for name in ("cohort_size", "cuda_graph", "compile_rows", "workers")}
    return Machine(choose_device(settings["device"], devices), devices, **flags)


def metric(settings: Settings, sees_imbalance: bool = True) -> MetricChoice:
    """A name with a dot in it is a function of the user's own."""
    chosen = settings["metric"]
    if isinstance(chosen, str) and "." in chosen:
        chosen = {"_target_": chosen}
    if isinstance(chosen, dict):
        chosen = Component.from_settings(chosen, "metric")
    return MetricChoice(chosen, settings["higher_is_better"], sees_imbalance)


def recipe(settings: Settings) -> Recipe:
    callbacks = {
        name: component(own if isinstance(own, dict | Component) else {name: own}, f"callbacks.{name}")
        for name, own in _contents(settings["callbacks"], "callbacks").items()
        if own is not None
    }
    trainer = {
        flag: Component.from_settings(value, f"trainer.{flag}") if isinstance(value, dict) else value
        for flag, value in _contents(settings["trainer"], "trainer").items()
    }
    built = Recipe(
        model=network(settings["model"], "model"),
        optimizer=component(settings["optimizer"], "optimizer"),
        loss=_loss(settings["loss"]),
        trainer=trainer,
        callbacks=callbacks,
        schedule=_optional(settings["schedule"], "schedule"),
        augment=_optional(settings["augment"], "augment"),
        module=_optional(settings["module"], "module"),
        **{name: settings[name] for name in PLAIN_IN_A_RECIPE},
    )
    if settings.get("lr") is not None:
        return built.with_rate(settings["lr"])
    return replace(built, tunes_rate=settings["rates"] == "auto" and _leaves_the_rate_open(built, settings))


def rates(settings: Settings) -> list[float]:
    """Those that the user listed."""
    return [] if settings["rates"] == "auto" else as_list(settings["rates"])


def method(settings: Settings, study_recipe: Recipe, name: str | None = None) -> Method:
    """Without a name, it is named after its parts."""
    built = Method.unnamed(study_recipe, recipe(settings), _choices(settings), settings["updates"])
    if name is not None:
        built = replace(built, name=name, role=built.role if built.choices else "candidate")
    if settings["role"] is not None:
        built = replace(built, role=one_of(settings["role"], "role", ["baseline", "candidate", "control"]))  # type: ignore[arg-type]
    encoder, size = settings["audit"]["encoder"], settings["audit"]["encoder_size"]
    return replace(built, pretrained=Pretrained(str(encoder), size) if encoder else Pretrained())


def component(part: Any, group: str) -> Component:
    contents = _contents(part, group)
    return Component.from_settings(_without(contents, "name"), group, contents.get("name", ""))


def _leaves_the_rate_open(built: Recipe, settings: Settings) -> bool:
    """A shipped optimiser's rate is where tuning starts. Any other that is set is the user's own."""
    if ignores_the_optimizer(built.module) or not built.optimizer.takes("lr"):
        return False
    if "lr" not in built.optimizer.settings:
        return isinstance(built.optimizer.parameters["lr"].default, float)
    return isinstance(settings["optimizer"], str) or bool(settings.get("has_shipped_rate"))


def _choices(settings: Settings) -> list[Choice]:
    """Clean, then prune, then pace. After a selection, a ranking paces the rows only if `is_paced` says so."""
    cleaning, selection = _optional(settings["clean"], "clean"), _optional(settings["selection"], "selection")
    ranking = _ranking(settings)
    is_paced = selection is None or settings.get("is_paced")
    vanillas_updates = one_of(settings["budget"], "budget", ["epochs", "updates"]) == "updates"
    choices: list[Choice] = []
    if cleaning:
        choices.append(Cleaning(function=cleaning))
    if selection:
        own_ranking = None if is_paced and not selection.takes("difficulty") else ranking
        share = settings["keep"]
        choices.append(
            Pruning(selection=selection, share=share, ranking=own_ranking, vanillas_updates=vanillas_updates)
        )
    elif settings["keep"] is not None:
        raise InputError("keep= needs a way to choose the rows. Add ranking=aum selection=ccs, or selection=random.")
    if ranking and is_paced:
        pacing = _contents(settings["pacing"], "pacing")
        curriculum = Curriculum(
            ranking=ranking,
            algorithm=component(settings["algorithm"], "algorithm"),
            pacing=component(_without(pacing, "passes"), "pacing"),
            passes=_optional(pacing.get("passes"), "pacing.passes"),
            hard_first=settings["hard_first"],
            shuffled=settings["shuffled"],
            vanillas_updates=vanillas_updates,
        )
        choices.append(curriculum)
    return choices


def _ranking(settings: Settings) -> Ranking | None:
    if isinstance(settings["ranking"], Ranking):
        return settings["ranking"]
    contents = _contents(settings["ranking"], "ranking")
    if not contents:
        return None
    teacher = network(settings["teacher"], "teacher") if _contents(settings["teacher"], "teacher") else None
    return Ranking.from_settings(contents["name"], contents, teacher, settings["scorer"]["epochs"])


def network(part: Any, group: str) -> Network:
    contents = _contents(part, group)
    own = {name: contents[name] for name in ("clip", "lr_scale", "gets_facts") if name in contents}
    build = component(_without(contents, "encoder", *own), group)
    return Network(build, _optional(contents.get("encoder"), f"{group}.encoder"), **own)


def _loss(part: Any) -> Component | None:
    contents = _contents(part, "loss")
    if contents.get("label_smoothing") == 0:  # So that a loss of the user's own need not take it
        del contents["label_smoothing"]
    if not isinstance(smoothing := contents.get("label_smoothing", 0), int | float) or not 0 <= smoothing <= 1:
        raise InputError(f"loss.label_smoothing={smoothing} must be a number from 0 to 1.")
    if _without(contents, "name") in ({}, {"_target_": None}):
        return None
    if contents.get("_target_", "") is None:  # Such settings as label smoothing are the cross-entropy's.
        contents["_target_"] = CROSS_ENTROPY
    return component(contents, "loss")


def _optional(part: Any, group: str) -> Component | None:
    return component(part, group) if _contents(part, group) else None


def _contents(part: Any, group: str) -> dict[str, Any]:
    """A part as a YAML file has it, and its name. It is empty for a choice such as `augment=none`."""
    if isinstance(part, Component):
        return {"_target_": part, "name": part.name}
    if isinstance(part, str):
        contents = catalogue.settings_of(group, part)
        return contents | {"name": part} if contents else {}
    return dict(part or {})


def _without(contents: Settings, *names: str) -> dict[str, Any]:
    return {name: value for name, value in contents.items() if name not in names}
