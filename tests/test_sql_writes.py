"""INSERT, UPDATE and DELETE touch exactly the rows that they do in SQLite, or change nothing."""

import random
import sqlite3
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

import ontoworld as ow
from sql_oracle import Twins, refused, rows


@pytest.fixture
def shop(main):
    return Twins(main)


def test_a_filter_that_matches_nothing_changes_nothing(shop):
    head = shop.branch.head.id
    for where in ["false", "1 = 0", "NULL", "id IN (SELECT 1 WHERE false)", "EXISTS (SELECT 1 FROM Line WHERE false)"]:
        assert shop.write(f'DELETE FROM "Order" WHERE {where}') == 0
        assert shop.write(f'UPDATE "Order" SET total = 0 WHERE {where}') == 0
    assert shop.branch.head.id == head


def test_subqueries_joins_and_named_queries(shop):
    for statement in [
        """UPDATE "Order" SET total = total + id, name = customer_id WHERE id IN (SELECT order_id FROM Line)""",
        "UPDATE Customer SET Name = tier, tier = Name",
        'UPDATE Customer SET credit = (SELECT count(*) FROM "Order" o WHERE o.customer_id = Customer.id)',
        'UPDATE "Order" SET name = c.email FROM Customer c WHERE c.id = customer_id AND c.credit > 2',
        "UPDATE Line AS l SET (quantity) = (l.position) WHERE l.order_id = 4",
        "WITH big AS (SELECT id FROM Customer WHERE credit > 3) UPDATE Customer SET tier = 'x' WHERE id IN "
        "(SELECT id FROM big)",
        'DELETE FROM "Order" WHERE total > (SELECT avg(total) FROM "Order")',
        "INSERT INTO Line (order_id, position) SELECT order_id + 100, position FROM Line",
        "INSERT INTO customer (ID, credit) VALUES ('new', 1 + 2), ('newer', (SELECT count(*) FROM Customer))",
        "DELETE FROM Line",
    ]:
        assert shop.write(statement) > 0


def test_limit_and_using(shop):
    first = 'SELECT id FROM "Order" ORDER BY total DESC NULLS LAST, id LIMIT 3'
    order = "ORDER BY total DESC NULLS LAST, id LIMIT 3"
    shop.write(f"UPDATE Order SET name = 'top' {order}", f"""UPDATE "Order" SET name = 'top' WHERE id IN ({first})""")
    shop.write(f"DELETE FROM Order {order}", f'DELETE FROM "Order" WHERE id IN ({first})')
    shop.write("DELETE FROM Line LIMIT 2", "DELETE FROM Line WHERE order_id = 0 AND position < 2")
    shop.write(
        "DELETE FROM Order USING Line WHERE order_id = Order.id AND quantity > 4",
        'DELETE FROM "Order" WHERE id IN (SELECT order_id FROM Line WHERE quantity > 4)',
    )


def test_changing_keys(shop):
    shop.write('UPDATE "Order" SET id = id + 1000, total = 1 WHERE id % 2 = 0')
    shop.write("UPDATE Line SET position = 7 WHERE order_id = 2 AND position = 1")
    before = shop.check('SELECT id + 1, customer_id, total FROM "Order"')
    shop.branch.sql("UPDATE Order SET id = id + 1")  # each new key may be one that another row is leaving
    assert rows(shop.branch.sql("SELECT id, customer_id, total FROM Order ORDER BY id")) == before


def test_changing_a_key_never_cascades(main):
    child = {"id": "int", "parent": {"type": "int", "references": "Parent", "on_delete": "cascade"}}
    main.apply_schema({"entity": {"Parent": {"properties": {"id": "int"}}, "Child": {"properties": child}}})
    main.sql("INSERT INTO Parent VALUES (1)")
    main.sql("INSERT INTO Child VALUES (1, 1)")
    refused(main, ow.ValidationError, "Child.parent", "UPDATE Parent SET id = 2")
    with main.transaction("Renumber") as tx:
        tx.sql("UPDATE Child SET parent = 2")
        tx.sql("UPDATE Parent SET id = 2")
    assert rows(main.sql("SELECT * FROM Child JOIN Parent ON parent = Parent.id")) == [(1, 2, 2)]


