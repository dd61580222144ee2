"""Small helpers for the tests of import and export."""

import pytest

import ontoworld as ow


def define(branch, /, **properties):
    """Gives the branch one type, `T`, whose key is an int unless `properties` says otherwise."""
    branch.apply_schema({"entity": {"T": {"properties": {"id": "int"} | properties}}})


def rows(branch, type="T", order="id"):
    return sorted(branch.to_arrow(type).to_pylist(), key=lambda row: row[order])


def column(branch, name):
    return [row[name] for row in rows(branch)]


def write(folder, content, name="data.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def refusal(branch, source, **options):
    """The message and hint of a load into `T` that must fail and change nothing."""
    head = branch.head.id
    with pytest.raises(ow.OntoError) as caught:
        branch.load("T", source, **options)
    assert not isinstance(caught.value, ow.InternalError)
    assert branch.head.id == head
    return f"{caught.value} {caught.value.hint}"
