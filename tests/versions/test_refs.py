"""Branches, releases, and the ways to name a commit."""

from datetime import UTC, datetime, timedelta, timezone

import pytest

import ontoworld as ow
from shop import column, put, schema_with

TICK = timedelta(microseconds=1)


def at_time(world, branch, moment):
    return world.at(f"{branch}@{moment.isoformat()}").commit


def test_a_branch_is_isolated_from_its_source(world, shop):
    dev = world.create_branch("dev", description="Trying things")
    put(dev, "a", visits=2)
    put(shop, "b", visits=3)
    assert column(dev, "visits") == {"a": 2, "b": 1, "c": 1}
    assert column(shop, "visits") == {"a": 1, "b": 3, "c": 1}
    assert (dev.source, dev.description) == ("main", "Trying things")
    assert [branch.name for branch in world.branches()] == ["dev", "main"]


def test_every_kind_of_ref_reads_and_branches_from_the_same_commit(world, shop):
    commit = put(shop, "a", visits=2)
    release = world.create_release("v1")
    put(shop, "a", visits=3)
    after = put(shop, "a", visits=4)
    refs = [
        commit,
        release,
        commit.id,
        commit.id[:8],
        "v1",
        "main~2",
        f"{after.id}~2",
        f"main@{commit.time.isoformat()}",
    ]
    for number, ref in enumerate(refs):
        assert world.at(ref).get("Customer", "a")["visits"] == 2, ref
        assert world.create_branch(f"from-{number}", source=ref).head == commit


def test_a_snapshot_stays_fixed_and_keeps_the_schema_of_its_time(world, shop):
    old = world.at("main")
    shop.apply_schema(schema_with(name=None, title={"type": "string", "renamed_from": "name"}))
    put(shop, "a", title="Anne")
    for snapshot in (old, world.at("main~2")):
        assert column(snapshot, "name")["a"] == "Ann"
        assert "title" not in snapshot.schema()["entity"]["Customer"]["properties"]
    with pytest.raises(ow.InvalidError):
        old.sql("DELETE FROM Order")


def test_the_log_is_newest_first_with_strictly_increasing_times(world, shop):
    made = [put(shop, "a", visits=visits) for visits in range(2, 12)]
    log = shop.log()
    assert log[:10] == made[::-1]
    assert shop.log(limit=3) == log[:3]
    assert all(new.time > old.time and new.parents[0] == old.id for new, old in zip(log, log[1:], strict=False))
    assert log[0].time.utcoffset() == timedelta(0)
    assert log[-1].parents == ()


def test_the_log_shows_merged_commits_on_request(world, shop):
    on_dev = put(world.create_branch("dev"), "a", visits=2)
    world.merge("dev")
    assert on_dev not in shop.log()
    assert on_dev in shop.log(all_parents=True)


def test_a_commits_own_time_names_it_to_the_microsecond(world, shop):
    first, second = put(shop, "a", visits=2), put(shop, "a", visits=3)
    assert at_time(world, "main", first.time) == first
    assert at_time(world, "main", second.time - TICK) == first
    assert at_time(world, "main", second.time) == second


def test_an_offset_and_a_fraction_count_whatever_the_machines_zone(onto, shop):
    first, second = put(shop, "a", visits=2), put(shop, "a", visits=3)
    for moment, visits in [(first.time, 2), (second.time - TICK, 2), (second.time, 3)]:
        ref = f"main@{moment.astimezone(timezone(timedelta(hours=-5))).isoformat()}"
        query = "SELECT visits FROM Customer WHERE id = 'a'"
        found = onto("sql", query, "--at", ref, "--format", "csv", env={"TZ": "Asia/Kathmandu"})
        assert found.stdout.split() == ["visits", str(visits)]


def test_a_time_before_the_first_commit_gives_the_earliest_there_is(world, shop):
    earliest = shop.log()[-1].time
    with pytest.raises(ow.NotFoundError, match=f"{earliest:%Y-%m-%dT%H:%M:%S}"):
        at_time(world, "main", datetime(2000, 1, 1, tzinfo=UTC))


def test_a_time_in_pruned_history_gives_the_earliest_there_is(world, shop):
    pruned, kept = put(shop, "a", visits=2), put(shop, "a", visits=3)
    world.gc(keep=timedelta(0))
    with pytest.raises(ow.NotFoundError, match=f"{kept.time:%Y-%m-%dT%H:%M:%S.%f}".rstrip("0")):
        at_time(world, "main", pruned.time)


def test_work_merged_later_does_not_show_earlier(world, shop):
    before = shop.head
    on_dev = put(world.create_branch("dev"), "a", visits=2)
    world.merge("dev")
    assert at_time(world, "main", on_dev.time) == before


def test_before_a_branch_existed_it_follows_its_source(world, shop):
    early = put(shop, "a", visits=2)
    put(shop, "a", visits=3)
    world.create_branch("dev")
    assert at_time(world, "dev", early.time) == early


@pytest.mark.parametrize(
    "name",
    ["v1", "V1", "dev", "DEV", "HEAD", "deadbeef00", "a" * 64, "", "a~1", "a@b", "a\nb", "x" * 10_000],
    ids=lambda n: n[:12],
)
def test_a_name_that_could_mean_something_else_is_refused(world, shop, name):
    world.create_release("v1")
    world.create_branch("dev")
    for create in (world.create_branch, world.create_release):
        with pytest.raises((ow.InvalidError, ow.AlreadyExistsError)):
            create(name)
    assert (len(world.branches()), len(world.releases())) == (2, 1)


@pytest.mark.parametrize("name", ["feature/x", "计划", "2026", "v1.2.3"])
def test_ordinary_names_work(world, shop, name):
    assert put(world.create_branch(name), "a", visits=2) == world.at(name).commit


@pytest.mark.parametrize(
    "ref", ["main~99", "main~x", "main@yesterday", "main~-1", "0" * 64, "", "~1", "main~" + "9" * 30]
)
def test_a_ref_that_names_nothing_is_an_error(world, shop, ref):
    with pytest.raises((ow.InvalidError, ow.NotFoundError)):
        world.at(ref)


def test_a_mistyped_branch_gets_a_suggestion(world):
    with pytest.raises(ow.NotFoundError, match="did you mean 'main'"):
        world.branch("mian")


def test_main_cannot_be_deleted(world):
    with pytest.raises(ow.InvalidError, match="main"):
        world.delete_branch("main")


def test_a_branch_made_again_has_none_of_its_old_work(world, shop):
    old = put(world.create_branch("dev"), "a", visits=2)
    world.delete_branch("dev")
    assert world.create_branch("dev").head == shop.head
    assert at_time(world, "dev", old.time) == shop.head


def test_a_release_records_its_making_and_never_moves(store, world, shop):
    head = shop.head
    release = world.create_release("v1", source="main", description="First")
    put(shop, "a", visits=2)
    assert world.releases() == [release]
    assert (release.commit, release.source, release.description) == (head.id, "main", "First")
    assert release.creator == store.author
    assert release.created_at >= head.time
    for write in (
        lambda: world.merge("main", into="v1"),
        lambda: world.branch("v1"),
        lambda: world.delete_branch("v1"),
    ):
        with pytest.raises(ow.OntoError, match="release"):
            write()
    assert world.at("v1").commit == head


def test_a_deleted_releases_name_is_never_used_again(world, shop):
    world.create_release("v1")
    world.delete_release("v1")
    assert world.releases() == []
    for create in (world.create_release, world.create_branch):
        with pytest.raises(ow.AlreadyExistsError):
            create("v1")
