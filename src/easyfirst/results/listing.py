"""What the report should call some runs, and what part they play.

A run's key is its content alone, so one run may serve under several names, or in several studies. A listing says
which. Each job writes its methods' listings anew, as small JSON files in the store's `methods` folder.
"""

import json
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from easyfirst.outputs import can_write
from easyfirst.store import Store
from easyfirst.tasks.formula import Metric

Role = Literal["baseline", "candidate", "control"]


@dataclass(frozen=True)
class StudyFacts:
    """What a report needs to know of a study.

    Attributes:
        settings: Vanilla's recipe, as JSON values.
        sizes: The number of rows in each split.
        guess: The best answer that ignores the inputs, such as "the mean". `guessing_score` is its test score.
        classes: Their names, in the order of their numbers.
        notes: Sentences about the data that stand beside every result.
        source: The key of the decoded corpus. With `splits` and `noise`, it gives the rows again.
        wrong_labels: The share of the labels that `noise` made wrong. `noise_kind`, `noise_seed` and
            `noise_validation` say how.
        folds: The size of each test fold, where the seeds take turns at several. All else is then the first fold's.
        tuned: The paths of the `settings` that pilots chose.
        release: Set for the runs of a release that did not record its code.
    """

    key: str
    name: str
    metric: Metric
    model: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    sizes: dict[str, int] = field(default_factory=dict)
    task: str = "classification"
    guess: str = "the commonest class"
    guessing_score: float | None = None
    classes: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    data_key: str | None = None
    source: str | None = None
    splits: dict[str, Any] = field(default_factory=dict)
    noise: str | None = None
    wrong_labels: float = 0.0
    release: str | None = None
    noise_kind: str = ""
    noise_seed: int = 0
    noise_validation: bool = False
    folds: list[int] = field(default_factory=list)
    tuned: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Listing:
    """One method of one study.

    Attributes:
        key: Tells the method from the study's others.
        runs: The key that its runs share, whatever their seed and their code.
        settings: How it departs from the study, as JSON values.
        controls: For a candidate: the name of each control that it needs, by key.
        reversed: For a candidate: the key of its hard-first twin, which counts as a control if it was trained.
        code: The hash of the code that it was last run with.
        any_code: Whether that job took the user's word that the runs of other code are as good.
        rate: The learning rate that was chosen on validation rows.
        notes: Sentences that stand beside its results, such as what its audit found.
        time: When it was written, in seconds since 1970.
        doubts_test_labels: Whether it cleans, and its audit found so many wrong labels that the test rows may have too.
    """

    study: StudyFacts
    key: str
    runs: str
    name: str
    role: Role
    settings: dict[str, Any] = field(default_factory=dict)
    controls: dict[str, str] = field(default_factory=dict)
    reversed: str | None = None
    code: str = ""
    any_code: bool = False
    rate: float | None = None
    notes: list[str] = field(default_factory=list)
    time: float = 0.0
    doubts_test_labels: bool = False

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        study = values["study"] | {"metric": Metric(**values["study"]["metric"])}
        fields: dict[str, Any] = {**values, "study": StudyFacts(**study)}
        return cls(**fields)

    def save(self, store: Store) -> None:
        write_json(store, f"method-{self.study.key}-{self.key}.json", asdict(self))


@dataclass(frozen=True)
class JudgingRules:
    """How the latest `compare` judged a study, so that `report` judges it in the same way.

    Attributes:
        looks: The numbers of seeds at which `seeds=auto` looked at the results. Empty if it never did.
        margin: A difference smaller than this does not matter. None is the metric's default.
        baseline: The key of the method that the others were compared with.
        fixed: The keys of the methods whose seeds were listed. They are judged once, on all their seeds.
        linear: The key of the tuned linear model's entry, among the pilots.
        trusts_test_labels: Whether the user has said that they are right.
        test_reviews: For each reviewed test row, its place among them and its class, or -1 for "cannot tell".
    """

    looks: tuple[int, ...] = ()
    margin: float | None = None
    baseline: str | None = None
    fixed: tuple[str, ...] = ()
    linear: str | None = None
    trusts_test_labels: bool = False
    test_reviews: tuple[tuple[int, int], ...] = ()

    @classmethod
    def load(cls, store: Store, study_key: str) -> Self:
        values = read_json(store.root / "methods" / f"plan-{study_key}.json")
        if values is None:
            return cls()
        values["test_reviews"] = map(tuple, values.get("test_reviews", ()))
        for name in "looks", "fixed", "test_reviews":
            values[name] = tuple(values.get(name, ()))
        return cls(**values)

    def looks_of(self, method_key: str) -> tuple[int, ...]:
        """Empty unless `seeds=auto` chose this method's seeds."""
        return () if method_key in self.fixed else self.looks

    def save(self, store: Store, study_key: str) -> None:
        write_json(store, f"plan-{study_key}.json", asdict(self))


def load_listings(store: Store) -> list[Listing]:
    found = map(read_json, sorted((store.root / "methods").glob("method-*-*.json")))
    return [Listing.from_json(values) for values in found if values]


def read_json(file: Path) -> dict[str, Any] | None:
    """None if the file is missing or damaged. Each run holds the listing that it was trained under."""
    try:
        return json.loads(file.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def write_json(store: Store, name: str, values: dict[str, Any]) -> None:
    """Whole or not at all. A read-only store is left as it is."""
    folder = store.root / "methods"
    if not can_write(folder):
        return
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder) as drafts:
        draft = Path(drafts, name)
        draft.write_text(json.dumps(values), "utf-8")
        draft.replace(folder / name)
