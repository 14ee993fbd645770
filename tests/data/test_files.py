"""Files and folders as they are published: formats, dialects, stray rows, and which file gives which split."""

import bz2
import json
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from easyfirst.data.exports import write_csv
from easyfirst.data.features import table
from easyfirst.data.images import images
from easyfirst.data.readers.sources import read_splits
from easyfirst.data.readers.tables import read_table
from easyfirst.data.rows import read_rows
from easyfirst.data.texts import texts
from easyfirst.messages import InputError

BIRDS = pd.DataFrame({"text": [f"bird {row}" for row in range(30)], "label": ["owl", "wren", "wren"] * 10})


@pytest.fixture
def save(tmp_path):
    """Saves a frame, a sheet's rows or a text, and returns the file."""

    def saved(name, content):
        file = tmp_path / "source" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            file.write_text(content, "utf-8")
        elif isinstance(content, list):
            book = openpyxl.Workbook()
            for row in content:
                book.active.append(row)
            book.save(file)
        elif file.suffix == ".xlsx":
            content.to_excel(file, index=False)
        elif file.suffix == ".jsonl":
            content.to_json(file, orient="records", lines=True)
        else:
            content.to_csv(file, index=False)
        return file

    return saved


@pytest.fixture
def sizes(tmp_path, save):
    """How many rows each split has, in a folder of these files."""

    def count(files, **options):
        for name, content in files.items():
            save(name, content)
        return {split: len(rows) for split, rows in read_splits(str(tmp_path / "source"), tmp_path, **options).items()}

    return count


@pytest.mark.parametrize("name", ["a.xlsx", "a.jsonl"])
def test_a_number_that_the_format_declares_is_never_ambiguous(tmp_path, save, name):
    frame = pd.DataFrame({"mass": [1.234, 950, None, 2.125] * 5, "code": ["007", "NA", "7", "x"] * 5})
    file = save(name, frame.assign(label=["a"] * 10 + ["b"] * 10))
    assert read_table(file)["code"].to_pylist() == frame["code"].tolist()
    np.testing.assert_equal(table(str(file), tmp_path).cells_of(np.arange(20))["mass"].to_numpy(), frame["mass"].values)


def test_a_sheet_may_start_anywhere_and_hold_dates(save):
    day = datetime(2020, 4, 3)
    rows = [[], [None, "when", 2024, "ok"], [None, day, 5, True], [], [None, None, "n/a"]]
    expected = {"when": [day, None], "2024": ["5", "n/a"], "ok": ["true", None]}
    assert read_table(save("a.xlsx", rows)).to_pydict() == expected
    assert read_table(save("b.xlsx", [[1, "x"], [2, "y"]]), names=["n", "s"])["n"].to_pylist() == [1, 2]


def test_the_sheets_that_are_not_read_are_named(tmp_path, capsys):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        for sheet, rows in ("old", BIRDS[:3]), ("seen", BIRDS), ("heard", BIRDS[:5]):
            rows.to_excel(book, sheet_name=sheet, index=False)
        book.sheets["old"].sheet_state, book.book.active = "hidden", 1
    assert read_table(tmp_path / "a.xlsx").to_pydict() == BIRDS.to_dict("list")
    assert "'seen' of a.xlsx, and not 'heard'" in capsys.readouterr().out


def test_json_objects_may_span_lines_and_be_compressed(tmp_path):
    text = "\n".join(json.dumps(row, indent=1) for row in BIRDS.to_dict("records"))
    (tmp_path / "a.jsonl.bz2").write_bytes(bz2.compress(text.encode()))
    assert read_table(tmp_path / "a.jsonl.bz2").to_pydict() == BIRDS.to_dict("list")


