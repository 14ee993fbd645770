"""Trained rankings and their cache, through the real configs."""

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from sklearn.metrics import log_loss

from easyfirst.cli import build
from easyfirst.curriculum.assessment import assess_logits
from easyfirst.ranking import scorer
from easyfirst.store import Store
from easyfirst.study.plan import evidence_for
from easyfirst.study.scoring import Scoring
from easyfirst.training.setup import Setup

pytestmark = pytest.mark.slow


def scoring(study, config):
    method = build.method(config, config)
    return Scoring(evidence_for(study, method), method.choices[0].ranking)


@pytest.fixture
def score(job_config, pictures):
    def run(*overrides, seeds=(0,)):
        config = job_config("data=image", f"data.path={pictures}", "epochs=1", "ranking=st", *overrides)
        study = build.study(config)
        return scoring(study, config).difficulties(list(seeds)), study

    return run


def test_losses_are_clipped_cross_entropies():
    logits, labels = torch.tensor([[0.3, -1, 2], [0, 50, 0], [0, 50, 0]]), np.array([0, 1, 2])
    expected = log_loss([0], logits[:1].double().softmax(1), labels=[0, 1, 2])
    np.testing.assert_allclose(assess_logits(logits, labels).loss, [expected, 1e-7, -np.log(1e-7)], rtol=1e-6)


def test_no_row_is_scored_by_a_model_that_trained_on_it(score, monkeypatch):
    trained, scored, fit, outputs = {}, {}, scorer.fit, Setup.outputs

    def spy_on_fit(setup, members, *arguments):
        trained.update({member.module: set(member.rows) for member in members})
        return fit(setup, members, *arguments)

    def spy_on_outputs(setup, module, rows):
        scored[module] = set(rows)
        return outputs(setup, module, rows)

    monkeypatch.setattr(scorer, "fit", spy_on_fit)
    monkeypatch.setattr(Setup, "outputs", spy_on_outputs)
    _, study = score("ranking=ecvst")
    assert len(trained) == 10 and len({frozenset(rows) for rows in trained.values()}) == 10
    for module, rows in trained.items():
        assert not rows & scored[module] and rows | scored[module] == set(study.data.train)


def test_scorers_halves_keep_groups_of_any_size_whole(score, tmp_path, monkeypatch):
    rng, halves, fit = np.random.default_rng(0), [], scorer.fit
    people = np.repeat(np.arange(30), rng.integers(1, 9, 30))
    columns = {"text": [f"note {row}" for row in range(len(people))], "label": rng.integers(0, 2, len(people))}
    pd.DataFrame({**columns, "who": people}).to_csv(tmp_path / "notes.csv", index=False)

    def spy_on_fit(setup, members, *arguments):
        halves.extend(member.rows for member in members)
        return fit(setup, members, *arguments)

    monkeypatch.setattr(scorer, "fit", spy_on_fit)
    source = "data=text", f"data.path={tmp_path / 'notes.csv'}", "data.group_column=who"
    _, study = score(*source, "ranking=ecvst", "ranking.members=3", "workers=0")
    assert len({frozenset(rows) for rows in halves}) == 6
    for rows in halves:
        assert not set(people[rows]) & set(people[np.setdiff1d(study.data.train, rows)])


def test_an_ensemble_reuses_and_averages_its_members(score):
    singles, study = score(seeds=range(5))
    (ensemble,), _ = score("ranking=est")
    easiness = np.array([1 / entry.array("difficulty") for entry in singles])
    np.testing.assert_allclose(ensemble.array("difficulty"), 1 / (easiness / easiness.sum(1, keepdims=True)).mean(0))
    assert len(study.store.entries("scorers")) == 5
    assert [len(entry.meta["scorers"]) for entry in (singles[0], ensemble)] == [1, 5]


def test_the_cache_follows_content_and_not_names(score, pictures, tmp_path):
    def trainings(*overrides):
        """The rate is given, since another recipe may choose another."""
        before = len(Store(tmp_path / "store").entries("scorers"))
        return len(score("optimizer.lr=0.01", *overrides)[1].store.entries("scorers")) - before

    assert trainings() == 1
    assert trainings("algorithm=gcl", "pacing=cyclical", "schedule=decay", "data.name=other", "scorer.epochs=1") == 0
    assert trainings("loss.label_smoothing=0.2", "average=false", "callbacks=early_stopping") == 0
    assert [trainings(change) for change in ("scorer.epochs=2", "optimizer.lr=0.02", "batch_size=16")] == [1, 1, 1]

    data = score()[1].data
    for rows, expected in (data.test, 0), (data.train, 1):
        file = pictures / data.corpus.column("file")[rows[0]]
        pixels = np.array(Image.open(file))
        pixels[0, 0, 0] ^= 1
        Image.fromarray(pixels).save(file)
        assert trainings() == expected

    pictures.rename(tmp_path / "moved")
    assert trainings(f"data.path={tmp_path / 'moved'}") == 0


def test_one_changed_label_misses_the_cache(job_config, reviews, tmp_path):
    folder = tmp_path / "splits"
    folder.mkdir()
    header, *lines = reviews.read_text().splitlines(keepends=True)
    for split, own in ("train", lines[:120]), ("validation", lines[120:160]), ("test", lines[160:]):
        (folder / f"{split}.csv").write_text("".join([header, *own]))

    def key():
        config = job_config("data=text", f"data.path={folder}", "epochs=1", "ranking=st")
        study = build.study(config)
        return scoring(study, config).difficulties([0])[0].key

    before = key()
    (folder / "train.csv").write_text((folder / "train.csv").read_text().replace(",good\n", ",bad\n", 1))
    assert key() != before


def test_a_table_of_paths_is_read_again_when_a_picture_changes(score, pictures):
    files = sorted(pictures.rglob("*.png"))
    (pictures / "list.csv").write_text(
        "image,label\n" + "".join(f"{file.parent.name}/{file.name},{file.parent.name}\n" for file in files)
    )
    table = f"data.path={pictures / 'list.csv'}", "ranking=uniform"
    assert score(*table)[1].data.corpus.images[0].any()
    Image.new("RGB", (8, 8)).save(files[0])
    assert not score(*table)[1].data.corpus.images[0].any()


def test_a_store_inside_the_data_folder_is_not_data(score, pictures):
    keys = {score(f"store={pictures / 'store'}", "ranking=uniform")[1].rows.source.key for _ in range(2)}
    assert len(keys) == 1
