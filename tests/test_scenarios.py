"""Scenarios: edit, recompute, compare, then apply or discard."""

import csv
import sqlite3
from datetime import timedelta
from decimal import Decimal

import pytest

import ontoworld as ow
from onto_transform import Input, Output, WorldTransform

SCHEMA = {
    "entity": {
        "Campaign": {"properties": {"id": "string", "channel": "string", "budget": "int", "sales": "int"}},
        "Market": {"properties": {"id": "string", "yield": "int"}},
    },
    "metric": {
        "sales": {"sql": "SELECT sum(sales) FROM Campaign"},
        "by_channel": {"sql": "SELECT channel, sum(budget) AS budget FROM Campaign GROUP BY channel ORDER BY channel"},
    },
}


@WorldTransform(name="forecast", per="Campaign", max_change_ratio=1.0)
class Forecast:
    campaigns = Input("Campaign", properties=["budget"])
    market = Input("Market")
    forecasts = Output("Campaign", properties=["sales"])

    def compute(self, ctx):
        rate = ctx.read(self.market).first()["yield"]
        for campaign in ctx.read(self.campaigns):
            if campaign.budget * rate > 10_000:
                raise ValueError("too good to be true")
            ctx.update(self.forecasts, campaign.id, {"sales": campaign.budget * rate})


@pytest.fixture
def ads(main):
    """Three campaigns with budgets of 600 in all, and sales forecast at twice that."""
    main.apply_schema(SCHEMA)
    with main.transaction() as tx:
        tx.upsert("Market", {"id": "all", "yield": 2})
        for key, channel, budget in [("a", "search", 100), ("b", "search", 200), ("c", "video", 300)]:
            tx.upsert("Campaign", {"id": key, "channel": channel, "budget": budget})
    main.run(Forecast).raise_for_status()
    return main


def plan_budget(world, name, budget):
    """A scenario that gives campaign `a` another budget, recomputed."""
    plan = world.create_scenario(name)
    plan.sql("UPDATE Campaign SET budget = $budget WHERE id = 'a'", budget=budget)
    plan.run(Forecast).raise_for_status()
    return plan


def rescore(main, rate):
    main.sql('UPDATE Market SET "yield" = $rate', rate=rate)
    main.run(Forecast).raise_for_status()


def branch_names(world):
    return sorted(branch.name for branch in world.branches())


def test_a_scenario_remembers_where_it_began(world, ads):
    origin = ads.head.id
    world.create_scenario("more", description="More for a")
    rescore(ads, 3)

    [plan] = world.scenarios()
    assert (plan.name, plan.source, plan.source_commit) == ("whatif-more", "main", origin)
    assert (plan.description, plan.status) == ("More for a", "ACTIVE")
    assert world.scenario("whatif-more").head.id == world.scenario("more").head.id == origin


def test_compare_gives_counts_cells_and_every_metric(world, ads):
    plan = world.create_scenario("shuffle")
    with plan.transaction() as tx:
        tx.update("Campaign", "a", {"budget": 150})
        tx.upsert("Campaign", {"id": "d", "channel": "video", "budget": 10})
        tx.delete("Campaign", "b")
    [run] = plan.run_all([Forecast])

    seen = plan.compare()

    assert (run.mode, run.processed_count) == ("incremental", 2)
    assert (seen.added, seen.modified, seen.deleted) == (1, 1, 1)
    edited = [cell for cell in seen.diff.to_arrow().to_pylist() if cell["key"] == "a"]
    assert {(c["property"], c["old"], c["new"]) for c in edited} == {("budget", "100", "150"), ("sales", "200", "300")}
    assert (seen.metrics["sales"].before, seen.metrics["sales"].after) == (1200, 920)
    assert seen.metrics["by_channel"].after.to_pydict() == {"channel": ["search", "video"], "budget": [150, 310]}
    assert ads.metric("sales") == 1200


