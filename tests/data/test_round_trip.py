"""Drawn columns, written in drawn ways. What a model reads of a row depends on that row alone. Exports read back."""

import tempfile
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from easyfirst.data.cells import column_kinds
from easyfirst.data.encoders.tables import TableEncoder
from easyfirst.data.exports import write_csv
from easyfirst.data.features import table
from easyfirst.data.new_rows import new_cells
from easyfirst.data.readers.tables import read_table

pytestmark = pytest.mark.slow

ROWS = 8
SIGNS = ["-{}", "({})", "−{}", "{}-"]
UNITS = ["{}", "${}", "{} €", "USD {}", "{} kg", "{}%"]
DAYS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d/%m/%y", "%d-%b-%y", "%b %d, %Y", "%d %B %Y"]
TIMES = ["", " %H:%M", " %I:%M:%S %p"]


@dataclass
class Column:
    """`values` are what the `cells` mean. The first rows show how the column is written, and the rest need not."""

    cells: list[str]
    values: list


def rows_of(values):
    return st.lists(values, min_size=ROWS - 2, max_size=ROWS - 2)


@st.composite
def amounts(draw):
    marks = str.maketrans(",.", draw(st.sampled_from([",.", ".,", " ,", "'."])))
    sign, unit = draw(st.sampled_from(SIGNS)), draw(st.sampled_from(UNITS))
    grouped = draw(st.sampled_from([",", ""]))
    values = st.one_of(st.integers(1000, 999_999), st.integers(-(10**7), 10**7).map(lambda number: number / 1000))
    numbers = [1234.5, -0.25, *draw(rows_of(values))]
    digits = [f"{abs(number):{grouped}}".translate(marks) for number in numbers]
    signed = [sign.format(cell) if number < 0 else cell for number, cell in zip(numbers, digits, strict=True)]
    return Column([unit.format(cell) for cell in signed], [number / (100 if "%" in unit else 1) for number in numbers])


@st.composite
def dates(draw):
    day_format, time_format = draw(st.sampled_from(DAYS)), draw(st.sampled_from(TIMES))
    days = [date(1980, 5, 20), date(1999, 12, 31), *draw(rows_of(st.dates(date(1970, 1, 1), date(2039, 12, 31))))]
    minutes = [0, 0, *draw(rows_of(st.integers(0, 1439 if time_format else 0)))]
    moments = [
        datetime(day.year, day.month, day.day) + timedelta(minutes=n) for day, n in zip(days, minutes, strict=True)
    ]
    years = [1970 + (moment - datetime(1970, 1, 1)) / timedelta(days=365.2425) for moment in moments]
    return Column([moment.strftime(day_format + time_format) for moment in moments], years)


@st.composite
def categories(draw):
    names = draw(st.sampled_from([["00411", "02134", "90855"], ["+ve", "-ve", "=", "ok;=1+1;"], ["low", "1", "2.5"]]))
    cells = [*names[:2], *draw(rows_of(st.sampled_from(names)))]
    return Column(cells, cells)


@st.composite
def with_gaps(draw, columns):
    column, gap = draw(columns), draw(st.sampled_from(["", "NA"]))
    for row in draw(st.sets(st.integers(2, ROWS - 1), max_size=2)):
        column.cells[row], column.values[row] = gap, np.nan
    return column


COLUMNS = st.lists(st.one_of(with_gaps(amounts()), with_gaps(dates()), categories()), min_size=1, max_size=3)
SEPARATORS = st.sampled_from(",;\t")


@pytest.fixture(scope="module")
def new_file(tmp_path_factory):
    root = tmp_path_factory.mktemp("round_trip")
    return lambda: Path(tempfile.mkdtemp(dir=root), "rows.csv")


def frame_of(columns):
    cells = {f"column {place}": column.cells for place, column in enumerate(columns)}
    return pd.DataFrame({**cells, "label": ["+1 up", "-1 down"] * (ROWS // 2)})


def saved(frame, file, separator):
    frame.to_csv(file, index=False, sep=separator)
    return file


def corpus_of(file, frame):
    return table(str(file), file.parent, kept_columns=list(frame.columns.drop("label")))


@settings(max_examples=20)
@given(COLUMNS, SEPARATORS)
def test_training_reads_what_was_written(new_file, columns, separator):
    frame = frame_of(columns)
    cells = corpus_of(saved(frame, new_file(), separator), frame).cells_of(np.arange(ROWS))
    for name, column in zip(frame, columns, strict=False):
        pd.testing.assert_series_equal(cells[name], pd.Series(column.values, name=name), check_dtype=False, rtol=1e-12)


@settings(max_examples=20)
@given(COLUMNS, SEPARATORS, st.lists(st.integers(0, ROWS - 1), min_size=1, max_size=3))
def test_a_row_gives_the_model_the_same_inputs_in_any_company(new_file, columns, separator, rows):
    frame = frame_of(columns)
    cells = corpus_of(saved(frame, new_file(), separator), frame).cells
    encoder, kinds = TableEncoder.fitted_to(cells, np.arange(ROWS)), column_kinds(cells)
    in_training, chosen = encoder.encode(cells.columns)[:][rows], frame.iloc[rows]
    for inputs in saved(chosen, new_file(), separator), chosen, chosen.to_dict("records"):
        np.testing.assert_allclose(encoder.encode(new_cells(inputs, kinds, {}))[:], in_training, atol=1e-6)


@settings(max_examples=8)
@given(COLUMNS, SEPARATORS)
def test_an_export_of_a_table_gives_the_same_corpus(new_file, columns, separator):
    frame = frame_of(columns)
    source = saved(frame, new_file(), separator)
    export = write_csv(read_table(source).to_pandas(), new_file())
    first, second = corpus_of(source, frame), corpus_of(export, frame)
    assert first.classes == second.classes
    assert first.table == second.table and first.cells == second.cells


@given(st.lists(st.text("'=+-@;,\t\n\" 1.eé", max_size=6), min_size=1, max_size=6))
def test_any_exported_text_reads_back_as_it_was(new_file, texts):
    frame = pd.DataFrame({"-row": "a", "text": texts})
    assert read_table(write_csv(frame, new_file())).to_pydict() == frame.to_dict("list")
