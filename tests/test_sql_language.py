"""Names, result types, errors, limits, rules and metrics."""

import os
import signal
import subprocess
import sys

import pyarrow as pa
import pytest

import ontoworld as ow
from sql_oracle import Twins, refused, rows


@pytest.fixture
def shop(built_once):
    return built_once(Twins).branch


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("SELECT ID, name, CUSTOMER.Tier FROM customer", ["id", "Name", "tier"]),
        ("SELECT c.NAME, Order.NAME FROM Customer C, Order WHERE c.id = order.customer_id", ["Name", "name"]),
        ("SELECT o.* FROM Customer JOIN Order o ON true", ["id", "customer_id", "total", "name"]),
        ("SELECT NAME FROM (SELECT o.name FROM Customer c, Order o) x GROUP BY name", ["name"]),
        (
            "SELECT sum(credit) AS Credit, COUNT(*), max(credit) + 1 FROM Customer",
            ["Credit", "COUNT(*)", "max(credit) + 1"],
        ),
        ("WITH Big AS (SELECT credit AS Worth FROM Customer) SELECT WORTH FROM BIG ORDER BY worth", ["Worth"]),
        ("SELECT 1 AS A, *, 2 AS Quantity2 FROM Line", ["A", "order_id", "position", "quantity", "Quantity2"]),
    ],
)
def test_names_match_in_any_case_and_results_keep_their_spelling(shop, query, names):
    assert shop.sql(query).column_names == names


def test_names_are_any_text(main):
    odd = {"id": "int", "GICS Sector": "string", 'a"b.c': "int", "名前": "string", "Été": "int", "user": "string"}
    types = {"客户": odd, "Transaction": {"id": "int", "order": "int"}, "a.b c": {"id": "int"}, "Case": {"id": "int"}}
    main.apply_schema({"entity": {name: {"properties": properties} for name, properties in types.items()}})
    main.sql("INSERT INTO 客户 VALUES (1, 'Energy', 2, '一', 3, 'ann')")
    main.sql('UPDATE 客户 SET "a""b.c" = "a""b.c" + ÉTÉ, "gics sector" = user')
    assert main.sql("SELECT * FROM 客户").to_pylist() == [dict(zip(odd, [1, "ann", 5, "一", 3, "ann"], strict=True))]
    main.sql("INSERT INTO Transaction (id, order) VALUES (1, 2)")
    main.sql('INSERT INTO "a.b c" SELECT transaction.order FROM TRANSACTION')
    main.sql('UPDATE "a.b c" SET id = id + 1')
    main.sql('INSERT INTO Case SELECT id FROM "a.b c"')
    assert rows(main.sql("SELECT Case.id, order FROM Case, Transaction ORDER BY order")) == [(3, 2)]


def test_lists_and_maps(main):
    main.apply_schema({"entity": {"M": {"properties": {"id": "int", "Weights": "map<float>", "tags": "list<string>"}}}})
    with main.transaction("Add") as tx:
        tx.upsert("M", {"id": 1, "Weights": {"ID": 1.0, "id": 2.0}, "tags": ["a", "b"]})
    found = main.sql(
        "SELECT weights['ID'], m.weights.ID, weights.id, weights['none'], tags[2], cardinality(tags) FROM M"
    )
    assert rows(found) == [(1.0, 1.0, 2.0, None, "b", 2)]
    assert rows(main.sql("SELECT unnest(tags) FROM M")) == [("a",), ("b",)]


def test_results_have_plain_types(shop):
    found = shop.sql("SELECT substr(id, 2), CAST(credit AS VARCHAR), arrow_cast(id, 'Utf8View'), 7::INT FROM Customer")
    assert found.schema.types == [pa.string(), pa.string(), pa.string(), pa.int64()]
    assert shop.sql("SELECT sum(credit) FROM Customer WHERE false").schema.types == [pa.int64()]
    assert shop.sql("SELECT * FROM Line WHERE false").schema.types == [pa.int64()] * 3


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT * FROM Custmer", "did you mean 'Customer'"),
        ("SELECT credt FROM Customer", "did you mean 'credit'"),
        ("SELECT c.credt FROM Customer c", "did you mean 'c.credit'"),
        ("SELECT uper(id) FROM Customer", "upper"),
        ("SELECT id FROM Customer, Order", "more than one table"),
        ("SELECT * FORM Customer", "syntax.*Line: 1"),
        ("SELECT sum(id) FROM Customer", r"^No function matches.*sum\(string\)"),
        ("SELECT $missing", r"\$missing"),
        ("SELECT ?", r"\$name"),
        ("", "empty"),
        ("SELECT 1; DELETE FROM Line", "more than one statement"),
        ("SELECT 9223372036854775807 + 1", "out of range"),
        ("SELECT sum(9223372036854775807) FROM Line", "out of range"),
        ("SELECT sum(9223372036854775807) OVER () FROM Line", "out of range"),
        ("CREATE TABLE t (a INT)", "schema"),
        ("DROP TABLE Customer", "schema"),
        ("SELECT * INTO t FROM Customer", "cannot create"),
        ("SET x = 1", "not supported"),
        ("EXPLAIN ANALYZE DELETE FROM Line", "only a query"),
        ("SELECT * FROM (DELETE FROM Line) x", "syntax|cannot|unsupported"),
        ("SELECT * FROM information_schema.tables", "no table"),
    ],
)
def test_errors_say_what_is_wrong(shop, query, message):
    refused(shop, ow.OntoError, message, query)


