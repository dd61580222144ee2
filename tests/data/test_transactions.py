"""A transaction reads one snapshot, lands whole or not at all, and loses no update."""

from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

import ontoworld as ow
from shop import column, put, refused, remove, schema_with


def test_many_writes_make_one_commit(shop, recorded_author):
    before = shop.head
    with shop.transaction("Several things", author="ann") as tx:
        tx.upsert("Customer", {"id": "d", "name": "Di"})
        tx.update("Customer", "a", {"name": "Anne"})
        tx.delete("Customer", "c")
        tx.load("Customer", pa.table({"id": ["e"], "name": ["Ed"]}))
        tx.sql("UPDATE Customer SET name = name || '!' WHERE id IN ('d', 'e')")
    head = shop.head
    assert tx.result == head
    assert (head.parents, head.message, head.author) == ((before.id,), "Several things", recorded_author("ann"))
    assert column(shop, "name") == {"a": "Anne", "b": "Bob", "d": "Di!", "e": "Ed!"}
    change = head.changes["Customer"]
    assert (change.added, change.modified, change.deleted) == (2, 1, 1)


def test_writes_show_inside_the_transaction_and_nowhere_else(shop):
    with shop.transaction("Private") as tx:
        tx.update("Customer", "a", {"name": "Anne"})
        tx.delete("Customer", "b")
        assert tx.get("Customer", "a")["name"] == "Anne"
        assert tx.get("Customer", "b") is None
        assert column(tx, "name") == {"a": "Anne", "c": "Cy"}
        assert column(shop, "name") == {"a": "Ann", "b": "Bob", "c": "Cy"}


def test_an_exception_discards_the_writes(shop):
    def fail(tx):
        tx.update("Customer", "a", {"name": "Anne"})
        raise ZeroDivisionError("mine")

    refused(ZeroDivisionError, shop, "mine", fail)


def test_a_transaction_can_be_ended_by_hand_and_only_once(shop):
    with shop.transaction("Dropped") as tx:
        tx.delete("Customer", "b")
        tx.rollback()
    assert shop.get("Customer", "b") is not None

    tx = shop.transaction("Kept")
    tx.delete("Customer", "b")
    assert tx.commit() == shop.head
    with pytest.raises(ow.InvalidError, match="ended"):
        tx.delete("Customer", "c")


def test_writing_what_is_there_makes_no_commit(shop):
    before = shop.head
    with shop.transaction("Nothing") as tx:
        tx.update("Customer", "a", {"name": "Other"})
        tx.update("Customer", "a", {"name": "Ann"})
        tx.upsert("Customer", {"id": "brief"})
        tx.delete("Customer", "brief")
    assert tx.result is None
    assert shop.head == before


def test_upsert_and_load_leave_unmentioned_properties_alone(shop):
    put(shop, "a", score=2.0)
    shop.load("Customer", pa.table({"id": ["a"], "visits": [5]}))
    assert shop.get("Customer", "a") == {"id": "a", "name": "Ann", "email": "a@shop", "score": 2.0, "visits": 5}


def test_replace_also_deletes_absent_keys(shop):
    shop.load("Customer", pa.table({"id": ["a", "z"], "visits": [5, 6]}), mode="replace")
    assert column(shop, "name") == {"a": "Ann", "z": None}


def test_an_entity_deleted_and_made_again_starts_empty(shop):
    with shop.transaction("Again") as tx:
        tx.delete("Customer", "b")
        tx.upsert("Customer", {"id": "b", "visits": 2})
    assert shop.get("Customer", "b") == {"id": "b", "name": None, "email": None, "score": None, "visits": 2}


def test_insert_needs_a_new_key_and_update_an_existing_one(shop):
    refused(ow.AlreadyExistsError, shop, "Customer", lambda tx: tx.insert("Customer", {"id": "a"}))
    refused(ow.NotFoundError, shop, "nobody", lambda tx: tx.update("Customer", "nobody", {"name": "X"}))


def test_update_cannot_change_a_key(shop):
    refused(ow.OntoError, shop, "key", lambda tx: tx.update("Customer", "b", {"id": "z"}))


def test_mistyped_names_get_a_suggestion(shop):
    refused(ow.NotFoundError, shop, "Customer", lambda tx: tx.upsert("Custmer", {"id": "a"}))
    refused(ow.NotFoundError, shop, "visits", lambda tx: tx.upsert("Customer", {"id": "a", "vists": 1}))


