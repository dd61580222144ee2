"""The console's first page of a type, and of a branch that changes a tenth of it, beside reading all of each.

A cold page is the first that a new server sends, and a warm one is the same page again. Reading it all is done in a
new embedded connection, into Arrow, so it pays for no network and no rendering.
"""

from contextlib import closing
from http.client import HTTPConnection

import pyarrow.parquet as pq

import ontoworld as ow
from bench.job import Job
from bench.parts.load.server import Server
from ontoworld.examples.bank.data import SCHEMA


def run(job: Job) -> None:
    store = job.root / "store"
    world = ow.connect(store).create_world("bank")
    main = world.branch("main")
    main.apply_schema(SCHEMA)
    main.load("Customer", job.data / "customer.parquet")
    keys = pq.read_table(job.data / "customer.parquet", columns=["id"])["id"].to_pylist()
    changed = [key for key in keys if str(key).endswith("0")]
    world.create_branch("edit").sql("UPDATE Customer SET segment = 'reviewed' WHERE id LIKE '%0'")
    pages = {
        "type": ("/worlds/bank/data?type=Customer", [f">{keys[49]}<", f"1–50 of {len(keys):,}"]),
        "diff": ("/worlds/bank/review?branch=edit", [f">{changed[9]}<", ">reviewed<", f"{len(changed):,} entities"]),
    }

    with Server(store) as server:
        for _ in job.bench.repeat(7):
            for name, (path, expected) in pages.items():
                server.restart()
                for cache in ("cold", "warm"):
                    with job.bench.time(f"{cache}_{name}"):
                        page = fetch(server, path)
                    assert all(text in page for text in expected), page
            with job.bench.time("whole_type"):
                table = ow.connect(store).world("bank").branch("main").sql("SELECT * FROM Customer")
            with job.bench.time("whole_diff"):
                cells = ow.connect(store).world("bank").diff("main", "edit").to_arrow()
            assert (table.num_rows, cells.num_rows) == (len(keys), len(changed))


def fetch(server: Server, path: str) -> str:
    with closing(HTTPConnection(server.address)) as connection:
        connection.request("GET", path, headers={"Authorization": f"Bearer {server.token}"})
        return connection.getresponse().read().decode()
