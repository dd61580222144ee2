"""DuckLake. Its extension is on PyPI for DuckDB 1.5 only, so it needs an environment of its own."""

from importlib import resources
from pathlib import Path
from typing import Any

from bench.peers.base import Cell, feed_cells
from bench.peers.duckdb import DuckDB


class DuckLake(DuckDB):
    package, can, key = "duckdb-extension-ducklake", {"history"}, ""

    def attach(self) -> None:
        folder = Path(str(resources.files("duckdb_extension_ducklake")))
        self.db.execute(f"LOAD '{next(folder.rglob('ducklake.duckdb_extension'))}'")
        self.db.execute(f"ATTACH 'ducklake:{self.root}/db' AS store (DATA_PATH '{self.root}/data')")

    def version(self) -> Any:
        return self.db.execute("FROM store.current_snapshot()").fetchall()[0][0]

    def diff(self, old: Any, new: Any) -> set[Cell]:
        feed = self.db.sql(f"FROM store.table_changes('customer', {old + 1}, {new})")
        return feed_cells(feed.to_arrow_table().to_pylist(), "change_type")

    def maintain(self) -> None:
        self.db.execute("CALL ducklake_flush_inlined_data('store')")
