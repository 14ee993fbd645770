"""The ways of choosing rows. Each keeps one protocol, `Choice`, so a method can take several, one after another."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from easyfirst.checks import true_or_false
from easyfirst.component import Component
from easyfirst.curriculum import cleaning
from easyfirst.curriculum.cleaning import Cleaned, drop_at_random
from easyfirst.curriculum.dynamic import Revision, Rule, Standing
from easyfirst.curriculum.epochs import EpochSampler
from easyfirst.curriculum.errors import SettingError
from easyfirst.curriculum.pruning import kept_count
from easyfirst.curriculum.sampler import CurriculumSampler
from easyfirst.curriculum.shuffling import ShuffledSampler
from easyfirst.curriculum.steps import USUAL_ROUNDS, StepSampler
from easyfirst.messages import InputError
from easyfirst.store import code
from easyfirst.store.code import Code
from easyfirst.study import catalogue
from easyfirst.study.arrays import as_array
from easyfirst.study.evidence import ABOUT_EACH_ROW, Evidence, ask_for, call_part
from easyfirst.study.names import MethodName
from easyfirst.study.ranking import Ranking
from easyfirst.study.scoring import Scoring
from easyfirst.study.training_set import TrainingSet
from easyfirst.training.soft_labels import require_soft_labels
from easyfirst.training.weighing import WeighingSampler, require_row_weights

FEWEST_EPOCHS = 3  # A shorter run has too few epochs to pace by, and is paced by step.
FEW_ROWS = 0.1  # A cleaning that keeps a smaller share repeats them, or its many tiny epochs would each be evaluated.
CLEANINGS_CONTROLS: dict[Any, dict[str, str]] = {  # Any other cleaning's drops as many rows as it changes.
    cleaning.drop_flagged: {"random": "drop_at_random"},
    cleaning.soften_flagged: {"random": "drop_at_random"},
    cleaning.relabel: {"corrected": "correct_reviewed", "reviewed": "reviewed_only"},
    **{plain: {} for plain in (cleaning.correct_reviewed, cleaning.reviewed_only)},
    **{of_votes: {} for of_votes in (cleaning.soft_votes, cleaning.consensus)},
}


@dataclass(frozen=True, kw_only=True)
class Choice:
    """Every row, in every epoch. A subclass changes which rows it `keep`s, or the `sampler` that draws from them.

    Attributes:
        vanillas_updates: Whether it trains for as many updates as vanilla takes, and not for as many epochs.
    """

    ranking: Ranking | None = None
    vanillas_updates: bool = False

    is_paced = False  # Whether the rows on offer change as training goes on
    shuffled = False  # Whether all that its sampler draws, in the whole run, is put in a random order

    @property
    def controls_wait(self) -> bool:
        """Whether seeds="auto" trains its controls only once it is shown to help."""
        return True

    @property
    def parts(self) -> list[Component]:
        """Its functions, but for the ranking's."""
        return []

    @property
    def is_blind(self) -> bool:
        """Whether it knows nothing about the rows, which makes its method a control."""
        return (self.ranking is None or self.ranking.blind) and not ask_for(self.parts, "losses", *ABOUT_EACH_ROW)

    @property
    def is_open_ended(self) -> bool:
        """Whether it decides each epoch's size as training goes."""
        return False

    def prepare(self, sets: Sequence[TrainingSet]) -> list[TrainingSet]:
        """Score the rows, for all the seeds at once."""
        if self.ranking is None:
            return list(sets)
        entries = Scoring(sets[0].evidence, self.ranking).difficulties([rows.scoring_seed for rows in sets])
        return [replace(rows, ranked_by=entry) for rows, entry in zip(sets, entries, strict=True)]

    def keep(self, rows: TrainingSet) -> TrainingSet:
        return rows

    def rehearse(self, rows: TrainingSet) -> TrainingSet:
        """As many rows as `keep` will leave, so far as that is known before any scoring."""
        return rows

    def sampler(self, rows: TrainingSet, epochs: float) -> EpochSampler:
        """Only a method's last choice is asked for one."""
        return EpochSampler(len(rows), rows.seed, epochs=math.ceil(epochs))

    def controls(self) -> dict[str, "Choice"]:
        """What stands in its place to show whether its own idea deserves the credit, by a word for that."""
        return {}

    def reversed(self) -> Self:
        """Its hard-first twin, if it has one."""
        return self

    def named(self, name: MethodName) -> MethodName:
        """With its own parts' names filled in."""
        return replace(name, ranking=self.ranking.name) if self.ranking else name

    def describe(self, evidence: Evidence) -> dict[str, Any]:
        """JSON values that change when its meaning does."""
        ranking = {"ranking": Scoring(evidence, self.ranking).settings()} if self.ranking else {}
        return ranking | evidence.settings(self.parts)

    def code(self, evidence: Evidence) -> Code:
        found = code.own_files([__name__, TrainingSet.__module__]) | evidence.code(self.parts)
        return found | (Scoring(evidence, self.ranking).code() if self.ranking else {})

    @property
    def _budget(self) -> str:
        return "updates" if self.vanillas_updates else "epochs"


