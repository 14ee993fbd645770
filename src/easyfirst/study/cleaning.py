"""A method that cleans its training labels first: from their audit to its samplers."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from easyfirst.auditing.caveats import UNFLAGGED, about_flagged_classes
from easyfirst.checks import whole_number
from easyfirst.code import Code
from easyfirst.component import Component
from easyfirst.curriculum.cleaning import Cleaned
from easyfirst.curriculum.epochs import DRAW, EpochSampler
from easyfirst.curriculum.subset import SubsetSampler
from easyfirst.digests import digest, digest_path
from easyfirst.messages import InputError, counted
from easyfirst.store import Contents, Entry
from easyfirst.study import catalogue
from easyfirst.study.study import Study
from easyfirst.training.soft_labels import SoftLabelSampler

if TYPE_CHECKING:
    from easyfirst.auditing.noise import LabelAudit

NOISY = 0.05  # Labels look noisy where an audit flags this share of them.
FEWEST_TEST_ROWS = 100  # An audit of fewer says too little.


@dataclass(frozen=True)
class Encoder:
    """A pretrained model, on whose features an audit scores the rows.

    Pictures are scaled to `size` pixels for it, or else as it prescribes.
    """

    path: str
    size: int | None = None

    def __post_init__(self) -> None:
        if self.size is not None:
            whole_number(self.size, "audit.encoder_size")

    @property
    def description(self) -> dict[str, Any]:
        folder = Path(self.path).expanduser()
        return {"model": digest_path(folder) if folder.is_dir() else self.path, "size": self.size}


@dataclass(frozen=True)
class Cleaning:
    """What is done about the flagged rows. curriculum/cleaning.py says what the function gets and returns."""

    function: Component
    encoder: Encoder | None = None

    ranking = None
    is_open_ended = False
    vanillas_updates = True  # Dropping rows does not shorten the run, so only the cleaning is on trial.

    @property
    def is_blind(self) -> bool:
        """Whether it is the control, which takes no more from the audit than the number of flags."""
        return self.function.description == self.at_random().function.description

    @property
    def settings(self) -> dict[str, Any]:
        """As JSON values. The audit's are not among them."""
        return {"clean": self.function.description}

    @property
    def modules(self) -> list[str]:
        return [__name__, *self.function.modules]

    def at_random(self) -> Self:
        """Its control: as many rows are dropped as were flagged."""
        return replace(self, function=catalogue.component("clean", "drop_at_random"))

    def size(self, labels: np.ndarray, audit: Entry | None) -> int:
        """How many rows it keeps."""
        return len(self._cleaned(labels, audit, seed=0).rows)

    def sampler(self, labels: np.ndarray, audit: Entry | None, seed: int, epochs: int) -> EpochSampler:
        rows, soft_labels = self._cleaned(labels, audit, seed)
        if len(rows) != self.size(labels, audit):
            raise InputError(f"clean={self.function.name} must keep as many rows for one seed as for another.")
        if soft_labels is None:
            return SubsetSampler(rows, seed, epochs)
        return SoftLabelSampler(rows, np.asarray(soft_labels, np.float32), seed, epochs)

    def _cleaned(self, labels: np.ndarray, audit: Entry | None, seed: int) -> Cleaned:
        assert audit
        facts = {
            "labels": lambda: labels,
            "flagged": lambda: audit.copy_of("flagged"),
            "soft_labels": lambda: audit.copy_of("soft_labels"),
            "rng": lambda: np.random.default_rng([seed, DRAW]),
        }
        cleaned = self.function.bound(facts)()
        if not isinstance(cleaned, Cleaned) or len(cleaned.rows) < 2:
            raise InputError(f"clean={self.function.name} must return a `Cleaned` that keeps two rows or more.")
        return cleaned


