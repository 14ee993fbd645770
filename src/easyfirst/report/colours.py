"""Each method's colour, which is the same in every study of a report."""

from collections import Counter
from collections.abc import Sequence

from easyfirst.report.summary import Summary

# Each can be seen on white and on the dark theme. The first six are Okabe and Ito's, for colour blindness.
COLOURS = [
    *("#1a82c4", "#d55e00", "#009e73", "#cc79a7", "#d99400", "#56b4e9"),
    *("#8a6fdb", "#8f9a1b", "#e0445e", "#19b3b1", "#a9744f", "#c04fd0"),
]
INK = "currentColor"  # The colour of text: dark on paper, and light in the dark theme
BROKEN_LINES = {"solid": (), "dashed": (5, 3), "dotted": (1, 2.5), "dash-dotted": (7, 2.5, 1, 2.5)}


class Looks:
    """Methods that share a study get different colours, while there are enough, and then different dashes too.

    The oldest method chooses first, so that training a new one leaves the others as they were.
    """

    def __init__(self, summaries: Sequence[Summary]) -> None:
        first_finished: dict[str, float] = {}
        rivals: dict[str, set[str]] = {}
        for summary in summaries:
            names = [method.name for method in summary.study.methods]
            for method in summary.study.methods:
                finished = min((run.finished for run in method.runs), default=0.0)
                first_finished[method.name] = min(finished, first_finished.get(method.name, finished))
                rivals.setdefault(method.name, set()).update(names)

        self._places: dict[str, int] = {}
        for name in sorted(first_finished.keys() - {"vanilla"}, key=lambda name: (first_finished[name], name)):
            taken = {self._places[rival] for rival in rivals[name] if rival in self._places}
            uses = Counter(self._places.values())
            free = [place for place in range(len(COLOURS) + len(taken)) if place not in taken]
            self._places[name] = min(free, key=lambda place: (place // len(COLOURS), uses[place]))

    def colour(self, name: str) -> str:
        return COLOURS[self._places[name] % len(COLOURS)] if name in self._places else INK

    def dashes(self, name: str, is_control: bool) -> tuple[float, ...]:
        """A control's line is broken."""
        if self._places.get(name, 0) < len(COLOURS):
            return BROKEN_LINES["dashed" if is_control else "solid"]
        return BROKEN_LINES["dotted" if is_control else "dash-dotted"]
