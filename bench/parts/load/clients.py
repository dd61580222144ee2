"""What each client does, and the check that the store kept all that it acknowledged."""

import random
import time
from collections import Counter, defaultdict
from collections.abc import Callable

import numpy as np
import pyarrow as pa

import ontoworld as ow
from bench.targets import SMALL

CLIENTS, ACCOUNTS = 32, SMALL
PAUSE_AFTER_FAILURE = 0.05
TYPES = {
    "Account": {"properties": {"id": "int", "balance": "int"}},
    "Entry": {"properties": {"id": "string", "amount": "int"}},
    "Tally": {"properties": {"id": "int", "total": "int"}},
}


def make_world(store: ow.Store, name: str) -> ow.World:
    world = store.create_world(name)
    main, ids = world.branch(), np.arange(ACCOUNTS)
    main.apply_schema({"entity": TYPES})
    main.load("Account", pa.table({"id": ids, "balance": ids * 7}))
    main.load("Tally", pa.table({"id": range(CLIENTS), "total": [0] * CLIENTS}))
    return world


class Client:
    """One user, with a branch of their own. Only the library retries; a write that fails may have landed."""

    def __init__(self, world: ow.World, number: int, seed: int) -> None:
        self.world, self.number, self.random = world, number, random.Random(seed * 1000 + number)
        self.main, self.own = world.branch(), world.create_branch(f"client-{number}")
        self.latencies: defaultdict[str, list[float]] = defaultdict(list)
        self.failures = self.entries_tried = self.updates_tried = self.merged = 0
        self.on_main: list[str] = []
        self.on_own: list[str] = []

    def anything(self) -> None:
        draw = self.random.random()
        if draw < 0.70:
            self.read()
        elif draw < 0.85:
            self.commit(apart=False)
        elif draw < 0.95:
            self.update()
        else:
            self.commit(apart=True)
            self.merge()

    def attempt(self, kind: str, work: Callable[[], object]) -> bool:
        start = time.perf_counter()
        try:
            work()
        except (ow.UnavailableError, ow.ConflictError):
            self.failures += 1
            time.sleep(PAUSE_AFTER_FAILURE)
            return False
        self.latencies[kind].append(time.perf_counter() - start)
        return True

    def read(self) -> None:
        key = self.random.randrange(ACCOUNTS)

        def work() -> None:
            assert self.main.get("Account", key) == {"id": key, "balance": key * 7}

        self.attempt("read", work)

    def commit(self, apart: bool) -> None:
        self.entries_tried += 1
        key = f"entry-{self.number}-{self.entries_tried}"

        def work() -> None:
            with (self.own if apart else self.main).transaction(key) as tx:
                tx.upsert("Entry", {"id": key, "amount": self.entries_tried})

        if self.attempt("commit", work):
            (self.on_own if apart else self.on_main).append(key)

    def update(self) -> None:
        """A write that would show if it landed twice."""
        self.updates_tried += 1
        self.attempt("update", lambda: self.main.sql("UPDATE Tally SET total = total + 1 WHERE id = $n", n=self.number))

    def merge(self) -> None:
        def work() -> None:
            assert not self.world.merge(self.own).conflicts

        if self.attempt("merge", work):
            self.merged = len(self.on_own)


def entries(branch: ow.Branch) -> set[str]:
    return set(branch.sql("SELECT id FROM Entry")["id"].to_pylist())


def check(world: ow.World, clients: list[Client]) -> int:
    """Fails if an acknowledged write is missing, or any landed twice. Returns how many were acknowledged."""
    main = world.branch()
    on_main = entries(main)
    for client in clients:
        assert on_main >= {*client.on_main, *client.on_own[: client.merged]}, f"client {client.number} lost a write"
        assert entries(client.own) >= set(client.on_own), f"client {client.number} lost a write to its branch"
        tally = main.get("Tally", client.number)
        assert tally and len(client.latencies["update"]) <= tally["total"] <= client.updates_tried, tally
    branches = [main, *(client.own for client in clients)]
    commits = {commit.id: commit.message for branch in branches for commit in branch.log()}
    landed = Counter(message for message in commits.values() if message.startswith("entry-"))
    assert set(landed.values()) == {1}, landed.most_common(3)
    world.verify()
    return sum(len(client.latencies[kind]) for client in clients for kind in ("commit", "update", "merge"))
