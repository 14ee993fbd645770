"""From a table's cells to the floats that a model reads. Every transform is fitted on the training rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from easyfirst.data.cells import category_keys, is_category
from easyfirst.data.encoders.compact import OneHot
from easyfirst.data.encoders.fitted import Encoder
from easyfirst.messages import counted, say

FENCE = 5  # Standard scores are held within this, so that one wild cell cannot swamp a row.
QUANTILES = np.linspace(0, 1, 65)


@dataclass(frozen=True)
class TableEncoder(Encoder):
    """Gives each number's standard score and its rank, a flag for each gap, and a 0 or 1 for each known category.

    Attributes:
        names: The table's columns, in the order that `encode` takes them.
        categories: For each column of categories, the keys of those that are known. A gap's key is empty.
        scales: For each column of numbers, its mean and its standard deviation.
        quantiles: For each column of numbers, its value at each of QUANTILES.
        with_gaps: The columns of numbers that have gaps among the training rows.
    """

    names: list[str]
    categories: dict[str, list[str]]
    scales: dict[str, list[float]]
    quantiles: dict[str, list[float]]
    with_gaps: list[str]

    @classmethod
    def fitted_to(cls, cells: pa.Table, train: np.ndarray, size: int = 256) -> Self:
        """Fitted to the rows `train` of a corpus's `cells`. It knows each column's `size` commonest categories.

        >>> cells = pa.table({"rooms": [1.0, 3.0, None], "town": pa.array(["Ayr", "Ayr", "Rye"]).dictionary_encode()})
        >>> encoder = TableEncoder.fitted_to(cells, train=np.array([0, 1]))
        >>> encoder.features(cells.columns)[:].round(1).tolist()
        [[-1.0, -1.5, 1.0], [1.0, 1.5, 1.0], [0.0, 0.0, 0.0]]
        """
        categories, scales, quantiles, with_gaps = {}, {}, {}, []
        for name, column in zip(cells.column_names, cells.columns, strict=True):
            if is_category(column):
                categories[name] = _commonest(column, train, size)
                continue
            values = column.to_numpy()[train]
            filled = values[~np.isnan(values)]
            if len(filled) < len(values):
                with_gaps.append(name)
            filled = filled if len(filled) else np.zeros(1)
            scales[name] = _mean_and_deviation(filled)
            quantiles[name] = np.quantile(filled, QUANTILES).tolist()
        return cls(cells.column_names, categories, scales, quantiles, with_gaps)

    def encode(self, columns: list[pa.ChunkedArray]) -> OneHot:
        """The `features` of new rows. It names the cells that the model has learned nothing about."""
        for name, column in zip(self.names, columns, strict=True):
            for problem, mask in self._strange(name, column).items():
                if len(rows := np.flatnonzero(mask)):
                    cell = column[rows[0]].as_py()
                    example = f"row {rows[0]} (from 0)" + ("" if cell is None else f", with {cell!r}")
                    say(f"In {counted(len(rows), 'row')} of {len(column):,}, {name!r} {problem}. One is {example}.")
        return self.features(columns)

    def features(self, columns: list[pa.ChunkedArray]) -> OneHot:
        """A gap among numbers counts as an average value. An unknown category gives zeros."""
        by_name = dict(zip(self.names, columns, strict=True))
        numbers = [name for name in self.names if name in self.scales]
        categories = [name for name in self.names if name in self.categories]
        rows = len(columns[0])

        dense = np.zeros((rows, 2 * len(numbers) + len(self.with_gaps)), np.float32)
        for place, name in enumerate(numbers):
            values = by_name[name].to_numpy()
            dense[:, place] = np.nan_to_num(_standard_scores(values, *self.scales[name]))
            dense[:, len(numbers) + place] = np.nan_to_num(_ranks(values, self.quantiles[name]))
        for place, name in enumerate(self.with_gaps, start=2 * len(numbers)):
            dense[:, place] = by_name[name].is_null().to_numpy()

        places, width = np.zeros((rows, len(categories)), np.int32), dense.shape[1]
        for place, name in enumerate(categories):
            known = self._known(name, by_name[name])
            places[:, place] = np.where(known < 0, OneHot.NONE, width + known)
            width += len(self.categories[name])
        return OneHot(dense, places, width)

    def _known(self, name: str, column: pa.ChunkedArray) -> np.ndarray:
        """Each row's place among the column's known categories, or -1."""
        codes, keys = category_keys(column)
        return pd.Index(self.categories[name], dtype=object).get_indexer([*keys, ""])[codes]

    def _strange(self, name: str, column: pa.ChunkedArray) -> dict[str, np.ndarray]:
        """A mask of the rows for each way in which a cell can be unlike those of training."""
        if name in self.categories:
            return {"is no category that the model knows": self._known(name, column) < 0}
        values, (mean, deviation) = column.to_numpy(), self.scales[name]
        outside = (values < self.quantiles[name][0]) | (values > self.quantiles[name][-1])
        return {
            "is a gap, which counts as an average value": np.isnan(values) & (name not in self.with_gaps),
            "is far outside training's range": outside & (np.abs(values - mean) > FENCE * deviation),
        }


def table_matrix(cells: pa.Table, train: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """These `rows` of a corpus's `cells` as float32 [row, feature], by an encoder fitted to the rows `train`."""
    return TableEncoder.fitted_to(cells, train).features(cells.take(rows).columns)[:]


def _commonest(column: pa.ChunkedArray, train: np.ndarray, size: int) -> list[str]:
    """Ties go by the alphabet. A category with one row stays unknown, so that a model learns what unknown means."""
    codes, keys = category_keys(column)
    counts = pd.Series(np.bincount(codes[train] + 1, minlength=len(keys) + 1), ["", *keys])
    ordered = counts[counts > 1].sort_index().sort_values(ascending=False, kind="stable")
    return ordered.index[:size].tolist()


def _mean_and_deviation(values: np.ndarray) -> list[float]:
    """Without the pull of the few wildest values, unless those are all that varies."""
    trimmed = np.clip(values, *np.quantile(values, [0.005, 0.995]))
    values = trimmed if np.ptp(trimmed) else values
    return [float(values.mean()), float(values.std()) if np.ptp(values) else 0.0]


def _standard_scores(values: np.ndarray, mean: float, deviation: float) -> np.ndarray:
    """Zeros for a column that never varied in training, since no model can know what a change in it means."""
    return np.clip((values - mean) / deviation, -FENCE, FENCE) if deviation else np.zeros(len(values))


def _ranks(values: np.ndarray, quantiles: list[float]) -> np.ndarray:
    """From -1.5 to 1.5. They spread out a skewed column, whose standard scores crowd together."""
    knots, places = np.unique(quantiles, return_inverse=True)
    shares = np.bincount(places, QUANTILES) / np.bincount(places)  # Equal quantiles share their middle.
    return 3 * (np.interp(values, knots, shares) - 0.5)
