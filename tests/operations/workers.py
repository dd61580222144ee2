"""The programs that test_processes.py runs side by side. Each prints one line for every acknowledged write."""

import itertools
import random
import sys

import ontoworld as ow
from ontoworld import _native

ACCOUNTS = 8
OPENING_BALANCE = 100
BULK_ROWS = 40


def acknowledge(*words):
    # One write, so that a kill cannot leave half a line.
    sys.stdout.write(" ".join(map(str, words)) + "\n")
    sys.stdout.flush()


def transfer(world, name, count):
    """Moves money between random accounts, trying again after each conflict."""
    rng = random.Random(name)
    for _ in range(count):
        payer, payee = rng.sample(range(ACCOUNTS), 2)
        amount = rng.randint(1, 50)
        for conflicts in itertools.count():
            try:
                with world.branch("main").transaction("Transfer") as tx:
                    for key, change in [(payer, -amount), (payee, amount)]:
                        tx.update("Account", key, {"balance": tx.get("Account", key)["balance"] + change})
            except ow.ConflictError:
                continue
            acknowledge(payer, payee, amount, conflicts)
            break


def branch_and_merge(world, name, count):
    """Adds one row at a time, each by way of a branch of its own."""
    for number in range(count):
        key = f"{name}-{number}"
        with world.create_branch(key).transaction("Add") as tx:
            tx.insert("Note", {"id": key})
        world.merge(key).raise_for_conflicts()
        acknowledge(key)
        world.delete_branch(key)


def write_until_killed(world, name, _count):
    """Commits, merges, compacts and collects. Each step writes a numbered note and the counter together."""
    rng = random.Random(name)
    main = world.branch("main")
    while True:
        branch = world.create_branch(f"side-{rng.getrandbits(64)}") if rng.random() < 0.3 else main
        with branch.transaction("Step") as tx:
            step = tx.get("Account", 0)["balance"] + 1
            tx.insert("Note", {"id": str(step)})
            keys = range(BULK_ROWS if rng.random() < 0.3 else 1)
            tx.load("Account", {"id": list(keys), "balance": [step] * len(keys)})
        if branch is not main:
            world.merge(branch).raise_for_conflicts()
        acknowledge(step, main.head.id)
        if branch is not main:
            world.delete_branch(branch)
        if rng.random() < 0.3:
            rng.choice([main.compact, world.gc])()


if __name__ == "__main__":
    program, location, name, count = sys.argv[1:]
    # Every other writer has thresholds so low that its small commits write, fold and compact real files.
    store = ow.Store(_native.Store.tiny(location)) if int(name[-1]) % 2 else ow.connect(location)
    globals()[program](store.world("test"), name, int(count))