def test_sql_reaches_no_file(shop, tmp_path):
    present, absent = tmp_path / "present.csv", tmp_path / "absent.csv"
    present.write_text("a\n1\n")
    for statement in [
        f"SELECT * FROM '{present}'",
        f"SELECT * FROM read_csv('{present}')",
        f"CREATE EXTERNAL TABLE t STORED AS CSV LOCATION '{present}'",
        f"COPY Customer TO '{absent}'",
    ]:
        refused(shop, ow.OntoError, "no table|not supported|syntax", statement)
    assert not absent.exists()


def test_statements_within_the_limits_run(shop):
    assert rows(shop.sql("SELECT " + "(" * 64 + "1" + ")" * 64)) == [(1,)]
    assert rows(shop.sql("SELECT * FROM (" * 30 + "SELECT 1" + ")" * 30)) == [(1,)]
    assert rows(shop.sql("SELECT " + " + ".join(["1"] * 1000))) == [(1000,)]
    assert shop.sql("SELECT id FROM Order WHERE " + " OR ".join(f"id = {i}" for i in range(100))).num_rows == 60
    assert shop.sql(f"SELECT id FROM Order WHERE id IN {tuple(range(5000))}").num_rows == 60


def test_statements_past_the_limits_are_refused(shop):
    doubling = ", ".join(f"t{i + 1} AS (SELECT * FROM t{i} UNION ALL SELECT * FROM t{i})" for i in range(40))
    for message, statement in [
        ("64 deep", "SELECT " + "(" * 100_000),
        ("operators", "SELECT " + "1 + " * 100_000 + "1"),
        ("operators", "SELECT " + "NOT " * 100_000 + "true"),
        ("256 tables", "SELECT 1, 2" + " UNION SELECT 1, 2" * 10_000),
        ("256 tables", "SELECT 1 FROM " + ", ".join(f"Line l{i}" for i in range(300))),
        ("expand", f"WITH t0 AS (SELECT 1), {doubling} SELECT * FROM t40"),
        ("16 MiB", "SELECT 1" + " " * 2**24),
    ]:
        refused(shop, ow.InvalidError, message, statement)


def schema_with(**parts):
    return {"entity": {"Box": {"properties": {"id": "int", "Low": "int", "high": "int"}}}, **parts}


def test_a_rule_refuses_only_rows_that_make_it_false(main):
    main.apply_schema(schema_with(rule={"ordered": {"entity": "Box", "check": "box.low <= coalesce(HIGH, low) + 0"}}))
    main.sql("INSERT INTO Box VALUES (1, 1, 2), (2, NULL, 2), (3, 5, NULL)")
    refused(main, ow.ValidationError, "ordered", "UPDATE Box SET high = 0 WHERE id = 1")


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ("low < random()", "random"),
        ("now() > TIMESTAMP '2020-01-01'", "now"),
        ("low + 1", "not a condition"),
        ("sum(low) > 0", "one row at a time"),
        ("low IN (SELECT high FROM Box)", "one row at a time"),
        ("hihg > 0", "did you mean 'high'"),
        ("low > 0 FROM Box", "syntax"),
    ],
)
def test_a_faulty_rule_is_refused_with_its_schema(main, check, message):
    with pytest.raises(ow.OntoError, match=message):
        main.apply_schema(schema_with(rule={"r": {"entity": "Box", "check": check}}))


def test_metrics_are_checked_and_follow_the_ref(world, main):
    with pytest.raises(ow.ValidationError, match="metric 'boxes'"):
        main.apply_schema(schema_with(metric={"boxes": {"sql": "DELETE FROM Box"}}))
    main.apply_schema(schema_with(metric={"boxes": {"sql": "SELECT count(*) FROM box"}}))
    main.sql("INSERT INTO Box (id) VALUES (1), (2)")
    assert (world.at("main~1").metric("boxes"), main.metric("boxes")) == (0, 2)
    with pytest.raises(ow.NotFoundError, match="did you mean 'boxes'"):
        main.metric("boxs")


def in_a_new_process(store_location, code, **environment):
    script = (
        f"import os, signal, sys, ontoworld as ow\nmain = ow.connect(sys.argv[1]).world('test').branch('main')\n{code}"
    )
    command = [sys.executable, "-c", script, store_location]
    return subprocess.run(command, capture_output=True, text=True, timeout=200, env=os.environ | environment)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_sql_works_in_a_forked_child(world, store_location):
    code = """
main.sql('SELECT 1')
if os.fork() == 0:
    signal.alarm(100)
    os._exit(main.sql('SELECT 40 + 2')[0][0].as_py())
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert in_a_new_process(store_location, code).stdout == "42\n"


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs timers")
def test_an_endless_query_can_be_interrupted(world, store_location):
    code = """
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 1)
try:
    main.sql('WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n')
except KeyboardInterrupt:
    print(main.sql('SELECT 7')[0][0])
"""
    assert in_a_new_process(store_location, code).stdout == "7\n"


def test_sorts_and_joins_larger_than_the_memory_pool_finish(world, store_path):
    code = """
wide = "SELECT value AS n, repeat('x', 400) || value AS text FROM range(200000)"  # 80 MB
print(main.sql(f'SELECT n FROM ({wide}) ORDER BY text DESC')[0][0])
print(main.sql(f'SELECT count(*) FROM ({wide}) a JOIN ({wide}) b USING (text)')[0][0])
try:
    main.sql(f'SELECT array_agg(text) FROM ({wide})')
except ow.QuotaError as error:
    print('ONTO_SQL_MEMORY_MB' in error.hint)
"""
    done = in_a_new_process(store_path, code, ONTO_SQL_MEMORY_MB="64")
    assert done.stdout.split() == ["99999", "200000", "True"], done.stderr
