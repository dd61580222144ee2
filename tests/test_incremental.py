"""Which entities a run recomputes, and why."""

import threading

import pytest

from market import Balance, OpenOrders, Profiles, Sold, Spend, column, expected, open_market, read, written
from onto_transform import Input, Output, WorldTransform

ALL = [OpenOrders, Spend, Balance, Profiles, Sold]


@pytest.fixture
def market(main):
    for result in open_market(main).run_all(ALL):
        result.raise_for_status()
    return main


def rerun(branch, transform, **options):
    """Runs a transform, checks what it wrote, and gives its mode and count."""
    result = branch.run(transform, **options).raise_for_status()
    assert written(branch)[transform] == expected(branch)[transform]
    return result.mode, result.processed_count


@pytest.mark.parametrize(
    ("edit", "transform", "count"),
    [
        ("UPDATE Customer SET tier = 7 WHERE id < 'c5'", OpenOrders, 5),
        ("DELETE FROM Order WHERE id = 'o1'", OpenOrders, 1),
        ("INSERT INTO Order (id, customer_id, open) VALUES ('before all', 'c3', true)", OpenOrders, 1),
        ("UPDATE Order SET customer_id = 'c5' WHERE id = 'o1'", OpenOrders, 2),
        ("UPDATE Order SET customer_id = 'c5' WHERE id = 'o1'", Spend, 2),
        ("UPDATE Order SET customer_id = NULL WHERE id = 'o1'", Spend, 1),
        ("UPDATE Line SET order_id = 'o9' WHERE id = 0", Spend, 2),
        ("UPDATE Product SET price = 99 WHERE id = 'p2'", Spend, 2),
        ("INSERT INTO Product (id, price) VALUES ('unsold', 1)", Spend, 0),
        ("DELETE FROM Customer WHERE id = 'c2'", Spend, 0),
        ("DELETE FROM Customer WHERE id = 'c2'", OpenOrders, 0),
        ("UPDATE Transfer SET to_id = 'c5' WHERE id = 0", Balance, 3),
        ("UPDATE Customer SET spend = 0 WHERE id = 'c1'", Spend, 1),
        ("UPDATE Badge SET tier = 9 WHERE id = 'badge-o1'", OpenOrders, 1),
        ("INSERT INTO Badge (id) VALUES ('stray')", OpenOrders, 0),
        ("UPDATE Line SET product_id = 'p1' WHERE id = 0", Sold, 2),
    ],
)
def test_an_edit_recomputes_only_those_it_reaches(market, edit, transform, count):
    market.sql(edit)
    assert rerun(market, transform, verify=True) == ("incremental", count)
    assert rerun(market, transform) == ("up_to_date", 0)


def test_a_property_that_is_not_read_runs_nothing(market):
    market.sql("UPDATE Customer SET note = 'moved house'")
    market.sql("UPDATE Product SET name = 'renamed'")
    head = market.head.id
    assert {result.mode for result in market.run_all(ALL)} == {"up_to_date"}
    assert market.head.id == head


def test_an_edit_that_is_undone_runs_nothing(market):
    market.sql("UPDATE Product SET price = 1")
    market.revert(market.head.id)
    assert rerun(market, Spend) == ("up_to_date", 0)


def test_a_branch_builds_on_its_sources_checkpoint(world, market):
    dev = world.create_branch("dev")
    dev.sql("UPDATE Line SET quantity = 9 WHERE id = 0")
    assert rerun(dev, Spend) == ("incremental", 1)
    assert rerun(market, Spend) == ("up_to_date", 0)
    world.merge("dev", into="main")
    assert rerun(market, Spend) == ("up_to_date", 0)


def test_where_a_run_changes_nothing_its_readers_do_not_run(market):
    market.sql("INSERT INTO Line VALUES (99, 'o0', 'p0', 0)")
    assert [status.stale for status in market.transform_status([Spend, Profiles])] == [True, True]
    assert [result.mode for result in market.run_all([Profiles, Spend])] == ["incremental", "up_to_date"]


def scaled(factor, version="1"):
    @WorldTransform(name="scaled", per="Customer", version=version, max_change_ratio=1)
    class Scaled:
        customers = Input("Customer", properties=["tier"])
        out = Output("Customer", properties=["spend"])

        def compute(self, ctx):
            for customer in ctx.read(self.customers):
                ctx.update(self.out, customer.id, {"spend": customer.tier * factor})

    return Scaled


@pytest.mark.parametrize("changed", [scaled(3), scaled(2, version="2")])
def test_new_code_on_the_same_data_is_a_full_run(main, changed):
    open_market(main).run(scaled(2)).raise_for_status()
    assert main.run(scaled(2)).mode == "up_to_date"
    result = main.run(changed)
    assert (result.mode, result.reason, result.processed_count) == ("full", "its code changed", 8)


def test_a_change_to_a_whole_input_recomputes_everyone(main):
    @WorldTransform(name="dearest", per="Customer")
    class Dearest:
        customers = Input("Customer", properties=[])
        products = Input("Product", properties=["price"])
        out = Output("Customer", properties=["spend"])

        def compute(self, ctx):
            for customer in ctx.read(self.customers):
                ctx.update(self.out, customer.id, {"spend": max(p.price for p in ctx.read(self.products))})

    open_market(main).run(Dearest).raise_for_status()
    main.sql("UPDATE Product SET price = 70 WHERE id = 'p0'")
    result = main.run(Dearest).raise_for_status()
    assert (result.mode, result.processed_count) == ("full", 8)
    assert "'products' is read whole" in result.reason
    assert set(column(read(main, "Customer"), "spend").values()) == {70}


def test_editing_the_output_of_hand_written_increments_forces_a_full_run(market):
    market.sql("UPDATE Product SET sold = 0 WHERE id = 'p0'")
    assert rerun(market, Sold) == ("full", 3)


