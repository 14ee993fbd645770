import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from easyfirst.ranking.probe import held_out_loss


def test_the_loss_is_a_held_out_logistic_regressions():
    labels = np.arange(30) % 3
    features = np.random.default_rng(0).normal(size=(30, 4)) + np.eye(4)[labels]
    centred = features - features.mean(0)
    unit, model = centred / np.linalg.norm(centred, axis=1, keepdims=True), LogisticRegression(C=10)
    expected = cross_val_predict(model, unit, labels, cv=LeaveOneOut(), method="predict_log_proba")
    np.testing.assert_allclose(held_out_loss(features, labels, 30), -expected[np.arange(30), labels], rtol=1e-6)


def test_a_class_of_one_row_is_hardest():
    assert held_out_loss(np.eye(5), np.array([0, 0, 1, 0, 0]))[2] == -np.log(1e-7)


def test_a_local_transformer_probes_text_and_trains(easyfirst, reviews):
    pytest.importorskip("sentence_transformers")
    from transformers import BertConfig, BertModel, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "goodish", "badish"]
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 16}
    BertModel(BertConfig(vocab_size=len(words), **sizes)).save_pretrained("bert")
    BertTokenizer({word: place for place, word in enumerate(words)}).save_pretrained("bert")

    data = "data=text", f"data.path={reviews}", "ranking=probe", "ranking.path=bert", "noise.rate=0.1"
    easyfirst("score", *data, "out=rows.csv")
    rows = pd.read_csv("rows.csv").nlargest(14, "difficulty")
    assert (rows["label"] != rows["clean_label"]).sum() >= 12
    assert "1 seed" in easyfirst("train", *data, "model=transformers", "model.path=bert", "epochs=1", "seeds=[0]")


def test_a_rows_copy_does_not_make_it_look_easy():
    rng, originals = np.random.default_rng(0), np.arange(120) % 60
    features, labels = rng.normal(size=(60, 200))[originals], rng.integers(0, 2, 60)[originals]
    assert held_out_loss(features, labels).mean() < 0.4 < 0.6 < held_out_loss(features, labels, groups=originals).mean()
