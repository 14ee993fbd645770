import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare, mannwhitneyu

from easyfirst.data.noise import flipped


@given(st.integers(2, 9), st.floats(0, 1), st.integers(0, 99))
def test_just_the_share_asked_for_is_wrong_and_more_noise_keeps_less(classes, rate, seed):
    labels = np.arange(50) % classes
    noisy, noisier = flipped(labels, classes, rate, seed), flipped(labels, classes, 1, seed)
    wrong = noisy != labels
    assert wrong.sum() == round(50 * rate) and (noisy[wrong] == noisier[wrong]).all()


def test_each_other_class_is_as_likely():
    assert chisquare(np.bincount(flipped(np.zeros(4000, int), 5, 1, 0))[1:]).pvalue > 0.01


def test_noise_touches_only_training_rows_and_follows_its_own_seed(study):
    clean, noisy, again, other = (
        study("data.subset=500", *settings).data
        for settings in ([], ["noise.rate=0.2"], ["noise.rate=0.2", "seeds=[7]"], ["noise.rate=0.2", "noise.seed=1"])
    )
    changed = np.flatnonzero(noisy.labels != clean.labels)
    assert len(changed) == 100 and set(changed) <= set(clean.train)
    assert noisy.key == again.key and len({data.train_key for data in (clean, noisy, other)}) == 3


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

    assert "of training labels wrong" in easyfirst("compare", *job, "seeds=[0]", "methods=[ug_gcl]")
    assert "The easiest and hardest rows" in Path("store/report/index.html").read_text()
    rows.assign(guess="so-so").to_csv("guesses.csv")
    assert "'so-so'" in easyfirst("train", *job, fails=True)
    rows.assign(label=rows["guess"]).to_csv("guesses.csv")
    assert "another order" in easyfirst("train", *job, fails=True)
