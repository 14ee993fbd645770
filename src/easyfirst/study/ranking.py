"""A ranking: what gives each training row its difficulty. scoring.py computes it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from easyfirst.checks import one_of, positive_number, true_or_false, whole_number
from easyfirst.component import Component
from easyfirst.messages import InputError
from easyfirst.study import catalogue
from easyfirst.training.recipe import Network

ABOUT_SCORERS = ["network", "scorer_share", "recorded"]


@dataclass(frozen=True)
class ScoringModels:
    """The models that a ranking trains.

    Attributes:
        teacher: Their network. None is the method's own.
        epochs: How long each trains. None is `share` of vanilla's epochs.
        recorded: How many models a record of training dynamics follows.
    """

    teacher: Network | None = None
    epochs: int | None = None
    share: float = 1.0
    recorded: int | None = None

    def __post_init__(self) -> None:
        positive_number(self.share, "ranking.scorer_share")
        if self.epochs is not None:
            whole_number(self.epochs, "scorer.epochs")
        if self.recorded is not None:
            whole_number(self.recorded, "ranking.recorded")

    @classmethod
    def for_a_record(cls) -> Self:
        """Those behind the record of training that the shipped rankings read."""
        settings = catalogue.settings_of("ranking", "aum")
        return cls(share=settings["scorer_share"], recorded=settings["recorded"])


@dataclass(frozen=True)
class Ranking:
    """A function with its settings, or an ensemble of `parts`.

    Attributes:
        by_rank: Whether PCL weighs the rows by their rank, and not by 1 / difficulty.
        dynamic: A rule that revises the difficulties before each epoch.
        chooses_rows: Whether that rule takes the place of the pacing and the algorithm.
        blind: Whether it knows nothing about the rows, which makes any method that uses it a control.
        needs_classes: Whether it has no meaning for regression.
        is_given: Whether the user brought the difficulties themselves, so that nothing is scored.
    """

    name: str
    function: Component | None = None
    parts: tuple["Ranking", ...] = ()
    scorers: ScoringModels | None = None
    by_rank: bool = False
    dynamic: Component | None = None
    chooses_rows: bool = False
    blind: bool = False
    needs_classes: bool = False
    is_given: bool = False

    @classmethod
    def from_settings(
        cls, name: str, settings: Mapping[str, Any], teacher: Network | None = None, scorer_epochs: int | None = None
    ) -> Self:
        """From the contents of a ranking's YAML file. The keys that are taken out here never reach its function."""
        settings = {key: value for key, value in settings.items() if key != "name"}
        if "parts" in settings:
            parts = [
                cls.from_settings(part, own, teacher, scorer_epochs) for part, own in settings.pop("parts").items()
            ]
            for part in parts:
                part.require_fixed()
            if settings:
                example = f"ranking.parts.{parts[0].name}.{min(settings)}"
                raise InputError(f"Nothing reads ranking.{min(settings)}. An ensemble's settings are like {example}.")
            return cls(name, parts=tuple(parts))

        flags: dict[str, Any] = {
            flag: true_or_false(settings.pop(flag, False), f"ranking.{flag}")
            for flag in ("by_rank", "chooses_rows", "blind", "needs_classes")
        }
        if "dynamic" in settings:
            flags["dynamic"] = Component.from_settings(settings.pop("dynamic"), "ranking.dynamic")
            flags["blind"] = False  # It may start from a blind ranking, but it goes on to ask the model.
        about_scorers = {key: settings.pop(key) for key in ABOUT_SCORERS if key in settings}
        function = Component.from_settings(settings, "ranking", name)
        asks_for_models = about_scorers or function.takes("scorer") or function.takes("dynamics")
        if asks_for_models and not settings.get("path"):  # Answers from a file need no scorer.
            flags["scorers"] = _scoring_models(function, about_scorers, teacher, scorer_epochs)
        return cls(name, function, **flags)

    @property
    def singles(self) -> list["Ranking"]:
        """Its parts, or itself."""
        return [single for part in self.parts for single in part.singles] or [self]

    @property
    def depends_on_seed(self) -> bool:
        return any(single.function and single.function.takes("seeds") for single in self.singles)

    @property
    def reads_a_file(self) -> bool:
        return bool(self.function and self.function.settings.get("path"))

    def require_fixed(self) -> None:
        if self.dynamic:
            raise InputError(
                f"ranking={self.name} changes during training, so it has no difficulties to export or to join with "
                "others. Train with it alone, or choose a fixed ranking."
            )


def _scoring_models(
    function: Component, settings: Mapping[str, Any], teacher: Network | None, epochs: int | None
) -> ScoringModels:
    uses_teacher = one_of(settings.get("network", "model"), "ranking.network", ["model", "teacher"]) == "teacher"
    if uses_teacher and teacher is None:
        raise InputError(
            f"ranking={function.name} needs a teacher, and this data set has none. "
            "Choose one with teacher=NAME, or use a self-taught ranking: st, est, cvst or ecvst."
        )
    usual = ScoringModels.for_a_record() if function.takes("dynamics") else ScoringModels()
    share, recorded = settings.get("scorer_share", usual.share), settings.get("recorded", usual.recorded)
    return ScoringModels(teacher if uses_teacher else None, epochs, share, recorded)
