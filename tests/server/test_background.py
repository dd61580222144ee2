"""What a server does to its store by itself."""

import shutil
import sqlite3
import uuid
from contextlib import closing

import pyarrow as pa

from serving import Server, wait_for
from shop import open_shop, put
from workloads import seed_numbers

OFTEN = ("--upkeep-interval", "50ms")


def files(store_path, world):
    return set((store_path / "worlds" / world.id).glob("*.parquet"))


def let_rounds_pass(server):
    rounds = server.metric("onto_upkeep_tasks_total", task="round")
    wait_for(lambda: server.metric("onto_upkeep_tasks_total", task="round") >= rounds + 3, "three rounds")


def test_the_files_of_a_deleted_branch_go_and_history_stays(store_path, world, shop):
    first = shop.head.id
    put(shop, "a", name="Anna")
    kept = files(store_path, world)
    world.create_branch("big").load("Customer", pa.table({"id": [str(n) for n in range(20_000)]}))
    with Server(store_path, *OFTEN) as server:
        let_rounds_pass(server)
        assert files(store_path, world) > kept
        world.delete_branch("big")
        wait_for(lambda: files(store_path, world) == kept, "gc")

        let_rounds_pass(server)
        collections = server.metric("onto_upkeep_tasks_total", task="gc")
        let_rounds_pass(server)
        assert server.metric("onto_upkeep_tasks_total", task="gc") == collections, "a quiet world was collected again"
    assert world.at(first).get("Customer", "a")["name"] == "Ann"
    world.verify()


def test_files_that_another_engine_may_be_reading_stay(store_path, world, shop):
    with Server(store_path, *OFTEN) as server:
        assert server.request("/iceberg/v1/test/namespaces/main/tables/Customer", server.token())[0] == 200
        made = set((store_path / "worlds" / world.id / "iceberg").iterdir())
        put(shop, "a", name="Anna")
        let_rounds_pass(server)
    assert made and all(path.exists() for path in made)


def test_main_is_compacted_only_when_that_is_worth_it(store_path, world, shop):
    numbers = seed_numbers(store_path)
    head, before = numbers.head.id, files(store_path, world)
    with Server(store_path, *OFTEN, "--log-format", "json") as server:
        let_rounds_pass(server)
        compacted = [line for line in server.log().splitlines() if '"compacted"' in line]
    assert len(compacted) == 1 and '"world":"numbers"' in compacted[0]
    assert files(store_path, numbers.world) and files(store_path, world) == before
    assert (numbers.head.id, numbers.count("Number")) == (head, 2000)


def test_a_world_left_half_made_is_cleaned_up(store_path, world):
    def status():
        with closing(sqlite3.connect(store_path / "catalog.sqlite", timeout=60)) as catalog:
            return catalog.execute("SELECT status FROM worlds").fetchone()[0]

    with Server(store_path, *OFTEN), closing(sqlite3.connect(store_path / "catalog.sqlite", timeout=60)) as catalog:
        with catalog:
            catalog.execute("UPDATE worlds SET status = 'CREATING', holder = ?", [uuid.uuid4().hex])
        wait_for(lambda: status() == "DELETED", "clean-up")


def test_a_failure_in_one_world_is_logged_and_survived(store_path, store):
    broken, sound = (open_shop(store.create_world(name).branch()).world for name in ("broken", "sound"))
    folder = store_path / "worlds" / broken.id
    shutil.rmtree(folder)
    folder.write_text("not a folder")
    with Server(store_path, *OFTEN) as server:
        wait_for(lambda: server.metric("onto_upkeep_tasks_total", task="gc", outcome="failed") >= 2, "two failures")
        assert server.metric("onto_upkeep_tasks_total", task="gc", outcome="done") >= 1
        assert 'upkeep failed task="gc" tenant="default" world="broken"' in server.log()
        assert server.connect().world(sound.name).branch().count("Customer") == 3
