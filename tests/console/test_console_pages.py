"""What the pages show, against answers worked out in Python."""

import csv
import io
import random
from decimal import Decimal

import pyarrow as pa
import pytest

from console.client import address


def walk(client, path, table):
    """The rows of every page from this one on."""
    rows = []
    while path:
        page = client.get(path)
        assert page.status == 200, page.text
        rows += page.rows(table)
        path = page.link("Next")
    return rows


@pytest.fixture
def items(main):
    chance = random.Random(1)
    made = [
        {
            "id": f"n{n}",
            "name": chance.choice(["Nut", "nutmeg", "50%", "it's"]),
            "stock": chance.choice([None, 1, 2, 3]),
        }
        for n in range(130)
    ]
    main.load("Item", pa.Table.from_pylist(made))
    main.sql("DELETE FROM Item WHERE id IN ('n7', 'n70')")
    return sorted(main.sql("SELECT * FROM Item").to_pylist(), key=lambda item: item["id"])


def test_pages_and_sorts_hold_every_entity_once(writer, world, items):
    def keys(**order):
        return [row[0] for row in walk(writer, address(world, "/data", type="Item", **order), "grid")]

    assert keys() == [item["id"] for item in items]
    by_stock = sorted(items, key=lambda item: -(item["stock"] or 0))
    assert keys(sort="stock", order="desc") == [item["id"] for item in by_stock]


def test_filters_select_what_they_say(writer, world, items):
    for conditions, keeps in [
        ([("name", "is", "it's")], lambda item: item["name"] == "it's"),
        ([("stock", "is not", "2")], lambda item: item["stock"] != 2),
        ([("name", "contains", "NUT")], lambda item: "nut" in item["name"].lower()),
        ([("name", "contains", "%")], lambda item: "%" in item["name"]),
        ([("stock", "is at least", "2"), ("stock", "is at most", "5")], lambda item: item["stock"] in (2, 3, 5)),
        ([("stock", "is null", "")], lambda item: item["stock"] is None),
        ([("price", "is not null", "")], lambda item: item["price"] is not None),
        ([("name", "is", "' OR 1=1 --")], lambda item: False),
    ]:
        parameters = dict(zip(("where", "test", "value"), zip(*conditions, strict=True), strict=True))
        shown = walk(writer, address(world, "/data", type="Item", **parameters), "grid")
        assert [row[0] for row in shown] == [item["id"] for item in items if keeps(item)], conditions


@pytest.mark.parametrize("compacted", [False, True])
def test_the_pages_of_a_diff_hold_every_changed_cell_once(writer, world, items, onto, server, compacted):
    branch = world.create_branch("work")
    branch.sql("UPDATE Item SET stock = stock + 1")
    branch.sql("UPDATE Item SET stock = stock - 1, name = 'Renamed' WHERE stock = 2")
    branch.sql("DELETE FROM Item WHERE id LIKE 'n1%'")
    branch.sql("INSERT INTO Item (id, price) VALUES ('z', 1.5)")
    if compacted:
        onto("compact", env={"ONTO_STORE": server.store, "ONTO_WORLD": world.name, "ONTO_BRANCH": "work"})
    rows = walk(writer, address(world, "/review", branch="work", type="Item"), "diff")
    shown, key = [], None
    for *heading, name, old, new in rows:
        key = heading[0].split()[0] if heading else key
        shown.append((key, name, old or None, new.split()[0] if new else None))
    diff = world.diff("main", "work")
    cells = [(cell["key"], cell["property"], cell["old"], cell["new"]) for cell in diff.to_arrow().to_pylist()]
    assert sorted(shown) == sorted(cells)
    (counts,) = writer.get(address(world, "/review", branch="work")).rows("counts")
    assert counts[1:4] == ["+1", str(diff.modified), f"−{diff.deleted}"]


def test_a_review_leaves_out_what_was_merged_before(writer, world, main):
    branch = world.create_branch("work")
    branch.sql("UPDATE Item SET stock = 1 WHERE id = 'a'")
    world.merge("work", into="main")
    assert "Nothing to merge" in writer.get(address(world, "/review", branch="work")).text
    main.sql("UPDATE Item SET name = 'Other'")
    world.merge("main", into="work")
    branch.sql("UPDATE Item SET name = 'Mine' WHERE id = 'b'")
    assert writer.get(address(world, "/review", branch="work")).rows("diff") == [["b", "name", "Other", "Mine"]]


