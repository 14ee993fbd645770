"""Methods in plain words, and what is said of a method that takes several steps."""

import pytest

from easyfirst.report.descriptions import describe
from easyfirst.training.cost import Cost

CURRICULUM = {
    "ranking": {"_target_": "easyfirst.ranking.trained.ensembled", "members": 5, "cross_validated": True},
    "algorithm": {"_target_": "easyfirst.curriculum.selection.gcl"},
    "pacing": {"_target_": "easyfirst.curriculum.pacing.linear", "start": 0.2, "until": 0.8},
}
AT_RANDOM = {"_target_": "easyfirst.curriculum.pruning.at_random"}
AUM, UNIFORM = ({"_target_": f"easyfirst.ranking.{name}"} for name in ("dynamics.aum", "baselines.uniform"))
CLEANING = {"clean": {"_target_": "easyfirst.curriculum.cleaning.drop_flagged"}, "audit": {"folds": "abc"}}
RELABELLING = {"clean": {"_target_": "mine.neighbours", "k": 5}, "features": {"encoder": "x"}}
PRUNING = {"ranking": AUM, "selection": {"_target_": "easyfirst.curriculum.pruning.hardest"}, "keep": 0.5}
PACING = {
    "algorithm": CURRICULUM["algorithm"],
    "pacing": {"_target_": "easyfirst.curriculum.pacing.staircase", "stages": 3},
}
DROPS = "Audits the training labels, and drops the rows that it flags."
BY_AUM = "Ranks the rows by their mean margin in short training runs (AUM)."
HALF = "Trains on 50% of the rows, the hardest of each class."
PACES = "Of the rows that are left, each epoch takes the easiest rows, growing to all of them in 3 equal steps."


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (CURRICULUM, "loss under 5 models trained on the other rows. Each epoch takes the easiest rows, growing"),
        (CURRICULUM | {"hard_first": True}, "the hardest rows, growing linearly from 20% of the data"),
        (CURRICULUM | {"pacing": {"_target_": "mine.linear", "start": 0.5}}, "as many as mine.linear(start=0.5) says"),
        (CURRICULUM | {"ranking": {"parts": [CURRICULUM["ranking"], {"_target_": "mine.f"}]}}, "rows and mine.f()"),
        ({"updates": 1200}, "every row in every epoch, in a random order. Trains for 1,200 updates."),
        ({"schedule": None}, "Its learning rate is constant."),
        ({"optimizer": {"_target_": "a.Adam", "lr": 0.1, "eps": 1}}, "It sets optimizer.lr=0.1 (not 0.001)."),
        ({"selection": AT_RANDOM, "keep": 0.125, "budget": "epochs"}, "Trains on 12.5% of the rows, chosen at random"),
        ({"clean": {"_target_": "easyfirst.curriculum.cleaning.drop_flagged"}, "audit": {}}, "rows that it flags."),
    ],
)
def test_a_sentence_follows_the_settings(summary_of, settings, words):
    summary = summary_of({"mine": {"accuracy": 80, "settings": settings}})
    summary.facts.settings["optimizer"] = {"_target_": "a.Adam", "lr": 0.001, "eps": 1}
    assert words in describe(summary, summary.methods[1])


def test_a_control_names_its_candidate(crowded):
    assert describe(crowded, crowded.study.find("plain")).endswith("It is a control for better.")


@pytest.mark.parametrize(
    ("settings", "sentences"),
    [
        (CLEANING | PACING | {"ranking": AUM}, [DROPS, BY_AUM, PACES]),
        (
            CLEANING
            | PRUNING
            | PACING
            | {"budget": "epochs", "then_ranking": {"_target_": "a.f"}, "then_budget": "updates"},
            [
                *(DROPS, BY_AUM, "Trains on 50% of the rows that are left, the hardest of each class."),
                *("Ranks the rows by a.f().", PACES, "Trains for as many updates as vanilla."),
            ],
        ),
        (
            PRUNING | PACING | {"then_ranking": UNIFORM},
            [BY_AUM, HALF, PACES.replace("the easiest rows", "rows with no ranking")],
        ),
        (
            PRUNING | PACING | {"selection": AT_RANDOM},
            ["Trains on 50% of the rows, chosen at random within each class.", BY_AUM, PACES],
        ),
        (RELABELLING, ["Cleans the labels with mine.neighbours(k=5).", "It draws on the rows' features."]),
        (
            {"clean": RELABELLING["clean"], "at_random": True},
            ["Drops as many rows as mine.neighbours(k=5) drops or relabels, but at random."],
        ),
        (
            CLEANING | {"at_random": True},
            ["Audits the training labels, and drops as many rows as it flags, but at random."],
        ),
        (
            {"selection": {"_target_": "mine.pick"}, "keep": 0.1, "audit": {}, "record": {"epochs": 2}},
            [
                "Trains on 10% of the rows, chosen by mine.pick().",
                "It draws on an audit of the labels and a record of training.",
            ],
        ),
    ],
)
def test_every_step_is_described_in_its_order(summary_of, settings, sentences):
    summary = summary_of({"mine": {"accuracy": 80, "settings": settings}})
    assert describe(summary, summary.methods[1]) == " ".join(sentences)


@pytest.mark.parametrize(
    ("settings", "credits_cleaning", "purpose"),
    [
        (CLEANING, True, "to audit the labels"),
        (RELABELLING, True, "to score the rows"),
        (CLEANING | CURRICULUM, False, "to audit the labels and score the rows"),
        ({"selection": {}, "audit": {}}, False, "to audit the labels"),
    ],
)
def test_a_gain_and_a_cost_are_put_down_to_the_right_steps(summary_of, settings, credits_cleaning, purpose):
    summary = summary_of({"mine": {"accuracy": 80, "settings": settings}})
    for run in summary.methods[1].runs:
        run.scorers["shared"] = Cost(7, 1.0)
    opening = summary.advice.sentences[0]
    assert opening.endswith(f"7 more {purpose}.") and ("since cleaning" in opening) == credits_cleaning


def test_only_the_control_with_random_rows_is_called_a_random_share(summary_of):
    both = PRUNING | PACING
    summary = summary_of(
        {
            "mine": {"accuracy": 70, "settings": both, "controls": ["paces_blindly", "prunes_blindly"]},
            "paces_blindly": {"accuracy": 70, "role": "control", "settings": both | {"then_ranking": UNIFORM}},
            "prunes_blindly": {"accuracy": 60, "role": "control", "settings": both | {"selection": AT_RANDOM}},
        }
    )
    assert "The choice of rows by mine beats a random 50%: +10.0" in " ".join(summary.advice.sentences)


def test_a_share_of_what_a_cleaning_leaves_is_no_share_of_the_training_rows(summary_of):
    sentences = summary_of({"mine": {"accuracy": 70, "settings": CLEANING | PRUNING}}).advice.sentences
    assert sentences[0].startswith("Keep vanilla") and "50%" not in " ".join(sentences)
