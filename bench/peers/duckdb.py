"""DuckDB."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from bench.data import COLUMNS, Row
from bench.peers.base import Peer, among
from bench.peers.scoring import scores_sql


class DuckDB(Peer):
    """No history."""

    package = "duckdb"
    key = "PRIMARY KEY"

    def __init__(self, root: Path) -> None:
        import duckdb

        super().__init__(root)
        offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
        self.db = duckdb.connect(config=offline)
        self.db.execute("SET enable_progress_bar = false")
        self.attach()
        self.db.execute("USE store")

    def attach(self) -> None:
        self.db.execute(f"ATTACH '{self.root}/db' AS store")

    def load(self, data: Path) -> None:
        self.db.execute(f"""
          BEGIN;
          CREATE TABLE customer(id TEXT {self.key}, name TEXT, credit_rating TEXT, region TEXT,
                                risk_score DOUBLE, risk_level TEXT, segment TEXT);
          INSERT INTO customer FROM '{data}/customer.parquet';
          CREATE TABLE txn AS FROM '{data}/txn.parquet';
          COMMIT""")
        if self.key:
            self.db.execute("CHECKPOINT")

    def counts(self) -> tuple[int, int]:
        sql = "SELECT (SELECT count(*) FROM customer), (SELECT count(*) FROM txn)"
        return self.db.execute(sql).fetchall()[0]

    def get(self, key: str, version: Any = None) -> Row:
        at = f"AT (VERSION => {version})" if version else ""
        rows = self.db.execute(f"FROM customer {at} WHERE id = '{key}'").fetchall()
        return dict(zip(COLUMNS, rows[0], strict=False))

    def update(self, ids: list[str], column: str, value: str) -> None:
        self.db.execute(f"UPDATE customer SET {column} = '{value}' WHERE {among('id', ids)}")

    def totals(self) -> Any:
        return self.db.sql("SELECT customer_id, sum(amount) FROM txn GROUP BY 1").to_arrow_table()

    def score(self, bias: int, ids: list[str] | None = None) -> None:
        self.db.execute(f"""UPDATE customer SET risk_score = s.score, risk_level = s.level
                            FROM ({scores_sql(bias, ids, "least")}) s WHERE s.id = customer.id""")

    def customers(self) -> pa.Table:
        return self.db.sql("FROM customer").to_arrow_table()

    def close(self) -> None:
        self.db.close()
