"""Three-way merge by cell. Each case runs in both directions."""

import copy
import math
from decimal import Decimal

import pytest

import ontoworld as ow
from shop import SCHEMA, column, put, remove, rows, schema_with

STRATEGIES = ["fail_on_conflict", "source_wins", "target_wins"]


class Fork:
    """Two branches from one commit, and the direction in which they merge."""

    def __init__(self, world, left_is_source):
        self.world = world
        self.left, self.right = world.create_branch("left"), world.create_branch("right")
        self.source, self.target = (self.left, self.right) if left_is_source else (self.right, self.left)

    def merge(self, strategy="fail_on_conflict", **options):
        before = self.target.head
        result = self.world.merge(self.source, self.target, strategy, **options)
        assert self.target.head == (result.commit or before)
        self.world.verify()
        return result

    def merged(self, strategy="fail_on_conflict", **options):
        result = self.merge(strategy, **options)
        assert result.merged, result.conflicts
        return self.target

    def conflicts(self):
        result = self.merge()
        assert (result.merged, result.commit) == (False, None)
        return result.conflicts

    def winning(self, side):
        return "source_wins" if side is self.source else "target_wins"

    def left_and_right(self, conflict):
        return (conflict.source, conflict.target) if self.left is self.source else (conflict.target, conflict.source)


@pytest.fixture(params=[True, False], ids=["left into right", "right into left"])
def fork(request, world, shop):
    return Fork(world, request.param)


def test_different_cells_of_one_entity_merge(fork):
    put(fork.left, "a", name="Anne")
    put(fork.right, "a", visits=9)
    parents = (fork.target.head.id, fork.source.head.id)
    merged = fork.merged()
    assert merged.get("Customer", "a") == {"id": "a", "name": "Anne", "email": "a@shop", "score": 1.0, "visits": 9}
    assert merged.head.parents == parents


def test_one_cell_changed_twice_is_a_conflict_with_all_three_values(fork):
    put(fork.left, "a", name="Left")
    put(fork.right, "a", name=None)
    [conflict] = fork.conflicts()
    assert (conflict.kind, conflict.type, conflict.key, conflict.property) == ("cell", "Customer", "a", "name")
    assert (conflict.base, *fork.left_and_right(conflict)) == ("Ann", "Left", None)


def test_a_strategy_settles_only_the_cells_in_conflict(fork):
    put(fork.left, "a", name="Left", score=2.0)
    put(fork.right, "a", name="Right", visits=9)
    remove(fork.right, "c")
    merged = fork.merged(fork.winning(fork.left))
    assert merged.get("Customer", "a") == {"id": "a", "name": "Left", "email": "a@shop", "score": 2.0, "visits": 9}
    assert merged.get("Customer", "c") is None


def test_dropping_a_property_conflicts_with_an_edit_of_it(fork):
    fork.left.apply_schema(schema_with(visits=None), allow_drop=True)
    put(fork.right, "b", visits=9)
    [conflict] = fork.conflicts()
    assert (conflict.kind, conflict.key, conflict.property) == ("drop_modify", "b", "visits")
    assert "visits" not in fork.merged(fork.winning(fork.left)).get("Customer", "b")


def test_an_edit_that_wins_over_a_drop_keeps_the_whole_property(fork):
    fork.left.apply_schema(schema_with(visits=None), allow_drop=True)
    put(fork.right, "b", visits=9)
    assert column(fork.merged(fork.winning(fork.right)), "visits") == {"a": 1, "b": 9, "c": 1}


def test_dropping_a_property_merges_with_edits_of_others(fork):
    fork.left.apply_schema(schema_with(visits=None), allow_drop=True)
    put(fork.right, "b", name="Rob")
    assert fork.merged().get("Customer", "b") == {"id": "b", "name": "Rob", "email": "b@shop", "score": 1.0}


def test_dropping_a_type_conflicts_with_new_entities_of_it(fork):
    schema = copy.deepcopy(SCHEMA)
    del schema["entity"]["Order"]
    fork.left.apply_schema(schema, allow_drop=True)
    fork.right.sql("INSERT INTO Order (id, customer_id) VALUES (2, 'b')")
    assert {(conflict.kind, conflict.type) for conflict in fork.conflicts()} == {("drop_modify", "Order")}


@pytest.mark.parametrize("winner", ["left", "right"])
def test_deleting_an_entity_conflicts_with_an_edit_of_it(fork, winner):
    remove(fork.left, "b")
    put(fork.right, "b", name="Rob")
    edited = fork.right.get("Customer", "b")
    [conflict] = fork.conflicts()
    assert (conflict.kind, conflict.key, *fork.left_and_right(conflict)) == ("delete_modify", "b", None, edited)
    merged = fork.merged(fork.winning(getattr(fork, winner)))
    assert merged.get("Customer", "b") == (None if winner == "left" else edited)


def test_both_sides_may_delete_one_entity(fork):
    remove(fork.left, "b")
    remove(fork.right, "b")
    assert list(column(fork.merged(), "name")) == ["a", "c"]


