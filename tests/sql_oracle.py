"""The same small shop in OntoWorld and in SQLite, whose answers the SQL tests take as right."""

import random
import sqlite3

import pyarrow as pa
import pytest

SCHEMA = {
    "entity": {
        "Customer": {
            "properties": {
                "id": "string",
                "Name": "string",
                "tier": {"type": "string", "default": "basic"},
                "credit": "int",
                "email": {"type": "string", "unique": True},
            }
        },
        "Order": {
            "properties": {
                "id": "int",
                "customer_id": {"type": "string", "references": "Customer"},
                "total": "float",
                "name": "string",
            }
        },
        "Line": {
            "key": ["order_id", "position"],
            "properties": {"order_id": "int", "position": "int", "quantity": {"type": "int", "default": 1}},
        },
    },
    "link": {"Refers": {"source": "Customer", "target": "Customer"}},
}
TABLES = """
    CREATE TABLE Customer(id TEXT PRIMARY KEY, Name TEXT, tier TEXT DEFAULT 'basic', credit INT, email TEXT UNIQUE);
    CREATE TABLE "Order"(id INT PRIMARY KEY, customer_id TEXT, total REAL, name TEXT);
    CREATE TABLE Line(order_id INT, position INT, quantity INT DEFAULT 1, PRIMARY KEY (order_id, position));
    CREATE TABLE Refers(source_id TEXT, target_id TEXT, PRIMARY KEY (source_id, target_id));
"""


def rows(table):
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def unordered(found):
    return sorted(found, key=lambda row: [(cell is None, cell) for cell in row])


class Twins:
    def __init__(self, branch, customers=20, orders=60, seed=1):
        pick = random.Random(seed)

        def maybe(value):
            return None if pick.random() < 0.15 else value

        data = {
            "Customer": [
                (f"c{i}", maybe(f"Name {i % 7}"), pick.choice(["basic", "gold"]), maybe(pick.randrange(100)), f"{i}@x")
                for i in range(customers)
            ],
            # Quarters add up exactly in any order.
            "Order": [
                (i, maybe(f"c{pick.randrange(customers - 2)}"), maybe(pick.randrange(400) / 4), f"o{i % 5}")
                for i in range(orders)
            ],
            "Line": [(i // 3, i % 3, maybe(pick.randrange(9))) for i in range(90)],
            "Refers": [(f"c{i // 2}", f"c{i}") for i in range(1, 15)],
        }
        self.branch, self.db = branch, sqlite3.connect(":memory:", isolation_level=None)
        self.db.executescript(TABLES)
        branch.apply_schema(SCHEMA)
        with branch.transaction("Load") as tx:
            for name, values in data.items():
                names = [column[1] for column in self.db.execute(f'PRAGMA table_info("{name}")')]
                self.db.executemany(f'INSERT INTO "{name}" VALUES ({", ".join("?" * len(names))})', values)
                tx.load(name, pa.table([list(column) for column in zip(*values, strict=True)], names=names))

    def check(self, query, **parameters):
        """Both give the same rows, in the same order if the query ends by asking for one."""
        ours, theirs = rows(self.branch.sql(query, **parameters)), self.db.execute(query, parameters).fetchall()
        if "ORDER BY" not in query.rsplit(")", 1)[-1]:
            ours, theirs = unordered(ours), unordered(theirs)
        assert ours == theirs, query
        return ours

    def write(self, statement, in_sqlite=None, **parameters):
        """Both apply a statement to as many rows, and then hold the same data."""
        before = self.db.total_changes
        self.db.execute(in_sqlite or statement, parameters)
        count = self.branch.sql(statement, **parameters)["count"][0].as_py()
        assert count == self.db.total_changes - before, statement
        self.check_all()
        return count

    def check_all(self):
        for name in ("Customer", '"Order"', "Line"):
            self.check(f"SELECT * FROM {name}")


def refused(branch, error, message, statement, **parameters):
    head = branch.head.id
    with pytest.raises(error, match=message) as raised:
        branch.sql(statement, **parameters)
    assert branch.head.id == head
    assert "datafusion" not in str(raised.value).lower()
