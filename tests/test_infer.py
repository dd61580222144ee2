"""Proposing types, keys and references."""

import csv
import sqlite3
import tomllib
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pytest

import ontoworld as ow
from tables import write

pytestmark = pytest.mark.filterwarnings("ignore:.*(is a string|has no key):UserWarning")


def kinds(entity):
    return {name: found if isinstance(found, str) else found["type"] for name, found in entity["properties"].items()}


def key(entity):
    found = entity.get("key", "id")
    return [found] if isinstance(found, str) else found


def references(schema):
    return {
        f"{type}.{name}": found["references"]
        for type, entity in schema["entity"].items()
        for name, found in entity["properties"].items()
        if isinstance(found, dict) and "references" in found
    }


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["1", "", "-2"], "int"),
        (["1", "2.5", "1e-3"], "float"),
        (["0.30000000000000004", "NaN"], "float"),
        (["1.234,5", "7"], "float"),
        (["12345678901234567.89"], "decimal(38,2)"),
        (["1", "007"], "string"),
        (["01012026"], "string"),
        (["+4930123"], "string"),
        (["555 123 456"], "string"),
        (["192.168.100.200"], "string"),
        (["1.5", "(20.25)", "3.5-"], "float"),
        (["(30)"], "string"),
        (["12E3"], "string"),
        ([str(2**64)], "string"),
        (["1.5", "2,5"], "string"),
        (["1", "NA"], "string"),
        (["NO"], "string"),
        (["yes", "no"], "bool"),
        (["TRUE"], "bool"),
        (["2026-03-04", "25/12/2026"], "date"),
        (["2026-03-04", "2026-03-04 10:00:00"], "timestamp"),
        ([""], "string"),
    ],
)
@pytest.mark.folder_only("the caller parses files before any store sees them")
def test_types(main, tmp_path, values, kind):
    path = write(tmp_path, "id\tv\n" + "".join(f"{row}\t{value}\n" for row, value in enumerate(values)), "t.tsv")
    assert kinds(ow.infer_schema(path)["entity"]["t"])["v"] == kind
    assert main.load_inferred(path).rows == len(values)


@pytest.mark.parametrize(
    "text",
    [
        "id;name;price\n1;Lee, Bo;1,5\n2;Cy;2,25\n",
        "Price list\n\nid,name,price\n1,a,1.5\n2,b,\n3,c,2\n",
        "Made by,me\n\nid,name,price\n1,a,1.5\n2,b,2\n",
        "id|name|price\n1|a, b; c|1.5\n2|d|2\n",
        "id,name,price\n1,,1.5\n2,b,\n",
    ],
)
def test_the_header_is_found_without_a_schema(tmp_path, text):
    assert kinds(ow.infer_schema(write(tmp_path, text))["entity"]["data"]) == {
        "id": "int",
        "name": "string",
        "price": "float",
    }


def test_a_header_with_an_unnamed_column_is_not_taken_for_a_title(tmp_path):
    path = write(tmp_path, ",id,name\n0,7,a\n1,8,b\n")
    assert list(kinds(ow.infer_schema(path)["entity"]["data"])) == ["column_1", "id", "name"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("1,Ann,3.5\n2,Bo,4\n", "line 1: expected a header, found the value '1'"),
        ("2026-03-04,5\n2026-03-05,6\n", "line 1: expected a header"),
        ("id,length\n,m\n1,2.5\n2,3\n", "line 2: the row has only words"),
        ("Report:,Sales\nDate:,2026-03-04\n\nid,name\n1,a\n2,b\n3,c\n", "if it is the header, give header_row=4"),
    ],
)
def test_a_doubtful_header_must_be_named(tmp_path, text, said):
    path = write(tmp_path, text)
    with pytest.raises(ow.ValidationError) as caught:
        ow.infer_schema(path)
    assert said in f"{caught.value} {caught.value.hint}"
    assert text.split(",")[0] in kinds(ow.infer_schema(path, header_row=1)["entity"]["data"])


def test_notes_say_what_to_check(onto, tmp_path):
    text = 'id,n,price,day,mixed,zip,2026\n1,five,$3.50,3/4/26,1.5,007,1\n2,6,$4,4/4/26,"2,5",123,2\n3,7,,,,456,3\n'
    order = write(tmp_path, '{"customer": "Ann", "items": [{"id": 1}]}', "order.json")
    notes = onto("schema", "infer", write(tmp_path, text), order).stderr
    assert "data.n is a string, though most of it is int: line 2 has 'five'" in notes
    assert "data.price is a string, which keeps '$3.50' as written" in notes
    assert "data.day is a string, since '3/4/26' has no century" in notes
    assert "data.mixed is a string, since its numbers" in notes
    assert "line 1 is taken as the header, though it holds '2026'" in notes
    assert "order leaves out what is beside its rows: customer" in notes
    assert "data.zip" not in notes


