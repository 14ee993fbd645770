"""A report reuses the sections of unchanged studies, and is still what a report from nothing would be."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from matplotlib.figure import Figure

from easyfirst import limits
from easyfirst.cli.report import publish
from easyfirst.report import figures, page, reuse
from easyfirst.report.reuse import FOLDER
from easyfirst.results.studies import load_studies, load_study
from easyfirst.store import Store


def files_of_the_report():
    return {file.name: file.read_bytes() for file in Path("store/report").glob("[!.]*.*")}


def damage(pattern):
    file = sorted(Path("store").glob(pattern))[0]
    content = file.read_bytes()
    file.write_bytes(content[:-3] + bytes([content[-3] ^ 1]) + content[-2:])


def edit_listings(**fields):
    for file in Path("store/methods").glob("method-*"):
        listing = json.loads(file.read_text())
        file.write_text(json.dumps(listing | {"time": listing["time"] + 1} | fields))


def test_a_section_is_made_again_when_anything_behind_it_changes(easyfirst, reviews, monkeypatch):
    monkeypatch.setattr(figures, "draw", lambda chart: Figure((1, 1)))
    job = "train", "data=text", f"data.path={reviews}", "seeds=[0,1,2]"
    for settings in ["epochs=1"], ["epochs=1", "ranking=sl_short"], ["epochs=2"]:
        easyfirst(*job, *settings)
    made, make_section = [], page.study_section
    monkeypatch.setattr(limits, "allowed_cores", lambda: 1)  # A worker could not add to the list.
    monkeypatch.setattr(page, "study_section", lambda *given: made.append(given) or make_section(*given))

    def sections_made(**options):
        made.clear()
        publish(Store("store"), **options)
        count, with_cache = len(made), files_of_the_report()
        shutil.rmtree(Path("store/report", FOLDER))
        publish(Store("store"), **options)
        assert files_of_the_report() == with_cache and len(with_cache) >= 5
        return count

    assert [sections_made(), sections_made()] == [2, 0]
    edit_listings()  # As a job does that trains nothing
    assert sections_made() == 0

    changes = {
        "a note": (lambda: edit_listings(notes=["Mind the gap."]), 2),
        "a damaged run": (lambda: damage("runs/*/scores.npy"), 1),
        "a damaged section": (lambda: [damage(f"report/{FOLDER}/{file.name}") for file in cache.iterdir()], 2),
        "a lost figure": (lambda: next(Path("store/report/figures").glob("*.pdf")).unlink(), 1),
        "an edited figure": (lambda: next(Path("store/report/figures").glob("*.svg")).write_text("mine"), 1),
        "lost data": (lambda: shutil.rmtree("store/data"), 1),
        "damaged difficulties": (lambda: damage("difficulties/*/difficulty.npy"), 1),
        "the code": (lambda: monkeypatch.setattr(reuse, "CODE", "edited"), 2),
    }
    cache = Path("store/report", FOLDER)
    for name, (change, expected) in changes.items():
        change()
        assert sections_made() == expected, name
    assert [sections_made(margin=3.0), sections_made(margin=3.0, methods=["vanilla"])] == [2, 1]


def test_one_study_alone_is_loaded_as_it_is_among_the_others(easyfirst, reviews):
    job = "train", "data=text", f"data.path={reviews}", "seeds=[0,1]"
    for settings in ["epochs=1"], ["epochs=1", "ranking=sl_short"], ["epochs=2"]:
        easyfirst(*job, *settings)
    next(Path("store/methods").glob("method-*")).unlink()  # Its runs hold a listing too.
    studies = load_studies(Store("store"))
    assert sorted(len(study.methods) for study in studies) == [1, 2]
    for study in studies:
        alone = load_study(Store("store"), study.facts.key)
        runs = [{each.name: [run.entry.key for run in each.runs] for each in own.methods} for own in (alone, study)]
        assert runs[0] == runs[1] and alone.facts == study.facts


def test_crowds_are_drawn_again_only_if_their_trials_change(report, summary_of, trials, tmp_path, monkeypatch):
    drawn = []
    monkeypatch.setattr(limits, "allowed_cores", lambda: 1)
    monkeypatch.setattr(figures, "draw", lambda chart: drawn.append(chart) or Figure((1, 1)))
    fewer_seeds = [replace(trial, entries=trial.entries[:4]) for trial in trials]
    counts = []
    for own in trials, trials, fewer_seeds:
        report(tmp_path, [summary_of({})], own)
        counts.append(sum(isinstance(chart, list) for chart in drawn))
    assert counts == [1, 1, 2]


@pytest.mark.parametrize(
    ("name", "matters"),
    [("report/templates/study.html", True), ("statistics/judging.py", True), ("models/a.py", False)],
)
def test_an_edit_to_a_template_or_a_module_changes_the_key(tmp_path, monkeypatch, name, matters):
    monkeypatch.setattr(reuse, "PACKAGE", tmp_path)
    (tmp_path / name).parent.mkdir(parents=True)
    keys = set()
    for content in "before", "after":
        (tmp_path / name).write_text(content)
        keys.add(reuse._code_key())
    assert (len(keys) == 2) == matters
