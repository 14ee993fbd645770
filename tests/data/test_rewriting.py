import gzip

import openpyxl
import pandas as pd
import pytest

from easyfirst.data.readers.tables import read_table
from easyfirst.data.rewriting import can_rewrite, rewrite

CASES = {
    "plain.csv": 'label,text\ncat,"two\nlines"\n{},=1+1\n\ndog,\'=2\n',
    "excel.csv": '\ufeffsep=;\r\ntext;;label\r\n"a;b";;cat\r\n;;\r\n007;;{}\r\nc;;dog',
    "twin.csv": "other,label\ncat,cat\ncat,{}\ndog,dog\n",
    "stray.tsv": 'text\tlabel\n"a" b\tcat\n"c\t{}\nd\tdog\n',
    "rows.jsonl": '{{"label":"cat"}}\n\n{{"text": "é", "label": "{}", "n": [1]}}\n{{"label":"dog"}}\n',
    "quoted.csv": '"zip","say ""x""","label"\n"007","""","cat"\n"007","a ""b"", c","{}"\n"1.10",x,"dog"\n',
    "exact.jsonl": '{{"label":"cat"}}\n{{"a":{{"label":"cat"}},"sum":1.10, "label" : "{}" }}\n{{"label":"dog"}}',
    "packed.csv.gz": "text,label\na,cat\nb,{}\nc,dog\n",
}


@pytest.mark.parametrize("name", CASES)
def test_only_the_label_changes(name, tmp_path):
    pack, unpack = (gzip.compress, gzip.decompress) if name.endswith(".gz") else (bytes, bytes)
    source, copy = tmp_path / name, tmp_path / f"new_{name}"
    source.write_bytes(pack(CASES[name].format("cat").encode()))
    table = read_table(source)
    assert can_rewrite(table, copy) and not can_rewrite(table, tmp_path / "new.parquet")
    rewrite(table, "label", {1: 2}, {"encoding": "utf-8-sig"}, copy)
    assert unpack(copy.read_bytes()) == CASES[name].format("dog").encode()


def test_parquet_keeps_its_types(tmp_path):
    frame = pd.DataFrame({"label": pd.Categorical(["cat", "cat", "dog"]), "day": pd.date_range("2020", periods=3)})
    frame.to_parquet(tmp_path / "rows.parquet")
    rewrite(read_table(tmp_path / "rows.parquet"), "label", {1: 2}, {}, tmp_path / "new.parquet")
    frame.loc[1, "label"] = "dog"
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "new.parquet"), frame)


def test_a_workbook_keeps_its_cells_and_sheets(tmp_path):
    book = openpyxl.Workbook()
    rows = [
        (None, "text", "label"),
        (None, "-5 deg", "cat"),
        (None, None, None),
        (None, "007", "cat"),
        (None, 3, "=dog"),
    ]
    for row in rows:
        book.active.append(row)
    book.active["C5"].data_type = "s"
    book.create_sheet("notes")["A1"] = "kept"
    book.save(tmp_path / "rows.xlsx")
    rewrite(read_table(tmp_path / "rows.xlsx"), "label", {1: 2}, {}, tmp_path / "new.xlsx")
    copy = openpyxl.load_workbook(tmp_path / "new.xlsx", data_only=True)
    assert list(copy.active.values) == [*rows[:3], (None, "007", "=dog"), rows[4]]
    assert copy["notes"]["A1"].value == "kept"
