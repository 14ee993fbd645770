"""Whether shared items link all the subjects, as they must for there to be one scale."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from easyfirst.messages import InputError


def refuse_unlinked(asked: np.ndarray, subjects: Sequence[object] | pd.Index, source: str) -> None:
    """Between groups that share no item, abler subjects look just like easier items. `asked` is [subject, item]."""
    if asked.all(axis=0).any() or asked.all(axis=1).any():  # One item, or one subject, links everything.
        return
    answers = sparse.csr_array(asked)
    _, groups = connected_components(sparse.block_array([[None, answers], [answers.T, None]]), directed=False)
    answering = np.flatnonzero(asked.any(axis=1))  # A subject with no answers is in no group, and moves no estimate.
    _, firsts, sizes = np.unique(groups[answering], return_index=True, return_counts=True)
    if len(sizes) > 1:
        one, other = (subjects[row] for row in answering[firsts[:2]])
        raise InputError(
            f"The subjects in {source} fall into {len(sizes):,} groups that share no item, so the groups cannot be "
            f"compared: one has {sizes[0]:,} subjects, such as {one!r}, and another has {sizes[1]:,}, such as "
            f"{other!r}. Fit each group by itself, or add items that several groups answered."
        )
