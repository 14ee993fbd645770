"""data=table: numbers as people write them, columns that must not be learned from, and the fitted encoder."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import OneHotEncoder

from easyfirst.data.cells import column_kinds
from easyfirst.data.dataset import Data
from easyfirst.data.encoders.tables import TableEncoder, table_matrix
from easyfirst.data.features import table
from easyfirst.data.new_rows import new_cells
from easyfirst.data.readers import delimited
from easyfirst.data.readers.dates import MOMENT, date_reading, mostly, parse_moments
from easyfirst.data.readers.numerals import decimal_marks, number_reading
from easyfirst.data.readers.tables import read_table
from easyfirst.messages import InputError

ROWS = 100


@pytest.fixture
def houses():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "area": rng.uniform(400, 3000, ROWS).round(2),
            "rooms": rng.integers(1, 7, ROWS),
            "town": rng.choice(["Ayr", "Rye", "Ely"], ROWS),
        }
    )
    frame["price"] = (100 * frame["area"] + rng.normal(0, 9000, ROWS)).round(2)
    frame.loc[::9, "area"] = np.nan
    frame.loc[::7, "town"] = None
    return frame


@pytest.fixture
def read(tmp_path):
    def saved_and_read(frame, label_column="price", saving=None, **options):
        frame.to_csv(tmp_path / "a.csv", **{"index": False, **(saving or {})})
        return table(str(tmp_path / "a.csv"), tmp_path, label_column, **options)

    return saved_and_read


def numbers_of(cells, **others):
    source = pa.table({"a": cells, **others})
    moments = parse_moments(source["a"])
    if mostly(source["a"].cast(pa.string()), MOMENT) and (dates := date_reading(moments, "'a'")):
        return dates.read(moments).values
    return number_reading([source["a"]], decimal_marks([source]), "'a'").read(source["a"]).values


@given(st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=6), st.sampled_from([",.", ".,", " ,", "'."]))
def test_every_way_to_write_a_number_gives_that_number(cents, marks):
    cells = [f"{value / 100:,.2f}".translate(str.maketrans(",.", marks)) for value in cents]
    assert numbers_of(cells).tolist() == [value / 100 for value in cents]


def test_units_signs_gaps_and_dates():
    cells = ["$1,200.50", "($3)", "−$4", " $5 ", "N/A", "?", "-"]
    np.testing.assert_equal(numbers_of(cells), [1200.5, -3, -4, 5, np.nan, np.nan, np.nan])
    assert numbers_of(["12%", "1.5 %"]).tolist() == [0.12, 0.015]
    assert np.isnan(numbers_of(["12 kg", "3 lb"])).tolist() == [False, True]
    for dates in ["2021-01-01", "2021-07-14"], ["01/01/2021", "14/07/2021"], ["1/1/21", "7/14/21"]:
        np.testing.assert_allclose(numbers_of(dates), [2021, 2021 + 194 / 365], atol=0.002)
    with pytest.raises(InputError, match="day or the month"):
        numbers_of(["01/02/2021", "03/04/2021"])


def test_a_mark_before_three_digits_is_settled_by_the_other_columns_or_refused():
    assert numbers_of(["1,234", "950"], b=["0.5", "1"]).tolist() == [1234, 950]
    assert numbers_of(["1,234", "950"], b=["0,5", "1"]).tolist() == [1.234, 950]
    assert numbers_of(["1.234", "950"], b=["0,5", "1"]).tolist() == [1234, 950]
    assert numbers_of(["1.234", "9.500"]).tolist() == [1.234, 9.5]
    for cell in "1,234", "1.234":
        with pytest.raises(InputError, match="decimal comma"):
            numbers_of([cell, "950"])


def test_csv_parquet_and_decimal_commas_give_one_corpus(tmp_path, houses, read):
    clean = read(houses)
    pd.testing.assert_frame_equal(clean.cells_of(np.arange(ROWS)), houses.iloc[:, :3], check_dtype=False)
    houses.to_parquet(tmp_path / "a.parquet")
    for other in (
        read(houses, saving={"sep": ";", "decimal": ","}),
        table(str(tmp_path / "a.parquet"), tmp_path, "price"),
    ):
        assert other.table == clean.table and other.cells == clean.cells


def test_a_file_is_the_same_in_any_number_of_batches(tmp_path, monkeypatch):
    frame = pd.DataFrame({"a": [f'say "{row}",\nagain' for row in range(700)], "b": "x"})
    frame.to_csv(tmp_path / "a.csv", index=False)
    monkeypatch.setattr(delimited, "BATCH", 1)
    monkeypatch.setattr(delimited, "SAMPLE", 50)
    assert read_table(tmp_path / "a.csv").to_pydict() == frame.to_dict("list")


def test_a_word_among_numbers_is_named_and_codes_are_categories(houses, read):
    slipped = houses.astype({"area": object})
    slipped.loc[5, "area"] = "12OO"
    with pytest.raises(InputError, match=r"'area' holds numbers, but row 5 .*'12OO'"):
        read(slipped)
    coded = houses.assign(floors=["1", "2", "3+", "2"] * 25, postcode=["02134", "90210"] * 50)
    kinds = dict(column_kinds(read(coded, categorical_columns=["rooms"]).cells))
    assert [name for name, kind in kinds.items() if kind["kind"] == "numbers"] == ["area"]


def test_identifiers_and_copies_of_the_label_are_named_and_left_out(houses, read):
    rng = np.random.default_rng(1)
    given_away = {
        "serial": rng.permutation(ROWS) + 500,
        "sellerID": rng.integers(0, 60, ROWS),
        "address": [f"{row} High Street" for row in range(ROWS)],
        "log_price": np.log(houses["price"]),
        "thousands": houses["price"] // 1000,
    }
    honest = {"tax": rng.choice(90_000, ROWS, replace=False), "estimate": houses["price"] + rng.normal(0, 3000, ROWS)}
    frame = houses.assign(
        **given_away, **honest, split=["train", "train", "train", "test"] * 25, street=[*range(20)] * 5
    )
    corpus = read(frame, saving={"index": True}, group_column="street")
    assert corpus.cells.column_names == ["area", "rooms", "town", *honest]
    assert all(repr(name) in " ".join(corpus.notes) for name in given_away)
    chosen = read(frame, kept_columns=["serial"], ignored_columns=["street", *honest], split_column=False)
    assert chosen.cells.column_names == ["area", "rooms", "town", "serial"]


def test_a_copy_of_a_class_is_left_out_but_a_rare_flag_is_not(houses, read):
    sick = np.arange(ROWS) < 4
    frame = houses.assign(label=sick, outcome=np.where(sick, "died", "lived"), flag=np.arange(ROWS) < 2, other=True)
    assert {"outcome", "flag"} & set(read(frame, "label").cells.column_names) == {"flag"}
    assert {"outcome", "flag"} & set(read(frame, ["label", "other"]).cells.column_names) == {"flag"}


def test_copied_records_stay_together_but_rows_that_are_alike_by_chance_do_not(houses, read):
    filled = houses.dropna()
    copied = Data.split(read(pd.concat([filled, filled]).assign(noise=[*range(0, 9 * len(filled), 9)] * 2)), 0.1, 0.2)
    assert not set(copied.labels[copied.train]) & set(copied.labels[copied.test])
    coarse = Data.split(read(houses[["town", "price"]]), 0.1, 0.2)
    assert (len(coarse.test), coarse.notes) == (20, ())


def test_the_encoder_is_fitted_to_the_training_rows_alone(houses, read):
    train, rows = np.arange(60), np.arange(ROWS)
    matrix = table_matrix(read(houses).cells, train, rows)
    changed = houses.copy()
    changed.loc[60:, ["area", "town"]] = 1e9, "Elsewhere"
    np.testing.assert_array_equal(table_matrix(read(changed).cells, train, train), matrix[train])

    rooms = houses["rooms"].to_numpy()
    np.testing.assert_allclose(matrix[:, 1], (rooms - rooms[train].mean()) / rooms[train].std(), rtol=1e-5)
    np.testing.assert_array_equal(matrix[:, 4], houses["area"].isna())
    towns = OneHotEncoder(sparse_output=False).fit_transform(houses[["town"]].fillna(""))
    assert sorted(matrix[:, 5:].T.tolist()) == sorted(towns.T.tolist())


def test_new_rows_may_have_other_columns_gaps_and_unseen_categories(houses, read):
    cells = read(houses).cells
    encoder, kinds = TableEncoder.fitted_to(cells, np.arange(ROWS)), column_kinds(cells)
    np.testing.assert_array_equal(
        encoder.encode(new_cells(houses.iloc[:, ::-1], kinds, {}))[:], encoder.encode(cells.columns)[:]
    )
    new = [{"Town": "Oz", "area": 1e30, "rooms": None}, {"Town": " RYE", "area": "1,200.5", "rooms": 2}]
    matrix = encoder.encode(new_cells(new[:1], kinds, {}))[:]
    assert np.abs(matrix).max() == 5 and not matrix[0, 5:].any()
    assert encoder.encode(new_cells(new[1:], kinds, {}))[:][0, 5 + encoder.categories["town"].index("rye")] == 1
    with pytest.raises(InputError, match="'many' for 'rooms'"):
        new_cells([new[1] | {"rooms": "many"}], kinds, {})
    with pytest.raises(InputError, match="No column is called 'area'"):
        new_cells(houses.drop(columns="area"), kinds, {})
