"""Real processes share one store, and are killed. ONTO_TEST_SCALE lengthens the runs; `pytest -s` shows counts."""

import random
import signal
import subprocess
import sys
import time

import pytest

import ontoworld as ow
from operations import workers
from shop import column


@pytest.fixture
def start(store_location, tmp_path, main):
    """Starts one of the programs in workers.py. Whatever still runs at the end of the test is killed."""
    main.apply_schema(
        {
            "entity": {
                "Account": {"properties": {"id": "int", "balance": "int"}},
                "Note": {"properties": {"id": "string"}},
            }
        }
    )
    started = []

    def run(program, name, count=0):
        # A file never fills up, as an unread pipe would.
        output = tmp_path / f"{name}.out"
        with output.open("w") as file:
            process = subprocess.Popen(
                [sys.executable, workers.__file__, program, store_location, name, str(count)], stdout=file
            )
        process.acknowledged = lambda: [line.split() for line in output.read_text().splitlines()]
        started.append(process)
        return process

    yield run
    for process in started:
        process.kill()
        process.wait()


def test_the_total_never_changes_while_processes_move_money(world, main, start, scale):
    balances = dict.fromkeys(range(workers.ACCOUNTS), workers.OPENING_BALANCE)
    main.load("Account", {"id": list(balances), "balance": list(balances.values())})
    writers = [start("transfer", f"writer{number}", 20 * scale) for number in range(3)]
    reads = 0
    while any(writer.poll() is None for writer in writers):
        assert main.sql("SELECT sum(balance) FROM Account")[0][0].as_py() == sum(balances.values())
        reads += 1
        if reads % 10 == 0:
            world.gc()
    assert [writer.returncode for writer in writers] == [0, 0, 0]

    transfers = [list(map(int, line)) for writer in writers for line in writer.acknowledged()]
    for payer, payee, amount, _ in transfers:
        balances[payer] -= amount
        balances[payee] += amount
    assert len(transfers) == 60 * scale
    assert column(main, "balance", "Account") == balances
    world.verify()
    print(f"{len(transfers)} transfers, {sum(line[3] for line in transfers)} conflicts retried, {reads} totals read")


def test_every_row_that_three_processes_merge_is_on_main(world, main, start, scale):
    writers = [start("branch_and_merge", f"writer{number}", 20 * scale) for number in range(3)]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    merged = {key for writer in writers for [key] in writer.acknowledged()}
    assert len(merged) == 60 * scale
    assert set(column(main, "id", "Note")) == merged
    assert [branch.name for branch in world.branches()] == ["main"]
    world.verify()
    print(f"{len(merged)} branches merged")


def test_a_killed_writer_loses_no_acknowledged_commit_and_tears_none(store_path, main, start, scale):
    main.load("Account", {"id": range(workers.BULK_ROWS), "balance": [0] * workers.BULK_ROWS})
    rng = random.Random(0)
    kills, acknowledged, landed_unacknowledged = 6 * scale, 0, 0
    for number in range(kills):
        writer = start("write_until_killed", f"writer{number}")
        while not writer.acknowledged() and writer.poll() is None:
            time.sleep(0.01)
        time.sleep(rng.uniform(0, 0.3))
        writer.kill()
        assert writer.wait() == -signal.SIGKILL

        world = ow.connect(store_path).world("test")
        head, lines = world.at("main"), writer.acknowledged()
        assert {commit for _, commit in lines} <= {commit.id for commit in head.log()}
        balances = head.to_arrow("Account")["balance"].to_pylist()
        step, last_acknowledged = balances[0], int(lines[-1][0])
        assert step in (last_acknowledged, last_acknowledged + 1)
        assert len(set(balances[1:])) == 1
        assert set(head.to_arrow("Note")["id"].to_pylist()) == {str(done) for done in range(1, step + 1)}
        acknowledged += len(lines)
        landed_unacknowledged += step - last_acknowledged

    world.gc()
    assert world.verify().files == len([*store_path.rglob("*.parquet"), *store_path.rglob("*.blob")]) > 0
    print(f"{kills} kills, {acknowledged} acknowledged commits, {landed_unacknowledged} landed whole unacknowledged")
