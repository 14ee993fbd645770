"""Which methods `compare` tries: those that the user asks about, or else the usual ones."""

from collections.abc import Collection
from typing import Any

from easyfirst.cli.build import chosen
from easyfirst.cli.config import Config
from easyfirst.cli.overrides import is_within
from easyfirst.messages import InputError, say
from easyfirst.study.arm import Arm
from easyfirst.study.cleaning import TrainingAudit
from easyfirst.study.method import Method
from easyfirst.study.names import MethodName
from easyfirst.study.pruning import checked_share
from easyfirst.study.study import Study

ABOUT_CURRICULA = ("ranking", "algorithm", "pacing", "teacher", "experiment")
WORTH_CLEANING = 0.02  # The least share of flagged labels at which cleaning is tried unasked


def asked_methods(config: Config) -> list[str] | None:
    """The names in `methods=`, and those that settings such as `keep=`, `clean=` and `ranking=` stand for. Or None."""
    cfg = config.cfg
    names = [str(name) for name in _as_list(config.values("methods"))]
    shares = [checked_share(share) for share in _as_list(config.values("keep"))]
    if shares and not cfg.selection:
        raise InputError("selection=none leaves keep= no way to choose the rows. Use ccs, hardest or random.")
    names += [_pruned(config, share) for share in shares]
    if cfg.selection and "selection" in config.given and not shares and not names:
        names.append(_pruned(config, None))
    if cfg.clean:
        names.append(config.choices["clean"])
    if names or cfg.methods is not None:
        return names
    if _gives_any(config, ABOUT_CURRICULA):
        return _as_list(config.values("usual")["curricula"])
    return usual_methods(config) if _gives_any(config, ["audit"]) else None


def usual_methods(config: Config) -> list[str]:
    return _as_list(config.values("usual")["methods"])


def suits_the_study(study: Study, method: Method) -> bool:
    """For a method that the user did not ask for. One that has no use here is left out, with a word of why."""
    _ = study.facts  # What is wrong with the study itself is no fault of the method's.
    try:
        reason = _why_leave_out(Arm(study, method))
    except InputError as error:
        say(f"{method.name} is left out. {error}")
        return False
    if reason:
        say(f"{method.name} is left out, since {reason}. methods=[{method.name}] tries it all the same.")
    return reason is None


def _why_leave_out(arm: Arm) -> str | None:
    audit = arm.scoring if isinstance(arm.scoring, TrainingAudit) else None
    if audit and arm.study.data.corpus.images is not None:
        return "an audit of pictures costs as much as four runs"
    _ = arm.length  # It raises an InputError for a method that cannot train.
    if audit and audit.share_flagged < WORTH_CLEANING:
        return f"the audit flags only {audit.share_flagged:.1%} of the training labels (others may still be wrong)"
    return None


def _pruned(config: Config, share: float | None) -> str:
    """The name of the job's selection at this share, with a ranking if it reads one."""
    ranking = None
    if chosen(config, "selection").takes("difficulty"):
        ranking = "RANKING" if _gives_any(config, ["ranking"]) else config.cfg.usual.pruning_ranking
    return str(MethodName(ranking=ranking, selection=config.choices["selection"], keep=share))


def _gives_any(config: Config, settings: Collection[str]) -> bool:
    return any(is_within(setting, settings) for setting in config.given)


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
