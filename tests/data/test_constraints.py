"""Constraints hold on every commit."""

import math

import pyarrow as pa
import pytest

import ontoworld as ow
from shop import SCHEMA, column, put, refused, remove, rows, schema_with


@pytest.mark.parametrize(
    ("definition", "good", "bad"),
    [
        ({"type": "string", "required": True}, "", None),
        ({"type": "string", "one_of": ["A", "B"]}, "B", "b"),
        ({"type": "float", "min": 0, "max": 100}, 100.0, 100.00001),
        ({"type": "float", "min": 0, "max": 100}, 0.0, -1e-9),
        ({"type": "float", "min": 0, "max": 100}, None, math.nan),
        ({"type": "int", "max": 2**53}, 2**53, 2**53 + 1),
    ],
)
def test_a_property_constraint_admits_its_edge_and_refuses_beyond(main, definition, good, bad):
    main.apply_schema({"entity": {"T": {"properties": {"id": "string", "level": definition}}}})
    with main.transaction("Good") as tx:
        tx.upsert("T", {"id": "fine", "level": good})
    assert main.get("T", "fine")["level"] == good
    refused(ow.ValidationError, main, "(?s)level.*k17", lambda tx: tx.upsert("T", {"id": "k17", "level": bad}))
    refused(ow.ValidationError, main, "level", lambda tx: tx.update("T", "fine", {"level": bad}))
    refused(ow.ValidationError, main, "level", lambda tx: tx.load("T", pa.table({"id": ["x"], "level": [bad]})))


def test_a_required_property_left_out_of_a_new_entity_is_refused(main):
    main.apply_schema({"entity": {"T": {"properties": {"id": "int", "name": {"type": "string", "required": True}}}}})
    refused(ow.ValidationError, main, "name", lambda tx: tx.upsert("T", {"id": 1}))


def test_a_default_fills_what_a_new_entity_leaves_out_but_not_an_explicit_null(main):
    main.apply_schema({"entity": {"T": {"properties": {"id": "int", "tier": {"type": "string", "default": "basic"}}}}})
    with main.transaction("Write") as tx:
        tx.upsert("T", {"id": 1})
        tx.upsert("T", {"id": 2, "tier": None})
    assert column(main, "tier", "T") == {1: "basic", 2: None}


@pytest.mark.parametrize("record", [{"name": "No key"}, {"id": None}])
def test_an_entity_needs_its_key(shop, record):
    refused(ow.OntoError, shop, "id", lambda tx: tx.upsert("Customer", record))


@pytest.mark.parametrize("key_type", ["int", "string"])
def test_a_generated_key_is_filled_in_so_that_loading_appends(main, key_type):
    main.apply_schema({"entity": {"T": {"properties": {"id": {"type": key_type, "generated": True}, "v": "int"}}}})
    main.load("T", pa.table({"v": [1, 1]}))
    main.load("T", pa.table({"v": [1]}))
    with main.transaction("One more") as tx:
        tx.insert("T", {"v": 1})
    assert len(column(main, "v", "T")) == 4


def test_a_composite_key_is_a_tuple(main):
    main.apply_schema({"entity": {"T": {"key": ["a", "b"], "properties": {"a": "string", "b": "string", "v": "int"}}}})
    with main.transaction("Write") as tx:
        tx.upsert("T", {"a": "x", "b": "yz", "v": 1})
        tx.upsert("T", {"a": "xy", "b": "z", "v": 2})
        tx.update("T", ("xy", "z"), {"v": 3})
    assert [main.get("T", key)["v"] for key in [("x", "yz"), ("xy", "z")]] == [1, 3]
    remove(main, ("x", "yz"), "T")
    assert main.get("T", ("x", "yz")) is None
    with pytest.raises(ow.OntoError, match="key"):
        main.get("T", "x")


def test_a_unique_value_taken_twice_names_both_entities(shop):
    put(shop, "first", email="same")
    both = "(?s)(?=.*first)(?=.*second).*email"
    refused(ow.ValidationError, shop, both, lambda tx: tx.upsert("Customer", {"id": "second", "email": "same"}))


