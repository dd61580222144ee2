"""The row-by-row transform after 500 transactions changed, which it must trace to their customers."""

from bench import bank
from bench.data import BATCH
from bench.job import Job
from ontoworld.examples.bank.transforms import RiskScoring


def run(job: Job) -> None:
    main = bank.scored(job)
    for _ in job.bench.repeat(5):
        with main.transaction("Correct amounts") as tx:
            for key, amount in job.model.reprice(BATCH).items():
                tx.update("Transaction", key, {"amount": amount})
        with job.bench.time("incremental"):
            result = main.run(RiskScoring)
        result.raise_for_status()
        assert result.mode == "incremental" and 0 < result.processed_count <= BATCH
        bank.check(main, job)
