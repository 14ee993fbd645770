import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

COLUMNS = ["index", "label", "suggested_label", "alternative_label", "probability_wrong", "flagged"]
COLUMNS += ["review_order", "reviewed_label", "row_key"]
OTHER = {"good": "bad", "bad": "good"}


def read(file="audit.csv"):
    return pd.read_csv(file, keep_default_na=False, dtype={"code": str})


def test_every_row_of_every_split_comes_back_in_order_with_its_own_columns(easyfirst, reviews):
    rows = pd.read_csv(reviews)
    rows["split"] = np.resize(["test", "train", "train", "validation"], len(rows))
    rows["code"] = [f"{row:04}" for row in range(len(rows))]
    rows["flagged"] = "by Ann"
    rows.loc[8, "text"] += " <script>alert(1)</script>" + " and so on" * 60 + " to the end"
    rows.loc[199, ["text", "label"]] = rows.loc[20, "text"].upper(), OTHER[rows.loc[20, "label"]]
    wrong = [8, 13, 47, 150, 199]
    rows.loc[wrong[:-1], "label"] = rows.loc[wrong[:-1], "label"].map(OTHER)
    rows.to_csv(reviews, index=False)

    shown = easyfirst("audit", "data=text", f"data.path={reviews}")
    table, page = read(), Path("audit.html").read_text("utf-8")
    assert list(table) == [*COLUMNS, "text", "split", "code", "source_flagged"]
    assert table["index"].tolist() == list(range(200))
    assert table[list(rows)[:-1]].equals(rows.drop(columns="flagged"))
    assert table.index[table["flagged"]].tolist() == wrong
    assert table["suggested_label"][wrong].tolist() == rows["label"][wrong].map(OTHER).tolist()
    assert "At least 2.5% of the 200 labels" in shown and "2 rows have a copy" in shown and "seem to be" in shown
    assert (
        "<script>alert" not in page
        and "to the end" in page
        and "<small>reviews.csv, data row 8 (from 0)</small>" in page
    )
    assert re.findall(r"data row (\d+)", page.partition('id="copies"')[2].partition("</details>")[0]) == ["20", "199"]

    assert "Scoring" not in easyfirst("audit", "data=text", f"data.path={reviews}")
    Path("audit.csv").write_text("My notes")
    assert "left as it is" in easyfirst("audit", "data=text", f"data.path={reviews}", fails=True)


def test_a_file_for_each_split_and_noise_that_is_added_on_purpose(easyfirst, reviews):
    rows = pd.read_csv(reviews)
    Path("parts").mkdir()
    rows[:150].to_csv("parts/train.csv", index=False)
    rows[150:].to_csv("parts/test.csv", index=False)
    shown = easyfirst("audit", "data=text", "data.path=parts", "noise.rate=0.1")
    table = read()
    assert table["index"].tolist() == [*range(150), *range(50)] and table["text"].tolist() == rows["text"].tolist()
    assert table["split"].tolist() == ["train"] * 150 + ["test"] * 50
    assert table["clean_label"].tolist() == rows["label"].tolist()
    is_wrong, flagged = table["label"] != rows["label"], table["flagged"]
    f1 = 2 * (is_wrong & flagged).sum() / (is_wrong.sum() + flagged.sum())
    assert f1 > 0.9 and f"7.5% are wrong. The flags have an F1 of {f1:.3f}" in shown


