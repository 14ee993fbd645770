"""A column is read one way: training decides how, and new rows are read so or refused."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from easyfirst import load
from easyfirst.data.cells import column_kinds
from easyfirst.data.encoders.tables import TableEncoder
from easyfirst.data.exports import write_csv
from easyfirst.data.features import table
from easyfirst.data.new_rows import new_cells
from easyfirst.data.readers.column_types import read_cells
from easyfirst.data.rows import read_rows
from easyfirst.messages import InputError

pytestmark = pytest.mark.slow


def trained(train, test=()):
    """The cells of a table whose one column is called a."""
    splits = {"train": train, "test": test} if test else {"train": train}
    tables = {split: pa.table({"a": cells * 2, "label": ["x", "y"] * len(cells)}) for split, cells in splits.items()}
    return read_cells(read_rows(tables), ["a"])


def predicted(train, *new):
    return new_cells([{"a": cell} for cell in new], column_kinds(trained(train)), {})[-1].to_pylist()


def years(*dates):
    return pytest.approx([1970 + pd.Timestamp(date).timestamp() / 86400 / 365.2425 for date in dates], rel=1e-12)


def test_new_numbers_are_read_as_in_training():
    assert predicted(["1.234,5", "7"], "12.000", 1.125, "3,5") == [12_000, 1.125, 3.5]
    assert predicted(["2.5 kg", "3 kg"], "4 kg", "5", 6) == [4, 5, 6]
    assert predicted(["1 day", "3 days"], "1 day", "9 days") == [1, 9]
    assert predicted([" $1,200.50 ", " $-   ", " $(3.00)"], " $-   ", "$(4.00)", "-") == [0, -4, None]


def test_new_dates_are_read_as_in_training():
    new = "05/06/2022", "2022-06-05", "5 June 2022", pd.Timestamp("2022-06-05")
    assert predicted(["25/12/2020", "01/02/2021"], *new) == years(*["2022-06-05"] * 4)
    assert predicted(["12/25/2020", "01/02/2021"], new[0]) == years("2022-05-06")


@pytest.mark.parametrize(
    ("train", "cell"),
    [
        (["60 kg", "75 kg"], "150 lb"),
        (["60", "75"], "60%"),
        (["6%", "7%"], "6"),
        (["6%", "7%"], 6),
        (["$1.5 M", "$2 M"], "900000"),
        (["1,5", "2"], "1.5"),
        (["1.5", "2"], "1,500"),
        (["15", "2"], "1.500"),
        ([15, 2], "1.500"),
        ([15.0, 2.0], "1.500"),
        (["60kg", "75kg"], "150lb"),
        (["25/12/2020", "01/02/2021"], "12/25/2020"),
        (["25/12/2020", "01/02/2021"], 44190),
        (["25/12/85", "01/02/99"], "01/02/50"),
        (["2020-12-25", "2021-02-01"], "01/02/2021"),
    ],
)
def test_a_new_cell_that_does_not_fit_is_named(train, cell):
    with pytest.raises(InputError, match=f"row 1 .*{str(cell).lstrip('$')}.* for 'a', which held"):
        predicted(train, train[0], cell)


@pytest.mark.parametrize("unit", [" mg/dL", "°C", " °F", "kg", " m²", " kg/m2", "µg/l"])
def test_numbers_that_share_one_unit_are_numbers(unit):
    assert predicted([f"36.5{unit}", f"120{unit}"], f"-7.5{unit}", "8") == [-7.5, 8]


def test_codes_that_end_in_a_letter_are_categories():
    for cells in [f"{row}{seat}" for row in range(1, 41) for seat in "ABCD"], ["1st", "2nd", "3rd"], ["-ve", "+ve"]:
        assert trained(cells)["a"].to_pylist() == cells * 2


def test_a_point_in_one_column_does_not_settle_a_new_point_among_whole_numbers():
    rows = read_rows({"train": pa.table({"a": ["950", "87000"], "b": ["1.5", "2"], "label": ["x", "y"]})})
    with pytest.raises(InputError, match=r"'87\.000' for 'a'"):
        new_cells([{"a": "87.000", "b": "2"}], column_kinds(read_cells(rows, ["a", "b"])), {})


@pytest.mark.parametrize("header", ["people;label", "label;age"])
def test_a_point_before_three_digits_is_in_doubt_between_semicolons(header, tmp_path):
    lines = [header, *(f"{size}.{size + 100};{size % 2}" for size in range(1, 30))]
    (tmp_path / "a.csv").write_text("\n".join(lines))
    with pytest.raises(InputError, match="between thousands"):
        table(str(tmp_path / "a.csv"), tmp_path)
    (tmp_path / "a.csv").write_text("\n".join(lines).replace(";", ","))
    corpus = table(str(tmp_path / "a.csv"), tmp_path, kept_columns=list({"people", "age"} & set(header.split(";"))))
    assert 1.101 in [corpus.labels[0], corpus.cells[0][0].as_py()]


def test_an_audits_own_decimal_points_do_not_change_the_reading():
    source = {"a": ["12.500", "950"], "b": ["0,5", "2"], "label": ["x", "y"], "probability_wrong": ["0.25", "0.5"]}
    assert read_cells(read_rows({"train": pa.table(source)}), ["a"])["a"].to_pylist() == [12_500, 950]


def test_a_dataframes_other_columns_may_hold_anything():
    kinds = column_kinds(trained(["1.5", "2"]))
    others = {"photo": [b"\xff", b""], "mixed": pd.Categorical([1, "x"]), "wave": [1j, 2j]}
    for cells in [0.5, 3], pd.Categorical([0.5, 3]), pd.arrays.SparseArray([0.5, 3]):
        assert new_cells(pd.DataFrame({**others, "A ": cells}), kinds, {})[0].to_pylist() == [0.5, 3]
    for cells in others.values():
        with pytest.raises(InputError):
            new_cells(pd.DataFrame({"a": cells}), kinds, {})


def test_an_export_says_that_its_codes_will_read_as_numbers(tmp_path, capsys):
    write_csv(pd.DataFrame({"ward": ["7", None, "12"], "town": list("abc")}, dtype="category"), tmp_path / "out.csv")
    assert "'ward' as codes" in capsys.readouterr().out


def test_a_number_in_json_is_not_taken_for_thousands(tmp_path):
    (tmp_path / "new.jsonl").write_text('{"a": 1.125}\n{"a": "2,5"}\n')
    with pytest.raises(InputError, match="row 0"):
        new_cells(tmp_path / "new.jsonl", column_kinds(trained(["1.234,5", "7"])), {})


def test_a_line_of_totals_is_not_predicted(tmp_path):
    (tmp_path / "new.csv").write_text("shop,a\nAyr,2\nRye,3\nTotal,5\n")
    with pytest.raises(InputError, match="totals"):
        new_cells(tmp_path / "new.csv", column_kinds(trained(["1", "7"])), {})


def test_all_splits_share_one_reading():
    assert trained(["1.234,5", "7"], ["2.500", "3.000"])["a"].to_pylist()[-2:] == [2500, 3000]
    assert trained(["01/02/2021", "03/04/2021"], ["25/12/2021", "05/06/2021"])["a"].to_pylist()[:1] == years(
        "2021-02-01"
    )
    assert trained(["00501", "90210"], ["501", "90210"])["a"].to_pylist()[-2:] == ["00501", "90210"]
    with pytest.raises(InputError, match="'3 lb'"):
        trained([f"{weight} kg" for weight in range(20)], ["3 lb", "4 lb"])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([f"${size} K" for size in range(900, 930)] + [f"${size}.5M" for size in range(1, 20)], r"\$1.5M"),
        (["1.250 €", "3.417 €"], "between thousands"),
        (["1.250", "45"], "between thousands"),
        (["20/05/80", "13/01/55"], "13/01/55, whose century"),
        (["21-03-14", "22-11-02", "21-07-28"], "year first"),
        ([f"{day}/01/2020" for day in range(13, 30)] + ["01/20/2020"], "holds dates, but row 17"),
    ],
)
def test_a_column_in_doubt_is_refused(cells, message):
    with pytest.raises(InputError, match=message):
        trained(cells)


def test_times_of_day_are_read_as_they_are_written(capsys):
    moments = ["2020-01-05T06:30:00+01:00", "2020-07-05T22:15:00+02:00"]
    cells = trained(moments)
    assert cells["a"].to_pylist()[:2] == years(*moments) and cells["a (hour)"].to_pylist()[:2] == [6.5, 22.25]
    assert trained(["12:30 AM", "1:45 pm", "23:00"])["a"].to_pylist()[:3] == [0.5, 13.75, 23]
    assert trained(["2020-01-05 00:00:00", "2020-01-06"]).column_names == ["a"]
    assert predicted(moments, "2021-01-05 09:00+01:00") == [9] and not capsys.readouterr().out
    assert predicted(moments, "2021-01-05T09:00Z") == [9] and "UTC+0" in capsys.readouterr().out


def test_codes_get_their_zeros_back_and_strange_cells_are_counted(capsys):
    assert predicted(["00501", "90210", "NA"], 501, None, "501.0") == ["00501", None, "00501"]
    cells = pa.table({"town": pa.array(["Ayr"] * 3).dictionary_encode(), "size": [1.0, 2.0, 3.0]})
    encoder, kinds = TableEncoder.fitted_to(cells, np.arange(3)), column_kinds(cells)
    encoder.encode(new_cells([{"town": "ayr", "size": 4}], kinds, {}))
    assert not capsys.readouterr().out
    encoder.encode(new_cells([{"town": "Oz", "size": None}, {"town": "Ur", "size": 4000}], kinds, {}))
    said = capsys.readouterr().out
    assert (
        "2 rows of 2, 'town' is no category" in said and "'size' is a gap" in said and "row 1 (from 0), with 4" in said
    )


def test_a_run_that_stored_no_reading_reads_new_rows_by_themselves():
    kinds = [["size", "numbers"], ["born", "numbers"], ["code", "categories"]]
    size, born, code = new_cells([{"size": "1.200,5 €", "born": "20/05/55", "code": "0501"}], kinds, {})
    assert (size.to_pylist(), born.to_pylist(), code.to_pylist()) == ([1200.5], years("2055-05-20"), ["0501"])


def labels_of(cells, **options):
    rows = read_rows({"train": pa.table({"label": cells, "x": ["0.5"] * len(cells)})}, **options)
    return rows.corpus({"hash": np.arange(len(cells), dtype=np.uint64)})


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([f"${size} K" for size in range(900, 930)] * 2 + [f"${size}.5 M" for size in range(1, 20)] * 2, "one unit"),
        (["2.350 €", "45 €", "1.111 €"], "between thousands"),
        (["tea;cake", "tea,jam", "tea", "jam", "cake", "jam,cake"] * 2, "two different marks"),
        (["good", "bad", "NA"] * 2, "no 'label': row 2, 5"),
        (["YES", "NO", "NA"] * 2, "no 'label': row 2, 5"),
        (["EU", "NA", "#N/A"] * 2, "no 'label': row 2, 5"),
        (["tea|jam", "tea", "jam", "#N/A"] * 2, "no 'label': row 3, 7"),
    ],
)
def test_labels_that_would_be_misread_are_refused(cells, message):
    with pytest.raises(InputError, match=message):
        labels_of(cells)


@pytest.mark.parametrize("write", [tuple, set, lambda names: list(np.array(names))])
def test_pythons_collections_are_lists_of_labels(write):
    corpus = labels_of([str(write(names)) for names in (["jam", "tea"], ["tea"], [])])
    assert (corpus.classes, corpus.labels.tolist()) == (["jam", "tea"], [[1, 1], [0, 1], [0, 0]])


def test_words_that_look_like_gaps_or_lists_may_be_classes():
    for classes in ["APAC", "EU", "NA"], ["None", "some"], ["(A)", "(B)"]:
        assert labels_of(classes * 2).classes == classes


def test_exported_labels_with_commas_read_back():
    corpus = labels_of([json.dumps(names) for names in (["a, b", "c"], ["a, b"], [])])
    again = labels_of(corpus.named(corpus.labels).tolist())
    assert (again.classes, again.labels.tolist()) == (["a, b", "c"], corpus.labels.tolist())


def test_an_export_leaves_numbers_alone_and_quotes_other_separators(tmp_path):
    frame = pd.DataFrame({"a": ["-1,5", "-2e-07", "-1+2"], "b": ["x;=1", "y", "z"]})
    lines = write_csv(frame, tmp_path / "out.csv").read_text().splitlines()
    assert lines[1:] == ['"-1,5","x;=1"', '"-2e-07","y"', '"\'-1+2","z"']


def test_predict_keeps_the_reading_every_row_and_small_numbers(easyfirst, tmp_path):
    metres = np.random.default_rng(0).integers(2000, 90_000, 120)
    frame = pd.DataFrame({"far": [f"{each:,}".replace(",", ".") for each in metres], "wide": ["0,5", "2"] * 60})
    frame.assign(label=np.random.default_rng(1).normal(metres, 900) * 1e-13).to_csv(
        "a.csv", sep=";", decimal=",", index=False
    )
    said = easyfirst("train", "data=table", "data.path=a.csv", "seeds=[0]", "workers=0", "logger=none", "epochs=10")
    assert "Read as numbers such as 1.234,5: 'far'" in said

    (tmp_path / "new.csv").write_text("far;wide\n80.000;2\n;\n5.000;2\n")
    assert ".csv" in easyfirst("predict", "input=new.csv", "out=p.xlsx", fails=True)
    easyfirst("predict", "input=new.csv")
    written = pd.read_csv("predictions.csv")["prediction"]
    expected = load("store").predict([{"far": far, "wide": wide} for far, wide in [(8e4, 2), (None, None), (5e3, 2)]])
    np.testing.assert_allclose(written, expected, rtol=1e-6)
    assert written[0] > written[1] > written[2] and not (tmp_path / "p.xlsx").exists()
