"""Verdicts on runs that the user's own function trains."""

import importlib
import sys

import numpy as np
import pytest
import torch

import easyfirst
from easyfirst.messages import InputError
from easyfirst.store import Store, cleanup, code

VALUES = np.random.default_rng(0).permutation(120) + 1.0
SOURCE = """
def run(stream, seed):
    list(stream)
    return [{}, 1.0, 2.0 + seed]
"""


def forgetful(stream, seed):
    """The error, on hard test rows, of a model that is the mean of its last rows. Easy first is best for it."""
    for epoch in range(stream.epochs):
        stream.set_epoch(epoch)
        guess = VALUES[list(stream)[-20:]].mean()
    return abs(np.linspace(110, 120, 40) - guess)


def column(result, name):
    return result.table.set_index("method")[name].to_dict()


def test_the_verdict_is_that_of_the_scores(tmp_path):
    given = []

    def run(stream, seed):
        given.append((seed, torch.rand(1).item(), forgetful(stream, seed)))
        return torch.tensor(given[-1][2], requires_grad=True)

    names, seeds = ["vanilla", "easy_first", "hard_first", "shuffled_difficulty"], [3, 5, 7, 9, 11]
    result = easyfirst.compare_runs(run, VALUES, seeds=seeds, controls=names[2:], higher_is_better=False, margin=2)
    scores = {name: [scores for _, _, scores in given[place::4]] for place, name in enumerate(names)}
    expected = easyfirst.verdict(scores, controls={"easy_first": names[2:]}, higher_is_better=False, margin=2)
    assert result.table.select_dtypes("number").equals(expected.table.select_dtypes("number"))
    assert result.sentences == [each.replace("seeds 0-4", "seeds 3, 5, 7, 9, 11") for each in expected.sentences]
    assert column(result, "verdict").items() >= {"easy_first": "helps", "hard_first": "hurts"}.items()
    assert len({(seed, draw) for seed, draw, _ in given}) == 5  # Every method of a seed has the same start.
    assert "easy_first" in result.save(tmp_path).read_text("utf-8")


def test_auto_adds_seeds_only_while_undecided(capsys):
    easyfirst.compare_runs(forgetful, VALUES, higher_is_better=False, controls=False)
    assert capsys.readouterr().out.count("mean score") == 8

    def borderline(stream, seed):
        is_curriculum = VALUES[list(stream)[:10]].max() < 40
        return np.linspace(2, 3, 40) + is_curriculum * [1, 0, 2, 0.5, 1, 1, 1, 1, 1, 1][seed]

    result = easyfirst.compare_runs(borderline, VALUES, controls=False)
    assert "4 seeds leave easy_first undecided" in capsys.readouterr().out
    assert column(result, "verdict")["easy_first"] == "helps"


@pytest.mark.parametrize(
    ("run", "settings", "message"),
    [
        (lambda stream, seed: [len(stream), 1], {}, "never read its stream"),
        (lambda stream, seed: np.mean(list(stream)), {}, "not their mean"),
        (lambda stream, seed: {"rows": list(stream)}, {}, "returned dict"),
        (lambda stream, seed: list(stream)[seed:], {}, "same test rows"),
        (lambda stream, seed: 1 / 0, {"controls": ["hard"]}, "hard_first"),
        (lambda stream, seed: 1 / 0, {"margin": -1}, "margin=-1"),
        (lambda stream, seed: 1 / 0, {"reuse": "yes"}, "reuse='yes'"),
        (lambda stream, seed: 1 / 0, {"groups": [1, 1]}, "one group"),
        (forgetful, {"groups": [1, 2]}, "40 scores, and groups= has 2"),
        (lambda stream, seed: 1 / 0, {"pacing": lambda now, _: 1 + now}, "round 1"),
    ],
)
def test_mistakes_are_named_at_once(run, settings, message):
    with pytest.raises(ValueError, match=message):
        easyfirst.compare_runs(run, VALUES, **settings)


def test_the_report_tells_of_runs_that_stop_short_or_diverge():
    def run(stream, seed):
        return np.array(list(stream)) * (np.nan if seed == 1 else 1)

    text = " ".join(easyfirst.compare_runs(run, VALUES, epochs=4, seeds=range(3)).sentences)
    assert "read only 25% of its stream" in text and "1 of the 3 seeds of vanilla diverged" in text


@pytest.mark.filterwarnings("ignore:This run repeats some rows")
def test_the_report_tells_of_rows_that_the_curriculum_never_draws():
    drawn = []

    def run(stream, seed):
        drawn.append(set(stream))
        return [1.5, 2.5]

    result = easyfirst.compare_runs(run, VALUES, pacing=lambda now, rounds: 0.5, seeds=[0], controls=False)
    assert len(drawn[1]) == 60 and "easy_first never draws 60 of the 120 training rows" in " ".join(result.sentences)


