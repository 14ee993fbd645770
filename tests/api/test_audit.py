from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import easyfirst
from easyfirst.data.encoders import embedding
from easyfirst.messages import InputError
from easyfirst.study.auditing import audit_rows

pytestmark = pytest.mark.slow


def flagged(result):
    return np.flatnonzero(result.table["flagged"]).tolist()


def sentences(rng, count, words=5):
    return [" ".join(f"w{word}" for word in rng.integers(300, size=words)) for _ in range(count)]


def test_numbers_keep_the_users_labels_and_are_saved(tmp_path):
    true = np.arange(150) % 3
    inputs = 4 * np.eye(3)[true] + np.random.default_rng(0).normal(size=(150, 3)) / 2
    labels = 10 * true
    labels[[0, 3, 7]] = 20
    result = easyfirst.audit(inputs, labels)
    assert flagged(result) == [0, 3, 7]
    assert result.confusions.to_numpy().tolist() == [[20, 0, 2], [20, 10, 1]]
    assert [file.name for file in result.save(tmp_path / "out")] == ["audit.csv", "audit.html"]


def test_pairs_are_judged_by_what_their_sentences_share():
    rng = np.random.default_rng(0)
    firsts, others = sentences(rng, 200), sentences(rng, 100)
    pairs = list(zip(firsts, [f"{text} too" for text in firsts[:100] + others], strict=True))
    labels = ["same"] * 100 + ["other"] * 100
    labels[5], labels[6], labels[150] = "other", "other", "same"
    assert flagged(easyfirst.audit(pairs, labels)) == [5, 6, 150]


def test_neither_copies_nor_a_group_can_vouch_for_their_own_labels():
    rng = np.random.default_rng(0)
    texts, labels = sentences(rng, 40) * 3, rng.choice(["a", "b"], 40).tolist() * 3
    variants = [f"{text} v{row}" for row, text in enumerate(texts)]
    assert "cannot tell" in str(easyfirst.audit(texts, labels))
    assert "cannot tell" in str(easyfirst.audit(variants, labels, groups=np.arange(120) % 40))
    assert "cannot tell" not in str(easyfirst.audit(variants, labels))


def test_a_frame_is_screened_as_a_file_is():
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(60), 5)
    visits = pd.DataFrame(rng.normal(size=(60, 6))[patient] + rng.normal(size=(300, 6)) / 50).assign(patient_id=patient)
    assert "cannot tell" in str(easyfirst.audit(visits, rng.integers(2, size=60)[patient]))

    rows = pd.DataFrame({"level": rng.normal(size=200)})
    first = easyfirst.audit(rows, (rows["level"] > 0) ^ (rows.index % 10 == 0)).table
    assert first["flagged"].sum() >= 10
    pd.testing.assert_frame_equal(easyfirst.audit(first, first["label"]).table.drop(columns="source_label"), first)


@pytest.mark.parametrize(
    "written", [lambda times: times, lambda times: times.normalize(), lambda times: times.astype(str)]
)
def test_a_frames_dated_copies_cannot_vouch_for_their_own_labels(written):
    rng = np.random.default_rng(0)
    record = rng.permutation(np.repeat(np.arange(200), 4))
    times = pd.date_range("2022-01-01", periods=800, freq="205min")
    rows = pd.DataFrame(rng.normal(size=(200, 4)).round(3)[record]).assign(seen=written(times))
    said = str(easyfirst.audit(rows, rng.integers(2, size=200)[record]))
    assert "no better than chance" in said and "but for 'seen', so they count as copies" in said


def test_own_probabilities_by_position_or_by_name():
    cat = np.tile([0.9, 0.1], 50) + np.random.default_rng(0).uniform(-0.05, 0.05, 100)
    labels = ["cat", "dog"] * 50
    labels[2], labels[5] = "dog", "cat"
    for probabilities in np.stack([cat, 1 - cat], axis=1), pd.DataFrame({"dog": 1 - cat, "cat": cat}):
        assert flagged(easyfirst.audit(labels=labels, probabilities=probabilities)) == [2, 5]


def test_an_encoders_features_are_kept_when_the_labels_change(reviews, tmp_path, monkeypatch):
    calls = []

    def embed(columns, path, device):
        calls.append(path)
        is_good = np.array([text.startswith("good") for text in columns[0].to_pylist()])
        return 5 * is_good[:, None] + np.random.default_rng(0).normal(size=(len(is_good), 4))

    monkeypatch.setattr(embedding, "embed_texts", embed)
    rows = pd.read_csv(reviews)
    for wrong in [1, 2], [7, 8, 9]:
        labels = rows["label"] == "good"
        labels[wrong] = ~labels[wrong]
        assert flagged(easyfirst.audit(rows["text"], labels, encoder="some/model", store=tmp_path / "store")) == wrong
    assert calls == ["some/model"]


def test_the_audit_of_some_rows_does_not_depend_on_the_others(study, reviews):
    whole = study("data=text", f"data.path={reviews}", "noise.rate=0.1")
    rows = whole.data.train[:100]
    labels = whole.data.labels[whole.data.train]
    labels[100:] = 1 - labels[100:]
    keys = replace(whole.keys, store=type(whole.store)(whole.store.root / "other"))
    other = replace(whole, rows=replace(whole.rows, data=whole.data.relabelled(labels)), keys=keys)
    first, second = audit_rows(whole, rows), audit_rows(other, rows)
    assert first.flagged.any() and np.array_equal(first.soft_labels, second.soft_labels)
    assert first.cost.seconds > 0


@pytest.mark.parametrize(
    ("inputs", "labels", "message"),
    [
        (np.zeros((8, 2)), np.linspace(0, 1, 8), "easyfirst.score"),
        (np.zeros((8, 2)), np.eye(8), "easyfirst.score"),
        (np.zeros((7, 2)), [0, 1] * 4, "each of the 8"),
        (np.zeros((8, 2)), [0, 1, None, 1] * 2, "Row 2 has no label"),
        (["a", None] * 4, [0, 1] * 4, "Row 1"),
        (np.zeros((8, 0)), [0, 1] * 4, "They must be"),
        ([[f"{word} {row}" for word in "abc"] for row in range(40)], [0, 1] * 20, "one text or a pair"),
        (np.zeros((8, 3, 4, 4)), [0, 1] * 4, "uint8"),
        (pd.DataFrame({"text": [f"film {row}" for row in range(40)]}), [0, 1] * 20, "their column alone"),
        ([0, 1] * 4, list("abcdefgh"), "come second"),
        (pd.DataFrame({"kind": ["a", "b"] * 50}), [0, 1] * 50, "copy of the label"),
    ],
)
def test_bad_input_is_named(inputs, labels, message):
    with pytest.raises(InputError, match=message):
        easyfirst.audit(inputs, labels)
