"""Many processes write to one shared store, and are killed."""

import random
import signal
import subprocess
import sys
import time

import pytest

from operations import workers
from serving import wait_for
from shared.accounts import SCHEMA, balances, rows


@pytest.fixture
def start(main, store_location, tmp_path):
    """Starts one of the programs of workers.py, and gives a way to read what it has acknowledged."""
    main.apply_schema(SCHEMA)
    started = []

    def run(program, name, count=0):
        with (output := tmp_path / name).open("w") as file:
            command = [sys.executable, workers.__file__, program, store_location, name, str(count)]
            started.append(subprocess.Popen(command, stdout=file))
        return started[-1], lambda: [line.split() for line in output.read_text().splitlines()]

    yield run
    for process in started:
        process.kill()
        process.wait()


def test_no_transfer_is_lost_while_gc_runs_beside_four_processes(world, main, start, scale):
    main.load("Account", rows(workers.ACCOUNTS, workers.OPENING_BALANCE))
    expected = balances(main)
    writers = [start("transfer", f"writer{number}", 5 * scale) for number in range(4)]
    while any(process.poll() is None for process, _ in writers):
        world.gc()
        assert sum(balances(main)) == sum(expected)
        time.sleep(0.2)
    transfers = [list(map(int, line)) for _, acknowledged in writers for line in acknowledged()]
    for payer, payee, amount, _ in transfers:
        expected[payer] -= amount
        expected[payee] += amount
    assert (len(transfers), balances(main)) == (20 * scale, expected)
    world.verify()


def test_a_killed_writer_loses_no_acknowledged_commit_and_tears_none(world, main, start, stored_files, scale):
    main.load("Account", rows(workers.BULK_ROWS, 0))
    rng = random.Random(0)
    for number in range(3 * scale):
        writer, acknowledged = start("write_until_killed", f"writer{number}")
        wait_for(lambda: acknowledged() or writer.poll() is not None, "a first commit")  # noqa: B023
        time.sleep(rng.uniform(0, 0.5))
        writer.kill()
        assert writer.wait() == -signal.SIGKILL

        # Any write waits for the end of a commit that was already on its way.
        world.resume()
        head, lines = world.at("main"), acknowledged()
        assert {commit for _, commit in lines} <= {commit.id for commit in head.log()}
        step, *others = balances(head)
        assert step - int(lines[-1][0]) in (0, 1) and len(set(others)) == 1
        assert set(head.to_arrow("Note")["id"].to_pylist()) == {str(done) for done in range(1, step + 1)}
    world.gc()
    assert world.verify().files == len(stored_files()) > 0
