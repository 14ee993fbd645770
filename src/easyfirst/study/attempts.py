"""Which stored runs a call of `compare_runs` may take.

Nothing short of calling the user's `run` shows that it still does the same. So runs are stored under an attempt, and
each call starts a new one, unless it finishes a study that was cut short, or the user vouches for the earlier runs.
"""

import time
import uuid
from dataclasses import asdict, dataclass, replace
from typing import Literal, Self

from easyfirst.store import Store
from easyfirst.study.listing import read_json, write_json

Reuse = bool | Literal["unfinished"]


@dataclass(frozen=True)
class Attempt:
    """The latest call for one study.

    Attributes:
        family: The key that the study shares with those that have the same vanilla runs.
        study: The key of its curriculum.
        token: Is a part of the key of each of its runs.
        code: The hash of as much of the user's code as can be seen.
    """

    family: str
    study: str
    token: str
    code: str
    time: float
    is_finished: bool = False

    @classmethod
    def begin(cls, store: Store, family: str, study: str, code: str, reuse: Reuse) -> Self:
        files = (store.root / "methods").glob(f"attempt-{family}-*.json")
        earlier = sorted((cls(**values) for values in map(read_json, files) if values), key=lambda each: each.time)
        own = next((attempt for attempt in earlier if attempt.study == study), None)
        token = uuid.uuid4().hex
        if reuse is True and earlier:
            token = (own or earlier[-1]).token
        elif reuse == "unfinished" and own and not own.is_finished and own.code == code:
            token = own.token
        attempt = cls(family, study, token, code, time.time())
        attempt._save(store)
        return attempt

    def finish(self, store: Store) -> None:
        replace(self, is_finished=True)._save(store)

    def _save(self, store: Store) -> None:
        write_json(store, f"attempt-{self.family}-{self.study}.json", asdict(self))
