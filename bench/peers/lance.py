"""Lance."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from bench.data import COLUMNS, Row
from bench.peers.base import Cell, Peer, among, cells
from bench.peers.scoring import scored, summed


class Lance(Peer):
    """Stable row ids (its change feed needs them) and B-tree indexes on both lookup keys."""

    package, can = "pylance", {"history", "branch"}

    def __init__(self, root: Path) -> None:
        import lance
        import polars

        super().__init__(root)
        self.lance, self.pl = lance, polars

    def load(self, data: Path) -> None:
        def write(name: str, key: str) -> Any:
            table = pq.read_table(data / f"{name}.parquet")
            dataset = self.lance.write_dataset(table, self.root / name, enable_stable_row_ids=True)
            dataset.create_scalar_index(key, "BTREE")
            return dataset

        self.customer, self.txn = write("customer", "id"), write("txn", "customer_id")

    def frame(self, dataset: Any, columns: list[str], where: str | None = None) -> Any:
        return self.pl.from_arrow(dataset.to_table(columns, filter=where), rechunk=False).lazy()

    def counts(self) -> tuple[int, int]:
        return self.customer.count_rows(), self.txn.count_rows()

    def get(self, key: str, version: Any = None) -> Row:
        dataset = self.customer.checkout_version(version) if version else self.customer
        return dataset.to_table(filter=f"id = '{key}'").to_pylist()[0]

    def update(self, ids: list[str], column: str, value: str) -> None:
        self.customer.update({column: f"'{value}'"}, where=among("id", ids))

    def totals(self) -> Any:
        return summed(self.frame(self.txn, ["customer_id", "amount"]))

    def score(self, bias: int, ids: list[str] | None = None) -> None:
        columns = COLUMNS if ids else ["id", "credit_rating"]
        customer = self.frame(self.customer, columns, among("id", ids) if ids else None)
        txn = self.frame(self.txn, ["customer_id", "amount"], among("customer_id", ids) if ids else None)
        rows = scored(customer, txn, bias, None)
        merge = self.customer.merge_insert("id").when_matched_update_all()
        if not ids:  # write just the two new columns
            rows = rows.drop("credit_rating")
            merge = merge.use_index(False).write_mode("rewrite_columns")
        schema = pa.schema([self.customer.schema.field(c) for c in rows.columns])
        merge.execute(rows.to_arrow().cast(schema))

    def customers(self) -> pa.Table:
        return self.customer.to_table()

    def version(self) -> Any:
        return self.customer.version

    def diff(self, old: Any, new: Any) -> set[Cell]:
        delta = self.customer.delta(begin_version=old, end_version=new)
        after = delta.get_updated_rows().read_all()  # post-images only
        where = among("id", after["id"].to_pylist())
        before = self.customer.checkout_version(old).to_table(filter=where)
        return cells(before.to_pylist(), after.to_pylist())

    def branch(self, name: str) -> None:
        for dataset in (self.customer, self.txn):
            dataset.create_branch(name)

    def branches(self) -> Iterable[str]:
        return set(self.customer.branches.list()) & set(self.txn.branches.list())

    def maintain(self) -> None:
        self.customer.optimize.compact_files()
        self.customer.optimize.optimize_indices()
