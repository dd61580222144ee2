"""Plain, immutable records of what a world holds and what was done to it."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, TypeAlias

#: A record as the native module hands it over.
Raw: TypeAlias = dict[str, Any]

_SHORT_ID = 10


@dataclass(frozen=True)
class TypeChange:
    """How many entities of one type differ. `properties` counts the modified entities by property."""

    added: int
    modified: int
    deleted: int
    properties: dict[str, int]


def changes_by_name(changes: list[Raw]) -> dict[str, TypeChange]:
    """The native list of changes, by the name of each type."""
    return {
        change["name"]: TypeChange(
            change["added"],
            change["modified"],
            change["deleted"],
            {name: count for _, name, count in change.get("properties", ())},
        )
        for change in changes
    }


def describe_changes(changes: dict[str, TypeChange]) -> list[str]:
    """A line for each type."""
    return [f"{name}: {c.added} added, {c.modified} modified, {c.deleted} deleted" for name, c in changes.items()]


@dataclass(frozen=True)
class RunStamp:
    """The run of a transform that made a commit."""

    id: str
    transform: str
    version: str


@dataclass(frozen=True, repr=False)
class Commit:
    """One state of a world, and how it came about.

    The first parent is the state that the branch had before; `changes` and `schema_changes` are relative to it.
    """

    id: str
    parents: tuple[str, ...] = field(compare=False)
    author: str = field(compare=False)
    time: datetime = field(compare=False)
    message: str = field(compare=False)
    changes: dict[str, TypeChange] = field(compare=False)
    schema_changes: list[str] = field(compare=False)
    run: RunStamp | None = field(compare=False)

    @classmethod
    def _from(cls, raw: Raw) -> Commit:
        return cls(
            id=raw["id"],
            parents=tuple(raw["parents"]),
            author=raw["author"],
            time=datetime.fromisoformat(raw["time"]),
            message=raw["message"],
            changes=changes_by_name(raw.get("changes", [])),
            schema_changes=raw.get("schema_changes", []),
            run=RunStamp(**raw["run"]) if "run" in raw else None,
        )

    @classmethod
    def _from_optional(cls, raw: Raw | None) -> Commit | None:
        return None if raw is None else cls._from(raw)

    @property
    def short_id(self) -> str:
        """The start of the id, which works as a ref for as long as it is unique."""
        return self.id[:_SHORT_ID]

    @property
    def ref(self) -> str:
        """The text that names this commit."""
        return self.id

    def __repr__(self) -> str:
        return f"<Commit {self.short_id} {self.message!r} by {self.author} at {self.time:%Y-%m-%d %H:%M:%SZ}>"


def describe_commit(commit: Commit | None) -> str:
    """What a write landed, in a few lines."""
    if commit is None:
        return "Nothing changed, so there is no commit."
    details = [*commit.schema_changes, *describe_changes(commit.changes)]
    return "\n  ".join([f"Committed {commit.short_id}: {commit.message}", *details])


@dataclass(frozen=True)
class HistoryEntry:
    """One change in the life of an entity.

    `commit` made the change; it is not a merge that brought it along. `values` is the whole entity afterwards, or
    `None` once deleted. `changed` lists the properties that it set, and `current` those still holding its value.
    """

    commit: Commit
    change: Literal["added", "modified", "deleted"]
    values: dict[str, Any] | None
    changed: list[str]
    current: list[str]


@dataclass(frozen=True)
class Release:
    """A name for a commit that never moves. `source` is the ref that it was made from; `commit` is an id."""

    id: str
    name: str
    source: str
    commit: str
    description: str
    creator: str
    created_at: datetime

    @classmethod
    def _from(cls, raw: Raw) -> Release:
        return cls(**{**raw, "created_at": datetime.fromisoformat(raw["created_at"])})

    @property
    def ref(self) -> str:
        """The text that names this release."""
        return self.name


@dataclass(frozen=True)
class Quota:
    """Each resource's limit (`None` is no limit) and current use. Entities are counted on the largest branch."""

    max_branches: int | None
    current_branches: int
    max_releases: int | None
    current_releases: int
    max_entities: int | None
    current_entities: int
    max_storage_bytes: int | None
    current_storage_bytes: int


@dataclass(frozen=True)
class GcReport:
    """What `gc` removed, or in a dry run would remove. A pruned commit stays in the log, but cannot be read."""

    dry_run: bool
    commits_removed: int
    commits_pruned: int
    files_removed: int
    objects_removed: int
    bytes_freed: int


@dataclass(frozen=True)
class VerifyReport:
    """How much a successful `verify` checked."""

    commits: int
    refs: int
    tables: int
    files: int
    bytes: int


@dataclass(frozen=True)
class IoStats:
    """The work that one connection has done on stored data since it was opened."""

    bytes_read: int
    bytes_written: int
    pages_decoded: int
    cached_bytes: int
    get_requests: int
    put_requests: int
    list_requests: int
    delete_requests: int
