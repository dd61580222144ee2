"""SQLite."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from bench.data import COLUMNS, Row
from bench.peers.base import Peer, among
from bench.peers.scoring import scores_sql


class SQLite(Peer):
    """No history: the reference for what versioning costs DoltLite."""

    package = "sqlite3"

    def __init__(self, root: Path) -> None:
        import sqlite3

        super().__init__(root)
        self.db = sqlite3.connect(root / "db", isolation_level=None)
        self.db.executescript("PRAGMA cache_size = -524288; PRAGMA synchronous = FULL")
        self.db.execute("PRAGMA journal_mode = WAL").fetchall()

    def one(self, sql: str, *args: Any) -> Any:
        return self.db.execute(sql, args).fetchall()[0]

    def commit(self) -> None:
        self.db.execute("COMMIT")

    def load(self, data: Path) -> None:
        self.db.executescript("""
          BEGIN;
          CREATE TABLE customer(id TEXT PRIMARY KEY, name TEXT, credit_rating TEXT, region TEXT,
                                risk_score REAL, risk_level TEXT, segment TEXT) WITHOUT ROWID;
          CREATE TABLE txn(id TEXT PRIMARY KEY, customer_id TEXT, amount REAL, type TEXT)
            WITHOUT ROWID;""")
        for name in ("customer", "txn"):
            for batch in pq.ParquetFile(data / f"{name}.parquet").iter_batches():
                self.db.executemany(
                    f"INSERT INTO {name} VALUES ({','.join('?' * batch.num_columns)})",
                    zip(*(column.to_pylist() for column in batch.columns), strict=False),
                )
        self.db.execute("CREATE INDEX txn_customer ON txn(customer_id, amount)")
        self.commit()
        if not self.can:  # plain SQLite: don't count the load twice on disk
            self.one("PRAGMA wal_checkpoint(TRUNCATE)")

    def counts(self) -> tuple[int, int]:
        return self.one("SELECT (SELECT count(*) FROM customer), (SELECT count(*) FROM txn)")

    def get(self, key: str, version: Any = None) -> Row:
        source = f"dolt_at_customer('{version}')" if version else "customer"
        return dict(zip(COLUMNS, self.one(f"SELECT * FROM {source} WHERE id = ?", key), strict=False))

    def write(self, sql: str) -> None:
        self.db.execute("BEGIN")
        self.db.execute(sql)
        self.commit()

    def update(self, ids: list[str], column: str, value: str) -> None:
        self.write(f"UPDATE customer SET {column} = '{value}' WHERE {among('id', ids)}")

    def totals(self) -> Any:
        return self.db.execute("SELECT customer_id, sum(amount) FROM txn GROUP BY 1").fetchall()

    def score(self, bias: int, ids: list[str] | None = None) -> None:
        self.write(f"""UPDATE customer SET risk_score = s.score, risk_level = s.level
                       FROM ({scores_sql(bias, ids, "min")}) s WHERE s.id = customer.id""")

    def customers(self) -> pa.Table:
        cursor = self.db.execute("SELECT * FROM customer")
        chunks = iter(lambda: cursor.fetchmany(50_000), [])
        tables = [pa.table(list(zip(*rows, strict=False)), names=COLUMNS) for rows in chunks]
        return pa.concat_tables(tables, promote_options="default")

    def close(self) -> None:
        self.db.close()
