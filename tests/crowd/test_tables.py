"""Answers and votes, through the commands."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy, spearmanr

from easyfirst.crowd import irt
from easyfirst.crowd.responses import read_responses
from easyfirst.messages import InputError
from easyfirst.store import Store

ANSWERS = pd.DataFrame([[1, 0, np.nan], [1, 1, 0], [0, 0, 1], [1, 0, 0]], ["007", "=b", "c", "d"], ["q1", "q2", "q3"])


def long(answers):
    return answers.rename_axis(index="subject", columns="item").stack().dropna().rename("correct").reset_index()


@pytest.mark.parametrize(
    "text",
    [
        long(ANSWERS).to_csv(index=False),
        long(ANSWERS).astype({"correct": bool}).rename(columns=str.title).to_csv(index=False, sep=";"),
        ANSWERS.to_csv(),
        ANSWERS.to_csv(float_format="%.2E"),
        ANSWERS.to_csv(lineterminator=",\n"),
        ANSWERS.to_csv(sep="\t", index_label="person", na_rep="NA"),
    ],
)
def test_long_and_wide_tables_read_alike(tmp_path, text):
    (tmp_path / "answers.csv").write_text(text)
    read = read_responses(tmp_path / "answers.csv")
    np.testing.assert_array_equal(read, ANSWERS)
    assert (list(read.index), list(read)) == (list(ANSWERS.index), list(ANSWERS))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("subject,item,correct\na,q,1\na,q,0", "twice"),
        ("subject,item,score\na,q,1", "'correct'"),
        ("id,q,r\na,1,B", "'B' for 'r'"),
        ("id,q,r\na,1,0\na,0,1", "'a' has several rows"),
        ("id,q,r\na,1,NA\nb,0,", "nobody answered the item 'r'"),
        ("subject,item,correct\na,q,0.5", "'0.5' for item 'q'"),
        ("subject,item,correct\na,q,1\nb,q,0\nc,r,1", "cannot be compared.*2 subjects, such as 'a'.*such as 'c'"),
        ("subject_id,responses\na,3", "py-irt"),
    ],
)
def test_a_bad_table_of_answers_is_named(tmp_path, text, message):
    (tmp_path / "answers.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_responses(tmp_path / "answers.csv")


@pytest.mark.parametrize("suffix", [".jsonlines", ".jsonl"])
def test_py_irts_format_reads_alike(tmp_path, suffix):
    lines = [{"subject_id": name, "responses": row.dropna().astype(int).to_dict()} for name, row in ANSWERS.iterrows()]
    file = tmp_path / f"answers{suffix}"
    file.write_text("\n".join(map(json.dumps, lines)))
    read = read_responses(file)
    np.testing.assert_array_equal(read, ANSWERS)
    assert (list(read.index), list(read)) == (list(ANSWERS.index), list(ANSWERS))


def test_every_table_in_a_folder_is_read_and_none_twice(tmp_path):
    long(ANSWERS[:2]).to_csv(tmp_path / "monday.csv", index=False)
    ANSWERS[2:].iloc[:, ::-1].to_csv(tmp_path / "tuesday.csv")
    (tmp_path / "README.txt").write_text("Two days of answers")
    np.testing.assert_array_equal(read_responses(tmp_path).loc[ANSWERS.index, ANSWERS.columns], ANSWERS)
    ANSWERS.to_csv(tmp_path / "whole.csv")
    with pytest.raises(InputError, match="twice"):
        read_responses(tmp_path)
    ANSWERS.to_csv(tmp_path / "whole.csv", index=False)
    with pytest.raises(InputError, match=r"whole\.csv does not name its subjects"):
        read_responses(tmp_path)


def test_the_irt_command_writes_the_fit(easyfirst):
    ANSWERS.to_csv("answers.csv")
    easyfirst("irt", "responses=answers.csv", "out=fit")
    items, subjects, fit = pd.read_csv("fit/items.csv"), pd.read_csv("fit/subjects.csv"), irt.fit(ANSWERS)
    assert list(items)[:3] == ["item", "discrimination", "difficulty"] and list(subjects)[:2] == ["subject", "ability"]
    assert items["difficulty"].tolist() == pytest.approx(fit.difficulty)
    assert subjects["ability"].tolist() == pytest.approx(fit.subjects.mean) and subjects["subject"][:2].tolist() == [
        "007",
        "'=b",
    ]
    assert all("<svg" in Path(f"fit/{name}.svg").read_text() for name in ("curves", "information"))


def test_lalors_release_loads_into_five_scales(easyfirst, lalor):
    easyfirst("irt", f"responses={lalor}")
    assert pd.read_csv("irt/items.csv")["scale"].value_counts().to_dict() == {
        "5E": 28,
        "5N": 28,
        "5C": 20,
        "4N": 28,
        "4C": 20,
    }


@pytest.fixture
def difficulty(easyfirst, reviews):
    def score(*settings):
        easyfirst("score", "data=text", f"data.path={reviews}", "epochs=4", "out=out.csv", *settings)
        return pd.read_csv("out.csv", index_col="index")["difficulty"]

    return score


def test_the_crowd_ranking_is_the_entropy_of_the_votes(difficulty):
    counts = pd.DataFrame({"good": np.arange(200) % 7, "bad": 3})
    counts.to_csv("votes.csv", index=False)
    found = difficulty("ranking=crowd", "ranking.path=votes.csv")
    np.testing.assert_allclose(found, entropy(counts.loc[found.index], axis=1))


def test_the_irt_ranking_from_people_and_from_models(difficulty):
    rng = np.random.default_rng(0)
    truth = rng.normal(size=200)
    answers = pd.DataFrame(rng.logistic(size=(150, 200)) < rng.normal(size=(150, 1)) - truth)
    answers[rng.permutation(200)].to_csv("people.csv")
    found = difficulty("ranking=irt", "ranking.path=people.csv")
    assert spearmanr(found, truth[found.index])[0] > 0.9

    found = difficulty("ranking=irt", "ranking.members=2")
    rights = [entry.array("answers") for entry in Store("store").entries("scorers")]
    assert [each.shape for each in rights] == [(4, 70)] * 4 and found.nunique() > 2


def test_votes_in_the_datas_own_file_stay_with_their_rows(difficulty, reviews):
    rows = (
        pd.read_csv(reviews).assign(a="good", b=lambda rows: rows["label"], note="café").sample(frac=1, random_state=0)
    )
    rows.reset_index().to_csv(reviews, index=False, encoding="cp1252")
    found = difficulty("ranking=crowd", "ranking.columns=[a,b]", "data.encoding=cp1252")
    assert ((found > 0) == (rows["label"].to_numpy()[found.index] == "bad")).all()


def test_a_mis_keyed_item_is_flagged_despite_the_prior(easyfirst):
    rng = np.random.default_rng(0)
    answers = rng.logistic(size=(150, 20)) < 1.5 * rng.normal(size=(150, 1))
    answers[:, 3] ^= True
    pd.DataFrame(answers).rename(columns=str).rename(index="s{}".format).to_parquet("answers.parquet")
    assert "1 items look mis-keyed" in easyfirst("irt", "responses=answers.parquet")
    assert pd.read_csv("irt/items.csv")["suspect"].idxmax() == 3