@dataclass(frozen=True, kw_only=True)
class Cleaning(Choice):
    """Drops or relabels some rows. curriculum/cleaning.py says what the function returns.

    Attributes:
        at_random: Makes it its own control, which drops as many random rows as the function drops or relabels, and
            deals any weights out at random.
    """

    function: Component
    at_random: bool = False
    vanillas_updates: bool = True  # Dropping rows does not shorten the run, so only the cleaning is on trial.

    @property
    def controls_wait(self) -> bool:
        """Those of `relabel` are other uses of the reviews, which may win where it loses."""
        return self.function.target is not cleaning.relabel

    @property
    def parts(self) -> list[Component]:
        return [self.function]

    @property
    def is_blind(self) -> bool:
        return self.at_random or self.function.target is drop_at_random

    def keep(self, rows: TrainingSet) -> TrainingSet:
        study, cleaned = rows.evidence.study, self._cleaned(rows)
        new_labels = cleaned.likeliest_labels
        if cleaned.weights is not None:
            require_row_weights(rows.evidence.recipe)
            rows = replace(rows, weights=rows.rng().permutation(cleaned.weights) if self.at_random else cleaned.weights)
        if self.at_random:
            is_changed = ~np.isin(np.arange(len(rows)), cleaned.rows)
            if new_labels is not None:
                is_changed |= new_labels != rows.strata
            if (~is_changed).sum() < 2:
                raise InputError(f"clean={self.function.name} changes every label, which leaves its control no rows.")
            return rows.only(drop_at_random(is_changed, rows.rng()).rows)
        if cleaned.soft_labels is not None:
            require_soft_labels(study.setup(rows.evidence.recipe))
            rows = replace(rows, labels=new_labels, targets=np.asarray(cleaned.soft_labels, np.float32))
        elif new_labels is not None:
            rows = replace(rows, labels=new_labels, targets=study.task.targets(new_labels))
        are_few = len(cleaned.rows) < FEW_ROWS * len(rows)
        return rows.only(np.resize(cleaned.rows, len(rows)) if are_few else cleaned.rows)

    def controls(self) -> dict[str, Choice]:
        if self.function.target not in CLEANINGS_CONTROLS:
            return {"random": replace(self, at_random=True)}
        names = CLEANINGS_CONTROLS[self.function.target]
        return {word: Cleaning(function=catalogue.component("clean", name)) for word, name in names.items()}

    def named(self, name: MethodName) -> MethodName:
        return replace(name, clean=self.function.name)

    def describe(self, evidence: Evidence) -> dict[str, Any]:
        if not (task := evidence.study.task).has_one_class:
            raise InputError(f"Cleaning needs one class for each row, and this task is {task.name}.")
        own = {"clean": self.function.description} | ({"at_random": True} if self.at_random else {})
        return super().describe(evidence) | own

    def code(self, evidence: Evidence) -> Code:
        return super().code(evidence) | code.reach([WeighingSampler.__module__])

    def _cleaned(self, rows: TrainingSet) -> Cleaned:
        cleaned = call_part(self.function, "clean", rows.facts(rng=rows.rng()), rows.seed)
        if not isinstance(cleaned, Cleaned):
            raise InputError(f"clean={self.function.name} must return a `Cleaned`, from easyfirst.curriculum.cleaning.")
        cleaned = Cleaned(*(None if part is None else as_array(part) for part in cleaned))  # type: ignore[arg-type]
        if fault := cleaned.fault(len(rows), rows.evidence.study.task.output_size):
            raise InputError(f"clean={self.function.name} must return a `Cleaned` {fault}.")
        return cleaned


