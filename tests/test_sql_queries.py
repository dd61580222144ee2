"""Queries give SQLite's answers, and read no more than they need."""

import random
import re

import pytest

from sql_oracle import Twins, rows


def in_layers(main):
    twins = Twins(main)
    twins.write("""UPDATE "Order" SET customer_id = 'c3' WHERE id % 11 = 0""")
    twins.write('DELETE FROM "Order" WHERE id % 13 = 5')
    return twins


def with_many_orders(main):
    twins = Twins(main, 300, 40_000)
    twins.write("""UPDATE "Order" SET customer_id = 'c250' WHERE id IN (5, 20000, 39999)""")
    return twins


@pytest.fixture
def shop(built_once):
    """Some rows are in the base files and some in layers over them."""
    return built_once(in_layers)


@pytest.fixture
def large(built_once):
    """Enough orders to be read on several cores."""
    return built_once(with_many_orders)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM Customer",
        "SELECT count(*), count(credit), sum(credit), min(Name), max(id) FROM Customer",
        "SELECT sum(credit) FROM Customer WHERE id = 'nobody'",
        "SELECT tier, sum(credit) + 1, sum(DISTINCT credit) FROM Customer GROUP BY tier HAVING sum(credit) > 5",
        "SELECT credit + 1, count(*) FROM Customer GROUP BY credit + 1 ORDER BY credit + 1 NULLS FIRST",
        "SELECT -credit, credit * 2 - 3, credit / 7, credit % 7 FROM Customer",
        'SELECT customer_id, sum(total), count(*) FILTER (WHERE total > 50) FROM "Order" GROUP BY 1',
        'SELECT c.Name, o.name FROM Customer c LEFT JOIN "Order" o ON o.customer_id = c.id',
        'SELECT c.id, o.id FROM Customer c FULL JOIN "Order" o ON o.customer_id = c.id AND o.total > 80',
        'SELECT id FROM Customer WHERE id NOT IN (SELECT customer_id FROM "Order")',
        'SELECT id FROM Customer c WHERE NOT EXISTS (SELECT 1 FROM "Order" WHERE customer_id = c.id)',
        'SELECT id, (SELECT sum(id) FROM "Order" o WHERE o.customer_id = c.id) FROM Customer c',
        'SELECT id, (SELECT count(*) + 1 FROM "Order" o WHERE o.customer_id = c.id) FROM Customer c',
        "SELECT id, sum(credit) OVER (PARTITION BY tier ORDER BY id), rank() OVER (ORDER BY tier) FROM Customer",
        'SELECT id FROM Customer UNION SELECT name FROM "Order"',
        'SELECT id FROM Customer EXCEPT SELECT customer_id FROM "Order"',
        'SELECT id FROM "Order" ORDER BY id LIMIT 5 OFFSET 7',
        'SELECT customer_id, id FROM "Order" ORDER BY customer_id NULLS LAST, id',
        'SELECT customer_id, id FROM "Order" ORDER BY customer_id NULLS FIRST, id LIMIT 20',
        "SELECT id FROM Customer ORDER BY id DESC LIMIT 3",
        "SELECT id, c.id, 1, 1, CAST(credit AS TEXT), credit FROM Customer c",
        "SELECT credit, * FROM Customer ORDER BY id",
        "SELECT DISTINCT upper(tier), length(id) + 1 AS n FROM Customer ORDER BY length(id) + 1 DESC, 1",
        "SELECT DISTINCT credit / 10 FROM Customer ORDER BY credit / 10 NULLS FIRST",
        "SELECT id FROM Customer WHERE id = 7 OR Name NOT IN (1, 2)",
        "SELECT id, row_number() OVER (ORDER BY id) - 3 FROM Customer",
        'SELECT c.id, o.id FROM Customer c JOIN "Order" o ON c.id = customer_id ORDER BY o.id',
        "SELECT tier, count(*) FROM Customer GROUP BY tier ORDER BY count(*) DESC, 1",
        "SELECT id FROM Customer WHERE id IN ('c1', 'c1', 'nobody', NULL, 'c12')",
        "SELECT id FROM Customer WHERE id = 'c1' OR email = '2@x'",
        "SELECT * FROM Line WHERE order_id IN (1, 2, 99) AND position IN (0, 2)",
        'SELECT id FROM "Order" WHERE id = 2.5 OR id = 3.0',
        """WITH RECURSIVE Reach(id, depth) AS (
             SELECT 'c1', 0 UNION ALL SELECT target_id, depth + 1 FROM Refers JOIN reach ON source_id = reach.id)
           SELECT * FROM reach""",
        """WITH RECURSIVE ring(id) AS (
             SELECT 'c9' UNION
             SELECT CASE WHEN source_id = id THEN target_id ELSE source_id END
             FROM Refers JOIN ring ON id IN (source_id, target_id))
           SELECT count(*) FROM ring""",
    ],
)
def test_a_query_agrees_with_sqlite(shop, query):
    shop.check(query)


