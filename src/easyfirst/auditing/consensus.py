"""Several annotators: each row's likeliest class in view of its votes and its scores, and each annotator's quality.

It is the audit's own model with a factor for each vote: p(k) times transition[k, vote]. Each annotator has a matrix,
which is drawn towards one that errs at that annotator's rate, and in the whole crowd's ways.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import softmax

from easyfirst.auditing.noise import LabelAudit
from easyfirst.auditing.softmax import Term, fitted_softmax
from easyfirst.data.votes import Votes
from easyfirst.statistics.sampling import wilson

ROUNDS, SETTLED = 30, 1e-3  # Of EM. It stops when no chance moves by more than this.
PRIOR_VOTES = 5  # An annotator's rate starts with this many votes that are as good as the crowd's.
PRIOR_VOTES_A_CLASS = 30  # And a row of an annotator's matrix with this many
TINY = 1e-12


def with_votes(audit: LabelAudit, votes: Votes) -> LabelAudit:
    """With the consensus as its soft labels."""
    first_rows = np.unique(votes.item_of_row, return_index=True)[1]
    scores, counts = audit.scores[first_rows], votes.counts[first_rows]
    terms = [Term(scores, mean=1, deviation=10), Term(np.ones_like(scores), mean=0, deviation=3, by_class=True)]
    voted = np.flatnonzero(counts.any(axis=1))

    chances = (counts + TINY) / (counts + TINY).sum(axis=1, keepdims=True)
    for _ in range(ROUNDS):
        logits = np.log(fitted_softmax(terms, voted, chances[voted]) + TINY)
        np.add.at(logits, votes.items, np.log(_likelihoods(chances, votes) + TINY))
        chances, earlier = softmax(logits, axis=1), chances
        if abs(chances - earlier).max() < SETTLED:
            break
    has_votes = votes.counts.any(axis=1, keepdims=True)
    return replace(audit, soft_labels=np.where(has_votes, chances[votes.item_of_row], audit.soft_labels), votes=votes)


def _likelihoods(chances: np.ndarray, votes: Votes) -> np.ndarray:
    """[vote, true class]: the chance that its annotator would cast this vote for an item of that class."""
    classes, of_votes = chances.shape[1], chances[votes.items]
    is_right = of_votes[np.arange(len(of_votes)), votes.classes]
    right, cast = np.bincount(votes.annotators, is_right), np.bincount(votes.annotators)
    crowds_rate = (right.sum() + 1) / (cast.sum() + 2)
    rates = ((right + PRIOR_VOTES * crowds_rate) / (cast + PRIOR_VOTES))[votes.annotators, None]

    errors = (_sums(of_votes, votes.classes, classes) + 1 / classes) * (1 - np.eye(classes))  # [vote, true class]
    errors /= errors.sum(axis=0)
    usual = rates * np.eye(classes)[votes.classes] + (1 - rates) * errors[votes.classes]

    distinct, pairs = np.unique(votes.annotators * classes + votes.classes, return_inverse=True)
    own = _sums(of_votes, pairs, len(distinct))[pairs]
    sizes = _sums(of_votes, votes.annotators, len(cast))[votes.annotators]
    # A vote is left out of its own count, or an annotator with few would seem to be sure of each.
    return ((own - of_votes).clip(min=0) + PRIOR_VOTES_A_CLASS * usual) / (sizes - of_votes + PRIOR_VOTES_A_CLASS)


def _sums(values: np.ndarray, numbers: np.ndarray, count: int) -> np.ndarray:
    sums = np.zeros((count, values.shape[1]))
    np.add.at(sums, numbers, values)
    return sums


def annotator_table(audit: LabelAudit) -> pd.DataFrame:
    """Each annotator's `votes`, the share of them that seem `right`, and its 95% interval. The worst come first."""
    votes = audit.votes
    assert votes is not None
    is_right = audit.soft_labels[np.unique(votes.item_of_row, return_index=True)[1][votes.items], votes.classes]
    rows = []
    for number, own in pd.Series(is_right).groupby(votes.annotators):
        share = own.mean()
        doubt = (own * (1 - own)).mean() / max(share * (1 - share), TINY)  # A vote on an unsettled row tells less.
        low, high = wilson(share, inverse_size=1 / max(len(own) * (1 - doubt), TINY))
        rows.append((votes.names[number], len(own), share, low, high))
    table = pd.DataFrame(rows, columns=["annotator", "votes", "right", "right_low", "right_high"])
    return table.sort_values("right", kind="stable", ignore_index=True)