def test_the_baseline_is_the_origin_or_the_present_head(world, ads):
    plan = plan_budget(world, "more", 150)
    rescore(ads, 3)

    origin, head = plan.compare(), plan.compare(against="head")

    assert (origin.metrics["sales"].before, origin.metrics["sales"].after, origin.modified) == (1200, 1300, 1)
    assert (head.metrics["sales"].before, head.metrics["sales"].after, head.modified) == (1800, 1300, 4)
    with pytest.raises(ow.OntoError, match="yesterday"):
        plan.compare(against="yesterday")


def test_a_metric_that_only_the_scenario_has_has_no_before(world, ads):
    plan = world.create_scenario("counted")
    plan.apply_schema({**SCHEMA, "metric": {**SCHEMA["metric"], "n": {"sql": "SELECT count(*) FROM Campaign"}}})

    change = plan.compare().metrics["n"]

    assert (change.before, change.after) == (None, 3)


def test_several_scenarios_compare_in_one_table(world, ads):
    plan_budget(world, "more", 150)
    plan_budget(world, "less", 50)

    table = world.compare_scenarios(["more", "less"])

    assert table.column_names == ["measure", "baseline", "whatif-more", "whatif-less"]
    rows = {measure: values for measure, *values in zip(*table.to_pydict().values(), strict=True)}
    assert rows["sales"] == ["1200", "1300", "1100"]
    assert rows["by_channel[search].budget"] == ["300", "350", "250"]
    assert rows["entities modified"] == [None, "1", "1"]


def test_scenarios_from_different_commits_each_show_their_own_baseline(world, ads):
    plan_budget(world, "early", 150)
    rescore(ads, 3)
    plan_budget(world, "late", 150)

    [sales] = [row for row in world.compare_scenarios(["early", "late"]).to_pylist() if row["measure"] == "sales"]

    assert (sales["baseline of whatif-early"], sales["whatif-early"]) == ("1200", "1300")
    assert (sales["baseline of whatif-late"], sales["whatif-late"]) == ("1800", "1950")


def test_apply_merges_and_closes_the_scenario(world, ads):
    plan = plan_budget(world, "more", 150)

    result = plan.apply()

    assert result.commit.id == ads.head.id
    assert ads.metric("sales") == 1300
    assert (plan.status, branch_names(world), world.scenarios()) == ("APPLIED", ["main"], [])
    assert ads.run(Forecast).mode == "up_to_date"
    for closed in (plan.apply, plan.compare):
        with pytest.raises(ow.OntoError, match="applied"):
            closed()


def test_apply_of_an_untouched_scenario_closes_it_without_a_commit(world, ads):
    before = ads.head.id
    plan = world.create_scenario("nothing")

    result = plan.apply()

    assert (result.merged, result.commit, ads.head.id, plan.status) == (True, None, before, "APPLIED")


def test_discard_leaves_the_source_alone_and_frees_the_name(world, ads):
    before = ads.head.id
    plan_budget(world, "more", 150).discard()

    assert (ads.head.id, branch_names(world)) == (before, ["main"])
    assert [plan.status for plan in world.scenarios(include_closed=True)] == ["DISCARDED"]
    assert world.create_scenario("more").compare().modified == 0


def test_a_conflict_lands_nothing_until_it_is_settled(world, ads):
    plan = plan_budget(world, "more", 150)
    ads.sql("UPDATE Campaign SET budget = 120 WHERE id = 'a'")
    before = ads.head.id

    refused = plan.apply([Forecast])

    [conflict] = refused.conflicts
    assert (conflict.property, conflict.base, conflict.source, conflict.target) == ("budget", 100, 150, 120)
    assert (refused.merged, ads.head.id, plan.status) == (False, before, "ACTIVE")
    assert plan.apply([Forecast], resolutions=[conflict.use(135)]).merged
    assert ads.get("Campaign", "a")["sales"] == 270


def test_a_dry_run_of_apply_lands_nothing(world, ads):
    plan = plan_budget(world, "more", 150)
    rescore(ads, 3)
    before = ads.head.id

    result = plan.apply([Forecast], dry_run=True)

    assert (result.merged, result.commit, ads.head.id, plan.status) == (True, None, before, "ACTIVE")