@dataclass(frozen=True, kw_only=True)
class Pruning(Choice):
    """Trains on some of the rows. curriculum/pruning.py says what a selection gets, and what it returns.

    Attributes:
        share: Of the rows, to keep. None for a selection that chooses anew in each epoch.
    """

    selection: Component
    share: float | None = None

    def __post_init__(self) -> None:
        name = self.selection.name
        if self.is_open_ended and (self.share is not None or self.vanillas_updates):
            raise InputError(f"selection={name} decides its own rows and updates as it goes. Remove keep= and budget=.")
        if not self.is_open_ended:
            checked_share(self.share)
        if self.selection.takes("difficulty") and self.ranking is None:
            raise InputError(f"selection={name} goes by the rows' difficulties. Add a ranking, such as ranking=aum.")
        if self.ranking and not self.selection.takes("difficulty"):
            raise InputError(
                f"selection={name} reads no difficulties. Remove ranking={self.ranking.name}; or, to pace the kept "
                "rows by it, add algorithm= or pacing=."
            )
        if self.ranking:
            self.ranking.require_fixed()

    @property
    def controls_wait(self) -> bool:
        """It asks whether its share is enough, which random rows may show as well."""
        return False

    @property
    def parts(self) -> list[Component]:
        return [self.selection]

    @property
    def is_blind(self) -> bool:
        """A selection of the user's that takes no ranking has an idea of its own."""
        return super().is_blind and (self.ranking is not None or not self.selection.is_users)

    @property
    def is_open_ended(self) -> bool:
        return self.selection.takes("losses")

    def keep(self, rows: TrainingSet) -> TrainingSet:
        if self.share is None:
            return rows
        count = kept_count(rows.strata, self.share)
        if count < 2:
            raise InputError(f"keep={self.share} leaves one of the {len(rows):,} training rows. Keep more.")
        values = {"difficulty": rows.difficulty, "labels": rows.strata, "count": count, "keep": self.share}
        chosen = as_array(call_part(self.selection, "selection", rows.facts(rng=rows.rng(), **values), rows.seed))
        kept = np.intersect1d(chosen, np.arange(len(rows))).astype(int)
        if chosen.shape != (count,) or len(kept) != count:
            raise InputError(f"selection={self.selection.name} must return the numbers of {count:,} different rows.")
        return rows.only(kept)

    def rehearse(self, rows: TrainingSet) -> TrainingSet:
        return rows if self.is_open_ended else self.controls()["random"].keep(rows)

    def sampler(self, rows: TrainingSet, epochs: float) -> EpochSampler:
        if not self.is_open_ended:
            return super().sampler(rows, epochs)
        require_row_weights(rows.evidence.recipe)
        selection = replace(self.selection, settings=rows.bound(self.selection).keywords)
        return WeighingSampler(len(rows), partial(_weights, selection), rows.seed, math.ceil(epochs))

    def controls(self) -> dict[str, Choice]:
        at_random = catalogue.component("selection", "random")
        return {} if self.is_open_ended else {"random": replace(self, selection=at_random, ranking=None)}

    def named(self, name: MethodName) -> MethodName:
        return replace(super().named(name), selection=self.selection.name, keep=self.share)

    def describe(self, evidence: Evidence) -> dict[str, Any]:
        settings = super().describe(evidence) | {"selection": self.selection.description}
        return settings if self.is_open_ended else settings | {"keep": self.share, "budget": self._budget}

    def code(self, evidence: Evidence) -> Code:
        return super().code(evidence) | code.reach([kept_count.__module__, WeighingSampler.__module__])


