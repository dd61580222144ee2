"""Changing the schema of data that exists."""

import copy
from decimal import Decimal

import pytest

import ontoworld as ow
from shop import SCHEMA, column, put, rows, schema_with


def test_applying_the_same_schema_makes_no_commit(shop):
    assert shop.apply_schema(SCHEMA).commit is None
    assert shop.apply_schema(shop.schema()).commit is None


def test_a_file_and_a_dict_give_the_same_schema(main, tmp_path):
    path = tmp_path / "schema.toml"
    path.write_text('[entity.T.properties]\nid = "int"\nprice = { type = "decimal(4,2)", default = "1.10" }\n')
    assert main.apply_schema(path).commit == main.head
    same = {
        "entity": {"T": {"properties": {"id": "int", "price": {"type": "decimal(4,2)", "default": Decimal("1.1")}}}}
    }
    assert main.apply_schema(same).commit is None


def test_a_new_default_shows_in_existing_rows_and_a_later_one_does_not(shop):
    assert shop.apply_schema(schema_with(tier={"type": "int", "default": 1})).commit.changes == {}
    shop.apply_schema(schema_with(tier={"type": "int", "default": 2}))
    put(shop, "d")
    expected = {"a": 1, "b": 1, "c": 1, "d": 2}
    assert column(shop, "tier") == expected
    shop.compact()
    assert column(shop, "tier") == expected


def test_dropping_must_be_allowed_and_history_keeps_the_values(world, shop):
    with pytest.raises(ow.OntoError, match="allow.drop"):
        shop.apply_schema(schema_with(name=None))
    shop.apply_schema(schema_with(name=None), allow_drop=True)
    assert "name" not in shop.get("Customer", "a")
    assert world.at("main~1").get("Customer", "a")["name"] == "Ann"


def test_a_name_dropped_and_added_again_starts_empty(shop):
    shop.apply_schema(schema_with(name=None), allow_drop=True)
    shop.apply_schema(SCHEMA)
    assert set(column(shop, "name").values()) == {None}


def test_a_rename_keeps_the_values_and_can_be_applied_twice(shop):
    renamed = schema_with(name=None, title={"type": "string", "renamed_from": "name"})
    shop.apply_schema(renamed)
    assert shop.apply_schema(renamed).commit is None
    assert column(shop, "title") == {"a": "Ann", "b": "Bob", "c": "Cy"}


@pytest.mark.parametrize(("wider", "one"), [("float", 1.0), ("decimal(21,2)", Decimal("1.00"))])
def test_widening_converts_the_values_and_edits_no_entity(world, shop, wider, one):
    shop.apply_schema(schema_with(visits=wider))
    assert repr(shop.get("Customer", "a")["visits"]) == repr(one)
    assert world.diff("main~1", "main").modified == 0


def test_widening_that_would_round_a_value_is_refused(shop):
    put(shop, "a", visits=2**53 + 1)
    with pytest.raises(ow.OntoError, match="visits"):
        shop.apply_schema(schema_with(visits="float"))


@pytest.mark.parametrize(
    ("name", "definition"),
    [
        ("name", "int"),
        ("name", {"type": "string", "one_of": ["Ann", "Bob"]}),
        ("name", {"type": "string", "references": "Customer"}),
        ("visits", {"type": "int", "unique": True}),
        ("visits", {"type": "int", "min": 2}),
        ("city", {"type": "string", "required": True}),
        ("city", {"type": "string", "unique": True, "default": "Oslo"}),
    ],
)
def test_a_change_that_the_data_breaks_is_refused(shop, name, definition):
    before = shop.head
    with pytest.raises((ow.ValidationError, ow.InvalidError), match=name):
        shop.apply_schema(schema_with(**{name: definition}))
    assert shop.head == before


def test_a_new_rule_is_checked_against_the_data(shop):
    with pytest.raises(ow.ValidationError, match="regular"):
        shop.apply_schema({**SCHEMA, "rule": {"regular": {"entity": "Customer", "check": "visits > 1"}}})


def test_a_constraint_added_later_is_enforced_against_older_rows(shop):
    shop.apply_schema(schema_with(name={"type": "string", "unique": True}))
    with pytest.raises(ow.ValidationError, match="Ann"):
        put(shop, "d", name="Ann")


def test_data_can_be_mended_in_the_commit_that_constrains_it(shop):
    with shop.transaction("Require a city") as tx:
        tx.apply_schema(schema_with(city={"type": "string", "required": True}))
        tx.sql("UPDATE Customer SET city = 'Oslo'")
        tx.update("Customer", "a", {"city": "Rome"})
    assert column(shop, "city") == {"a": "Rome", "b": "Oslo", "c": "Oslo"}


def test_changing_the_clustering_keeps_the_rows(world, shop):
    before = rows(shop)
    schema = copy.deepcopy(SCHEMA)
    schema["entity"]["Customer"]["cluster_by"] = "name"
    shop.apply_schema(schema)
    put(shop, "a", name="Zed")
    assert rows(shop) == [{**before[0], "name": "Zed"}, *before[1:]]
    assert shop.to_arrow("Customer")["name"].to_pylist() == ["Bob", "Cy", "Zed"]
    world.verify()


def test_a_dry_run_shows_the_change_and_lands_nothing(shop):
    before = shop.head
    [line] = shop.apply_schema(schema_with(city="string"), dry_run=True).diff.schema_changes
    assert "city" in line
    assert shop.head == before


@pytest.mark.parametrize(
    ("schema", "named"),
    [
        (schema_with(name="strng"), "strng"),
        (schema_with(name={"type": "string", "requried": True}), "requried"),
        (schema_with(name={"type": "string", "references": "Nowhere"}), "Nowhere"),
        (schema_with(name={"type": "string", "references": "Order"}), "name"),
        (schema_with(visits={"type": "int", "default": "many"}), "many"),
        ({**SCHEMA, "rule": {"broken": {"entity": "Customer", "check": "nonsense > 1"}}}, "nonsense"),
        ({**SCHEMA, "entities": {}}, "entities"),
    ],
)
def test_a_faulty_schema_is_refused_naming_the_fault(main, schema, named):
    with pytest.raises(ow.OntoError, match=named):
        main.apply_schema(schema)
    assert len(main.log()) == 1


@pytest.mark.parametrize("source, target", [("kept", "main"), ("main", "kept")])
def test_a_type_added_again_merges_with_a_side_that_knows_both_as_one(world, main, source, target):
    schema = {"entity": {"T": {"properties": {"id": "int", "v": "int"}}}}
    main.apply_schema(schema)
    kept, earlier = world.create_branch("kept"), world.create_branch("earlier")
    main.apply_schema({}, allow_drop=True)
    main.apply_schema(schema)
    kept.cherry_pick(main.head.id)
    main.sql("INSERT INTO T VALUES (1, 10), (2, 20)")

    assert world.merge(source, into=target).merged
    assert world.merge(target, into="earlier").merged
    assert earlier.sql("SELECT * FROM T ORDER BY id").to_pylist() == [{"id": 1, "v": 10}, {"id": 2, "v": 20}]
    world.verify()