@dataclass
class TrainingAudit:
    """The audit of a study's training rows alone. It is to a cleaning what `Scoring` is to a ranking."""

    study: Study
    encoder: Encoder | None

    def __post_init__(self) -> None:
        if self.study.task.name != "classification":
            raise InputError(f"Cleaning needs one class for each row, and this task is {self.study.task.name}.")

    @cached_property
    def settings(self) -> dict[str, Any]:
        """With the training rows and the code, all that the audit depends on."""
        study, data = self.study, self.study.data
        settings: dict[str, Any] = {"folds": digest(data.corpus.together[data.train])}
        if self.encoder:
            settings["encoder"] = self.encoder.description
        elif not data.corpus.texts:  # The study's own model scores the rows.
            settings["scorer"] = study.settings(study.recipe, study.epochs)
        return settings

    @cached_property
    def code(self) -> Code:
        return self.study.code(self.study.recipe, __name__)

    def difficulties(self, seeds: Sequence[int]) -> list[Entry]:
        """An entry for each seed. A row's difficulty is the chance that its label is wrong.

        Unless networks must train for it, each seed has an audit of its own, so that intervals include the folds' luck.
        """
        is_dear = "scorer" in self.settings and self.study.data.corpus.cells is None
        return [self.entry if is_dear else self._entry(seed) for seed in seeds]

    @cached_property
    def entry(self) -> Entry:
        """Seed 0's. Every other seed flags as many rows, so that all take the same updates."""
        return self._entry(0)

    def _entry(self, seed: int) -> Entry:
        study, data = self.study, self.study.data

        def compute() -> Contents:
            audit = self._audit(data.train, seed)
            count = (self.entry.array("flagged") if seed else audit.flagged).sum()
            meta = {"name": "audit", "rows": data.train_key, "settings": self.settings, "seed": seed}
            meta |= {"code": study.keys.recorded(self.code), "scorers": {audit.key: asdict(audit.cost)}}
            return meta, {
                "index": data.corpus.column("index")[data.train],
                "difficulty": audit.probability_wrong,
                "flagged": np.isin(np.arange(len(data.train)), audit.by_doubt[:count]),
                "soft_labels": audit.soft_labels.astype(np.float32),
            }

        key = study.keys.key("difficulties", self.code, data.train_key, "audit", self.settings, seed)
        return study.store.cached("difficulties", key, compute)

    @property
    def share_flagged(self) -> float:
        return float(self.entry.array("flagged").mean())

    @cached_property
    def notes(self) -> list[str]:
        """What it found, and what it took. The test rows get an audit of their own, which no run sees."""
        flagged, data = self.entry.array("flagged"), self.study.data
        (cost,) = self.entry.meta["scorers"].values()
        updates = f" and {counted(cost['updates'], 'update')}" if cost["updates"] else ""
        notes = [
            f"The audit flagged {flagged.sum():,} of the {len(flagged):,} training labels ({self.share_flagged:.1%}). "
            f"It saw no other rows, and took {cost['seconds']:,.1f} seconds{updates}. {UNFLAGGED}",
            *about_flagged_classes(data.labels[data.train], flagged, data.corpus.classes),
        ]
        share = self._share_flagged_in_test() if self.share_flagged >= NOISY else 0.0
        if share >= max(NOISY, self.share_flagged / 3):  # A weak scorer flags a few right labels anywhere.
            notes.append(
                f"The test labels look noisy too: an audit of the {len(data.test):,} test rows flags {share:.1%}. "
                "The scores measure agreement with those labels, so they may understate what cleaning gains, or reward "
                "a model for repeating their errors. Audit and correct them, and compare again."
            )
        return notes

    def _share_flagged_in_test(self) -> float:
        data = self.study.data
        if len(np.unique(data.corpus.together[data.test])) < FEWEST_TEST_ROWS:
            return 0.0
        return float(self._audit(data.test).flagged.mean())

    def _audit(self, rows: np.ndarray, draw: int = 0) -> "LabelAudit":
        from easyfirst.study.auditing import audit_rows  # Slow to import

        if self.encoder is None:
            return audit_rows(self.study, rows, draw=draw)
        return audit_rows(self.study, rows, self.encoder.path, self.encoder.size, draw)
