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
from easyfirst.data.words import Words, tokenize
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
        encoded = self._encoded(model.encoder)
        inputs = encoded.array("inputs")
        offers |= {"shape": lambda: inputs.shape[1:], "vocabulary": lambda: encoded.meta["vocabulary"]}
        return inputs, offers | ({"vectors": lambda: encoded.array("vectors")} if "vectors" in encoded else {})

    def training_words(self) -> Words:
        """Each training row's words, before any truncation. A pair's two sentences are one row."""
        words, sentences = self._words.take(self._sentences(self.data.train)), len(self.corpus.texts)
        return Words(words.ids, words.offsets[::sentences], words.vocabulary)

    @cached_property
    def _words(self) -> Words:
        """Sentence by sentence: all the rows' first ones, then any second ones."""

        def compute() -> Contents:
            words = tokenize(pa.chunked_array([chunk for column in self.corpus.texts for chunk in column.chunks]))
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
            inputs = encoded.inputs
            if len(inputs) > rows:  # A pair's sentences, encoded apart: [row, sentence, token]
                inputs = np.stack(np.split(inputs, len(self.corpus.texts)), 1)
            vectors = {} if encoded.vectors is None else {"vectors": encoded.vectors}
            return {"vocabulary": encoded.vocabulary}, {"inputs": inputs, **vectors}

        return self.store.cached_with_scratch("inputs", key, compute)
