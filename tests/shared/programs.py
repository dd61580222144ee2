"""Programs that stop halfway through their work, say so, and go on when they are sent a line."""

import sys

import ontoworld as ow
from shared.accounts import balances, rows, tiny


def pause():
    print("paused", flush=True)
    sys.stdin.readline()


def write(world):
    with world.branch("main").transaction() as tx:
        tx.load("Account", rows(40, 2))
        pause()


def write_and_remember(world):
    """Has read back all that it wrote, so only publishing can find that the files are gone."""
    with ow.connect(location).world(world.name).branch("main").transaction() as tx:
        tx.load("Account", rows(20_000, 2))
        tx.sql("SELECT sum(id), sum(balance) FROM Account")
        pause()


def read(world):
    snapshot = world.at("main")
    pause()
    print(sum(balances(snapshot)))


def run(world):
    @ow.WorldTransform(name="slow")
    class Slow:
        notes = ow.Output("Note")

        def compute(self, ctx):
            pause()

    world.branch("main").run(Slow)


if __name__ == "__main__":
    location = sys.stdin.readline().strip()
    try:
        globals()[sys.argv[1]](tiny(location).world("test"))
    except ow.OntoError as error:
        print(type(error).__name__, error)
