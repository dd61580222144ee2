"""The peak memory of a load and of full scoring, each in a new process, with its workers counted in."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from bench.job import Job
from bench.measure import emit, peak_rss_mib
from bench.peers.ontoworld import OntoWorld

SAMPLE_SECONDS = 0.02


def run(job: Job) -> None:
    for step in ("load", "score_full"):
        start, peak = time.perf_counter(), 0
        command = [sys.executable, "-m", "bench.parts.memory", step, str(job.root), str(job.data)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            while process.poll() is None:
                peak = max(peak, resident_mib(process.pid))
                time.sleep(SAMPLE_SECONDS)
            own_peak, _ = process.communicate()
        assert process.returncode == 0
        # The kernel's figure catches a spike between samples, but covers only the first process.
        emit(step=step, n=1, wall_ms=(time.perf_counter() - start) * 1e3, peak_mib=max(peak, int(own_peak)))
    peer = OntoWorld(job.root)
    assert peer.counts() == (job.model.size, job.model.size * 10)
    job.model.check_scores(peer.on.sql("SELECT id, risk_score, risk_level FROM customer"), 0)


def resident_mib(pid: int) -> int:
    """What a process and its descendants hold now. Pages that they share count once for each."""
    total = 0
    with suppress(psutil.NoSuchProcess):
        first = psutil.Process(pid)
        for process in (first, *first.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += process.memory_info().rss
    return total >> 20


if __name__ == "__main__":
    step, root, data = sys.argv[1:]
    if step == "load":
        OntoWorld(Path(root)).load(Path(data))
    else:
        OntoWorld(Path(root)).score(0)
    print(peak_rss_mib())
