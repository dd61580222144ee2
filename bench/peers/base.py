"""What the workload asks of a peer."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa

from bench.data import COLUMNS, Row

Cell = tuple[str, str, Any, Any]  # id, column, old value, new value


class Peer:
    """Every write commits. A peer that lacks an operation leaves it out of `can`."""

    package: str
    can: set[str] = set()  # of "history", "branch", "merge", "incremental"

    def __init__(self, root: Path) -> None:
        self.root = root

    def load(self, data: Path) -> None:
        raise NotImplementedError

    def counts(self) -> tuple[int, int]:
        raise NotImplementedError

    def get(self, key: str, version: Any = None) -> Row:
        raise NotImplementedError

    def update(self, ids: list[str], column: str, value: str) -> None:
        raise NotImplementedError

    def totals(self) -> Any:
        raise NotImplementedError

    def score(self, bias: int, ids: list[str] | None = None) -> None:
        raise NotImplementedError

    def customers(self) -> pa.Table:
        raise NotImplementedError

    def version(self) -> Any:
        raise NotImplementedError

    def diff(self, old: Any, new: Any) -> set[Cell]:
        raise NotImplementedError

    def branch(self, name: str) -> None:
        raise NotImplementedError

    def branches(self) -> Iterable[str]:
        raise NotImplementedError

    def checkout(self, name: str) -> None:
        raise NotImplementedError

    def merge(self, name: str) -> None:
        raise NotImplementedError

    def maintain(self) -> None:
        """Untimed upkeep that the peer's docs advise after many small commits."""

    def close(self) -> None:
        """Release files before the directory is removed."""


def among(column: str, ids: list[str]) -> str:
    """A SQL predicate. Ids come from the generator, so they need no escaping."""
    return f"{column} = '{ids[0]}'" if len(ids) == 1 else f"{column} IN ({str(ids)[1:-1]})"


def cells(before: Iterable[Row], after: Iterable[Row]) -> set[Cell]:
    old = {row["id"]: row for row in before}
    return {(new["id"], c, old[new["id"]][c], new[c]) for new in after for c in COLUMNS if old[new["id"]][c] != new[c]}


def feed_cells(rows: list[Row], kind: str) -> set[Cell]:
    """Cells from a change feed of pre- and post-images."""
    return cells(
        (r for r in rows if r[kind] == "update_preimage"),
        (r for r in rows if r[kind] == "update_postimage"),
    )


def joined_cells(before: Any, after: Any) -> set[Cell]:
    """Cells from two whole Polars snapshots, for peers without a change feed."""
    import polars as pl

    differs = pl.any_horizontal(pl.col(c).ne_missing(pl.col(f"{c}_right")) for c in COLUMNS[1:])
    rows = after.join(before, on="id").filter(differs).collect().to_dicts()
    return cells(({c: r.get(f"{c}_right", r[c]) for c in COLUMNS} for r in rows), rows)
