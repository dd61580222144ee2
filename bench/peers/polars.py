"""Polars on plain Parquet files."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from bench.data import Row
from bench.peers.base import Cell, Peer, joined_cells
from bench.peers.scoring import scored, summed


class Polars(Peer):
    """Do-it-yourself history: one whole Parquet file of customers per version, no fsync."""

    package, can = "polars", {"history"}

    def __init__(self, root: Path) -> None:
        import polars

        super().__init__(root)
        self.pl, self.head = polars, 0

    def scan(self, name: Any = None) -> Any:
        return self.pl.scan_parquet(self.root / f"{name or self.head}.parquet")

    def save(self, customers: Any) -> None:
        self.head += 1
        customers.lazy().sink_parquet(self.root / f"{self.head}.parquet", row_group_size=32_768)

    def load(self, data: Path) -> None:
        self.save(self.pl.scan_parquet(data / "customer.parquet"))
        self.pl.scan_parquet(data / "txn.parquet").sink_parquet(self.root / "txn.parquet")

    def counts(self) -> tuple[int, int]:
        a, b = (self.scan(name).select(self.pl.len()).collect().item() for name in (None, "txn"))
        return a, b

    def get(self, key: str, version: Any = None) -> Row:
        return self.scan(version).filter(id=key).collect().to_dicts()[0]

    def update(self, ids: list[str], column: str, value: str) -> None:
        new = self.pl.when(self.pl.col("id").is_in(ids)).then(self.pl.lit(value)).otherwise(column)
        self.save(self.scan().with_columns(new.alias(column)))

    def totals(self) -> Any:
        return summed(self.scan("txn"))

    def score(self, bias: int, ids: list[str] | None = None) -> None:
        rows = scored(self.scan(), self.scan("txn"), bias, ids)
        if ids:
            rows = self.scan().update(rows.lazy().select("id", "risk_score", "risk_level"), on="id")
        self.save(rows)

    def customers(self) -> pa.Table:
        return self.scan().collect().to_arrow()

    def version(self) -> Any:
        return self.head

    def diff(self, old: Any, new: Any) -> set[Cell]:
        return joined_cells(self.scan(old), self.scan(new))
