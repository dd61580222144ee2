"""Changes that land as one commit."""

from __future__ import annotations

from collections.abc import Mapping
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, Unpack

from ontoworld._arguments import check_parameters, names_wrong_arguments
from ontoworld.diff import Diff, WriteResult
from ontoworld.files import LoadMode, ReadOptions, SchemaSource
from ontoworld.records import Commit

if TYPE_CHECKING:
    import pyarrow

    from ontoworld import _native


@names_wrong_arguments
class Transaction:
    """Reads one snapshot with its own writes on top, and lands whole or not at all.

    Constraints are checked at the end. If the branch moved meanwhile, the commit lands only if what the transaction
    read and wrote is untouched, and raises `ConflictError` otherwise. Afterwards `result` is the commit, or `None` if
    nothing changed.
    """

    def __init__(self, native: _native.Transaction, message: str | None, author: str | None) -> None:
        self._native = native
        self.message = message
        self.author = author
        self.result: Commit | None = None

    def get(self, type: str, key: Any) -> dict[str, Any] | None:
        """One entity, or `None`. A composite key is a tuple."""
        return self._native.get(type, key)

    def upsert(self, type: str, values: Mapping[str, Any]) -> None:
        """Adds an entity, or sets the given properties of the one that has its key."""
        self._native.upsert(type, values)

    def insert(self, type: str, values: Mapping[str, Any]) -> Any:
        """Adds an entity whose key must be new, and returns that key, which may have been generated."""
        return self._native.insert(type, values)

    def update(self, type: str, key: Any, values: Mapping[str, Any]) -> None:
        """Sets properties of an entity that must exist."""
        self._native.update(type, key, values)

    def delete(self, type: str, key: Any) -> None:
        """Deletes an entity."""
        self._native.delete(type, key)

    def load(
        self,
        type: str,
        source: Any,
        mode: LoadMode = "upsert",
        **options: Unpack[ReadOptions],
    ) -> WriteResult:
        """Writes the rows of a file, an Arrow table or a data frame, as `Branch.load` does."""
        return WriteResult._from(self._native.load(type, source, mode, options))

    def sql(self, query: str, /, **parameters: Any) -> pyarrow.Table:
        """Runs a query, or an INSERT, UPDATE or DELETE, in which `$name` stands for that keyword argument."""
        check_parameters(query, parameters)
        return self._native.sql(query, parameters)

    def apply_schema(self, schema: SchemaSource, allow_drop: bool = False) -> None:
        """Changes the schema in the same commit, so that data can be mended to fit a new constraint."""
        self._native.apply_schema(schema, allow_drop)

    def commit(self) -> Commit | None:
        """Ends the transaction by landing its changes; `None` if there are none."""
        self.result = Commit._from_optional(self._native.commit(self.message, self.author))
        return self.result

    def preview(self) -> Diff:
        """Ends the transaction by checking it and showing what it would have changed. Nothing lands."""
        return Diff(self._native.preview())

    def rollback(self) -> None:
        """Ends the transaction and discards its changes."""
        self._native.rollback()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if kind is not None:
            self.rollback()
        elif self._native.is_open:
            self.commit()

    def __repr__(self) -> str:
        return f"<Transaction {self.message!r}, {'open' if self._native.is_open else 'ended'}>"
