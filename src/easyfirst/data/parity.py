"""An invented task on which easy rows matter though every label is right (after Abbe, Cornacchia & Lotfi, 2023)."""

import numpy as np
import pyarrow as pa

from easyfirst.checks import whole_number
from easyfirst.data.corpus import TEST, TRAIN, VALIDATION, Corpus
from easyfirst.data.repeats import row_hashes
from easyfirst.messages import InputError

HELD_OUT = 2_000  # Rows for validation, and as many for testing


def parity(rows: int, bits: int, relevant: int, sparse_share: float, sparse_bits: float) -> Corpus:
    """A table of bits, whose label is whether an odd number of the first few are set.

    In a dense row, half of the bits are set, and no bit alone says anything about the label. In a sparse row, few
    are, so one that is set gives the label away. Only training rows are ever sparse.

    Args:
        rows: For training.
        bits: In each row.
        relevant: How many of them the label depends on.
        sparse_share: Of the training rows.
        sparse_bits: The chance that a bit of a sparse row is set.
    """
    if whole_number(relevant, "data.relevant") > whole_number(bits, "data.bits"):
        raise InputError(f"data.relevant={relevant} must be at most data.bits={bits}.")
    if not all(isinstance(share, int | float) and 0 <= share <= 1 for share in (sparse_share, sparse_bits)):
        raise InputError("data.sparse_share and data.sparse_bits must each be a share, from 0 to 1.")
    split = np.repeat([TRAIN, VALIDATION, TEST], [whole_number(rows, "data.rows"), HELD_OUT, HELD_OUT])
    rng = np.random.default_rng(0)
    chances = np.full((len(split), 1), 0.5)
    chances[rng.permutation(rows)[: round(sparse_share * rows)]] = sparse_bits
    is_set = rng.random((len(split), bits)) < chances

    cells = pa.table({f"bit_{place}": column.astype(float) for place, column in enumerate(is_set.T)})
    columns = {
        "split": split.astype(np.uint8),
        "index": np.arange(len(split)),
        "label": is_set[:, :relevant].sum(axis=1) % 2,
        "hash": row_hashes(cells),
    }
    return Corpus(pa.table(columns), ["even", "odd"], cells=cells)
