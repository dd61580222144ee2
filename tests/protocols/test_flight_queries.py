"""Queries and writes through the ADBC driver."""

from datetime import UTC, date, datetime
from decimal import Decimal
from urllib.parse import quote

import pyarrow as pa
import pytest
from adbc_driver_manager import Error
from pyarrow import flight

from protocols.flight import Bare, column, command, connect, table

SCORES = "SELECT score FROM Customer ORDER BY id"

EVERY_TYPE = {
    "string": "客户's",
    "int": -(2**63),
    "float": 0.1,
    "decimal(38,2)": Decimal("123456789012345678901234567890.25"),
    "bool": True,
    "date": date(1969, 12, 31),
    "timestamp": datetime(2026, 3, 1, 12, 0, 0, 1, UTC),
    "bytes": b"\x00\xff",
    "json": {"a": [1, None]},
    "list<int>": [1, None, 3],
    "map<float>": {"a": 1.5},
    "list<map<string>>": [{"k": "v"}],
}


def test_any_ref_can_be_queried(tenant, bank):
    main = bank.branch("main")
    before = main.head
    bank.create_release("v1")
    bank.create_branch("dev").sql("UPDATE Customer SET score = score + 10")
    main.sql("DELETE FROM Customer WHERE id = 'c2'")
    expected = {"dev": [11, 12], "v1": [1, 2], "main~1": [1, 2], before.id[:10]: [1, 2]}
    expected[f"main@{before.time.isoformat()}"] = [1, 2]
    for ref, scores in expected.items():
        with connect(tenant, "reader", world="bank", ref=ref) as connection:
            assert column(connection, SCORES) == scores, ref
    with connect(tenant, "reader") as connection:
        assert column(connection, SCORES) == [1]


def test_the_world_is_named_when_there_are_several(tenant, bank):
    tenant.create_world("客户 2").branch("main").apply_schema({"entity": {"T": {"properties": {"id": "int"}}}})
    with connect(tenant) as connection, pytest.raises(Error, match="x-onto-world"):
        column(connection, SCORES)
    with connect(tenant, world=quote("客户 2")) as connection:
        assert column(connection, "SELECT count(*) FROM T") == [0]


def test_every_property_type_is_read_and_bound(tenant):
    main = tenant.create_world("types").branch("main")
    names = [f"p{number}" for number in range(len(EVERY_TYPE))]
    main.apply_schema({"entity": {"T": {"properties": {"id": "int"} | dict(zip(names, EVERY_TYPE, strict=True))}}})
    with main.transaction("Fill") as tx:
        tx.upsert("T", {"id": 1} | dict(zip(names, EVERY_TYPE.values(), strict=True)))
        tx.upsert("T", {"id": 2})
    everything = "SELECT * FROM T ORDER BY id"
    stored = main.sql(everything)
    with connect(tenant) as connection, connection.cursor() as cursor:
        assert table(connection, everything) == stored
        assert table(connection, "SELECT * FROM T WHERE false").schema == stored.schema
        assert table(connection, "SELECT CAST(id AS VARCHAR), substr(p0, 2) FROM T").schema.types == [pa.string()] * 2

        cursor.execute("DELETE FROM T")
        assert main.sql(everything).num_rows == 0
        cursor.executemany(f"INSERT INTO T VALUES ({', '.join('?' * stored.num_columns)})", stored)
    assert main.sql(everything) == stored


def test_a_large_result_comes_in_parts(tenant, bank):
    bank.branch("main").load("Note", pa.table({"id": range(20_000), "text": ["x" * 300] * 20_000}))
    with connect(tenant) as connection:
        notes = table(connection, "SELECT * FROM Note")
    assert notes["id"].to_pylist() == list(range(20_000))
    assert max(batch.nbytes for batch in notes.to_batches()) < 4 << 20 < notes.nbytes


def test_a_ticket_reads_the_commit_at_which_it_was_planned(tenant, bank):
    client = Bare(tenant)
    info = client.info("CommandStatementQuery", SCORES)
    bank.branch("main").sql("UPDATE Customer SET score = 0")
    assert client.fetch(info)["score"].to_pylist() == [1, 2]
    assert client.rows("CommandStatementQuery", SCORES) == [{"score": 0}] * 2


@pytest.mark.parametrize(
    ("condition", "parameters"),
    [
        ("name = ? AND score < ?", ("Bo", 3)),
        ("'é?' <> name -- why?\n AND score>?AND name=?", (1, "Bo")),
        ("score < $2 AND name = $1 AND $2 > 0", ("Bo", 3)),
        ("name = $who AND score < $most", ("Bo", 3)),
        ("name = $who AND score < $most", pa.record_batch({"most": [3], "who": ["Bo"]})),
        ("name <> ? ORDER BY id DESC LIMIT ?", ("'; DELETE FROM Customer --", 1)),
    ],
)
def test_parameters(tenant, bank, condition, parameters):
    with connect(tenant) as connection:
        assert column(connection, f"SELECT id FROM Customer WHERE {condition}", parameters) == ["c2"]


def test_a_prepared_statement_takes_new_values_and_sees_new_commits(tenant, bank):
    sql = "SELECT score FROM Customer WHERE id = ?"
    with connect(tenant) as connection, connection.cursor() as cursor:
        cursor.execute(sql, ("c1",))
        assert cursor.fetchall() == [(1,)]
        bank.branch("main").sql("UPDATE Customer SET score = 7")
        cursor.execute(sql, ("c2",))
        assert cursor.fetchall() == [(7,)]


