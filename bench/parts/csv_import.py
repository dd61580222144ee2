"""`onto import` of a CSV, and of one ten times as long: time and peak memory, each in a new process and store."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

import ontoworld as ow
from bench.job import Job
from bench.measure import emit

PROPERTIES = {"id": "string", "customer": "string", "amount": "float", "cents": "int", "day": "date", "note": "string"}
CHUNK_ROWS = 500_000
# A child's peak starts from its parent's size, so a small process stands between this one and the import.
LAUNCHER = (
    "import resource, subprocess, sys, time;"
    "start = time.perf_counter();"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def run(job: Job) -> None:
    for step, rows in (("short", job.model.size), ("long", job.model.size * 10)):
        file, store = job.root / "payments.csv", job.root / step
        cents = write_csv(file, rows, job.seed)
        main = ow.connect(store).create_world("bench").branch("main")
        main.apply_schema({"entity": {"Payment": {"properties": PROPERTIES}}})
        command = [sys.executable, "-m", "ontoworld", "--store", str(store), "import", "Payment", str(file)]
        seconds, peak_kib = subprocess.check_output([sys.executable, "-c", LAUNCHER, *command], text=True).split()
        loaded = main.sql("SELECT count(*) AS n, sum(cents) AS cents FROM Payment").to_pylist()
        assert loaded == [{"n": rows, "cents": cents}]
        emit(step=step, n=1, wall_ms=float(seconds) * 1e3, peak_mib=int(peak_kib) >> 10)


def write_csv(file: Path, rows: int, seed: int) -> int:
    """Writes payments in no order, so that the import has to sort them, and returns the sum of their cents."""
    rng, total = np.random.default_rng(seed), 0
    ids = rng.permutation(rows)

    def labels(prefix: str, numbers: np.ndarray) -> pa.Array:
        return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")

    with file.open("wb") as out:
        for start in range(0, rows, CHUNK_ROWS):
            own = ids[start : start + CHUNK_ROWS]
            cents = rng.integers(1_000_000, size=len(own))
            columns = [
                labels("payment-", own),
                labels("customer-", rng.integers(rows // 10, size=len(own))),
                cents / 100,
                cents,
                pa.array(rng.integers(18_000, 21_000, size=len(own), dtype=np.int32)).cast(pa.date32()),
                labels("invoice, number ", rng.integers(10**9, size=len(own))),
            ]
            options = pyarrow.csv.WriteOptions(include_header=start == 0)
            pyarrow.csv.write_csv(pa.table(columns, names=list(PROPERTIES)), out, options)
            total += int(cents.sum())
    return total
