"""The risk score, in SQL and in Polars."""

from typing import Any

import pyarrow as pa

from bench.data import CREDIT, HIGH, MEDIUM
from bench.peers.base import among


def scores_sql(bias: int, ids: list[str] | None, least: str) -> str:
    """A query for (id, score, level). `least` is the dialect's two-argument minimum."""
    credit = " ".join(f"WHEN '{k}' THEN {v}" for k, v in CREDIT.items())
    return f"""
      SELECT id, score, CASE WHEN score >= {HIGH} THEN 'HIGH'
                             WHEN score >= {MEDIUM} THEN 'MEDIUM' ELSE 'LOW' END AS level
      FROM (SELECT c.id, round({bias} + 100 * (
                0.3 * {least}(coalesce(total, 0) / 1e5, 1)
              + 0.2 * {least}(coalesce(n, 0) / 1e2, 1)
              + 0.3 * {least}(coalesce(large, 0) / 1e1, 1)
              + 0.2 * (1 - CASE credit_rating {credit} END)), 2) AS score
            FROM customer c LEFT JOIN (
              SELECT customer_id, sum(amount) AS total, count(*) AS n,
                     count(*) FILTER (WHERE amount > 10000) AS large
              FROM txn WHERE {among("customer_id", ids) if ids else "true"}
              GROUP BY customer_id) t ON t.customer_id = c.id
            WHERE {among("c.id", ids) if ids else "true"})"""


def scored(customer: Any, txn: Any, bias: int, ids: list[str] | None) -> Any:
    """The same scoring on Polars LazyFrames; returns the scored customer rows."""
    import polars as pl

    if ids:
        customer = customer.filter(pl.col("id").is_in(ids))
        txn = txn.filter(pl.col("customer_id").is_in(ids))
    amount, score = pl.col("amount"), pl.col("risk_score")
    stats = txn.group_by("customer_id").agg(total=amount.sum(), n=pl.len(), large=(amount > 10_000).sum())

    def capped(name: str, cap: int) -> Any:
        return (pl.col(name).fill_null(0) / cap).clip(upper_bound=1)

    credit = pl.col("credit_rating").replace_strict(CREDIT)
    x = 0.3 * capped("total", 100_000) + 0.2 * capped("n", 100) + 0.3 * capped("large", 10)
    level = pl.when(score >= HIGH).then(pl.lit("HIGH"))
    level = level.when(score >= MEDIUM).then(pl.lit("MEDIUM")).otherwise(pl.lit("LOW"))
    return (
        customer.join(stats, left_on="id", right_on="customer_id", how="left", maintain_order="left")
        .with_columns(risk_score=(bias + 100 * (x + 0.2 * (1 - credit))).round(2))
        .with_columns(risk_level=level)
        .drop("total", "n", "large")
        .collect()
    )


def summed(txn: Any) -> pa.Table:
    import polars as pl

    return txn.group_by("customer_id").agg(pl.col("amount").sum()).collect().to_arrow()
