"""Splitting texts into words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Scripts that are written without spaces, and emoji, count one word a character.
_ALONE = r"([\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{So}]\p{M}*)"
_GAPS = r"[^\p{L}\p{N}\p{M}\p{So}\x{200C}' ]+"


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
        lists = pa.LargeListArray.from_arrays(self.offsets, self.ids).take(rows)
        return type(self)(lists.flatten().to_numpy(), lists.offsets.to_numpy(), self.vocabulary)

    def keep(self, mask: np.ndarray) -> Self:
        return type(self)(self.ids[mask], np.append(0, np.cumsum(mask))[self.offsets], self.vocabulary)


def tokenize(texts: Sequence[str] | pa.Array | pa.ChunkedArray) -> Words:
    """Lower-case runs of letters and digits, in any script, with the apostrophes inside them."""
    text = pa.chunked_array([texts]) if not isinstance(texts, pa.ChunkedArray) else texts
    text = pc.utf8_lower(pc.utf8_normalize(text.cast(pa.large_string()).combine_chunks().fill_null(""), "NFKC"))
    text = pc.replace_substring(text, "’", "'")
    for pattern, replacement in (_GAPS, " "), (_ALONE, r" \1 "):
        text = pc.replace_substring_regex(text, pattern, replacement)
    pieces = pc.ascii_split_whitespace(text)
    coded = pc.ascii_trim(pieces.flatten(), "'").dictionary_encode()
    words = Words(coded.indices.to_numpy(), pieces.offsets.to_numpy().astype(np.int64), coded.dictionary)
    return words.keep(words.ids != pc.index(words.vocabulary, "").as_py())


def tokenize_columns(columns: list[pa.ChunkedArray]) -> Words:
    """Sentence by sentence: all the rows' first ones, then any second ones."""
    chunks = [chunk for column in columns for chunk in column.cast(pa.large_string()).chunks]
    return tokenize(pa.chunked_array(chunks, pa.large_string()))
