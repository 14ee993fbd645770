"""A method: one row of the report. It is a recipe, perhaps with a choice of rows, and it has a stated role."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from easyfirst.checks import true_or_false, whole_number
from easyfirst.component import Component
from easyfirst.messages import InputError
from easyfirst.study.cleaning import Cleaning
from easyfirst.study.listing import Role
from easyfirst.study.names import MethodName
from easyfirst.study.pruning import Pruning
from easyfirst.study.ranking import Ranking
from easyfirst.training.recipe import Recipe


@dataclass(frozen=True)
class Pacing:
    """What share of the rows each epoch offers.

    Attributes:
        fraction: A function of (epoch, epochs).
        passes: Given vanilla's epochs, returns how many this pacing runs for. None runs for as many.
    """

    fraction: Component
    passes: Component | None = None

    @classmethod
    def from_settings(cls, name: str, settings: Mapping[str, Any]) -> Self:
        own = {key: value for key, value in settings.items() if key not in ("name", "passes")}
        passes = Component.from_settings(settings["passes"], "pacing.passes") if settings.get("passes") else None
        return cls(Component.from_settings(own, "pacing", name), passes)


@dataclass(frozen=True)
class Curriculum:
    """Which rows each epoch trains on.

    Attributes:
        hard_first: Reverses the ranking.
        vanillas_updates: Stretches the pacing until it takes as many updates as vanilla does.
    """

    ranking: Ranking
    algorithm: Component
    pacing: Pacing
    hard_first: bool = False
    vanillas_updates: bool = False

    def __post_init__(self) -> None:
        true_or_false(self.hard_first, "hard_first")
        if self.ranking.chooses_rows and self.vanillas_updates:
            raise InputError(f"ranking={self.ranking.name} decides its own updates as it goes. Use budget=epochs.")

    @property
    def is_open_ended(self) -> bool:
        """Whether its ranking takes the place of the pacing and the algorithm."""
        return self.ranking.chooses_rows

    @property
    def is_blind(self) -> bool:
        return self.ranking.blind

    @property
    def settings(self) -> dict[str, Any]:
        """As JSON values. Those of the ranking's function are not among them."""
        settings: dict[str, Any] = {"dynamic": self.ranking.dynamic.description} if self.ranking.dynamic else {}
        if self.is_open_ended:
            return settings
        pacing = self.pacing.fraction.description
        if self.pacing.passes:
            pacing = pacing | {"passes": self.pacing.passes.description}
        return settings | {
            "algorithm": self.algorithm.description,
            "pacing": pacing,
            "hard_first": self.hard_first,
            "budget": "updates" if self.vanillas_updates else "epochs",
        }

    @property
    def modules(self) -> list[str]:
        """Where its code is, but for that of the ranking's function."""
        paced = [] if self.is_open_ended else [self.algorithm, self.pacing.fraction, self.pacing.passes]
        return [module for each in [self.ranking.dynamic, *paced] if each is not None for module in each.modules]


Choice = Curriculum | Pruning | Cleaning  # The ways of choosing rows


@dataclass(frozen=True)
class Method:
    """One way to train.

    Attributes:
        role: A baseline is what the others are compared with. A candidate is on trial, and gets controls of its own.
        choice: Which rows it trains on. None is every row in every epoch.
        updates: Trains for just this many updates, with the schedule fitted to them, whatever the recipe's epochs.
        rate: The learning rate that was chosen for it on validation rows. Its scorers keep the recipe's.
        config: The job's whole config, if any. Run records keep it for people to read, and nothing else uses it.
    """

    name: str
    role: Role
    recipe: Recipe
    choice: Choice | None = None
    updates: int | None = None
    rate: float | None = None
    config: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.updates is not None:
            whole_number(self.updates, "updates")
            if self.is_open_ended:
                raise InputError(f"{self.name} decides its own updates as it goes. Remove updates=.")

    @classmethod
    def unnamed(
        cls, study_recipe: Recipe, recipe: Recipe, choice: Choice | None = None, updates: int | None = None
    ) -> Self:
        """A method that takes its name and its role from its parts. `recipe` differs at most in its schedule."""
        name = name_from_parts(study_recipe, recipe, choice, updates)
        role: Role = "control"
        if name == MethodName():
            role = "baseline"
        elif choice and not choice.is_blind and not name.hard_first:
            role = "candidate"
        return cls(str(name), role, recipe, choice, updates)

    @property
    def curriculum(self) -> Curriculum | None:
        return self.choice if isinstance(self.choice, Curriculum) else None

    @property
    def ranking(self) -> Ranking | None:
        return self.choice.ranking if self.choice else None

    @property
    def is_open_ended(self) -> bool:
        """Whether it decides each epoch's size as training goes."""
        return self.choice is not None and self.choice.is_open_ended

    @property
    def training_recipe(self) -> Recipe:
        return self.recipe if self.rate is None else self.recipe.with_rate(self.rate)

    def reversed(self) -> Self:
        """Its hard-first twin."""
        assert self.curriculum
        return replace(self, choice=replace(self.curriculum, hard_first=not self.curriculum.hard_first))


def name_from_parts(study_recipe: Recipe, recipe: Recipe, choice: Choice | None, updates: int | None) -> MethodName:
    """The schedule is named only where it is not the study's."""
    own_schedule, usual_schedule = (
        each.schedule.name if each.schedule else "constant" for each in (recipe, study_recipe)
    )
    name = MethodName(schedule=None if own_schedule == usual_schedule else own_schedule, updates=updates)
    if choice is None:
        return name
    if isinstance(choice, Cleaning):
        return replace(name, clean=choice.function.name)
    name = replace(name, ranking=choice.ranking.name if choice.ranking else None)
    if isinstance(choice, Pruning):
        return replace(name, selection=choice.selection.name, keep=choice.keep)
    if choice.is_open_ended:
        return name
    pacing = choice.pacing.fraction.name
    return replace(name, algorithm=choice.algorithm.name, pacing=pacing, hard_first=choice.hard_first)
