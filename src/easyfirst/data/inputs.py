"""A data set in the form that a model or a ranking reads, cached in the store."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from easyfirst import code
from easyfirst.component import Component
from easyfirst.data.batches import Rows, rows_of
from easyfirst.data.dataset import Data
from easyfirst.data.encoders import Encoded
from easyfirst.data.words import Words, tokenize_columns
from easyfirst.keys import Keys
from easyfirst.messages import InputError
from easyfirst.store import Contents, Entry


@dataclass(frozen=True)
class ModelInputs:
    """Every row as one model reads it.

    Attributes:
        facts: What the model's constructor may ask for by name: JSON values, and `vectors`.
        encoder: For text: the fitted encoder, as the store keeps it.
        key: Changes whenever `facts` or `encoder` does.
    """

    rows: Rows
    facts: dict[str, Any] = field(default_factory=dict)
    encoder: Contents = field(default_factory=lambda: ({}, {}))
    key: str = ""


class Inputs:
    """For a corpus of texts or of images."""

    def __init__(self, keys: Keys, data: Data) -> None:
        self.keys, self.data, self.corpus = keys, data, data.corpus

    def for_model(self, name: str, encoder: Component | None, device: torch.device) -> ModelInputs:
        if encoder is None and self.corpus.texts:
            raise InputError(f"{name} reads images, but this data is text. Choose another model, such as bag.")
        if encoder is not None and not self.corpus.texts:
            raise InputError(f"{name} reads text, but this data is images. Choose another model, such as student.")
        if encoder is None:
            assert self.corpus.images is not None
            _, height, width, channels = self.corpus.images.shape
            facts: dict[str, Any] = {"shape": (channels, height, width), "channels": channels}
            return ModelInputs(rows_of(self.corpus.images, device, pixels=True), facts, key=str(facts))
        entry = self._encoded(encoder)
        encoded = Encoded.open(entry)
        facts = {"shape": tuple(encoded.inputs.shape[1:]), "vocabulary": encoded.vocabulary}
        if encoded.vectors is not None:
            facts["vectors"] = np.array(encoded.vectors)  # A copy, since torch cannot share a read-only array
        fitted = encoded.encoder.contents() if encoded.encoder else ({}, {})
        return ModelInputs(rows_of(encoded.inputs, device), facts, fitted, entry.key)

    def training_inputs(self) -> np.ndarray:
        """The training rows' pictures, as uint8 [row, height, width, channel]."""
        if self.corpus.images is None:
            raise InputError("This ranking reads images, and this data is text. Choose another ranking.")
        return self.corpus.images[self.data.train]

    def training_words(self) -> Words:
        """Each training row's words, before any truncation. A pair's two sentences are one row."""
        words = self._words.take(self._sentences(self.data.train))
        sentences_a_row = len(self.corpus.texts)
        return Words(words.ids, words.offsets[::sentences_a_row], words.vocabulary)

    @cached_property
    def _words(self) -> Words:
        """Sentence by sentence: all the rows' first ones, then any second ones."""

        def compute() -> Contents:
            words = tokenize_columns(self.corpus.texts)
            return {}, {"ids": words.ids, "offsets": words.offsets, "vocabulary": pa.table({"word": words.vocabulary})}

        key = self.keys.key("words", code.reach([Words.__module__]), self.corpus.column("hash"))
        entry = self.keys.store.cached("words", key, compute)
        return Words(entry.array("ids"), entry.array("offsets"), entry.table("vocabulary")["word"].combine_chunks())

    def _sentences(self, rows: np.ndarray) -> np.ndarray:
        """Where the sentences of these rows stand among `_words`."""
        starts = len(self.corpus.table) * np.arange(len(self.corpus.texts))
        return (rows[:, None] + starts).ravel()

    def _encoded(self, encoder: Component) -> Entry:
        def compute(scratch: Path) -> Contents:
            facts = {
                "words": lambda: self._words,
                "texts": lambda: self.corpus.texts,
                "train": lambda: self._sentences(self.data.train),
                "scratch": lambda: scratch,
            }
            encoded = encoder.bound(facts)().by_row(len(self.corpus.table))
            if encoder.target.__module__ != Encoded.__module__:
                encoded = encoded.verified(self.corpus.texts)
            return encoded.contents()

        own_code = code.reach([__name__, *encoder.modules])
        key = self.keys.key("inputs", own_code, self.corpus.column("hash"), self.data.train, encoder.description)
        return self.keys.store.cached_with_scratch("inputs", key, compute)