def test_a_row_without_the_key_has_no_labels_but_null_is_missing(tmp_path, save):
    rows = [{"text": "a", "label": ["x"]}, {"text": "b"}, {"text": "c", "label": ["x", "y"]}]
    assert texts(str(save("a.json", json.dumps(rows))), tmp_path).labels.tolist() == [[1, 0], [0, 0], [1, 1]]
    with pytest.raises(InputError, match="have no 'label': row 3"):
        texts(str(save("a.json", json.dumps([*rows, {"text": "d", "label": None}]))), tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.arff", "@relation birds\n@attribute n numeric\n@data\n1\n", {}, "ARFF is not read"),
        ("a.xlsx", "text,label\n", {}, r"a\.xlsx as an Excel workbook"),
        ("a.xlsx", [], {}, "is empty"),
        ("a.jsonl", '{"a": 1}\n\n[3]\n', {}, "line 3 "),
        ("a.jsonl", '{"a": 1}\n{"a": 2,}\n', {}, "line 2 "),
        ("a.csv", "|wave two\n1,owl\n2,wren\n", {"names": ["n", "label"]}, "line 1 has 1 cell, but line 2 has 2"),
        ("a.csv", 'text,label\n"Hoo," it said,owl\n', {}, r"line 2 .*data\.quotes=false"),
        ("a.tsv", 'text\tlabel\n"two\nlines"\towl\n"cut sho', {}, "quotation mark"),
    ],
)
def test_a_file_that_cannot_be_read_gets_its_cause(save, name, content, options, message):
    with pytest.raises(InputError, match=message):
        read_table(save(name, content), **options)


@pytest.mark.parametrize("first_line", ["sep=;", '"sep=;"', "\ufeffSEP=;"])
def test_a_first_line_may_name_the_separator(save, first_line):
    assert read_table(save("a.csv", f"{first_line}\na\tb;c\n1\t2;3\n")).to_pydict() == {"a\tb": ["1\t2"], "c": ["3"]}


def test_our_own_export_reads_back_as_it_was(tmp_path):
    frame = pd.DataFrame({"+note": ["=1+1", "-ish", "'tis", "'@home"], "label": ["+ve", "-ve"] * 2})
    assert read_table(write_csv(frame, tmp_path / "a.csv")).to_pydict() == frame.to_dict("list")


def test_quotation_marks_in_plain_tsv_are_text(save):
    said = ['"Hoo," it said.', '"Tweet"', 'a 5" nest']
    file = save("a.tsv", "text\tlabel\n" + "".join(f"{text}\t1\n" for text in said))
    assert read_table(file)["text"].to_pylist() == said


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize("order", [["text", "label"], ["label", "text"]])
@pytest.mark.parametrize("labels", [["owl", "wren"], [0.5, -3.25]])
def test_a_cell_of_many_lines_is_read_unless_they_are_rows_of_the_table(save, separator, order, labels):
    frame = pd.DataFrame({"text": [f"call {row}" for row in range(60)], "label": labels * 30})[order]
    song = frame.copy()
    song.loc[3, "text"] = "\n".join([f"hoo{separator} hoo"] * 22 + ["hush"])
    assert read_table(save("a.csv", song.to_csv(sep=separator, index=False)))["text"].to_pylist() == list(song["text"])

    stray = frame.to_csv(sep=separator, index=False).replace("call 10", '"call 10').replace("call 40", 'call 40"')
    with pytest.raises(InputError, match="swallows the next 30 rows"):
        read_table(save("a.csv", stray))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", ",\na,b\n1,x\n,\n\n2,y\n"),
        ("a.jsonl", '{"a": 1, "b": "x"}\n{"a": null, "b": null}\n\n{"a": 2, "b": "y"}\n'),
        ("a.xlsx", [[], ["a", "b"], [1, "x"], [], [2, "y"]]),
    ],
)
def test_a_row_of_gaps_is_kept_for_predicting(save, name, content):
    file = save(name, content)
    assert [cell or "" for cell in read_table(file, blank_lines=True)["b"].to_pylist()] == ["x", "", "y"]
    assert read_table(file)["b"].to_pylist() == ["x", "y"]


SALES = np.random.default_rng(0).uniform(100, 900, 30).round(2)


@pytest.mark.parametrize(
    ("name", "labels", "place"),
    [
        ("Summe", [*SALES, round(SALES.sum())], -1),
        ("", [f"${value:,.2f}" for value in (*SALES, SALES.sum())], -1),
        ("All shops", [SALES.sum(), *SALES], 0),
        ("gesamt", [*[0, 1] * 15, 15], -1),
        ("Average:", [*SALES, SALES.mean()], -1),
        ("** Sub-total **", [*SALES, SALES[-5:].sum()], -1),
    ],
)
def test_a_row_of_totals_is_refused_whatever_it_is_called(name, labels, place):
    shops = [f"shop {row}" for row in range(31)]
    shops[place] = name
    with pytest.raises(InputError, match=f"{'last' if place else 'first'} row .* totals"):
        read_rows({"train": pa.table({"shop": shops, "label": labels})})


