"""Under `per=`: what a narrowed input may answer, and what an owned output loses."""

import pytest

from market import OpenOrders, Profiles, Spend, column, open_market, read
from onto_transform import Input, Output, WorldTransform


@pytest.fixture
def market(main):
    return open_market(main)


def per_customer(each, name="probe", **declared):
    """A transform that calls `each(ctx, self, customer)`."""

    def compute(self, ctx):
        for customer in ctx.read(self.customers):
            each(ctx, self, customer)

    members = {"customers": Input("Customer", properties=["tier"]), **declared, "compute": compute}
    return WorldTransform(name=name, per="Customer", max_change_ratio=1)(type("Probe", (), members))


def keys(branch, table):
    return set(column(read(branch, table), "id"))


def test_a_link_that_is_no_longer_made_goes_with_the_target_made_for_it(market):
    market.sql("INSERT INTO Alert VALUES ('alert-c5')")
    market.run(Spend).raise_for_status()
    assert keys(market, "Alert") == {"by-hand", "alert-c2", "alert-c5"}
    market.sql("UPDATE Product SET price = 1 WHERE id = 'p2'")
    assert market.run(Spend).raise_for_status().processed_count == 2
    assert read(market, "BigSpender") == []
    assert keys(market, "Alert") == {"by-hand", "alert-c5"}


def test_the_target_goes_when_its_owner_is_deleted(market):
    market.run(Spend).raise_for_status()
    market.sql("DELETE FROM Customer WHERE id = 'c2'")
    market.run(Spend).raise_for_status()
    assert keys(market, "Alert") == {"by-hand", "alert-c5"}


@pytest.mark.parametrize(("on_dev", "on_main"), [(0, 50), (50, 0)])
def test_a_merge_keeps_the_target_of_a_link_that_stays(world, market, on_dev, on_main):
    market.run(Spend).raise_for_status()
    dev = world.create_branch("dev")
    dev.sql("UPDATE Line SET quantity = $n WHERE id = 5", n=on_dev)
    market.sql("UPDATE Line SET quantity = $n WHERE id = 4", n=on_main)
    for branch in (dev, market):
        branch.run(Spend).raise_for_status()
    assert ("alert-c2" in keys(dev, "Alert")) != ("alert-c2" in keys(market, "Alert"))
    assert world.merge("dev", into="main").merged
    market.sql("UPDATE Line SET quantity = 0")
    market.run(Spend).raise_for_status()
    assert keys(market, "Alert") == {"by-hand"}


def test_in_a_shared_type_only_the_rows_it_created_go(market):
    market.sql("INSERT INTO Profile (id, customer_id, remark) VALUES ('profile-c0', 'c0', 'by hand')")
    market.run_all([Spend, Profiles])
    market.sql("DELETE FROM Order WHERE customer_id IN ('c0', 'c1')")
    market.run_all([Spend, Profiles])
    assert market.get("Profile", "profile-c1") is None
    assert market.get("Profile", "profile-c0") == {
        "id": "profile-c0",
        "customer_id": None,
        "level": None,
        "remark": "by hand",
    }


def test_ledgers_are_not_shown(world, market):
    before = market.head.id
    result = market.run(Spend).raise_for_status()
    assert set(result.changes) == {"Customer", "Order", "Alert", "BigSpender", "Receipt"}
    assert set(world.diff(before, "main").to_arrow()["type"].to_pylist()) == set(result.changes)


@pytest.mark.parametrize(
    "look_up",
    [
        lambda ctx, self, c: ctx.read(self.transfers).filter(to_id=c.id),
        lambda ctx, self, c: ctx.read(self.transfers).filter(amount=1).filter(to_id=c.id),
        lambda ctx, self, c: ctx.read_related("Transfer", from_id="c7"),
        lambda ctx, self, c: ctx.read_entity("Transfer", 7),
        lambda ctx, self, c: ctx.read_entity("Customer", "c7"),
    ],
)
def test_a_look_up_that_could_be_partial_is_an_error(market, look_up):
    result = market.run(per_customer(look_up, transfers=Input("Transfer", via="from_id")))
    assert result.status == "FAILED"
    assert "cannot answer" in result.error
    assert "via" in result.error
    assert "whole" in result.error


