"""Which rows are one example over again: texts that are alike, copies of a table's record, and rows of one group."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from easyfirst.data.cells import category_keys, is_category, values_of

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

CHANCE = 0.05  # Equal rows are copies if chance would give a row fewer twins than this.
COMMON = 0.05  # They never are if chance would give it this share of the table.
ENOUGH_KINDS = 50  # With fewer distinct rows, keeping equal ones together would leave too few to test on.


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


def row_hashes(cells: pa.Table) -> np.ndarray:
    """A hash of each row's cells. The columns' names count too, since a stored encoder finds its columns by them."""
    hashes = np.zeros(len(cells), np.uint64)
    for name, column in zip(cells.column_names, cells.columns, strict=True):
        if is_category(column):
            codes, keys = category_keys(column)
            own = content_hashes(key.encode() for key in [*keys, ""])[codes]
        else:
            own = pd.util.hash_array(column.fill_null(np.inf).to_numpy())
        hashes = pd.util.hash_array(hashes ^ content_hashes([name.encode()])) ^ own
    return hashes


def row_likeness(cells: pa.Table, hashes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A number for each row, equal for copies of one record.

    In a table of a few coarse columns, such as sex and age, different people have equal rows, and a test set without
    them would be a biased one. So equal rows count as copies where chance would seldom make them equal, or where the
    table as a whole shows that rows were copied.
    """
    row_numbers = np.arange(len(cells), dtype=np.uint64)
    if pd.Index(hashes).is_unique:
        return hashes
    columns = [pd.factorize(values_of(column), use_na_sentinel=False)[0] for column in cells.columns]
    twins_by_chance = np.full(len(cells), float(len(cells)))
    for codes in columns:
        twins_by_chance *= np.maximum(np.bincount(codes)[codes] - 1, 0.5) / len(cells)

    are_copies = twins_by_chance < CHANCE
    uncommon = twins_by_chance < COMMON * len(cells)
    if (
        not are_copies.all()
        and _too_many_twins(hashes[uncommon], twins_by_chance[uncommon])
        and _twins_share_labels([codes[uncommon] for codes in columns], label_codes(labels)[uncommon])
    ):
        are_copies |= uncommon
    return np.where(are_copies, hashes, row_numbers)


def label_codes(labels: np.ndarray) -> np.ndarray:
    """A number for each row, equal for rows with the same class, value or set of classes."""
    if labels.ndim == 2:
        labels = pd.util.hash_pandas_object(pd.DataFrame(labels), index=False).to_numpy()
    return pd.factorize(labels)[0]


def _too_many_twins(hashes: np.ndarray, twins_by_chance: np.ndarray) -> bool:
    """Whether more rows are equal than independent columns would explain. With one column: whether most are lone."""
    sizes = np.bincount(pd.factorize(hashes)[0])
    if len(sizes) < ENOUGH_KINDS:
        return False
    expected = twins_by_chance.sum() / 2
    return bool(_equal_pairs(hashes) > expected + 3 * np.sqrt(expected) or np.mean(sizes == 1) > 0.9)


def _twins_share_labels(columns: list[np.ndarray], labels: np.ndarray) -> bool:
    """Whether equal rows agree on the label more often than rows that differ in one column, whichever that is.

    Copies do. So do the answers to a survey, a little. So unless one class has nearly all the twins, as after
    oversampling, that column must seem to tell more of the label than all the other columns together.
    """

    def hashed(codes: np.ndarray, place: int) -> np.ndarray:
        return pd.util.hash_array(codes + (place << 32))

    rows = np.zeros(len(labels), np.uint64)  # A sum of its cells' hashes, so that one can be taken out again
    for place, codes in enumerate(columns):
        rows += hashed(codes, place)
    label_hashes = hashed(labels, len(columns))
    pairs, agreeing = _equal_pairs(rows), _equal_pairs(rows + label_hashes)
    if not pairs:
        return False
    usual = 1 - _equal_pairs(labels) / (len(labels) * (len(labels) - 1) / 2)  # How often any two rows disagree
    is_oversampled = _is_oversampled(rows, labels)
    for place, codes in enumerate(columns):
        others = rows - hashed(codes, place)
        near = _equal_pairs(others) - pairs
        near_agreeing = _equal_pairs(others + label_hashes) - agreeing
        # Ten usual pairs are added, so that a few pairs that agree by luck decide nothing.
        near_disagree = (near - near_agreeing + 10 * usual) / (near + 10)
        told_by_others = 0 if is_oversampled else max(usual - near_disagree, 0)
        if near_disagree - (1 - agreeing / pairs) <= told_by_others + 0.05 * usual:
            return False
    return True


def _is_oversampled(rows: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the class with the most distinct rows has few twins, and another has twice as many rows for each."""
    classes = pd.Series(rows).groupby(labels).agg(["size", "nunique"])
    copies = classes["size"] / classes["nunique"]
    usual = copies[classes["nunique"].idxmax()]
    return bool(usual < 1.5 and copies.max() > 2 * usual)


def _equal_pairs(keys: np.ndarray) -> float:
    sizes = np.bincount(pd.factorize(keys)[0])
    return float(np.sum(sizes * (sizes - 1) / 2))
