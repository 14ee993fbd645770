"""Verdicts from records whose accuracies are known."""

import numpy as np
import pytest

from easyfirst.digests import digest
from easyfirst.report.results import load_studies
from easyfirst.report.summary import Summary
from easyfirst.report.tables import latex, markdown, paper_table, readable
from easyfirst.store import Store

CURRICULUM = {"schedule": {}, "ranking": {"_target_": "a.b"}, "pacing": {}, "hard_first": False, "budget": "epochs"}
METHODS = {
    "vanilla": {"schedule": {}},
    "vanilla_decay": {"schedule": {"_target_": "a.decay"}},
    "ecvst_pcl": CURRICULUM,
    "ecvst_pcl_hard_first": CURRICULUM | {"hard_first": True},
    "uniform_pcl": CURRICULUM | {"ranking": {"_target_": "easyfirst.ranking.baselines.uniform"}},
}


@pytest.fixture
def record(tmp_path):
    def put(method, accuracy, seeds=range(5), epochs=2, data="cifar10", diverged=False):
        for seed in seeds:
            meta = {
                "names": {"data": data, "model": "student", "method": method},
                "data": {"key": "rows", "rows": {"train": 10, "test": 1000}},
                "settings": {"epochs": epochs},
                "method": METHODS[method],
                "seed": seed,
                "diverged": diverged,
                "history": {"updates": [10, 20], "test_accuracy": [accuracy - 5, accuracy + 1]},
                "cost": {"updates": 20, "seconds": 1},
                "scorers": {"shared": {"updates": 7, "seconds": 3}} if method == "ecvst_pcl" else {},
            }
            wrong = np.random.default_rng([seed, len(method)]).permutation(1000) >= 10 * accuracy + seed % 5 - 2
            parts = {"labels": np.zeros(1000, np.uint8), "predictions": wrong.astype(np.uint8)}
            Store(tmp_path).cached("runs", digest(meta), lambda meta=meta, parts=parts: (meta, parts))
        return [Summary(study, study.find("vanilla")) for study in load_studies(Store(tmp_path))]

    return put


@pytest.mark.parametrize(
    ("decay", "sentence"), [(70, "It beats its controls"), (80, "cannot be told from vanilla_decay")]
)
def test_the_verdict_and_the_controls(record, decay, sentence):
    for method, accuracy in zip(METHODS, (70, decay, 80, 60, 70), strict=True):
        (summary,) = record(method, accuracy)
    rows = summary.table.set_index("method")
    assert rows["verdict"][["ecvst_pcl", "ecvst_pcl_hard_first", "uniform_pcl"]].tolist() == [
        "helps",
        "hurts",
        "inconclusive",
    ]
    figures = [
        "accuracy",
        "max_test_accuracy",
        "delta",
        "updates_to_baseline",
        "total_updates",
        "total_seconds",
        "published",
    ]
    assert rows.loc["ecvst_pcl", figures].tolist() == pytest.approx([80, 81, 10, 10, 107, 8, 73.24])
    assert summary.sentences[0].startswith("A curriculum helps") and sentence in summary.sentences[2]
    assert paper_table([summary]).set_index("method").iloc[:2, 0].tolist() == ["71.00 / 71.76", "not run / 69.59"]


def test_an_inconclusive_result_says_what_could_have_been_seen(record):
    record("vanilla", 70)
    assert "one seed" in record("ecvst_pcl", 70, seeds=[0])[0].sentences[0]
    assert "could have confirmed a gain of about" in record("ecvst_pcl", 70)[0].sentences[1]


def test_other_settings_and_diverged_seeds_are_never_averaged_in(record):
    record("vanilla", 70)
    record("vanilla", 10, seeds=[9], diverged=True)
    rows = [summary.table.iloc[0] for summary in record("vanilla", 50, epochs=3)]
    found = [(row["data"], round(row["accuracy"]), row["seeds"], row["failed_seeds"]) for row in rows]
    assert found == [("cifar10 (epochs=2)", 70, 5, 1), ("cifar10 (epochs=3)", 50, 5, 0)]


def test_markdown_and_latex_keep_text_as_text(record):
    cells = readable(record("vanilla_decay", 70)[0])
    assert markdown("<b>|*x*", cells).startswith("## \\<b\\>\\|\\*x\\*\n") and "| vanilla_decay |" in markdown(
        "", cells
    )
    assert r"\caption{\textbackslash{}input\{x\} 5\%}" in latex(r"\input{x} 5%", cells)
    assert r"vanilla\_decay & 5 & 70.00" in latex("", cells)
