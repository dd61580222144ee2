"""What `compute` reads and writes: rows, collections and whole columns."""

import math
from datetime import UTC, date, datetime
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from onto_transform import Input, Output, WorldTransform
from ontoworld.testing import rows, run_checked, temporary_world

EVERY_TYPE = {
    "string": "é客",
    "int": 9007199254740993,
    "float": 0.1,
    "decimal(10,2)": Decimal("12.30"),
    "bool": False,
    "date": date(2024, 2, 29),
    "timestamp": datetime(2024, 2, 29, 1, 2, 3, 4, tzinfo=UTC),
    "bytes": b"\x00\xff",
    "json": {"a": [1, None]},
    "list<int>": [1, None, 3],
    "map<float>": {"x": 1.5},
}


def look_at(branch, entity_type, look):
    """What `look(ctx, collection)` returns inside a run."""
    seen = []

    @WorldTransform(name="look", volatile=True)
    class Look:
        source = Input(entity_type)

        def compute(self, ctx):
            seen.append(look(ctx, ctx.read(self.source)))

    branch.run(Look).raise_for_status()
    return seen[0]


def test_every_type_is_read_and_written_exactly():
    properties = {"properties": {"id": "int", **{kind: kind for kind in EVERY_TYPE}}}
    given = [{"id": 1, **EVERY_TYPE}, {"id": 2, **dict.fromkeys(EVERY_TYPE)}]

    @WorldTransform()
    class Copy:
        source = Input("Source")
        target = Output("Target")

        def compute(self, ctx):
            for row in ctx.read(self.source):
                ctx.create(self.target, row)

    with temporary_world({"entity": {"Source": properties, "Target": properties}}, Source=given) as main:
        assert look_at(main, "Source", lambda _, source: [dict(row) for row in source]) == given
        assert run_checked(main, Copy).name == "Copy"
        assert [main.get("Target", key) for key in (1, 2)] == given
        assert look_at(main, "Source", lambda _, source: list(source.to_numpy("int"))) == [9007199254740993, None]
        assert math.isnan(look_at(main, "Source", lambda _, source: source.to_numpy("float")[1]))


def test_property_names_may_be_any_text_and_outrank_methods():
    names = ["GICS Sector", "客户", "items", "get", "filter", "self", "type"]
    schema = {"entity": {"Odd": {"properties": {"id": "int", **dict.fromkeys(names, "string")}}}}

    def look(ctx, odd):
        row = odd.first()
        assert [getattr(row, name) for name in names] == [row[name] for name in names] == names
        assert all(
            len(odd.filter(**{name: name})) == len(ctx.read_related("Odd", **{name: name})) == 1 for name in names
        )
        return len(odd.filter(self="self", type="other"))

    with temporary_world(schema, Odd=[{"id": 1, **{name: name for name in names}}]) as main:
        assert look_at(main, "Odd", look) == 0


def test_rows_that_are_kept_stay_themselves(bank):
    def look(ctx, transactions):
        every_third = [row for number, row in enumerate(transactions) if number % 3 == 0]
        pairs = [
            (a.id, b.id) for a in transactions.filter(customer_id="c1") for b in transactions.filter(customer_id="c2")
        ]
        return [row.id for row in every_third], pairs, max(transactions, key=lambda row: row.amount).id

    stored = rows(bank, "Transaction")
    owned = {key: [row["id"] for row in stored if row["customer_id"] == key] for key in ("c1", "c2")}
    assert all(owned.values())
    assert look_at(bank, "Transaction", look) == (
        [row["id"] for row in stored[::3]],
        [(a, b) for a in owned["c1"] for b in owned["c2"]],
        max(stored, key=lambda row: row["amount"])["id"],
    )


def test_a_row_is_a_read_only_mapping(bank):
    def look(ctx, customers):
        row = customers[0]
        assert row == customers.first() == bank.get("Customer", row.id) and row != customers[-1]
        assert customers[::-1] == list(reversed(customers)) and customers[1:7:2] == list(customers)[1:7:2]
        assert len({row, ctx.read_entity("Customer", row.id), customers[1]}) == 2
        assert {**row} == dict(row.items()) == row.to_dict() == dict(zip(row, row.values(), strict=True))
        assert "region" in row and not hasattr(row, "nothing") and row.get("nothing", 5) == 5
        assert ctx.read_entity("Customer", "nobody") is None and customers.filter(id="nobody").first() is None
        with pytest.raises(AttributeError):
            row.region = "MARS"
        with pytest.raises(KeyError):
            row["nothing"]
        with pytest.raises(IndexError):
            customers[len(customers)]
        return repr(row)

    assert look_at(bank, "Customer", look).startswith("Customer({'id': 'c0', ")


def test_filters_agree_with_sql(bank):
    def look(ctx, transactions):
        return [
            [row.id for row in found]
            for found in (
                transactions.filter(customer_id="c1", type="transfer"),
                transactions.filter(type="transfer").filter(customer_id="c1"),
                ctx.read_related("Transaction", type="transfer", customer_id="c1"),
            )
        ]

    expected = bank.sql("SELECT id FROM Transaction WHERE customer_id = 'c1' AND type = 'transfer' ORDER BY id")
    assert expected.num_rows
    assert look_at(bank, "Transaction", look) == [expected["id"].to_pylist()] * 3


def test_reads_show_the_snapshot_and_the_summary_counts_writes(bank):
    @WorldTransform(name="rename")
    class Rename:
        customers = Input("Customer", properties=["name"])
        names = Output("Customer", properties=["name"])

        def compute(self, ctx):
            ctx.update(self.names, "c1", {"name": "New"})
            assert ctx.read_entity("Customer", "c1").name == "Customer 1"
            assert ctx.get_change_summary() == {"created": 0, "updated": 1, "deleted": 0, "relationships": 0}
            assert ctx.branch.startswith("wt-rename-") and ctx.now.tzinfo

    bank.run(Rename).raise_for_status()
    assert bank.get("Customer", "c1")["name"] == "New"


def with_pandas(ctx, transactions):
    frame = transactions.to_arrow().to_pandas()
    return frame.groupby("customer_id").size().rename("risk_score").rename_axis("id").reset_index()


def with_polars(ctx, transactions):
    return pl.DataFrame(transactions).group_by(id="customer_id").agg(risk_score=pl.len())


def with_numpy(ctx, transactions):
    counts = pd.Series(transactions.to_numpy("customer_id")).value_counts()
    return pa.table({"id": pa.array(list(counts.index), pa.string()), "risk_score": counts.to_numpy()})


def with_sql(ctx, transactions):
    return ctx.sql("SELECT customer_id AS id, count(*) AS risk_score FROM transactions GROUP BY 1")


@pytest.mark.parametrize("per", [None, "Customer"])
@pytest.mark.parametrize("count", [with_pandas, with_polars, with_numpy, with_sql])
def test_vectorised_transforms(bank, count, per):
    @WorldTransform(name="count", per=per)
    class Count:
        transactions = Input("Transaction", properties=["customer_id"])
        scores = Output("Customer", properties=["risk_score"])

        def compute(self, ctx):
            ctx.write(self.scores, count(ctx, ctx.read(self.transactions)))

    run_checked(bank, Count, shard_size=16, workers=1)
    owners = [row["customer_id"] for row in rows(bank, "Transaction")]
    assert all(row["risk_score"] == (owners.count(row["id"]) or None) for row in rows(bank, "Customer"))
