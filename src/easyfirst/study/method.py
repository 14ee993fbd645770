"""A method: one row of the report. It is a recipe and some choices of rows, and it has a stated role."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from easyfirst.checks import whole_number
from easyfirst.component import Component
from easyfirst.digests import digest, joint_key
from easyfirst.messages import InputError
from easyfirst.results.listing import Role
from easyfirst.study.choices import Choice
from easyfirst.study.evidence import Pretrained
from easyfirst.study.names import MethodName
from easyfirst.study.ranking import Ranking
from easyfirst.training.recipe import Recipe


@dataclass(frozen=True)
class Method:
    """One way to train. `plan`, in plan.py, checks it against a study, and fills in `settings` and `planned_updates`.

    Attributes:
        role: A baseline is what the others are compared with. A candidate is on trial, and gets controls of its own.
        choices: Each chooses among the rows that those before it have left. With none, it trains on every row.
        updates: Trains for just this many updates, with the schedule fitted to them, whatever the recipe's epochs.
        config: The job's whole config, if any. Run records keep it for people to read, and nothing else uses it.
        settings: Those in which it departs from the study, as JSON values.
        planned_updates: None where only training will tell.
        rate: The learning rate that was chosen for it on validation rows. Its scorers keep the recipe's.
        other_folds: The same method, as it was planned for each of the study's `other_folds`.
    """

    name: str
    role: Role
    recipe: Recipe
    choices: tuple[Choice, ...] = ()
    updates: int | None = None
    pretrained: Pretrained = field(default_factory=Pretrained)
    config: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    planned_updates: int | None = None
    rate: float | None = None
    other_folds: tuple["Method", ...] = ()

    def __post_init__(self) -> None:
        if any(choice.is_open_ended for choice in self.choices[:-1]):
            raise InputError(f"{self.name} decides its own rows as it goes, so they cannot be paced. Remove ranking=.")
        if self.updates is not None:
            whole_number(self.updates, "updates")
            if self.is_open_ended:
                raise InputError(f"{self.name} decides its own updates as it goes. Remove updates=.")

    @classmethod
    def unnamed(
        cls, study_recipe: Recipe, recipe: Recipe, choices: Sequence[Choice] = (), updates: int | None = None
    ) -> Self:
        """One that takes its name and its role from its parts. The schedule is named where it is not the study's."""
        own, usual = (each.schedule.name if each.schedule else "constant" for each in (recipe, study_recipe))
        name = MethodName(schedule=None if own == usual else own, updates=updates)
        for choice in choices:
            name = choice.named(name)
        role: Role = "control"
        if name == MethodName():
            role = "baseline"
        elif not all(choice.is_blind for choice in choices) and not name.hard_first and not name.shuffled:
            role = "candidate"
        return cls(str(name), role, recipe, tuple(choices), updates)

    @property
    def key(self) -> str:
        """Tells it from the study's other methods."""
        return joint_key([digest(each.settings) for each in self.folds])

    @property
    def folds(self) -> list["Method"]:
        return [self, *self.other_folds]

    @property
    def rankings(self) -> list[Ranking]:
        """Those that its choices go by, with each ensemble taken apart."""
        return [single for choice in self.choices if choice.ranking for single in choice.ranking.singles]

    @property
    def parts(self) -> list[Component]:
        """All the functions that have a say in its rows."""
        ranking = [single.function for single in self.rankings if single.function]
        return [*ranking, *(part for choice in self.choices for part in choice.parts)]

    @property
    def is_paced(self) -> bool:
        return any(choice.is_paced for choice in self.choices)

    @property
    def is_open_ended(self) -> bool:
        return any(choice.is_open_ended for choice in self.choices)

    @property
    def training_recipe(self) -> Recipe:
        return self.recipe if self.rate is None else self.recipe.with_rate(self.rate)