def test_many_conflicts_are_settled_a_page_at_a_time(writer, world, main, items):
    world.create_branch("work").sql("UPDATE Item SET price = 1")
    main.sql("UPDATE Item SET price = 2")
    first = writer.get(address(world, "/review", branch="work"))
    second = writer.submit(first, "Merge into main", **{f"take{n}": "source" for n in range(100)})
    assert (second.status, len(list(second.root.all("fieldset", "conflict")))) == (409, len(items) - 100)
    assert writer.submit(second, "Merge into main", **{f"take{n}": "target" for n in range(100)}).status == 303
    assert sorted(main.sql("SELECT price FROM Item")["price"].to_pylist()) == [1] * 100 + [2] * (len(items) - 100)


def test_a_deleted_entity_and_a_schema_conflict_are_settled(writer, world, main):
    branch = world.create_branch("work")
    for side, kind in ((branch, "int"), (main, "string")):
        item = {"id": "string", "name": "string", "price": "float", "stock": "int", "size": kind}
        sale = {"id": "int", "item": {"type": "string", "references": "Item"}}
        side.apply_schema({"entity": {"Item": {"properties": item}, "Sale": {"properties": sale}}})
    branch.sql("DELETE FROM Item WHERE id = 'c'")
    main.sql("UPDATE Item SET price = 5 WHERE id = 'c'")
    page = writer.get(address(world, "/review", branch="work"))
    assert "does not exist" in page.text and "both sides changed this definition" in page.text
    assert writer.submit(page, "Merge into main", take0="source", take1="source").status == 303
    assert main.get("Item", "c") is None
    assert main.sql("SELECT size FROM Item").schema.types == [pa.int64()]


def test_a_merge_that_would_break_a_constraint_says_so(writer, world, main):
    world.create_branch("work").sql("DELETE FROM Item WHERE id = 'c'")
    main.sql("INSERT INTO Sale VALUES (3, 'c')")
    page = writer.get(address(world, "/review", branch="work"))
    assert "merged data would not be valid" in page.text
    assert writer.submit(page, "Merge into main").status == 422


def test_a_scenario_whose_source_was_deleted_can_be_discarded(writer, world):
    world.create_branch("work")
    plan = world.create_scenario("plan", source="work")
    world.delete_branch("work")
    page = writer.get(address(world, "/scenario", name=plan.name))
    assert page.status == 200 and writer.get(page.link("Review it against another branch")).status == 200
    assert writer.submit(page, "Discard scenario").status == 303
    assert [branch.name for branch in world.branches()] == ["main"]


def test_names_and_keys_may_be_any_text(writer, store):
    kind, key, value = '客户 "A/B"', "part?&#", "it's $x; --"
    properties = {key: "string", "day": "date", value: "int"}
    for name in ("..", "客户 ?#%2F\\"):
        world = store.create_world(name)
        branch = world.create_branch("a/b&c=\"客户'")
        branch.apply_schema({"entity": {kind: {"key": [key, "day"], "properties": properties}}})
        keys = ["", "../x y", "a\nb+c", "=客户"]
        branch.load(kind, pa.table({key: keys, "day": ["2026-01-02"] * 4, value: [4, 3, 2, 1]}))

        overview = writer.get(writer.get("/").link(name))
        data = writer.get(writer.get(overview.link(branch.name)).link(value))
        assert [row[2] for row in data.rows("grid")] == ["1", "2", "3", "4"]
        entities = dict.fromkeys(link.attributes["href"] for link in data.root.all("a", "key"))
        for number, entity in enumerate(entities):
            assert writer.submit(writer.get(entity), "Save changes", text=str(10 * number)).status == 303
        assert writer.submit(data, "Change 4 entities", property=value, how="add", amount="5").status == 303
        review = writer.get(writer.get(overview.link("Review")).link(branch.name))
        assert writer.submit(review, "Merge into main").status == 303
        assert [world.branch("main").get(kind, (each, "2026-01-02"))[value] for each in keys] == [35, 25, 15, 5]


