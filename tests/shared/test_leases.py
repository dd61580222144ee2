"""`gc` and clean-up beside other processes that are alive, dead or cut off."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest

import ontoworld as ow
from serving import wait_for
from shared.accounts import SCHEMA, balances, rows, tiny
from shared.relay import Relay


@pytest.fixture
def store(store_location):
    return tiny(store_location)


@pytest.fixture
def paused(main, store_location):
    """Starts one of programs.py, and waits until it is halfway."""
    main.apply_schema(SCHEMA)
    main.load("Account", rows(40, 1))
    started = []

    def start(program, location=store_location):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        process = subprocess.Popen(
            [sys.executable, "-m", "shared.programs", program], cwd=Path(__file__).parents[1], **pipes
        )
        started.append(process)
        print(location, file=process.stdin, flush=True)
        assert process.stdout.readline() == "paused\n"
        return process

    yield start
    for process in started:
        with process:
            process.kill()


def finish(process):
    return process.communicate("\n")[0]


def collect(world):
    return world.gc(keep=timedelta(0)).files_removed


def test_gc_spares_the_files_of_a_writer_in_another_process(world, main, paused, stored_files):
    collect(world)
    published = set(stored_files())
    writer = paused("write")
    unpublished = set(stored_files()) - published
    collect(world)
    assert unpublished and unpublished <= set(stored_files())
    assert finish(writer) == ""
    assert balances(main) == [2] * 40
    world.verify()


def test_gc_spares_what_another_process_reads_until_it_has_finished(world, main, paused):
    reader = paused("read")
    main.load("Account", rows(40, 5))
    collect(world)
    assert finish(reader) == "40\n"
    wait_for(lambda: collect(world), "the old files to go")


def test_gc_takes_the_files_of_a_killed_writer(world, main, paused, stored_files):
    paused("write").kill()
    wait_for(lambda: collect(world), "the writer's files to go")
    assert balances(main) == [1] * 40
    assert world.verify().files == len(stored_files())


@pytest.mark.parametrize(
    ("program", "says"), [("write", "was removed while it was in use"), ("write_and_remember", "nothing was written")]
)
def test_a_writer_that_lost_its_lease_is_refused(world, main, paused, store_location, catalog, program, says):
    writing = "SELECT count(*) FROM claims JOIN live_holders USING (holder) WHERE get_byte(claim, 0) = 2"
    with Relay(store_location + "&lease_seconds=2") as relay:
        writer = paused(program, relay.url)
        relay.flowing.clear()
        wait_for(lambda: catalog(writing) == "0", "the lease to lapse")
        assert collect(world) > 0
        relay.flowing.set()
        # Its claim comes back, and a gc that honours it must not forget what the last one removed.
        wait_for(lambda: catalog(writing) == "1", "the writer to come back")
        collect(world)
        outcome = finish(writer)
    assert outcome.startswith("ConflictError") and says in outcome
    assert balances(main) == [1] * 40
    world.verify()


def test_a_run_is_left_alone_while_it_lives_and_fails_when_it_is_killed(world, main, paused):
    runner = paused("run")
    world.gc()
    assert len(world.branches()) == 2
    assert [run.status for run in main.runs()] == ["RUNNING"]
    runner.kill()
    wait_for(lambda: len(world.branches()) == 1, "the run's branch to go")
    assert [run.status for run in main.runs()] == ["FAILED"]


def test_a_forked_child_works_and_leaves_its_parents_leases_alone(world, main, paused, store_location):
    snapshot = world.at("main")
    if (child := os.fork()) == 0:
        try:
            del snapshot
            main.load("Account", rows(40, 3))
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    collect(ow.connect(store_location).world("test"))
    assert (balances(snapshot), balances(main)) == ([1] * 40, [3] * 40)


def test_a_writer_waits_only_for_those_of_its_own_world(store, world, store_location):
    other = store.create_world("other")
    with Relay(store_location + "&sslmode=disable") as relay, ThreadPoolExecutor(1) as pool:

        def write_meanwhile(client, server, request):
            # The first writer has its world's lock, and cannot commit until this is done.
            landed.append(other.create_branch("second").name)
            server.sendall(request)
            server.shutdown(1)

        landed = []
        distant = ow.connect(relay.url).world("test")
        relay.fail(b"; COMMIT", write_meanwhile)
        pool.submit(distant.create_branch, "first").result()
        assert landed == ["second"]
        assert sum(b"; COMMIT" in request for request in relay.sent) == 1
