"""The loop from `audit` to `compare`, and several people's votes."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from easyfirst.store import Store

NAMES = np.array(["ash", "elm", "oak"])
DATA = "data=text", "data.path=trees.csv"
BRIEFLY = "epochs=4", "batch_size=32", "optimizer.lr=0.01", "workers=0", "logger=none"


def trees(rows=900):
    """Most elms are called ashes."""
    rng = np.random.default_rng(0)
    truth = NAMES[np.arange(rows) % 3]
    labels = np.where((truth == "elm") & (rng.random(rows) < 0.7), "ash", truth)
    texts = [f"{name * 2} w{rng.integers(40)} n{row}" for row, name in enumerate(truth)]
    pd.DataFrame({"text": texts, "label": labels}).to_csv("trees.csv", index=False)
    return truth


def review_in_a_spreadsheet(truth, count=100):
    sheet = pd.read_csv("audit.csv").sort_values("review_order")[:count]
    sheet.assign(label=np.char.upper(truth[sheet["index"]])).to_csv("reviews.csv", index=False, sep=";")
    return sheet["index"].to_numpy()


def summary():
    return pd.read_csv("store/report/summary.csv", index_col="method")


def test_the_corrected_file_has_the_reviews_or_the_suggestions_too(easyfirst):
    truth = trees()
    given = pd.read_csv("trees.csv")
    easyfirst("audit", *DATA)
    rows = review_in_a_spreadsheet(truth)
    job = "audit", *DATA, "reviews=reviews.csv"
    shown = easyfirst(*job, "corrected=new.csv")
    expected = given.assign(label=given["label"].mask(given.index.isin(rows), truth))
    assert "by a reviewed sample of 100" in shown and "by the reviews alone" in shown
    assert pd.read_csv("new.csv").equals(expected)
    assert "by the audit's suggestions" in easyfirst(*job, "corrected=new.csv", "suggestions=true")
    assert np.mean(pd.read_csv("new.csv")["label"] == truth) > 0.97

    assert "input of this job" in easyfirst(*job, "corrected=trees.csv", fails=True)
    assert "nothing to apply" in easyfirst("audit", *DATA, "corrected=new.csv", fails=True)
    assert "corrected copy" in easyfirst("audit", "data=text", "data.path=new.csv", "reviews=reviews.csv", fails=True)
    assert pd.read_csv("trees.csv").equals(given)
    given.iloc[np.roll(np.arange(900), 3)].to_csv("trees.csv", index=False)
    assert "not of the rows" in easyfirst(*job, fails=True)


def test_a_sheet_keeps_its_earlier_answers_and_misplaced_ones_are_refused(easyfirst):
    truth, job = trees(), ("audit", *DATA, "reviews=reviews.csv")

    def sheet():
        return pd.read_csv("audit.csv", dtype={"reviewed_label": str}).sort_values("review_order", ignore_index=True)

    def share(reviews):
        reviews.to_csv("reviews.csv", index=False)
        return next(line for line in easyfirst(*job).splitlines() if line.startswith("About"))

    easyfirst("audit", *DATA)
    first = sheet()
    answers = pd.Series(truth[first["index"]]).mask(first.index == 7, "?")
    expected = share(first[:150].assign(label=answers.replace("?", None)))
    assert "sample of 100" in share(first.assign(reviewed_label=answers[:100]))
    second = sheet()
    assert second["reviewed_label"].dropna().tolist() == answers[:100].tolist()
    assert share(second.assign(reviewed_label=answers[:150])) == expected
    assert share(second[:150].assign(label=second["label"].mask(second.index >= 100, answers))) == expected

    for whole in first, second.assign(label=answers):
        whole.to_csv("reviews.csv", index=False)
        assert "whole audit" in easyfirst(*job, fails=True)
    first[:100].assign(suggested_label=answers).to_csv("reviews.csv", index=False)
    assert "move them to reviewed_label" in easyfirst(*job, fails=True)
    first[:100].assign(label=answers.mask(answers == first["label"])).to_csv("reviews.csv", index=False)
    assert "repeat it" in easyfirst(*job, fails=True)


def test_class_folders_get_moves_that_replace_no_file(easyfirst, pictures):
    job = "audit", "data=image", f"data.path={pictures}", "epochs=1", "precision=float32"
    easyfirst(*job)
    row = pd.read_csv("audit.csv").query("image == 'dark/03.png'")
    row.assign(label="light").to_csv("reviews.csv", index=False)
    easyfirst(*job, "reviews=reviews.csv", "corrected=moves.csv")
    assert pd.read_csv("moves.csv").to_numpy().tolist() == [["dark/03.png", "light/03_moved.png", "dark", "light"]]
    assert (pictures / "dark/03.png").exists()


def test_noisy_test_labels_hold_the_verdict_back_until_some_are_reviewed(easyfirst):
    truth = trees()
    easyfirst("audit", *DATA)
    review_in_a_spreadsheet(truth)
    job = "compare", *DATA, *BRIEFLY, "reviews=reviews.csv", "folds=1"
    shown = easyfirst(*job)
    assert "No verdict yet on relabel" in shown and "Keep vanilla" not in shown and summary()["delta"]["relabel"] < -5
    assert set(summary().index) == {"vanilla", "relabel", "correct_reviewed", "reviewed_only"}
    runs = {entry.key for entry in Store("store").entries("runs")}

    (asked,) = Path("store/report").glob("review-*.csv")
    sheet = pd.read_csv(asked)
    assert "holds no reviews" in easyfirst(*job, f"test_reviews={asked}", fails=True)
    assert "are of training rows" in easyfirst(*job, "test_reviews=reviews.csv", fails=True)
    sheet.assign(label=pd.Series(truth[sheet["index"]][:40])).to_csv("test_reviews.csv", index=False)
    assert "gains are judged by reviews of 4" in easyfirst(*job, "test_reviews=test_reviews.csv")
    assert summary()["verdict"]["relabel"] == "helps" and summary()["delta"]["relabel"] == pytest.approx(33, abs=8)
    assert {entry.key for entry in Store("store").entries("runs")} == runs  # So no run has seen a test row's review
    assert "gains are judged by reviews" in easyfirst("report")
    easyfirst(*job, "test_labels=trusted")
    assert summary()["verdict"]["relabel"] != "no verdict" and summary()["delta"]["relabel"] < -5


def test_votes_in_columns_and_on_lines_give_one_consensus_and_train_as_soft_labels(easyfirst):
    truth, rng = trees(300), np.random.default_rng(1)
    wide = pd.read_csv("trees.csv")[["text"]]
    for name, quality in ("a", 0.9), ("b", 0.8), ("c", 0.2):
        wide[name] = np.where(rng.random(300) < quality, truth, rng.choice(NAMES, 300))
    wide.loc[::4, "a"] = None
    wide.to_csv("trees.csv", index=False)
    wide.melt("text", var_name="by", value_name="label").dropna().to_csv("lines.csv", index=False)
    columns = *DATA, "data.vote_columns=[a,b,c]"
    for settings in columns, ("data=text", "data.path=lines.csv", "data.annotator_column=by"):
        easyfirst("audit", *settings)
        consensus = pd.read_csv("audit.csv").groupby("text")["suggested_label"].unique()[wide["text"]]
        assert np.mean(np.concatenate(consensus.tolist()) == truth) > 0.98
        annotators = pd.read_csv("audit_annotators.csv", index_col="annotator")
        assert annotators["votes"].to_dict() == {"c": 300, "b": 300, "a": 225}
        assert annotators["right"]["c"] == pytest.approx(np.mean(wide["c"] == truth), abs=0.03)

    Path("reviews.csv").write_text("index,label\n0,oak\n")
    easyfirst("audit", *settings, "reviews=reviews.csv")
    reviewed = pd.read_csv("audit.csv").query("reviewed_label == 'oak'")
    assert reviewed["text"].tolist() == [wide["text"][1]] * 3 and set(reviewed["suggested_label"]) == {"oak"}
    wide.fillna("-").to_csv("dashes.csv", index=False)
    assert "means no vote" in easyfirst("audit", "data=text", "data.path=dashes.csv", columns[-1], fails=True)

    easyfirst("compare", *columns, *BRIEFLY, "seeds=[0,1]")
    assert set(summary().index) == {"vanilla", "soft_votes", "consensus"}
    assert "needs votes" in easyfirst("train", *DATA, "data.label_column=b", *BRIEFLY, "clean=soft_votes", fails=True)
