"""Apache Iceberg."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from bench.data import COLUMNS, Row
from bench.peers.base import Cell, Peer, joined_cells
from bench.peers.scoring import scored, summed


class Iceberg(Peer):
    """PyIceberg with a SQLite catalog and small customer files; the diff is hand-written."""

    package, can = "pyiceberg", {"history", "branch"}

    def __init__(self, root: Path) -> None:
        import polars
        from pyiceberg import expressions
        from pyiceberg.catalog.sql import SqlCatalog

        super().__init__(root)
        self.pl, self.expr = polars, expressions
        self.catalog = SqlCatalog("c", uri=f"sqlite:///{root}/db", warehouse=f"file://{root}")
        self.catalog.create_namespace("n")

    def load(self, data: Path) -> None:
        small = {
            "write.target-file-size-bytes": str(4 << 20),  # counted in memory, not on disk
            "write.metadata.metrics.default": "full",  # ids are longer than the default 16
            "commit.manifest-merge.enabled": "true",
            "commit.manifest.min-count-to-merge": "4",
        }
        for name, properties in (("customer", small), ("txn", {})):
            table = pq.read_table(data / f"{name}.parquet")
            self.catalog.create_table(f"n.{name}", table.schema, properties=properties).append(table)
        self.customer = self.catalog.load_table("n.customer")
        self.txn = self.catalog.load_table("n.txn")

    def counts(self) -> tuple[int, int]:
        return self.customer.scan().count(), self.txn.scan().count()

    def get(self, key: str, version: Any = None) -> Row:
        scan = self.customer.scan(self.expr.EqualTo("id", key), snapshot_id=version)
        return scan.to_arrow().to_pylist()[0]

    def update(self, ids: list[str], column: str, value: str) -> None:
        where = self.expr.In("id", ids)
        rows = self.customer.scan(where).to_arrow()
        rows = rows.set_column(COLUMNS.index(column), column, pa.repeat(value, len(rows)))
        self.customer.overwrite(rows, where)

    def totals(self) -> Any:
        return summed(self.pl.scan_iceberg(self.txn))

    def score(self, bias: int, ids: list[str] | None = None) -> None:
        rows = scored(self.pl.scan_iceberg(self.customer), self.pl.scan_iceberg(self.txn), bias, ids)
        where = self.expr.In("id", ids) if ids else self.expr.AlwaysTrue()
        self.customer.overwrite(rows.to_arrow(), where)

    def customers(self) -> pa.Table:
        return self.customer.scan().to_arrow()

    def version(self) -> Any:
        return self.customer.current_snapshot().snapshot_id

    def diff(self, old: Any, new: Any) -> set[Cell]:
        return joined_cells(*(self.pl.scan_iceberg(self.customer, snapshot_id=v) for v in (old, new)))

    def branch(self, name: str) -> None:
        for table in (self.customer, self.txn):
            table.manage_snapshots().create_branch(table.current_snapshot().snapshot_id, name).commit()

    def branches(self) -> Iterable[str]:
        return self.customer.refs().keys() & self.txn.refs().keys()

    def maintain(self) -> None:
        self.customer.overwrite(self.customers().sort_by("id"))  # compaction by hand
