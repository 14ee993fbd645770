"""What a verdict rests on: which seeds, which rows and which labels."""

from collections.abc import Iterable, Sequence

from easyfirst.statistics.groups import Groups
from easyfirst.study.results import MethodRuns
from easyfirst.study.verdict import Verdict

LONGEST_SEEDS = 12  # Characters in a table's cell. A longer list of seeds is only counted.


def finished_seeds(method: MethodRuns) -> list[int]:
    return sorted(seed for seed, scores in method.scores.items() if scores is not None)


def gain_seeds(verdict: Verdict, method: MethodRuns) -> list[int]:
    """Those behind its gain. Both it and the baseline have them, and seeds=auto may have stopped at the first few."""
    gain = verdict.gains.get(method.name)
    if gain is None or verdict.baseline is None:
        return []
    shared = set(finished_seeds(method)) & set(finished_seeds(verdict.baseline))
    return sorted(shared)[: gain.seeds]


def on_seeds(verdict: Verdict, method: MethodRuns) -> str:
    """The seeds behind its gain, for a table. Empty where they are all that it and the baseline have."""
    used = gain_seeds(verdict, method)
    if not used or not verdict.baseline or used == finished_seeds(method) == finished_seeds(verdict.baseline):
        return ""
    return in_ranges(used) if len(in_ranges(used)) <= LONGEST_SEEDS else f"{len(used)} shared"


def in_ranges(seeds: Iterable[int]) -> str:
    """Seeds that follow each other are given by the first and the last.

    >>> in_ranges([0, 1, 2, 4, 7, 8])
    '0-2, 4, 7-8'
    """
    ranges: list[list[int]] = []
    for seed in sorted(seeds):
        if ranges and seed == ranges[-1][-1] + 1:
            ranges[-1].append(seed)
        else:
            ranges.append([seed])
    return ", ".join(f"{own[0]}-{own[-1]}" if len(own) > 1 else str(own[0]) for own in ranges)


def group_count(verdict: Verdict) -> int:
    """How many groups the test rows are in. A row that shares its luck with no other is a group of its own."""
    return len(Groups.of(verdict.study.groups, verdict.methods[0].table.shape[1]))


def rests_on(verdict: Verdict, judged: Sequence[MethodRuns]) -> str:
    """One sentence, about the verdicts of these methods."""
    used = {tuple(gain_seeds(verdict, method)) for method in judged}
    seeds = f"seeds {in_ranges(set().union(*used))}"
    if len(used) > 1:
        seeds += " (fewer for some methods, as the table says)"
    size, groups = judged[0].table.shape[1], group_count(verdict)
    rows = f"{size:,} test rows" + (f" in {groups:,} independent groups" if groups < size else "")
    if not judged[0].runs:
        return f"This rests on {seeds}, and on your scores for {rows}."
    return f"This rests on {seeds}, and on {rows}, whose labels are taken to be right."