def test_a_refused_statement_changes_nothing_even_in_a_transaction(shop):
    statements = {
        "INSERT INTO Customer (id) VALUES ('fresh'), ('c1')": "c1",
        "INSERT INTO Customer (id) VALUES ('twice'), ('twice')": "twice",
        "INSERT INTO Customer (credit) VALUES (1)": "id",
        "INSERT INTO Customer (id, credit) VALUES ('x')": "needs 2 values",
        "INSERT INTO Customer SELECT 'x'": "needs 5 values",
        "INSERT INTO Customer (id, credit) VALUES ('x', 1.5)": "credit.*1.5",
        "INSERT INTO Customer (id, credit) VALUES ('x', '7')": "credit",
        "INSERT INTO Customer (id, credit) VALUES ('x', 9223372036854775808)": "credit",
        "INSERT INTO Customer (id) VALUES (7)": "expected string",
        "INSERT INTO Customer (id) VALUES ('c1') ON CONFLICT DO NOTHING": "not supported",
        "UPDATE Customer SET credit = credit * 1.01": "credit",
        "UPDATE Customer SET credit = credit + 9223372036854775807": "out of range",
        "UPDATE Customer SET credit = 1, CREDIT = 2": "twice",
        "UPDATE Customer SET credt = 1": "did you mean 'credit'",
        "UPDATE Order SET id = 3 WHERE id = 4": "already exists",
        "UPDATE Order SET id = 500 WHERE id < 2": "500",
        "UPDATE Order SET id = NULL WHERE id = 4": "null",
        "UPDATE Order SET total = quantity FROM Line WHERE order_id = id": "twice|more than once",
        "UPDATE Line SET quantity = 10 / (order_id - 29)": "division by zero",
        "DELETE FROM Line RETURNING *": "RETURNING",
        "WITH Line AS (SELECT 1 AS order_id, 1 AS position) DELETE FROM Line": "hides",
    }
    head = shop.branch.head.id
    with shop.branch.transaction("Nothing") as tx:
        for statement, message in statements.items():
            with pytest.raises(ow.OntoError, match=message):
                tx.sql(statement)
    assert shop.branch.head.id == head


def test_defaults_and_generated_keys(main):
    properties = {"id": {"type": "string", "generated": True}, "size": {"type": "int", "default": 5}, "note": "string"}
    main.apply_schema({"entity": {"Box": {"properties": properties}}})
    main.sql("INSERT INTO Box (note) VALUES ('omitted')")
    main.sql("INSERT INTO Box VALUES (DEFAULT, DEFAULT, 'asked'), ('k', NULL, 'null')")
    main.sql("INSERT INTO Box DEFAULT VALUES")
    found = main.sql("SELECT note, size FROM Box ORDER BY note")
    assert rows(found) == [("asked", 5), ("null", None), ("omitted", 5), (None, 5)]
    main.sql("UPDATE Box SET size = DEFAULT WHERE id = 'k'")
    assert main.get("Box", "k")["size"] == 5


def test_every_type_is_written_exactly(main):
    values = {
        "n": ("int", "9007199254740993", 9007199254740993),
        "x": ("float", "0.30000000000000004", 0.1 + 0.2),
        "d": ("decimal(30,4)", "-12345678901234567890.1234", Decimal("-12345678901234567890.1234")),
        "b": ("bool", "true", True),
        "day": ("date", "DATE '2026-03-01'", date(2026, 3, 1)),
        "moment": ("timestamp", "'9999-03-01T10:00:01.5-05:00'", datetime(9999, 3, 1, 15, 0, 1, 500000, UTC)),
        "raw": ("bytes", "X'00ff'", b"\0\xff"),
        "doc": ("json", """'{"a": [1, "b"]}'""", {"a": [1, "b"]}),
        "tags": ("list<int>", "[1, NULL]", [1, None]),
        "weights": ("map<float>", "MAP {'b': 1.5, 'a': 2.0}", {"a": 2.0, "b": 1.5}),
    }
    main.apply_schema({"entity": {"T": {"properties": {"id": "int", **{k: v[0] for k, v in values.items()}}}}})
    expected = {name: value for name, (_, _, value) in values.items()}
    main.sql(f"INSERT INTO T VALUES (1, {', '.join(text for _, text, _ in values.values())})")
    main.sql(f"INSERT INTO T VALUES (2, {', '.join(f'${name}' for name in values)})", **expected)
    main.sql("INSERT INTO T (id) VALUES (3), (4)")
    main.sql(f"UPDATE T SET {', '.join(f'{name} = {v[1]}' for name, v in values.items())} WHERE id = 3")
    main.sql(f"UPDATE T SET {', '.join(f'{name} = ${name}' for name in values)} WHERE id = 4", **expected)
    main.sql(f"INSERT INTO T SELECT 5, {', '.join(values)} FROM T WHERE id = 1")
    for key in range(1, 6):
        assert main.get("T", key) == {"id": key, **expected}


def test_the_present_time_fits_a_timestamp(main):
    main.apply_schema({"entity": {"T": {"properties": {"id": "int", "until": "timestamp"}}}})
    start = datetime.now(UTC)
    main.sql("INSERT INTO T VALUES (1, now()), (2, '9999-12-31T00:00:00Z')")
    assert start <= main.get("T", 1)["until"] <= datetime.now(UTC)
    assert rows(main.sql("SELECT id FROM T WHERE until > current_timestamp + INTERVAL '1 day'")) == [(2,)]


