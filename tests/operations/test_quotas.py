"""The write that crosses a quota lands and suspends the world; freeing resources resumes it."""

import random
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import ontoworld as ow
from shop import put, refused, remove, schema_with


def test_limits_are_set_one_by_one_and_shown_beside_their_use(world, shop):
    world.create_release("v1")
    put(world.create_branch("dev"), "d")
    world.set_quota(branches=10, releases=100)
    world.set_quota(entities=10**8, releases=None)
    quota = world.quota()
    assert (quota.max_branches, quota.max_releases, quota.max_entities) == (10, None, 10**8)
    assert (quota.current_branches, quota.current_releases, quota.current_entities) == (2, 1, 5)
    assert quota.current_storage_bytes > 0
    with pytest.raises(ow.InvalidError, match="branches"):
        world.set_quota(brunches=1)


@pytest.mark.parametrize("resource", ["branches", "releases", "entities"])
def test_crossing_a_limit_suspends_and_freeing_resumes(world, shop, resource):
    take, free = {
        "branches": (world.create_branch, world.delete_branch),
        "releases": (world.create_release, world.delete_release),
        "entities": (lambda name: put(shop, name), lambda name: remove(shop, name)),
    }[resource]
    world.set_quota(**{resource: getattr(world.quota(), f"current_{resource}") + 1})
    take("within")
    assert world.status == "ACTIVE"
    take("crossing")
    assert world.status == "SUSPENDED"
    with pytest.raises(ow.QuotaError, match=resource):
        take("beyond")
    assert shop.get("Customer", "a")["name"] == "Ann"
    free("within")
    assert world.status == "ACTIVE"


def test_a_write_larger_than_the_whole_quota_is_refused(world, shop):
    world.set_quota(entities=10)
    with pytest.raises(ow.QuotaError, match="entities"):
        shop.load("Customer", {"id": [str(number) for number in range(11)]})
    assert (world.status, shop.count("Customer")) == ("ACTIVE", 3)


def test_gc_brings_a_world_back_within_its_storage(world, shop):
    dev = world.create_branch("dev")
    dev.load("Customer", {"id": [random.Random(number).randbytes(20).hex() for number in range(5000)]})
    world.set_quota(storage_bytes=world.quota().current_storage_bytes // 2)
    assert world.status == "SUSPENDED"
    world.delete_branch("dev")
    world.gc(keep=timedelta(0))
    assert world.status == "ACTIVE"


def test_raising_a_limit_resumes_unless_a_person_suspended(world, shop):
    world.set_quota(entities=1)
    world.resume()
    assert world.status == "SUSPENDED"
    world.set_quota(entities=100)
    assert world.status == "ACTIVE"
    world.suspend()
    world.set_quota(entities=200)
    assert world.status == "SUSPENDED"


def test_exactly_one_of_many_concurrent_writes_crosses_the_limit(store_location, world, shop):
    world.set_quota(entities=10)

    def add(number):
        try:
            put(ow.connect(store_location).world("test").branch("main"), f"new{number}")
        except ow.QuotaError:
            return False
        return True

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(add, range(20))) == 7
    assert (world.quota().current_entities, world.status) == (11, "SUSPENDED")


def test_a_world_over_its_storage_may_drop_a_property_but_not_add_one(world, shop):
    world.set_quota(storage_bytes=10)
    with pytest.raises(ow.QuotaError):
        shop.apply_schema(schema_with(note="string"))
    assert shop.apply_schema(schema_with(name=None), allow_drop=True).commit


def test_a_deletion_carries_no_edit_into_a_world_that_a_person_suspended(world, shop):
    shop.apply_schema(schema_with(friend={"type": "string", "references": "Customer", "on_delete": "set_null"}))
    put(shop, "a", friend="c")
    world.suspend()
    refused(
        ow.QuotaError,
        shop,
        "suspended",
        lambda tx: [tx.delete("Customer", "c"), tx.update("Customer", "a", {"visits": 2})],
    )
    remove(shop, "c")
    assert shop.get("Customer", "a")["friend"] is None
