"""The options for reading and writing files, and what needs no store."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, TypeAlias, TypedDict, Unpack

from ontoworld import _native
from ontoworld._tables import is_table, to_stream
from ontoworld.errors import ArgumentError

FilePath: TypeAlias = str | os.PathLike[str]
#: The path of a TOML file, or a dict of the same shape.
SchemaSource: TypeAlias = FilePath | Mapping[str, Any]
#: Files, folders or a database's URL, or tables by the names of their types.
InferenceSources: TypeAlias = FilePath | Iterable[FilePath] | Mapping[str, Any]
LoadMode: TypeAlias = Literal["upsert", "replace", "insert", "update", "delete"]

_NAME_THEM = 'give paths, or name each table\'s type: {"Customer": frame}'


class ReadOptions(TypedDict, total=False):
    """The keywords of `load`. Whatever is left out is worked out from the file, or asked for by an error."""

    format: str
    null: str | Sequence[str]
    encoding: str
    delimiter: str
    sheet: str | int
    header_row: int
    date_order: Literal["dmy", "mdy"]
    date_format: str
    timezone: str
    decimal_mark: Literal["point", "comma"]
    trim: bool
    no_quotes: bool
    ignore_unknown: bool
    escape_formulas: bool
    rejects: FilePath


class ExportOptions(TypedDict, total=False):
    """The keywords of `export`."""

    format: str
    null: str
    delimiter: str
    sheet: str
    escape_formulas: bool


@contextmanager
def as_paths(sources: InferenceSources) -> Iterator[list[str]]:
    """The sources as a list of paths. Inference reads files, so each named table is one until the block ends."""
    if isinstance(sources, Mapping):
        import tempfile  # slow to import

        with tempfile.TemporaryDirectory(prefix="onto-infer-") as folder:
            yield [_save(folder, name, table) for name, table in sources.items()]
        return
    paths: list[Any] = [sources]
    if isinstance(sources, Iterable) and not isinstance(sources, str) and not is_table(sources):
        paths = list(sources)
    for path in paths:
        if not isinstance(path, str | os.PathLike):
            raise ArgumentError(f"cannot infer a schema from an object of type {type(path).__name__}", _NAME_THEM)
    yield [os.fspath(path) for path in paths]


def _save(folder: str, name: object, table: object) -> str:
    import pyarrow

    if not isinstance(name, str) or not name or set(name) & set("./\\:\0"):
        raise ArgumentError(f"{name!r} cannot name an inferred type", "give text without . / \\ or :")
    rows = pyarrow.RecordBatchReader.from_stream(to_stream(table, lambda _, cells: pyarrow.array(cells)))
    path = os.path.join(folder, f"{name}.arrow")
    with pyarrow.ipc.new_stream(path, rows.schema) as file:
        for batch in rows:
            file.write_batch(batch)
    return path


def infer_schema(sources: InferenceSources, **options: Unpack[ReadOptions]) -> dict[str, Any]:
    """Proposes types, keys and references, as a dict for `apply_schema`, and warns of what to check.

    Give files, folders or a database's URL, or a dict from the name of each type to its table or data frame.
    """
    with as_paths(sources) as paths:
        return _native.infer_schema(paths, options)
