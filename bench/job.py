"""One part of the benchmark for one peer at one size, in a process of its own."""

import json
import sys
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path

from bench.measure import Bench
from bench.model import Model


@dataclass
class Job:
    part: str
    peer: str
    scratch: str
    seed: int
    budget: float
    age_commits: int
    tpch_scale: float
    load_seconds: float

    @property
    def data(self) -> Path:
        """The folder of generated input."""
        return Path(self.scratch)

    @property
    def root(self) -> Path:
        """A folder for the job's own files, which is removed afterwards."""
        return self.data / "work"

    @cached_property
    def bench(self) -> Bench:
        return Bench(self.budget)

    @cached_property
    def model(self) -> Model:
        return Model(self.data, self.seed)


if __name__ == "__main__":
    job = Job(**json.loads(sys.argv[1]))
    import_module(f"bench.parts.{job.part}").run(job)
