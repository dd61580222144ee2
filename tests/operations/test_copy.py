"""Copying a world from one store to another."""

import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import ontoworld as ow
from onto_transform import Input, Output, WorldTransform
from ontoworld import _native
from servers import SharedStore
from serving import ONTO, Server, wait_for
from shop import open_shop, put, schema_with


@WorldTransform(name="score", per="Customer", max_change_ratio=1.0)
class Score:
    customers = Input("Customer", properties=["visits"])
    scores = Output("Customer", properties=["score"])

    def compute(self, ctx):
        for customer in ctx.read(self.customers):
            ctx.update(self.scores, customer.id, {"score": 2.0 * (customer.visits or 0)})


@pytest.fixture
def source(store_path):
    """A store in which a few rows make files."""
    return ow.Store(_native.Store.tiny(str(store_path)))


@pytest.fixture
def elsewhere(tmp_path):
    """Another store, whose own world has taken the first numbers of every table."""
    store = ow.connect(tmp_path / "elsewhere")
    resident = open_shop(store.create_world("resident").branch()).world
    for name in "abcdef":
        put(resident.create_branch(name), "a", name=name)
    return store


@pytest.fixture
def original(source):
    world = source.create_world("shop", description="Has a past", tenant="acme")
    main = open_shop(world.branch())
    world.create_release("gone")
    world.delete_release("gone")
    world.gc(timedelta(0))
    main.load("Customer", {"id": [f"k{n:03}" for n in range(40)], "visits": list(range(40))})
    main.run(Score).raise_for_status()
    for visits in range(30):  # enough rows for several pages of objects
        put(main, "k001", visits=visits + 2)
    main.run(Score).raise_for_status()
    world.create_release("v1", description="First")
    merged = world.create_branch("merged")
    put(merged, "b", name="Bobby")
    put(merged, "b", name="Robert")
    put(main, "a", name="Anna")
    world.merge(merged)
    put(world.create_branch("open", merged, description="Unmerged"), "c", name="Cyril")
    world.delete_branch(merged)
    world.create_scenario("busy").sql("UPDATE Customer SET visits = 9 WHERE id = 'a'")
    world.create_scenario("dropped").discard()
    world.set_quota(branches=7, entities=5000)
    return world


def portrait(world):
    """All that a user can see of a world, but for its id and name."""

    def read(ref, what):
        try:
            return what(world.at(ref))
        except ow.OntoError as error:
            return error.code

    history = {commit.id: commit for branch in world.branches() for commit in branch.log(all_parents=True)}
    names, times = [b.name for b in world.branches()], [commit.time.isoformat() for commit in history.values()]
    return {
        "record": (world.description, world.tenant, world.creator, world.created_at, world.status),
        "branches": [(b.name, b.source, b.description, b.created_at, b.ref_log()) for b in world.branches()],
        "commits": history,
        "data": {id: read(id, lambda state: state.to_arrow("Customer").to_pylist()) for id in history},
        "by time": [read(f"{name}@{time}", lambda state: state.commit.id) for name in names for time in times],
        "releases": world.releases(),
        "scenarios": [(s.name, s.status, s.source_commit) for s in world.scenarios(include_closed=True)],
        "runs": world.branch().runs(),
        "quota": world.quota(),
    }


def check_that_it_goes_on_working(copy):
    main = copy.branch()
    with pytest.raises(ow.AlreadyExistsError):
        copy.create_release("gone")
    put(main, "k007", visits=70)
    result = main.run(Score)
    assert (result.mode, result.processed_count) == ("incremental", 1)
    main.apply_schema(schema_with(nickname="string"))
    assert main.get("Customer", "k007") == {**main.get("Customer", "k007"), "nickname": None, "score": 140.0}
    assert not copy.merge("open").conflicts
    assert [id for _, id in copy.create_branch("new").ref_log()] == [main.head.id]
    copy.gc()
    copy.verify()


def test_a_copy_has_the_whole_history(source, original, elsewhere):
    resident = portrait(elsewhere.world("resident"))
    copy = source.copy_world("shop", to=elsewhere)
    assert (copy.name, copy.store) == ("shop", elsewhere) and copy.id != original.id
    assert portrait(copy) == portrait(original)
    source.delete_world("shop")
    check_that_it_goes_on_working(copy)
    assert portrait(elsewhere.world("resident")) == resident


