"""A data set in the form that a model or a ranking reads, cached in the store."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from omegaconf import DictConfig

from easyfirst.cli.targets import bind, describe, name_of
from easyfirst.data.dataset import Data
from easyfirst.data.encoders import Encoded
from easyfirst.data.words import Words, tokenize_columns
from easyfirst.digests import digest
from easyfirst.messages import InputError
from easyfirst.store import Contents, Entry, Store

Offers = dict[str, Callable[[], Any]]


class Inputs:
    def __init__(self, store: Store, data: Data) -> None:
        self.store, self.data, self.corpus = store, data, data.corpus

    def of(self, model: DictConfig) -> tuple[np.ndarray, Offers]:
        """Every row as the model reads it, and the facts that its constructor may ask for by name."""
        offers: Offers = {"num_classes": lambda: len(self.corpus.classes)}
        if ("encoder" in model) != bool(self.corpus.texts):
            reads, holds = ("images", "text") if self.corpus.texts else ("text", "images")
            example = "bag" if self.corpus.texts else "student"
            raise InputError(
                f"{name_of(model)} reads {reads}, but this data is {holds}. Choose another, such as {example}."
            )
        if self.corpus.images is not None:
            _, height, width, channels = self.corpus.images.shape
            return self.corpus.images, offers | {
                "shape": lambda: (channels, height, width),
                "channels": lambda: channels,
            }
        encoded = Encoded.open(self._encoded(model.encoder))
        inputs = encoded.inputs if isinstance(encoded.inputs, np.ndarray) else encoded.inputs[:]
        offers |= {"shape": lambda: inputs.shape[1:], "vocabulary": lambda: encoded.vocabulary}
        if encoded.vectors is not None:
            offers["vectors"] = lambda: encoded.vectors
        return inputs, offers

    def training_words(self) -> Words:
        """Each training row's words, before any truncation. A pair's two sentences are one row."""
        words, sentences = self._words.take(self._sentences(self.data.train)), len(self.corpus.texts)
        return Words(words.ids, words.offsets[::sentences], words.vocabulary)

    @cached_property
    def _words(self) -> Words:
        """Sentence by sentence: all the rows' first ones, then any second ones."""

        def compute() -> Contents:
            words = tokenize_columns(self.corpus.texts)
            return {}, {"ids": words.ids, "offsets": words.offsets, "vocabulary": pa.table({"word": words.vocabulary})}

        entry = self.store.cached("words", digest(self.corpus.column("hash")), compute)
        return Words(entry.array("ids"), entry.array("offsets"), entry.table("vocabulary")["word"].combine_chunks())

    def _sentences(self, rows: np.ndarray) -> np.ndarray:
        return (rows[:, None] + len(self.corpus.table) * np.arange(len(self.corpus.texts))).ravel()

    def _encoded(self, encoder: DictConfig) -> Entry:
        key, rows = digest(self.corpus.column("hash"), self.data.train, describe(encoder)), len(self.corpus.table)

        def compute(scratch: Path) -> Contents:
            encoded = bind(
                encoder,
                words=lambda: self._words,
                texts=lambda: self.corpus.texts,
                train=lambda: self._sentences(self.data.train),
                scratch=lambda: scratch,
            )()
            encoded = encoded.by_row(rows)
            if not encoder._target_.startswith("easyfirst."):
                encoded = encoded.verified(self.corpus.texts)
            return encoded.contents()

        return self.store.cached_with_scratch("inputs", key, compute)
