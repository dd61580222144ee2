"""A transaction that changes nothing, on a branch that moves meanwhile."""

import pytest

import ontoworld as ow
from shop import put


def test_a_write_of_the_old_value_conflicts_with_a_change_of_it(shop):
    tx = shop.transaction()
    tx.update("Customer", "a", {"name": "Ann"})
    put(shop, "a", name="Anne")
    with pytest.raises(ow.ConflictError, match="Customer 'a'"):
        tx.commit()


def test_a_write_of_the_old_value_ignores_other_changes(shop):
    tx = shop.transaction()
    tx.update("Customer", "a", {"name": "Ann"})
    put(shop, "a", visits=2)
    assert tx.commit() is None


def test_a_transaction_that_only_reads_never_conflicts(shop):
    tx = shop.transaction()
    tx.get("Customer", "a")
    put(shop, "a", name="Anne")
    assert tx.commit() is None
