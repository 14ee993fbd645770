"""Splitting texts into words, and into n-grams: words, their neighbouring pairs, their pieces, and punctuation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

# The patterns are in RE2's syntax. They see lower-case text.
_GAPS = r"[^\p{L}\p{N}\p{M}\p{So}\x{200C}' ]+"

# A Chinese character or an emoji has a meaning of its own.
_SIGN = r"[\p{Han}\p{So}]\p{M}*"

# These scripts need no spaces either, but one of their letters means as little as a Latin one.
_LETTER = r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Hiragana}\p{Katakana}ー]"
_LONGEST_RUN = 6  # A longer run of such letters is likely to be a phrase.

# Some emoticons could be code or punctuation, and count only if they stand alone. The others may touch a word.
_LONE_FACE = r">?[:;=]'?[-^]?[()\[\]dpo/\\|*]|[()]-?:|</?3|\^\^|>\.<|[-^>;.*ot]_[-^<;.*ot]"
_SMILE = r"[:;]'?-?\)|\^_\^"
_FROWN = r":'?-?\(|-_-|>_<"

MARKS = ["!", "!!", "?", "??", "...", ".", ",", ":", ";", '"', "(", "-", "/", "*", "$", "%", "#", "@"]
LONGEST_WORD = 30  # Letters. A longer one is a code or an address, whose further pieces mean nothing.


@dataclass(frozen=True)
class Words:
    """Every row's words, as places in `vocabulary`: row r is `ids[offsets[r] : offsets[r + 1]]`."""

    ids: np.ndarray
    offsets: np.ndarray
    vocabulary: pa.Array

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def rows(self) -> np.ndarray:
        """The row of each word."""
        return np.repeat(np.arange(len(self.lengths), dtype=np.int32), self.lengths)

    def take(self, rows: np.ndarray) -> Self:
        """The words of these rows, in this order."""
        lists = pa.LargeListArray.from_arrays(self.offsets, self.ids).take(rows)
        return type(self)(lists.flatten().to_numpy(), lists.offsets.to_numpy(), self.vocabulary)

    def keep(self, mask: np.ndarray) -> Self:
        """Only the words where `mask`, which is as long as `ids`, is true."""
        kept_before = np.append(0, np.cumsum(mask))
        return type(self)(self.ids[mask], kept_before[self.offsets], self.vocabulary)


def tokenize(texts: Sequence[str] | pa.Array | pa.ChunkedArray) -> Words:
    """Splits texts into lower-case runs of letters and digits, in any script, with the apostrophes inside them.

    An emoticon, an emoji and a Chinese character are each a word. In Thai, Lao, Khmer, Burmese and Japanese kana, up
    to six letters that stand alone are a word, and any other run gives its overlapping pairs of letters.

    Args:
        texts: One string for each row. A missing text has no words.

    >>> words = tokenize(["Don't stop, don't!", "Stop :("])
    >>> words.vocabulary.take(words.ids).to_pylist()
    ["don't", 'stop', "don't", 'stop', ':(']
    >>> words.lengths.tolist()
    [3, 2]
    """
    column = texts if isinstance(texts, pa.ChunkedArray) else pa.chunked_array([texts])
    text = column.cast(pa.large_string()).combine_chunks().fill_null("")
    text = pc.utf8_lower(pc.utf8_normalize(text, "NFKC"))
    text = pc.replace_substring(text, "’", "'")
    words = _split_at_spaces(_remove_punctuation(text))
    if not pc.any(pc.match_substring_regex(words.vocabulary, f"{_SIGN}|{_LETTER}")).as_py():
        return words

    # Split each distinct piece once, and put its parts wherever the piece stood.
    parts = _split_at_spaces(_space_unspaced_scripts(words.vocabulary)).take(words.ids)
    return Words(parts.ids, parts.offsets[words.offsets], parts.vocabulary)


def tokenize_columns(columns: list[pa.ChunkedArray]) -> Words:
    """Sentence by sentence: all the rows' first ones, then any second ones."""
    chunks = [chunk for column in columns for chunk in column.cast(pa.large_string()).chunks]
    return tokenize(pa.chunked_array(chunks, pa.large_string()))


def _split_at_spaces(texts: pa.Array) -> Words:
    """The pieces between spaces, without any apostrophes at their ends."""
    pieces = pc.ascii_split_whitespace(texts)
    coded = pc.ascii_trim(pieces.flatten(), "'").dictionary_encode()
    words = Words(coded.indices.to_numpy(), pieces.offsets.to_numpy().astype(np.int64), coded.dictionary)
    return words.keep(words.ids != pc.index(words.vocabulary, "").as_py())


def _remove_punctuation(texts: pa.Array) -> pa.Array:
    """Punctuation becomes spaces, but emoticons stay."""
    pieces = pc.split_pattern(_put_emoticons_between_tabs(texts), "\t")
    flat = pieces.flatten()
    # Cut at its tabs, a text gives plain text and emoticons in turn.
    places = np.arange(len(flat)) - pieces.offsets.to_numpy()[pc.list_parent_indices(pieces)]
    flat = pc.if_else(places % 2 == 1, flat, pc.replace_substring_regex(flat, _GAPS, " "))
    return pc.binary_join(pa.ListArray.from_arrays(pieces.offsets, flat), pa.scalar(" ", flat.type))


