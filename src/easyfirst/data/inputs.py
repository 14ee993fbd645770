"""A data set in the form that a model or a ranking reads, cached in the store."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from easyfirst.component import Component
from easyfirst.data.batches import Rows, rows_of
from easyfirst.data.dataset import Data
from easyfirst.data.encoders import Encoded
from easyfirst.data.encoders.tables import table_matrix
from easyfirst.data.words import Words, tokenize_columns
from easyfirst.messages import InputError
from easyfirst.store import Contents, Entry, code
from easyfirst.store.keys import Keys

TEXT, IMAGES, TABLE = "text", "images", "a table"
USUAL_MODELS = {TEXT: "ngrams", IMAGES: "student", TABLE: "mlp"}
FROZEN = "easyfirst.data.encoders.frozen"  # Not imported, so that no other model's results depend on its code


def reads_features(encoder: Component | None) -> bool:
    """Whether a model with this `model.encoder` reads a pretrained model's features, which are dense [row, feature]."""
    return encoder is not None and encoder.target.__module__ == FROZEN


@dataclass(frozen=True)
class ModelInputs:
    """Every row as one model reads it.

    Attributes:
        facts: What the model's constructor may ask for by name: JSON values, and `vectors`.
        encoder: For all but plain pictures: the fitted encoder, as the store keeps it.
        key: Changes whenever `facts` or `encoder` does.
    """

    rows: Rows
    facts: dict[str, Any] = field(default_factory=dict)
    encoder: Contents = field(default_factory=lambda: ({}, {}))
    key: str = ""


class Inputs:
    """For a corpus of texts, of images or of a table's rows."""

    def __init__(self, keys: Keys, data: Data) -> None:
        self.keys, self.data, self.corpus = keys, data, data.corpus

    @property
    def kind(self) -> str:
        if self.corpus.cells is not None:
            return TABLE
        return TEXT if self.corpus.texts else IMAGES

    def for_model(self, name: str, encoder: Component | None, device: torch.device) -> ModelInputs:
        if (read := _kind_read_by(encoder, self.kind)) != self.kind:
            fix = f"Choose another model, such as {USUAL_MODELS[self.kind]}."
            if encoder is None:
                fix += f" A model of your own needs an encoder in its YAML, as {USUAL_MODELS[self.kind]}.yaml has."
            raise InputError(f"{name} reads {read}, but this data is {self.kind}. {fix}")
        if encoder is None:
            assert self.corpus.images is not None
            _, height, width, channels = self.corpus.images.shape
            facts: dict[str, Any] = {"shape": (channels, height, width), "channels": channels}
            return ModelInputs(rows_of(self.corpus.images, device, pixels=True), facts, key=str(facts))
        entry = self._encoded(encoder, device)
        encoded = Encoded.open(entry)
        facts = {"shape": tuple(encoded.inputs.shape[1:]), "vocabulary": encoded.vocabulary}
        if encoded.vectors is not None:
            facts["vectors"] = np.array(encoded.vectors)  # A copy, since torch cannot share a read-only array
        fitted = encoded.encoder.contents() if encoded.encoder else ({}, {})
        return ModelInputs(rows_of(encoded.inputs, device), facts, fitted, entry.key)

    def training_inputs(self) -> np.ndarray:
        """The training rows' pictures, as uint8 [row, height, width, channel]; their `table_matrix`; or their texts."""
        if self.corpus.cells is not None:
            return table_matrix(self.corpus.cells, self.data.train, self.data.train)
        if self.corpus.images is not None:
            return self.corpus.images[self.data.train]
        texts = [column.take(self.data.train).fill_null("").to_numpy() for column in self.corpus.texts]
        return texts[0] if len(texts) == 1 else np.stack(texts, axis=1)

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

    def _encoded(self, encoder: Component, device: torch.device) -> Entry:
        cells = self.corpus.cells

        def compute(scratch: Path) -> Contents:
            facts = {
                "words": lambda: self._words,
                "texts": lambda: self.corpus.texts,
                "cells": lambda: cells,
                "train": lambda: self._sentences(self.data.train) if cells is None else self.data.train,
                "scratch": lambda: scratch,
                "data": lambda: self.data,
                "keys": lambda: self.keys,
                "device": lambda: device,
            }
            encoded = encoder.bound(facts)().by_row(len(self.corpus.table))
            if encoder.target.__module__ not in (Encoded.__module__, FROZEN):
                encoded = encoded.verified(self.corpus.texts if cells is None else cells.columns)
            return encoded.contents()

        own_code = code.reach([__name__, *encoder.modules])
        rows = [self.data.train, self.data.validation, self.data.test] if reads_features(encoder) else [self.data.train]
        key = self.keys.key("inputs", own_code, self.corpus.column("hash"), *rows, encoder.description)
        return self.keys.store.cached_with_scratch("inputs", key, compute)


def _kind_read_by(encoder: Component | None, kind_of_data: str) -> str:
    """What a model with this encoder reads, going by what the encoder asks for."""
    if encoder is None:
        return IMAGES
    if reads_features(encoder):  # It refuses a table itself.
        return kind_of_data
    reads_text = encoder.takes("words") or encoder.takes("texts")
    if encoder.takes("cells") and (kind_of_data == TABLE or not reads_text):
        return TABLE
    return TEXT
