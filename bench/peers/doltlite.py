"""DoltLite: SQLite with Dolt's versioned storage."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bench.data import COLUMNS
from bench.peers.base import Cell, cells
from bench.peers.sqlite import SQLite


class DoltLite(SQLite):
    package, can = "doltlite", {"history", "branch", "merge"}

    def __init__(self, root: Path) -> None:
        import doltlite  # noqa: F401  (must come before sqlite3, whose engine it replaces)

        super().__init__(root)
        assert self.one("SELECT doltlite_engine()") == ("prolly",)

    def commit(self) -> None:
        self.one("SELECT dolt_commit('-A', '-m', 'change')")  # inside BEGIN: one fsync, not two
        super().commit()

    def version(self) -> Any:
        return self.one("SELECT dolt_hashof('HEAD')")[0]

    def diff(self, old: Any, new: Any) -> set[Cell]:
        names = ", ".join(f"{side}_{c}" for side in ("from", "to") for c in COLUMNS)
        rows = self.db.execute(f"SELECT {names} FROM dolt_diff_customer(?, ?)", (old, new)).fetchall()
        return cells(
            (dict(zip(COLUMNS, r, strict=False)) for r in rows),
            (dict(zip(COLUMNS, r[len(COLUMNS) :], strict=False)) for r in rows),
        )

    def branch(self, name: str) -> None:
        self.one("SELECT dolt_branch(?)", name)

    def branches(self) -> Iterable[str]:
        return [name for (name,) in self.db.execute("SELECT name FROM dolt_branches")]

    def checkout(self, name: str) -> None:
        self.one("SELECT dolt_checkout(?)", name)

    def merge(self, name: str) -> None:
        self.one("SELECT dolt_merge(?)", name)
