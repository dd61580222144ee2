"""Reading a world, at a fixed commit or at the head of a branch."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Unpack

from ontoworld import _native
from ontoworld._arguments import limit_of, names_wrong_arguments
from ontoworld.files import ExportOptions
from ontoworld.records import Commit, HistoryEntry
from ontoworld.transform.graph import Graph
from ontoworld.transform.results import TransformStatus

if TYPE_CHECKING:
    import pyarrow


@names_wrong_arguments
class Reader(ABC):
    """What branches and snapshots both answer."""

    _world: _native.World

    @property
    @abstractmethod
    def ref(self) -> str:
        """The text that names what is read."""

    @abstractmethod
    def _pin(self) -> _native.Snapshot:
        """The state that the next read sees."""

    @property
    def head(self) -> Commit:
        """The commit that reads see."""
        return Commit._from(self._world.versions.resolve(self.ref))

    def schema(self) -> dict[str, Any]:
        """The schema, in the shape that `apply_schema` takes."""
        return self._pin().schema()

    def count(self, type: str) -> int:
        """How many entities a type has."""
        return self._pin().count(type)

    def to_arrow(self, type: str) -> pyarrow.Table:
        """Every entity of a type, in the stored order."""
        return self._pin().scan(type)

    def metric(self, name: str) -> Any:
        """The value of one of the schema's metrics, or a `pyarrow.Table` if it has several rows or columns."""
        return self._pin().metric(name)

    def metrics(self) -> dict[str, Any]:
        """Every metric by name, all at one commit."""
        pinned = self._pin()
        return {name: pinned.metric(name) for name in pinned.schema().get("metric", ())}

    def export(self, type: str, path: str | os.PathLike[str], **options: Unpack[ExportOptions]) -> int:
        """Writes a type to a file in the format of its extension, and returns the number of rows.

        With `format="iceberg"`, `path` is a new folder for an Iceberg table.
        """
        return self._pin().export(type, path, options)

    def log(self, limit: int | None = None, *, all_parents: bool = False) -> list[Commit]:
        """The commits that led here, newest first. `all_parents` adds those that were made on merged branches."""
        return [Commit._from(raw) for raw in self._world.versions.log(self.ref, limit_of("limit", limit), all_parents)]

    def history(self, type: str, key: Any, *, limit: int | None = None) -> list[HistoryEntry]:
        """The changes to one entity, newest first."""
        entries = self._world.versions.history(self.ref, type, key, limit_of("limit", limit))
        return [HistoryEntry(Commit._from(commit), *rest) for commit, *rest in entries]

    def transform_status(self, transforms: object) -> list[TransformStatus]:
        """Which transforms of a list, a Python file or a folder are stale here, and why, in dependency order."""
        return [TransformStatus(**status) for status in _native.Runner(self._world, self.ref).status(transforms)]

    def graph(self, transforms: object) -> Graph:
        """How the transforms of a list, a Python file or a folder depend on each other, under the schema here."""
        return Graph(_native.Runner(self._world, self.ref).graph(transforms))


@names_wrong_arguments
class Snapshot(Reader):
    """A world at one commit, read-only. `gc` leaves its data alone for as long as the object lives."""

    def __init__(self, world: _native.World, native: _native.Snapshot) -> None:
        self._world = world
        self._native = native

    @property
    def ref(self) -> str:
        """The id of its commit."""
        return self.commit.id

    @property
    def commit(self) -> Commit:
        """The commit that it shows."""
        return Commit._from(self._native.commit())

    def _pin(self) -> _native.Snapshot:
        return self._native

    def get(self, type: str, key: Any) -> dict[str, Any] | None:
        """One entity, or `None`. A composite key is a tuple."""
        return self._native.get(type, key)

    def sql(self, query: str, /, **parameters: Any) -> pyarrow.Table:
        """Runs a query, in which `$name` stands for the keyword argument of that name."""
        return self._native.sql(query, parameters)

    def __repr__(self) -> str:
        return f"<Snapshot of {self._world.name!r} at {self.commit.short_id}>"
