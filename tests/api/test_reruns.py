"""What a later call on the same store does to the earlier verdicts."""

import re

import numpy as np
import pytest
from torch import nn

import easyfirst
from easyfirst.messages import InputError
from easyfirst.results.listing import Listing, StudyFacts
from easyfirst.results.studies import load_studies, successors
from easyfirst.store import Store
from easyfirst.tasks.formula import ACCURACY

X = np.random.default_rng(0).normal(size=(300, 2))
Y = (X[:, 0] > 0).astype(int)
GAIN = ["delta", "delta_low", "delta_high", "paired_seeds"]


def make_model():
    return nn.Linear(2, 2)


def compare(store, methods, seeds=(0,)):
    rows = (X[:100], Y[:100]), (X[100:], Y[100:])
    result = easyfirst.compare(
        make_model, *rows, methods=methods, epochs=1, lr=0.5, seeds=seeds, store=store, workers=0
    )
    return result.table.set_index("method")


def test_only_the_latest_version_of_a_method_counts_and_loads(tmp_path):
    first, second = (lambda done: 1.0), (lambda done: 1e-6)
    before = compare(tmp_path, {"mine": {"schedule": first}})
    weights = easyfirst.load(tmp_path, "mine").model.weight

    assert sorted(compare(tmp_path, {"mine": {"schedule": second}}).index) == ["mine", "vanilla"]
    assert not easyfirst.load(tmp_path, "mine").model.weight.equal(weights)
    (everything,) = load_studies(Store(tmp_path), every_version=True)
    assert len(everything.methods) == 3

    assert compare(tmp_path, {"mine": {"schedule": first}})["value"].equals(before["value"])
    assert easyfirst.load(tmp_path, "mine").model.weight.equal(weights)
    assert len(compare(tmp_path, {"mine": {"schedule": first, "lr": 0.1}})) == 3  # A sweep shows each value.


def test_a_method_that_gained_a_setting_is_not_mistaken_for_its_earlier_self(tmp_path):
    compare(tmp_path, {"mine": {"lr": 0.1}})
    table = compare(tmp_path, {"mine": {"lr": 0.1, "batch_size": 7}})
    assert sorted(table.index) == ["mine (batch_size=7)", "mine (batch_size=default)", "vanilla"]
    with pytest.raises(InputError, match="Several methods are called mine") as refusal:
        easyfirst.load(tmp_path, "mine")
    key = re.search(r"method=(\w+)  mine \(batch_size=7\)", str(refusal.value))[1]
    assert easyfirst.load(tmp_path, key).record.listing.settings["batch_size"] == 7


def listings(*described):
    study = StudyFacts("study", "study", ACCURACY)
    for time, (key, name, function, controls) in enumerate(described):
        settings = {"loss": {"_fingerprint_": function}} if function else {}
        role = "candidate" if name == "mine" else "control"
        yield Listing(study, key, key, name, role, settings, dict.fromkeys(controls, ""), time=time)


def test_a_replaced_methods_controls_go_with_it_if_they_hold_its_code():
    found = list(
        listings(
            ("old", "mine", "first", ["old_plain", "shorter"]),
            ("old_plain", "mine_plain", "first", []),
            ("shorter", "vanilla_9_updates", None, []),
            ("new", "mine", "second", ["new_plain"]),
        )
    )
    assert successors(found, {each.key: {} for each in found}) == {"old": "new", "old_plain": "new"}


@pytest.mark.parametrize(("file", "replaced"), [("own/losses.py", {"old": "new"}), ("easyfirst/tasks.py", {})])
def test_an_edit_to_the_users_file_replaces_a_method_whose_settings_changed_too(file, replaced):
    found = list(listings(("old", "mine", None, []), ("new", "mine", None, [])))
    assert successors(found, {"old": {file: "1"}, "new": {file: "2"}}) == replaced


def test_the_plan_of_looks_holds_through_later_calls_with_listed_seeds(tmp_path):
    slow, slower = {"slow": {"lr": 1e-4}}, {"slower": {"lr": 1e-5}}
    planned = compare(tmp_path, slow, seeds="auto")
    assert compare(tmp_path, slow, seeds=[0, 1]).loc["slow", GAIN].equals(planned.loc["slow", GAIN])

    table = compare(tmp_path, slower, seeds=[0, 1])
    assert table["paired_seeds"]["slower"] == 2 and table["verdict"]["slower"] != "no verdict"
    (study,) = load_studies(Store(tmp_path))
    assert [study.rules.looks_of(study.find(name).listing.key) for name in ("slow", "slower")] == [(4, 7, 10), ()]

    assert compare(tmp_path, slow, seeds=[20])["paired_seeds"]["slow"] == planned["seeds"]["slow"] + 1
