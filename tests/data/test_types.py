"""Every property type goes in and comes out exactly, or is refused."""

import math
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

import ontoworld as ow
from shop import refused

EXACT = {
    "string": ["", "007", " pad ", "客户 🙂", "a\0b", "'; DROP TABLE T; --", "x" * 100_000],
    "int": [0, -1, 2**53 + 1, 2**63 - 1, -(2**63)],
    "float": [0.1, 5e-324, 1.7976931348623157e308, math.inf, -math.inf],
    "decimal(38,10)": [Decimal("0.0000000001"), Decimal("-" + "9" * 28 + "." + "9" * 10), Decimal("1E+3")],
    "bool": [True, False],
    "date": [date(1, 1, 1), date(1969, 12, 31), date(2024, 2, 29), date(9999, 12, 31)],
    "timestamp": [
        datetime(1, 1, 1, tzinfo=UTC),
        datetime(1969, 12, 31, 23, 59, 59, 999999, tzinfo=UTC),
        datetime(9999, 12, 31, 23, 59, 59, 999999, tzinfo=UTC),
    ],
    "bytes": [b"", b"\x00\xff", bytes(range(256))],
    "json": [{"b": [1, 2.5, None], "a": {"c": True}}, [], {}, "text", '{"looks": "like json"}', "", 2**53 + 1, False],
    "list<int>": [[], [1, None, 3]],
    "list<list<string>>": [[["a"], [], None]],
    "list<json>": [[{"a": 1}, "b", 3]],
    "map<float>": [{}, {"b": 1.5, "a": None, "": 0.0}],
    "map<list<date>>": [{"days": [date(2026, 1, 1)]}],
}


def declare(branch, value_type, key_type="int"):
    branch.apply_schema({"entity": {"T": {"properties": {"id": key_type, "v": value_type}}}})


@pytest.mark.parametrize("value_type", EXACT)
def test_values_come_back_exactly_from_a_reopened_store(store_location, main, value_type):
    declare(main, value_type)
    values = [*EXACT[value_type], None]
    with main.transaction("Write") as tx:
        for key, value in enumerate(values):
            tx.upsert("T", {"id": key, "v": value})
    reopened = ow.connect(store_location).world("test").branch("main")
    read = [reopened.get("T", key)["v"] for key in range(len(values))]
    assert read == values
    assert [type(value) for value in read] == [type(value) for value in values]


@pytest.mark.parametrize("value_type", EXACT)
def test_loading_what_sql_returned_changes_nothing(main, value_type):
    declare(main, value_type)
    with main.transaction("Write") as tx:
        for key, value in enumerate(EXACT[value_type]):
            tx.upsert("T", {"id": key, "v": value})
    head = main.head
    main.load("T", main.sql("SELECT * FROM T"), mode="replace")
    assert main.head == head


@pytest.mark.parametrize("key_type", ["string", "int", "decimal(38,10)", "bool", "date", "timestamp", "bytes"])
def test_keys_of_each_type_find_their_own_entity(main, key_type):
    declare(main, "int", key_type)
    keys = [key for key in EXACT[key_type] if len(str(key)) < 1000]
    with main.transaction("Write") as tx:
        for position, key in enumerate(keys):
            tx.insert("T", {"id": key, "v": position})
    assert [main.get("T", key) for key in keys] == [{"id": key, "v": position} for position, key in enumerate(keys)]


