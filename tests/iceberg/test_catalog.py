"""The REST catalog's own behaviour: names, paging, errors, access, and the cache behind it."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest
from pyiceberg.exceptions import NoSuchNamespaceError, NoSuchTableError
from pyiceberg.table import StaticTable

import ontoworld as ow
from iceberg.readers import Lake
from iceberg.samples import edit, fill, own_rows, rows
from serving import Server


def ask(server, path, token=None, **how):
    status, text = server.request(f"/iceberg/v1/{path}", token or server.token("reader"), **how)
    return status, json.loads(text) if text else None


def refusal(reply):
    status, body = reply
    assert set(body) == {"error"} and set(body["error"]) == {"message", "type", "code"}
    assert body["error"]["code"] == status
    return status, body["error"]["type"]


@pytest.fixture
def things(folder_lake, new_world):
    world = new_world(folder_lake)
    fill(world.branch("main"), rows=5)
    return world


def test_any_ref_is_a_namespace(folder_lake, things):
    main, catalog = things.branch("main"), folder_lake.catalog(things)
    before = main.head
    things.create_release("v1.2")
    things.create_branch("team/ünï?%#")
    main.sql("DELETE FROM Thing WHERE id = 0")

    assert catalog.list_namespaces() == [("main",), ("team/ünï?%#",), ("v1.2",)]
    assert catalog.list_namespaces("main") == []
    assert catalog.list_tables("main") == [("main", "Thing")]
    assert catalog.load_namespace_properties("v1.2") == {"onto.commit": before.id}
    assert len(catalog.load_table("main.thing").scan().to_arrow()) == 4
    refs = [before.id, before.short_id, "main~1", f"main@{before.time.isoformat()}", "team/ünï?%#"]
    for name in ["v1.2.Thing", ("team", "ünï?%#", "Thing"), *((ref, "Thing") for ref in refs)]:
        assert len(catalog.load_table(name).scan().to_arrow()) == 5, name


def test_asking_whether_something_exists_writes_nothing(folder_lake, things):
    catalog = folder_lake.catalog(things)
    assert catalog.namespace_exists("main") and catalog.table_exists("main.Thing")
    assert not any(
        [catalog.namespace_exists("nope"), catalog.table_exists("main.Nope"), catalog.table_exists("nope.Thing")]
    )
    assert not folder_lake.cached(things)
    with pytest.raises(NoSuchTableError, match="did you mean 'Thing'"):
        catalog.load_table("main.Thin")
    with pytest.raises(NoSuchNamespaceError):
        catalog.list_tables("main~x")


def test_lists_are_paged(folder_lake, new_world):
    world, names = new_world(folder_lake), ["A", "B b", "C", "D", "É"]
    world.branch("main").apply_schema({"entity": {name: {"properties": {"id": "int"}} for name in names}})
    for name in "xy":
        world.create_branch(name)

    def pages(path, field):
        token = ""
        while token is not None:
            _, page = ask(folder_lake.server, f"{world.id}/{path}?pageSize=2&pageToken={token}")
            token = page["next-page-token"]
            yield page[field]

    assert list(pages("namespaces", "namespaces")) == [[["main"], ["x"]], [["y"]]]
    tables = [[table["name"] for table in page] for page in pages("namespaces/x/tables", "identifiers")]
    assert tables == [names[:2], names[2:4], names[4:]]


def test_errors_have_the_specified_body(folder_lake, things):
    cases = {
        "config?warehouse=nope": (404, "NoSuchWarehouseException"),
        "nope/namespaces": (404, "NoSuchWarehouseException"),
        f"{things.id}/namespaces/nope": (404, "NoSuchNamespaceException"),
        f"{things.id}/namespaces?parent=nope": (404, "NoSuchNamespaceException"),
        f"{things.id}/namespaces/main/tables/nope": (404, "NoSuchTableException"),
        f"{things.id}/namespaces/main/views": (404, "NotFoundException"),
        f"{things.id}/namespaces?pageSize=0": (400, "BadRequestException"),
        f"{things.id}/namespaces?pageToken=!": (400, "BadRequestException"),
        f"{things.id}/namespaces/%ff": (400, "BadRequestException"),
    }
    assert {path: refusal(ask(folder_lake.server, path)) for path in cases} == cases


def test_writes_are_refused_with_what_to_use(folder_lake, things):
    server, head = folder_lake.server, things.branch("main").head
    posts = ["namespaces", "namespaces/main/tables", "namespaces/main/tables/Thing", "tables/rename"]
    deletes = ["namespaces/main", "namespaces/main/tables/Thing"]
    for method, path in [*(("POST", path) for path in posts), *(("DELETE", path) for path in deletes)]:
        reply = ask(server, f"{things.id}/{path}", server.token("admin"), method=method, data=b"{}")
        assert refusal(reply) == (403, "ForbiddenException")
        assert "read-only" in reply[1]["error"]["message"] and "onto import" in reply[1]["error"]["message"]
    assert things.branch("main").head == head


def test_a_token_is_needed_and_shows_only_its_tenant(folder_lake, things):
    server = folder_lake.server
    stranger = server.token("operator", tenant="rival")
    paths = [f"config?warehouse={name}" for name in (quote(things.name), things.id)]
    paths += [f"{things.id}/namespaces{rest}" for rest in ("", "/main", "/main/tables", "/main/tables/Thing")]
    for path in paths:
        assert ask(server, path)[0] == 200
        assert server.request(f"/iceberg/v1/{path}")[0] == 401
        assert refusal(ask(server, path, "wrong")) == (401, "NotAuthorizedException")
        assert refusal(ask(server, path, stranger)) == (404, "NoSuchWarehouseException")

    assert refusal(ask(server, "config", stranger)) == (400, "BadRequestException")
    own = folder_lake.store.create_world(things.name, tenant="rival")
    assert ask(server, "config", stranger)[1]["overrides"] == {"prefix": own.id}
    commit = things.branch("main").head.id
    assert refusal(ask(server, f"{own.id}/namespaces/{commit}/tables/Thing", stranger))[0] == 404


def test_the_servers_keys_are_never_lent(shared_lake, s3_env, new_world):
    world, server = new_world(shared_lake), shared_lake.server
    fill(world.branch("main"), rows=2)
    wish = {"X-Iceberg-Access-Delegation": "vended-credentials"}
    for path in (f"config?warehouse={world.id}", f"{world.id}/namespaces/main/tables/Thing"):
        status, text = server.request(f"/iceberg/v1/{path}", server.token("admin"), headers=wish)
        assert status == 200 and s3_env.secret_key not in text and s3_env.access_key not in text


def test_the_cache_is_outside_the_quota_and_goes_with_gc_and_with_the_world(lake, new_world):
    world = new_world(lake)
    main = edit(fill(world.branch("main")))
    world.gc()
    quota, table = world.quota(), lake.table(world, "main")
    cached = lake.cached(world)
    assert len(cached) == 6 and world.quota() == quota
    direct = StaticTable.from_metadata(table.metadata_location, lake.file_access())
    assert rows(direct.scan().to_arrow()) == own_rows(main)
    assert lake.table(world, "main").metadata == table.metadata and lake.cached(world) == cached

    assert world.gc(dry_run=True).files_removed == 6 and lake.cached(world) == cached
    assert world.gc().files_removed == 6 and not lake.cached(world)
    world.verify()
    assert rows(lake.pyiceberg(world, "main")) == own_rows(main)
    lake.store.delete_world(world.name)
    assert not lake.cached(world)


def test_a_table_that_lost_a_file_is_written_again(folder_lake, things):
    things.branch("main").sql("UPDATE Thing SET count = 7 WHERE id = 1")
    for pattern in ("*.parquet", "*.avro"):
        folder_lake.table(things, "main")
        next(folder_lake.cache_folder(things).glob(pattern)).unlink()
        assert rows(folder_lake.pyiceberg(things, "main")) == own_rows(things.at("main"))


def test_the_cache_keeps_to_its_bound_and_keeps_the_newest(tmp_path):
    store, limit = ow.connect(tmp_path), 200 << 10
    world = store.create_world("bounded")
    main = world.branch("main")
    main.apply_schema({"entity": {"Thing": {"properties": {"id": "int", "noise": "bytes"}}}})
    with Server(tmp_path, "--iceberg-cache", "200KiB") as server:
        lake, tables = Lake(server, store), []
        for _ in range(10):
            main.load("Thing", {"id": [1], "noise": [os.urandom(40 << 10)]})
            tables.append((lake.table(world, "main"), own_rows(main)))
            assert sum(file.stat().st_size for file in lake.cache_folder(world).iterdir()) <= limit
            for table, expected in tables[-2:]:
                assert rows(table.scan().to_arrow()) == expected
        assert rows(lake.pyiceberg(world, "main~9")) == tables[0][1]

        main.load("Thing", {"id": [1], "noise": [os.urandom(2 * limit)]})
        assert rows(lake.pyiceberg(world, "main")) == own_rows(main)
        assert sum(name.endswith(".json") for name in lake.cached(world)) == 1, "a table past the bound stays alone"


def test_two_servers_write_one_table_at_once(lake, new_world):
    world = new_world(lake)
    expected = own_rows(edit(fill(world.branch("main"))))
    with Server(lake.server.store, env=lake.server.env) as second, ThreadPoolExecutor(8) as pool:
        token = lake.server.token("reader")
        catalogs = [Lake(server, lake.store, lake.s3).catalog(world, token) for server in (lake.server, second) * 4]
        found = pool.map(lambda catalog: rows(catalog.load_table("main.Thing").scan().to_arrow()), catalogs)
        assert list(found) == [expected] * 8
    assert sum(name.endswith(".parquet") for name in lake.cached(world)) == 2