def test_a_sqlite_decimal_has_the_digits_that_sqlite_shows(main, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as db:
        db.executescript(
            "CREATE TABLE t (id INTEGER PRIMARY KEY, d NUMERIC(10,2), x REAL);"
            "INSERT INTO t VALUES (1, 0.1 + 0.2, 0.1 + 0.2)"
        )
    main.load_inferred(tmp_path / "shop.db")
    assert main.get("t", 1) == {"id": 1, "d": Decimal("0.30"), "x": 0.1 + 0.2}


def test_a_pattern_for_unix_times_makes_no_number_a_time(tmp_path):
    assert kinds(ow.infer_schema(write(tmp_path, "id\n1\n"), date_format="%s")["entity"]["data"]) == {"id": "int"}


def test_a_file_with_no_key_appends(main, tmp_path):
    path = write(tmp_path, "id,event\n1,start\n1,stop\n")
    main.load_inferred(path)
    main.load("data", path)
    assert main.count("data") == 4


def test_ambiguity_stops_an_inferred_import(onto, tmp_path):
    path = write(tmp_path, "id,day\n1,03/04/2026\n")
    assert "--date-order" in onto("import", "--infer", path, status=1).stderr
    onto("import", "--infer", "-", "--date-order", "mdy", input=path.read_text())
    assert "2026-03-04" in onto("get", "data", "1").stdout


def test_references_need_a_name_and_the_values(onto, tmp_path):
    folder = tmp_path / "shop"
    folder.mkdir()
    write(folder, "id,name\n01,a\n22,b\n33,c\n", "customers.csv")
    write(folder, "id,customer_id,payer_customer_id,quantity,coupon\n1,22,22,22,5\n2,33,99,33,n/a\n", "orders.csv")
    write(folder, "Read me", "notes.md")
    done = onto("schema", "infer", folder)
    schema = tomllib.loads(done.stdout)
    assert references(schema) == {"orders.customer_id": "customers", "orders.payer_customer_id": "customers"}
    assert schema["entity"]["orders"]["properties"]["payer_customer_id"] == {
        "type": "string",
        "references": "customers",
        "enforce": False,
    }
    assert "notes.md" in done.stderr and "--null 'n/a'" in done.stderr
    onto("import", "--infer", folder)


def test_each_sheet_is_a_type(main, tmp_path):
    book = openpyxl.Workbook()
    for name in ("Cats", "Dogs"):
        sheet = book.create_sheet(name)
        sheet.append(["id", "name", "born", "fed", "kilos", "tame"])
        sheet.append([1, name, date(2020, 3, 4), datetime(2026, 3, 4, 8), 4.5, True])
    book.save(tmp_path / "pets.xlsx")
    main.load_inferred(tmp_path / "pets.xlsx")
    assert [main.get(name, 1)["name"] for name in ("Cats", "Dogs")] == ["Cats", "Dogs"]
    assert list(kinds(main.schema()["entity"]["Cats"]).values()) == [
        "int",
        "string",
        "date",
        "timestamp",
        "float",
        "bool",
    ]


def test_a_database_declares_its_own(main, tmp_path):
    with closing(sqlite3.connect(tmp_path / "db")) as db:
        db.executescript("""
            CREATE TABLE "odd "" name" (label TEXT PRIMARY KEY, price DECIMAL(6,2), born DATE);
            CREATE TABLE line (a INT, b INT, owner TEXT REFERENCES "odd "" name", anything, PRIMARY KEY (b, a));
            INSERT INTO "odd "" name" VALUES ('007', 1.5, '2026-03-04');
            INSERT INTO line VALUES (1, 2, '007', 2.5);
        """)
    schema = ow.infer_schema(tmp_path / "db")
    assert kinds(schema["entity"]['odd " name']) == {"label": "string", "price": "decimal(6,2)", "born": "date"}
    assert key(schema["entity"]["line"]) == ["b", "a"] and references(schema) == {"line.owner": 'odd " name'}
    main.load_inferred(tmp_path / "db")
    assert main.get("line", (2, 1)) == {"a": 1, "b": 2, "owner": "007", "anything": 2.5}


def test_northwind_in_one_command(onto, store_location, shared_data):
    folder = shared_data / "northwind"
    onto("import", "--infer", folder, "--null", "NULL")
    world = ow.connect(store_location).world("northwind")
    main = world.branch("main")
    schema = main.schema()
    for path in folder.glob("*.csv"):
        header, *records = csv.reader(path.read_text().splitlines())
        is_pair = path.stem in ("order_details", "employee_territories")
        assert key(schema["entity"][path.stem]) == header[: 2 if is_pair else 1]
        assert main.count(path.stem) == len(records)
    assert references(schema) == {
        "employee_territories.employeeID": "employees",
        "employee_territories.territoryID": "territories",
        "employees.reportsTo": "employees",
        "order_details.orderID": "orders",
        "order_details.productID": "products",
        "orders.customerID": "customers",
        "orders.employeeID": "employees",
        "orders.shipVia": "shippers",
        "products.categoryID": "categories",
        "products.supplierID": "suppliers",
        "territories.regionID": "regions",
    }
    assert main.get("territories", "01581")["territoryDescription"] == "Westboro"
    assert kinds(schema["entity"]["orders"])["shippedDate"] == "timestamp"
    world.verify()