def test_each_side_adds_a_property_and_one_also_edits_and_deletes(fork):
    fork.left.apply_schema(schema_with(city="string"))
    put(fork.left, "a", city="Oslo", name="Anne")
    remove(fork.left, "c")
    fork.right.apply_schema(schema_with(tier={"type": "int", "default": 3}))
    found = [(row["id"], row["name"], row["city"], row["tier"]) for row in rows(fork.merged())]
    assert found == [("a", "Anne", "Oslo", 3), ("b", "Bob", None, 3)]


def test_both_sides_add_one_property_with_the_same_type(fork):
    for side, key in [(fork.left, "a"), (fork.right, "b")]:
        side.apply_schema(schema_with(note="string"))
        put(side, key, note=side.name)
    assert column(fork.merged(), "note") == {"a": "left", "b": "right", "c": None}
    put(fork.source, "c", note="later")
    assert column(fork.merged(), "note") == {"a": "left", "b": "right", "c": "later"}


def test_both_sides_add_one_property_with_different_types(fork):
    fork.left.apply_schema(schema_with(note="string"))
    fork.right.apply_schema(schema_with(note="bool"))
    [conflict] = fork.conflicts()
    assert (conflict.kind, conflict.type, conflict.key, conflict.property) == ("schema", "Customer", None, "note")


def test_both_sides_add_one_type(fork):
    for side, key in [(fork.left, 1), (fork.right, 2)]:
        side.apply_schema({**SCHEMA, "entity": {**SCHEMA["entity"], "Tag": {"properties": {"id": "int", "v": "int"}}}})
        side.load("Tag", {"id": [key, 3], "v": [key, 3]})
    assert column(fork.merged(), "v", "Tag") == {1: 1, 2: 2, 3: 3}


def test_one_side_widens_a_type_and_the_other_adds_rows(fork):
    fork.left.apply_schema(schema_with(visits="decimal(21,2)"))
    put(fork.left, "a", visits=Decimal("1.50"))
    put(fork.right, "d", visits=4)
    visits = column(fork.merged(), "visits")
    assert {key: str(value) for key, value in visits.items()} == {"a": "1.50", "b": "1.00", "c": "1.00", "d": "4.00"}


def test_one_side_renames_a_property_and_the_other_edits_it(fork):
    fork.left.apply_schema(schema_with(name=None, title={"type": "string", "renamed_from": "name"}))
    put(fork.right, "b", name="Rob")
    assert column(fork.merged(), "title") == {"a": "Ann", "b": "Rob", "c": "Cy"}


def test_a_new_default_is_not_an_edit_that_conflicts_with_a_delete(fork):
    fork.left.apply_schema(schema_with(tier={"type": "int", "default": 3}))
    remove(fork.right, "c")
    put(fork.right, "d")
    assert column(fork.merged(), "tier") == {"a": 3, "b": 3, "d": 3}


def test_both_sides_add_one_key(fork):
    put(fork.left, "k", name="Same", score=1.0, visits=1)
    put(fork.right, "k", name="Same", score=2.0, visits=2)
    found = [(conflict.kind, conflict.property, *fork.left_and_right(conflict)) for conflict in fork.conflicts()]
    assert sorted(found) == [("add_add", "score", 1.0, 2.0), ("add_add", "visits", 1, 2)]
    put(fork.left, "k", score=2.0, visits=2)
    assert fork.merged().get("Customer", "k")["visits"] == 2


def test_merging_again_takes_only_what_is_new(fork):
    put(fork.target, "b", name="Rob")
    for name in ("First", "Second"):
        put(fork.source, "a", name=name)
        assert column(fork.merged(), "name") == {"a": name, "b": "Rob", "c": "Cy"}
    third = fork.merge()
    assert (third.merged, third.commit) == (True, None)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_link_to_a_deleted_customer_is_refused(fork, strategy):
    remove(fork.left, "c")
    fork.right.load("Knows", {"source_id": ["a"], "target_id": ["c"]})
    before = fork.target.head
    with pytest.raises(ow.ValidationError, match="Knows"):
        fork.merge(strategy)
    assert fork.target.head == before


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_one_unique_value_on_two_entities_is_refused(fork, strategy):
    put(fork.left, "first", email="same")
    put(fork.right, "second", email="same")
    with pytest.raises(ow.ValidationError, match="(?s)(?=.*first)(?=.*second)"):
        fork.merge(strategy)


def test_a_new_constraint_is_checked_against_the_other_sides_data(fork):
    fork.left.apply_schema(schema_with(score={"type": "float", "max": 10}))
    put(fork.right, "b", score=11.0)
    with pytest.raises(ow.ValidationError, match="score"):
        fork.merge(dry_run=True)


def test_a_rule_is_checked_on_the_merged_row(fork):
    for side in (fork.left, fork.right):
        side.apply_schema({**SCHEMA, "rule": {"small": {"entity": "Customer", "check": "score + visits < 10"}}})
    put(fork.left, "a", score=6.0)
    put(fork.right, "a", visits=6)
    with pytest.raises(ow.ValidationError, match="small"):
        fork.merge()


