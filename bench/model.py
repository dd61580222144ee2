"""The right answers, computed with NumPy alone."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.data import CREDIT, HIGH, MEDIUM


def numbers(ids: Any) -> np.ndarray:
    """'customer-7' -> 7."""
    return pc.utf8_slice_codeunits(ids.cast(pa.string()), 9).cast(pa.int64()).to_numpy()


class Model:
    """Follows every change that a workload makes, and checks what a peer returns."""

    def __init__(self, data: Path, seed: int) -> None:
        arrays = np.load(data / "model.npz")
        self.credit, self.total = arrays["credit"], arrays["total"]
        self.count, self.large = arrays["count"], arrays["large"]
        self.size = len(self.total)
        self.arrays, self.random = arrays, np.random.default_rng(seed + 2)
        self.order = iter(np.random.default_rng(seed + 1).permutation(self.size))

    def fresh(self, n: int, skip_rating: str | None = None) -> list[str]:
        """n scattered ids that no earlier step has used."""
        skip = CREDIT[skip_rating] if skip_rating else None
        usable = (i for i in self.order if self.credit[i] != skip)
        return [f"customer-{next(usable)}" for _ in range(n)]

    def downgrade(self, n: int) -> list[str]:
        """Gives n fresh customers the rating CCC, and returns their ids."""
        ids = self.fresh(n, skip_rating="CCC")
        self.credit[numbers(pa.array(ids))] = CREDIT["CCC"]
        return ids

    @cached_property
    def transactions(self) -> tuple[np.ndarray, np.ndarray]:
        """The owner and the amount of each."""
        return self.arrays["owner"], self.arrays["amount"]

    def reprice(self, n: int) -> dict[str, float]:
        """Gives n scattered transactions a new amount, and returns those by id."""
        owners, amounts = self.transactions
        changed = {}
        for i in self.random.choice(len(amounts), n, replace=False):
            old, new = amounts[i], round(float(amounts[i]) + 2_500, 2)
            self.total[owners[i]] += new - old
            self.large[owners[i]] += int(new > 10_000) - int(old > 10_000)
            amounts[i] = changed[f"txn-{i}"] = new
        return changed

    def check_totals(self, result: Any) -> None:
        if isinstance(result, list):
            result = pa.table(list(zip(*result, strict=False)), names=["id", "total"])
        assert len(result) == np.count_nonzero(self.count)
        assert np.allclose(result[1].to_numpy(), self.total[numbers(result[0])])

    def check_scores(self, table: pa.Table, bias: int) -> None:
        want = bias + 100 * (
            0.3 * np.minimum(self.total / 100_000, 1)
            + 0.2 * np.minimum(self.count / 100, 1)
            + 0.3 * np.minimum(self.large / 10, 1)
            + 0.2 * (1 - self.credit)
        )
        at, got = numbers(table["id"]), table["risk_score"].to_numpy()
        assert len(at) == self.size and np.bincount(at).max() == 1
        assert np.abs(got - want[at]).max() < 0.00501
        levels = pa.array(["LOW", "MEDIUM", "HIGH"]).take(np.digitize(got, [MEDIUM, HIGH]))
        assert table["risk_level"].cast(pa.string()).combine_chunks().equals(levels)
