"""The features of a pretrained model that is never trained, as `encoder=` names one. The store keeps them."""

import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from easyfirst.checks import whole_number
from easyfirst.data.corpus import TRAIN, Corpus
from easyfirst.data.dataset import Data
from easyfirst.data.encoders import Encoded, Encoder, embedding
from easyfirst.data.pixels import ImageFormat, Picture, from_array
from easyfirst.digests import digest_path
from easyfirst.messages import InputError, say
from easyfirst.store import Contents, Entry, code
from easyfirst.store.keys import Keys

CPU = torch.device("cpu")
LEAST_SIDE = 16
LEAST_SPREAD = 1e-3  # A feature that varies less than this share of the usual one holds only rounding errors.


@dataclass(frozen=True)
class Pretrained:
    """A model's Hub id or folder, or None for no model. Pictures are scaled to `size` pixels, or as it prescribes."""

    path: str | None = None
    size: int | None = None

    def __post_init__(self) -> None:
        if self.size is not None:
            whole_number(self.size, "encoder_size", least=LEAST_SIDE)

    @property
    def location(self) -> str:
        """It holds in any working directory."""
        folder = Path(str(self.path)).expanduser()
        return str(folder.absolute() if folder.is_dir() else self.path)

    @property
    def settings(self) -> dict[str, Any]:
        """For a key. A folder counts by its content."""
        if self.path is None:
            return {}
        folder = Path(self.location)
        model = {"model": digest_path(folder) if folder.is_dir() else self.path, "size": self.size}
        return {"encoder": model | ({"is_e5": True} if embedding.E5.search(self.location) else {})}


def frozen(data: Data, keys: Keys, device: torch.device, path: str | None, size: int | None) -> Encoded:
    """Each row's features, standardised by the training rows. A row that `data.subset` leaves out has zeros."""
    if not path:
        raise InputError(
            "model=head reads a pretrained model's features. Name one, such as "
            "encoder=sentence-transformers/all-MiniLM-L6-v2 or encoder=facebook/dinov2-small."
        )
    corpus, pretrained = data.corpus, Pretrained(path, size)
    entry = stored_features(keys, data, pretrained, device)
    training = features_at(entry, data.train)
    spread = training.std(0, dtype=np.float64)
    encoder = FrozenEncoder(
        path=pretrained.location,
        size=size,
        settings=pretrained.settings,
        mean=training.mean(0, dtype=np.float64).astype(np.float32),
        spread=np.where(spread > LEAST_SPREAD * np.median(spread), spread, 1).astype(np.float32),
        image_format=None if corpus.texts else asdict(_format_of(corpus)),
        reads_originals=corpus.originals is not None,
    )
    inputs, rows = np.zeros((len(corpus.table), len(spread)), np.float32), _rows_in_use(data)
    inputs[rows] = encoder.standardised(features_at(entry, rows))
    return Encoded(inputs, encoder=encoder)


@dataclass(frozen=True)
class FrozenEncoder(Encoder):
    """Gives new texts or pictures the features that `frozen` gave the training rows.

    Attributes:
        settings: Those of the `Pretrained` model, as it was then.
        image_format: For pictures: the fields of their `ImageFormat`.
        reads_originals: False if the training pictures were known only at the size of that format.
    """

    path: str
    size: int | None
    settings: dict[str, Any]
    mean: np.ndarray
    spread: np.ndarray
    image_format: dict[str, Any] | None
    reads_originals: bool

    def encode(self, texts: list[pa.ChunkedArray], device: torch.device = CPU) -> np.ndarray:
        self._require_same_model()
        return self.standardised(embedding.embed_texts(texts, self.path, device))

    def encode_pictures(self, pictures: Iterable[Picture], count: int, device: torch.device) -> np.ndarray:
        assert self.image_format
        self._require_same_model()
        reading = embedding.PictureReading(ImageFormat(**self.image_format), self.reads_originals, self.size)
        return self.standardised(embedding.embed_pictures(pictures, count, reading, self.path, device))

    def standardised(self, features: np.ndarray) -> np.ndarray:
        return (features - self.mean) / self.spread

    def _require_same_model(self) -> None:
        if Pretrained(self.path, self.size).settings != self.settings:
            raise InputError(
                f"This run was trained on the features of the encoder in {self.path}, which has changed or moved "
                "since. Restore that folder, or train again."
            )


def stored_features(keys: Keys, data: Data, pretrained: Pretrained, device: torch.device) -> Entry:
    """For `features_at`. They depend on no label and no split, so a corrected file reuses them."""
    corpus, path = data.corpus, pretrained.location
    if not corpus.texts and corpus.images is None:
        raise InputError(
            f"encoder={pretrained.path} reads texts or pictures, and these rows are neither. Leave it out."
        )
    if corpus.texts and pretrained.size is not None:
        raise InputError("encoder_size= is for pictures, and these rows are texts. Leave it out.")
    reading = (
        None if corpus.texts else embedding.PictureReading(_format_of(corpus), bool(corpus.originals), pretrained.size)
    )
    own_code = code.reach([embedding.__name__]) | code.own_files([__name__])

    def key_for(rows: np.ndarray) -> str:
        settings = pretrained.settings, reading and asdict(reading)
        return keys.key("inputs", own_code, rows, corpus.column("hash")[rows], settings)

    def compute(scratch: Path) -> Contents:
        say(f"Encoding {len(rows):,} rows with {pretrained.path}.")
        start = time.perf_counter()
        if reading is None:
            features = embedding.embed_texts([column.take(rows) for column in corpus.texts], path, device)
        else:
            features = embedding.embed_pictures(_pictures(corpus, rows, scratch), len(rows), reading, path, device)
        meta = {"seconds": time.perf_counter() - start, "code": keys.recorded(own_code)}
        return meta, {"features": features, "rows": rows}

    rows = _rows_in_use(data)
    of_every_row = keys.store.get("inputs", key_for(np.arange(len(corpus.table))), quiet=True)
    return of_every_row or keys.store.cached_with_scratch("inputs", key_for(rows), compute)


def features_at(entry: Entry, rows: np.ndarray) -> np.ndarray:
    """float32 [row, feature] for these rows of the corpus."""
    encoded = entry.array("rows")
    assert np.isin(rows, encoded).all(), "Only the rows that are in use have features."
    return entry.array("features")[np.searchsorted(encoded, rows)]


def _rows_in_use(data: Data) -> np.ndarray:
    """Every row of the corpus, unless some of its training rows are left out, as by `data.subset`."""
    in_splits, split = np.unique(np.concatenate([data.train, data.validation, data.test])), data.corpus.column("split")
    is_subset = np.sum(split[in_splits] == TRAIN) < np.sum(split == TRAIN)
    return in_splits if is_subset else np.arange(len(split))


def _format_of(corpus: Corpus) -> ImageFormat:
    if corpus.originals:
        return corpus.originals.image_format
    assert corpus.images is not None
    _, height, width, channels = corpus.images.shape
    return ImageFormat(height, width, "L" if channels == 1 else "RGB")


def _pictures(corpus: Corpus, rows: np.ndarray, scratch: Path) -> Iterable[Picture]:
    if corpus.originals:
        return corpus.originals.pictures(rows, scratch)
    assert corpus.images is not None
    return (from_array(corpus.images[row], f"row {row}") for row in rows)
