"""After a small edit, a run computes only what the edit reaches."""

import pytest

from onto_transform import Input, Output, WorldTransform
from ontoworld.testing import rows


@WorldTransform(name="spending", per="Customer")
class PerCustomer:
    customers = Input("Customer", properties=["credit_rating"])
    transactions = Input("Transaction", properties=["customer_id"])
    segments = Output("Customer", properties=["segment"])

    def compute(self, ctx):
        for customer in ctx.read(self.customers):
            own = ctx.read(self.transactions).filter(customer_id=customer.id)
            ctx.update(self.segments, customer.id, {"segment": f"{customer.credit_rating}/{len(own)}"})


@WorldTransform(name="spending", incremental=True)
class ByHand:
    customers = Input("Customer", properties=["credit_rating"], incremental=True)
    transactions = Input("Transaction", properties=["customer_id"], incremental=True)
    segments = Output("Customer", properties=["segment"])

    def compute(self, ctx):
        keys = {customer.id for customer in ctx.read_changes(self.customers)}
        for removed in (False, True):
            keys |= {transaction.customer_id for transaction in ctx.read_changes(self.transactions, removed=removed)}
        for key in keys:
            rating = ctx.read_entity("Customer", key).credit_rating
            own = ctx.read_related("Transaction", customer_id=key)
            ctx.update(self.segments, key, {"segment": f"{rating}/{len(own)}"})


def assert_segments_are_right(bank):
    owners = [row["customer_id"] for row in rows(bank, "Transaction")]
    for customer in rows(bank, "Customer"):
        assert customer["segment"] == f"{customer['credit_rating']}/{owners.count(customer['id'])}"


@pytest.mark.parametrize("transform", [PerCustomer, ByHand])
def test_five_changed_customers_are_five_processed(bank, transform):
    first = bank.run(transform).raise_for_status()
    assert (first.mode, first.processed_count) == ("full", 40)
    assert bank.run(transform).mode == "up_to_date"

    bank.sql("UPDATE Customer SET credit_rating = NULL WHERE id IN ('c1', 'c2', 'c3', 'c4', 'c5')")
    second = bank.run(transform).raise_for_status()
    assert (second.mode, second.processed_count, second.changes["Customer"].modified) == ("incremental", 5, 5)
    assert_segments_are_right(bank)

    moved = next(row for row in rows(bank, "Transaction") if row["customer_id"] != "c9")
    bank.sql("UPDATE Transaction SET customer_id = 'c9' WHERE id = $id", id=moved["id"])
    assert bank.run(transform).processed_count == 2
    assert_segments_are_right(bank)
    assert bank.run(transform, full=True).processed_count == 40


def test_alert_ids_may_contain_the_run_id(bank):
    @WorldTransform(name="alerts")
    class Alerts:
        customers = Input("Customer", properties=["id", "credit_rating"])
        alerts = Output("RiskAlert", relationship=True)

        def compute(self, ctx):
            for customer in ctx.read(self.customers).filter(credit_rating="CCC"):
                link = {"source_id": customer.id, "target_id": f"alert-{ctx.run_id}-{customer.id}"}
                ctx.create_relationship(self.alerts, link)

    runs = [bank.run(Alerts, full=True, verify=True).raise_for_status() for _ in range(2)]
    poor = [row["id"] for row in rows(bank, "Customer") if row["credit_rating"] == "CCC"]
    assert poor
    assert {row["id"] for row in rows(bank, "Alert")} == {f"alert-{run.run_id}-{key}" for run in runs for key in poor}


def test_a_transform_with_no_inputs_runs_every_time(bank):
    @WorldTransform(name="training")
    class Training:
        model = Output("RiskModel")

        def compute(self, ctx):
            ctx.create(self.model, {"id": ctx.run_id, "weights": {"amount": 1}})

    assert [bank.run(Training).mode for _ in range(2)] == ["full", "full"]
    assert bank.count("RiskModel") == 3
