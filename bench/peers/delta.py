"""Delta Lake."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from bench.data import Row
from bench.peers.base import Cell, Peer, among, feed_cells
from bench.peers.scoring import scored, summed


class Delta(Peer):
    """delta-rs with the change feed on and 1 MB customer files; Polars does the computing."""

    package, can = "deltalake", {"history"}

    def __init__(self, root: Path) -> None:
        import deltalake
        import polars

        super().__init__(root)
        self.delta, self.pl = deltalake, polars

    def load(self, data: Path) -> None:
        small = {"delta.enableChangeDataFeed": "true", "delta.targetFileSize": str(1 << 20)}
        for name, config in (("customer", small), ("txn", None)):
            table = pq.read_table(data / f"{name}.parquet")
            self.delta.write_deltalake(self.root / name, table, configuration=config)
        self.customer = self.delta.DeltaTable(self.root / "customer")
        self.txn = self.delta.DeltaTable(self.root / "txn")

    def counts(self) -> tuple[int, int]:
        return self.customer.count(), self.txn.count()

    def get(self, key: str, version: Any = None) -> Row:
        table = self.customer
        if version is not None:
            table = self.delta.DeltaTable(self.root / "customer", version=version)
        return pa.table(table.scan(predicate=f"id = '{key}'")).to_pylist()[0]

    def update(self, ids: list[str], column: str, value: str) -> None:
        self.customer.update(new_values={column: value}, predicate=among("id", ids))

    def totals(self) -> Any:
        return summed(self.pl.scan_delta(self.txn))

    def score(self, bias: int, ids: list[str] | None = None) -> None:
        rows = scored(self.pl.scan_delta(self.customer), self.pl.scan_delta(self.txn), bias, ids)
        if ids:
            merge = self.customer.merge(rows.to_arrow(), "s.id = t.id", "s", "t")
            merge.when_matched_update({c: f"s.{c}" for c in ("risk_score", "risk_level")}).execute()
        else:
            self.delta.write_deltalake(self.customer, rows.to_arrow(), mode="overwrite")

    def customers(self) -> pa.Table:
        return self.pl.scan_delta(self.customer).collect().to_arrow()

    def version(self) -> Any:
        return self.customer.version()

    def diff(self, old: Any, new: Any) -> set[Cell]:
        feed = pa.table(self.customer.load_cdf(starting_version=old + 1, ending_version=new))
        return feed_cells(feed.to_pylist(), "_change_type")
