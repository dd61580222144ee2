"""The steps that every peer takes. Each sample is checked against the model, outside the timed region."""

import shutil
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bench.data import BATCH
from bench.job import Job
from bench.peers.base import Peer


def load(cls: type[Peer], job: Job, rounds: int) -> Peer:
    peer: Peer | None = None
    for _ in job.bench.repeat(rounds):
        if peer:
            peer.close()
            shutil.rmtree(job.root)
        job.root.mkdir(exist_ok=True)
        peer = cls(job.root)
        with job.bench.time("load", job.root):
            peer.load(job.data)
        assert peer.counts() == (job.model.size, job.model.size * 10)
    assert peer
    return peer


@dataclass
class Workload:
    peer: Peer
    job: Job
    tag: str = ""
    """Goes in front of the names of steps, branches and values, so that a world can take the steps twice."""

    def __post_init__(self) -> None:
        self.bench, self.model, self.root = self.job.bench, self.job.model, self.job.root
        self.history = "history" in self.peer.can

    def holding(self, column: str, value: str) -> list[Any]:
        table = self.peer.customers()
        match = pc.equal(table[column].cast(pa.string()), value)
        return sorted(table["id"].cast(pa.string()).filter(match).to_pylist())

    def point_read(self) -> None:
        for _ in self.bench.repeat(50):
            (key,) = self.model.fresh(1)
            with self.bench.time(f"{self.tag}point_read"):
                row = self.peer.get(key)
            assert row["name"] == f"Customer {key[9:]}"

    def scan_aggregate(self) -> None:
        for _ in self.bench.repeat(5):
            with self.bench.time(f"{self.tag}scan_aggregate"):
                totals = self.peer.totals()
            self.model.check_totals(totals)
            del totals

    def branch(self) -> None:
        for i in self.bench.repeat(5):
            with self.bench.time("branch"):
                self.peer.branch(f"b{i}")
            assert f"b{i}" in self.peer.branches()

    def update_one(self) -> None:
        for i in self.bench.repeat(50):
            ids, value = self.model.fresh(1), f"{self.tag}one-{i}"
            with self.bench.time(f"{self.tag}update_1", self.root):
                self.peer.update(ids, "segment", value)
            assert self.peer.get(ids[0])["segment"] == value
        self.peer.maintain()

    def update_and_diff(self) -> list[str]:
        """Returns the ids that the last round changed."""
        for i in self.bench.repeat(5):
            ids, value = self.model.fresh(BATCH), f"batch-{i}"
            old = self.peer.version() if self.history else None
            with self.bench.time("update_500", self.root):
                self.peer.update(ids, "segment", value)
            assert self.holding("segment", value) == sorted(ids)
            if self.history:
                new = self.peer.version()
                with self.bench.time("diff_500"):
                    changes = self.peer.diff(old, new)
                assert changes == {(key, "segment", None, value) for key in ids}
        return ids

    def point_read_old(self, changed: list[str], loaded: Any) -> None:
        for i in self.bench.repeat(50):
            with self.bench.time("point_read_old"):
                row = self.peer.get(changed[i], loaded)
            assert row["id"] == changed[i] and row["segment"] is None

    def merge(self) -> None:
        for i in self.bench.repeat(5):
            ours = self.model.fresh(BATCH)
            theirs = ours[: BATCH // 2] + self.model.fresh(BATCH // 2)  # half are the same rows
            name = f"{self.tag}m{i}"
            self.peer.branch(name)
            self.peer.checkout(name)
            self.peer.update(theirs, "region", name)
            self.peer.checkout("main")
            self.peer.update(ours, "segment", name)
            with self.bench.time(f"{self.tag}merge_500", self.root):
                self.peer.merge(name)
            assert self.holding("region", name) == sorted(theirs)
            assert self.holding("segment", name) == sorted(ours)

    def score(self) -> None:
        for bias in self.bench.repeat(3):  # the bias makes each round change every score
            with self.bench.time("score_full", self.root):
                self.peer.score(bias)
            self.model.check_scores(self.peer.customers(), bias)

        for _ in self.bench.repeat(5):
            ids = self.model.downgrade(BATCH)
            old = self.peer.version() if self.history else None
            self.peer.update(ids, "credit_rating", "CCC")
            with self.bench.time("score_incremental", self.root):
                if self.history and "incremental" not in self.peer.can:  # without history, the ids come free
                    ids = [c[0] for c in self.peer.diff(old, self.peer.version()) if c[1] == "credit_rating"]
                self.peer.score(bias, ids)
            self.model.check_scores(self.peer.customers(), bias)
