"""The options for reading and writing files, and what needs no store."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict, Unpack

from ontoworld import _native

FilePath: TypeAlias = str | os.PathLike[str]
#: The path of a TOML file, or a dict of the same shape.
SchemaSource: TypeAlias = FilePath | Mapping[str, Any]
LoadMode: TypeAlias = Literal["upsert", "replace", "insert", "update", "delete"]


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


def as_paths(paths: FilePath | Iterable[FilePath]) -> list[str]:
    """One path or several, as a list."""
    return [os.fspath(paths)] if isinstance(paths, str | os.PathLike) else [os.fspath(path) for path in paths]


def infer_schema(sources: FilePath | Iterable[FilePath], **options: Unpack[ReadOptions]) -> dict[str, Any]:
    """Proposes types, keys and references for files, folders or a database's URL, as a dict for `apply_schema`."""
    return _native.infer_schema(as_paths(sources), options)
