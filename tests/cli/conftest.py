"""A small world for the command line, and a terminal to run it on."""

import os
import pty
import subprocess
import sys

import pytest

SCHEMA = """\
[entity.Customer.properties]
id = "string"
name = "string"
score = { type = "int", min = 0, max = 100 }

[entity.Order.properties]
id = "int"
customer_id = { type = "string", references = "Customer" }
total = "decimal(30,2)"

[link.Knows]
source = "Customer"
target = "Customer"

[metric.customers]
sql = "SELECT count(*) FROM Customer"

[metric.scores]
sql = "SELECT id, score FROM Customer WHERE score IS NOT NULL ORDER BY id"
"""


@pytest.fixture
def bank(main, tmp_path):
    """The main branch of the only world, with its schema in `schema.toml`."""
    (tmp_path / "schema.toml").write_text(SCHEMA)
    main.apply_schema(tmp_path / "schema.toml")
    with main.transaction("Open") as tx:
        tx.upsert("Customer", {"id": "a", "name": "Ann", "score": 10})
        tx.upsert("Customer", {"id": "b", "name": "Bob", "score": 5})
        tx.upsert("Customer", {"id": "c", "name": "客户"})
        tx.upsert("Order", {"id": 1, "customer_id": "a", "total": "12.50"})
        tx.upsert("Knows", {"source_id": "a", "target_id": "b"})
    return main


class Terminal:
    """`onto` running with a pseudo-terminal for all three streams."""

    def __init__(self, arguments, store_location, cwd):
        self.screen, child = pty.openpty()
        self.seen = b""
        kept = {name: value for name, value in os.environ.items() if name not in ("NO_COLOR", "CLICOLOR")}
        self.process = subprocess.Popen(
            [sys.executable, "-m", "ontoworld", *map(str, arguments)],
            stdin=child,
            stdout=child,
            stderr=child,
            cwd=cwd,
            env={**kept, "ONTO_STORE": store_location, "TERM": "xterm"},
        )
        os.close(child)

    def read(self, until=None):
        """What has been shown, once it holds `until` or the command has ended."""
        while until is None or until.encode() not in self.seen:
            try:
                chunk = os.read(self.screen, 65536)
            except OSError:  # how Linux says that the other end is closed
                break
            if not chunk:
                break
            self.seen += chunk
        return self.seen.decode()

    def type(self, text):
        os.write(self.screen, text.encode())

    def status(self):
        self.read()
        return self.process.wait(60)


@pytest.fixture
def terminal(store_location, tmp_path):
    started = []

    def start(*arguments):
        started.append(Terminal(arguments, store_location, tmp_path))
        return started[-1]

    yield start
    for each in started:
        each.process.kill()
        each.process.wait()
        os.close(each.screen)
