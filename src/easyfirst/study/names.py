"""The grammar of methods' names, such as `ecvst_pcl_cyclical`: reading them, and writing them."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

Options = Callable[[str], Iterable[str]]  # The names that a group, such as "pacing", offers

GRAMMAR = (
    "METHOD is vanilla, rand_cl, dihcl, ddaclae or RANKING_ALGORITHM, "
    "then optionally _PACING, _hard_first, _SCHEDULE and _N_updates."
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

    @classmethod
    def parse(cls, name: str, options: Options) -> Self | None:
        """None if the name does not follow the grammar."""
        for short_name, (ranking, algorithm) in SHORT_NAMES.items():
            name = re.sub(f"^{short_name}(?=_|$)", f"{ranking}_{algorithm}", name)
        with_algorithm = f"(?P<ranking>.+)_(?P<algorithm>{_any_of(options('algorithm'))})"
        with_algorithm += f"(_(?P<pacing>{_any_of(options('pacing'))}))?(?P<hard_first>_hard_first)?"
        alone = f"(?P<alone>vanilla|{_any_of(options('ranking'))})"
        ending = rf"(_(?P<schedule>{_any_of(options('schedule'))}))?(_(?P<updates>[1-9]\d*)_updates)?"
        found = re.fullmatch(f"({with_algorithm}|{alone}){ending}", name)
        if found is None:
            return None
        return cls(
            ranking=None if found["alone"] == "vanilla" else found["ranking"] or found["alone"],
            algorithm=found["algorithm"],
            pacing=found["pacing"] or (DEFAULT_PACING if found["algorithm"] else None),
            hard_first=bool(found["hard_first"]),
            schedule=found["schedule"],
            updates=int(found["updates"]) if found["updates"] else None,
        )

    def __str__(self) -> str:
        words = [self.ranking or "vanilla", self.algorithm]
        for short_name, parts in SHORT_NAMES.items():
            if parts == (self.ranking, self.algorithm):
                words = [short_name]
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
