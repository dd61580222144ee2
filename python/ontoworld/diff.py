"""Differences between states, and the results of writes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ontoworld._display import ROWS_SHOWN, Displayed, Grid
from ontoworld.records import Commit, Raw, TypeChange, changes_by_name, describe_changes, describe_commit

if TYPE_CHECKING:
    import pyarrow

    from ontoworld import _native


class Diff(Displayed):
    """What differs between two states. It is false when nothing does.

    `added`, `modified` and `deleted` count entities, `changes` has the same by type, and `schema_changes` has a line
    for each difference between the schemas. `print` and a notebook show the first cells.
    """

    def __init__(self, native: _native.Diff) -> None:
        self._native = native
        summary = native.summary()
        self.added: int = summary["added"]
        self.modified: int = summary["modified"]
        self.deleted: int = summary["deleted"]
        self.changes: dict[str, TypeChange] = changes_by_name(summary["changes"])
        self.schema_changes: list[str] = summary["schema_changes"]

    def to_arrow(self) -> pyarrow.Table:
        """A row for each cell: `type`, `key`, `change`, `property`, `old` and `new`, as text or null."""
        return self._native.cells()

    def __bool__(self) -> bool:
        return bool(self.changes or self.schema_changes)

    def _parts(self) -> list[str | Grid]:
        first = self._native.first_cells(ROWS_SHOWN + 1)
        rows = [list(cell.values()) for cell in first.to_pylist()]
        rest = "… to_arrow() has every cell" if len(rows) > ROWS_SHOWN else ""
        summary = [*self.schema_changes, *describe_changes(self.changes)] or ["No differences."]
        return ["\n".join(summary), Grid(first.column_names, rows[:ROWS_SHOWN], rest)]

    def __repr__(self) -> str:
        schema = f", {len(self.schema_changes)} in the schema" if self.schema_changes else ""
        return f"<Diff {self.added} added, {self.modified} modified, {self.deleted} deleted{schema}>"


@dataclass(frozen=True)
class WriteResult(Displayed):
    """What a load or a change of schema did.

    `commit` is `None` if nothing changed, and in a dry run; a dry run has `diff` instead.
    """

    rows: int
    rejected: int
    commit: Commit | None
    diff: Diff | None

    @classmethod
    def _from(cls, raw: Raw) -> WriteResult:
        diff = None if raw["preview"] is None else Diff(raw["preview"])
        return cls(raw["rows"], raw["rejected"], Commit._from_optional(raw["commit"]), diff)

    def _parts(self) -> list[str | Grid]:
        rejected = f", {self.rejected} rejected" if self.rejected else ""
        read: list[str | Grid] = [f"Rows: {self.rows} accepted{rejected}"] if self.rows or rejected else []
        if self.diff is not None:
            return ["A dry run: nothing was committed.", *read, *self.diff._parts()]
        return [*read, describe_commit(self.commit)]