def test_unique_values_may_be_null_swapped_or_reused(shop):
    with shop.transaction("Shuffle") as tx:
        tx.update("Customer", "a", {"email": "b@shop"})
        tx.update("Customer", "b", {"email": "a@shop"})
        tx.delete("Customer", "c")
        tx.upsert("Customer", {"id": "d", "email": "c@shop"})
        tx.upsert("Customer", {"id": "e"})
        tx.upsert("Customer", {"id": "f"})
    assert column(shop, "email") == {"a": "b@shop", "b": "a@shop", "d": "c@shop", "e": None, "f": None}


def test_a_reference_must_exist_by_the_end_of_the_transaction(shop):
    refused(ow.ValidationError, shop, "ghost", lambda tx: tx.upsert("Order", {"id": 2, "customer_id": "ghost"}))
    with shop.transaction("Child first") as tx:
        tx.upsert("Order", {"id": 2, "customer_id": "ghost"})
        tx.upsert("Customer", {"id": "ghost"})
    assert shop.get("Order", 2)["customer_id"] == "ghost"


def family(branch, **reference):
    parent = {"type": "int", "references": "Node", **reference}
    branch.apply_schema({"entity": {"Node": {"properties": {"id": "int", "parent": parent}}}})
    branch.load("Node", pa.table({"id": [1, 2, 3, 4], "parent": [None, 1, 2, None]}))


def test_a_referenced_entity_cannot_be_deleted_by_default(main):
    family(main)
    refused(ow.ValidationError, main, "parent", lambda tx: tx.delete("Node", 1))


@pytest.mark.parametrize(
    ("reference", "left"),
    [
        ({"on_delete": "cascade"}, {4: None}),
        ({"on_delete": "set_null"}, {2: None, 3: 2, 4: None}),
        ({"enforce": False}, {2: 1, 3: 2, 4: None}),
    ],
)
def test_deleting_a_referenced_entity_follows_the_declared_rule(main, reference, left):
    family(main, **reference)
    remove(main, 1, "Node")
    assert column(main, "parent", "Node") == left


@pytest.mark.parametrize("end", ["b", "c"])
def test_a_link_goes_with_either_end(shop, end):
    with shop.transaction("Link") as tx:
        tx.upsert("Knows", {"source_id": "b", "target_id": "c"})
    remove(shop, end)
    assert rows(shop, "Knows", "source_id") == []


def test_a_missing_link_target_is_refused_unless_the_link_creates_it(shop):
    link = {"source_id": "a", "target_id": "new"}
    refused(ow.ValidationError, shop, "new", lambda tx: tx.upsert("Knows", link))
    shop.apply_schema({**SCHEMA, "link": {"Knows": {**SCHEMA["link"]["Knows"], "create_target": True}}})
    with shop.transaction("Link") as tx:
        tx.upsert("Knows", link)
    assert shop.get("Customer", "new") == {"id": "new", "name": None, "email": None, "score": None, "visits": None}


def test_a_rule_is_checked_against_the_whole_row(shop):
    rule = {"regulars_have_names": {"entity": "Customer", "check": "visits < 10 OR name IS NOT NULL"}}
    shop.apply_schema({**schema_with(), "rule": rule})
    put(shop, "a", visits=10)
    refused(ow.ValidationError, shop, "regulars_have_names", lambda tx: tx.update("Customer", "a", {"name": None}))


def test_names_are_any_text(main):
    main.apply_schema(
        {"entity": {"客户": {"key": "编号", "properties": {"编号": "string", 'GICS "Sector"': "string"}}}}
    )
    entity = {"编号": "一", 'GICS "Sector"': "x"}
    with main.transaction("写") as tx:
        tx.upsert("客户", entity)
    assert main.get("客户", "一") == entity
    assert rows(main, "客户", '"编号"') == [entity]
