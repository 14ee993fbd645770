"""A sweep at a glance: one grid, with a row for each data set and setting, and a column for each method."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypedDict

import numpy as np
import pandas as pd

from easyfirst.report.charts import Line, LineChart, LineStyles, padded
from easyfirst.report.phrases import number_writer
from easyfirst.report.summary import Summary
from easyfirst.report.tables import methods_by_role
from easyfirst.results.studies import grouped

MARKS = {"helps": "↑", "hurts": "↓", "equivalent": "≈"}
KEY = (
    "The baseline has its test score. Any other method has its difference from that baseline, and the 95% interval, "
    "widened for the comparisons within that study. ↑ helps, ↓ hurts, ≈ is equivalent, and no mark is inconclusive. "
    "A mean rank is over all the rows, among the methods that each row has; 1 is the best. No verdict compares one "
    "row with another, and the best row's score is optimistic if the test rows choose it."
)
FIGURES = ("value", "value_low", "value_high", "delta", "delta_low", "delta_high")  # As in summary.csv
INTERVAL = "the interval of the difference"
ABOUT_NOISE = ("noise", "noise_kind")


class Cell(TypedDict):
    """One method's result, as text and as `figures`. `merit` is its difference, signed so that higher is better."""

    score: str
    difference: str
    interval: str
    verdict: str
    role: str
    merit: float
    figures: dict[str, float]


class Row(TypedDict):
    """`cells` is by the method's name. A name has several only where no setting tells its methods apart."""

    data: str
    metric: str
    anchor: str
    settings: dict[str, str]
    cells: dict[str, list[Cell]]


@dataclass(frozen=True)
class Grid:
    settings: list[str]
    methods: list[str]
    rows: list[Row]

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """[row, method], for the rows that compare anything, and the methods that they all have. Ties share a rank."""
        merits = {
            place: {name: cells[0]["merit"] for name, cells in row["cells"].items() if len(cells) == 1}
            for place, row in enumerate(self.rows)
            if len(row["cells"]) > 1
        }
        shared = pd.DataFrame.from_dict(merits, orient="index").filter(self.methods).dropna(axis="columns")
        return shared.round(9).rank(axis="columns", ascending=False) if min(shared.shape) > 1 else pd.DataFrame()

    @property
    def mean_ranks(self) -> dict[str, str]:
        return {str(name): f"{rank:.1f}" for name, rank in self.ranks.mean().items()}

    @property
    def table(self) -> pd.DataFrame:
        """The rows of `sweep.csv`: one for each cell."""
        lines = []
        for place, row in enumerate(self.rows):
            about = {"data": row["data"]} | {f"setting.{name}": row["settings"].get(name) for name in self.settings}
            for name in self.methods:
                ranks = self.ranks.get(name, pd.Series(dtype=float))
                for cell in row["cells"].get(name, []):
                    names = {"method": name, "role": cell["role"], "metric": row["metric"]}
                    standing = {"verdict": cell["verdict"], "rank": ranks.get(place, np.nan), "mean_rank": ranks.mean()}
                    lines.append(about | names | cell["figures"] | standing)
        return pd.DataFrame(lines)

    @property
    def cells(self) -> pd.DataFrame:
        """As people read it. A line break parts a figure from its interval."""
        lines = []
        for row in self.rows:
            texts = {name: "\n".join(map(_text, row["cells"].get(name, []))) for name in self.methods}
            lines.append([self._label(row), *texts.values()])
        if self.mean_ranks:
            lines.append(["mean rank", *(self.mean_ranks.get(name, "") for name in self.methods)])
        return pd.DataFrame(lines, columns=["", *self.methods])

    def _label(self, row: Row) -> str:
        has_one_metric = len({each["metric"] for each in self.rows}) == 1
        settings = [f"{name}={value}" for name, value in row["settings"].items() if value != "none"]
        return ", ".join([row["data"], *settings, *([] if has_one_metric else [row["metric"]])])


def sweep_rows(summary: Summary) -> list[Row]:
    """One for the study, and one more for each setting in which its methods of one name differ."""
    facts, results = summary.facts, summary.table.set_index("method")
    noise = {"noise": f"{facts.wrong_labels:.1%}", "noise_kind": facts.noise_kind or "none"} if facts.noise else {}
    rows: dict[tuple, Row] = {}
    for method in methods_by_role(summary):
        settings = noise | summary.study.differences | method.differences
        empty = Row(data=facts.name, metric=summary.metric.name, anchor=summary.anchor, settings=settings, cells={})
        row = rows.setdefault(tuple(settings.items()), empty)
        row["cells"].setdefault(method.listing.name, []).append(_cell(summary, results.loc[method.name]))
    return list(rows.values())


