"""The grammar of methods' names, such as `ecvst_pcl_cyclical`: reading them, and writing them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

Options = Callable[[str], Iterable[str]]  # The names that a group, such as "pacing", offers

GRAMMAR = (
    "METHOD is vanilla, rand_cl, dihcl, ddaclae, infobatch, gce, elr, CLEAN, random_keep_PERCENT, "
    "k_center_keep_PERCENT, RANKING_SELECTION_keep_PERCENT, or RANKING_ALGORITHM with optionally _PACING and "
    "_hard_first. Any may end with _SCHEDULE and _N_updates, and a curriculum then with _shuffled. To combine them, "
    "put CLEAN_ first, or SELECTION_keep_PERCENT_ before the ALGORITHM."
)
CURRICULUM_SETTINGS = ("algorithm", "pacing", "hard_first", "shuffled")  # They say how a ranking paces the rows.
DEFAULT_PACING = "staircase"
SHORT_NAMES = {"rand_cl": ("random", "gcl")}


@dataclass(frozen=True)
class MethodName:
    """Each part is the name of an option in its group. None leaves the study's own choice."""

    ranking: str | None = None
    algorithm: str | None = None  # None for a ranking that chooses its own rows, such as dihcl
    pacing: str | None = None
    hard_first: bool = False
    schedule: str | None = None
    updates: int | None = None
    selection: str | None = None  # Before any algorithm and pacing
    keep: float | None = None  # The share that the selection keeps: 0.5 is written keep_50, and 0.125 keep_12p5.
    clean: str | None = None
    shuffled: bool = False

    @classmethod
    def parse(cls, name: str, options: Options) -> Self | None:
        """None if the name does not follow the grammar."""
        for short_name, (ranking, algorithm) in SHORT_NAMES.items():
            name = re.sub(f"^{short_name}(?=_|$)", f"{ranking}_{algorithm}", name)
        clean, selection = _any_of(options("clean")), _any_of(options("selection"))
        paced = f"(?P<algorithm>{_any_of(options('algorithm'))})"
        paced += f"(_(?P<pacing>{_any_of(options('pacing'))}))?(?P<hard_first>_hard_first)?"
        ending = rf"(_(?P<schedule>{_any_of(options('schedule'))}))?(_(?P<updates>[1-9]\d*)_updates)?"
        ending += "(?P<shuffled>_shuffled)?"
        kept = r"_keep_(?P<percent>\d+(p\d+)?)"
        shapes = [
            f"(?P<ranking>.+?)_((?P<selection>{selection}){kept}_)?{paced}",
            f"(?P<ranking>vanilla|{_any_of(options('ranking'))})",
            f"((?P<ranking>.+)_)?(?P<selection>{selection})({kept})?",
        ]
        patterns = [f"(?P<clean>{clean})", *(f"((?P<clean>{clean})_)?{shape}" for shape in shapes)]
        match = next(filter(None, (re.fullmatch(pattern + ending, name) for pattern in patterns)), None)
        found: dict[str, Any] = defaultdict(lambda: None, match.groupdict() if match else {})
        if match is None or "none" in (found["selection"], found["clean"]):
            return None
        if found["shuffled"] and not found["algorithm"]:
            return None
        return cls(
            ranking=None if found["ranking"] == "vanilla" and not found["algorithm"] else found["ranking"],
            algorithm=found["algorithm"],
            pacing=found["pacing"] or (DEFAULT_PACING if found["algorithm"] else None),
            hard_first=bool(found["hard_first"]),
            schedule=found["schedule"],
            updates=int(found["updates"]) if found["updates"] else None,
            selection=found["selection"],
            keep=round(float(found["percent"].replace("p", ".")) / 100, 12) if found["percent"] else None,
            clean=found["clean"],
            shuffled=bool(found["shuffled"]),
        )

    @property
    def settings(self) -> dict[str, Any]:
        """What the name stands for, as configs/train.yaml would have it."""
        given = {name: value for name, value in vars(self).items() if value is not None and value is not False}
        return dict.fromkeys(["ranking", "selection", "clean"], "none") | given

    def __str__(self) -> str:
        kept = f"keep_{100 * self.keep:.10g}".replace(".", "p") if self.keep else None
        words = [self.clean, self.ranking, self.selection, kept, self.algorithm]
        for short_name, (ranking, algorithm) in SHORT_NAMES.items():
            if words == [None, ranking, None, None, algorithm]:
                words = [short_name]
        if not any(words):
            words = ["vanilla"]
        words.append(None if self.pacing == DEFAULT_PACING else self.pacing)
        words.append("hard_first" if self.hard_first else None)
        words.append(self.schedule)
        words.append(f"{self.updates}_updates" if self.updates else None)
        words.append("shuffled" if self.shuffled else None)
        return "_".join(word for word in words if word)


def ensemble_parts(name: str, options: Options) -> list[str]:
    """`st_sl_long` and `st+sl_long` are both [st, sl_long]. Any name that is no ensemble gives []."""
    a_ranking = f"(?:^|_)({_any_of(options('ranking'))})(?=_|$)"
    parts = name.split("+") if "+" in name else re.findall(a_ranking, name)
    is_whole_name = name in ("+".join(parts), "_".join(parts))
    are_distinct = len(set(parts)) == len(parts)
    return parts if is_whole_name and are_distinct and len(parts) > 1 and "none" not in parts else []


def _any_of(names: Iterable[str]) -> str:
    """A pattern that tries the longest name first, so that `sl_long` is not read as `sl`."""
    return "|".join(re.escape(name) for name in sorted(names, key=len, reverse=True))
