"""Forks, Ctrl-C, a busy server, and lists and results too long for one message."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import ontoworld as ow
from serving import Server


def run(code, location, **variables):
    start = "import os, signal, sys, ontoworld as ow\nmain = ow.connect(sys.argv[1]).world('test').branch('main')\n"
    command = [sys.executable, "-c", start + code, location]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, env={**os.environ, **variables})
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_a_forked_child_connects_anew_and_leaves_its_parents_transaction_alone(counter, store_location):
    code = """
snapshot = main.world.at("main")
with main.transaction("Parent") as tx:
    tx.insert("Counter", {"id": 2, "n": 2})
    if os.fork() == 0:
        main.sql("INSERT INTO Counter VALUES (3, 3)")
        print(snapshot.count("Counter"), flush=True)
        del snapshot
        try:
            tx.get("Counter", 2)
        except ow.InvalidError as refusal:
            print("fork" in str(refusal), flush=True)
        os._exit(0)
    os.wait()
    print(tx.get("Counter", 2)["n"])
"""
    assert run(code, store_location) == ["1", "True", "2"]
    assert counter.to_arrow("Counter")["id"].to_pylist() == [1, 2, 3]


@pytest.fixture(scope="module")
def narrow(tmp_path_factory):
    """A server that does one thing at a time, and keeps nobody waiting."""
    with Server(tmp_path_factory.mktemp("narrow") / "store", "--max-concurrent", "1", "--max-queued", "0") as server:
        main = server.connect("admin").create_world("test").branch("main")
        main.apply_schema({"entity": {"Counter": {"properties": {"id": "int"}}}})
        yield server


@pytest.mark.parametrize("runner", ["main", "tx"])
def test_ctrl_c_cancels_the_query_on_the_server(narrow, runner):
    code = f"""
signal.signal(signal.SIGALRM, signal.default_int_handler)
with main.transaction("Open") as tx:
    signal.setitimer(signal.ITIMER_REAL, 0.5)
    try:
        {runner}.sql("SELECT sum(value % 7) FROM range(1000000000000000)")
    except KeyboardInterrupt:
        print({runner}.sql("SELECT 7")[0][0])
"""
    # The second query can run only once the first has given up the server's one place.
    assert run(code, narrow.url, ONTO_TOKEN=narrow.token()) == ["7"]


def test_calls_that_a_busy_server_refuses_are_tried_again(narrow):
    main = narrow.connect().world("test").branch("main")

    def add(number):
        with main.transaction("Add") as tx:
            tx.insert("Counter", {"id": number})
        main.sql("INSERT INTO Counter VALUES ($id)", id=-number)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add, range(1, 13)))
    assert main.count("Counter") == 24


def test_tables_larger_than_a_message_go_both_ways(main):
    main.apply_schema({"entity": {"Note": {"properties": {"id": "int", "text": "string"}}}})
    notes = {"id": list(range(120)), "text": [f"{number:05}" * 20_000 for number in range(120)]}
    main.load("Note", notes)
    assert main.to_arrow("Note").to_pydict() == notes


def test_a_list_longer_than_a_page_comes_whole(world, direct):
    names = [f"b{number:04}" for number in range(1001)]
    for name in names:
        direct.create_branch(name)
    assert [branch.name for branch in world.branches()] == [*names, "main"]


def test_snapshots_and_diffs_outlast_gc_while_they_are_held(world, counter):
    def edited(name):
        world.create_branch(name).sql("UPDATE Counter SET n = $n", n=len(name))
        return name

    snapshot, diff, dropped = world.at(edited("a")), world.diff("main", edited("bb")), world.branch(edited("ccc")).head
    for name in ("a", "bb", "ccc"):
        world.delete_branch(name)
    world.gc(keep=timedelta(0))

    assert (snapshot.get("Counter", 1)["n"], diff.to_arrow()["new"].to_pylist()) == (1, ["2"])
    with pytest.raises(ow.NotFoundError):
        world.at(dropped)


def test_many_snapshots_leave_room_for_a_transaction(world, counter):
    snapshots = [world.at("main") for _ in range(300)]
    with counter.transaction("Still") as tx:
        tx.update("Counter", 1, {"n": 1})
    assert snapshots[-1].get("Counter", 1)["n"] == 0