def test_a_refused_write_leaves_no_part_of_itself_in_the_transaction(shop):
    with shop.transaction("Carry on") as tx:
        with pytest.raises(ow.OntoError):
            tx.update("Customer", "a", {"name": "Half", "visits": "many"})
        with pytest.raises(ow.OntoError):
            tx.load("Customer", pa.table({"id": ["x", "y", "x"]}))
        tx.update("Customer", "b", {"name": "Rob"})
    assert column(shop, "name") == {"a": "Ann", "b": "Rob", "c": "Cy"}


def test_a_transaction_lands_on_a_branch_that_moved_elsewhere(shop):
    with shop.transaction("Slow") as tx:
        tx.update("Customer", "a", {"visits": tx.get("Customer", "a")["visits"] + 1})
        other = put(shop, "b", visits=7)
        assert tx.get("Customer", "a")["visits"] == 2
    assert shop.head.parents == (other.id,)
    assert column(shop, "visits") == {"a": 2, "b": 7, "c": 1}


@pytest.mark.parametrize(
    ("read", "other"),
    [
        pytest.param(lambda tx: None, lambda branch: put(branch, "c", visits=7), id="same cell"),
        pytest.param(lambda tx: None, lambda branch: remove(branch, "c"), id="deleted"),
        pytest.param(lambda tx: tx.get("Customer", "b"), lambda branch: put(branch, "b", visits=7), id="read row"),
        pytest.param(lambda tx: tx.get("Customer", "z"), lambda branch: put(branch, "z"), id="read absence"),
        pytest.param(
            lambda tx: tx.sql("SELECT sum(visits) FROM Customer"), lambda branch: put(branch, "a", visits=7), id="sum"
        ),
        pytest.param(lambda tx: tx.sql("SELECT count(*) FROM Customer"), lambda branch: put(branch, "z"), id="count"),
        pytest.param(
            lambda tx: None, lambda branch: branch.apply_schema(schema_with(visits=None), allow_drop=True), id="schema"
        ),
    ],
)
def test_a_transaction_conflicts_when_what_it_read_or_wrote_changed(shop, read, other):
    tx = shop.transaction("Slow")
    read(tx)
    tx.update("Customer", "c", {"visits": 2})
    other(shop)
    head = shop.head
    with pytest.raises(ow.ConflictError):
        tx.commit()
    assert shop.head == head


def test_two_equal_increments_are_not_taken_for_one(shop):
    first, second = shop.transaction("First"), shop.transaction("Second")
    for tx in (first, second):
        tx.sql("UPDATE Customer SET visits = visits + 1 WHERE id = 'a'")
    first.commit()
    with pytest.raises(ow.ConflictError):
        second.commit()


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (lambda tx: tx.delete("Customer", "b"), lambda tx: tx.upsert("Order", {"id": 2, "customer_id": "b"})),
        (lambda tx: tx.update("Customer", "a", {"email": "x"}), lambda tx: tx.update("Customer", "b", {"email": "x"})),
    ],
    ids=["reference", "unique"],
)
@pytest.mark.parametrize("order", [1, -1])
def test_concurrent_transactions_cannot_break_a_constraint_together(world, shop, one, other, order):
    transactions = [shop.transaction("One"), shop.transaction("Other")]
    one(transactions[0])
    other(transactions[1])
    first, second = transactions[::order]
    first.commit()
    with pytest.raises((ow.ConflictError, ow.ValidationError)):
        second.commit()
    world.verify()


def test_threads_that_retry_lose_no_update(shop):
    def visit(_):
        while True:
            try:
                with shop.transaction("Visit") as tx:
                    tx.update("Customer", "a", {"visits": tx.get("Customer", "a")["visits"] + 1})
                return
            except ow.ConflictError:
                continue

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(visit, range(40)))
    assert shop.get("Customer", "a")["visits"] == 41


def test_a_transaction_on_a_deleted_branch_does_not_bring_it_back(world, shop):
    tx = world.create_branch("dev").transaction("Late")
    tx.delete("Customer", "b")
    world.delete_branch("dev")
    with pytest.raises(ow.NotFoundError):
        tx.commit()
    assert [branch.name for branch in world.branches()] == ["main"]