def test_a_scenario_survives_gc_and_applies_after_main_was_rescored(world, ads):
    plan = plan_budget(world, "more", 150)
    rescore(ads, 3)
    ads.compact()

    assert world.gc(keep=timedelta(0)).commits_pruned > 0

    sales = plan.compare().metrics["sales"]
    assert (sales.before, sales.after) == (1200, 1300)
    assert plan.apply().conflicts == []
    assert ads.get("Campaign", "a") == {"id": "a", "channel": "search", "budget": 150, "sales": 300}
    assert ads.run(Forecast).status == "SUCCESS"
    assert ads.metric("sales") == 1950
    world.verify()


def test_apply_given_the_transforms_recomputes_in_the_same_step(world, ads):
    plan = plan_budget(world, "more", 150)
    rescore(ads, 3)
    moves = len(ads.ref_log())

    result = plan.apply([Forecast])

    assert [run.status for run in result.runs] == ["SUCCESS"]
    assert ads.metric("sales") == 1950
    assert len(ads.ref_log()) == moves + 1
    assert plan.status == "APPLIED"


def test_apply_does_not_compute_again_what_the_scenario_computed(world, ads):
    assert [run.mode for run in plan_budget(world, "more", 150).apply([Forecast]).runs] == ["up_to_date"]


def test_a_commit_to_the_source_during_apply_is_kept(world, ads):
    @WorldTransform(name="interloper", max_change_ratio=1.0)
    class Interloper:
        markets = Output("Market", properties=["yield"])

        def compute(self, ctx):
            ads.sql("UPDATE Campaign SET channel = 'radio' WHERE id = 'c'")
            ctx.update(self.markets, "all", {"yield": 5})

    plan = plan_budget(world, "more", 150)

    assert plan.apply([Interloper, Forecast]).merged

    assert (ads.get("Campaign", "c")["channel"], ads.metric("sales"), plan.status) == ("radio", 3250, "APPLIED")


def test_an_edit_of_the_scenario_during_apply_is_not_lost(world, ads):
    plan = plan_budget(world, "more", 150)
    before = ads.head.id

    @WorldTransform(name="interloper", max_change_ratio=1.0)
    class Interloper:
        markets = Output("Market", properties=["yield"])

        def compute(self, ctx):
            plan.sql("UPDATE Campaign SET budget = 175 WHERE id = 'a'")

    with pytest.raises(ow.OntoError, match="more"):
        plan.apply([Interloper])

    assert (ads.head.id, plan.status, plan.get("Campaign", "a")["budget"]) == (before, "ACTIVE", 175)


def test_apply_refuses_a_scenario_that_changed_since_it_was_reviewed(world, ads):
    plan = plan_budget(world, "more", 150)
    reviewed = plan.head.id
    plan.sql("UPDATE Campaign SET budget = 175 WHERE id = 'a'")

    with pytest.raises(ow.ConflictError, match="has moved"):
        plan.apply(expected_source=reviewed)


def test_a_failed_recomputation_applies_nothing(world, ads):
    plan = plan_budget(world, "more", 4000)
    rescore(ads, 3)
    before = ads.head.id

    with pytest.raises(ow.TransformError, match="too good to be true"):
        plan.apply([Forecast])

    assert (ads.head.id, plan.status, branch_names(world)) == (before, "ACTIVE", ["main", "whatif-more"])


def test_the_whatif_commands(world, ads, onto):
    onto("whatif", "create", "more", "--description", "More for a")
    onto("whatif", "create", "less")
    onto("--branch", "whatif-more", "sql", "UPDATE Campaign SET budget = 150 WHERE id = 'a'")

    compared = onto("whatif", "compare", "more", "less").stdout
    listed = onto("whatif", "list").stdout
    onto("whatif", "apply", "more")
    onto("whatif", "discard", "less")

    assert all(text in compared for text in ("whatif-more", "whatif-less", "350"))
    assert "More for a" in listed
    assert (ads.get("Campaign", "a")["budget"], branch_names(world)) == (150, ["main"])


