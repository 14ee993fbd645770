"""Stored runs label new rows, with the training data and the caches gone."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import easyfirst as api
from easyfirst.digests import digest
from easyfirst.messages import InputError
from easyfirst.store import Store


def rewrite(entry, change):
    manifest = json.loads((entry.folder / "entry.json").read_text())
    change(manifest["meta"])
    (entry.folder / "entry.json").write_text(json.dumps(manifest | {"checksum": digest(manifest["meta"])}))


@pytest.mark.parametrize("model", [["model=bag"], ["model=glove_conv", "glove.path=glove.txt"]])
def test_texts_get_the_runs_own_predictions_in_the_users_names(easyfirst, reviews, model):
    rows = pd.read_csv(reviews).set_axis(["Review", "Mood"], axis=1).replace({"good": "=good"})
    rows.assign(split=["train"] * 150 + ["test"] * 50).to_csv(reviews, index=False)
    rows[150:][["Review"]].to_csv("new.csv", index=False)
    Path("glove.txt").write_text("goodish 1 0 0\nbadish 0 1 0\na 0 0 1\n")
    data = "data=text", f"data.path={reviews}", "data.text_column=Review", "data.label_column=Mood"
    easyfirst("train", *data, *model, "epochs=2", "seeds=[3]")
    for file in reviews, Path("glove.txt"):
        file.unlink()
    easyfirst("store", "free=caches")

    easyfirst("predict", "method=vanilla", "input=new.csv", "out=labels.csv")
    table, (run,) = pd.read_csv("labels.csv"), Store("store").entries("runs")
    assert list(table) == ["index", "prediction", "probability_=good", "probability_bad"]
    assert table["prediction"].tolist() == np.array(["'=good", "bad"])[run.array("predictions")].tolist()
    chances = np.exp(run.array("outputs"))
    np.testing.assert_allclose(table.iloc[:, 2:], chances / chances.sum(1, keepdims=True), atol=1e-5)
    predicted = api.load("store", "vanilla", seed=3).predict(rows["Review"][150:])
    assert predicted.tolist() == table["prediction"].str.lstrip("'").tolist()
    assert "is an input of this job" in easyfirst("predict", "input=new.csv", "out=new.csv", fails=True)
    assert "Its seeds are [3]" in easyfirst("predict", "input=new.csv", "seed=0", fails=True)


def test_pictures_and_a_choice_of_studies(easyfirst, pictures):
    job = "train", "-m", "data=image", f"data.path={pictures}", "seeds=[0]", "batch_size=16", "epochs=4,5"
    easyfirst(*job)
    Path("new").mkdir()
    for label in "dark", "light":
        shutil.copy(pictures / label / "00.png", f"new/{label}.png")
    shutil.rmtree(pictures)
    easyfirst("store", "free=caches")
    listed = easyfirst("predict", "input=new", fails=True)
    assert "pictures (epochs=4)" in listed and "pictures (epochs=5)" in listed
    easyfirst("predict", "input=new", f"study='{listed.rpartition('study=')[2][:8]}'")
    assert pd.read_csv("predictions.csv")[["prediction", "file"]].to_numpy().tolist() == [
        ["dark", "dark.png"],
        ["light", "light.png"],
    ]


def test_a_run_of_format_1_and_a_store_that_names_another_function_are_refused(easyfirst, reviews):
    easyfirst("train", "data=text", f"data.path={reviews}", "epochs=1", "seeds=[0]")
    (run,) = Store("store").entries("runs")
    rewrite(run, lambda meta: meta.update(model={"_target_": "os.mkdir", "_args_": ["made"]}))
    with pytest.raises(InputError, match=r"no nn\.Module"):
        api.load("store")
    assert not Path("made").exists()

    def as_format_1(meta):
        meta["method"] = {"schedule": {}}
        for name in "listing", "encoder", "code", "model":
            del meta[name]

    rewrite(run, as_format_1)
    assert "from easyfirst 0.3.0, which kept no encoder" in easyfirst("predict", f"input={reviews}", fails=True)


def test_a_table_gets_the_runs_own_numbers_and_takes_an_unseen_category(easyfirst):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"id": range(200), "area": rng.uniform(40, 300, 200), "town": rng.choice(["Ayr", "Rye"], 200)})
    rows["price"] = 1000 * rows["area"] + 90_000 * (rows["town"] == "Rye")
    rows.assign(split=["train"] * 150 + ["test"] * 50).to_csv("houses.csv", index=False)
    new = rows[150:][["town", "area"]]
    new.to_csv("new.csv", index=False, sep=";")
    new.to_csv("commas.csv", index=False, sep=";", decimal=",")
    data = "data=table", "data.path=houses.csv", "data.label_column=price"
    assert "'id'" in easyfirst("train", *data, "epochs=6", "batch_size=16", "seeds=[0]")
    assert "reads text, but this data is a table" in easyfirst("train", *data, "model=bag", fails=True)
    Path("houses.csv").unlink()
    easyfirst("store", "free=caches")

    assert "held numbers such as 1234.5 in training" in easyfirst("predict", "input=commas.csv", fails=True)
    easyfirst("predict", "input=new.csv")
    predicted, (run,) = pd.read_csv("predictions.csv")["prediction"], Store("store").entries("runs")
    np.testing.assert_allclose(predicted, run.array("predictions"), rtol=1e-5)
    assert np.corrcoef(predicted, rows["price"][150:])[0, 1] > 0.95
    model = api.load("store", "vanilla")
    np.testing.assert_allclose(model.predict(new), predicted, rtol=1e-5)
    ayr, unseen, rye = model.predict([{"town": town, "area": 100} for town in ("Ayr", "Oz", "Rye")])
    assert ayr < unseen < rye


def test_pairs_with_several_labels(easyfirst):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({name: rng.choice(["cat", "dog"], 120) for name in "ab"})
    rows["label"] = "first_" + rows["a"] + "|second_" + rows["b"]
    rows["a"] += [f" {row}" for row in range(120)]
    rows.to_csv("pairs.csv", index=False)
    data = "data=text", "data.path=pairs.csv", "data.text_column=[a,b]", "task=multilabel"
    easyfirst("train", *data, "epochs=12", "batch_size=16", "seeds=[0]")
    easyfirst("predict", "input=pairs.csv")
    assert (pd.read_csv("predictions.csv")["prediction"] == rows["label"].str.replace("|", ",")).mean() > 0.9
    model = api.load("store", "vanilla")
    assert model.predict([("cat 1", "dog"), ("dog 1", "cat")]).tolist() == [
        "first_cat,second_dog",
        "first_dog,second_cat",
    ]
    assert model.predict(rows[["b", "a"]]).tolist() == pd.read_csv("predictions.csv")["prediction"].tolist()
