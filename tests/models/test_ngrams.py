"""The default text model, against scikit-learn's TF-IDF; and whether it can see how two texts relate."""

import numpy as np
import pyarrow as pa
import torch
from sklearn.feature_extraction.text import TfidfVectorizer

from easyfirst.data import encoders
from easyfirst.data.words import tokenize_columns
from easyfirst.models.ngrams import NgramNet


def encoded(columns, train, pieces):
    texts = [pa.chunked_array([column]) for column in columns]
    return encoders.ngrams(tokenize_columns(texts), texts, train, 1000, pieces).by_row(len(columns[0]))


def test_a_text_is_a_linear_function_of_its_tf_idf_vector():
    texts = ["the cat sat on the mat", "the dog sat", "no cat here", "the unseen dog", ""]
    inputs = encoded([texts], np.arange(3), pieces=[])
    vectorizer = TfidfVectorizer(ngram_range=(1, 2), binary=True).fit(texts[:3])
    order = [vectorizer.vocabulary_[term] for term in inputs.encoder.known.to_pylist()]
    features = torch.tensor(vectorizer.transform(texts).toarray()[:, order]).float()
    assert len(order) == len(vectorizer.vocabulary_)
    model = NgramNet(inputs.vectors, inputs.inputs.shape[1:], 3).eval()
    torch.testing.assert_close(model(torch.tensor(inputs.inputs).long()), model.layers(features @ model.weight[2:]))


def test_a_term_in_few_rows_is_held_back():
    texts = ["common"] * 97 + ["rare"] * 2
    inputs = encoded([texts], np.arange(99), pieces=[])
    model = NgramNet(inputs.vectors, inputs.inputs.shape[1:], 2, damping=0.5).eval()
    terms = torch.tensor(inputs.inputs[[0, -1]]).long()
    factors = torch.tensor([[1], [(0.03 / 0.1) ** 0.5]])  # As the rarity does, it counts one row more.
    torch.testing.assert_close(model(terms), model.layers(factors * model.weight[terms[:, 0]]))


def test_new_texts_get_the_terms_that_they_got_in_training():
    texts = ["Lovely!", "not lovely?", "lovelier"]
    inputs = encoded([texts], np.arange(2), pieces=[3, 4])
    again = inputs.encoder.encode([pa.chunked_array([texts[::-1]])])
    np.testing.assert_array_equal(again[::-1], inputs.inputs)
    assert {"!", "?", "not lovely", "~<lov"} <= set(inputs.encoder.known.to_pylist())
    assert (inputs.inputs[2] > 1).any()  # An unseen word is known by its pieces.


def test_a_pair_is_read_by_which_text_says_what():
    """Each word is as common in either class and in either text, so no pooled bag can learn this."""
    rng = np.random.default_rng(0)
    words, labels = np.array([f"w{number}" for number in range(40)]), np.arange(600) % 2
    drawn = np.array([rng.choice(words, 6, replace=False) for _ in labels])
    longer, shorter = ([" ".join(row[:count]) for row in drawn] for count in (6, 3))
    columns = np.where(labels, longer, shorter).tolist(), np.where(labels, shorter, longer).tolist()
    inputs = encoded(columns, np.r_[:500, 600:1100], pieces=[])
    terms, targets = torch.tensor(inputs.inputs).long(), torch.tensor(labels)
    torch.manual_seed(0)
    model = NgramNet(inputs.vectors, terms.shape[1:], 2)
    optimizer = torch.optim.Adam(model.parameters(), 0.005)
    for _ in range(20):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(terms[:500]), targets[:500]).backward()
        optimizer.step()
    assert (model.eval()(terms[500:]).argmax(1) == targets[500:]).float().mean() > 0.9
