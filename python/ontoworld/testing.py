"""Runs transforms in tests, on a world that is thrown away afterwards."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Unpack

import ontoworld as ow
from ontoworld.files import SchemaSource
from ontoworld.transform.running import RunOptions


@contextmanager
def temporary_world(schema: SchemaSource, /, **tables: Any) -> Iterator[ow.Branch]:
    """Gives `main` of a new world that has this schema and, for each type named, these entities.

    They come as a list of dicts, a table or the path of a file, and land in one commit, so their order is free.
    """
    with tempfile.TemporaryDirectory(prefix="onto-test-", ignore_cleanup_errors=True) as folder:
        main = ow.connect(folder).create_world("test").branch("main")
        main.apply_schema(schema)
        with main.transaction("Test data") as tx:
            for entity_type, entities in tables.items():
                if isinstance(entities, list | tuple):
                    for entity in entities:
                        tx.upsert(entity_type, entity)
                else:
                    tx.load(entity_type, entities)
        yield main


def run_checked(branch: ow.Branch, transform: object, **options: Unpack[RunOptions]) -> ow.TransformResult:
    """Runs a transform and raises `TransformError` if it fails, or if its result differs from a full run's.

    The change ratio is not limited, since in a world of a few entities any edit is a large share.
    """
    checked: RunOptions = {"verify": True, "max_change_ratio": 1.0, **options}
    return branch.run(transform, **checked).raise_for_status()


def rows(branch: ow.Branch, entity_type: str, *properties: str) -> list[dict[str, Any]]:
    """Every entity of a type as a dict, in stored order; with `properties`, only those."""
    table = branch.to_arrow(entity_type)
    return (table.select(list(properties)) if properties else table).to_pylist(maps_as_pydicts="strict")