@pytest.mark.parametrize(
    ("sql", "columns", "parameters"),
    [
        ("SELECT Name FROM customer WHERE score > ? AND id = ?", ["name"], [pa.int64(), pa.string()]),
        ('INSERT INTO Customer ("limit", id, score) VALUES (?, ?, 1)', [], [pa.decimal128(10, 2), pa.string()]),
        ("UPDATE Order SET amount = amount * ?, year = ? WHERE number = ?", [], [pa.float64(), pa.int64(), pa.int64()]),
        ("DELETE FROM Order WHERE amount < $least", [], [pa.float64()]),
        ("SELECT 1" + " + ?" * 80 + " AS too_tall_to_infer", ["too_tall_to_infer"], [pa.string()] * 80),
    ],
)
def test_preparing_tells_columns_and_parameter_types_and_writes_nothing(tenant, bank, sql, columns, parameters):
    head = bank.branch("main").head.id
    _, told_columns, told_parameters = Bare(tenant).prepare(sql)
    assert (told_columns.names, told_parameters.types) == (columns, parameters)
    assert bank.branch("main").head.id == head


@pytest.mark.parametrize(
    ("sql", "parameters", "message"),
    [
        ("SELECT * FROM Custmer", None, "no table named 'Custmer'.*did you mean 'Customer'"),
        ("SELECT ?, ?", (1,), "2 parameters, and 1 were bound"),
        ("SELECT ?", None, "1 parameters, and 0 were bound"),
        ("SELECT ?, $1", (1, 2), "order of the statement's parameters"),
        ("SELECT $1, $3", (1, 2), "order of the statement's parameters"),
        ("SELECT ?", pa.record_batch({"n": [1, 2]}), "one row of parameters"),
        ("SELECT ?", pa.record_batch({"n": pa.nulls(1_000_001)}), "more than 1000000 values"),
        ("SELECT * FROM other.main.Customer", None, "no table named"),
        ("DROP TABLE Customer", None, "DROP statements are not supported"),
        ("SELECT 1 / (score - 2) FROM Customer", None, "(?i)by zero"),
    ],
)
def test_mistakes_are_explained(tenant, bank, sql, parameters, message):
    with connect(tenant) as connection, pytest.raises(Error, match=message):
        table(connection, sql, parameters)


def test_a_write_commits_on_the_branch_as_the_tokens_user(tenant, bank):
    dev = bank.create_branch("dev")
    before = dev.head.id
    with connect(tenant, ref="dev") as connection, connection.cursor() as cursor:
        cursor.execute("UPDATE Customer SET score = ? WHERE score < ?", (5, 9))
        assert cursor.rowcount == 2
    assert dev.sql(SCORES)["score"].to_pylist() == [5, 5]
    assert (dev.head.author, list(dev.head.parents)) == ("ada", [before])
    assert bank.branch("main").head.id == before


def test_an_update_without_parameters_runs_once_whether_prepared_or_not(tenant, bank):
    client, sql = Bare(tenant), "UPDATE Customer SET score = score + 10"
    nothing, two_rows = pa.record_batch({}), b"\x08\x02"
    handle, *_ = client.prepare(sql)
    assert client.put(nothing, "CommandPreparedStatementUpdate", handle) == two_rows
    assert client.put(nothing, "CommandStatementUpdate", sql) == two_rows
    asked = flight.FlightDescriptor.for_command(command("CommandStatementQuery", sql))
    assert client.client.get_schema(asked, client.options).schema.names == []
    assert bank.branch("main").sql(SCORES)["score"].to_pylist() == [21, 22]
    with pytest.raises(pa.ArrowInvalid, match="changes no data"):
        client.put(nothing, "CommandStatementUpdate", SCORES)


def test_compressed_parameters_are_refused_unopened(tenant, bank):
    client, rows = Bare(tenant), pa.record_batch({"id": ["x" * 10_000]})
    packed = flight.FlightCallOptions(
        headers=[(b"authorization", f"Bearer {tenant.token()}".encode())],
        write_options=pa.ipc.IpcWriteOptions(compression="zstd"),
    )
    with pytest.raises(pa.ArrowInvalid, match="it is compressed"):
        client.put(rows, "CommandStatementUpdate", "DELETE FROM Customer WHERE id = ?", options=packed)


def test_many_rows_of_parameters_are_one_commit_or_none(tenant, bank):
    main, insert = bank.branch("main"), "INSERT INTO Note VALUES (?, ?)"
    before = main.head.id
    with connect(tenant) as connection, connection.cursor() as cursor:
        with pytest.raises(Error, match="parameter row 3"):
            cursor.executemany(insert, [(1, "a"), (2, "b"), (1, "again")])
        assert main.head.id == before
        cursor.executemany(insert, [(1, "a"), (2, None)])
        assert cursor.rowcount == 2
    assert list(main.head.parents) == [before]
    assert main.sql("SELECT text FROM Note ORDER BY id")["text"].to_pylist() == ["a", None]


def test_what_cannot_be_written_is_refused(tenant, bank):
    bank.create_release("v1")
    with connect(tenant, ref="v1") as connection, pytest.raises(Error, match="never moves"):
        table(connection, "DELETE FROM Customer")
    with connect(tenant) as connection, connection.cursor() as cursor, pytest.raises(Error, match="onto import"):
        cursor.adbc_ingest("Note", pa.table({"id": [1]}), mode="append")
