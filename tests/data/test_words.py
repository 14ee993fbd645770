import re

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from easyfirst.data.words import tokenize


def words_of(*texts):
    words = tokenize(pa.array(texts, pa.string()))
    return pa.LargeListArray.from_arrays(words.offsets, words.vocabulary.take(words.ids)).to_pylist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don’t 'quote' me--ever!", "don't quote me ever"),
        ("नमस्ते दुनिया", "नमस्ते दुनिया"),
        ("مرحبا، بالعالم", "مرحبا بالعالم"),
        ("Cafe\u0301 café 👍", "café café 👍"),
        ("안녕 하세요。好的", "안녕 하세요 好 的"),
        ("我很 喜欢iPhone手机", "我 很 喜 欢 iphone 手 机"),
        ("อาหาร ดี มาก!", "อาหาร ดี มาก"),
        ("อาหารดีมาก", "อา าห หา าร รด ดี ีม มา าก ก"),
        ("okดี5", "ok ดี ี 5"),
        ("猫だ、コーヒー。", "猫 だ コーヒー"),
    ],
)
def test_words_of_any_script_survive(text, expected):
    assert words_of(text) == [expected.split()]


@pytest.mark.parametrize(
    "face", [":)", ":(", ":-)", ":-(", ";)", ":'(", ":D", ":P", ":/", ":|", "=)", "=(", "(:", "<3", "</3", "^_^", "T_T"]
)
def test_an_emoticon_is_a_word(face):
    word = face.lower()
    assert words_of(face, f"so,\t{face} then", f"{face} {face}!") == [[word], ["so", word, "then"], [word, word]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("great:) awful:(", "great :) awful :("),
        ("no :((( yes :)))", "no :( yes :)"),
        ("(fine :)) :):)", "fine :) :) :)"),
        ("no:(:(:(", "no :("),
        ("好：）不好：（了", "好 :) 不 好 :( 了"),
        ("See http://a.org:80/x at 10:30 (or 8): C:\\docs", "see http a org 80 x at 10 30 or 8 c docs"),
        ('Steps:(a) mix;(b) x=(y) re:Post if n<3 said:("hi")', "steps a mix b x y re post if n 3 said hi"),
        ("photo_of cat_toy", "photo of cat toy"),
    ],
)
def test_emoticons_are_told_from_punctuation(text, expected):
    assert words_of(text) == [expected.split()]


ENGLISH = st.lists(
    st.tuples(
        st.sampled_from(["", "", "(", '"', "'", "$"]),
        st.from_regex(r"[A-Za-z0-9]{1,4}('s)?", fullmatch=True),
        st.sampled_from([" ", ", ", ": ", "; ", ". ", ") ", "): ", "-", "...\n", "' ", "?! ", "\t", "/"]),
    ).map("".join),
    max_size=8,
).map("".join)


@given(ENGLISH)
def test_english_gives_its_letters_and_digits_with_or_without_an_emoticon(text):
    expected = re.findall(r"[a-z0-9]+(?:'[a-z0-9]+)*", text.lower())
    assert words_of(text, f"{text} :)") == [expected, [*expected, ":)"]]


@given(st.lists(st.text(" \t\n:;()-_^'#aD3<กขีだ好👍", max_size=12) | st.none(), max_size=5))
def test_a_texts_words_do_not_depend_on_the_other_texts(texts):
    assert words_of(*texts) == [words_of(text)[0] for text in texts]


@pytest.mark.parametrize("space", [" ", ""])
@pytest.mark.parametrize("first_letter", ["ก", "ក", "က", "ァ"], ids=["thai", "khmer", "burmese", "katakana"])
def test_the_one_word_that_decides_can_be_learnt_with_or_without_spaces(first_letter, space):
    """Nearly every text has nearly every letter, so single letters say little."""
    rng = np.random.default_rng(0)
    letters = [chr(ord(first_letter) + step) for step in range(25)]
    vocabulary = ["".join(rng.choice(letters, 5)) for _ in range(200)]
    labels = np.arange(600) % 2
    texts = [space.join(rng.permutation([vocabulary[label], *rng.choice(vocabulary[2:], 20)])) for label in labels]
    bags = CountVectorizer(analyzer=list, binary=True).fit_transform(words_of(*texts))
    assert LogisticRegression().fit(bags[:400], labels[:400]).score(bags[400:], labels[400:]) > 0.95