def _put_emoticons_between_tabs(texts: pa.Array) -> pa.Array:
    texts = pc.replace_substring(texts, "\t", " ")
    lone = rf"(?:^|\s)({_LONE_FACE})[().,!?]*(?:\s|$)"
    frown = rf"({_FROWN})(?::?\()*($|[^a-z0-9\x22'($-])"  # In "steps:(a)", the bracket opens something.
    emoticon = rf"{lone}|({_SMILE})|{frown}"
    found = pc.match_substring_regex(texts, emoticon)

    # Two emoticons in a row each need a space of their own.
    marked = pc.replace_substring(texts.filter(found), " ", "  ")
    marked = pc.replace_substring(marked, "\n", " \n")
    # Only one of the three kinds matches at a place. The groups of the other two are empty.
    marked = pc.replace_substring_regex(marked, emoticon, "\t\\1\\2\\3\t\\4")
    return pc.replace_with_mask(texts, found, marked)


def _space_unspaced_scripts(pieces: pa.Array) -> pa.Array:
    """A run of letters "abcd" becomes "ab bc cd d", so a word gives the same pairs wherever it stands in a phrase."""
    is_one_word = pc.match_substring_regex(pieces, rf"^{_LETTER}{{1,{_LONGEST_RUN}}}$")
    spaced = pc.replace_substring_regex(pieces, _SIGN, r" \0 ")
    spaced = pc.replace_substring_regex(spaced, rf"{_LETTER}+", r" #\0 ")  # "#abcd"
    spaced = pc.replace_substring_regex(spaced, _LETTER, r"\0 \0")  # "#a ab bc cd d"
    spaced = pc.replace_substring_regex(spaced, "#.", "")  # "ab bc cd d"
    return pc.if_else(is_one_word, pieces, spaced)


def ngrams_of(words: Words, texts: list[pa.ChunkedArray], pieces: Sequence[int]) -> Words:
    """Each text's distinct terms, given its words. A piece starts with ~, and has < or > at the ends of its word.

    >>> texts = [pa.chunked_array([["Not bad!"]])]
    >>> terms = ngrams_of(tokenize_columns(texts), texts, pieces=[4])
    >>> sorted(terms.vocabulary.take(terms.ids).to_pylist())
    ['!', 'bad', 'not', 'not bad', '~<bad', '~<not', '~bad>', '~not>']
    """
    has_word = _flags(words.rows, words.ids, (len(words.lengths), len(words.vocabulary)))
    has_pair, pair_names = _word_pairs(words)
    pieces_of_words, piece_names = _pieces(words.vocabulary, pieces)
    has_term = sparse.hstack([has_word, has_pair, has_word @ pieces_of_words, _punctuation(texts)], format="csr")
    names = [part.cast(pa.large_string()) for part in (words.vocabulary, pair_names, piece_names, pa.array(MARKS))]
    return Words(has_term.indices, has_term.indptr.astype(np.int64), pa.concat_arrays(names))


def _flags(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape=shape)


def _punctuation(texts: list[pa.ChunkedArray]) -> sparse.csr_array:
    """Which of MARKS each text has."""
    parts = []
    for column in texts:
        found = [pc.match_substring(column.fill_null(""), mark).to_numpy() for mark in MARKS]
        parts.append(np.stack(found, axis=1))
    return sparse.csr_array(np.concatenate(parts))


def _word_pairs(words: Words) -> tuple[sparse.csr_array, pa.Array]:
    """Which pairs each row has, and their names."""
    rows, size = words.rows, max(len(words.vocabulary), 1)
    in_one_row = rows[:-1] == rows[1:]
    codes = words.ids[:-1].astype(np.int64) * size + words.ids[1:]
    distinct, ids = np.unique(codes[in_one_row], return_inverse=True)
    first, second = (words.vocabulary.take(places) for places in np.divmod(distinct, size))
    names = pc.binary_join_element_wise(first, second, pa.scalar(" ", first.type))
    return _flags(rows[1:][in_one_row], ids, (len(words.lengths), len(distinct))), names


def _pieces(vocabulary: pa.Array, lengths: Sequence[int]) -> tuple[sparse.csr_array, pa.Array]:
    """Which pieces each word has, and their names."""
    owners, found = [], []
    for number, word in enumerate(vocabulary.to_pylist()):
        marked = f"<{word[:LONGEST_WORD]}>"
        own = [f"~{marked[start : start + length]}" for length in lengths for start in range(len(marked) - length + 1)]
        found += own
        owners += [number] * len(own)
    coded = pa.array(found, pa.large_string()).dictionary_encode()
    shape = (len(vocabulary), len(coded.dictionary))
    return _flags(np.array(owners, np.int64), coded.indices.to_numpy(), shape), coded.dictionary
