"""Connections that break, replies that are lost, and servers that restart."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import ontoworld as ow
import servers
from serving import wait_for
from shared import relay as faults
from shared.accounts import SCHEMA, balances, rows, tiny
from shared.relay import Relay


@pytest.fixture
def main(main):
    main.apply_schema(SCHEMA)
    main.load("Account", rows(1, 0))
    return main


@pytest.fixture
def relay(shared_store):
    with Relay(shared_store.location + "&sslmode=disable") as relay:
        yield relay


def add_one(branch):
    with branch.transaction("Add one") as tx:
        tx.update("Account", 0, {"balance": tx.get("Account", 0)["balance"] + 1})


@pytest.mark.parametrize(
    ("marker", "how", "commits_sent"),
    [
        (b"; COMMIT", faults.lose_reply, 1),
        (b"; COMMIT", faults.deliver_late, 1),
        (b"; COMMIT", faults.lose_request, 2),
        (b"UPDATE refs", faults.lose_request, 1),
        (b"BEGIN", faults.lose_request, 1),
        (b"INSERT INTO claims", faults.lose_request, 1),
    ],
)
def test_a_commit_lands_once_wherever_its_connection_breaks(main, relay, marker, how, commits_sent):
    before = len(main.log())
    branch = ow.connect(relay.url).world("test").branch("main")
    relay.fail(marker, how)
    add_one(branch)
    assert (relay.struck, balances(main), len(main.log())) == (1, [1], before + 1)
    assert sum(b"; COMMIT" in request for request in relay.sent) == commits_sent


def test_a_new_branch_whose_reply_is_lost_is_reported_as_made(main, world, relay):
    distant = ow.connect(relay.url).world("test")
    relay.fail(b"; COMMIT", faults.lose_reply)
    distant.create_branch("dev")
    assert (relay.struck, [branch.name for branch in world.branches()]) == (1, ["dev", "main"])


def test_a_broken_transaction_does_not_overwrite_what_landed_meanwhile(main, relay):
    def let_a_rival_in(client, server, _request):
        server.sendall(b"X\0\0\0\4")
        add_one(main)
        faults.hang_up(client)

    branch = ow.connect(relay.url).world("test").branch("main")
    relay.fail(b"; COMMIT", let_a_rival_in)
    with pytest.raises(ow.ConflictError, match="nothing was written"):
        add_one(branch)
    assert balances(main) == [1]


@pytest.mark.parametrize("how", [faults.lose_request, faults.answer_busy])
def test_s3_requests_are_tried_again(main, shared_store, s3, monkeypatch, how):
    with Relay(s3.endpoint) as relay:
        monkeypatch.setenv("AWS_ENDPOINT_URL", relay.url)
        writer, reader = (tiny(shared_store.location).world("test").branch("main") for _ in range(2))
        relay.fail(b"PUT /", how, times=2)
        writer.load("Account", rows(20, 7))
        relay.fail(b"GET /", how, times=2)
        assert (balances(reader), relay.struck) == ([7] * 20, 4)


def test_a_missing_file_is_named(main, world, shared_store, s3, stored_files):
    tiny(shared_store.location).world("test").branch("main").load("Account", rows(20, 7))
    gone = next(key for key in stored_files() if key.endswith(".parquet"))
    s3.ask_filer("DELETE", gone)
    with pytest.raises(ow.CorruptError, match=f"s3://onto/{gone} is damaged: it is missing"):
        world.verify()


def test_writers_carry_on_through_a_crash_of_postgresql(s3_env):
    with servers.postgresql() as postgres, ThreadPoolExecutor(2) as pool:
        shared = servers.SharedStore.named(servers.with_password(postgres.url), s3_env)
        mains = [shared.connect().create_world(name).branch("main") for name in "ab"]
        acknowledged, stop = dict.fromkeys(mains, 0), []

        def write(main):
            main.apply_schema(SCHEMA)
            main.load("Account", rows(1, 0))
            while not stop:
                add_one(main)
                acknowledged[main] += 1

        def progress():
            goal = max(acknowledged.values()) + 3
            wait_for(lambda: min(acknowledged.values()) >= goal or any(w.done() for w in writers), "more commits")

        writers = [pool.submit(write, main) for main in mains]
        try:
            for _ in range(2):
                progress()
                postgres.restart()
            progress()
        finally:
            stop.append(True)
        for writer, main in zip(writers, mains, strict=True):
            writer.result()
            world = shared.connect().world(main.world.name)
            assert balances(world.branch("main")) == [acknowledged[main]]
            assert world.verify().commits == acknowledged[main] + 3


def test_ids_taken_just_before_a_crash_of_postgresql_are_not_given_out_again(s3_env):
    with servers.postgresql("wal_writer_delay=10000") as postgres:
        shared = servers.SharedStore.named(servers.with_password(postgres.url), s3_env)
        main = shared.connect().create_world("a").branch("main")
        with main.transaction("Define accounts") as tx:
            tx.apply_schema(SCHEMA)
            postgres.restart()
        main.load("Account", rows(1, 7))
        main.apply_schema({"entity": {**SCHEMA["entity"], "Tag": {"properties": {"id": "int"}}}})
        assert (balances(main), main.count("Tag")) == ([7], 0)