@dataclass(frozen=True, kw_only=True)
class Curriculum(Choice):
    """Offers other rows in each epoch, by their difficulty.

    Attributes:
        pacing: Given (epoch, epochs), returns the share of the rows to offer.
        passes: Given vanilla's epochs, returns how many this pacing runs for. None runs for as many.
        hard_first: Reverses the ranking.
        shuffled: Makes it its own control, which draws the very same rows in a random order.
    """

    ranking: Ranking
    algorithm: Component
    pacing: Component
    passes: Component | None = None
    hard_first: bool = False
    shuffled: bool = False

    is_paced = True

    def __post_init__(self) -> None:
        true_or_false(self.hard_first, "hard_first")
        if true_or_false(self.shuffled, "shuffled") and self.ranking.dynamic:
            raise InputError(
                f"ranking={self.ranking.name} draws its rows as the model learns, so they cannot be shuffled ahead. "
                "Choose a fixed ranking."
            )
        if self.is_open_ended and self.vanillas_updates:
            raise InputError(f"ranking={self.ranking.name} decides its own updates as it goes. Use budget=epochs.")

    @property
    def parts(self) -> list[Component]:
        paced = [] if self.is_open_ended else [self.algorithm, self.pacing, self.passes]
        return [part for part in [self.ranking.dynamic, *paced] if part is not None]

    @property
    def is_open_ended(self) -> bool:
        """Its ranking then takes the place of the pacing and the algorithm."""
        return self.ranking.chooses_rows

    def sampler(self, rows: TrainingSet, epochs: float) -> EpochSampler:
        """A ranking that is revised between epochs needs whole ones, however few."""
        ranking, whole_epochs = self.ranking, math.ceil(epochs)
        settings: dict[str, Any] = {"seed": rows.seed, "hard_first": self.hard_first, "by_rank": ranking.by_rank}
        settings |= {"algorithm": rows.bound(self.algorithm, "labels"), "pacing": rows.bound(self.pacing)}
        sampler: StepSampler | CurriculumSampler
        try:
            passes = self.passes(whole_epochs) if self.passes and not self.is_open_ended else None
            if epochs < FEWEST_EPOCHS and not ranking.dynamic:
                rounds = passes or USUAL_ROUNDS  # A round for each pass keeps a cycle whole.
                settings |= {"epochs": whole_epochs, "rounds": rounds, "paced_epochs": epochs}
                sampler = StepSampler(rows.difficulty, rows.strata, **settings)
            else:
                rounds = passes or whole_epochs
                if ranking.dynamic:
                    settings["dynamic"] = partial(_checked_revision, rows.bound(ranking.dynamic), ranking.chooses_rows)
                sampler = CurriculumSampler(rows.difficulty, rows.strata, **settings, epochs=rounds)
            for number in range(rounds):  # So that a bad pacing fails before anything trains
                sampler.fraction(number, rounds)
        except (ValueError, TypeError, ZeroDivisionError) as error:
            raise InputError(f"pacing={self.pacing.name} does not work with these settings. {error}") from error
        return sampler

    def controls(self) -> dict[str, Choice]:
        if self.is_open_ended:
            return {}
        uniform = Ranking.from_settings("uniform", catalogue.settings_of("ranking", "uniform"))
        pcl = catalogue.component("algorithm", "pcl")
        found: dict[str, Choice] = {"uniform": replace(self, ranking=uniform, algorithm=pcl, hard_first=False)}
        if not self.ranking.dynamic and not self.shuffled:
            found["shuffled"] = replace(self, shuffled=True)
        return found

    def reversed(self) -> Self:
        return self if self.is_open_ended else replace(self, hard_first=not self.hard_first)

    def named(self, name: MethodName) -> MethodName:
        name = super().named(name)
        if self.is_open_ended:
            return name
        name = replace(name, algorithm=self.algorithm.name, pacing=self.pacing.name)
        return replace(name, hard_first=self.hard_first, shuffled=self.shuffled)

    def describe(self, evidence: Evidence) -> dict[str, Any]:
        settings = super().describe(evidence)
        if self.ranking.dynamic:
            settings["dynamic"] = self.ranking.dynamic.description
        if self.is_open_ended:
            return settings
        pacing = self.pacing.description | ({"passes": self.passes.description} if self.passes else {})
        own = {"algorithm": self.algorithm.description, "pacing": pacing, "hard_first": self.hard_first}
        return settings | own | {"budget": self._budget} | ({"shuffled": True} if self.shuffled else {})

    def code(self, evidence: Evidence) -> Code:
        samplers = [CurriculumSampler, StepSampler, *([ShuffledSampler] if self.shuffled else [])]
        return super().code(evidence) | code.reach(sampler.__module__ for sampler in samplers)


def checked_share(keep: Any) -> float:
    if not isinstance(keep, float) or not 0 < keep < 1:
        given = "null" if keep is None else keep
        raise InputError(f"keep={given} must be a share of the training rows, between 0 and 1, such as keep=0.5.")
    return keep


def _weights(selection: Component, losses: np.ndarray, epoch: int, epochs: int, rng: np.random.Generator) -> np.ndarray:
    facts: Mapping[str, Any] = {
        "losses": losses.copy,
        "epoch": lambda: epoch,
        "epochs": lambda: epochs,
        "rng": lambda: rng,
    }
    weights = np.asarray(selection.bound(facts)(), np.float64)
    if weights.shape != losses.shape or not (weights >= 0).all() or not weights.any():
        raise InputError(f"selection={selection.name} must return a weight of 0 or more for each row, and not all 0.")
    return weights


def _checked_revision(rule: Rule, chooses_rows: bool, now: Standing) -> Revision:
    """The run's length and its key depend on whether the rule chooses the rows, so it must keep its YAML's word."""
    revision = rule(now)
    if isinstance(revision, Revision) and (revision.rows is not None) != chooses_rows:
        raise SettingError("A dynamic ranking returns rows always, with `chooses_rows: true` in its YAML, or never.")
    return revision