@pytest.mark.parametrize(
    ("kind", "before", "how", "amount", "after"),
    [
        ("int", 2**60 + 1, "percent", "100", 2**61 + 2),
        ("int", 7, "percent", "-12.5%", 6),
        ("decimal(10,2)", Decimal("19.99"), "percent", "7.5", Decimal("21.49")),
        ("decimal(10,2)", Decimal("19.99"), "add", "-0.09", Decimal("19.90")),
        ("float", 200.0, "percent", "10", 220.0),
        ("string", "x", "set", "", None),
        ("list<int>", [1], "set", "[2, 3]", [2, 3]),
    ],
)
def test_many_values_change_at_once(writer, world, kind, before, how, amount, after):
    branch = world.create_branch("work")
    branch.apply_schema({"entity": {"T": {"properties": {"id": "int", "v": kind}}}}, allow_drop=True)
    branch.load("T", pa.table({"id": [1, 2], "v": [before, before]}))
    page = writer.get(address(world, "/data", at="work", type="T", where="id", test="is", value="1"))
    reply = writer.submit(page, "Change 1 entity", property="v", how=how, amount=amount)
    assert reply.status == 303, reply.text
    assert branch.sql("SELECT v FROM T ORDER BY id")["v"].to_pylist() == [after, before]


def test_the_download_is_whole_and_runs_no_formula(writer, world):
    query = "SELECT '=1+' || CAST(n AS VARCHAR) AS \"@a\", -n AS b FROM (SELECT unnest(range(30000)) AS n) ORDER BY n"
    page = writer.get(address(world, "/sql", q=query))
    assert len(page.rows("grid")) == 500
    reply = writer.get(page.link("Download CSV"))
    assert reply.headers["Transfer-Encoding"] == "chunked"
    assert list(csv.reader(io.StringIO(reply.body))) == [["'@a", "b"], *([f"'=1+{n}", str(-n)] for n in range(30000))]


@pytest.mark.parametrize("page", ["/sql", "/sql.csv"])
def test_sql_only_reads(writer, world, main, page):
    head = main.head.id
    for statement in ("DELETE FROM Sale", "EXPLAIN ANALYZE DELETE FROM Sale", "SELECT 1; DELETE FROM Sale"):
        assert writer.get(address(world, page, q=statement)).status == 400
    assert writer.get(address(world, page, q="SELECT 1 / (id - id) FROM Sale")).status == 400
    assert main.head.id == head


def test_a_failed_run_shows_in_the_graph_and_the_history(writer, store):
    path = address(store.world("faulty"), "/transforms")
    refused = writer.submit(writer.get(path), "Run what is stale")
    assert (refused.status, "the <b>model</b> is missing" in refused.text) == (422, True)
    page = writer.get(path)
    assert ["Failed" in node.text for node in page.root.all("a", "node")] == [True]
    run, (error,) = page.rows("grid")
    assert run[:3] == ["forecast", "Failed", "main"] and "the <b>model</b> is missing" in error


def test_the_overview_draws_every_commit_and_reference(writer, world, main):
    branch = world.create_branch("work")
    for number in range(8):
        branch.sql(f"UPDATE Item SET stock = {number}")
        main.sql(f"UPDATE Item SET price = {number}")
    world.merge("work", into="main")
    first = writer.get(address(world))
    pages = [first, writer.get(first.link("Next"))]
    dots = [dot for page in pages for graph in page.root.all("svg", "lanes") for dot in graph.all("circle")]
    assert sorted(dot.attributes["cx"] for dot in dots) == ["24"] * 8 + ["8"] * len(main.log())
    assert [arrow.text for arrow in first.root.all("path", "arrow")] == ["Sale.item refers to Item"]


@pytest.mark.parametrize(
    ("page", "parameters", "status", "words"),
    [
        ("/data", {"type": "Itme"}, 404, "Did you mean 'Item'?"),
        ("/data", {"page": "0"}, 400, "not a page number"),
        ("/data", {"page": "4000000000", "sort": "price"}, 200, "None of 3"),
        ("/data", {"time": "1999-01-01T00:00"}, 404, "the earliest time is"),
        ("/data", {"where": "price", "test": "is", "value": "dear"}, 422, "expected float"),
        ("/data", {"sort": 'price" --'}, 404, "No property of Item"),
        ("/entity", {"type": "Item", "key": "zz"}, 404, "There is no Item zz"),
        ("/entity", {"type": "Item"}, 400, "The key of Item"),
        ("/review", {"branch": "main", "source": "12"}, 400, "hex digits"),
        ("/commit", {"id": "main~2"}, 200, "No entity differs"),
    ],
)
def test_a_wrong_address_is_explained(writer, world, page, parameters, status, words):
    reply = writer.get(address(world, page, **parameters))
    assert (reply.status, words in reply.text) == (status, True), reply.text
