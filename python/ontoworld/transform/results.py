"""What a run did, and what the next one would do."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, TypeAlias

from ontoworld._display import Displayed, Grid
from ontoworld.diff import Diff
from ontoworld.errors import OntoError, TransformError, from_code
from ontoworld.records import Commit, Raw, TypeChange, changes_by_name, describe_commit

RunMode: TypeAlias = Literal["full", "incremental", "up_to_date"]


@dataclass(frozen=True, repr=False)
class TransformResult(Displayed):
    """The outcome of one run. A failure is a result too: see `raise_for_status`."""

    name: str
    version: str
    run_id: str
    status: Literal["SUCCESS", "FAILED"]
    branch: str
    """The temporary branch that it computed on, which is gone by now."""
    commit: Commit | None
    """`None` if it failed, changed nothing or was a dry run."""
    changes: dict[str, TypeChange]
    error: str | None
    mode: RunMode
    reason: str
    """Why it ran in that mode."""
    processed_count: int
    """The `per` entities computed; without `per`, the distinct entities written to, changed or not."""
    duration_seconds: float
    output: str
    """What `compute` printed."""
    diff: Diff | None
    """What a dry run would have changed."""
    _cause: OntoError | None = field(default=None, compare=False)

    @classmethod
    def _from(cls, raw: Raw) -> TransformResult:
        cause = raw["error"] and from_code(raw["error"]["kind"], raw["error"]["message"], raw["error"]["hint"])
        converted: Raw = {
            "commit": Commit._from_optional(raw["commit"]),
            "changes": changes_by_name(raw["changes"]),
            "error": cause and str(cause),
            "diff": raw["diff"] and Diff(raw["diff"]),
            "_cause": cause,
        }
        return cls(**(raw | converted))

    @property
    def error_code(self) -> str | None:
        """The kind of failure, as an exception's `code`: `"transform"`, `"validation"`, `"conflict"` and so on."""
        return self._cause.code if self._cause else None

    def raise_for_status(self) -> TransformResult:
        """Raises `TransformError` if the run failed, and otherwise returns this result."""
        if self._cause:
            raise TransformError(f"transform '{self.name}' failed: {self._cause.message}", self._cause.hint)
        return self

    def _parts(self) -> list[str | Grid]:
        if self.error:
            return [f"{self.name} FAILED, and nothing landed: {self.error}"]
        summary = f"{self.name} SUCCESS, {self.mode} ({self.reason}), {self.processed_count} processed"
        if self.diff is not None:
            return [summary, "A dry run: nothing was committed.", *self.diff._parts()]
        return [summary, describe_commit(self.commit)]

    def __repr__(self) -> str:
        if self.error:
            return f"<TransformResult {self.name} FAILED: {self.error.splitlines()[0]}>"
        return f"<TransformResult {self.name} SUCCESS, {self.mode} ({self.reason}), {self.processed_count} processed>"


@dataclass(frozen=True)
class TransformStatus:
    """Whether a transform would run now, in which mode, and why. `always` means whatever the data."""

    transform: str
    stale: bool
    mode: RunMode
    reason: str
    always: bool


@dataclass(frozen=True)
class RunRecord:
    """A run in the world's history. `branch` is its target, `commit` an id, and the three counts are of entities."""

    id: str
    transform: str
    version: str
    branch: str
    status: Literal["RUNNING", "SUCCESS", "FAILED"]
    mode: RunMode
    reason: str
    processed_count: int
    added: int
    modified: int
    deleted: int
    started_at: datetime
    duration_seconds: float
    error: str | None
    output: str
    commit: str | None

    @classmethod
    def _from(cls, raw: Raw) -> RunRecord:
        return cls(**{**raw, "started_at": datetime.fromisoformat(raw["started_at"])})


@dataclass(frozen=True)
class ScheduleEvent:
    """One step in a scheduler's life. As text, it is a line for a log."""

    event: Literal["planned", "started", "succeeded", "failed", "trouble"]
    transform: str | None
    """`None` for trouble, which is the scheduler's own."""
    error: str | None
    text: str

    def __str__(self) -> str:
        return self.text
