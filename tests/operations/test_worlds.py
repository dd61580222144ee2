"""The life of a world."""

from datetime import UTC, datetime

import pytest

import ontoworld as ow
from shop import open_shop, put


def test_a_world_records_who_made_it_and_why(store_path):
    before = datetime.now(UTC)
    made = ow.connect(store_path, author="ann").create_world("bank", description="Risk", tenant="acme")
    made.description += " and more"
    world = ow.connect(store_path).world("bank")
    assert (world.id, world.tenant, world.creator, world.status) == (made.id, "acme", "ann", "ACTIVE")
    assert world.description == "Risk and more"
    assert before <= world.created_at <= datetime.now(UTC)


def test_worlds_share_nothing(store, shop):
    other = store.create_world("other")
    assert [world.name for world in store.worlds()] == ["other", "test"]
    with pytest.raises(ow.NotFoundError):
        other.branch("main").get("Customer", "a")
    with pytest.raises(ow.NotFoundError):
        other.at(shop.head.id)


@pytest.mark.parametrize("name", ["test", "TEST"])
def test_a_name_is_taken_in_any_letter_case(store, world, name):
    with pytest.raises(ow.AlreadyExistsError):
        store.create_world(name)


def test_deleting_a_world_frees_its_files(store, store_path, shop):
    shop.load("Customer", {"id": [f"c{number}" for number in range(20_000)]})
    assert list(store_path.rglob("*.parquet"))
    store.delete_world("test")
    assert list(store_path.rglob("*.parquet")) == []


def test_deleting_a_world_frees_its_name(store, world, shop):
    store.delete_world("test")
    assert (world.status, store.worlds()) == ("DELETED", [])

    again = open_shop(store.create_world("test").branch("main"))
    with pytest.raises(ow.NotFoundError):
        put(shop, "through the old handle")
    assert again.count("Customer") == 3


def test_a_tenant_has_a_limit_on_worlds(store, world):
    store.set_world_limit(1)
    with pytest.raises(ow.QuotaError):
        store.create_world("second")
    if store.principal is None:
        store.create_world("theirs", tenant="acme")
    store.delete_world("test")
    store.create_world("second")


def test_a_suspended_world_is_readable_until_it_is_resumed(world, shop):
    world.suspend()
    assert (world.status, shop.count("Customer")) == ("SUSPENDED", 3)
    for write in (lambda: put(shop, "d"), lambda: world.create_branch("dev"), lambda: world.create_release("v1")):
        with pytest.raises(ow.QuotaError, match="suspended"):
            write()
    world.resume()
    put(shop, "d")
    assert world.status == "ACTIVE"


def test_a_folder_with_no_store_is_left_alone_on_request(tmp_path):
    with pytest.raises(ow.NotFoundError):
        ow.connect(tmp_path / "typo", create=False)
    assert not (tmp_path / "typo").exists()