def test_a_world_goes_to_shared_storage_and_back(source, original, shared_store):
    expected, shared = portrait(original), shared_store.connect()
    there = source.copy_world("shop", to=shared)
    source.delete_world("shop")
    assert portrait(there) == expected
    back = shared.copy_world("shop", to=source)
    assert portrait(back) == expected
    check_that_it_goes_on_working(there)
    check_that_it_goes_on_working(back)


def test_a_copy_in_the_same_store_needs_a_name_and_outlives_the_original(source, original):
    expected = portrait(original)
    with pytest.raises(ow.AlreadyExistsError):
        source.copy_world("shop", to=source)
    with pytest.raises(ow.InvalidError):
        source.copy_world("shop", to=source, new_name="no/slashes")
    twin = source.copy_world("shop", to=source, new_name="twin")
    source.delete_world("shop")
    assert portrait(twin) == expected
    check_that_it_goes_on_working(twin)


def test_a_suspended_world_stays_so(source, original, elsewhere):
    original.suspend()
    assert source.copy_world("shop", to=elsewhere).status == original.status == "SUSPENDED"


def test_a_copy_is_of_one_moment_while_the_source_is_written_and_collected(source, original, elsewhere):
    main, done = original.branch(), threading.Event()

    def churn():
        while not done.is_set():
            main.sql("UPDATE Customer SET visits = visits + 1 WHERE id < 'k020'")
            main.compact()
            original.gc(timedelta(0))

    with ThreadPoolExecutor(1) as pool:
        churning = pool.submit(churn)
        try:
            copies = []
            for number in range(3):
                head = main.head.id
                wait_for(lambda head=head: main.head.id != head or churning.done(), "a commit")
                copies.append(source.copy_world("shop", to=elsewhere, new_name=f"copy{number}"))
        finally:
            done.set()
        churning.result()
    heads = [copy.branch().head.id for copy in copies]
    assert len(set(heads)) == 3 and set(heads) <= {commit.id for commit in main.log()}
    for copy in copies:
        copy.verify()


def test_a_copy_that_fails_leaves_nothing(source, original, elsewhere, store_path, tmp_path):
    max((store_path / "worlds" / original.id).glob("*.parquet")).unlink()
    with pytest.raises(ow.CorruptError, match="is missing"):
        source.copy_world("shop", to=elsewhere)
    assert [world.name for world in elsewhere.worlds()] == ["resident"]
    assert len(list((tmp_path / "elsewhere/worlds").iterdir())) == 1


def test_a_copy_that_is_killed_leaves_nothing(original, store_path, tmp_path, onto):
    # Opening a pipe waits for a writer, so the copy stops at its last file.
    last, target = max((store_path / "worlds" / original.id).glob("*.parquet")), tmp_path / "target"
    last.rename(tmp_path / "aside")
    os.mkfifo(last)
    with subprocess.Popen([*ONTO, "--store", store_path, "world", "copy", "shop", "--to", target]) as copying:
        try:
            wait_for(lambda: list(target.glob("worlds/*/*.parquet")), "the first file")
            assert ow.connect(target).worlds() == []
        finally:
            copying.kill()
    assert ow.connect(target).worlds() == [] and not list(target.glob("worlds/*"))

    (tmp_path / "aside").replace(last)
    assert onto("world", "copy", "shop", "--to", target, "--name", "again", "--json").json()["name"] == "again"
    assert portrait(ow.connect(target).world("again")) == portrait(original)


def test_the_command_makes_a_shared_store(original, onto, postgres_url, s3_env):
    shared = SharedStore.named(postgres_url, s3_env)
    done = onto("world", "copy", "shop", "--to", shared.location, "--to-files", shared.files)
    assert "Copied world shop" in done.stdout and "s3cret" not in done.stdout
    assert shared.connect().world("shop").verify()


def test_a_mistyped_world_makes_no_store(source, onto, tmp_path):
    assert "no world named 'nope'" in onto("world", "copy", "nope", "--to", "target", status=1).stderr
    assert not (tmp_path / "target").exists()


def test_a_server_is_refused_at_either_end(source, original, store_path, onto):
    with Server(store_path) as server:
        remote = server.connect("operator", tenant="acme")
        for start, end in [(remote, source), (source, remote)]:
            with pytest.raises(ow.InvalidError, match="through a server"):
                start.copy_world("shop", to=end, new_name="twin")
        for places in (["--to", server.url], ["--store", server.url, "--to", "target"]):
            assert "through a server" in onto("world", "copy", "shop", *places, status=1).stderr
