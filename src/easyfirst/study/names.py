"""The grammar of methods' names, such as `ecvst_pcl_cyclical`: reading them, and writing them."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

Options = Callable[[str], Iterable[str]]  # The names that a group, such as "pacing", offers

GRAMMAR = (
    "METHOD is vanilla, rand_cl, dihcl, ddaclae, infobatch, CLEAN, random_keep_PERCENT, "
    "RANKING_SELECTION_keep_PERCENT, or RANKING_ALGORITHM with optionally _PACING and _hard_first. "
    "Any may end with _SCHEDULE and _N_updates."
)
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
    selection: str | None = None  # In place of an algorithm and a pacing
    keep: float | None = None  # The share that the selection keeps: 0.5 is written keep_50, and 0.125 keep_12p5.
    clean: str | None = None

    @classmethod
    def parse(cls, name: str, options: Options) -> Self | None:
        """None if the name does not follow the grammar."""
        for short_name, (ranking, algorithm) in SHORT_NAMES.items():
            name = re.sub(f"^{short_name}(?=_|$)", f"{ranking}_{algorithm}", name)
        with_algorithm = f"(?P<ranking>.+)_(?P<algorithm>{_any_of(options('algorithm'))})"
        with_algorithm += f"(_(?P<pacing>{_any_of(options('pacing'))}))?(?P<hard_first>_hard_first)?"
        alone = f"(?P<alone>vanilla|{_any_of(options('ranking'))})"
        pruned = f"((?P<pruned_by>.+)_)?(?P<selection>{_any_of(options('selection'))})"
        pruned += r"(_keep_(?P<percent>\d+(p\d+)?))?"
        cleaned = f"(?P<clean>{_any_of(options('clean'))})"
        ending = rf"(_(?P<schedule>{_any_of(options('schedule'))}))?(_(?P<updates>[1-9]\d*)_updates)?"
        found = re.fullmatch(f"({with_algorithm}|{alone}|{cleaned}|{pruned}){ending}", name)
        if found is None or "none" in (found["selection"], found["clean"]):
            return None
        return cls(
            ranking=None if found["alone"] == "vanilla" else found["ranking"] or found["alone"] or found["pruned_by"],
            algorithm=found["algorithm"],
            pacing=found["pacing"] or (DEFAULT_PACING if found["algorithm"] else None),
            hard_first=bool(found["hard_first"]),
            schedule=found["schedule"],
            updates=int(found["updates"]) if found["updates"] else None,
            selection=found["selection"],
            keep=round(float(found["percent"].replace("p", ".")) / 100, 12) if found["percent"] else None,
            clean=found["clean"],
        )

    def __str__(self) -> str:
        words = [self.ranking or "vanilla", self.algorithm]
        for short_name, parts in SHORT_NAMES.items():
            if parts == (self.ranking, self.algorithm):
                words = [short_name]
        if self.selection or self.clean:
            words = [self.ranking, self.selection, self.clean]
        words.append(f"keep_{100 * self.keep:.10g}".replace(".", "p") if self.keep else None)
        words.append(None if self.pacing == DEFAULT_PACING else self.pacing)
        words.append("hard_first" if self.hard_first else None)
        words.append(self.schedule)
        words.append(f"{self.updates}_updates" if self.updates else None)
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
