"""The made-up bank that every peer loads: customers, with ten transactions each."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

Row = dict[str, Any]

CREDIT = {"AAA": 1.0, "AA": 0.9, "A": 0.8, "BBB": 0.6, "BB": 0.4, "B": 0.2, "CCC": 0.1}
COLUMNS = ["id", "name", "credit_rating", "region", "risk_score", "risk_level", "segment"]
MEDIUM, HIGH = 30, 60  # risk_level thresholds
BATCH = 500


def generate(customers: int, seed: int, out: Path) -> None:
    """Writes the input as Parquet sorted by key, and the arrays that the model starts from."""
    rng = np.random.default_rng(seed)
    txns = customers * 10

    def labels(prefix: str, numbers: np.ndarray) -> pa.Array:
        return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")

    def pick(values: Iterable[str], n: int) -> pa.Array:
        choices = pa.array(values)
        return choices.take(rng.integers(len(choices), size=n))

    rating = rng.integers(len(CREDIT), size=customers)
    owner = rng.integers(customers, size=txns)
    amount = rng.lognormal(7.5, 1.5, txns).round(2)
    customer = {
        "id": labels("customer-", np.arange(customers)),
        "name": labels("Customer ", np.arange(customers)),
        "credit_rating": pa.array(list(CREDIT)).take(rating),
        "region": pick(["NA", "EMEA", "APAC", "LATAM"], customers),
        "risk_score": pa.nulls(customers, pa.float64()),
        "risk_level": pa.nulls(customers, pa.string()),
        "segment": pa.nulls(customers, pa.string()),
    }
    txn = {
        "id": labels("txn-", np.arange(txns)),
        "customer_id": labels("customer-", owner),
        "amount": amount,
        "type": pick(["purchase", "refund", "transfer", "withdrawal"], txns),
    }
    pq.write_table(pa.table(customer).sort_by("id"), out / "customer.parquet")
    pq.write_table(pa.table(txn).sort_by("id"), out / "txn.parquet")
    np.savez(
        out / "model.npz",
        owner=owner,
        amount=amount,
        credit=np.array(list(CREDIT.values()))[rating],
        total=np.bincount(owner, amount, customers),
        count=np.bincount(owner, minlength=customers),
        large=np.bincount(owner, amount > 10_000, customers),
    )
