"""Logs, health and metrics."""

import json
import re
import sqlite3
from contextlib import closing

import pytest
from prometheus_client.openmetrics.parser import text_string_to_metric_families

import ontoworld as ow
from serving import Server, wait_for
from workloads import open_channel, query, refusal, seed_numbers


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    location = tmp_path_factory.mktemp("observed") / "store"
    seed_numbers(location)
    with Server(location, "--log-format", "json") as server:
        yield server


def logged(server, path, count):
    def lines():
        found = [entry for entry in map(json.loads, server.log().splitlines()) if entry.get("path") == path]
        return len(found) >= count and found

    return wait_for(lines, f"the log of {path}")


def test_each_request_is_one_line_with_its_outcome(server):
    with open_channel(server) as channel:
        for sql in ("SELECT * FROM Number", "SELECT * FROM Nothing"):
            refusal(query(server, channel, sql))
    entries = logged(server, "/ontoworld.v1.DataService/Query", 2)
    assert sorted((entry["surface"], entry["status"]) for entry in entries) == [("grpc", "NotFound"), ("grpc", "Ok")]
    assert all(entry["ms"] > 0 and entry["peer"].startswith("127.0.0.1:") and entry["timestamp"] for entry in entries)


@pytest.mark.parametrize("format", ["text", "json"])
def test_no_secret_reaches_the_log(store_path, format):
    seed_numbers(store_path)
    with Server(store_path, "--log-format", format) as server:
        token = server.token()
        server.request("/open?code=hush-code", headers={"Cookie": "session=hush-cookie"})
        server.request("/api/v2/trees", "hush-wrong-token")
        server.request("/sign-in", data=f"token={token}".encode())
        server.connect().world("numbers").branch().sql("SELECT 'hush-literal'")
        server.stop()
        log = server.log()
    assert all(path in log for path in ("/open", "/api/v2/trees", "/sign-in", "/ontoworld.v1.DataService/"))
    assert "hush" not in log and token not in log


def test_metrics_need_a_token_of_any_role(server):
    assert server.request("/metrics")[0] == 401
    assert server.request("/metrics", "wrong")[0] == 401
    status, text = server.request("/metrics", server.token("reader"))
    families = {family.name: family.type for family in text_string_to_metric_families(text)}
    assert status == 200 and families["onto_requests"] == "counter" and families["onto_request_seconds"] == "histogram"


def test_metrics_count_requests_and_name_nobody(server):
    def series():
        return set(re.findall(r"^(\S+) \S+$", server.request("/metrics", server.token())[1], re.MULTILINE))

    def visit(name):
        store = server.connect("admin", tenant=f"tenant-{name}", user=f"user-{name}")
        store.create_world(f"world-{name}")
        with pytest.raises(ow.NotFoundError):
            store.world(f"absent-{name}")
        assert server.request(f"/api/v2/trees/absent-{name}")[0] == 401
        with open_channel(server) as channel:
            assert refusal(channel.unary_stream(f"/absent.{name}/Call")(b""))[0] == "UNIMPLEMENTED"
        logged(server, f"/absent.{name}/Call", 1)
        series()

    visit("first")
    before, counted = series(), server.metric("onto_requests_total", surface="nessie", status="401")
    visit("second")
    assert series() == before and not any("first" in name for name in before)
    assert server.metric("onto_requests_total", surface="nessie", status="401") == counted + 1


def test_health_follows_the_catalog(server):
    def rename(old, new):
        with closing(sqlite3.connect(f"{server.store}/catalog.sqlite", timeout=60)) as catalog:
            catalog.execute(f"ALTER TABLE {old} RENAME TO {new}")

    assert server.request("/healthz") == (200, "ok\n")
    rename("tenants", "hidden")
    try:
        assert server.request("/healthz") == (503, "the catalog does not answer\n")
    finally:
        rename("hidden", "tenants")
    assert server.request("/healthz") == (200, "ok\n")
