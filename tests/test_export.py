"""Export, then import, changes nothing; and other programs read the same values."""

import csv
import json
import os
import random
import struct
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import openpyxl
import pytest

import ontoworld as ow
from tables import define, rows, write

pytestmark = pytest.mark.filterwarnings("ignore:.*a spreadsheet would run:UserWarning")

FILES = ["t.csv", "t.tsv", "t.csv.gz", "t.json", "t.jsonl", "t.jsonl.gz", "t.parquet", "t.arrow", "t.xlsx"]
TEXTS = [
    "",
    " ",
    " x ",
    "=1+1",
    "'=x",
    "-",
    "NULL",
    "007",
    'a,"b"\t;',
    "two\r\nlines\r",
    "\x00\x1b",
    "_x0041_",
    "客户😀",
    "#N/A",
]
AWKWARD = {
    "string": TEXTS,
    "int": [0, -1, 2**53 + 1, 10**15 - 1, 10**15, 2**63 - 1, -(2**63)],
    "float": [float("nan"), float("inf"), float("-inf"), 0.1 + 0.2, 1.234, 5e-324, 1.7976931348623157e308, 1e21],
    "decimal(38,10)": [Decimal("9" * 28 + "." + "9" * 10), Decimal("-0.0000000001"), Decimal("1.234")],
    "decimal(6,3)": [Decimal("1.234"), Decimal("999.000")],
    "bool": [True, False],
    "date": [
        date(1, 1, 1),
        date(1899, 12, 31),
        date(1900, 2, 28),
        date(1900, 3, 1),
        date(2026, 3, 4),
        date(9999, 12, 31),
    ],
    "timestamp": [
        datetime(1, 1, 1, tzinfo=UTC),
        datetime(1969, 12, 31, 23, 59, 59, 1, tzinfo=UTC),
        datetime(2026, 3, 4, tzinfo=UTC),
        datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC),
    ],
    "bytes": [b"", b"\x00\xff", b"text"],
    "json": [{"b": [1, None, 2**70], "a": "é"}, "", "text", "5", 5, 1.5, True, [], {}],
    "list<string>": [[], [None], TEXTS],
    "list<list<int>>": [[[], None, [2**63 - 1]]],
    "list<timestamp>": [[datetime(2026, 3, 4, 5, tzinfo=UTC)]],
    "list<json>": [[{"a": 1}, "text"]],
    "map<float>": [{}, {"": None, "b": float("nan"), "a": 0.1}],
    "map<decimal(5,2)>": [{"k": Decimal("1.10")}],
}


def assert_round_trip(world, path, **options):
    main = world.branch("main")
    main.export("T", path, **options)
    copy = world.create_branch("copy", source="main")
    copy.sql("DELETE FROM T")
    copy.load("T", path, **options)
    assert world.diff("main", "copy").to_arrow().to_pylist() == []


@pytest.fixture
def awkward(main):
    define(main, **{f"p{number}": kind for number, kind in enumerate(AWKWARD)})
    with main.transaction() as tx:
        for row in range(len(TEXTS) + 1):
            cells = {f"p{number}": values[row] for number, values in enumerate(AWKWARD.values()) if row < len(values)}
            tx.upsert("T", {"id": row, **cells})
    return main


@pytest.mark.parametrize("name", FILES)
def test_every_type_survives_every_format(world, awkward, tmp_path, name):
    assert_round_trip(world, tmp_path / name)


@pytest.mark.parametrize("options", [{"null": "NULL"}, {"escape_formulas": True}, {"delimiter": "|"}], ids=str)
@pytest.mark.folder_only("the caller writes the file")
def test_csv_options_survive(world, awkward, tmp_path, options):
    assert_round_trip(world, tmp_path / "t.csv", **options)


