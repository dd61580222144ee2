"""OntoWorld, through its Python API, with durable commits and every constraint on."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa

import ontoworld as ow
from bench.data import COLUMNS, Row
from bench.peers.base import Cell, Peer
from bench.peers.scoring import scores_sql


@ow.WorldTransform(name="risk-scoring", per="customer")
class Scoring:
    customers = ow.Input("customer", properties=["id", "credit_rating"])
    txns = ow.Input("txn", properties=["customer_id", "amount"])
    scores = ow.Output("customer", properties=["risk_score", "risk_level"])

    def __init__(self, bias: int) -> None:
        self.bias = bias

    def compute(self, ctx: ow.TransformContext) -> None:
        scores = ctx.sql(scores_sql(self.bias, None, "least"))
        ctx.write(self.scores, scores.rename_columns(["id", "risk_score", "risk_level"]))


class OntoWorld(Peer):
    """Scoring is one `per=` transform over `ctx.sql`; it finds its own changes."""

    package, can = "ontoworld", {"history", "branch", "merge", "incremental"}

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        exists = (root / "store").exists()
        store = ow.connect(root / "store")
        self.world = store.world("bank") if exists else store.create_world("bank")
        self.on = self.world.branch("main")

    def load(self, data: Path) -> None:
        owner = {"type": "string", "references": "customer"}
        customer = {**dict.fromkeys(COLUMNS, "string"), "risk_score": "float"}
        txn = {"id": "string", "customer_id": owner, "amount": "float", "type": "string"}
        self.on.apply_schema({"entity": {"customer": {"properties": customer}, "txn": {"properties": txn}}})
        with self.on.transaction("Load") as tx:
            for name in ("customer", "txn"):
                tx.load(name, data / f"{name}.parquet")

    def counts(self) -> tuple[int, int]:
        a, b = (self.on.sql(f"SELECT count(*) FROM {name}")[0][0].as_py() for name in ("customer", "txn"))
        return a, b

    def get(self, key: str, version: Any = None) -> Row:
        row = (self.world.at(version) if version else self.on).get("customer", key)
        assert row is not None
        return row

    def update(self, ids: list[str], column: str, value: str) -> None:
        with self.on.transaction("Change") as tx:
            for key in ids:
                tx.update("customer", key, {column: value})

    def totals(self) -> Any:
        return self.on.sql("SELECT customer_id, sum(amount) FROM txn GROUP BY 1")

    def score(self, bias: int, ids: list[str] | None = None) -> None:
        result = self.on.run(Scoring(bias))
        result.raise_for_status()
        assert result.mode == ("incremental" if ids else "full"), result.reason
        assert not ids or result.processed_count == len(ids)

    def customers(self) -> pa.Table:
        return self.on.sql("SELECT * FROM customer")

    def version(self) -> Any:
        return self.on.head.id

    def diff(self, old: Any, new: Any) -> set[Cell]:
        rows = self.world.diff(old, new).to_arrow().to_pylist()
        return {(r["key"], r["property"], r["old"], r["new"]) for r in rows}

    def branch(self, name: str) -> None:
        self.world.create_branch(name, source="main")

    def branches(self) -> Iterable[str]:
        return [branch.name for branch in self.world.branches()]

    def checkout(self, name: str) -> None:
        self.on = self.world.branch(name)

    def merge(self, name: str) -> None:
        assert self.world.merge(name, into="main").merged

    def close(self) -> None:
        del self.on, self.world
