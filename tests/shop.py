"""A small world of customers and orders that many tests start from."""

import copy

import pytest

SCHEMA = {
    "entity": {
        "Customer": {
            "properties": {
                "id": "string",
                "name": "string",
                "email": {"type": "string", "unique": True},
                "score": "float",
                "visits": "int",
            }
        },
        "Order": {
            "properties": {
                "id": "int",
                "customer_id": {"type": "string", "references": "Customer"},
                "total": "decimal(10,2)",
            }
        },
    },
    "link": {"Knows": {"source": "Customer", "target": "Customer", "properties": {"since": "int"}}},
}


def schema_with(**customer_properties):
    """The schema with these properties of Customer added, replaced, or (with None) dropped."""
    schema = copy.deepcopy(SCHEMA)
    properties = schema["entity"]["Customer"]["properties"]
    for name, definition in customer_properties.items():
        if definition is None:
            del properties[name]
        else:
            properties[name] = definition
    return schema


def open_shop(branch):
    """Three customers, of whom Ann has one order."""
    branch.apply_schema(SCHEMA)
    with branch.transaction("Open the shop") as tx:
        for key, name in [("a", "Ann"), ("b", "Bob"), ("c", "Cy")]:
            tx.upsert("Customer", {"id": key, "name": name, "email": f"{key}@shop", "score": 1.0, "visits": 1})
        tx.upsert("Order", {"id": 1, "customer_id": "a"})
    return branch


def put(branch, key, **values):
    """Commits one upsert of a customer, and returns the branch's new head."""
    with branch.transaction(f"Edit {key}") as tx:
        tx.upsert("Customer", {"id": key, **values})
    return branch.head


def remove(branch, key, type_name="Customer"):
    with branch.transaction(f"Delete {key}") as tx:
        tx.delete(type_name, key)
    return branch.head


def rows(reader, type_name="Customer", order="id"):
    return reader.sql(f'SELECT * FROM "{type_name}" ORDER BY {order}').to_pylist()


def column(reader, name, type_name="Customer"):
    """One property of every entity, by key."""
    return {row["id"]: row[name] for row in rows(reader, type_name)}


def cells(diff):
    return [tuple(row.values()) for row in diff.to_arrow().to_pylist()]


def refused(error, branch, match, write):
    """Asserts that a transaction doing `write` raises `error` and leaves the branch where it was."""
    before = branch.head.id
    with pytest.raises(error, match=match), branch.transaction("Refused") as tx:
        write(tx)
    assert branch.head.id == before
