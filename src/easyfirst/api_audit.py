"""`easyfirst.audit`: which labels are wrong?"""

from pathlib import Path
from typing import Any

import pandas as pd

from easyfirst.auditing.findings import Findings
from easyfirst.auditing.noise import estimate
from easyfirst.auditing.source_rows import SourceColumns, columns_in_corpus
from easyfirst.messages import InputError
from easyfirst.report.audit import OWN_PROBABILITIES, AuditResult
from easyfirst.study.audit_inputs import corpus_from, read_given_probabilities, read_labels, study_of
from easyfirst.study.auditing import audit_rows, describe_scorer
from easyfirst.study.frames import shared_index
from easyfirst.study.from_python import building


def audit(
    inputs: Any = None,
    labels: Any = None,
    *,
    probabilities: Any = None,
    groups: Any = None,
    encoder: str | None = None,
    encoder_size: int | None = None,
    device: str = "auto",
    store: str | Path | None = None,
    name: str = "data",
) -> AuditResult:
    """For each row: the chance that its label is wrong, a flag, its best label, and its likeliest other class.

    Arguments from pandas must have one index, which the result keeps.

    Args:
        inputs: A list of texts, or of pairs of texts; a DataFrame of numbers and categories; numbers shaped
            [row, feature], such as embeddings; or uint8 pictures shaped [row, height, width, channel].
        labels: One class for each row, as names or as whole numbers.
        probabilities: Your own model's, for rows that it was not trained on. They are shaped [row, class], with the
            classes in sorted order, or named in a DataFrame. The inputs are then only shown, and may be left out.
        groups: Rows with one value here, such as an author, are never scored by a model of one another.
        encoder: A pretrained transformers model of texts or pictures: its Hub id, or its folder.
        encoder_size: The pixels to which pictures are scaled for it, in place of its own resizing and cropping.
        device: "cpu" or "cuda".
        store: A folder that keeps the features and the scores, so that the same call computes nothing twice.
        name: What the page calls the data.

    Example:
        >>> texts = [f"{word} film, take {take}" for take in range(50) for word in ("lovely", "dreadful")]
        >>> labels = ["good", "bad"] * 50
        >>> labels[6] = "bad"
        >>> table = audit(texts, labels).table
        Scoring ...
        >>> table.loc[table["flagged"], ["index", "suggested_label"]].to_numpy().tolist()
        [[6, 'good']]
    """
    if inputs is None and probabilities is None:
        raise InputError("An audit needs the rows, as audit(inputs, labels), or your own probabilities= for them.")
    if probabilities is not None and (encoder or groups is not None):
        raise InputError("With probabilities=, nothing is trained, so encoder= and groups= do nothing. Remove them.")
    own_index = shared_index(inputs=inputs, labels=labels, probabilities=probabilities, groups=groups)
    numbers, classes = read_labels(labels, probabilities)
    corpus = corpus_from(inputs, numbers, classes, groups, has_scores=probabilities is not None)
    if probabilities is not None:
        found = estimate(read_given_probabilities(probabilities, len(numbers), classes), numbers)
        scorer = OWN_PROBABILITIES
    else:
        with building(store) as build:
            study = study_of(corpus, build.keys, device)
            found, scorer = audit_rows(study, study.data.train, encoder, encoder_size), describe_scorer(study, encoder)

    source = columns_in_corpus(corpus)
    if isinstance(inputs, pd.DataFrame):
        source = SourceColumns(inputs.rename(columns=str).reset_index(drop=True))
    return AuditResult(Findings(name, corpus, classes, found, source, scorer, own_index=own_index))