def test_reading_the_clock_means_full_runs(main):
    @WorldTransform(name="late", per="Customer")
    class Late:
        customers = Input("Customer", properties=["tier"])
        out = Output("Customer", properties=["spend"])

        def compute(self, ctx):
            for customer in ctx.read(self.customers):
                if customer.tier > 5:
                    ctx.update(self.out, customer.id, {"spend": ctx.now.year})

    open_market(main).run(Late).raise_for_status()
    assert main.run(Late).mode == "up_to_date"
    main.sql("UPDATE Customer SET tier = 6 WHERE id = 'c0'")
    for _ in range(2):
        result = main.run(Late)
        assert (result.mode, result.reason, result.processed_count) == ("full", "it reads the clock", 8)


@pytest.mark.parametrize(
    ("date", "mode"),
    [
        ("now()", "full"),
        ("current_date", "full"),
        ("(SELECT current_timestamp)", "full"),
        ("'2026-01-01'", "up_to_date"),
    ],
)
def test_sql_can_read_the_clock_too(main, date, mode):
    @WorldTransform(name="dated", per="Customer")
    class Dated:
        customers = Input("Customer", properties=[])
        out = Output("Customer", properties=["spend"])

        def compute(self, ctx):
            query = f"SELECT id, 1 AS spend FROM customers WHERE CAST({date} AS date) > date '2000-01-01'"
            ctx.write(self.out, ctx.sql(query))

    open_market(main).run(Dated).raise_for_status()
    assert main.run(Dated).raise_for_status().mode == mode


def test_an_input_without_properties_leaves_out_what_is_written_downstream(main):
    @WorldTransform(name="first", per="Customer")
    class First:
        customers = Input("Customer")
        out = Output("Customer", properties=["spend"])

        def compute(self, ctx):
            for customer in ctx.read(self.customers):
                ctx.update(self.out, customer.id, {"spend": customer.tier})

    @WorldTransform(name="second", per="Customer")
    class Second:
        customers = Input("Customer", properties=["spend"])
        out = Output("Customer", properties=["balance"])

        def compute(self, ctx):
            for customer in ctx.read(self.customers):
                ctx.update(self.out, customer.id, {"balance": -customer.spend})

    assert [result.raise_for_status().name for result in open_market(main).run_all([Second, First])] == [
        "first",
        "second",
    ]
    main.sql("UPDATE Customer SET balance = 5")
    assert main.run(First).mode == "up_to_date"
    main.sql("UPDATE Customer SET note = 'read' WHERE id = 'c0'")
    assert main.run(First).processed_count == 1


def test_an_output_that_a_new_order_hides_does_not_go_stale_unnoticed(main):
    @WorldTransform(name="debt", per="Customer", max_change_ratio=1)
    class Debt:
        customers = Input("Customer")
        out = Output("Customer", properties=["balance"])

        def compute(self, ctx):
            for customer in ctx.read(self.customers):
                ctx.update(self.out, customer.id, {"balance": -customer.spend})

    class Spending(Spend):
        customers = Input("Customer")

    open_market(main)
    for mode in ("full", "up_to_date"):
        assert [result.raise_for_status().mode for result in main.run_all([Spending, Debt])] == [mode, mode]
    main.sql("UPDATE Product SET price = 1")
    assert "Customer.spend is not declared" in main.run_all([Debt, Spending])[0].error


def test_what_deletes_entities_runs_before_what_reads_them(main):
    @WorldTransform(name="count")
    class Count:
        orders = Input("Order", properties=[])
        out = Output("Badge")

        def compute(self, ctx):
            ctx.create(self.out, {"id": "orders", "tier": len(ctx.read(self.orders))})

    @WorldTransform(name="purge")
    class Purge:
        orders = Input("Order", properties=["open"])
        out = Output("Order", properties=["total"])

        def compute(self, ctx):
            for order in ctx.read(self.orders).filter(open=False):
                ctx.delete(self.out, order.id)

    open_market(main).run_all([Count, Purge])
    assert main.get("Badge", "orders")["tier"] == main.count("Order") == 10
    assert not any(status.stale for status in main.transform_status([Count, Purge]))


def test_a_failing_step_rolls_back_the_steps_before_it(market):
    @WorldTransform(name="broken")
    class Broken:
        customers = Input("Customer", properties=["spend"])

        def compute(self, ctx):
            raise ValueError("no")

    market.sql("UPDATE Product SET price = price + 1")
    head = market.head.id
    spend, broken = market.run_all([Broken, Spend])
    assert (spend.status, broken.status, market.head.id) == ("FAILED", "FAILED", head)
    assert "rolled back, because 'broken' failed" in spend.error
    assert rerun(market, Spend) == ("incremental", 8)


def test_a_reader_sees_the_old_world_or_the_new_never_a_mix(world, market):
    query = """
        SELECT (SELECT sum(spend) FROM Customer) AS spend, (SELECT sum(total) FROM Receipt) AS receipts,
               (SELECT sum(spend / 10) FROM Customer) AS due, (SELECT sum(level) FROM Profile) AS levels
    """
    seen, stop = [], threading.Event()

    def watch():
        while not stop.is_set():
            seen.extend(world.branch("main").sql(query).to_pylist())

    reader = threading.Thread(target=watch)
    reader.start()
    try:
        for _ in range(5):
            market.sql("UPDATE Product SET price = price + 7")
            before = market.head.id
            assert [result.status for result in market.run_all([Spend, Profiles])] == ["SUCCESS"] * 2
            assert market.head.parents[0] == before
    finally:
        stop.set()
        reader.join()
    assert seen
    assert all(row["spend"] == row["receipts"] and row["due"] == row["levels"] for row in seen)
