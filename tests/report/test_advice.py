"""The verdict's sentences about shares of the rows, about other metrics, and about more seeds."""

from dataclasses import replace

import numpy as np
import pytest

from easyfirst.report import tables
from easyfirst.report.advice import Advice
from easyfirst.report.summary import Summary
from easyfirst.report.terminal import summary_text
from easyfirst.results.listing import JudgingRules, Listing, StudyFacts
from easyfirst.results.studies import MethodRuns, StudyRuns
from easyfirst.results.verdict import Verdict
from easyfirst.tasks.formula import ACCURACY, Metric

POINTS = replace(ACCURACY, step=0)  # The scores here are not all or nothing.
LOG_LOSS = Metric("log_loss", higher_is_better=False)


def judged(means, metric=POINTS, row_spread=0.0, rules=None, **facts):
    """Each method's scores lie around its mean. `ccs_50` keeps half of the rows, and `random_50` is its control."""
    rng, study = np.random.default_rng(0), StudyFacts("study", "study", metric, **facts)
    methods = []
    for name, mean in means.items():
        kind, _, percent = name.partition("_")
        settings = {"selection": {"_target_": kind}, "keep": int(percent) / 100} if percent else {}
        role = {"vanilla": "baseline", "random": "control"}.get(kind, "candidate")
        controls = {f"random_{percent}": "random"} if kind == "ccs" else {}
        of_rows = row_spread * np.sign(rng.permutation(400) - 199.5)
        scores = {seed: mean * rng.normal(1, 0.01, 400) + of_rows for seed in range(4)}
        methods.append(MethodRuns(name, Listing(study, name, name, name, role, settings, controls), scores))
    return Verdict(StudyRuns("study", study, methods, rules=rules or JudgingRules()), methods[0])


def advice(*arguments, **settings):
    verdict = judged(*arguments, **settings)
    return Advice(verdict, verdict.methods).sentences


@pytest.mark.parametrize(
    ("chosen", "random", "row_spread", "finding", "against_random"),
    [
        (80, 75, 0, "is enough, to within 1.00 points: ccs_50", "beats"),
        (79.5, 75, 0, "is enough, to within 1.00 points: ccs_50 loses 0.", "beats"),  # A sure loss, but a small one
        (75, 80, 0, "is enough, to within 1.00 points: random_50", "loses to"),
        (77, 77, 0, "is not enough", "is only as good as"),
        (80, 80, 20, "is not shown to be enough", "cannot be told from"),
    ],
)
def test_whether_half_is_enough(chosen, random, row_spread, finding, against_random):
    opening, first, second, *_ = advice({"vanilla": 80, "ccs_50": chosen, "random_50": random}, row_spread=row_spread)
    assert first.startswith(f"50% of the training rows {finding}")
    assert second.startswith(f"The choice of rows by ccs_50 {against_random} a random 50%")
    best = "ccs_50" if chosen > random else "random_50"
    assert opening.startswith(
        f"To train on fewer rows, use {best}:" if "within" in finding else "Keep vanilla, with all"
    )
    assert ("for now" in opening) == ("not shown" in finding)


def test_several_shares_name_the_smallest_that_is_enough_and_other_candidates_are_judged_too():
    means = {"vanilla": 80, "ccs_30": 70, "random_30": 70, "ccs_50": 80, "random_50": 75, "ccs_70": 80, "mine": 85}
    first, *rest = advice(means)
    assert first.startswith("Use mine") and any(each.startswith("50% of the training rows is enough") for each in rest)
    first, *rest = advice(means | {"mine": 75})
    assert first.endswith("shown to be enough is 50%.") and any(each.startswith("mine loses") for each in rest)


def test_where_lower_is_better_a_rise_is_the_loss():
    assert "is enough" in advice({"vanilla": 1, "random_50": 0.8}, LOG_LOSS)[1]
    assert "not enough: random_50 has a higher log loss" in advice({"vanilla": 1, "random_50": 1.2}, LOG_LOSS)[1]


@pytest.mark.parametrize(
    ("metric", "means", "words"),
    [
        (LOG_LOSS, (1, 0.8), "has a lower log loss than vanilla, by 0."),
        (replace(POINTS, name="macro_f1"), (60, 65), " points of macro-F1 over vanilla"),
        (replace(POINTS, name="auroc"), (60, 65), " points of AUROC over vanilla"),
        (Metric("spearman", margin=0.01), (0.5, 0.6), " in Spearman correlation over vanilla"),
    ],
)
def test_a_gain_is_named_in_its_metric(metric, means, words):
    first = advice(dict(zip(["vanilla", "mine"], means, strict=True)), metric)[0]
    assert first.startswith("Use mine") and words in first


def test_the_guess_is_the_tasks_own():
    first = advice({"vanilla": 1, "mine": 1}, LOG_LOSS, guess="the classes' shares", guessing_score=0.9)[0]
    assert "only guesses the classes' shares" in first


@pytest.mark.parametrize(
    ("guessed", "words"), [(0.5, "There are too few test rows"), (0.96, "The model does no better")]
)
def test_a_large_lead_over_guessing_that_luck_could_explain_blames_the_rows(guessed, words):
    sentences = advice({"vanilla": 0.97, "mine": 0.97}, Metric("roc"), row_spread=10, guessing_score=guessed)
    assert sentences[0].startswith(words)


def test_a_small_error_rate_leaves_no_room_for_a_large_gain():
    error_rate = Metric("error_rate", False, "points")
    assert "too few to confirm any gain" in " ".join(advice({"vanilla": 2, "mine": 2}, error_rate, row_spread=20))


def test_a_share_stays_undecided_while_its_random_rows_may_yet_be_enough():
    verdict = judged({"vanilla": 80, "ccs_50": 60, "random_50": 80}, rules=JudgingRules(looks=(4, 7, 10)))
    chosen = verdict.study.find("ccs_50")
    assert verdict.gains["ccs_50"].verdict == "hurts" and verdict.is_decided(chosen)
    verdict.gains["random_50"] = replace(verdict.gains["random_50"], verdict="inconclusive", decided=False)
    assert not verdict.is_decided(chosen)


def test_a_stop_for_futility_advises_no_more_seeds():
    text = " ".join(advice({"vanilla": 80, "mine": 80}, row_spread=20, rules=JudgingRules(looks=(4, 7, 10))))
    assert "more seeds would be unlikely to settle it" in text and "To settle it" not in text


def test_a_method_whose_seeds_were_listed_is_not_said_to_have_been_stopped():
    text = " ".join(
        advice({"vanilla": 80, "mine": 80}, row_spread=20, rules=JudgingRules(looks=(4, 7, 10), fixed=("mine",)))
    )
    assert "To settle it" in text and "has stopped" not in text


@pytest.mark.parametrize(
    ("accuracy", "looks", "waits"), [(60, (4, 7, 10), True), (60, (), False), (80, (4, 7, 10), False)]
)
def test_under_seeds_auto_the_other_controls_are_said_to_wait_for_a_gain(summary_of, accuracy, looks, waits):
    study = summary_of({"mine": {"accuracy": accuracy, "controls": ["shuffled"]}}).study
    summary = Summary(Verdict(replace(study, rules=JudgingRules(looks)), study.methods[0]))
    text = summary_text(summary)
    assert text.count("These controls wait for a gain") == waits and "shuffled" in text
    assert ("not run" in text) != waits
    assert tables.control_rows(summary, with_waiting=True)["verdict"].tolist() == ["not run"]