def test_random_filters_agree_with_sqlite(shop, scale):
    pick = random.Random(2)

    def customer():
        return f"'c{pick.randrange(22)}'"

    def number(limit):
        return lambda: str(pick.randrange(-1, limit))

    tables = {
        "Customer": {"id": customer, "credit": number(100), "email": lambda: f"'{pick.randrange(22)}@x'"},
        '"Order"': {"id": number(62), "customer_id": customer},
        "Line": {"order_id": number(32), "position": number(4)},
        "Refers": {"source_id": customer, "target_id": customer},
    }

    def condition(columns):
        column, value = pick.choice(list(columns.items()))
        operator = pick.choice(["=", "=", "<", "<=", ">", ">=", "<>"])
        listed = ", ".join(value() for _ in range(pick.randrange(1, 7)))
        forms = [f"{column} {operator} {value()}", f"{value()} {operator} {column}", f"{column} IN ({listed})"]
        return pick.choice([*forms, f"{column} NOT IN ({listed})", f"{column} BETWEEN {value()} AND {value()}"])

    matched = 0
    for _ in range(150 * scale):
        table, columns = pick.choice(list(tables.items()))
        where = pick.choice([" AND ", " AND ", " OR "]).join(condition(columns) for _ in range(pick.randrange(1, 4)))
        matched += bool(shop.check(f"SELECT * FROM {table} WHERE {where}"))
    assert matched > 50


def test_parameters_are_values_and_never_text(shop):
    assert shop.check("SELECT id FROM Customer WHERE id = $id OR credit > $n + $n", id="c1", n=40)
    assert not shop.check("SELECT id FROM Customer WHERE id = $id", id="' OR ''='")
    assert len(shop.check("SELECT id, $id, $none FROM Customer ORDER BY id LIMIT $n", id="$n", n=2, none=None)) == 2
    listed = shop.branch.sql("SELECT id FROM Customer WHERE id = ANY($ids)", ids=["c2", "c1", "nobody"])
    assert rows(listed) == [("c1",), ("c2",)]


def test_the_same_text_follows_the_data_and_the_schema(main):
    main.apply_schema({"entity": {"T": {"properties": {"id": "int"}}}})
    assert rows(main.sql("SELECT * FROM T")) == []
    main.sql("INSERT INTO T VALUES (1)")
    assert rows(main.sql("SELECT * FROM T")) == [(1,)]
    main.apply_schema({"entity": {"T": {"properties": {"id": "int", "note": "string"}}}})
    assert rows(main.sql("SELECT * FROM T")) == [(1, None)]
    assert main.sql("SELECT now()") != main.sql("SELECT now()")
    series = "SELECT * FROM generate_series(now(), now(), INTERVAL '1 day')"
    assert main.sql(series) != main.sql(series)


def plan(twins, query):
    return twins.branch.sql(f"EXPLAIN {query}")["plan"][-1].as_py()


@pytest.mark.parametrize(
    ("query", "most"),
    [
        ('SELECT total FROM "Order" WHERE id IN (7, 8, 30000, 31000)', 4),
        ("""SELECT total FROM "Order" WHERE customer_id = 'c7'""", 200),
        ("""SELECT total FROM "Order" WHERE customer_id BETWEEN 'c70' AND 'c72'""", 3000),
        ('SELECT total FROM "Order" LIMIT 3 OFFSET 2', 5),
        ("SELECT id FROM Customer WHERE email = '7@x'", 1),
        ("SELECT quantity FROM Line WHERE order_id = 3 AND position = 1", 1),
        ("""SELECT total FROM Customer c JOIN "Order" ON c.id = customer_id WHERE c.id = 'c7'""", 200),
    ],
)
def test_a_scan_is_narrowed_by_its_filter(large, query, most):
    assert 0 < sum(map(int, re.findall(r"Scan: .* rows=(\d+)", plan(large, query)))) <= most


def test_counting_and_grouping_by_the_cluster_take_no_shuffle(large):
    assert "Scan:" not in plan(large, 'SELECT count(*) FROM "Order"')
    grouped = plan(large, 'SELECT customer_id, sum(total) FROM "Order" GROUP BY 1')
    assert "Repartition" not in grouped and "columns=[customer_id, total]" in grouped


@pytest.mark.parametrize(
    "query",
    [
        'SELECT customer_id, sum(total), sum(id), count(*) FROM "Order" GROUP BY 1',
        'SELECT customer_id, name, count(DISTINCT total) FROM "Order" WHERE id % 3 = 0 GROUP BY 1, 2',
        'SELECT name, sum(total) FROM "Order" GROUP BY 1',
        """SELECT id, n FROM Customer FULL JOIN (SELECT customer_id, count(*) n FROM "Order" GROUP BY 1) o
           ON customer_id = id""",
        """SELECT * FROM (SELECT customer_id, count(*) FROM "Order" GROUP BY 1) a
           JOIN (SELECT customer_id, max(id) FROM "Order" WHERE customer_id > 'c11' GROUP BY 1) b
           USING (customer_id)""",
        """SELECT customer_id, sum(n) FROM (SELECT customer_id, 1 AS n FROM "Order"
           UNION ALL SELECT customer_id, 2 FROM "Order" WHERE customer_id > 'c11') GROUP BY 1""",
        'SELECT id FROM "Order" ORDER BY total DESC NULLS LAST, id LIMIT 10',
    ],
)
def test_a_query_on_several_cores_agrees_with_sqlite(large, query):
    assert large.check(query)


def test_a_scan_comes_out_in_the_stored_order(large):
    expected = large.db.execute('SELECT customer_id, id FROM "Order" ORDER BY 1, 2').fetchall()
    assert rows(large.branch.sql('SELECT customer_id, id FROM "Order"')) == expected