def test_a_killed_study_keeps_its_finished_runs(tmp_path):
    log, fuse = tmp_path / "log", tmp_path / "fuse"
    log.write_text("")

    def run(stream, seed):
        if seed == 1 and fuse.exists():
            raise KeyboardInterrupt
        log.write_text(log.read_text() + str(seed))
        return forgetful(stream, seed)

    def compare(difficulty=VALUES, **settings):
        log.write_text("")
        easyfirst.compare_runs(run, difficulty, seeds=[0, 1], store=tmp_path / "store", **settings)
        return log.read_text()

    fuse.touch()
    with pytest.raises(KeyboardInterrupt):
        compare()
    fuse.unlink()
    assert compare() == "11111"
    assert compare(reuse=True) == ""
    for changed in {"pacing": "root"}, {"difficulty": -VALUES}, {"labels": VALUES % 2}:
        assert compare(reuse=True, **changed) == "00001111"  # Vanilla's are kept.
    assert compare(reuse=True, epochs=2) == "0000011111"
    assert compare() == "0000011111"  # The study was finished, and nothing shows that `run` still does the same.

    store = Store(tmp_path / "store")
    cleanup.free(store, set(cleanup.CHOICES))
    assert [(use.kind, use.count) for use in cleanup.uses(store)] == [("methods", 5), ("outside_runs", 54)]


def test_what_run_reads_may_change_unseen_so_only_your_word_reuses_its_runs(tmp_path):
    file = tmp_path / "score"

    def run(stream, seed):
        list(stream)
        return np.full(5, float(file.read_text()))

    def score(text, **settings):
        file.write_text(text)
        result = easyfirst.compare_runs(run, VALUES, seeds=[0], controls=False, store=tmp_path / "store", **settings)
        return column(result, "value")["vanilla"]

    assert [score("2"), score("3"), score("4", reuse=True)] == [2, 3, 3]


@pytest.mark.parametrize(("value", "reuse", "expected"), [(2, "unfinished", 1), (3, "unfinished", 0), (2, False, 0)])
def test_a_study_that_was_cut_short_is_finished_aloud_unless_it_was_edited(tmp_path, value, reuse, expected):
    fuse = tmp_path / "fuse"

    def compare(value, **settings):
        def run(stream, seed):
            if seed == 1 and fuse.exists():
                raise KeyboardInterrupt
            return np.full(len(list(stream)), value)

        return easyfirst.compare_runs(run, VALUES, seeds=[0, 1], controls=False, store=tmp_path / "store", **settings)

    fuse.touch()
    with pytest.raises(KeyboardInterrupt):
        compare(2)
    fuse.unlink()
    result = compare(value, reuse=reuse)
    assert column(result, "value")["vanilla"] == value
    assert sum("took 2 runs from the store" in sentence for sentence in result.sentences) == expected


def test_groups_reach_the_verdict():
    def run(stream, seed):  # The curriculum gets the first of four patients right, and vanilla none.
        return np.arange(100) < 25 * (VALUES[list(stream)[:10]].max() < 40)

    results = [
        easyfirst.compare_runs(run, VALUES, controls=False, groups=each) for each in (None, np.arange(100) // 25)
    ]
    assert [column(result, "verdict")["easy_first"] for result in results] == ["helps", "inconclusive"]


def test_an_edit_to_run_always_shows(tmp_path, monkeypatch):
    def first_score(run):
        result = easyfirst.compare_runs(run, VALUES, seeds=[0], controls=False, store=tmp_path / "store")
        return round(column(result, "value")["vanilla"] * 3 - 3)

    def in_a_script(value, **variables):
        names = {"__name__": "__main__", "easyfirst": easyfirst, **variables}
        exec(SOURCE.format(f"easyfirst and {value}"), names)
        return names["run"]

    def in_a_module(value):
        (tmp_path / "own_run.py").write_text(SOURCE.format(value))
        sys.modules.pop("own_run", None)
        code._sources.pop("own_run", None)
        importlib.invalidate_caches()
        return importlib.import_module("own_run").run

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    assert [first_score(in_a_script(value)) for value in (5, 6)] == [5, 6]
    assert [first_score(in_a_script("rate", rate=value)) for value in (7, 8)] == [7, 8]
    assert [first_score(in_a_module(value)) for value in (3, 4)] == [3, 4]
    del sys.modules["own_run"]


def test_a_run_that_cannot_be_pickled_may_use_a_store(tmp_path):
    numbers = (number for number in range(9))

    def run(stream, seed):
        return [next(numbers), *stream]

    assert len(easyfirst.compare_runs(run, VALUES, seeds=[0], store=tmp_path).table) == 5


def test_several_processes_may_not_share_a_store(tmp_path, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(InputError, match="each other's locks"):
        easyfirst.compare_runs(forgetful, VALUES, store=tmp_path)
