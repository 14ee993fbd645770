from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

from easyfirst.data import encoders
from easyfirst.data.encoders import Encoded, Encoder, fitted, open_encoder
from easyfirst.data.encoders.compact import Ragged
from easyfirst.data.words import tokenize, tokenize_columns
from easyfirst.messages import InputError
from easyfirst.store import Store

FIRST = ["b a b c", "B, a!", "z z z z a", ""]
SECOND = ["c", "a d b c e f", "", "q b"]
LONG = " ".join(f"w{number}" for number in range(3000))


def columns(*texts):
    return [pa.chunked_array([column], pa.string()) for column in texts]


def stored(folder, contents):
    """The entry, as a later process would find it."""
    Store(folder).cached("kept", "key", lambda: contents)
    return Store(folder).get("kept", "key")


def fit(name, texts, folder):
    """The first two rows are the training rows."""
    rows = len(texts[0])
    words = tokenize_columns(texts)
    train = np.flatnonzero(np.arange(rows * len(texts)) % rows < 2)
    vectors = folder / "vectors.txt"
    vectors.write_text("z 5 6\na 1 2\nb 3 4\n")
    functions = {
        "sequence": lambda: encoders.sequence(words, train, size=5, length=3),
        "bag": lambda: encoders.bag(words, train, size=9),
        "glove": lambda: encoders.glove(words, train, folder, str(vectors), "6B.2d", size=9, length=5),
        "all_glove": lambda: encoders.glove(words, train, folder, str(vectors), "6B.2d", None, 5, pad_left=True),
    }
    encoded = functions[name]().by_row(rows)
    vectors.unlink()
    return encoded


@pytest.mark.parametrize("name", ["sequence", "bag", "glove", "all_glove"])
@pytest.mark.parametrize("texts", [[FIRST], [FIRST, SECOND]], ids=["single", "pairs"])
def test_a_kept_encoder_encodes_any_text_as_it_was_in_training(tmp_path, name, texts):
    encoded = fit(name, columns(*texts), tmp_path)
    encoder = open_encoder(stored(tmp_path / "store", encoded.encoder.contents()))
    assert encoded.inputs.ndim == 1 + len(texts)
    for rows in [0], [3], [2, 1], []:
        again = encoder.encode(columns(*([column[row] for row in rows] for column in texts)))
        np.testing.assert_array_equal(again, encoded.inputs[rows], strict=True)


def test_pairs_are_shaped_row_sentence_token(tmp_path):
    encoder = fit("sequence", columns(FIRST, SECOND), tmp_path).encoder
    assert encoder.known.to_pylist() == ["b", "a", "c"]
    assert encoder.encode(columns(["a new", None], ["c b a b", "b"])).tolist() == [
        [[3, 1, 0], [4, 2, 3]],
        [[0, 0, 0], [2, 0, 0]],
    ]


def test_everything_encoded_comes_back_from_the_store(tmp_path):
    encoded = fit("all_glove", columns(FIRST), tmp_path)
    opened = Encoded.open(stored(tmp_path / "store", encoded.contents()))
    assert opened.vectors[opened.inputs[2]].tolist() == [[5, 6]] * 4 + [[1, 2]]
    assert opened.vocabulary == 5
    assert opened.encoder == encoded.encoder


def test_floats_stay_floats_and_need_no_encoder(tmp_path):
    floats = np.array([[0.25], [-0.5], [0.75], [1.5]], np.float32)
    opened = Encoded.open(stored(tmp_path, Encoded(floats).by_row(2).contents()))
    assert opened.inputs.tolist() == [[[0.25], [0.75]], [[-0.5], [1.5]]]
    assert opened.inputs.dtype == np.float32
    assert opened.encoder is None and opened.vectors is None


def test_an_encoder_that_skips_rows_is_refused():
    with pytest.raises(InputError, match="3 rows for 4 rows"):
        Encoded(np.zeros((3, 1))).by_row(4)


@dataclass(frozen=True)
class Scaled(Encoder):
    weights: np.ndarray
    shift: float

    def encode(self, texts):
        return np.array([len(text) * self.weights + self.shift for text in texts[0].to_pylist()])


def test_a_users_own_encoder_is_kept_too(tmp_path):
    entry = stored(tmp_path, Scaled(np.array([0.5, 2]), shift=1.0).contents())
    assert open_encoder(entry).encode(columns(["abc"])).tolist() == [[2.5, 7]]
    for name, cause in ("gone:Scaled", "cannot be imported"), ("builtins:dict", "not an Encoder"):
        entry.meta["encoder"]["class"] = name
        with pytest.raises(InputError, match=cause):
            open_encoder(entry)


