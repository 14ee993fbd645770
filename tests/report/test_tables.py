"""The tables, in a terminal and in their files."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from sklearn.metrics import recall_score

import easyfirst
from easyfirst.report import terminal
from easyfirst.report.markup import escape_latex, latex_file, latex_table, markdown_study
from easyfirst.report.sweep import sweep_grid, sweep_rows
from easyfirst.report.tables import main_table, recall_rows


def test_the_terminal_opens_with_the_advice_and_its_tables_fit(crowded, trials, capsys):
    terminal.print_summary(crowded)
    printed = capsys.readouterr().out.strip()
    assert printed == terminal.summary_text(crowded)
    name, warning, advice, *_ = printed.splitlines()
    assert (name, warning[:10], advice) == (crowded.study.name, "Warning: 1", crowded.advice.recommendation[0])
    assert re.search(r"Candidates\n  better +5 +76.00 ± 0.04 +\+6.00 .* helps +30\n", printed)
    assert re.search(r"Controls\n  plain .*\n", printed) and re.search(r"shaky +4 of 5", printed)
    assert re.search(r"\nbetter\n  against plain +5 +\+5.00 .* helps\n", printed)

    terminal.print_table("Crowds", trials[0].main_table())
    lines = [*printed.splitlines()[3:], *capsys.readouterr().out.splitlines()]
    assert max(cell_len(line) for line in lines if line not in crowded.advice.sentences) <= 100


@given(st.lists(st.text("ab_漢", min_size=1, max_size=150), min_size=1, max_size=3), st.integers(1, 12))
def test_any_table_fits_and_loses_no_number(names, columns):
    numbers = {f"column {column}": [f"{column}.{row}5" for row in range(len(names))] for column in range(columns)}
    with terminal.console.capture() as printed:
        terminal.print_table("", pd.DataFrame({"method": names, **numbers}))
    assert max(map(cell_len, printed.get().splitlines())) <= 100
    assert set(np.ravel(list(numbers.values()))) <= set(printed.get().split())


def test_an_error_is_shown_in_its_own_unit_and_direction():
    errors = np.random.default_rng(0).normal([[[50_000]], [[40_000]]], 100, (2, 3, 50))
    result = easyfirst.verdict({"vanilla": errors[0], "<b>mine": errors[1]}, higher_is_better=False)
    for text in str(result), result._repr_html_():
        assert "lower is better" in text and "change" in text and "helps" in text
    assert re.search(r"mine +3 +(39|40),\d{3} ± \d+ +-(9|10),\d{3} ", str(result))
    assert "<b>mine" not in result._repr_html_() and "computed outside easyfirst" in result._repr_html_()


def test_each_file_says_what_made_it(full_report):
    for name in "index.html", "summary.csv", "summary.md", "summary.tex":
        text = (full_report / name).read_text("utf-8")
        assert all(fact in text for fact in ("data.path=a b.csv", "abc123", "torch 2.99", "2, 3 (diverged), 4")), name


def test_controls_have_a_file(full_report):
    controls = pd.read_csv(full_report / "controls.csv").set_index("control")
    assert dict(controls["verdict"]) == {"plain": "helps", "never_trained": "not run"}
    assert controls["delta"]["plain"] == pytest.approx(5)


@pytest.mark.parametrize("several_labels", [False, True])
def test_recall_is_scikit_learns(summary_of, several_labels):
    summary = summary_of({"mine": {"accuracy": 80, "noisy": True}})
    runs = summary.methods[1].runs
    if several_labels:
        for run in runs:
            labels, predictions = (np.eye(3, dtype=int)[each] for each in (run.labels, run.predictions))
            vars(run).update(labels=labels | [0, 1, 0], predictions=predictions | [1, 0, 0])
    rows = recall_rows(summary).query("method == 'mine'")
    expected = np.mean([recall_score(run.labels, run.predictions, average=None) for run in runs], axis=0)
    assert list(rows["recall"]) == pytest.approx(100 * expected) and list(rows["too_few_rows"]) == [False, False, True]


def test_a_sweep_is_one_grid(summary_of):
    methods = {
        f"mine (start={start})": {"accuracy": accuracy, "listed_as": "mine", "differences": {"start": start}}
        for start, accuracy in {"0.1": 60, "0.9": 80}.items()
    }
    summaries = [summary_of({}, "alone"), *(summary_of(methods, "birds", {"epochs": n}) for n in ("10", "9"))]
    grid = sweep_grid([row for summary in summaries for row in sweep_rows(summary)])
    assert (grid.settings, grid.methods) == (["epochs", "start"], ["vanilla", "mine"])
    assert [row["settings"]["epochs"] for row in grid.rows] == ["9"] * 3 + ["10"] * 3
    cells = [(cell["score"], cell["verdict"]) for row in grid.rows[1:3] for cell in row["cells"]["mine"]]
    assert (
        cells == [("60.00", "hurts"), ("80.00", "helps")] and sweep_grid(sweep_rows(summary_of({"mine": 80}))) is None
    )


def test_markdown_and_latex_keep_text_as_text(summary_of):
    text = markdown_study(summary_of({"my_own": 80}, name="<b>|*x*"))
    assert text.startswith("## \\<b\\>\\|\\*x\\*\n") and "| Candidates | my_own | 5 | 80.00 ± 0.04 |" in text
    assert escape_latex(r"\input{x} 5%") == r"\textbackslash{}input\{x\} 5\%"
    (table,) = latex_table("a", "b", main_table(summary_of({})), comments=["one\n\\two"])
    assert table.startswith("% one \\two\n")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="There is no pdflatex on the PATH.")
@pytest.mark.parametrize("options", ["10pt", "12pt", "twocolumn"])
def test_the_latex_fits_an_article(full_report, tmp_path, options):
    errors = np.random.default_rng(0).normal([[[2e6]], [[1e6]]], 1e6, (2, 3, 50))
    large = easyfirst.verdict({"vanilla": errors[0], "a_method_of_my_own": errors[1]}, higher_is_better=False)
    many = [table for n in range(60) for table in latex_table(f"large-{n}", "Large", main_table(large._summary))]
    tables = (full_report / "summary.tex").read_text("utf-8")
    label = re.search(r"\\label\{(tab:pets.*?)\}", tables)[1]
    body = f"See Table~\\ref{{{label}}}.\n{tables}\\clearpage\n{latex_file(many)}"
    article = f"\\documentclass[{options}]{{article}}\\usepackage{{booktabs}}\\begin{{document}}{body}\\end{{document}}"
    (tmp_path / "article.tex").write_text(article, "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "article.tex"]
    compiled = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False)
    assert compiled.returncode == 0, compiled.stdout
    assert not re.findall(r"Overfull.*|Float too large.*", compiled.stdout)
    assert f"\\newlabel{{{label}}}" in (tmp_path / "article.aux").read_text() and r"76.00 $\pm$ 0.04" in tables