NORTHWIND = """
[entity.Customer]
key = "customerID"
properties = { customerID = "string", revenue = "decimal(14,3)" }

[entity.Product]
key = "productID"
properties = { productID = "int", categoryID = "int", unitPrice = "decimal(10,3)" }

[entity.Order]
key = "orderID"
properties = { orderID = "int", customerID = { type = "string", references = "Customer" } }

[entity.OrderLine]
key = ["orderID", "productID"]
[entity.OrderLine.properties]
orderID = { type = "int", references = "Order" }
productID = { type = "int", references = "Product" }
quantity = "int"

[metric.revenue]
sql = "SELECT sum(revenue) FROM Customer"
"""
NORTHWIND_FILES = {"Customer": "customers", "Product": "products", "Order": "orders", "OrderLine": "order_details"}
SALES = "orders JOIN order_details USING (orderID) JOIN products USING (productID)"


@WorldTransform(name="list-revenue", per="Customer")
class ListRevenue:
    customers = Input("Customer", properties=["customerID"])
    orders = Input("Order")
    lines = Input("OrderLine")
    products = Input("Product", properties=["unitPrice"])
    revenues = Output("Customer", properties=["revenue"])

    def compute(self, ctx):
        price = {product.productID: product.unitPrice for product in ctx.read(self.products)}
        orders, lines = ctx.read(self.orders), ctx.read(self.lines)
        for customer in ctx.read(self.customers):
            own = [x for o in orders.filter(customerID=customer.customerID) for x in lines.filter(orderID=o.orderID)]
            if own:
                revenue = sum(line.quantity * price[line.productID] for line in own)
                ctx.update(self.revenues, customer.customerID, {"revenue": revenue})


def northwind_in_sqlite(folder):
    database = sqlite3.connect(":memory:")
    for name in NORTHWIND_FILES.values():
        with open(folder / f"{name}.csv", encoding="utf-8", newline="") as file:
            header, *rows = csv.reader(file)
        database.execute(f"CREATE TABLE {name} ({', '.join(f'{column} NUMERIC' for column in header)})")
        database.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(header))})", rows)
    return database


def sqlite_revenues(database):
    rows = database.execute(f"SELECT customerID, sum(quantity * products.unitPrice) FROM {SALES} GROUP BY 1")
    return {customer: Decimal(f"{revenue:.3f}") for customer, revenue in rows}


def revenues(branch):
    rows = branch.sql("SELECT customerID, revenue FROM Customer WHERE revenue IS NOT NULL").to_pylist()
    return {row["customerID"]: row["revenue"] for row in rows}


def test_raising_one_northwind_category_recomputes_only_its_buyers(world, main, shared_data, tmp_path):
    folder = shared_data / "northwind"
    (tmp_path / "northwind.toml").write_text(NORTHWIND)
    main.apply_schema(tmp_path / "northwind.toml")
    for type_name, file in NORTHWIND_FILES.items():
        main.load(type_name, folder / f"{file}.csv", null="NULL", ignore_unknown=True)
    main.run(ListRevenue).raise_for_status()
    database = northwind_in_sqlite(folder)
    before = sqlite_revenues(database)
    database.execute("UPDATE products SET unitPrice = unitPrice * 1.1 WHERE categoryID = 7")
    after = sqlite_revenues(database)
    [[buyers]] = database.execute(f"SELECT count(DISTINCT customerID) FROM {SALES} WHERE categoryID = 7")
    database.close()

    plan = world.create_scenario("produce")
    plan.sql("UPDATE Product SET unitPrice = unitPrice * 1.1 WHERE categoryID = 7")
    [run] = plan.run_all([ListRevenue])

    assert (run.mode, run.processed_count) == ("incremental", buyers)
    assert buyers < len(before)
    assert (revenues(main), revenues(plan)) == (before, after)
    revenue = plan.compare().metrics["revenue"]
    assert (revenue.before, revenue.after) == (sum(before.values()), sum(after.values()))
