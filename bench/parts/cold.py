"""The row-by-row transform after 500 customers changed, in a new process: only the system's page cache is warm."""

import subprocess
import sys

from bench import bank
from bench.data import BATCH
from bench.job import Job

SCRIPT = """
import sys, time
import ontoworld as ow
from ontoworld.examples.bank.transforms import RiskScoring

start = time.perf_counter()
result = ow.connect(sys.argv[1]).world("bank").branch("main").run(RiskScoring)
seconds = time.perf_counter() - start
result.raise_for_status()
print(result.mode, result.processed_count, seconds)
"""


def run(job: Job) -> None:
    main = bank.scored(job)
    for _ in job.bench.repeat(5):
        bank.downgrade(main, job)
        with job.bench.time("whole_process"):
            said = subprocess.check_output([sys.executable, "-c", SCRIPT, job.root / "store"], text=True)
        mode, count, seconds = said.split()
        assert (mode, int(count)) == ("incremental", BATCH)
        job.bench.add("incremental", float(seconds))
        bank.check(main, job)
