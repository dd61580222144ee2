"""Two servers and a direct client on one store."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import ontoworld as ow
from serving import Server
from shared.accounts import SCHEMA, rows


def test_two_servers_take_commits_and_merges_on_one_branch_and_lose_none(shared_store, world, main, scale):
    main.apply_schema(SCHEMA)
    main.load("Account", rows(1, 0))
    rounds = 6 * scale

    def commit(store, name):
        branch = store.world("test").branch("main")
        for number in range(rounds):
            with branch.transaction(f"{name}-{number}") as tx:
                tx.insert("Note", {"id": f"{name}-{number}"})

    def merge(store, name):
        world = store.world("test")
        for number in range(rounds):
            with world.create_branch(f"{name}-{number}").transaction() as tx:
                tx.insert("Note", {"id": f"{name}-{number}"})
            world.merge(f"{name}-{number}").raise_for_conflicts()
            world.delete_branch(f"{name}-{number}")

    def count(store, _name):
        branch, done = store.world("test").branch("main"), 0
        while done < rounds:
            with suppress(ow.ConflictError):
                with branch.transaction("Count") as tx:
                    tx.update("Account", 0, {"balance": tx.get("Account", 0)["balance"] + 1})
                done += 1

    with Server(shared_store.location) as one, Server(shared_store.location) as two:
        # A token is the store's, so either server takes it.
        stores = [one.connect(), ow.connect(two.url, token=one.token()), shared_store.connect()]
        jobs = [(job, store, f"{job.__name__}{n}") for n, store in enumerate(stores) for job in (commit, merge, count)]
        with ThreadPoolExecutor(len(jobs)) as pool:
            running = [pool.submit(*job) for job in jobs]
            world.gc()
            for job in running:
                job.result()
        notes = {f"{name}-{number}" for job, _, name in jobs if job is not count for number in range(rounds)}
        for store in stores:
            head = store.world("test").branch("main")
            assert set(head.to_arrow("Note")["id"].to_pylist()) == notes
            assert head.get("Account", 0)["balance"] == len(stores) * rounds
    assert len(main.log()) == 3 + len(jobs) * rounds
    world.verify()