@pytest.mark.parametrize(
    "columns",
    [{"cover": ["total", "part", "total"] * 10, "label": SALES}, {"n": [*range(30)], "label": [1, *[0, 0] * 14, 1]}],
)
def test_rows_that_only_resemble_totals_are_kept(columns):
    assert len(read_rows({"train": pa.table(columns)}).table) == 30


def test_ucis_data_and_test_files_are_splits(tmp_path, save):
    save("birds.names", "| Owls and wrens\n")
    save("birds.data", "big, owl\nsmall, wren\nlarge, owl\ntiny, wren\n")
    folder = save("birds.test", "|1x3 check\nhuge, owl.\nwee, wren.\n").parent
    corpus = texts(str(folder), tmp_path, columns=["text", "label"])
    assert corpus.classes == ["owl", "wren"] and corpus.labels.tolist() == [0, 1] * 3
    assert corpus.column("split").tolist() == [0, 0, 0, 0, 2, 2]


A, B, C = BIRDS[:15], BIRDS[15:24], BIRDS[24:]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"train.csv": A, "dev.csv": B, "raw/x-train.csv": C, "raw/x-test.xlsx": C}, {"train": 15, "validation": 9}),
        ({"x_training.jsonl": A, "x_eval.jsonl": B}, {"train": 15, "test": 9}),
        ({"train.csv": A, "eval.csv": B, "test.csv": C}, {"train": 15, "validation": 9, "test": 6}),
        ({"train.csv": A, "eval_results.csv": B}, {"train": 15}),
        ({"fold0.jsonl": A, "fold1.jsonl": B, "fold2.jsonl": C}, {"train": 30}),
        ({"train.csv": A, "train.xlsx": BIRDS, "test.xlsx": C, "~$test.xlsx": "lock"}, {"train": 15, "test": 6}),
        ({"birds.csv": A, "codebook.xlsx": B, "birds.data": "1,2\n"}, {"train": 15}),
        ({"birds.xlsx": A, "README.txt": "Of birds"}, {"train": 15}),
        ({"part1.jsonl": A.assign(age=3), "part2.jsonl": B.assign(age="?")}, {"train": 24}),
    ],
)
def test_each_split_of_a_folder_is_found(sizes, files, expected):
    assert sizes(files) == expected


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"birds_v1.csv": A, "birds_v2.csv": B}, "versions"),
        ({"fold0.csv": BIRDS[:20], "fold1.csv": BIRDS[10:]}, "repeats 10 rows"),
        ({"fold0.csv": A.assign(part="train"), "fold1.csv": A.assign(part="test")}, "repeats 15 rows"),
        ({"owls.csv": A, "wrens.csv": B}, "Cannot find the training rows"),
        ({"birds_test.data": "1,2\n"}, "Cannot find the training rows"),
        ({"birds.csv": A, "test.csv": B}, "Cannot find the training rows"),
    ],
)
def test_a_folder_whose_files_may_overlap_is_refused(sizes, files, message):
    with pytest.raises(InputError, match=message):
        sizes(files)


def test_the_only_column_of_pictures_needs_no_name(tmp_path, pictures):
    files = sorted(pictures.glob("*/0[0-2].png"))
    frame = pd.DataFrame({"shot": [str(file) for file in files], "label": [file.parent.name for file in files]})
    frame.to_csv(tmp_path / "paths.csv", index=False)
    frame.assign(img=[{"bytes": file.read_bytes()} for file in files]).to_parquet(tmp_path / "bytes.parquet")
    expected = np.array(images(str(tmp_path / "paths.csv"), tmp_path, image_column="shot").images)
    for name in "paths.csv", "bytes.parquet":
        np.testing.assert_array_equal(images(str(tmp_path / name), tmp_path).images, expected)

    frame.assign(mask=frame["shot"]).to_csv(tmp_path / "two.csv", index=False)
    with pytest.raises(InputError, match=r"'shot', 'label', 'mask'.*data\.image_column"):
        images(str(tmp_path / "two.csv"), tmp_path)
