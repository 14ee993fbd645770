"""`encoder=` in Python. The models are tiny, and have random weights."""

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torch import nn

import easyfirst
from easyfirst.messages import InputError
from easyfirst.store import Store

transformers = pytest.importorskip("transformers")
pytest.importorskip("sentence_transformers")

TINY = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
BRIEFLY = {"methods": ["random_keep_50"], "controls": False, "seeds": [0, 1], "epochs": 10, "lr": 0.02, "workers": 0}
LABELS = ["good", "bad"] * 40
TEXTS = [f"{label} {' '.join(f'{row:07b}')}" for row, label in enumerate(LABELS)]


@pytest.fixture
def bert(tmp_path):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "good", "bad", "0", "1"]
    torch.manual_seed(0)
    transformers.BertModel(transformers.BertConfig(vocab_size=len(words), **TINY)).save_pretrained(tmp_path / "bert")
    transformers.BertTokenizer({word: place for place, word in enumerate(words)}).save_pretrained(tmp_path / "bert")
    return str(tmp_path / "bert")


def compared(inputs, encoder, make_model=None, **settings):
    train, test = (inputs[:60], LABELS[:60]), (inputs[60:], LABELS[60:])
    return easyfirst.compare(make_model, train, test, encoder=encoder, **BRIEFLY, **settings)


@pytest.mark.parametrize("inputs", [TEXTS, [("1 0", text) for text in TEXTS]], ids=["texts", "pairs"])
def test_texts_are_encoded_once_and_the_stored_head_reads_new_ones(bert, tmp_path, inputs):
    store = tmp_path / "store"
    assert compared(inputs, bert, store=store).table["value"][0] >= 90
    assert sum("features" in entry for entry in Store(store).entries("inputs")) == 1
    model = easyfirst.load(store)
    stored = np.array(["bad", "good"])[model.record.entry.array("predictions")]
    assert model.predict(inputs[:59:-1]).tolist() == stored[::-1].tolist()


def test_columns_are_matched_by_name_and_name_the_labels(bert, tmp_path):
    pairs = pd.DataFrame({"question": "1 0", "answer": TEXTS})
    labels = pd.DataFrame({"good": [1, 0] * 40, "any": 1})
    train, test = (pairs[:60], labels[:60]), (pairs[60:].iloc[:, ::-1], labels[60:])
    result = easyfirst.compare(None, train, test, encoder=bert, store=tmp_path / "store", **BRIEFLY)
    assert result.table["value"][0] > 90
    assert easyfirst.load(tmp_path / "store").predict(pairs[:2].iloc[:, ::-1]).tolist() == ["good,any", "any"]


def test_a_model_of_your_own_reads_the_features_and_finds_a_wrong_label(bert):
    labels = ["bad", *LABELS[1:]]
    difficulty = easyfirst.score(lambda: nn.Linear(16, 2), (TEXTS, labels), encoder=bert, lr=0.05, workers=0)
    assert difficulty.argmax() == 0


def test_pictures_of_any_size(tmp_path):
    folder, rng = str(tmp_path / "dino"), np.random.default_rng(0)
    torch.manual_seed(0)
    transformers.Dinov2Model(transformers.Dinov2Config(**TINY, image_size=32, patch_size=8)).save_pretrained(folder)
    transformers.BitImageProcessor(size={"shortest_edge": 32}, crop_size=32).save_pretrained(folder)
    pictures = []
    for row, label in enumerate(LABELS):
        pixels = rng.integers(100, size=(32 + row, 40, 3), dtype=np.uint8)
        pixels[..., int(label == "good")] += 150
        pictures.append(Image.fromarray(pixels))
    assert compared(pictures, folder, store=tmp_path / "store").table["value"][0] == 100
    assert easyfirst.load(tmp_path / "store").predict(pictures[:4]).tolist() == LABELS[:4]
    found = easyfirst.audit(pictures, ["bad", *LABELS[1:]], encoder=folder).table
    assert found["probability_wrong"].idxmax() == 0


@pytest.mark.parametrize(
    ("inputs", "settings", "message"),
    [
        ([None, *TEXTS[1:]], {}, "Row 0 of the inputs is None"),
        ([(text,) * 3 for text in TEXTS], {}, "one text or a pair"),
        (np.zeros((80, 3)), {}, "item 0"),
        (TEXTS, {"augment": abs}, "no collate_fn=, label_key= or augment="),
        (TEXTS, {"encoder_size": 32}, "is for pictures"),
    ],
)
def test_what_an_encoder_cannot_read_is_refused(bert, inputs, settings, message):
    with pytest.raises(InputError, match=message):
        compared(inputs, bert, **settings)
