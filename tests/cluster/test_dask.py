"""Runs on a Dask cluster, over PostgreSQL and S3, against the same runs in one process."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import ontoworld as ow
from onto_transform import Input, Output, WorldTransform
from ontoworld.examples.bank import data
from ontoworld.examples.bank.transforms import RiskReporting, RiskScoring, Segmentation
from ontoworld.testing import rows
from servers import PASSWORD, free_port
from serving import ONTO, wait_for

# Loaded from a file that no worker can import.
HELD_UP = """
import os, time
from pathlib import Path
from onto_transform import Input, Output, WorldTransform

HERE = Path(__file__).parent

@WorldTransform(name="held-up", per="Customer")
class HeldUp:
    customers = Input("Customer", properties=[])
    transactions = Input("Transaction", properties=["customer_id", "amount"])
    segments = Output("Customer", properties=["segment"])

    def compute(self, ctx):
        for customer in ctx.read(self.customers):
            if customer.id == "c20":
                (HERE / "pids" / str(os.getpid())).touch()
                while not (HERE / "go").exists():
                    time.sleep(0.02)
            amounts = [row.amount for row in ctx.read(self.transactions).filter(customer_id=customer.id)]
            ctx.update(self.segments, customer.id, {"segment": f"{len(amounts)} for {sum(amounts):.2f}"})
"""


@pytest.fixture
def held_up(tmp_path):
    """A transform that notes its process in `pids` when it gets to one customer, and then waits for `go`."""
    (tmp_path / "pids").mkdir()
    (tmp_path / "held_up.py").write_text(HELD_UP)
    yield tmp_path / "held_up.py"
    (tmp_path / "go").touch()


@WorldTransform(name="signing", per="Customer")
class Signing:
    customers = Input("Customer", properties=[])
    segments = Output("Customer", properties=["segment"])

    def __init__(self, padding=0, fail_at=None):
        self.padding, self.fail_at = padding, fail_at

    def compute(self, ctx):
        for customer in ctx.read(self.customers):
            if customer.id == self.fail_at:
                raise ValueError(f"cannot do {customer.id}")
            ctx.update(self.segments, customer.id, {"segment": f"{os.getpid()}{' ' * self.padding}"})


def files_of(world, shared_store, s3):
    return {key for key in s3.keys(shared_store.schema) if world.id in key}


def test_a_graph_gives_what_one_process_gives_in_full_and_incrementally(world, bank, cluster):
    alone, graph = world.create_branch("alone"), [RiskScoring, RiskReporting, Segmentation]
    for mode in ("full", "incremental"):
        before = bank.head.id
        results = [result.raise_for_status() for result in bank.run_all(graph, cluster=cluster.address)]
        expected = alone.run_all(graph, workers=1)
        assert results[0].mode == mode
        assert [result.processed_count for result in results] == [result.processed_count for result in expected]
        assert not world.diff("main", "alone")
        assert world.at("main~1").commit.id == before
        for branch in (bank, alone):
            branch.sql("UPDATE Transaction SET amount = amount + 90000 WHERE customer_id IN ('c3', 'c17', 'c31')")


def test_workers_compute_every_shard_and_no_table_crosses_dask(world, bank, cluster):
    with sys.modules["distributed"].get_task_stream(cluster.client) as stream:
        bank.run(Signing(padding=20_000), cluster=cluster.client, shard_size=5).raise_for_status()
    assert {int(row["segment"]) for row in rows(bank, "Customer")} <= set(cluster.workers)
    sizes = [task["nbytes"] for task in stream.data if task["key"].startswith("onto-shard")]
    assert len(sizes) == 8 and max(sizes) < 1000
    assert world.gc(dry_run=True).files_removed == 0


def test_the_shard_of_a_killed_worker_runs_again(world, bank, cluster, held_up, tmp_path):
    alone = world.create_branch("alone")
    with ThreadPoolExecutor() as threads:
        running = threads.submit(bank.run_all, held_up, cluster=cluster.address, shard_size=4)
        try:
            (victim,) = wait_for(
                lambda: os.listdir(tmp_path / "pids") or running.done() and running.result(), "a shard"
            )
            cluster.workers[int(victim)].kill()
            cluster.workers[int(victim)].wait()
        finally:
            (tmp_path / "go").touch()
        assert running.result()[0].raise_for_status().processed_count == 40
    assert set(os.listdir(tmp_path / "pids")) == set(map(str, cluster.workers))
    alone.run_all(held_up, workers=1)[0].raise_for_status()
    assert not world.diff("main", "alone")


def test_a_killed_driver_changes_nothing_and_gc_takes_what_was_staged(
    world, bank, cluster, held_up, tmp_path, shared_store, s3
):
    head, before = bank.head.id, files_of(world, shared_store, s3)
    env = {**os.environ, "ONTO_STORE": shared_store.location, "ONTO_FILES": shared_store.files}
    with subprocess.Popen([*ONTO, "run", held_up, "--cluster", cluster.address], env=env) as driver:
        try:
            wait_for(lambda: os.listdir(tmp_path / "pids") or driver.poll() is not None, "a shard")
            assert driver.poll() is None
        finally:
            driver.kill()
    (tmp_path / "go").touch()
    wait_for(lambda: not any(cluster.client.run(lambda dask_worker: len(dask_worker.state.tasks)).values()), "rest")
    assert files_of(world, shared_store, s3) > before

    wait_for(lambda: bank.runs("held-up")[0].status == "FAILED", "the run to be given up")
    world.gc()
    assert (bank.head.id, [branch.name for branch in world.branches()]) == (head, ["main"])
    assert files_of(world, shared_store, s3) == before


def test_a_failure_on_a_worker_shows_its_traceback(bank, cluster):
    head = bank.head.id
    result = bank.run(Signing(fail_at="c20"), cluster=cluster.address)
    assert "ValueError: cannot do c20" in result.error and "test_dask.py" in result.error
    assert bank.head.id == head
    assert PASSWORD.split()[0] not in (cluster.folder / "log").read_text()


def test_a_time_out_while_a_worker_loads_the_code_is_a_failure(bank, cluster):
    class Unreachable:
        def __reduce__(self):
            return exec, ("raise TimeoutError('no answer from the model registry')",)

    result = bank.run(Signing(fail_at=Unreachable()), cluster=cluster.address, timeout=120)
    assert "no answer from the model registry" in result.error


def test_a_folder_that_the_workers_see_will_do(cluster, tmp_path):
    main = ow.connect(tmp_path / "store").create_world("local").branch("main")
    data.load(main, 10)
    assert main.run(Signing, cluster=cluster.address).raise_for_status().processed_count == 10
    assert {int(row["segment"]) for row in rows(main, "Customer")} <= set(cluster.workers)


def test_what_cannot_reach_the_cluster_fails_the_run(bank, cluster, monkeypatch):
    monkeypatch.setattr("ontoworld.transform._cluster._CONNECT_SECONDS", 0.2)
    assert "cannot reach the Dask scheduler" in bank.run(Signing, cluster=f"tcp://127.0.0.1:{free_port()}").error
    locked = Signing(fail_at=threading.Lock())
    assert "cannot be sent to a cluster" in bank.run(locked, cluster=cluster.address).error
    with pytest.raises(ow.InvalidError, match="cluster must be"):
        bank.run(Signing, cluster=8786)