def sweep_grid(rows: Sequence[Row]) -> Grid | None:
    """None unless one data set has several rows, or several rows try one method. A rare control gets no column."""
    rows = [row for row in rows if row["settings"] or len(row["cells"]) > 1]
    tried = Counter(name for row in rows for name, cells in row["cells"].items() if cells[0]["role"] != "baseline")
    if len({row["data"] for row in rows}) == len(rows) and max(tried.values(), default=0) < 2:
        return None
    names = list(dict.fromkeys(name for row in rows for name in row["settings"]))
    in_order = sorted(rows, key=lambda row: _order(row, names))
    roles = {name: cells[0]["role"] for row in in_order for name, cells in row["cells"].items()}
    methods = [name for name, role in roles.items() if role != "control" or 2 * tried[name] >= max(tried.values())]
    methods.sort(key=lambda name: (roles[name] != "baseline", name))
    return Grid(names, methods, in_order)


def gain_against_noise(grid: Grid, styles: LineStyles) -> list[LineChart]:
    """A panel for each data set, kind of noise and other setting that has several shares of wrong labels."""
    panels = []
    for alike in grouped(grid.rows, _all_but_the_noise).values():
        by_kind = grouped([row for row in alike if _noise(row)], lambda row: row["settings"]["noise_kind"])
        for kind, noisy in by_kind.items():
            rows = sorted([*(row for row in alike if not _noise(row)), *noisy], key=_noise)
            lines = [line for name in grid.methods if (line := _line(name, rows, styles))]
            if len(lines) > 1:
                limits = padded(np.concatenate([[*line.low, *line.y, *line.high] for line in lines]))  # type: ignore[misc]
                title = ", ".join([*_all_but_the_noise(rows[0]), f"noise: {kind}"])
                y_label = f"{rows[0]['metric']}, less the baseline's"
                panels.append(LineChart("percent of labels wrong", y_label, lines, limits, title=title, band=INTERVAL))
    return panels


def _line(name: str, rows: list[Row], styles: LineStyles) -> Line | None:
    cells = [(_noise(row), row["cells"][name][0]) for row in rows if name in row["cells"]]
    if len({noise for noise, _ in cells}) < 2:
        return None
    figures = pd.DataFrame([cell["figures"] for _, cell in cells])[["delta", "delta_low", "delta_high"]].to_numpy().T
    dashes = styles.dashes(name, is_control=cells[0][1]["role"] == "control")
    return Line(name, styles.colour(name), dashes, np.array([noise for noise, _ in cells]), *figures)


def _noise(row: Row) -> float:
    return float(row["settings"].get("noise", "0").removesuffix("%"))


def _all_but_the_noise(row: Row) -> tuple[str, ...]:
    return row["data"], *(f"{name}={value}" for name, value in row["settings"].items() if name not in ABOUT_NOISE)


def _cell(summary: Summary, result: pd.Series) -> Cell:
    is_baseline = result["verdict"] == "baseline"
    plain, signed = number_writer(summary.verdict), number_writer(summary.verdict, signed=True)
    write, figure = (plain, "value") if is_baseline else (signed, "delta")
    ends = [write(result[f"{figure}_{end}"]) for end in ("low", "high")]
    return Cell(
        score=plain(result["value"]),
        difference="" if is_baseline else signed(result["delta"]),
        interval=" to ".join(filter(None, ends)),
        verdict=result["verdict"],
        role=result["role"],
        merit=summary.metric.sign * float(result["delta"]),
        figures={name: float(result[name]) for name in FIGURES},
    )


def _text(cell: Cell) -> str:
    figure = f"{cell['difference'] or cell['score']} {MARKS.get(cell['verdict'], '')}".strip()
    return f"{figure}\n({cell['interval']})" if cell["interval"] else figure


def _order(row: Row, names: list[str]) -> list:
    """Numbers sort as numbers, so that 9 comes before 10."""
    order: list = [row["data"]]
    for name in names:
        text = row["settings"].get(name, "")
        try:
            order.append((1, float(text.removesuffix("%")), ""))
        except ValueError:
            order.append((0, 0.0, text))
    return order
