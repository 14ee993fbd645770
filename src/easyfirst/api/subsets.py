"""What `compare_runs` tries when it is asked which rows to train on: subsets, and as many random rows."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import Any

import numpy as np

from easyfirst.api.arguments import component_of
from easyfirst.checks import as_list, one_of, whole_number
from easyfirst.component import Component
from easyfirst.curriculum import inputs
from easyfirst.curriculum.epochs import DRAW
from easyfirst.curriculum.pruning import at_random, hardest, kept_count
from easyfirst.curriculum.stream import SubsetStream
from easyfirst.digests import digest
from easyfirst.messages import InputError
from easyfirst.study import catalogue
from easyfirst.study.arrays import shared_index
from easyfirst.study.choices import checked_share
from easyfirst.study.evidence import call_part
from easyfirst.study.names import MethodName

SELECTIONS = ("ccs", "hardest", "random")
SUPPLIED = {"_target_": "functools.partial"}  # How a listing describes an array of the user's


class Subsets:
    """A `Question` for runs.py. `compare_runs` explains the arguments."""

    def __init__(
        self, difficulty: Any, labels: Any, train_rows: Any, epochs: float, keep: Any, selection: Any, methods: Any
    ) -> None:
        if methods is not None and not (isinstance(methods, Mapping) and methods):
            raise InputError('methods= must be a dict from names to the rows to train on, such as {"mine": [0, 2, 5]}.')
        own = {name: np.asarray(rows) for name, rows in (methods or {}).items()}
        masks = {f"methods[{name!r}]": rows for name, rows in (methods or {}).items() if own[name].dtype == bool}
        shared_index(difficulty=difficulty, labels=labels, **masks)
        self.difficulty = None if difficulty is None else inputs.read_difficulty(difficulty)
        self.rows, self.epochs = _count_rows(self.difficulty, labels, train_rows, own), epochs
        self.has_labels = labels is not None
        self.strata = np.zeros(self.rows, int)
        if self.has_labels:
            difficulties = np.ones(self.rows) if self.difficulty is None else self.difficulty
            self.strata = inputs.strata_of(inputs.read_labels(labels, difficulties))

        self.controls: dict[str, list[str]] = {}
        self.settings: dict[str, dict[str, Any]] = {}
        self.functions: list[Component] = []  # A selection counts by the rows that it returns.
        self._masks: dict[str, Callable[[int], np.ndarray]] = {}  # By method: given a seed, the rows that it keeps
        if keep is not None:
            for share in as_list(keep) or [keep]:
                self._add_selection(_selection(selection), checked_share(share))
        for name, rows in own.items():
            self._add_own(name, _mask(rows, self.rows, f"methods[{name!r}]"))

    def stream(self, method: str, seed: int) -> SubsetStream:
        return SubsetStream(self._masks[method](seed), seed, self.epochs)

    def contents(self, method: str, seed: int) -> list[Any]:
        return [self._masks[method](seed)]

    def notes(self, seed: int) -> Iterator[str]:
        yield (
            "Every stream is as long as vanilla's, so every method takes as many updates, and a subset repeats its "
            "rows. This tests the rows alone: it does not show that a shorter run would do."
        )
        if self.epochs < 1:
            yield f"Vanilla itself draws only {self.epochs:.0%} of the rows. A longer run may need a larger share."

    def _add_selection(self, selection: Component, keep: float) -> None:
        count = kept_count(self.strata, keep)
        if not 2 <= count < self.rows:
            raise InputError(f"keep={keep} leaves {count:,} of the {self.rows:,} rows. Keep 2 or more, and drop some.")
        share = keep if count == round(keep * self.rows) else self._share(count)  # Each class keeps a row.
        control = self._add_random(share)
        if selection.target is at_random:
            self.controls[control] = []
            return
        if selection.takes("difficulty") and self.difficulty is None:
            raise InputError(f"selection={selection.name} goes by the rows' difficulties. Give difficulty= too.")
        name = str(MethodName(selection=selection.name, keep=share))
        self._add(name, partial(self._select, selection, keep), self._describe(selection), share)
        if selection.takes("difficulty"):
            self.settings[name]["ranking"] = SUPPLIED
        self.controls[name] = [control]

    def _add_own(self, name: Any, mask: np.ndarray) -> None:
        if not isinstance(name, str) or name in ("", "vanilla", *self.settings) or name.startswith("random_keep_"):
            raise InputError(f"methods= cannot have the name {name!r}. Give a text that no other method is called.")
        share = self._share(int(mask.sum()))
        self._add(name, lambda seed: mask, SUPPLIED | {"_fingerprint_": digest(mask)}, share)
        self.controls[name] = [self._add_random(share)]

    def _add_random(self, share: float) -> str:
        """Subsets of one size share a control. Returns its name."""
        name = str(MethodName(selection="random", keep=share))
        draw = partial(self._draw, round(share * self.rows))
        self._add(name, draw, self._describe(_selection("random")), share)
        return name

    def _add(self, name: str, mask: Callable[[int], np.ndarray], selection: dict[str, Any], share: float) -> None:
        self._masks[name] = cache(mask)  # A run's key and its stream must hold the same rows.
        self.settings[name] = {"selection": selection, "keep": share, "budget": "updates"}

    def _share(self, count: int) -> float:
        """With just enough decimals to tell it from any other count's."""
        return round(count / self.rows, len(str(self.rows)))

    def _describe(self, selection: Component) -> dict[str, Any]:
        """The report's own words for these two speak of classes, which these rows may not have."""
        if selection.target not in (at_random, hardest):
            return selection.description
        words = "chosen at random" if selection.target is at_random else "the hardest"
        return selection.description | {"in_words": words + (", with the labels in proportion" * self.has_labels)}

    def _draw(self, count: int, seed: int) -> np.ndarray:
        rng = np.random.default_rng([seed, DRAW])
        drawn = at_random(self.strata, count / self.rows, rng)  # It has too many where rare classes each get a row.
        return _mask(rng.choice(drawn, count, replace=False), self.rows, "The random rows")

    def _select(self, selection: Component, keep: float, seed: int) -> np.ndarray:
        count = kept_count(self.strata, keep)
        facts: dict[str, Callable[[], Any]] = {
            "difficulty": lambda: np.array(self.difficulty),
            "labels": self.strata.copy,
            "count": lambda: count,
            "keep": lambda: keep,
            "rng": lambda: np.random.default_rng([seed, DRAW]),
        }
        chosen = np.asarray(call_part(selection, "selection", facts, seed))
        mask = _mask(chosen, self.rows, f"The result of selection={selection.name}")
        if mask.sum() != count:
            raise InputError(f"selection={selection.name} must return {count:,} rows, and not {mask.sum():,}.")
        return mask