@pytest.mark.parametrize("via", ["from_id", ["from_id", "to_id"]])
@pytest.mark.parametrize("transfers_came_later", [False, True])
def test_another_owners_row_is_refused_even_when_they_would_share_a_shard(market, via, transfers_came_later):
    def payees(ctx, self, customer):
        for transfer in ctx.read(self.transfers).filter(from_id=customer.id):
            ctx.read_entity("Customer", transfer.to_id)

    transform = per_customer(payees, transfers=Input("Transfer", via=via))
    market.sql("DELETE FROM Transfer")
    if transfers_came_later:
        market.run(transform).raise_for_status()
    market.sql("INSERT INTO Transfer (id, from_id, to_id) VALUES (1, 'c3', 'c4'), (2, 'c4', 'c3')")
    assert "cannot answer" in market.run(transform).error


def test_what_an_owner_prints_is_kept_once(market):
    result = market.run(per_customer(lambda ctx, self, c: print(c.id), transfers=Input("Transfer", via="from_id")))
    assert result.output.split() == [f"c{c}" for c in range(8)]


def test_the_references_on_a_path_are_inputs_declared_or_not(market):
    def dearest(ctx, self, customer):
        orders = ctx.read(self.orders).filter(customer_id=customer.id)
        lines = [line for order in orders for line in ctx.read(self.lines).filter(order_id=order.id)]
        prices = [ctx.read_entity("Product", line.product_id).price for line in lines]
        ctx.update(self.out, customer.id, {"spend": max(prices)})

    inputs = {"orders": Input("Order", []), "lines": Input("Line", []), "products": Input("Product", ["price"])}
    market.run(per_customer(dearest, **inputs, out=Output("Customer", ["spend"]))).raise_for_status()
    assert column(read(market, "Customer"), "spend") == {f"c{c}": 5 * (c % 3 + 1) for c in range(8)}


@pytest.mark.parametrize("transfers", [Input("Transfer", via="to_id"), Input("Transfer", whole=True)])
def test_via_or_whole_makes_it_complete(market, transfers):
    def received(ctx, self, customer):
        own = ctx.read(self.transfers).filter(to_id=customer.id)
        assert len(own.filter(from_id="c0")) == (customer.id == "c1")
        ctx.update(self.out, customer.id, {"balance": sum(transfer.amount for transfer in own)})

    out = Output("Customer", properties=["balance"])
    market.run(per_customer(received, transfers=transfers, out=out), verify=True).raise_for_status()
    assert column(read(market, "Customer"), "balance") == {f"c{c}": c or 8 for c in range(8)}


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"transfers": Input("Transfer")}, "along Transfer.from_id or Transfer.to_id"),
        ({"transfers": Input("Transfer", via="form_id")}, "form_id"),
        ({"out": Output("Customer", properties=["tier"])}, "Customer.tier is both read and written"),
        ({"out": Output("Customer")}, "Customer is both read and written"),
        ({"out": Output("Badge", relationship=True)}, "Badge is not a link type"),
        ({"orders": Input("Order", properties=["opne"])}, "did you mean 'open'"),
    ],
)
def test_a_declaration_that_cannot_work_says_why(market, declared, message):
    assert message in market.run(per_customer(lambda *_: None, **declared)).error


@pytest.mark.parametrize("shard_size", [None, 1, 100])
@pytest.mark.parametrize(
    ("output", "values"),
    [
        (Output("Badge"), lambda customer: {"id": "shared"}),
        (Output("Profile"), lambda customer: {"id": "shared", "customer_id": customer.id}),
    ],
)
def test_one_key_for_two_owners_is_an_error(market, output, values, shard_size):
    probe = per_customer(lambda ctx, self, customer: ctx.create(self.out, values(customer)), out=output)
    error = market.run(probe, shard_size=shard_size).error
    assert "'shared' is written for two Customer" in error or "'shared' is written twice" in error


@pytest.mark.parametrize(("table", "owner"), [("Badge", None), ("Profile", "customer_id")])
def test_a_key_can_be_taken_only_once_its_owner_gives_it_up(market, table, owner):
    def crown(ctx, self, customer):
        if customer.tier == 9:
            ctx.create(self.out, {"id": "crown", **({owner: customer.id} if owner else {})})

    probe = per_customer(crown, out=Output(table))
    market.sql("UPDATE Customer SET tier = 9 WHERE id = 'c0'")
    market.run(probe).raise_for_status()
    market.sql("UPDATE Customer SET tier = 9 WHERE id = 'c1'")
    assert "written for two Customer" in market.run(probe).error
    market.sql("UPDATE Customer SET tier = 0 WHERE id = 'c0'")
    assert market.run(probe).raise_for_status().processed_count == 2
    assert keys(market, table) == {"crown"}
    market.sql("UPDATE Customer SET tier = 0 WHERE id = 'c1'")
    market.run(probe).raise_for_status()
    assert keys(market, table) == set()


