"""Which rows are one example over again: texts that are alike, and rows that share a group."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

BLANK = 0  # The likeness of a row that has no text

# Punctuation that changes what a text says, and so is kept. Symbols, such as emoji, + and $, are not punctuation.
MEANINGFUL = "|".join(
    [
        r"[:;=]'?[-^]?[()\[\]/\\|]",  # :) ;-(
        r"[:;=]-?[dpo]\b",  # :D
        r"\B[()]-?:",  # (:
        r"\B[-;.]_[-;.]",  # -_-
        r"\B-\d",  # A minus sign
        r"[#%&*/@\\]",
    ]
)
IGNORED = r"[\pP\pZ\s\p{Cf}]"  # Punctuation, spaces and invisible marks


def content_hashes(inputs: Iterable[bytes]) -> np.ndarray:
    return np.fromiter(map(xxhash.xxh3_64_intdigest, inputs), np.uint64)


def text_hashes(columns: Sequence[Sequence[str]]) -> np.ndarray:
    """A hash of each row's texts: one column of them, or two for pairs."""
    return content_hashes("\0".join(texts).encode() for texts in zip(*columns, strict=True))


def text_likeness(columns: Sequence[pa.ChunkedArray]) -> np.ndarray:
    """A number for each row, equal for rows that are the same but for letter case, punctuation and spacing.

    The last bit of a pair's number gives the order of its two texts. The other bits are the same in either order.
    """
    skeletons = [_skeletons(column) for column in columns]
    if len(skeletons) == 2:
        first, second = (text_hashes([texts]) for texts in skeletons)
        either_order = pd.util.hash_array(first) + pd.util.hash_array(second)
        likeness = (either_order << 1) | (first > second)
    else:
        likeness = text_hashes(skeletons)
    blank = np.all([[not text for text in texts] for texts in skeletons], axis=0)
    likeness[blank] = BLANK
    return likeness


def _skeletons(column: pa.ChunkedArray) -> list[str]:
    """Each text without what does not change its meaning. A text with no letter or digit is kept whole."""
    normal = pc.utf8_normalize(column.cast(pa.large_string()), "NFKC").to_pylist()
    folded = pa.array([text.casefold() for text in normal], pa.large_string())
    marked = pc.replace_substring_regex(folded, r"\d+", r"\0#")  # Where each number ends, so that 1.5 is not 15
    bare = pc.replace_substring_regex(marked, f"({MEANINGFUL})|{IGNORED}", r"\1")
    has_words = pc.match_substring_regex(folded, r"[\pL\pN]")
    return pc.if_else(has_words, bare, pc.utf8_trim_whitespace(folded)).to_pylist()


def linked_sets(inputs: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """A number for each row, equal for rows that a chain of shared inputs and shared groups joins."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    # Each input and each group is a node, and each row is an edge between its two.
    input_nodes = pd.factorize(inputs)[0]
    group_nodes = pd.factorize(groups)[0] + input_nodes.max() + 1
    nodes = group_nodes.max() + 1
    graph = coo_array((np.ones(len(inputs)), (input_nodes, group_nodes)), shape=(nodes, nodes))
    return connected_components(graph, directed=False)[1][input_nodes]