@pytest.mark.parametrize("name", ["fitted:BagEncoder", "ngrams:NgramEncoder"])
def test_an_encoder_opens_by_the_name_that_a_store_of_format_2_has(tmp_path, name):
    entry = stored(tmp_path, encoders.bag(tokenize(FIRST), np.arange(4), 9).contents())
    entry.meta["encoder"]["class"] = f"easyfirst.data.{name}"
    assert name.endswith(type(open_encoder(entry)).__name__)


def test_an_encoder_that_would_read_new_texts_differently_is_dropped():
    train = np.arange(4)
    assert encoders.bag(tokenize(FIRST), train, 9).verified(columns(FIRST)).encoder is not None
    cleaned = encoders.bag(tokenize([text.replace("z", "a") for text in FIRST]), train, 9)
    assert cleaned.verified(columns(FIRST)).encoder is None
    plain = encoders.sequence(tokenize(FIRST), train, 9, 3)
    assert replace(plain, inputs=plain.inputs[:, ::-1]).verified(columns(FIRST)).encoder is None


def test_a_pretrained_tokenizer_is_found_from_any_folder(tmp_path, monkeypatch):
    transformers = pytest.importorskip("transformers")
    (tmp_path / "tiny").mkdir()
    (tmp_path / "tiny" / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\nb\n")
    transformers.BertTokenizer.from_pretrained(tmp_path / "tiny").save_pretrained(tmp_path / "tiny")
    monkeypatch.chdir(tmp_path)
    encoded = encoders.pretrained(columns(["a b b", "a"], ["a", "z"]), "tiny", length=9).by_row(2)
    monkeypatch.chdir(tmp_path / "tiny")
    encoder = open_encoder(stored(tmp_path / "store", encoded.encoder.contents()))
    assert encoder.encode(columns(["a"], ["z"])).tolist() == [[2, 5, 3, 1, 3, -1, -1]] == encoded.inputs[1:].tolist()


@pytest.mark.parametrize("sentences", [1, 2])
def test_one_long_text_does_not_widen_the_others_and_loses_no_word(tmp_path, sentences):
    texts = columns(*[["a b"] * 500 + [LONG], ["b"] * 501][:sentences])
    encoded = encoders.bag(tokenize_columns(texts), np.arange(501 * sentences), size=10_000).by_row(501)
    entry = stored(tmp_path, encoded.contents())
    opened = Encoded.open(entry)
    assert sum(file.stat().st_size for file in entry.folder.iterdir()) < 100_000  # Padded, it would be 3 MB or more.
    for inputs in opened.inputs, opened.encoder.encode(texts):
        assert inputs.shape == ((501, 3000) if sentences == 1 else (501, 2, 3000))
        assert inputs[np.array([7])].tolist() == ([[2, 3]] if sentences == 1 else [[[2, 3], [2, 0]]])
        assert inputs[np.array([500])].ravel()[:3000].tolist() == list(range(4, 3004))


def test_a_new_text_may_be_longer_than_any_training_text():
    encoder = encoders.bag(tokenize(["a b", "c d", "e"]), np.arange(3), size=9).encoder
    assert encoder.encode(columns(["e d c b a"])).tolist() == [[2, 3, 4, 5, 6]]


@given(st.lists(st.lists(st.sampled_from("abcdef"), max_size=8), min_size=1, max_size=6), st.booleans())
def test_the_bag_equals_scikit_learns(rows, ragged):
    texts = [" ".join(row) for row in [["a"], *rows]]
    with pytest.MonkeyPatch.context() as patch:
        if ragged:
            patch.setattr(fitted, "WASTEFUL_WIDTH", 0)
            patch.setattr(fitted, "WASTEFUL_RATIO", 0)
        encoded = encoders.bag(tokenize(texts), np.arange(len(texts)), size=9)
    assert isinstance(encoded.inputs, Ragged) == ragged
    ours = np.zeros((len(texts), encoded.vocabulary), int)
    np.add.at(ours, (np.arange(len(texts))[:, None], encoded.inputs[:]), 1)
    theirs = CountVectorizer(binary=True, analyzer=str.split, vocabulary=encoded.encoder.known.to_pylist())
    np.testing.assert_array_equal(ours[:, 2:], theirs.transform(texts).toarray())


@given(
    st.lists(st.lists(st.floats(1, 2), max_size=5), min_size=1, max_size=6),
    st.lists(st.integers(0, 3), min_size=1, max_size=3),
)
def test_ragged_rows_are_padded_to_the_widest_of_them(lists, shape):
    lengths = np.array([len(row) for row in lists])
    ragged = Ragged(np.concatenate(lists), np.cumsum(lengths) - lengths, lengths)
    padded = np.array([row + [0.0] * (5 - len(row)) for row in lists])
    rows = np.random.default_rng(0).integers(len(lists), size=shape).T
    np.testing.assert_array_equal(ragged[rows], padded[rows][..., : lengths[rows].max(initial=1)], strict=True)
    assert ragged.shape == (len(ragged), max(1, *lengths))
