"""Workbooks, JSON, Parquet, Arrow and data frames."""

import json
from datetime import UTC, date, datetime, time
from decimal import Decimal

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tables import column, define, refusal, rows, write

RECORDS = [{"id": 1, "name": "a", "n": 5}, {"id": 2, "name": None, "n": None}]


@pytest.fixture
def named(main):
    define(main, name="string", n="int")
    return main


def workbook(folder, edit=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, cells in sheets.items():
        sheet = book.create_sheet(name)
        for row in cells:
            sheet.append(row)
    if edit:
        edit(sheet)
    book.save(folder / "book.xlsx")
    return folder / "book.xlsx"


def test_a_sheet_as_people_lay_it_out(main, tmp_path):
    def edit(sheet):
        sheet.merge_cells("C4:C5")
        sheet["D4"].number_format = "00000"

    define(main, region="string", zip="string", day="date", price="decimal(5,2)", opens="string")
    cells = [
        ["Shops"],
        [],
        [None, "ID", "Region ", "Zip", "Day", "Price", "Opens"],
        [None, 1, "North", 1581, date(2026, 3, 4), 0.1 + 0.2, time(9, 30)],
        [None, "2", None, 75001, "25/12/2026", "2,5", None],
    ]
    main.load("T", workbook(tmp_path, edit, Shops=cells))
    assert [list(row.values()) for row in rows(main)] == [
        [1, "North", "01581", date(2026, 3, 4), Decimal("0.30"), "09:30:00"],
        [2, "North", "75001", date(2026, 12, 25), Decimal("2.50"), None],
    ]


def test_choosing_a_sheet(named, tmp_path):
    notes, old, new = [["Read me"]], [["id", "name"], [1, "old"]], [["id", "name"], [1, "new"]]
    named.load("T", workbook(tmp_path, Notes=notes, Data=old))
    assert column(named, "name") == ["old"]
    path = workbook(tmp_path, Old=old, New=new)
    assert "sheet=" in refusal(named, path)
    assert "did you mean 'New'" in refusal(named, path, sheet="Neww")
    for sheet, expected in [("New", "new"), (1, "old")]:
        named.load("T", path, sheet=sheet)
        assert column(named, "name") == [expected]


@pytest.mark.parametrize(
    ("cell", "said"),
    [("#DIV/0!", "found #DIV/0!"), ("=1+1", "no saved result"), (4111111111111111, "15"), (1.5, "expected int")],
)
def test_cells_that_hold_no_sure_value(named, tmp_path, cell, said):
    message = refusal(named, workbook(tmp_path, Data=[["id", "n"], [1, 1], [2, cell]]))
    assert "sheet Data, row 3, column n" in message and said in message


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", json.dumps(RECORDS, indent=2)),
        ("a.json", json.dumps({"count": 2, "data": RECORDS})),
        ("a.json", json.dumps(RECORDS).encode("utf-16")),
        ("a.json", '[{"id": 2}, {"N": "5", "name": "a", "id": 1.0}]'),
        ("a.jsonl", "\r\n\r\n".join(map(json.dumps, RECORDS))),
        ("no-extension", "\n".join(map(json.dumps, RECORDS))),
    ],
)
def test_json_forms(named, tmp_path, name, text):
    named.load("T", write(tmp_path, text, name))
    assert rows(named) == RECORDS


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[{"id": 1},\n{"id": 2, "n": "x"}]', "line 2, column n: expected int"),
        ('[{"id": 1},\n{"id": 2', "line 2: this is not JSON"),
        ('[{"id": 1},\n{"id": 2}', "expected `,` or `]`"),
        ('[{"id": 1}] [{"id": 2}]', "more text"),
        ('[{"id": 1, "n": 1, "n": 2}]', "'n' twice"),
        ("[[1, 2]]", "an object for each row"),
        ('[{"id": 1, "name": "é"}]'.encode("cp1252"), "encoding="),
        ("", "empty"),
    ],
)
def test_bad_json(named, tmp_path, text, said):
    assert said in refusal(named, write(tmp_path, text, "a.json"))


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow", "a.xlsx"])
def test_a_cut_file_is_refused(named, tmp_path, name):
    named.load("T", pa.Table.from_pylist(RECORDS))
    named.export("T", tmp_path / name)
    assert "cannot be read as" in refusal(named, write(tmp_path, (tmp_path / name).read_bytes()[:-30], name))


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"ID": [1, 2], "Name": ["a", None], "n": [5, None]}, index=[7, 3]),
        pd.DataFrame(RECORDS).astype({"name": "category"}).set_index("id"),
        pl.DataFrame(RECORDS),
    ],
    ids=["pandas", "pandas with an index", "polars"],
)
def test_frames(named, frame):
    named.load("T", frame)
    assert rows(named) == RECORDS


def test_a_stream_of_batches(named):
    named.load("T", pa.Table.from_pylist(RECORDS).to_reader(max_chunksize=1))
    assert rows(named) == RECORDS


def test_a_compressed_arrow_stream_file(named, tmp_path):
    table = pa.Table.from_pylist(RECORDS)
    with pa.ipc.new_stream(tmp_path / "a.bin", table.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as out:
        out.write(table)
    named.load("T", tmp_path / "a.bin")
    assert rows(named) == RECORDS


def test_an_old_style_parquet_timestamp_in_the_far_future(main, tmp_path):
    define(main, until="timestamp")
    table = pa.table({"id": [1], "until": [datetime(9999, 12, 31)]})
    pq.write_table(table, tmp_path / "a.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    main.load("T", tmp_path / "a.parquet")
    assert column(main, "until") == [datetime(9999, 12, 31, tzinfo=UTC)]


def test_an_unsupported_type_is_named(named, onto, tmp_path):
    pq.write_table(pa.table({"id": [1], "n": pa.array([5], pa.duration("s"))}), tmp_path / "a.parquet")
    for message in (refusal(named, tmp_path / "a.parquet"), onto("schema", "infer", "a.parquet", status=1).stderr):
        assert "column n" in message and "Duration" in message and "not supported" in message


def test_one_json_row_is_not_taken_for_the_list_that_it_holds(main, tmp_path):
    define(main, name="string")
    main.load("T", write(tmp_path, '{"id": 7, "name": "a", "items": [{"id": 1}]}', "t.json"), ignore_unknown=True)
    assert rows(main) == [{"id": 7, "name": "a"}]


def test_a_sheets_format_with_dashes_keeps_its_zeros(main, tmp_path):
    define(main, code="string")
    book = openpyxl.Workbook()
    book.active.append(["id", "code"])
    book.active.append([1, 15810042])
    book.active["B2"].number_format = r"00000\-0000"
    book.save(tmp_path / "t.xlsx")
    main.load("T", tmp_path / "t.xlsx")
    assert main.get("T", 1)["code"] == "015810042"
