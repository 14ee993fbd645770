"""The page and the files beside it."""

import re
from dataclasses import replace
from html import escape
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from easyfirst import limits
from easyfirst.report import charts, figures
from easyfirst.report.charts import LineStyles
from easyfirst.report.summary import Summary
from easyfirst.results.verdict import Verdict


def test_the_page_holds_its_pictures_and_links_only_to_its_own_files(easyfirst, pictures):
    easyfirst("train", "data=image", f"data.path={pictures}", "epochs=1", "seeds=[0]", "ranking=random")
    easyfirst("report")
    page = Path("store/report/index.html").read_text()
    assert page.count("data:image/png") == 2 * 12 and not re.search(r'src="(?!data:)', page)
    assert all(Path("store/report", link).is_file() for link in re.findall(r'href="(?!data:|#)(.*?)"', page))
    assert {file.read_bytes()[:4] for file in Path("store/report/figures").glob("*.pdf")} == {b"%PDF"}


def test_users_text_stays_text(easyfirst, reviews):
    awkward = ["<script>alert(1)</script>", "=1+1", "${oc.env:SECRET}"]
    rows = pd.read_csv(reviews)
    rows["label"] = [awkward[row % 3] for row in rows.index]
    rows["text"] = rows["label"] + " " + rows["text"]
    rows.to_csv(reviews, index=False)
    data = "data=text", f"data.path={reviews}", "data.name='=<b>$x$/../[red]'"
    easyfirst("train", *data, "epochs=1", "ranking=ug", "seeds=[0]")
    easyfirst("report")
    page = Path("store/report/index.html").read_text()
    assert "<script>alert" not in page and "<b>$x" not in page and all(escape(text) in page for text in awkward)


def test_an_example_is_whole_and_has_its_true_place(easyfirst, reviews):
    rows = pd.read_csv(reviews)
    rows.loc[3, "text"] = "Two\nlines"
    rows.loc[20:60, "text"] = [f"{'long ' * (100 + row)}the end of {row}" for row in range(20, 61)]
    rows.to_csv(reviews, index=False)
    easyfirst("train", "data=text", f"data.path={reviews}", "epochs=1", "ranking=sl_short", "seeds=[0]")
    easyfirst("report")
    page = Path("store/report/index.html").read_text()
    found = re.findall(r"reviews.csv, data row (\d+) \(from 0\); rank \d+</small></summary><p>(.*?)</p>", page)
    assert len(found) == 6 and all(rows["text"][int(row)] == text for row, text in found)


def test_the_page_links_past_the_files_that_the_user_has_edited(report, summary_of, tmp_path, monkeypatch):
    monkeypatch.setattr(figures, "draw", lambda chart: Figure((1, 1)))
    report(tmp_path, [summary_of({"mine": 80})])
    edited = [tmp_path / "summary.csv", next(tmp_path.glob("figures/*-curves.pdf")), *tmp_path.glob("figures/*.svg")]
    for file in edited:
        file.write_text("mine")
    page = report(tmp_path, [summary_of({"mine": 75})]).read_text("utf-8")
    linked = [tmp_path / link for link in re.findall(r'href="(?!data:|#)(.*?)"', page)]
    assert tmp_path / "summary-2.csv" in linked and all(file.read_bytes() != b"mine" for file in linked)
    assert all(file.read_text() == "mine" for file in edited)


def test_methods_keep_their_colours_and_no_two_in_a_study_look_alike(summary_of, crowded):
    small = summary_of({"worse": 90, "better": 60})
    styles = LineStyles([small, crowded])
    lines = [{line.name: line for line in charts.curves(summary, styles).lines} for summary in (small, crowded)]
    assert all(line.colour == lines[1][name].colour for name, line in lines[0].items())
    assert len({(line.colour, line.dashes) for line in lines[1].values()}) == 18


def test_several_shares_are_drawn_against_the_rows_kept(summary_of):
    methods = {}
    for name, keep, accuracy in ("ccs", 50, 69), ("ccs", 10, 60), ("random", 10, 50), ("random", 50, 65):
        settings = {"selection": {"_target_": name}, "keep": keep / 100}
        methods[f"{name}_keep_{keep}"] = {"accuracy": accuracy, "settings": settings}
    summary = summary_of(methods)
    lines = {line.name: [*line.x, *line.y] for line in charts.rows_kept(summary, LineStyles([summary])).lines}
    assert lines == {"vanilla": [10, 100, 70, 70], "ccs": [10, 50, 60, 69], "random": [10, 50, 50, 65]}


def test_a_study_with_nothing_to_compare_still_has_a_page(report, summary_of, tmp_path, monkeypatch):
    monkeypatch.setattr(figures, "draw", lambda chart: Figure((1, 1)))
    study = summary_of({"mine": {"accuracy": 80, "seeds": 1}}).study
    without_baseline = Summary(Verdict(replace(study, methods=study.methods[1:]), None))
    all_diverged = Summary(Verdict(replace(study, methods=[], lost=["vanilla"]), None))
    page = report(tmp_path, [without_baseline, all_diverged]).read_text("utf-8")
    assert "Every seed of vanilla diverged" in page and "no verdict" in page and not re.search(r"\bnan\b", page)


def test_workers_draw_the_same_figures(report, summary_of, tmp_path, monkeypatch):
    files = []
    for cores in 1, 2:
        monkeypatch.setattr(limits, "allowed_cores", lambda cores=cores: cores)
        folder = report(tmp_path / str(cores), [summary_of({"mine": 80}), summary_of({}, "cats")]).parent
        files.append({file.name: file.read_bytes() for file in folder.glob("figures/[!.]*")})
    assert files[0] == files[1] and len(files[0]) == 10
