"""The example bank's row-by-row transform, from read to commit: in full on one and two workers, then incrementally."""

from bench import bank
from bench.data import BATCH
from bench.job import Job
from ontoworld.examples.bank.transforms import RiskScoring


def run(job: Job) -> None:
    world = bank.loaded(job)
    for workers in (1, 2):
        for i in job.bench.repeat(3):
            # On a new branch every score is still to be written.
            branch = world.create_branch(f"workers{workers}-{i}", source="main")
            with job.bench.time(f"full_{workers}"):
                result = branch.run(RiskScoring, full=True, workers=workers)
            result.raise_for_status()
            assert result.processed_count == job.model.size
            bank.check(branch, job)

    for _ in job.bench.repeat(5):
        bank.downgrade(branch, job)
        with job.bench.time("incremental"):
            result = branch.run(RiskScoring)
        result.raise_for_status()
        assert (result.mode, result.processed_count) == ("incremental", BATCH)
        bank.check(branch, job)
