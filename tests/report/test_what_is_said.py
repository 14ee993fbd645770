"""What a page says of seeds, costs, epochs and rows, and how it spells a setting."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from torch import nn

from easyfirst import compare
from easyfirst.report import charts, figures, tables
from easyfirst.report.charts import LineStyles
from easyfirst.report.details import Details
from easyfirst.report.markup import latex_table
from easyfirst.report.summary import Summary
from easyfirst.report.terminal import summary_text
from easyfirst.results.listing import JudgingRules
from easyfirst.results.verdict import Verdict
from easyfirst.tasks.formula import Metric
from easyfirst.training.cost import Cost

pytestmark = pytest.mark.slow


@pytest.fixture
def no_drawing(monkeypatch):
    monkeypatch.setattr(figures, "draw", lambda chart: Figure((1, 1)))


def again(summary, **changes):
    return Summary(Verdict(replace(summary.study, **changes), summary.baseline))


def test_a_row_says_which_seeds_its_gain_rests_on(summary_of):
    summary = summary_of({"all": 80, "few": {"accuracy": 75, "seeds": 4, "diverged": [1]}})
    assert tables.main_table(summary)["on seeds"].tolist() == ["", "", "0, 2-3"]
    assert "This rests on seeds 0-4 (fewer for some" in summary.advice.notes[0]
    assert "on seeds" not in tables.main_table(summary_of({"all": 80}))

    stopped = again(summary_of({"mine": 80}), rules=JudgingRules(looks=(4, 7, 10)))  # Five seeds, and decided at four
    row = stopped.table.iloc[1]
    assert (row["seeds"], row["paired_seed_numbers"]) == (5, "0, 1, 2, 3")
    assert row["delta"] == pytest.approx((stopped.methods[1].means - stopped.baseline.means)[:4].mean())
    assert re.search(r"mine +5 .* helps +0-3 ", summary_text(stopped))
    assert stopped.advice.notes[0].startswith("This rests on seeds 0-3, and on 4,000 test rows")


def test_a_score_and_its_verdict_rest_on_the_groups(summary_of):
    alone = summary_of({"mine": 80})
    is_right = np.mean([*alone.baseline.finished.values()], axis=0) > 50
    in_forties = np.argsort(np.argsort(is_right, kind="stable")) // 40  # A group's rows are right or wrong together.
    grouped = again(alone, groups=in_forties)
    row, half_width = grouped.table.iloc[0], 1.96 * 100 * np.sqrt(0.7 * 0.3 / 100)
    for score in "value", "accuracy":
        assert row[f"{score}_high"] - row[f"{score}_low"] == pytest.approx(2 * half_width, rel=0.15)
    assert "4,000 test rows in 100 independent groups" in grouped.advice.notes[0]
    assert again(alone, groups=np.zeros(4000, int)).advice.sentences[0].startswith("No verdict: the test rows are all")


def test_the_cost_of_scoring_is_one_runs(summary_of):
    summary = summary_of({"mine": 80})
    for run in summary.methods[1].runs:
        run.scorers.update({f"for seed {run.seed}": Cost(30, 4.0), "shared": Cost(7, 1.0)})
    assert summary.advice.sentences[0].endswith("with as many updates, and 37 more to score the rows.")
    assert tables.other_measures(summary)["cost"].tolist() == ["2.0 s", "7.0 s"]


@pytest.mark.parametrize(
    ("config", "right", "wrong"),
    [
        ({}, ['seeds="auto"', "controls=True", "average=True"], ["seeds=auto", "recipe=", "code=all", "easyfirst "]),
        ({"epochs": 3}, ["seeds=auto", "controls=true", "recipe=practical", "code=all"], ['"auto"', "True"]),
    ],
)
def test_a_setting_is_spelled_as_the_study_was_asked_for(summary_of, config, right, wrong):
    mine = {"accuracy": 80, "noisy": True, "controls": ["plain", "missing"], "other_code": 2}
    summary = summary_of({"mine": mine, "plain": {"accuracy": 79.9, "noisy": True, "role": "control"}})
    summary.facts.settings["epochs"] = 3
    for run in (run for method in summary.methods for run in method.runs):
        run.config.update(config)
    text = summary_text(summary)
    assert all(words in text for words in right) and not any(words in text for words in wrong)


@pytest.mark.parametrize(
    ("logged", "updates"),
    [
        ({"validation_accuracy": [np.nan, 90, 90]}, 20),
        ({"choosing_0": [90, 80, 70], "choosing_1": [70, 90, 80]}, 15),
        ({}, 30),
    ],
)
def test_a_curve_is_marked_with_the_tables_score_at_the_chosen_epoch(summary_of, logged, updates):
    summary = summary_of({"mine": 80})
    for run in summary.methods[1].runs:
        run.history.update(logged | {"test_accuracy": [70, 80, 60]})
    chart = charts.curves(summary, LineStyles([summary]))
    assert chart.lines[1].mark == pytest.approx((updates, summary.table["value"][1]))
    assert chart.y_limits[1] > chart.lines[1].mark[1]


def test_each_band_and_ring_of_a_figure_has_a_key(summary_of):
    summary = summary_of({"mine": 80})
    keys = [
        " ".join(text.get_text() for text in figures.draw(chart).legends[0].texts)
        for chart in (charts.forest(summary), charts.curves(summary, LineStyles([summary])))
    ]
    assert "the margin, ±1.00 points" in keys[0] and "lowest seed" in keys[1] and "chosen epoch" in keys[1]


@pytest.mark.parametrize(
    ("settings", "is_drawn"),
    [
        ({"pacing": {}}, True),
        ({"selection": {}}, True),
        ({"selection": {}, "keep": 0.5}, False),
        ({"clean": {}, "selection": {}, "keep": 0.5, "pacing": {}}, True),
        ({"selection": {}, "keep": 0.5, "then_selection": {}}, True),
        ({"clean": {}}, False),
        ({}, False),
    ],
)
def test_pacing_is_drawn_only_where_the_rows_change_by_epoch(summary_of, settings, is_drawn):
    summary = summary_of({"mine": {"accuracy": 80, "settings": settings}})
    assert (charts.pacing(summary, LineStyles([summary])) is not None) == is_drawn


def test_a_regression_is_explained_without_classes_and_keeps_tiny_errors(summary_of, report, tmp_path, no_drawing):
    ranking = {"_target_": "easyfirst.ranking.dynamics.aum"}
    hardest = {"ranking": ranking, "selection": {"_target_": "easyfirst.curriculum.pruning.hardest"}, "keep": 0.5}
    summary = summary_of({"mine": {"accuracy": 80, "settings": hardest}})
    for method in summary.methods:
        method.scores = {seed: 1e-10 * scores for seed, scores in method.scores.items()}
        for run in method.runs:
            run.history["test_mae"] = [3e-8, 2e-8, 1e-8]
    summary = again(summary, facts=replace(summary.facts, task="regression", classes=[], metric=Metric("mae", False)))
    page = report(tmp_path, [summary], details=Details(data_map=np.full((3, 9), 0.5))).read_text("utf-8")
    words = re.sub(r"<.*?>", " ", page[page.index("<main>") : page.index("</main>")])
    assert "Data map" in words and not re.search(r"\bclass|probability|mean margin", words)
    assert pd.read_csv(tmp_path / "summary.csv")["value"].tolist() == pytest.approx([7e-9, 8e-9], rel=1e-3, abs=0)


def test_latex_has_the_controls_and_keeps_words_whole(full_report):
    assert re.search(r"against plain & 5 & \+5.00 .* helps", (full_report / "summary.tex").read_text("utf-8"))
    cells = pd.DataFrame({"method": ["hyperparameters"], "seeds": ["5"]})
    assert "allowbreak" not in latex_table("a", "Internationalisation.", cells)[0]


def test_the_page_links_to_the_rows_that_a_cleaning_drops(easyfirst, reviews, no_drawing):
    rows = pd.read_csv(reviews)
    spoiled = rows.index % 10 == 0
    rows.loc[spoiled, "label"] = rows["label"].map({"good": "bad", "bad": "good"})
    rows.to_csv(reviews, index=False)
    easyfirst("train", "data=text", f"data.path={reviews}", "epochs=1", "seeds=[0]", "clean=drop_flagged")
    count, of = map(int, re.search(r"flagged (\d+) of the (\d+) training", easyfirst("report")).groups())
    page = Path("store/report/index.html").read_text("utf-8")
    flagged, difficulties = (pd.read_csv(Path("store/report", link)) for link in re.findall(r'href="(rows/.*?)"', page))
    assert len(flagged) == count > 5 and spoiled[flagged["index"]].mean() > 0.8
    assert flagged[["text", "label"]].to_numpy().tolist() == rows.loc[flagged["index"]].to_numpy().tolist()
    assert "the flags behind every run of drop_flagged." in page
    assert len(difficulties) == of and "easyfirst score" not in page
    assert set(difficulties.nlargest(count, "difficulty_audit")["index"]) == set(flagged["index"])

    easyfirst(
        "train",
        "data=text",
        f"data.path={reviews}",
        "epochs=1",
        "seeds=[0,1]",
        "+method=drop_flagged_ug_gcl",
        "store=paced",
    )
    easyfirst("report", "store=paced")
    assert "flags of seed 0 of drop_flagged_ug_gcl. Each other" in Path("paced/report/index.html").read_text("utf-8")


def test_from_python_a_flagged_row_has_its_place_in_the_users_array(tmp_path, no_drawing):
    inputs = np.random.default_rng(0).normal(size=(400, 2)).astype("float32")
    labels, spoiled = (inputs[:, 0] > 0).astype(int), np.flatnonzero(inputs[:300, 0] > 1)[::3]
    labels[spoiled] = 0
    rows = (inputs[:300], labels[:300]), (inputs[300:], labels[300:])
    settings = {"epochs": 8, "lr": 0.3, "seeds": [0], "controls": False, "workers": 0}
    compare(lambda: nn.Linear(2, 2), *rows, methods=["drop_flagged"], **settings).save(tmp_path)
    flagged = pd.read_csv(next(tmp_path.glob("rows/*-flagged.csv")))["index"]
    assert len(flagged) > len(spoiled) / 2 and flagged[:8].isin(spoiled).all()
