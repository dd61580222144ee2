"""Many clients at once, on a server and on the embedded store. The server is killed and restarted midway."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import numpy as np

import ontoworld as ow
from bench.job import Job
from bench.measure import emit
from bench.parts.load.clients import CLIENTS, Client, check, make_world
from bench.parts.load.server import Server

Connect = Callable[[], ow.Store]
SAMPLE_SECONDS = 0.1


def run(job: Job) -> None:
    embedded = ow.connect(job.root / "embedded")
    with Server(job.root / "served") as server:
        for place, connect in (("embedded", lambda: embedded), ("server", server.connect)):
            for name, count, apart in (("1", 1, False), ("one_branch", CLIENTS, False), ("own_branch", CLIENTS, True)):
                commits(job, f"{place}_commits_{name}", connect, count, apart, server if place == "server" else None)
        mixed(job, "embedded", lambda: embedded, lambda: time.sleep(job.load_seconds))
        server.restart()  # so that its memory is that of this work alone
        mixed(job, "server", server.connect, lambda: kill_midway(server, job.load_seconds))


def drive(clients: list[Client], step: Callable[[Client], None], meanwhile: Callable[[], None]) -> float:
    """Has every client repeat `step` until `meanwhile` returns, and gives the seconds that they took."""
    running = True

    def repeat(client: Client) -> None:
        while running:
            step(client)

    start = time.perf_counter()
    with ThreadPoolExecutor(len(clients)) as threads:
        work = [threads.submit(repeat, client) for client in clients]
        try:
            meanwhile()
        finally:
            running = False
    for each in work:
        each.result()
    return time.perf_counter() - start


def report(step: str, latencies: list[float], seconds: float, **more: float) -> None:
    p50, p99 = np.percentile(latencies, [50, 99]) * 1e3
    emit(step=step, n=len(latencies), wall_ms=p50, p99_wall_ms=p99, per_second=len(latencies) / seconds, **more)


def commits(job: Job, step: str, connect: Connect, count: int, apart: bool, server: Server | None) -> None:
    world = make_world(connect(), step)
    clients = [Client(connect().world(step), number, job.seed) for number in range(count)]
    before = server.commits_and_syncs() if server else np.zeros(2)
    seconds = drive(clients, lambda client: client.commit(apart), lambda: time.sleep(job.load_seconds / 6))
    made, syncs = (server.commits_and_syncs() if server else before) - before
    assert not any(client.failures for client in clients)
    check(world, clients)
    shared = {"commits_per_sync": made / syncs} if syncs else {}
    report(step, [taken for client in clients for taken in client.latencies["commit"]], seconds, **shared)


def mixed(job: Job, place: str, connect: Connect, meanwhile: Callable[[], None]) -> None:
    make_world(connect(), "mixed")
    clients = [Client(connect().world("mixed"), number, job.seed) for number in range(CLIENTS)]
    seconds = drive(clients, Client.anything, meanwhile)
    acknowledged = check(connect().world("mixed"), clients)
    everything = []
    for kind in ("read", "commit", "update", "merge"):
        latencies = [taken for client in clients for taken in client.latencies[kind]]
        report(f"{place}_{kind}", latencies, seconds)
        everything += latencies
    failures = sum(client.failures for client in clients)
    report(f"{place}_mixed", everything, seconds, failures=failures, acknowledged=acknowledged)


def kill_midway(server: Server, seconds: float) -> None:
    first = sample_memory(server, seconds / 2)
    start = time.perf_counter()
    server.restart()
    outage = time.perf_counter() - start
    second = sample_memory(server, seconds / 2)
    emit(step="server_restart", n=1, wall_ms=outage * 1e3, peak_mib=max(first + second))
    # The first third of a process's life is left out: its caches are still filling.
    _, middle, last = np.array_split(second, 3)
    for step, samples in (("server_memory_middle", middle), ("server_memory_end", last)):
        emit(step=step, n=len(samples), wall_ms=seconds / 6 * 1e3, peak_mib=round(median(samples)))


def sample_memory(server: Server, seconds: float) -> list[int]:
    end, samples = time.perf_counter() + seconds, list[int]()
    while time.perf_counter() < end or len(samples) < 3:
        time.sleep(SAMPLE_SECONDS)
        samples.append(server.resident_mib())
    return samples
