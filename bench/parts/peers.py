"""The same workload on OntoWorld and on each peer. Run at two sizes, it also shows growth."""

from bench import floors
from bench.job import Job
from bench.peers import peer_class
from bench.workload import Workload, load

FLOORS = {"python": floors.run_python, "fsync": floors.run_fsync}


def run(job: Job) -> None:
    if job.peer in FLOORS:
        return FLOORS[job.peer](job)
    peer = load(peer_class(job.peer), job, rounds=3)
    steps = Workload(peer, job)
    loaded = peer.version() if steps.history else None
    steps.point_read()
    steps.scan_aggregate()
    if "branch" in peer.can:
        steps.branch()
    steps.update_one()
    changed = steps.update_and_diff()
    if steps.history:
        steps.point_read_old(changed, loaded)
    if "merge" in peer.can:
        steps.merge()
    steps.score()
    peer.close()
