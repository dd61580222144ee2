"""The least that some steps could cost."""

import os
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.parquet as pq

from bench.data import BATCH, CREDIT, HIGH, MEDIUM, Row
from bench.job import Job


def run_python(job: Job) -> None:
    """The floor for a row-at-a-time transform: dicts in memory, index prebuilt, no commit."""
    bench, model, data = job.bench, job.model, job.data
    customers = {row["id"]: row for row in pq.read_table(data / "customer.parquet").to_pylist()}
    index: dict[str, list[Row]] = {key: [] for key in customers}
    # Allocating each customer's dicts side by side is the best case for the CPU cache.
    for batch in pq.read_table(data / "txn.parquet").sort_by("customer_id").to_batches(65_536):
        for row in batch.to_pylist():
            index[row["customer_id"]].append(row)

    def score(rows: Iterable[Row]) -> None:
        for customer in rows:
            txns, total, large = index[customer["id"]], 0.0, 0
            for txn in txns:
                amount = txn["amount"]
                total += amount
                if amount > 10_000.0:
                    large += 1
            x = 0.3 * min(total / 100_000, 1) + 0.2 * min(len(txns) / 100, 1)
            x += 0.3 * min(large / 10, 1) + 0.2 * (1 - CREDIT[customer["credit_rating"]])
            customer["risk_score"] = x = round(x * 100, 2)
            customer["risk_level"] = "HIGH" if x >= HIGH else "MEDIUM" if x >= MEDIUM else "LOW"

    for _ in bench.repeat(5):
        with bench.time("score_full"):
            score(customers.values())
        model.check_scores(pa.Table.from_pylist(list(customers.values())), 0)
    for _ in bench.repeat(5):
        ids = model.downgrade(BATCH)
        for key in ids:
            customers[key]["credit_rating"] = "CCC"
        with bench.time("score_incremental"):
            score(customers[key] for key in ids)
        model.check_scores(pa.Table.from_pylist(list(customers.values())), 0)


def run_fsync(job: Job) -> None:
    """The floor for a durable commit, three ways, 4 KiB each."""
    bench, root = job.bench, job.root
    block = os.urandom(4096)
    with open(root / "log", "wb", buffering=0) as log:
        for _ in bench.repeat(300):
            with bench.time("append_fsync"):
                log.write(block)
                os.fsync(log.fileno())
        log.seek(0)
        for _ in bench.repeat(300):
            with bench.time("overwrite_fdatasync"):
                log.write(block)
                os.fdatasync(log.fileno())
    folder = os.open(root, os.O_RDONLY)
    for _ in bench.repeat(300):
        with bench.time("fsync_rename_fsync_dir"):
            with open(root / "new", "wb", buffering=0) as new:
                new.write(block)
                os.fsync(new.fileno())
            os.replace(root / "new", root / "head")
            os.fsync(folder)
    os.close(folder)
