"""WatchBranch sends each commit once, in order."""

from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import grpc

import ontoworld as ow
from grpc_api.generated import PATIENCE, fails


def begin(api, **request):
    watch = api.WatchBranch(**request)
    watch.initial_metadata()
    return watch


def take(watch, count):
    return [commit.id for commit in islice(watch, count)]


def test_a_watch_begins_at_the_head_and_sees_other_processes(api, grpc_server):
    api.put("old")
    watch = begin(api)
    ours = api.put("a").commit.id
    main = ow.connect(grpc_server.store).world(api.given["world"]).branch("main")
    with main.transaction("From outside") as transaction:
        transaction.upsert("Customer", {"id": "b"})
    assert take(watch, 1) == [ours]
    assert next(watch).message == "From outside"
    watch.cancel()


def test_a_merge_is_one_commit(api):
    api.CreateBranch(name="side", source="main")
    start = api.GetCommit().id
    for key in "xyz":
        api.put(key, branch="side")
    expected = [api.MergeBranch(source="side", target="main").commit.id, api.put("a").commit.id]
    assert take(begin(api, after_commit=start), 2) == expected


def test_resuming_among_busy_writers_leaves_no_gap_or_repeat(api):
    seen = [api.GetCommit().id]
    with ThreadPoolExecutor(4) as pool:
        writes = pool.map(lambda number: api.put(str(number)), range(40))
        for _ in range(8):
            watch = begin(api, after_commit=seen[-1])
            seen += take(watch, 5)
            watch.cancel()
        list(writes)
    assert seen[::-1] == api.log()[:41]


def test_a_commit_that_the_branch_never_had_is_refused(api):
    api.CreateBranch(name="side", source="main")
    elsewhere = api.put("a", branch="side").commit.id
    for commit, code in [(elsewhere, "FAILED_PRECONDITION"), ("0" * 64, "NOT_FOUND"), ("main", "INVALID_ARGUMENT")]:
        with fails(code):
            next(api.WatchBranch(after_commit=commit))


def test_a_watch_ends_with_its_token_or_its_branch(api):
    api.CreateBranch(name="side", source="main")
    reader, token_id = api.holder("reader")
    revoked, orphaned = begin(reader), begin(api, branch="side")
    api.RevokeToken(id=token_id)
    api.put("unseen")
    api.DeleteBranch(name="side")
    with fails("UNAUTHENTICATED"):
        next(revoked)
    with fails("NOT_FOUND"):
        next(orphaned)


def test_a_watch_ends_at_shutdown_and_resumes_afterwards(own_server):
    server, api = own_server()
    watch = begin(api)
    api.put("a")
    (last,) = take(watch, 1)
    assert server.stop() == 0
    with fails("UNAVAILABLE", "shutting down"):
        next(watch)
    server.restart()
    grpc.channel_ready_future(api.channel).result(PATIENCE)
    missed = [api.put(key).commit.id for key in "bc"]
    assert take(begin(api, after_commit=last), 2) == missed
