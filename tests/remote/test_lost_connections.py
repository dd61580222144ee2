"""A write lands once, wherever the connection breaks."""

import pytest

import ontoworld as ow
from serving import Server

INCREMENT = "UPDATE Counter SET n = n + 1 WHERE id = 1"


@pytest.fixture
def far(counter, relay):
    """The counter's world, reached through the relay."""
    return ow.connect(relay.url).world("test")


def value(branch):
    return branch.get("Counter", 1)["n"]


def by_statement(world):
    world.branch("main").sql(INCREMENT)


def by_transaction(world):
    with world.branch("main").transaction("Count") as tx:
        tx.update("Counter", 1, {"n": tx.get("Counter", 1)["n"] + 1})


def by_load(world):
    assert world.branch("main").load("Counter", {"id": [1], "n": [1]}).commit == world.branch("main").head


def by_merge(world):
    assert world.merge("dev").commit == world.branch("main").head


def by_cherry_pick(world):
    assert world.branch("main").cherry_pick("dev").commit == world.branch("main").head


def by_restore(world):
    assert world.branch("main").restore("dev") == world.branch("main").head


def by_scenario(world):
    assert world.scenario("plan").apply().commit == world.branch("main").head


@pytest.mark.parametrize(
    "write", [by_statement, by_transaction, by_load, by_merge, by_cherry_pick, by_restore, by_scenario]
)
def test_a_commit_whose_reply_is_lost_lands_once(far, relay, direct, write):
    direct.create_branch("dev").sql(INCREMENT)
    direct.create_scenario("plan").sql(INCREMENT)
    main = direct.branch("main")
    before = main.head

    relay.lose_reply_once(lambda: main.head != before)
    write(far)

    assert (relay.losses, value(main), main.head.parents[0]) == (1, 1, before.id)


def test_a_ref_whose_reply_is_lost_is_made_and_deleted_without_complaint(far, relay, direct):
    def refs():
        return [ref.name for ref in [*direct.branches(), *direct.releases()]]

    for change, expected in [
        (lambda: far.create_branch("dev"), ["dev", "main"]),
        (lambda: far.create_release("v1"), ["dev", "main", "v1"]),
        (lambda: far.delete_branch("dev"), ["main", "v1"]),
        (lambda: far.delete_release("v1"), ["main"]),
    ]:
        relay.lose_reply_once(lambda expected=expected: refs() == expected)
        change()
    assert relay.losses == 4


def test_a_commit_that_never_arrived_is_sent_again(far, relay, counter):
    relay.lose_request_holding("Lost on the way")
    with far.branch("main").transaction("Lost on the way") as tx:
        tx.sql(INCREMENT)
    assert (relay.losses, value(counter), counter.head.message) == (1, 1, "Lost on the way")


def test_a_transaction_goes_on_over_a_new_connection(far, relay, counter):
    with far.branch("main").transaction("Two") as tx:
        tx.insert("Counter", {"id": 2, "n": tx.get("Counter", 1)["n"] + 5})
        relay.cut()
        counter.sql("INSERT INTO Counter VALUES (9, 9)")
        tx.insert("Counter", {"id": 3, "n": tx.get("Counter", 2)["n"] + 1})
    assert counter.to_arrow("Counter").to_pydict() == {"id": [1, 2, 3, 9], "n": [0, 5, 6, 9]}


def test_a_transaction_whose_reads_went_stale_meanwhile_is_a_conflict(far, relay, counter):
    with pytest.raises(ow.ConflictError), far.branch("main").transaction("Count") as tx:
        tx.update("Counter", 1, {"n": tx.get("Counter", 1)["n"] + 10})
        relay.cut()
        counter.sql(INCREMENT)
    assert value(counter) == 1


@pytest.fixture
def notes(counter):
    """More rows than a client keeps for sending again."""
    schema = counter.schema()
    schema["entity"]["Note"] = {"properties": {"id": "int", "text": "string"}}
    counter.apply_schema(schema)
    return {"id": list(range(50)), "text": ["x" * 100_000] * 50}


def test_a_large_transaction_that_is_cut_off_writes_nothing(far, relay, counter, notes):
    before = counter.head
    with pytest.raises(ow.UnavailableError, match="nothing was written"), far.branch("main").transaction("Big") as tx:
        tx.load("Note", notes)
        relay.cut()
        tx.sql(INCREMENT)
    assert counter.head == before


def test_a_large_load_whose_reply_is_lost_is_looked_up(far, relay, direct, notes):
    main = direct.branch("main")
    before = main.head
    relay.lose_reply_once(lambda: main.head != before)
    written = far.branch("main").load("Note", notes)
    assert (relay.losses, written.rows, written.commit, main.head.parents) == (1, 50, main.head, (before.id,))


def test_handles_outlive_a_restart_of_the_server(tmp_path):
    with Server(tmp_path / "own") as server:
        main = server.connect("admin").create_world("w").branch("main")
        main.apply_schema({"entity": {"Counter": {"properties": {"id": "int", "n": "int"}}}})
        main.sql("INSERT INTO Counter VALUES (1, 0)")
        snapshot = main.world.at("main")
        with main.transaction("Across") as tx:
            tx.sql(INCREMENT)
            server.kill()
            server.restart()
        assert (value(main), value(snapshot)) == (1, 0)
