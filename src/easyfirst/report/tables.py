"""The summary as people read it, and as Markdown and LaTeX."""

import re
from collections.abc import Sequence

import pandas as pd

from easyfirst.report.summary import Summary, published

NOTES = (
    "Accuracy is at an epoch that the scored rows did not choose. Max on test is the paper's metric, and optimistic. "
    "Verdicts and intervals correct for the number of methods. "
    "Detectable is the smallest gain that would be confirmed four times in five. To baseline is the updates taken to "
    "reach the baseline's accuracy. Cost is all the seeds' training time, with scoring."
)
PAPER_NOTE = (
    "Maximum on the test set, ours / published (Kesgin & Amasyali 2022, Table 1). "
    "The published figures are for the full data sets, at the paper's settings."
)
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}


def formatted(values: pd.Series, pattern: str) -> pd.Series:
    return values.map(lambda value: "" if pd.isna(value) else pattern.format(value)).astype(str)


def intervals(low: pd.Series, high: pd.Series, pattern: str = "{:+.2f}") -> pd.Series:
    return (formatted(low, pattern) + " to " + formatted(high, pattern)).where(low.notna(), "")


def readable(summary: Summary) -> pd.DataFrame:
    """Cells as text, without the columns that are empty."""
    rows = summary.table
    cells = {
        "method": rows["method"],
        "seeds": formatted(rows["seeds"], "{}"),
        summary.metric.name: formatted(rows["value"], "{:.2f}" if summary.metric.is_percent else "{:.4g}"),
        "gain": formatted(rows["delta"].where(rows["verdict"] != "baseline"), "{:+.2f}"),
        "95% interval": intervals(rows["delta_low"], rows["delta_high"]),
        "verdict": rows["verdict"],
        "detectable": formatted(rows["detectable"].where(rows["verdict"] == "inconclusive"), "{:.1f}"),
        "macro-F1": formatted(rows["macro_f1"], "{:.2f}"),
        "max on test": formatted(rows["max_test_accuracy"], "{:.2f}"),
        "updates": formatted(rows["updates"], "{:,.0f}"),
        "to baseline": formatted(rows["updates_to_baseline"], "{:,.0f}"),
        "cost": formatted(rows["total_seconds"], "{:,.0f} s"),
    }
    return pd.DataFrame({name: column for name, column in cells.items() if (column != "").any()})


def paper_table(summaries: Sequence[Summary]) -> pd.DataFrame:
    """The paper's Table 1, with a column for each study of one of its data sets."""
    paper, columns = published(), {}
    for summary in summaries:
        if (data := summary.facts.name) in paper and summary.table["method"].isin(paper.index).any():
            ours = formatted(summary.table.set_index("method")["max_test_accuracy"].reindex(paper.index), "{:.2f}")
            heading = f"{summary.study.name}, {summary.facts.sizes['train']:,} rows"
            columns[heading] = ours.replace("", "not run") + " / " + formatted(paper[data], "{:.2f}")
    return pd.DataFrame(columns).reset_index() if columns else pd.DataFrame()


def markdown(title: str, cells: pd.DataFrame) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*\[\]<>|&$~!#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))

    lines = [
        list(map(escape, cells.columns)),
        ["---"] * cells.shape[1],
        *(list(map(escape, row)) for row in cells.to_numpy()),
    ]
    return f"## {escape(title)}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def latex(title: str, cells: pd.DataFrame) -> str:
    """For the booktabs package."""

    def escape(text: str) -> str:
        return re.sub(
            r"[\\~^<>|\[\]&%$#_{}]", lambda found: _LATEX.get(found[0], "\\" + found[0]), " ".join(text.split())
        )

    safe = cells.map(escape).rename(columns=escape).style.hide()
    return safe.to_latex(caption=escape(title), hrules=True, column_format="l" + "r" * (cells.shape[1] - 1))
