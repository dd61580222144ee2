"""Revert, restore and cherry-pick add commits; history says who changed what."""

import pytest

import ontoworld as ow
from shop import SCHEMA, column, put, remove, rows, schema_with


def test_revert_undoes_one_commit_and_keeps_later_work(shop):
    with shop.transaction("Mistake") as tx:
        tx.update("Customer", "a", {"name": "Wrong"})
        tx.delete("Customer", "b")
        tx.upsert("Customer", {"id": "d"})
    later = put(shop, "a", visits=5)
    assert shop.revert(tx.result.id).commit.parents == (later.id,)
    assert column(shop, "name") == {"a": "Ann", "b": "Bob", "c": "Cy"}
    assert shop.get("Customer", "a")["visits"] == 5


def test_revert_conflicts_where_the_cell_changed_again(shop):
    mistake = put(shop, "a", name="Wrong")
    head = put(shop, "a", name="Better")
    [conflict] = shop.revert(mistake).conflicts
    assert (conflict.source, conflict.target) == ("Ann", "Better")
    assert shop.head == head


def test_revert_cannot_break_a_constraint(shop):
    added = put(shop, "d")
    shop.load("Order", {"id": [2], "customer_id": ["d"]})
    with pytest.raises(ow.ValidationError, match="Order"):
        shop.revert(added)


def test_reverting_a_merge_undoes_all_that_it_brought(world, shop):
    before = rows(shop)
    dev = world.create_branch("dev")
    put(dev, "a", visits=2)
    put(dev, "d")
    shop.revert(world.merge("dev").commit)
    assert rows(shop) == before


def test_reverting_a_drop_brings_the_values_back(shop):
    dropped = shop.apply_schema(schema_with(name=None), allow_drop=True).commit
    put(shop, "d")
    assert shop.revert(dropped).merged
    assert column(shop, "name") == {"a": "Ann", "b": "Bob", "c": "Cy", "d": None}


def test_restore_makes_schema_and_data_equal_to_a_ref(world, shop):
    good, schema, data = shop.head, shop.schema(), rows(shop)
    shop.apply_schema(schema_with(name=None, city="string"), allow_drop=True)
    last = remove(shop, "b")
    assert shop.restore(good).parents == (last.id,)
    assert (shop.schema(), rows(shop)) == (schema, data)
    assert not world.diff(good, "main")
    assert shop.restore(good) is None


def test_cherry_pick_takes_one_commit_alone(world, shop):
    dev = world.create_branch("dev")
    put(dev, "a", name="Not this")
    wanted = put(dev, "a", visits=7)
    before = shop.head
    assert shop.cherry_pick(wanted).commit.parents == (before.id,)
    assert shop.get("Customer", "a") == {"id": "a", "name": "Ann", "email": "a@shop", "score": 1.0, "visits": 7}
    assert shop.cherry_pick(wanted).commit is None
    assert world.merge("dev").merged


def test_history_lists_an_entitys_life_newest_first(shop):
    added = put(shop, "d", name="Di")
    put(shop, "a", visits=9)
    modified = put(shop, "d", visits=2)
    deleted = remove(shop, "d")
    history = shop.history("Customer", "d")
    assert [(entry.commit, entry.change) for entry in history] == [
        (deleted, "deleted"),
        (modified, "modified"),
        (added, "added"),
    ]
    assert history[0].values is None
    assert history[1].values == {"id": "d", "name": "Di", "email": None, "score": None, "visits": 2}
    assert shop.history("Customer", "d", limit=1) == history[:1]
    assert shop.history("Customer", "nobody") == []


def test_history_names_the_commit_that_made_a_change_and_not_the_merge(world, shop):
    on_dev = put(world.create_branch("dev"), "a", name="Anne")
    on_main = put(shop, "a", visits=2)
    world.merge("dev")
    history = shop.history("Customer", "a")
    assert [entry.commit for entry in history[:2]] == [on_main, on_dev]
    last_set = {name: entry.commit for entry in history for name in entry.current}
    assert (last_set["name"], last_set["visits"], last_set["email"]) == (on_dev, on_main, history[2].commit)


def test_history_follows_renames(shop):
    edit = put(shop, "a", name="Anne")
    properties = schema_with(name=None, title={"type": "string", "renamed_from": "name"})["entity"]["Customer"]
    order = {"properties": {**SCHEMA["entity"]["Order"]["properties"]}}
    order["properties"]["customer_id"] = {"type": "string", "references": "Client"}
    link = {"Knows": {**SCHEMA["link"]["Knows"], "source": "Client", "target": "Client"}}
    shop.apply_schema({"entity": {"Client": {**properties, "renamed_from": "Customer"}, "Order": order}, "link": link})
    latest, first = shop.history("Client", "a")
    assert (latest.commit, latest.changed, first.change) == (edit, ["title"], "added")


@pytest.mark.parametrize("edited_here", [None, "main"])
def test_cherry_pick_reaches_a_property_that_both_branches_added(world, shop, edited_here):
    dev = world.create_branch("dev")
    for branch in (shop, dev):
        branch.apply_schema(schema_with(note="string"))
    put(shop, "a", note=edited_here)
    put(dev, "b", note="left behind")
    assert shop.cherry_pick(put(dev, "c", note="picked")).merged
    assert column(shop, "note") == {"a": edited_here, "b": None, "c": "picked"}
    world.verify()


def test_history_credits_no_commit_with_a_property_that_came_after_it(shop):
    shop.apply_schema(schema_with(tier={"type": "int", "default": 3}))
    [added] = shop.history("Customer", "a")
    assert added.changed == added.current == list(added.values)


def test_cherry_pick_of_a_new_property_that_has_since_taken_an_older_ones_name(shop):
    added = shop.apply_schema(schema_with(note="string")).commit
    shop.apply_schema(schema_with(name=None, note="string"), allow_drop=True)
    shop.apply_schema(schema_with(name={"type": "string", "renamed_from": "note"}))
    before = shop.schema()
    assert shop.cherry_pick(added, "target_wins").merged
    assert shop.schema() == before
