"""Methods in plain words."""

import pytest

from easyfirst.report.descriptions import describe

CURRICULUM = {
    "ranking": {"_target_": "easyfirst.ranking.trained.ensembled", "members": 5, "cross_validated": True},
    "algorithm": {"_target_": "easyfirst.curriculum.selection.gcl"},
    "pacing": {"_target_": "easyfirst.curriculum.pacing.linear", "start": 0.2, "until": 0.8},
}
AT_RANDOM = {"_target_": "easyfirst.curriculum.pruning.at_random"}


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
