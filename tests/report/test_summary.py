"""Verdicts and their sentences, from records whose accuracies are known."""

import numpy as np
import pytest

from easyfirst.digests import digest
from easyfirst.report.summary import Summary
from easyfirst.report.tables import paper_column, paper_table
from easyfirst.results.studies import load_studies
from easyfirst.results.verdict import Verdict
from easyfirst.store import Store

CURRICULUM = {"schedule": {}, "ranking": {"_target_": "a.b"}, "pacing": {}, "hard_first": False, "budget": "epochs"}
METHODS = {
    "vanilla": {"schedule": {}},
    "vanilla_decay": {"schedule": {"_target_": "a.decay"}},
    "ecvst_pcl": CURRICULUM,
    "ecvst_pcl_hard_first": CURRICULUM | {"hard_first": True},
    "uniform_pcl": CURRICULUM | {"ranking": {"_target_": "easyfirst.ranking.baselines.uniform"}},
    "st_pcl": CURRICULUM | {"ranking": {"_target_": "a.c"}},
}
LABELS = np.arange(4000, dtype=np.uint8) % 4


@pytest.fixture
def record(tmp_path):
    """Writes runs just as store format 1 holds them, and summarises the store."""

    def put(method, accuracy, seeds=range(5), epochs=2, diverged=False, updates=20, same_errors=False):
        for seed in seeds:
            meta = {
                "names": {"data": "cifar10", "model": "student", "method": method},
                "data": {"key": "rows", "source": "none", "splits": {}, "rows": {"train": 10, "test": len(LABELS)}},
                "settings": {"epochs": epochs},
                "method": METHODS[method],
                "seed": seed,
                "diverged": diverged,
                "history": {"updates": [10, updates], "test_accuracy": [accuracy - 5, accuracy + 1]},
                "cost": {"updates": updates, "seconds": 1},
                "scorers": {"shared": {"updates": 7, "seconds": 3}} if method == "ecvst_pcl" else {},
                "difficulty": None,
                "environment": {},
                "config": {"epochs": epochs},
            }
            rng = np.random.default_rng([seed, 0 if same_errors else len(method)])
            wrong = rng.permutation(len(LABELS)) >= 40 * accuracy + seed % 5 - 2
            parts = {"labels": LABELS, "predictions": (LABELS + wrong) % 4}
            Store(tmp_path).cached("runs", digest(meta), lambda meta=meta, parts=parts: (meta, parts))
        return [Summary(Verdict(study, study.find("vanilla"))) for study in load_studies(Store(tmp_path))]

    return put


@pytest.fixture
def advice(record):
    def of(**accuracies):
        for method, accuracy in accuracies.items():
            (summary,) = record(method, accuracy)
        return summary.advice.sentences

    return of


def test_the_table(record):
    for method, accuracy in zip(METHODS, (70, 70, 80, 60, 70), strict=False):
        (summary,) = record(method, accuracy)
    rows = summary.table.set_index("method")
    assert rows["verdict"][["ecvst_pcl", "ecvst_pcl_hard_first"]].tolist() == ["helps", "hurts"]
    assert rows["role"][["vanilla", "ecvst_pcl", "uniform_pcl"]].tolist() == ["baseline", "candidate", "control"]
    expected = {"accuracy": 80, "value": 80, "max_test_accuracy": 81, "delta": 10, "updates_to_baseline": 10}
    expected |= {"total_updates": 107, "total_seconds": 8, "published": 73.24}
    assert rows.loc["ecvst_pcl", list(expected)].tolist() == pytest.approx(list(expected.values()))
    assert paper_table([paper_column(summary)]).set_index("method").iloc[:2, 0].tolist() == [
        "71.00 / 71.76",
        "not run / 69.59",
    ]


def test_a_candidate_that_beats_its_controls_is_recommended(advice):
    sentences = advice(vanilla=70, vanilla_decay=70, ecvst_pcl=80, uniform_pcl=70)
    assert sentences[0].startswith("Use ecvst_pcl: it gains 10.00 points over vanilla") and "7 more" in sentences[0]
    assert sentences[1] == "ecvst_pcl also beats these controls: vanilla_decay, uniform_pcl."
    assert "the papers' recipe" in sentences[-1]


def test_a_plain_control_that_does_as_well_is_recommended_in_its_place(advice):
    sentences = advice(vanilla=70, vanilla_decay=80, ecvst_pcl=80, uniform_pcl=70)
    assert sentences[0].startswith("Use vanilla_decay") and "beats its controls" not in " ".join(sentences)


def test_a_plain_control_that_is_not_shown_to_be_worse_is_offered_too(advice):
    first, _, third, *_ = advice(vanilla=70, vanilla_decay=79.8, ecvst_pcl=80, uniform_pcl=70)
    assert first.startswith("Try ecvst_pcl") and third.startswith("vanilla_decay may serve as well")


def test_a_control_that_was_not_run_is_named(advice):
    text = " ".join(advice(vanilla=70, vanilla_decay=70, ecvst_pcl=80))
    assert (
        text.startswith("Try ecvst_pcl") and "not run: the uniform ranking" in text and "beats its controls" not in text
    )


def test_extra_updates_are_in_the_first_sentence(record):
    record("vanilla", 70, updates=34)
    assert "more updates (45 against 34)" in record("ecvst_pcl", 80, updates=45)[0].advice.sentences[0]


def test_where_nothing_helps_the_best_candidate_is_the_highest_in_the_table(advice):
    sentences = advice(vanilla=70, ecvst_pcl=60, st_pcl=69.9, uniform_pcl=70.1)
    assert sentences[0].startswith("Keep vanilla") and sentences[1].startswith("The best candidate, st_pcl, loses 0.10")


def test_plain_training_may_be_shown_to_be_as_good(record):
    record("vanilla", 70, same_errors=True)
    (summary,) = record("ecvst_pcl", 70, same_errors=True)
    assert summary.table["verdict"][1] == "equivalent" and "which is as good" in summary.advice.sentences[0]


def test_an_open_result_says_what_could_have_been_seen_and_what_to_do(record):
    record("vanilla", 70)
    assert "one seed" in record("ecvst_pcl", 70, seeds=[0])[0].advice.sentences[0]
    text = " ".join(record("ecvst_pcl", 70, seeds=[0, 1])[0].advice.sentences)
    assert "could have confirmed a gain of about" in text and "seeds=auto" in text


def test_guessing_and_divergence_are_said_first(record):
    record("vanilla", 25)
    assert "only guesses the commonest class" in record("ecvst_pcl", 25)[0].advice.sentences[0]
    assert record("ecvst_pcl", 0, seeds=[9], diverged=True)[0].advice.sentences[0].startswith("1 of the 6 seeds")


def test_other_settings_and_diverged_seeds_are_never_averaged_in(record):
    record("vanilla", 70)
    record("vanilla", 10, seeds=[9], diverged=True)
    rows = [summary.table.iloc[0] for summary in record("vanilla", 50, epochs=3)]
    found = [(row["data"], row["epochs"], round(row["accuracy"]), row["seeds"], row["failed_seeds"]) for row in rows]
    assert found == [("cifar10 (epochs=2)", "2", 70, 5, 1), ("cifar10 (epochs=3)", "3", 50, 5, 0)]
