"""A store written by an earlier release still opens, whole."""

import gzip
import json
import shutil
from datetime import date
from pathlib import Path

import pytest

import ontoworld as ow
from fixtures import write_store

FIXTURES = Path(write_store.__file__).parent


@pytest.mark.parametrize("version", ["format-1", "format-2", "written now"])
def test_a_store_reads_back_whole_and_takes_new_work(tmp_path, version):
    folder = tmp_path / "fixture"
    if version == "written now":
        write_store.write(folder)
    else:
        shutil.copytree(FIXTURES / version, folder)
    store = ow.connect(folder / "store", create=False)
    world = store.world("fixture")
    main = world.branch("main")

    world.verify()
    assert write_store.describe(world) == json.loads(gzip.decompress((folder / "expected.json.gz").read_bytes()))
    day = date(2026, 1, 1)
    assert main.get("Sample", (day, 1)) == {"day": day, "n": 1, **write_store.VALUES}
    customer = {"id": "c05", "address": "c05@shop", "visits": 1.0, "spent": 30.0, "note": "dev", "tier": 3}
    assert main.get("Customer", "c05") == customer
    assert (main.metric("revenue"), world.quota().max_branches) == (sum(range(40)) - 3 - 23, 10)

    store.create_token("bo", "reader")
    stored = [] if version == "format-1" else [("acme", "ada", "writer")]
    assert [(token.tenant, token.user, token.role) for token in store.tokens()] == [
        *stored,
        ("default", "bo", "reader"),
    ]

    assert world.scenario("sale").apply([write_store.Spending]).merged
    assert main.get("Customer", "c01")["spent"] == 21 + 2
    world.gc()
    world.verify()