@pytest.mark.parametrize(
    ("value_type", "given", "stored"),
    [
        ("float", 3, 3.0),
        ("decimal(5,2)", 3, Decimal("3.00")),
        ("decimal(5,2)", Decimal("1.500"), Decimal("1.50")),
        ("decimal(38,0)", 10**30, Decimal(10**30)),
        ("int", np.int8(-7), -7),
        ("int", np.uint64(2**63 - 1), 2**63 - 1),
        ("float", np.float32(0.5), 0.5),
        ("float", np.float64(0.1), 0.1),
        ("bool", np.bool_(True), True),
        ("string", np.str_("a"), "a"),
        ("date", np.datetime64("2026-03-01"), date(2026, 3, 1)),
        ("list<int>", np.array([1, 2]), [1, 2]),
        ("list<int>", (1, 2), [1, 2]),
        ("list<float>", [1, 2.5], [1.0, 2.5]),
        ("bytes", bytearray(b"ab"), b"ab"),
        ("json", {"n": np.int64(1), "t": (1, 2)}, {"n": 1, "t": [1, 2]}),
        ("int", pd.NA, None),
        ("timestamp", pd.NaT, None),
        ("timestamp", pd.Timestamp("2026-03-01T12:00:00.000001Z"), datetime(2026, 3, 1, 12, 0, 0, 1, tzinfo=UTC)),
        (
            "timestamp",
            datetime(2026, 3, 1, 10, tzinfo=timezone(timedelta(hours=-5))),
            datetime(2026, 3, 1, 15, tzinfo=UTC),
        ),
        (
            "timestamp",
            datetime(2026, 11, 1, 1, 30, fold=1, tzinfo=ZoneInfo("America/New_York")),
            datetime(2026, 11, 1, 6, 30, tzinfo=UTC),
        ),
    ],
    ids=repr,
)
def test_a_value_that_converts_without_loss_is_accepted(main, value_type, given, stored):
    declare(main, value_type)
    with main.transaction("Write") as tx:
        tx.upsert("T", {"id": 1, "v": given})
    read = main.get("T", 1)["v"]
    assert (read, type(read)) == (stored, type(stored))


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


def circular():
    value = []
    value.append(value)
    return value


@pytest.mark.parametrize(
    ("value_type", "given"),
    [
        ("int", 2**63),
        ("int", np.uint64(2**63)),
        ("int", 1.5),
        ("int", True),
        ("float", 2**53 + 1),
        ("bool", 2),
        ("string", 7),
        ("string", b"\xff"),
        ("string", object()),
        pytest.param("string", "\ud800", id="lone surrogate"),
        ("decimal(5,2)", Decimal("1.234")),
        ("decimal(5,2)", Decimal("1000")),
        ("decimal(5,2)", Decimal("NaN")),
        ("decimal(5,2)", Decimal("1E+999999999")),
        ("date", datetime(2026, 3, 1, 12, tzinfo=UTC)),
        ("timestamp", datetime(2026, 3, 1, 12)),
        ("timestamp", pd.Timestamp("2026-03-01T12:00:00.000000001Z")),
        ("int", np.datetime64("2026-03-01T12:00:00.000000001")),
        ("int", np.timedelta64(5, "ns")),
        ("list<int>", [1, "two"]),
        ("list<int>", {1, 2}),
        ("list<string>", "abc"),
        ("map<int>", {1: 1}),
        ("json", {1: "a key that is not text"}),
        ("json", math.nan),
        ("json", {"day": date(2026, 3, 1)}),
        pytest.param("json", nested(5000), id="deep json"),
        pytest.param("list<int>", circular(), id="circular list"),
    ],
)
def test_a_value_that_would_change_is_refused_naming_the_property(main, value_type, given):
    main.apply_schema({"entity": {"T": {"properties": {"id": "int", "payload": value_type}}}})
    refused(ow.ValidationError, main, "payload", lambda tx: tx.upsert("T", {"id": 1, "payload": given}))


@pytest.mark.parametrize(
    ("value_type", "first", "second", "changes"),
    [
        ("float", math.nan, math.nan, False),
        ("float", 0.0, -0.0, False),
        ("float", None, math.nan, True),
        ("string", None, "", True),
        ("list<int>", None, [], True),
        ("map<int>", {"a": 1, "b": 2}, {"b": 2, "a": 1}, False),
        ("json", {"a": 1, "b": 2}, {"b": 2, "a": 1}, False),
    ],
)
def test_one_equality_decides_what_is_a_change(main, value_type, first, second, changes):
    declare(main, value_type)
    for value in (first, second):
        with main.transaction("Write") as tx:
            tx.upsert("T", {"id": 1, "v": value})
    assert (tx.result is not None) == changes
