from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from easyfirst.store import Store


@pytest.fixture
def score(easyfirst, reviews):
    def run(*arguments, **expectation):
        return easyfirst("score", "data=text", f"data.path={reviews}", "epochs=8", *arguments, **expectation)

    return run


def test_the_export_points_at_the_users_rows_and_finds_the_mislabelled_one(score, reviews):
    score("ranking=sl_short", "out=lengths.csv")
    rows, source = pd.read_csv("lengths.csv"), pd.read_csv(reviews)
    assert list(rows) == ["index", "label", "difficulty", "text"] and len(rows) == 140
    assert rows[["text", "label"]].to_numpy().tolist() == source.loc[rows["index"]].to_numpy().tolist()
    assert rows["difficulty"].tolist() == rows["text"].str.split().str.len().tolist()

    source.loc[7, "label"] = "bad" if source["text"][7].startswith("good") else "good"
    for split, part in {"train": source[:180], "val": source[180:190], "test": source[190:]}.items():
        part.to_csv(f"{split}.csv", index=False)
    score("data.path=.", "ranking=cvst", "batch_size=8", "out=out/losses.csv")
    assert pd.read_csv("out/losses.csv").nlargest(1, "difficulty")["index"].item() == 7


def test_an_export_replaces_only_an_unedited_export_that_is_no_input(score, reviews):
    assert "is an input" in score("ranking=ug", f"out={reviews}", fails=True)
    assert not Path("store").exists()  # It was refused before any work.
    score("ranking=sl_short", "out=export.csv")
    score("ranking=ug", "out=export.csv")
    export = Path("export.csv").read_text()
    for reading in (["data.path=export.csv", "ranking=ug"], ["ranking=file", "ranking.path=./export.csv"]):
        assert "is an input" in score(*reading, "out=export.csv", fails=True)
    assert Path("export.csv").read_text() == export

    corrected = export.replace(",bad,", ",good,", 1)
    Path("export.csv").write_text(corrected)
    assert "was edited" in score("ranking=ug", "out=export.csv", fails=True)
    assert Path("export.csv").read_text() == corrected


def test_a_file_of_difficulties_in_any_of_its_forms(score):
    score("ranking=ug", "out=ug.csv")
    rows = pd.read_csv("ug.csv", dtype={"difficulty": str}).astype({"difficulty": float})
    rows[::-1].rename(columns=str.upper).to_csv("reversed.csv", sep=";", index=False)
    rows[["difficulty"]].to_csv("column.csv", index=False)
    np.savetxt("plain.txt", rows["difficulty"])
    np.save("whole.npy", rows.set_index("index")["difficulty"].reindex(range(200), fill_value=-1).to_numpy())
    for file in ("ug.csv", "reversed.csv", "column.csv", "plain.txt", "whole.npy"):
        score("ranking=file", f"ranking.path={file}", "out=back.csv")
        assert Path("back.csv").read_text() == Path("ug.csv").read_text()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows[["difficulty"]][1:], "has 139 rows"),
        (lambda rows: rows[1:], "lacks 1 of the 140"),
        (lambda rows: rows.assign(difficulty=rows["difficulty"].mask(rows.index == 5)), "row 5"),
        (lambda rows: rows.assign(difficulty="0,5"), "decimal point"),
        (lambda rows: rows[::-1].rename(columns={"index": ""}), "unnamed column"),
        (lambda rows: rows.assign(index=0), "once at most"),
        (lambda rows: rows.assign(label="good"), "other rows"),
    ],
)
def test_a_bad_file_is_refused_before_anything_trains(easyfirst, score, reviews, spoil, message):
    score("ranking=ug", "out=ug.csv")
    spoil(pd.read_csv("ug.csv")).to_csv("bad.csv", index=False)
    job = "compare", "data=text", f"data.path={reviews}", "ranking=file", "ranking.path=bad.csv"
    assert message in easyfirst(*job, fails=True)
    assert not Store("store").entries("runs")


def test_irt_replaces_only_its_own_unedited_files(easyfirst):
    answers = np.random.default_rng(0).integers(0, 2, (40, 3))
    pd.DataFrame(answers, columns=["q1", "q2", "q3"]).to_csv("answers.csv", index=False)
    Path("information.pdf").write_text("mine")
    job = "irt", "responses=answers.csv", "out=."
    for parameters in (2, 1):
        assert "information-2.pdf" in easyfirst(*job, f"parameters={parameters}")
    assert Path("information.pdf").read_text() == "mine" and pd.read_csv("items.csv")["discrimination"].nunique() == 1
    Path("items.csv").write_text(Path("items.csv").read_text().replace("q1", "first"))
    assert "was edited" in easyfirst(*job, fails=True)
