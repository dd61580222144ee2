"""A branch: a movable name for a commit, and the place where writes land."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, Unpack, overload

from ontoworld._arguments import check_parameters, names_wrong_arguments
from ontoworld.diff import Diff, WriteResult
from ontoworld.files import InferenceSources, LoadMode, ReadOptions, SchemaSource, as_paths
from ontoworld.merge import MergeOptions, MergeResult, Strategy
from ontoworld.records import Commit
from ontoworld.refs import Ref, ref_text
from ontoworld.snapshot import Reader
from ontoworld.transaction import Transaction
from ontoworld.transform.running import RunsTransforms

if TYPE_CHECKING:
    import pyarrow

    from ontoworld import _native
    from ontoworld.world import World


@names_wrong_arguments
class Branch(Reader, RunsTransforms):
    """A branch of a world. Each call sees its head as of that moment; `world.at(branch)` gives a fixed view."""

    def __init__(self, world: World, name: str) -> None:
        self.world = world
        self.name = name
        self._world = world._native

    @property
    def ref(self) -> str:
        """Its name."""
        return self.name

    @property
    def source(self) -> str | None:
        """The ref that it was made from; `None` for `main`."""
        source: str | None = self._info()["source"]
        return source

    @property
    def description(self) -> str:
        """What its creator said of it."""
        return str(self._info()["description"])

    @property
    def creator(self) -> str:
        """Who made it."""
        return str(self._info()["creator"])

    @property
    def created_at(self) -> datetime:
        """When it was made."""
        return datetime.fromisoformat(self._info()["created_at"])

    def _info(self) -> dict[str, Any]:
        return self._world.versions.branch(self.name)

    def _pin(self) -> _native.Snapshot:
        return self._world.snapshot(self.name)

    def get(self, type: str, key: Any) -> dict[str, Any] | None:
        """One entity, or `None`. A composite key is a tuple."""
        return self._world.get(self.name, type, key)

    def sql(self, query: str, /, **parameters: Any) -> pyarrow.Table:
        """Runs a statement, in which `$name` stands for the keyword argument of that name.

        INSERT, UPDATE and DELETE make one commit, and return a `count` of the rows that they matched.
        """
        check_parameters(query, parameters)
        return self._world.sql(self.name, query, parameters)

    def transaction(self, message: str | None = None, *, author: str | None = None) -> Transaction:
        """Starts a transaction. In a `with` block it commits at the end, unless the block raises."""
        return Transaction(self._world.begin(self.name), message, author)

    def apply_schema(
        self,
        schema: SchemaSource,
        allow_drop: bool = False,
        *,
        message: str | None = None,
        author: str | None = None,
        dry_run: bool = False,
    ) -> WriteResult:
        """Makes the schema equal to a TOML file, or a dict of the same shape, as one commit."""
        written = self._world.apply_schema(self.name, schema, allow_drop, (message, author, dry_run))
        return WriteResult._from(written)

    def load(
        self,
        type: str,
        source: Any,
        mode: LoadMode = "upsert",
        *,
        message: str | None = None,
        author: str | None = None,
        dry_run: bool = False,
        **options: Unpack[ReadOptions],
    ) -> WriteResult:
        """Loads a file, an Arrow table, a data frame or a list of dicts as one commit: all of it, or nothing.

        Properties that the source has no column for are left alone. `mode="replace"` also deletes the keys that it
        lacks. With `rejects`, a file's good rows are loaded and the others are saved there.
        """
        written = self._world.load(self.name, type, source, mode, options, (message, author, dry_run))
        return WriteResult._from(written)

    def load_inferred(
        self,
        paths: InferenceSources,
        mode: LoadMode = "upsert",
        *,
        message: str | None = None,
        author: str | None = None,
        dry_run: bool = False,
        **options: Unpack[ReadOptions],
    ) -> WriteResult:
        """Infers types, keys and references and loads schema and data as one commit.

        Give files or folders, or a dict from the name of each type to its table or data frame.
        """
        with as_paths(paths) as files:
            written = self._world.load_inferred(self.name, files, mode, options, (message, author, dry_run))
        return WriteResult._from(written)

    def revert(
        self, commit: Ref, strategy: Strategy = "fail_on_conflict", **options: Unpack[MergeOptions]
    ) -> MergeResult:
        """Undoes one commit's changes as a new commit. Cells that changed again since are returned as conflicts."""
        return MergeResult._from(self._world.versions.revert(self.name, ref_text(commit), strategy, options))

    def cherry_pick(
        self, commit: Ref, strategy: Strategy = "fail_on_conflict", **options: Unpack[MergeOptions]
    ) -> MergeResult:
        """Repeats one commit's changes here, as a new commit."""
        return MergeResult._from(self._world.versions.cherry_pick(self.name, ref_text(commit), strategy, options))

    @overload
    def restore(
        self, ref: Ref, *, message: str | None = None, author: str | None = None, dry_run: Literal[False] = False
    ) -> Commit | None: ...
    @overload
    def restore(
        self, ref: Ref, *, message: str | None = None, author: str | None = None, dry_run: Literal[True]
    ) -> Diff: ...
    def restore(
        self, ref: Ref, *, message: str | None = None, author: str | None = None, dry_run: bool = False
    ) -> Commit | Diff | None:
        """Makes schema and data equal to those at a ref, as a new commit; `None` if they already are.

        A dry run returns the diff instead.
        """
        if dry_run:
            return self.world.diff(self, ref)
        return Commit._from_optional(self._world.versions.restore(self.name, ref_text(ref), message, author))

    def ref_log(self) -> list[tuple[datetime, str]]:
        """Each move of the branch, newest first: when, and the id of the commit that it then pointed to."""
        return [
            (datetime.fromisoformat(move["time"]), move["commit"]) for move in self._world.versions.ref_log(self.name)
        ]

    def compact(self) -> None:
        """Rewrites the head's files for the fastest scans. No value changes, and no commit is made."""
        self._world.upkeep.compact(self.name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Branch) and (self.name, self.world) == (other.name, other.world)

    def __hash__(self) -> int:
        return hash(self.name)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.world.branch, (self.name,)

    def __repr__(self) -> str:
        return f"<{self.__class__.__name__} {self.name!r} of {self.world.name!r}>"
