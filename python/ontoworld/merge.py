"""What a merge reports, and how to answer its conflicts."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

from ontoworld._display import ROWS_SHOWN, Displayed, Grid
from ontoworld.errors import ConflictError
from ontoworld.records import Commit, Raw, TypeChange, changes_by_name, describe_changes, describe_commit

if TYPE_CHECKING:
    from ontoworld.transform import TransformResult

Strategy: TypeAlias = Literal["fail_on_conflict", "source_wins", "target_wins"]

_CONFLICTS_SHOWN = 5


@dataclass(frozen=True)
class Resolution:
    """The answer to the conflict on one cell or, without a `property`, to all the conflicts of one entity."""

    type: str
    key: Any
    property: str | None
    choice: Literal["source", "target", "value"]
    value: Any = None


@dataclass(frozen=True)
class Conflict:
    """One disagreement between the two sides of a merge.

    Without a `property`, the three values are whole entities, or `None` where the entity is absent.
    In a schema conflict `key` is `None` and the values describe the definitions.
    """

    kind: Literal["cell", "add_add", "delete_modify", "drop_modify", "schema"]
    type: str
    key: Any
    property: str | None
    base: Any
    source: Any
    target: Any

    def use_source(self) -> Resolution:
        """Settles it with what the source has."""
        return Resolution(self.type, self.key, self.property, "source")

    def use_target(self) -> Resolution:
        """Settles it with what the target has."""
        return Resolution(self.type, self.key, self.property, "target")

    def use(self, value: Any) -> Resolution:
        """Settles a conflict on one cell with a value of your own."""
        return Resolution(self.type, self.key, self.property, "value", value)

    def __str__(self) -> str:
        entity = self.type if self.key is None else f"{self.type} {self.key!r}"
        place = f"{entity}, {self.property}" if self.property else entity
        return f"{place} ({self.kind}): base {self.base!r}, source {self.source!r}, target {self.target!r}"


class MergeOptions(TypedDict, total=False):
    """The keywords that `merge`, `revert`, `cherry_pick` and a scenario's `apply` share."""

    #: Answers to single conflicts, or the path of a file of them. They go before the strategy.
    resolutions: Iterable[Resolution] | str | os.PathLike[str]
    #: Work everything out, constraints too, and land nothing.
    dry_run: bool
    message: str
    author: str
    #: Raise `ConflictError` unless the source is still at the commit with this id.
    expected_source: str
    #: Raise `ConflictError` unless the target is still at the commit with this id.
    expected_target: str


@dataclass(frozen=True, repr=False)
class MergeResult(Displayed):
    """How a merge ended. It is true when `merged` is.

    `merged` says that the target holds the source's work or, in a dry run, would. `commit` is `None` on conflicts, in a
    dry run, and when there was nothing to do. `conflicts` lists at most 100,000 of the `conflict_count`.
    """

    merged: bool
    commit: Commit | None
    conflicts: list[Conflict]
    conflict_count: int
    resolved: int
    changes: dict[str, TypeChange]
    schema_changes: list[str]
    #: The transforms that a scenario's `apply` recomputed.
    runs: list[TransformResult] = field(default_factory=list)

    @classmethod
    def _from(cls, raw: Raw) -> MergeResult:
        parts = {
            "commit": Commit._from_optional(raw["commit"]),
            "conflicts": [Conflict(*conflict) for conflict in raw["conflicts"]],
            "changes": changes_by_name(raw["changes"]),
        }
        return cls(**{**raw, **parts})

    def raise_for_conflicts(self) -> None:
        """Raises `ConflictError`, listing the first few conflicts, unless the merge went through."""
        if not self.merged:
            lines = "".join(f"\n  {conflict}" for conflict in self.conflicts[:_CONFLICTS_SHOWN])
            raise ConflictError(f"the merge has {self._conflict_total()}:{lines}", "give resolutions or a strategy")

    def _conflict_total(self) -> str:
        return "1 conflict" if self.conflict_count == 1 else f"{self.conflict_count} conflicts"

    def _parts(self) -> list[str | Grid]:
        if not self.merged:
            header = [each.name for each in fields(Conflict)]
            rows = [[getattr(conflict, name) for name in header] for conflict in self.conflicts[:ROWS_SHOWN]]
            rest = "… conflicts has more" if self.conflict_count > ROWS_SHOWN else ""
            return [f"Not merged: {self._conflict_total()}. Give resolutions or a strategy.", Grid(header, rows, rest)]
        pending = [*self.schema_changes, *describe_changes(self.changes)]
        if self.commit is None and pending:
            return ["\n  ".join(["It would merge. Nothing was committed.", *pending])]
        return [describe_commit(self.commit)]

    def __bool__(self) -> bool:
        return self.merged

    def __repr__(self) -> str:
        if not self.merged:
            return f"<MergeResult not merged: {self._conflict_total()}>"
        return f"<MergeResult merged as {self.commit.short_id}>" if self.commit else "<MergeResult clean, no commit>"