def test_writing_for_another_owner_is_an_error(market):
    out = Output("Customer", properties=["spend"])
    probe = per_customer(lambda ctx, self, customer: ctx.update(self.out, "c7", {"spend": 1}), out=out)
    assert "Customer 'c7' was written, but is outside" in market.run(probe).error


def test_verify_catches_a_broken_promise(market):
    def count(ctx, self, customer):
        ctx.update(self.out, customer.id, {"spend": len(ctx.read(self.customers))})

    head = market.head.id
    result = market.run(per_customer(count, out=Output("Customer", properties=["spend"])), verify=True)
    assert "verification failed: spend of Customer" in result.error
    assert market.head.id == head


def test_replace_removes_what_a_run_no_longer_writes(market):
    @WorldTransform(name="open", max_change_ratio=1)
    class Open:
        orders = Input("Order", properties=["open"])
        badges = Output("Badge", replace=True)
        marks = Output("Order", properties=["total"], replace=True)

        def compute(self, ctx):
            for order in ctx.read(self.orders).filter(open=True):
                ctx.create(self.badges, {"id": order.id})
                ctx.update(self.marks, order.id, {"total": 1})

    market.run(Open).raise_for_status()
    market.sql("UPDATE Order SET open = (id = 'o3')")
    assert market.run(Open).raise_for_status().processed_count == 2
    assert keys(market, "Badge") == {"o3"}
    assert column(read(market, "Order"), "total") == {f"o{o}": 1 if o == 3 else None for o in range(16)}


def test_a_row_goes_when_a_merge_keeps_it_but_not_its_owner(world, main):
    open_market(main)
    with main.transaction("Order") as tx:
        tx.upsert("Customer", {"id": "new", "tier": 1})
        tx.upsert("Order", {"id": "only", "customer_id": "new", "open": True})
    main.run(OpenOrders).raise_for_status()
    dev = world.create_branch("dev")
    dev.sql("UPDATE Order SET open = false WHERE id = 'only'")
    main.sql("UPDATE Customer SET tier = 2 WHERE id = 'new'")
    for branch in (dev, main):
        branch.run(OpenOrders).raise_for_status()
    assert world.merge("dev", into="main").merged
    assert main.get("Badge", "badge-only") is not None
    assert main.run(OpenOrders).raise_for_status().mode == "incremental"
    assert main.get("Badge", "badge-only") is None


def test_a_target_that_a_revert_brings_back_without_its_link_goes_again(market):
    market.run(Spend).raise_for_status()
    link = read(market, "BigSpender")[0]
    with market.transaction("Stop spending") as tx:
        tx.sql("UPDATE Order SET customer_id = NULL WHERE customer_id = $id", id=link["source_id"])
        tx.delete("BigSpender", (link["source_id"], link["target_id"]))
    market.run(Spend).raise_for_status()
    market.revert(market.head.id)
    assert market.get("Alert", link["target_id"]) is not None
    assert market.run(Spend).raise_for_status().mode == "incremental"
    assert market.get("Alert", link["target_id"]) is None


def test_an_emptied_row_goes_once_a_merge_marks_it_as_created(world, market):
    dev = world.create_branch("dev")
    for branch in (market, dev):
        branch.sql("INSERT INTO Customer (id) VALUES ('new')")
    dev.sql("UPDATE Customer SET spend = 50 WHERE id = 'new'")
    dev.run(Profiles).raise_for_status()
    # More commits and a later run make main's own checkpoint the nearest, and there the row is already empty.
    market.sql("INSERT INTO Profile (id) VALUES ('profile-new')")
    for tier in (7, 8, 9):
        market.sql("UPDATE Customer SET tier = $tier WHERE id = 'new'", tier=tier)
    market.run(Profiles).raise_for_status()
    assert world.merge("dev", into="main", strategy="target_wins").merged
    assert market.get("Profile", "profile-new")["customer_id"] is None
    assert market.run(Profiles).raise_for_status().mode == "incremental"
    assert market.get("Profile", "profile-new") is None
