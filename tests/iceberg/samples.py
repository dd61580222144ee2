"""A type with a property of every type, and comparing tables whatever engine gave them."""

import math
from copy import deepcopy
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa

# Each property's type, and values that it takes in turn.
PROPERTIES = {
    "text": ("string", ["", "naïve ☃", "a\0b", "x" * 300]),
    "count": ("int", [0, -(2**63), 2**63 - 1]),
    "ratio": ("float", [1.5, math.nan, -math.inf, 5e-324]),
    "small": ("decimal(5,2)", [Decimal("-999.99"), Decimal("0.01")]),
    "medium": ("decimal(18,0)", [Decimal(10**18 - 1), Decimal(-1)]),
    "large": ("decimal(38,10)", [Decimal("-1234567890123456789012345678.0123456789"), Decimal(0)]),
    "flag": ("bool", [True, False]),
    "day": ("date", [date(1, 1, 1), date(2024, 2, 29), date(9999, 12, 31)]),
    "moment": ("timestamp", [datetime(1969, 12, 31, 23, 59, 59, 999999, UTC), datetime(2300, 1, 1, tzinfo=UTC)]),
    "blob": ("bytes", [b"", b"\x00\xff"]),
    "document": ("json", [{"a": [1, None]}, "text", []]),
    "numbers": ("list<int>", [[], [1, None, 3]]),
    "labels": ("map<string>", [{}, {"a": "x", "b": None}]),
    "deep": ("list<map<list<decimal(4,1)>>>", [[{"k": [Decimal("1.5"), None], "n": None}, None], []]),
    "times": ("map<timestamp>", [{"at": datetime(2026, 3, 1, tzinfo=UTC)}]),
}


def schema(**changes):
    """The type `Thing`. A change of None leaves a property out."""
    properties = {"id": "int", **{name: kind for name, (kind, _) in PROPERTIES.items()}, **changes}
    return {"entity": {"Thing": {"properties": deepcopy({name: kind for name, kind in properties.items() if kind})}}}


def thing(number):
    turns = {name: [*values, None] for name, (_, values) in PROPERTIES.items()}
    return {"id": number, **{name: values[number % len(values)] for name, values in turns.items()}}


def fill(branch, rows=60):
    """Gives the branch that many things, all in segments."""
    branch.apply_schema(schema())
    with branch.transaction() as tx:
        for number in range(rows):
            tx.insert("Thing", thing(number))
    branch.compact()
    return branch


def edit(branch):
    """Changes, deletes and adds things, too few for the layers to be folded."""
    branch.sql("UPDATE Thing SET text = 'changed', ratio = NULL WHERE id % 7 = 0")
    branch.sql("DELETE FROM Thing WHERE id IN (0, 1, 14, 59)")
    with branch.transaction() as tx:
        tx.update("Thing", 2, {"numbers": [9], "labels": None})
        tx.insert("Thing", {**thing(3), "id": 1})
        tx.insert("Thing", thing(100))
        tx.insert("Thing", {"id": -5})
    return branch


def plain(value):
    if isinstance(value, dict):
        return {name: plain(inner) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(inner) for inner in value]
    return "NaN" if isinstance(value, float) and math.isnan(value) else value


def rows(table, key="id"):
    """A table's rows in order of key, in a form that `==` compares well."""
    table = pa.table(
        [column.cast(pa.string()) if column.type == pa.json_() else column for column in table], table.column_names
    )
    return sorted(map(plain, table.to_pylist()), key=lambda row: row[key])


def own_rows(state, name="Thing", key="id"):
    """The rows by OntoWorld's own SQL."""
    return rows(state.sql(f'SELECT * FROM "{name}"'), key)