@pytest.mark.parametrize(("left", "right"), [(math.nan, math.nan), (0.0, -0.0)])
def test_equal_floats_are_no_conflict(fork, left, right):
    put(fork.left, "a", score=left)
    put(fork.right, "a", score=right)
    assert fork.merged().get("Customer", "a")["score"] == pytest.approx(left, nan_ok=True)


@pytest.mark.parametrize("left_is_source", [True, False])
def test_a_branch_made_from_an_empty_world_merges(world, left_is_source):
    fork = Fork(world, left_is_source)
    fork.left.apply_schema(SCHEMA)
    put(fork.left, "a", name="Ann")
    assert column(fork.merged(), "name") == {"a": "Ann"}


def test_a_merge_never_fast_forwards(world, shop):
    before = shop.head
    dev = world.create_branch("dev")
    put(dev, "a", visits=2)
    put(dev, "a", visits=3)
    assert world.merge("dev").commit.parents == (before.id, dev.head.id)
    assert world.at("main~1").commit == before


def test_several_merge_bases_are_merged_first(fork):
    left, right = put(fork.left, "a", visits=2), put(fork.right, "b", visits=2)
    assert fork.world.merge(right, fork.left).merged
    assert fork.world.merge(left, fork.right).merged
    # Against either base alone, one of these would look like a conflict or be lost.
    put(fork.left, "a", visits=3)
    put(fork.right, "b", visits=1)
    assert column(fork.merged(), "visits") == {"a": 3, "b": 1, "c": 1}


def test_a_conflict_that_the_sides_settled_differently_comes_back(fork):
    left, right = put(fork.left, "a", name="Left"), put(fork.right, "a", name="Right")
    assert fork.world.merge(right, fork.left, "target_wins").merged
    assert fork.world.merge(left, fork.right, "target_wins").merged
    assert [fork.left_and_right(conflict) for conflict in fork.conflicts()] == [("Left", "Right")]


def test_dropping_a_property_conflicts_with_a_new_entity_that_has_a_value_in_it(fork):
    fork.left.apply_schema(schema_with(visits=None), allow_drop=True)
    put(fork.right, "d", visits=9)
    put(fork.right, "e", name="Eve")
    [conflict] = fork.conflicts()
    assert (conflict.kind, conflict.key, conflict.property, conflict.base) == ("drop_modify", "d", "visits", None)
    assert column(fork.merged(fork.winning(fork.right)), "visits") == {"a": 1, "b": 1, "c": 1, "d": 9, "e": None}


def test_dropping_a_property_merges_with_a_new_entity_that_has_its_default(world, shop):
    shop.apply_schema(schema_with(tier={"type": "int", "default": 3}))
    fork = Fork(world, left_is_source=True)
    fork.left.apply_schema(SCHEMA, allow_drop=True)
    put(fork.right, "d")
    assert "tier" not in fork.merged().get("Customer", "d")


@pytest.mark.parametrize(("winner", "visits"), [("left", ["many", None, None]), ("right", [1, 9, 1])])
def test_an_edit_of_a_property_that_was_dropped_and_added_again_leaves_one_of_that_name(fork, winner, visits):
    fork.left.apply_schema(schema_with(visits=None), allow_drop=True)
    fork.left.apply_schema(schema_with(visits="string"))
    put(fork.left, "a", visits="many")
    put(fork.right, "b", visits=9)
    assert list(column(fork.merged(fork.winning(getattr(fork, winner))), "visits").values()) == visits


def test_new_links_that_win_over_a_drop_keep_the_type_of_their_ends(fork):
    fork.left.apply_schema({}, allow_drop=True)
    fork.right.load("Knows", {"source_id": ["a"], "target_id": ["b"]})
    merged = fork.merged(fork.winning(fork.right))
    assert (merged.count("Knows"), merged.count("Customer"), list(merged.schema()["entity"])) == (1, 3, ["Customer"])
    assert merged.apply_schema(merged.schema()).commit is None


def test_a_merge_that_would_break_a_metric_is_refused(fork):
    fork.left.apply_schema(schema_with(visits=None), allow_drop=True)
    fork.right.apply_schema({**SCHEMA, "metric": {"traffic": {"sql": "SELECT sum(visits) FROM Customer"}}})
    with pytest.raises(ow.ValidationError, match="traffic"):
        fork.merge()


def test_a_reference_that_wins_over_its_drop_orders_the_rows_again(fork):
    schema = copy.deepcopy(SCHEMA)
    del schema["entity"]["Order"]["properties"]["customer_id"]
    fork.left.apply_schema(schema, allow_drop=True)
    fork.right.sql("INSERT INTO Order (id, customer_id) VALUES (0, 'b')")
    assert fork.merged(fork.winning(fork.right)).to_arrow("Order")["customer_id"].to_pylist() == ["a", "b"]
