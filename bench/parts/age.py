"""A fresh world, and the same world after many small commits and a tenth as many branches."""

from bench.job import Job
from bench.peers.ontoworld import OntoWorld
from bench.workload import Workload, load


def run(job: Job) -> None:
    load(OntoWorld, job, rounds=1).close()
    measure(job, "fresh_")
    age(job)
    measure(job, "aged_")


def measure(job: Job, tag: str) -> None:
    # A new connection, so that both measurements start with an empty cache.
    steps = Workload(OntoWorld(job.root), job, tag)
    steps.point_read()
    steps.scan_aggregate()
    steps.update_one()
    steps.merge()
    steps.peer.close()


def age(job: Job) -> None:
    """Every other commit changes a transaction, so that the table that is scanned ages too."""
    peer = OntoWorld(job.root)
    peer.world.set_quota(branches=job.age_commits + 100)
    for i in range(job.age_commits):
        values: dict[str, object]
        if i % 2:
            ((key, amount),) = job.model.reprice(1).items()
            entity_type, values = "txn", {"amount": amount}
        else:
            key = f"customer-{job.model.random.integers(job.model.size)}"
            entity_type, values = "customer", {"segment": f"age-{i}"}
        with job.bench.time("commit"), peer.on.transaction("Change") as tx:
            tx.update(entity_type, key, values)
        if i % 10 == 9:
            peer.branch(f"age-{i}")
    job.bench.report()
    assert len(list(peer.branches())) > job.age_commits // 10
    peer.close()
