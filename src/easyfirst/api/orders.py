"""What `compare_runs` tries when it is asked about order: a curriculum, and its controls."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from easyfirst.api.arguments import component_of
from easyfirst.checks import one_of
from easyfirst.curriculum.shuffling import ShuffledStream
from easyfirst.curriculum.stream import CurriculumStream

CANDIDATE = "easy_first"
SHUFFLED = f"{CANDIDATE}_shuffled"
CONTROLS = ("hard_first", "shuffled_difficulty", SHUFFLED)


class Orders:
    """A `Question` for runs.py. `arguments` are the candidate's other arguments for `CurriculumStream`."""

    def __init__(
        self, difficulty: Any, arguments: Mapping[str, Any], controls: bool | Sequence[str], is_lasting: bool
    ) -> None:
        stream = CurriculumStream(difficulty, **arguments)
        for number in range(stream.rounds):  # A bad setting is refused before anything trains.
            stream.fraction(number, stream.rounds)
        stream.offered(0, stream.rounds)
        self.difficulty, self.arguments = stream.difficulty, arguments
        self.rows, self.epochs = stream.rows, arguments["epochs"]
        self.controls = {CANDIDATE: _control_names(controls)}
        self.settings: dict[str, dict[str, Any]] = {SHUFFLED: {"shuffled": True}}

        # Now, since a run may change the values that a fingerprint is taken from.
        parts = {name: component_of(value, name, is_lasting) for name, value in arguments.items() if callable(value)}
        self.functions = list(parts.values())
        described = {name: arguments[name] for name in ("algorithm", "pacing", "by_rank")}
        described |= {name: part.description for name, part in parts.items()}
        labels = None if stream.labels is None else stream.labels.astype(str)
        self._contents = [self.difficulty, labels, described, stream.rounds]

    def stream(self, method: str, seed: int) -> CurriculumStream:
        difficulty = self.difficulty
        if method == "shuffled_difficulty":
            difficulty = np.random.default_rng(seed).permutation(difficulty)
        kind = ShuffledStream if method == SHUFFLED else CurriculumStream
        return kind(difficulty, seed=seed, hard_first=method == "hard_first", **self.arguments)

    def contents(self, method: str, seed: int) -> list[Any]:
        return self._contents

    def notes(self, seed: int) -> Iterator[str]:
        if left_out := self.stream(CANDIDATE, seed).rows_left_out():
            yield (
                f"{CANDIDATE} never draws {left_out:,} of the {self.rows:,} training rows, and repeats others in "
                "their place."
            )


def _control_names(controls: bool | Sequence[str]) -> list[str]:
    if isinstance(controls, bool):
        return list(CONTROLS) if controls else []
    names = [controls] if isinstance(controls, str) else controls
    return [one_of(name, "controls", CONTROLS) for name in dict.fromkeys(names)]
