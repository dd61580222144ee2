"""What everyday work costs in S3 requests. `ONTO_TEST_SCALE=25 pytest -s` prints the figures of docs/scaling.md."""

from collections import Counter
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.compute as pc

import ontoworld as ow
from shared.accounts import SCHEMA, balances, rows, tiny
from shared.relay import Relay

KINDS = ("get", "put", "list", "delete")
SEGMENT_ROWS = 1 << 18
SHOP = {
    "entity": {
        "Customer": {"properties": {"id": "int", "name": "string", "age": "float", "spent": "float"}},
        "Order": {
            "properties": {"id": "int", "customer": {"type": "int", "references": "Customer"}, "amount": "float"}
        },
    }
}


@ow.WorldTransform(name="spending", per="Customer")
class Spending:
    customers = ow.Input("Customer", properties=["age"])
    orders = ow.Input("Order")
    totals = ow.Output("Customer", properties=["spent"])

    def compute(self, ctx):
        customers, orders = (ctx.read(source).to_arrow() for source in (self.customers, self.orders))
        # Each customer has one order.
        amounts = orders["amount"].take(pc.index_in(customers["id"], orders["customer"].combine_chunks()))
        ctx.write(self.totals, pa.table({"id": customers["id"], "spent": pc.multiply(amounts, customers["age"])}))


@contextmanager
def counting(store, what):
    before, made = store.io_stats(), Counter()
    yield made
    after = store.io_stats()
    made.update({kind: getattr(after, f"{kind}_requests") - getattr(before, f"{kind}_requests") for kind in KINDS})
    print(f"{what}: {dict(+made)}, {after.bytes_written - before.bytes_written} bytes written")


def test_the_counts_are_those_on_the_wire(main, shared_store, s3, monkeypatch):
    main.apply_schema(SCHEMA)
    with Relay(s3.endpoint) as relay:
        monkeypatch.setenv("AWS_ENDPOINT_URL", relay.url)
        store = tiny(shared_store.location)
        branch = store.world("test").branch("main")
        branch.load("Account", rows(20, 1))
        assert balances(branch) == [1] * 20
        store.delete_world("test")
    lines = [request.split(b"\r\n")[0] for request in relay.sent if b" HTTP/1.1\r\n" in request]
    seen = Counter("LIST" if b"list-type" in line else line.split()[0].decode() for line in lines)
    stats = store.io_stats()
    counted = [getattr(stats, f"{kind}_requests") for kind in KINDS]
    assert counted == [seen["GET"], seen["PUT"], seen["LIST"], seen["POST"] + seen["DELETE"]]
    assert min(counted) > 0


def test_requests_follow_the_size_of_the_work(store, main, shared_store, stored_files, scale):
    count = 40_000 * scale
    ids, segments = pa.array(range(count)), -(-count // SEGMENT_ROWS)
    noise = pc.random(count, initializer=1)
    main.apply_schema(SHOP)

    with counting(store, f"load {count} customers") as made:
        main.load("Customer", pa.table({"id": ids, "name": pc.cast(noise, pa.string()), "age": noise}))
    assert made["put"] == len(stored_files()) == segments
    with counting(store, f"load {count} orders") as made:
        main.load("Order", pa.table({"id": ids, "customer": pc.array_sort_indices(noise), "amount": noise}))
    assert made["put"] == 3 * segments and made["list"] == made["delete"] == 0
    main.run(Spending, workers=1).raise_for_status()

    def cold():
        store = shared_store.connect()
        return store, store.world("test").branch("main")

    store, main = cold()
    for state, most in [("cold", 8), ("warm", 0)]:
        with counting(store, f"point read, {state}") as made:
            assert main.get("Customer", count // 2)["age"] == noise[count // 2].as_py()
        assert made.total() == made["get"] <= most and (made["get"] > 0) == (state == "cold")

    store, main = cold()
    with counting(store, "scan of one column, cold") as made:
        assert main.sql("SELECT max(age) FROM Customer")[0][0] == pc.max(noise)
    assert 0 < made.total() <= 12 * segments

    store, main = cold()
    for age, (state, most) in enumerate([("cold", 8), ("warm", 0)]):
        with counting(store, f"commit of one row, {state}") as made, main.transaction() as tx:
            tx.update("Customer", 7, {"age": float(age)})
        assert made.total() == made["get"] <= most

    store = cold()[0]
    for age, (state, changed) in enumerate([("cold", 1), ("warm", 1), ("cold", 500), ("warm", 500)], start=2):
        keys = list(range(7, count, count // changed))
        main.load("Customer", {"id": keys, "age": [float(age)] * changed})
        store = cold()[0] if state == "cold" else store
        with counting(store, f"incremental run of {changed}, {state}") as made:
            assert store.world("test").branch("main").run(Spending, workers=1).processed_count == changed
        assert made.total() == made["get"] <= (0 if state == "warm" else 20 if changed == 1 else 40 * segments)
