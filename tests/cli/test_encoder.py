"""`encoder=` in the commands. The models are tiny, and have random weights."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import ExifTags, Image

from easyfirst import load
from easyfirst.data.encoders import embedding
from easyfirst.messages import InputError
from easyfirst.store import Store

transformers = pytest.importorskip("transformers")

TINY = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
BRIEFLY = "epochs=10", "seeds=[0]", "optimizer.lr=0.03", "workers=0"


@pytest.fixture
def loads(monkeypatch):
    """A list of the encoders that have been loaded. They run in float32."""
    paths, original = [], embedding._require_input
    monkeypatch.setattr(embedding, "choose_precision", lambda *_, **__: "float32")
    monkeypatch.setattr(embedding, "_require_input", lambda path, *rest: (paths.append(path), original(path, *rest)))
    return paths


def stored_features():
    return [entry for entry in Store("store").entries("inputs") if "features" in entry]


def test_texts_are_encoded_once_for_every_job_and_predict_reads_new_ones(easyfirst, reviews, loads):
    pytest.importorskip("sentence_transformers")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "goodish", "badish"]
    torch.manual_seed(0)
    transformers.BertModel(transformers.BertConfig(vocab_size=len(words), **TINY)).save_pretrained("bert")
    transformers.BertTokenizer({word: place for place, word in enumerate(words)}).save_pretrained("bert")
    job = "data=text", f"data.path={reviews}", "encoder=bert"

    assert "head on bert" in easyfirst("compare", *job, *BRIEFLY, "methods=[drop_flagged]", "controls=false")
    easyfirst("score", *job, "ranking=probe", "data.subset=50")
    assert "features from bert" in easyfirst("audit", *job[:2], "audit.encoder=bert") + Path("audit.html").read_text()
    assert len(loads) == len(stored_features()) == 1

    easyfirst("predict", f"input={reviews}")
    assert pd.read_csv("predictions.csv")["prediction"].tolist() == pd.read_csv(reviews)["label"].tolist()
    shutil.move("bert", "elsewhere")
    with pytest.raises(InputError, match="changed or moved"):
        load().predict(["goodish"])


def test_the_encoder_gets_the_original_photos_in_training_and_in_predict(easyfirst, loads):
    """They differ in shape, lie on their side, and are listed out of order. The store keeps 4 x 4 pixels of each."""
    model = transformers.Dinov2Model(transformers.Dinov2Config(**TINY, image_size=32, patch_size=8)).eval()
    processor = transformers.BitImageProcessor(size={"shortest_edge": 32}, do_center_crop=False)
    model.save_pretrained("dino")
    processor.save_pretrained("dino")
    rng, exif, expected = np.random.default_rng(0), Image.Exif(), []
    exif[ExifTags.Base.Orientation] = 3
    for row in range(30):
        pixels = rng.integers(256, size=(40, 40 if row % 5 else 60, 3), dtype=np.uint8)
        Image.fromarray(pixels).rotate(180).save(f"{row}.png", exif=exif)
        with torch.no_grad():
            expected.append(model(**processor(Image.fromarray(pixels), return_tensors="pt")).pooler_output[0].numpy())
    splits = np.array(["test", "train", "train"] * 10)
    rows = pd.DataFrame({"image": [f"{row}.png" for row in range(30)], "label": ["a", "b"] * 15, "split": splits})
    rows.to_csv("photos.csv", index=False)
    job = "train", "data=image", "data.path=photos.csv", "data.size=4", "data.validation=0", "encoder=dino", *BRIEFLY

    easyfirst(*job, "data.subset=6", "store=few")
    assert [len(each.array("rows")) for each in Store("few").entries("inputs") if "rows" in each] == [6 + 10]
    easyfirst(*job)
    train, test = np.stack(expected)[splits == "train"], np.stack(expected)[splits == "test"]
    np.testing.assert_allclose(stored_features()[0].array("features"), np.vstack([train, test]), atol=1e-5)

    trained = load()
    standardised = (np.stack(expected) - train.mean(0)) / train.std(0)
    chances = trained.model(torch.from_numpy(standardised)).softmax(1).detach()
    easyfirst("predict", "input=photos.csv")
    predicted = pd.read_csv("predictions.csv")
    np.testing.assert_allclose(predicted[["probability_a", "probability_b"]], chances, atol=1e-3)
    assert predicted["file"].tolist() == rows["image"].tolist()


@pytest.mark.parametrize(
    ("job", "message"),
    [
        ("train encoder=any model=student", "would not read the features"),
        ("train model=head", "Name one, such as encoder="),
        ("train encoder_size=112", "without encoder="),
        ("train encoder=any encoder_size=4", "encoder_size"),
        ("train encoder=any augment=crop_flip", "augment=none"),
        ("train encoder=any data=text data.path=reviews.csv encoder_size=112", "is for pictures"),
        ("cift crowd=cifar10h encoder=any", "reads no encoder="),
    ],
)
def test_what_would_not_be_read_is_refused(easyfirst, reviews, job, message):
    assert message in easyfirst(*job.split(), fails=True)


def test_the_advice_names_an_encoder_for_a_model_from_scratch(easyfirst, reviews):
    assert "encoder=sentence-transformers/" in easyfirst("train", "data=text", f"data.path={reviews}", *BRIEFLY)
    assert "encoder=" not in easyfirst("train", "data=text", f"data.path={reviews}", "model=bag", *BRIEFLY)
