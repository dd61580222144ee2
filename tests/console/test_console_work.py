"""A first page reads a small share of the data, by the operating system's count of what the server has read."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import ontoworld as ow
from console.client import Client, address
from serving import Server

ENTITIES, CHANGED = 200_000, 20_000

pytestmark = pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="this system does not count bytes read")


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A server on a large type. A tenth of it is changed by `one` commit, and by `two`."""
    store = ow.connect(tmp_path_factory.mktemp("large") / "store")
    world = store.create_world("large")
    main = world.branch("main")
    names = ["a", "b", "c", "d"]
    main.apply_schema({"entity": {"T": {"properties": {"id": "int"} | dict.fromkeys(names, "float")}}})
    values = np.random.default_rng(1).random((len(names), ENTITIES))
    main.load("T", pa.table({"id": np.arange(ENTITIES), **dict(zip(names, values, strict=True))}))
    world.create_branch("one").sql(f"UPDATE T SET a = 2 WHERE id % {ENTITIES // CHANGED} = 0")
    world.create_branch("two", "one").sql("UPDATE T SET b = 2 WHERE id = 1")
    main.sql("UPDATE T SET c = 2 WHERE id = 2")
    with Server(store.location) as server:
        yield server, world, Client(server.address, store.create_token("ada", "writer").secret)


def cold_read(server, client, path):
    """A page, and the bytes that a server with empty caches reads for it."""
    server.restart()

    def so_far():
        return int(re.search(r"rchar: (\d+)", Path(f"/proc/{server.process.pid}/io").read_text())[1])

    before = so_far()
    page = client.get(path)
    assert page.status == 200, page.text
    return page, so_far() - before


def test_a_page_of_a_type_reads_little_of_it(large):
    server, world, client = large
    for number in (1, 3000):
        page, read = cold_read(server, client, address(world, "/data", type="T", page=number))
        assert [int(row[0]) for row in page.rows("grid")] == list(range(50 * (number - 1), 50 * number))
        assert read < ENTITIES * 4 * 8 / 10


def test_the_first_page_of_a_diff_reads_little_of_it(large):
    server, world, client = large
    counted, all_of_it = cold_read(server, client, address(world, "/review", branch="two", into="main", thorough=1))
    assert f"a {CHANGED:,}" in counted.text
    for branch, says in (("one", f"a {CHANGED:,}"), ("two", "Count the changes")):
        page, read = cold_read(server, client, address(world, "/review", branch=branch, into="main"))
        assert (len(page.rows("diff")), says in page.text) == (10, True)
        assert read < all_of_it / 3
