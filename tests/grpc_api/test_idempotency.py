"""A write that is sent again with its key lands once."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from grpc_api.generated import PATIENCE, SCHEMA, Transaction, fails, upsert

RAISE = {"sql": "UPDATE Customer SET score = score + 1"}

COMMITS = {
    "Write": {"mutations": [{"sql": RAISE}]},
    "Execute": {"statement": RAISE},
    "ApplySchema": {"change": {"toml": SCHEMA + '[entity.Note.properties]\nid = "int"'}},
    "MergeBranch": {"source": "side", "target": "main"},
    "RevertCommit": {"commit": "main"},
    "CherryPickCommit": {"commit": "side"},
    "RestoreBranch": {"to_ref": "main~1"},
    "ApplyCounterfactualBranch": {"name": "plan"},
}
OTHERS = {
    "CreateWorld": {"name": "made-once"},
    "DeleteWorld": {},
    "CreateBranch": {"name": "new", "source": "main"},
    "DeleteBranch": {"name": "side"},
    "CreateRelease": {"name": "v2", "source": "main"},
    "DeleteRelease": {"name": "v1"},
    "CreateCounterfactualBranch": {"name": "new", "source": "main"},
    "DiscardCounterfactualBranch": {"name": "plan"},
}
# Each with its request, and a call that undoes it.
SETTINGS = {
    "UpdateWorld": ({"description": "first"}, "UpdateWorld", {"description": "second"}),
    "SuspendWorld": ({}, "ResumeWorld", {}),
    "ResumeWorld": ({}, "SuspendWorld", {}),
    "SetQuota": (
        {"limits": [{"resource": "RESOURCE_RELEASES", "limit": 9}]},
        "SetQuota",
        {"limits": [{"resource": "RESOURCE_RELEASES"}]},
    ),
}


@pytest.fixture
def api(api):
    """Its calls all carry the same key."""
    api.put("a", score=0)
    api.CreateBranch(name="side", source="main")
    api.CreateRelease(name="v1", source="main")
    api.CreateCounterfactualBranch(name="plan", source="main")
    api.put("s", branch="side")
    api.put("p", branch="whatif-plan")
    return api.using(idempotency_key=api.given["world"])


def test_every_call_with_a_key_is_tried_here(calls):
    keyed = {name for name, (method, _, _) in calls.items() if "idempotency_key" in method.input_type.fields_by_name}
    assert keyed == {*COMMITS, *OTHERS, *SETTINGS, "RunTransforms"}  # That one is in test_recompute.py.


@pytest.mark.parametrize("name", COMMITS)
def test_a_repeated_commit_gives_the_first_one(api, name):
    def send():
        reply = getattr(api, name)(**COMMITS[name])
        return list(reply)[-1].written if name == "Execute" else getattr(reply, "merge", reply)

    before = api.log()
    first, again = send(), send()
    assert (first.replayed, again.replayed, again.commit) == (False, True, first.commit)
    assert api.log() == [first.commit.id, *before]


@pytest.mark.parametrize("name", OTHERS)
def test_a_repeated_change_succeeds_only_with_its_key(api, name):
    call = getattr(api, name)
    assert call(**OTHERS[name]) == call(**OTHERS[name])
    with fails({"Create": "ALREADY_EXISTS", "Delete": "NOT_FOUND"}.get(name[:6], "INVALID_ARGUMENT")):
        call(**OTHERS[name], idempotency_key="")


@pytest.mark.parametrize("name", SETTINGS)
def test_a_late_retry_does_not_undo_a_newer_setting(api, name):
    request, opposite, undoing = SETTINGS[name]
    first = getattr(api, name)(**request)
    newer = getattr(api, opposite)(**undoing, idempotency_key="")
    assert getattr(api, name)(**request) == newer != first


def test_a_key_serves_one_request_of_one_user(api):
    api.DeleteBranch(name="side")
    with fails("INVALID_ARGUMENT", "another request"):
        api.DeleteBranch(name="whatif-plan")
    with fails("INVALID_ARGUMENT", "another request"):
        api.DeleteRelease(name="side")
    assert not api.holder("writer", "bob")[0].Write(**COMMITS["Write"]).replayed


def test_a_failed_write_does_not_use_up_its_key(api):
    with fails("FAILED_PRECONDITION"):
        api.Write(mutations=[upsert("a", score=-1)])
    assert not api.Write(mutations=[upsert("a", score=1)]).replayed


def test_twins_sent_at_once_land_once(api):
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: api.Write(**COMMITS["Write"]), range(8)))
    assert len({reply.commit.id for reply in replies}) == 1
    assert api.customers() == [("a", None, 1)]


def test_of_transactions_with_one_key_one_lands(api):
    key = {"idempotency_key": api.given["world"]}
    with Transaction(api, **key) as one, Transaction(api, **key) as twin:
        one.ask(mutate=upsert("one"))
        twin.ask(mutate=upsert("twin"))
        landed, late = one.ask(commit={}).committed, twin.ask(commit={}).committed
    with Transaction(api, **key) as retry:
        assert retry.first.committed == late
    assert (late.replayed, late.commit) == (True, landed.commit)
    assert [row[0] for row in api.customers()] == ["a", "one"]


def test_writes_repeated_after_a_kill_land_once(own_server):
    server, api = own_server()
    api.put("a", score=0)
    heard, enough = {}, threading.Event()

    def write(number):
        return api.Write(**COMMITS["Write"], idempotency_key=f"raise-{number}")

    def write_until_killed(number):
        with contextlib.suppress(grpc.RpcError):
            heard[number] = write(number).commit.id
        if len(heard) >= 5:
            enough.set()

    with ThreadPoolExecutor(3) as pool:
        pool.map(write_until_killed, range(30))
        assert enough.wait(PATIENCE)
        server.kill()
    server.restart()
    grpc.channel_ready_future(api.channel).result(PATIENCE)
    again = [write(number) for number in range(30)]
    assert all(again[number].replayed and again[number].commit.id == commit for number, commit in heard.items())
    assert api.customers() == [("a", None, 30)]
