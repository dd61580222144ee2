"""`onto get` from the shell, beside an interpreter that does nothing."""

import json
import subprocess
import sys
from pathlib import Path

from bench.job import Job
from bench.peers.ontoworld import OntoWorld
from bench.workload import load


def run(job: Job) -> None:
    load(OntoWorld, job, rounds=1).close()
    onto = [str(Path(sys.executable).with_name("onto")), "--store", str(job.root / "store"), "--json"]
    for _ in job.bench.repeat(20):
        with job.bench.time("python_pass"):
            subprocess.check_output([sys.executable, "-c", "pass"])
        (key,) = job.model.fresh(1)
        with job.bench.time("onto_get"):
            said = subprocess.check_output([*onto, "get", "customer", key])
        assert json.loads(said)["name"] == f"Customer {key[9:]}"
