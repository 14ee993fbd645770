import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare, mannwhitneyu

from easyfirst.data.noise import flipped, mistaken
from easyfirst.messages import InputError


@given(st.integers(2, 9), st.floats(0, 1), st.integers(0, 99))
def test_just_the_share_asked_for_is_wrong_and_more_noise_keeps_less(classes, rate, seed):
    labels = np.arange(50) % classes
    noisy, noisier = flipped(labels, classes, rate, seed), flipped(labels, classes, 1, seed)
    wrong = noisy != labels
    assert wrong.sum() == round(50 * rate) and (noisy[wrong] == noisier[wrong]).all()


def test_each_other_class_is_as_likely():
    assert chisquare(np.bincount(flipped(np.zeros(4000, int), 5, 1, 0))[1:]).pvalue > 0.01


def test_noise_spares_the_test_rows_and_follows_its_own_seed(study):
    others = [[], ["seeds=[7]"], ["noise.seed=1"], ["noise.validation=false"]]
    noisy, again, other, spared = (study("data.subset=500", "noise.rate=0.2", *own).data for own in others)
    clean = study("data.subset=500").data
    changed = noisy.labels != clean.labels
    assert changed[clean.train].sum() + changed[clean.validation].sum() == changed.sum() == 0.2 * (500 + 180)
    assert changed[clean.validation].mean() == pytest.approx(0.2, abs=0.08)
    assert (spared.labels != clean.labels)[clean.train].sum() == (spared.labels != clean.labels).sum() == 100
    assert noisy.key == again.key and len({data.train_key for data in (clean, noisy, other)}) == 3


def test_a_neighbour_is_the_next_class(study):
    clean, noisy = study().data.labels, study("noise.rate=0.3", "noise.kind=neighbour").data.labels
    assert set((noisy - clean) % 10) == {0, 1}


@given(st.floats(0.05, 0.5), st.integers(0, 99))
def test_ambiguous_rows_are_mistaken_for_the_class_that_they_lean_to(rate, seed):
    labels, lean = np.arange(1200) % 12, np.random.default_rng(0).uniform(-0.4, 0.4, 1200)
    angles = 2 * np.pi * (labels + lean) / 12
    points = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    noisy, noisier = mistaken(labels, points, rate, seed), mistaken(labels, points, 0.5, seed)
    wrong = noisy != labels
    assert wrong.sum() == round(1200 * rate) and (noisy[wrong] == noisier[wrong]).all()
    is_clear = wrong & (np.abs(lean) > 0.1)
    assert (noisy[is_clear] == (labels + np.sign(lean))[is_clear] % 12).all()
    assert np.abs(lean[wrong]).mean() > np.abs(lean[~wrong]).mean()


def test_lookalikes_of_texts_share_their_words(study, tmp_path):
    words = {"cat": "fur purrs", "dog": "fur barks", "bus": "wheels stops", "car": "wheels parks"}
    rows = [{"text": f"{text} n{number}", "label": label} for number in range(30) for label, text in words.items()]
    pd.DataFrame(rows).to_csv(tmp_path / "things.csv", index=False)
    data = "data=text", f"data.path={tmp_path / 'things.csv'}"
    clean, noisy = study(*data).data, study(*data, "noise.rate=0.5", "noise.kind=lookalike").data
    pairs = zip(clean.corpus.named(clean.labels), clean.corpus.named(noisy.labels), strict=True)
    assert {"-".join(sorted(pair)) for pair in pairs if pair[0] != pair[1]} == {"cat-dog", "bus-car"}


def test_a_file_without_the_validation_rows_is_not_taken_silently(study, tmp_path):
    clean = study().data
    labels = clean.labels[clean.train]
    table = pd.DataFrame({"index": clean.train, "label": labels, "noisy_label": flipped(labels, 10, 0.2, 0)})
    table.to_csv(tmp_path / "noisy.csv", index=False)
    with pytest.raises(InputError, match=r"noise\.validation=false"):
        study(f"noise.path={tmp_path / 'noisy.csv'}")
    noisy = study(f"noise.path={tmp_path / 'noisy.csv'}", "noise.validation=false").data
    assert (noisy.labels[clean.train] == table["noisy_label"]).all()


def test_real_noisy_labels_come_from_a_file(easyfirst, reviews):
    rows = pd.read_csv(reviews).rename_axis("index")
    rows["guess"] = rows["label"].mask(rows.index % 4 == 0, rows["label"].map({"good": "bad", "bad": "good"}))
    rows[::-1].to_csv("guesses.csv")
    job = "data=text", f"data.path={reviews}", "epochs=3", "noise.path=guesses.csv", "noise.column=guess"
    output = easyfirst("score", *job, "ranking=ug", "out=rows.csv")
    scored = pd.read_csv("rows.csv", index_col="index")
    assert (scored["label"] == rows["guess"][scored.index]).all()
    wrong, right = (scored["difficulty"][mask] for mask in (scored.index % 4 == 0, scored.index % 4 > 0))
    area = mannwhitneyu(wrong, right).statistic / len(wrong) / len(right)
    assert float(re.search(r"AUROC of (0\.\d+)", output)[1]) == pytest.approx(area, abs=5e-4)

    assert "of training and validation labels wrong" in easyfirst("compare", *job, "seeds=[0]", "methods=[ug_gcl]")
    assert "The easiest and hardest rows" in Path("store/report/index.html").read_text()
    rows.assign(guess="so-so").to_csv("guesses.csv")
    assert "'so-so'" in easyfirst("train", *job, fails=True)
    rows.assign(label=rows["guess"]).to_csv("guesses.csv")
    assert "another order" in easyfirst("train", *job, fails=True)


def test_a_sweep_tells_its_draws_of_noise_apart(easyfirst, reviews):
    job = "data=text", f"data.path={reviews}", "epochs=1", "rates=[]", "seeds=[0]", "noise.rate=0.3"
    easyfirst("train", "-m", *job, "noise.seed=0,1", "noise.validation=true,false")
    easyfirst("report")
    assert len(pd.read_csv("store/report/sweep.csv").groupby(["setting.noise_seed", "setting.noise_validation"])) == 4
