"""Bad rows: reported by place, or set aside; and the limits."""

import csv
import gzip
import json
import zipfile

import openpyxl
import pyarrow as pa
import pytest

from tables import column, define, refusal, rows, write

MIXED = "id,age,level\n1,30,low\n2,old,low\n3,200,high\n4,40,medium\n,5,low\n6,60,high\n7,1\n"


@pytest.fixture
def people(main):
    define(main, age={"type": "int", "max": 150}, level={"type": "string", "one_of": ["low", "high"]})
    return main


def read_csv(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_each_fault_has_its_line_column_and_value(people, tmp_path):
    message = refusal(people, write(tmp_path, MIXED))
    assert "data.csv: 5 rows cannot be loaded" in message
    assert "line 3, column age: expected int, found 'old'" in message
    assert "line 4, column age: age must be at most 150, found 200" in message
    assert "line 5, column level: level must be one of low, high, found 'medium'" in message
    assert "line 6, column id: id is required" in message


def test_the_first_few_are_shown_and_all_are_counted(people, tmp_path):
    message = refusal(people, write(tmp_path, "id,age\n" + "".join(f"{number},x\n" for number in range(500))))
    assert "500 rows" in message and "and 495 more" in message and message.count("found 'x'") == 5


def test_rejected_rows_can_be_corrected_and_imported(people, tmp_path):
    rejects = tmp_path / "bad.csv"
    result = people.load("T", write(tmp_path, MIXED), rejects=rejects)
    assert (result.rows, result.rejected, column(people, "id")) == (2, 5, [1, 6])
    saved = read_csv(rejects)
    assert [(row["_rejected_line"], row["age"]) for row in saved] == [
        ("3", "old"),
        ("4", "200"),
        ("5", "40"),
        ("6", "5"),
        ("8", "1"),
    ]
    assert "at most 150" in saved[1]["_rejected_because"]

    rejects.write_text(rejects.read_text().replace("2,old", "2,20"))
    people.load("T", rejects, rejects=tmp_path / "again.csv")
    assert column(people, "id") == [1, 2, 6, 7]
    assert [row["id"] for row in read_csv(tmp_path / "again.csv")] == ["3", "4", ""]


def test_rejects_do_not_turn_thousands_into_a_fraction(main, tmp_path):
    define(main, n="int", price="float")
    rejects = tmp_path / "bad.csv"
    main.load("T", write(tmp_path, "id;n;price\n1;1;2,5\n2;x;1.250\n"), rejects=rejects)
    rejects.write_text(rejects.read_text().replace(";x;", ";2;"))
    assert "decimal_mark=" in refusal(main, rejects)


@pytest.mark.parametrize("address", ["postgres://me:hunter2@db/x", "me:hunter2@db/x", "host=db password=hunter2"])
def test_an_address_given_for_a_file_is_not_repeated(people, address):
    message = refusal(people, address)
    assert "address" in message and "hunter2" not in message


def test_a_dangling_reference_is_rejected(main, tmp_path):
    parent = {"type": "int", "references": "P"}
    main.apply_schema({"entity": {"P": {"properties": {"id": "int"}}, "T": {"properties": {"id": "int", "p": parent}}}})
    main.load("P", pa.table({"id": [1]}))
    main.load("T", write(tmp_path, "id,p\n1,1\n2,9\n3,\n"), rejects=tmp_path / "bad.csv")
    assert column(main, "id") == [1, 3]
    assert [row["id"] for row in read_csv(tmp_path / "bad.csv")] == ["2"]


def test_rejects_from_an_arrow_table(people, tmp_path):
    table = pa.table({"id": range(200), "age": [1.5 if number % 50 == 7 else 1.0 for number in range(200)]})
    assert "row 8, column age" in refusal(people, table)
    people.load("T", table, rejects=tmp_path / "bad.jsonl")
    assert people.count("T") == 196
    assert [json.loads(line)["_rejected_line"] for line in (tmp_path / "bad.jsonl").open()] == [8, 58, 108, 158]


def test_rejects_never_destroy_data(people, tmp_path):
    path = write(tmp_path, MIXED)
    assert "replace" in refusal(people, path, mode="replace", rejects=tmp_path / "bad.csv")
    assert "overwrite" in refusal(people, path, rejects=path)
    assert path.read_text() == MIXED


def test_a_dry_run_shows_the_diff_and_lands_nothing(people, onto, tmp_path):
    shown = onto("import", "T", write(tmp_path, "id,age\n1,37\n"), "--dry-run")
    assert "37" in shown.stdout and rows(people) == []


@pytest.mark.folder_only("the caller parses the file")
def test_a_row_past_the_limit(people, tmp_path):
    field = b"x" * (65 << 20)
    assert "64 MiB" in refusal(people, write(tmp_path, gzip.compress(b"id,level\n1," + field, 1), "long.csv.gz"))


def test_too_many_columns(people, tmp_path):
    names = [f"c{number}" for number in range(10_001)]
    assert "limit of 10000" in refusal(people, write(tmp_path, ",".join(names)))
    assert "limit of 10000" in refusal(people, write(tmp_path, json.dumps([dict.fromkeys(names)]), "wide.json"))


def test_nesting_past_the_limit(main, tmp_path):
    define(main, v="json")
    assert "100 deep" in refusal(main, write(tmp_path, '{"id": 1, "v": ' + "[" * 5000 + "]" * 5000 + "}", "deep.jsonl"))


def test_a_workbook_that_claims_to_unzip_past_the_limit(people, tmp_path):
    path = tmp_path / "huge.xlsx"
    openpyxl.Workbook().save(path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("xl/padding.xml", "x")
        archive.getinfo("xl/padding.xml").file_size = 3 << 30
    assert "limit of 2 GiB" in refusal(people, path)