def _selection(selection: Any) -> Component:
    if callable(selection):
        return component_of(selection, "selection", is_lasting=False)
    name = catalogue.defaults("compare")["selection"] if selection is None else selection
    return catalogue.component("selection", one_of(name, "selection", SELECTIONS))


def _count_rows(difficulty: np.ndarray | None, labels: Any, train_rows: Any, own: Mapping[str, np.ndarray]) -> int:
    """Anything that has a value for each training row tells their number."""
    by_row = {"difficulty": difficulty, "labels": labels}
    by_row |= {f"methods[{name!r}]": rows for name, rows in own.items() if rows.dtype == bool and rows.ndim == 1}
    counts = {name: len(values) for name, values in by_row.items() if values is not None}
    if train_rows is not None:
        counts["train_rows"] = whole_number(train_rows, "train_rows")
    if not counts:
        raise InputError("Say how many rows the whole training set has, as in train_rows=len(train).")
    if len(set(counts.values())) > 1:
        each = ", ".join(f"{count:,} by {name}" for name, count in counts.items())
        raise InputError(f"The number of training rows is {each}. Each must be about the whole training set.")
    return max(counts.values())


def _mask(chosen: np.ndarray, rows: int, what: str) -> np.ndarray:
    """From row numbers, or from a mask. `what` opens a sentence about them."""
    if chosen.dtype == bool and chosen.shape == (rows,):
        chosen = np.flatnonzero(chosen)
    if chosen.ndim != 1 or (chosen.size and chosen.dtype.kind not in "iu"):
        raise InputError(
            f"{what} must be a list of row numbers, or True or False for each row. It has shape {chosen.shape} and "
            f"type {chosen.dtype}."
        )
    if len(outside := chosen[(chosen < 0) | (chosen >= rows)]):
        raise InputError(f"{what} has row {outside[0]}, but the training rows are numbered from 0 to {rows - 1}.")
    times = np.bincount(chosen.astype(int), minlength=rows)
    if times.max() > 1:
        raise InputError(f"{what} has row {times.argmax()} more than once. List each once, or give a mask of bools.")
    if not 2 <= len(chosen) < rows:
        raise InputError(f"{what} keeps {len(chosen):,} of the {rows:,} rows. Keep 2 or more, and drop some.")
    return times > 0
