"""One table, and one figure, across data sets and noise levels."""

import shutil
import subprocess
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata

from easyfirst.report.charts import LineStyles
from easyfirst.report.details import Details
from easyfirst.report.markup import latex_file, latex_grid
from easyfirst.report.page import save_report, write_report
from easyfirst.report.sweep import KEY, gain_against_noise, sweep_grid, sweep_rows

SCORES = {
    ("birds", "0.0%"): (70, 60),
    ("birds", "20.0%"): (80, 75),
    ("birds", "40.0%"): (75, 85),
    ("=cats & 5%", ""): (60, 80),
}


@pytest.fixture(scope="module")
def summaries(summary_of):
    made = []
    for (name, noise), (mine, other) in SCORES.items():
        differences = {"noise": noise, "noise_kind": "none" if noise == "0.0%" else "uniform"} if noise else None
        made.append(summary_of({"my_own1": mine, "another": other}, name, differences))
    return made


def grid_of(summaries):
    return sweep_grid([row for summary in summaries for row in sweep_rows(summary)])


def test_the_files_have_intervals_marks_and_mean_ranks(summaries, tmp_path):
    page = save_report(tmp_path, partial(write_report, [(summary, Details()) for summary in summaries], []))
    table = pd.read_csv(tmp_path / "sweep.csv")
    ranks = rankdata([[-70, -mine, -other] for mine, other in SCORES.values()], axis=1).mean(axis=0)
    assert table.groupby("method")["mean_rank"].first()[["vanilla", "my_own1", "another"]].tolist() == ranks.tolist()
    same = pd.read_csv(tmp_path / "summary.csv")
    assert sorted(table["delta_low"].dropna()) == sorted(same["delta_low"].dropna()) and "'=cats & 5%" in set(
        table["data"]
    )

    latex = (tmp_path / "sweep.tex").read_text("utf-8")
    assert latex.count(r"\begin{table*}") == 1 and r"+10.00 $\uparrow$" in latex and r"$-$10.00 $\downarrow$" in latex
    assert r"cats \& 5\%" in latex and "mean rank" in page.read_text("utf-8")
    assert (tmp_path / "figures" / "sweep-noise.pdf").exists()


def test_the_figure_has_each_gain_at_its_noise(summaries):
    (panel,) = gain_against_noise(grid_of(summaries), LineStyles(summaries))
    line = next(line for line in panel.lines if line.name == "another")
    assert panel.title == "birds, noise: uniform" and line.x.tolist() == [0, 20, 40]
    np.testing.assert_allclose(line.y, [-10, 5, 15])


def test_unrelated_studies_make_no_sweep(summary_of):
    assert grid_of([summary_of({"mine": 80}, "birds"), summary_of({"yours": 80}, "cats")]) is None


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="There is no pdflatex on the PATH.")
def test_a_large_sweep_fits_an_article(summaries, tmp_path):
    cells = grid_of(summaries).cells
    wide = pd.concat([cells, *(cells.iloc[:, 1:].add_suffix(f"_gcl_sawtooth_{n}") for n in range(3))], axis=1)
    body = latex_file(latex_grid("sweep", KEY, pd.concat([wide] * 6, ignore_index=True)))
    article = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "article.tex").write_text(article, "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "article.tex"]
    compiled = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False)
    assert compiled.returncode == 0 and "Overfull" not in compiled.stdout, compiled.stdout
    assert "Float too large" not in compiled.stdout