def test_own_probabilities_are_joined_by_index_and_refused_in_another_order(easyfirst, reviews):
    rows = pd.read_csv(reviews).assign(split=np.resize(["test", "train", "train"], 200))
    good = np.where(rows["label"] == "good", 0.9, 0.1) + np.random.default_rng(0).uniform(-0.08, 0.08, 200)
    rows.loc[[3, 4, 5], "label"] = rows.loc[[3, 4, 5], "label"].map(OTHER)
    rows.to_csv(reviews, index=False)
    own = pd.DataFrame({"index": range(200), "probability_good": good, "probability_bad": 1 - good})
    shuffled = own.sample(frac=1, random_state=0)

    def audit(table, **options):
        table.to_csv("own.csv", index=False)
        return easyfirst("audit", "data=text", f"data.path={reviews}", "probabilities=own.csv", **options)

    for table in shuffled, own.drop(columns="index"):
        audit(table)
        assert np.flatnonzero(read()["flagged"]).tolist() == [3, 4, 5]
    assert "another order" in audit(shuffled.drop(columns="index"), fails=True)
    assert "'probability_bad'" in audit(own.drop(columns="probability_bad"), fails=True)
    assert "add up to 1" in audit(own.assign(probability_bad=0.7), fails=True)


def test_pictures_are_scored_by_a_network_and_shown(easyfirst, pictures):
    for number in "03", "04":
        (pictures / "dark" / f"{number}.png").rename(pictures / "light" / f"stray{number}.png")
    easyfirst("audit", "data=image", f"data.path={pictures}", "epochs=4", "batch_size=16", "precision=float32")
    table, page = read(), Path("audit.html").read_text("utf-8")
    flagged = table[table["flagged"]]
    assert flagged.iloc[:, len(COLUMNS)].tolist() == ["light/stray03.png", "light/stray04.png"]
    assert page.count('<img src="data:image/png') == 60 and page.count("light/stray03.png") == 1


def test_a_table_whose_classes_no_line_parts_and_a_number_for_a_label(easyfirst):
    rng = np.random.default_rng(0)
    side, town = rng.choice([-1, 1], 300), rng.choice(["Bern", "Oslo"], 300)
    is_in = (side > 0) == (town == "Bern")
    is_in[:10] = ~is_in[:10]
    rows = pd.DataFrame({"x": side + rng.normal(size=300) / 5, "town": town, "label": np.where(is_in, "in", "out")})
    rows.to_csv("rows.csv", index=False)
    easyfirst("audit", "data=table", "data.path=rows.csv")
    assert np.flatnonzero(read()["flagged"]).tolist() == list(range(10))
    assert "easyfirst score" in easyfirst(
        "audit", "data=table", "data.path=rows.csv", "data.label_column=x", fails=True
    )


def test_an_audits_table_is_audited_as_its_source_was(easyfirst):
    rng = np.random.default_rng(0)
    level = rng.normal(size=200).round(3)
    signs = np.where((level > 0) ^ (np.arange(200) % 10 == 0), "+ve", "-ve")
    rows = {"level": level, "flagged": rng.choice(["by Ann", "=no"], 200), "result": signs}
    pd.DataFrame(rows).to_csv("rows.csv", index=False)
    easyfirst("audit", "data=table", "data.path=rows.csv", "data.label_column=result", "out=first.csv")
    easyfirst("audit", "data=table", "data.path=first.csv", "out=second.csv")
    first = read("first.csv")
    assert first["flagged"].sum() >= 10 and list(first) == [*COLUMNS, "level", "source_flagged"]
    kept = first.columns.drop("row_key")  # It covers the columns' names, and one was renamed.
    pd.testing.assert_frame_equal(read("second.csv")[kept], first[kept])
    assert list(read("second.csv")) == list(first)

    first[::-1].to_csv("turned.csv", index=False)
    easyfirst("audit", "data=table", "data.path=turned.csv", "out=third.csv")
    third = read("third.csv")
    assert list(third) == [*COLUMNS, "source_index", "level", "source_flagged"]
    assert third["source_index"].tolist() == list(range(200))[::-1]


@pytest.mark.parametrize("setting", ["ranking=aum", "data.test=0.3", "epochs=3", "encoder_size=112"])
def test_a_setting_that_the_audit_does_not_read_is_an_error(easyfirst, reviews, setting):
    assert "does nothing" in easyfirst("audit", "data=text", f"data.path={reviews}", setting, fails=True)