def test_a_number_equals_only_the_text_that_spells_it(main):
    main.apply_schema({"entity": {"T": {"properties": {"id": "string"}}}})
    main.sql("INSERT INTO T VALUES ('007'), ('07'), ('7'), ('8'), ('x')")
    main.sql("DELETE FROM T WHERE id = 7 OR id IN (8, 9)")
    assert rows(main.sql("SELECT id FROM T")) == [("007",), ("07",), ("x",)]


def test_a_float_in_another_row_rounds_no_int(shop):
    shop.branch.sql("INSERT INTO Line VALUES (200, 0, 9007199254740993), (200, 1, 2.0)")
    assert rows(shop.branch.sql("SELECT quantity FROM Line WHERE order_id = 200")) == [(9007199254740993,), (2,)]


def test_decimals_stay_exact_beside_constants(main):
    main.apply_schema({"entity": {"P": {"properties": {"id": "int", "price": "decimal(10,2)"}}}})
    main.sql("INSERT INTO P VALUES (1, 18), (2, 0.07)")
    assert rows(main.sql("SELECT id FROM P WHERE price BETWEEN 0.06 - 0.01 AND 0.06 + 0.01")) == [(2,)]
    halving = "SELECT price * 0.5 AS v FROM P WHERE id = 1 UNION ALL SELECT v / 2 FROM r WHERE v > 4"
    assert rows(main.sql(f"WITH RECURSIVE r AS ({halving}) SELECT * FROM r")) == [(9,), (4.5,), (2.25,)]
    refused(main, ow.ValidationError, "0.077", "UPDATE P SET price = price * 1.1")
    main.sql("UPDATE P SET price = price * 1.1 WHERE id = 1")
    main.sql("UPDATE P SET price = round(price * $factor, 2) WHERE id = 2", factor=1.5)
    assert rows(main.sql("SELECT price FROM P")) == [(Decimal("19.80"),), (Decimal("0.11"),)]


def test_a_snapshot_cannot_be_written(shop, world):
    with pytest.raises(ow.OntoError):
        world.at("main").sql("DELETE FROM Line")
    shop.check_all()


def test_what_a_transaction_read_with_sql_guards_its_commit(shop):
    def race(query, other):
        with shop.branch.transaction("Decide") as tx:
            tx.sql(query)
            tx.sql("UPDATE Line SET quantity = coalesce(quantity, 0) + 1 WHERE order_id = 0 AND position = 0")
            shop.branch.sql(other)

    race("SELECT credit FROM Customer WHERE id = 'c1'", "UPDATE Customer SET credit = 500 WHERE id = 'c2'")
    race("SELECT sum(credit) FROM Customer", "UPDATE Customer SET tier = 'other' WHERE id = 'c2'")
    for query, other in [
        ("SELECT credit FROM Customer WHERE id = 'c1'", "UPDATE Customer SET credit = 501 WHERE id = 'c1'"),
        ("SELECT credit FROM Customer WHERE id = 'absent'", "INSERT INTO Customer (id) VALUES ('absent')"),
        ("SELECT id FROM Customer WHERE credit > 900", "UPDATE Customer SET credit = 901 WHERE id = 'c3'"),
        ("SELECT count(*) FROM Customer", "INSERT INTO Customer (id) VALUES ('counted')"),
    ]:
        with pytest.raises(ow.ConflictError):
            race(query, other)


def test_random_writes_agree_with_sqlite(main, scale):
    shop, pick = Twins(main), random.Random(3)

    def where():
        n = pick.randrange(40)
        conditions = [f"order_id = {n}", f"order_id > {n}", f"order_id % 7 = {n % 7}", f"quantity < {n % 9}"]
        conditions += ["quantity IS NULL", f"position IN ({n % 3}, 5)", "order_id IN (SELECT credit FROM Customer)"]
        return f"({pick.choice(conditions)}) AND ({pick.choice([*conditions, 'true', 'false'])})"

    changed = failed = 0
    for step in range(40 * scale):
        statement = pick.choice(
            [
                f"UPDATE Line SET quantity = coalesce(quantity, 0) % 9 + position % 5 WHERE {where()}",
                f"UPDATE Line SET quantity = NULL WHERE {where()}",
                f"UPDATE Line SET position = -1 - position WHERE position >= 0 AND {where()}",
                f"DELETE FROM Line WHERE {where()}",
                f"INSERT INTO Line VALUES ({pick.randrange(45)}, {pick.randrange(4)}, 3), ({100 + step}, 0, NULL)",
                f"INSERT INTO Line SELECT order_id, position + 3, quantity FROM Line WHERE {where()}",
                f"""UPDATE "Order" SET customer_id = 'c{pick.randrange(20)}' WHERE id % 9 = {pick.randrange(9)}""",
            ]
        )
        try:
            changed += shop.write(statement)
        except sqlite3.IntegrityError:
            refused(main, ow.AlreadyExistsError, "Line", statement)
            failed += 1
    assert changed > 40 and failed