@pytest.mark.parametrize("name", ["t.csv", "t.json", "t.xlsx"])
@pytest.mark.folder_only("the caller writes the file")
def test_random_numbers_and_times_survive(world, main, tmp_path, name):
    chance = random.Random(1)
    define(main, x="float", d="decimal(15,4)", at="timestamp")
    with main.transaction() as tx:
        for row in range(300):
            at = datetime(1850, 1, 1, tzinfo=UTC) + timedelta(seconds=chance.randrange(8000 * 365 * 86400))
            d = Decimal(chance.randrange(-(10**15) + 1, 10**15)).scaleb(-4)
            tx.upsert("T", {"id": row, "x": struct.unpack("d", chance.randbytes(8))[0], "d": d, "at": at})
    assert_round_trip(world, tmp_path / name)


@pytest.mark.parametrize("name", FILES)
def test_an_empty_type_survives(main, tmp_path, name):
    define(main, name="string")
    assert main.export("T", tmp_path / name) == 0
    assert main.load("T", tmp_path / name).commit is None


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "t.xlsx"])
def test_a_lone_text_key_survives(world, main, tmp_path, name):
    define(main, id="string")
    with main.transaction() as tx:
        for text in [*TEXTS, "id", "a;b", "Total"]:
            tx.upsert("T", {"id": text})
    assert_round_trip(world, tmp_path / name)


def test_text_is_never_a_formula(main, tmp_path):
    define(main, note="string", n="int", day="date")
    with main.transaction() as tx:
        tx.upsert("T", {"id": 1, "note": "=1+1", "n": -5, "day": date(2026, 3, 4)})
    main.export("T", tmp_path / "t.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "t.xlsx").active[2]
    assert [(cell.value, cell.data_type) for cell in cells] == [
        (1, "n"),
        ("=1+1", "s"),
        (-5, "n"),
        (datetime(2026, 3, 4), "d"),
    ]
    main.export("T", tmp_path / "t.csv", escape_formulas=True)
    assert (tmp_path / "t.csv").read_text().splitlines()[1] == "1,'=1+1,-5,2026-03-04"


def test_the_command_says_what_a_format_cannot_carry(main, onto, tmp_path):
    define(main, note="string", extra="json")
    main.load("T", write(tmp_path, "id,note,extra\n1,=1+1,null\n"))
    assert "note has text that begins with =" in onto("export", "T", "t.csv").stderr
    assert onto("export", "T", "t.csv", "--escape-formulas").stderr == ""
    assert "extra holds the document null" in onto("export", "T", "t.json").stderr


def test_other_readers_see_the_same_text(awkward, tmp_path):
    awkward.export("T", tmp_path / "t.csv")
    awkward.export("T", tmp_path / "t.json")
    with (tmp_path / "t.csv").open(newline="") as file:
        assert [row["p0"] for row in csv.DictReader(file)] == [*TEXTS, ""]
    strictly = json.loads((tmp_path / "t.json").read_text(), parse_constant=pytest.fail)
    assert [row["p0"] for row in strictly] == [*TEXTS, None]


def test_a_failed_export_leaves_the_old_file(main, tmp_path):
    define(main, note="string")
    with main.transaction() as tx:
        tx.upsert("T", {"id": 1, "note": "x" * 40_000})
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "t.xlsx").write_text("old")
    with pytest.raises(ow.OntoError, match=r"row 2, column note: .*32,767"):
        main.export("T", tmp_path / "out" / "t.xlsx")
    assert os.listdir(tmp_path / "out") == ["t.xlsx"] and (tmp_path / "out" / "t.xlsx").read_text() == "old"


def test_through_a_pipe(world, main, onto):
    define(main, note="string")
    dev = world.create_branch("dev", source="main")
    main.sql("INSERT INTO T VALUES (1, 'é')")
    onto("import", "T", "-", "--branch", "dev", input=onto("export", "T", "-", "--format", "jsonl").stdout)
    assert rows(dev) == [{"id": 1, "note": "é"}]


def test_a_named_pipe_gets_the_format_of_its_name(main, tmp_path):
    define(main, note="string")
    main.sql("INSERT INTO T VALUES (1, 'a')")
    os.mkfifo(pipe := tmp_path / "t.jsonl")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as received:
        main.export("T", pipe)
        assert json.loads(received.read()) == {"id": 1, "note": "a"}
