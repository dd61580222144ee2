"""What a server refuses, and that it is none the worse afterwards."""

import json
import socket
import threading
from contextlib import ExitStack
from itertools import product
from urllib.parse import urlsplit

import pytest
from adbc_driver_flightsql import dbapi

import ontoworld as ow
from serving import PATIENCE, Server, wait_for
from workloads import BULKY, ENDLESS, bearer, open_channel, query, refusal, seed_numbers, watch

SMALL = ["--max-request=64KiB", "--max-concurrent=1", "--max-queued=0", "--max-streams=1", "--sql-memory=2MiB"]


@pytest.fixture(scope="module")
def numbers(tmp_path_factory):
    location = tmp_path_factory.mktemp("limits") / "store"
    seed_numbers(location)
    return location


@pytest.fixture(scope="module")
def small(numbers):
    with Server(numbers, *SMALL, "--cache-memory=1MiB") as server:
        yield server


@pytest.fixture
def server(small):
    wait_for(lambda: small.metric("onto_calls_in_progress") + small.metric("onto_open_streams") == 0, "quiet")
    return small


@pytest.fixture(scope="module")
def impatient(numbers):
    with Server(numbers, "--query-time=300ms", "--idle-time=500ms") as server:
        yield server


def dial(server, sending=b""):
    connection = socket.create_connection(("127.0.0.1", urlsplit(server.http).port), timeout=PATIENCE)
    connection.sendall(sending)
    return connection


def until_closed(connection):
    with connection, connection.makefile("rb") as incoming:
        return incoming.read().decode()


def flight(server):
    headers = {"x-onto-world": "numbers", "authorization": f"Bearer {server.token()}"}
    options = {f"adbc.flight.sql.rpc.call_header.{name}": value for name, value in headers.items()}
    return dbapi.connect(server.url, db_kwargs=options, autocommit=True)


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("/sign-in", lambda body: body),
        ("/api/v2/trees", lambda body: json.loads(body)["message"]),
        ("/iceberg/v1/config", lambda body: json.loads(body)["error"]["message"]),
    ],
)
def test_an_oversize_http_body_is_refused_before_it_is_sent(server, path, message):
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: {10**12}\r\n\r\n"
    status, _, body = until_closed(dial(server, head.encode())).partition("\r\n\r\n")
    assert status.startswith("HTTP/1.1 413") and "limit of 65536 bytes" in message(body)


def test_a_body_of_unstated_length_is_refused_once_it_is_too_long(server):
    head = b"POST /sign-in HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n"
    assert until_closed(dial(server, head + b"10001\r\n" + b"x" * 0x10001)).startswith("HTTP/1.1 413")


def test_an_oversize_message_is_refused(server):
    long = f"SELECT '{'x' * 70_000}'"
    with open_channel(server) as channel:
        status, text = refusal(query(server, channel, long))
        assert status == "OUT_OF_RANGE" and "65536" in text
        assert refusal(query(server, channel, long[:60_000] + "'"))[0] == "OK"
    with flight(server) as connection, connection.cursor() as cursor, pytest.raises(dbapi.Error, match="65536"):
        cursor.execute(long)


def test_a_busy_server_refuses_on_every_surface_and_a_client_that_leaves_frees_it(server):
    token, cancelled = server.token(), server.metric("onto_calls_cancelled_total")
    with open_channel(server) as leaving, open_channel(server) as channel, flight(server) as connection:
        running = query(server, leaving, ENDLESS)
        wait_for(lambda: server.metric("onto_calls_in_progress") == 1, "the query")

        status, text = refusal(query(server, channel, "SELECT 1"))
        assert status == "UNAVAILABLE" and "busy" in text
        with connection.cursor() as cursor, pytest.raises(dbapi.Error, match="busy"):
            cursor.execute("SELECT 1")
        for path in ("/api/v2/trees", "/iceberg/v1/config?warehouse=numbers"):
            status, text = server.request(path, token)
            assert status == 503 and "busy" in text, path
        assert server.request("/healthz")[0] == 200

        leaving.close()
        assert refusal(running)[0] == "CANCELLED"
        wait_for(lambda: server.metric("onto_calls_in_progress") == 0, "the query to stop")
        assert server.metric("onto_calls_cancelled_total") == cancelled + 1
        assert refusal(query(server, channel, "SELECT 1"))[0] == "OK"
    assert server.metric("onto_calls_refused_total") >= 4
    assert server.metric("onto_requests_total", surface="grpc", status="Abandoned") >= 1


def test_open_streams_are_limited(server):
    with open_channel(server) as channel:
        first = watch(server, channel)
        first.initial_metadata()
        status, text = refusal(watch(server, channel))
        assert status == "UNAVAILABLE" and "1 streams" in text


def test_a_query_that_needs_too_much_memory_is_refused(server):
    main = server.connect().world("numbers").branch()
    with pytest.raises(ow.QuotaError, match="--sql-memory"):
        main.sql("SELECT array_agg(a.id + b.id) FROM Number a, Number b")


def test_the_cache_stays_within_its_memory(numbers):
    def cached(size):
        with Server(numbers, f"--cache-memory={size}") as server:
            main = server.connect().world("wide").branch()
            assert all(main.get("Text", key) for key in range(0, 20_000, 500))
            return server.metric("onto_cache_bytes")

    main = ow.connect(numbers).create_world("wide").branch()
    main.apply_schema({"entity": {"Text": {"properties": {"id": "int", "body": "string"}}}})
    main.load("Text", {"id": list(range(20_000)), "body": [f"{key:0100}" for key in range(20_000)]})
    assert 0 < cached("500KB") <= 500_000 < cached("100MB")


def test_sql_reaches_no_file_and_no_setting(numbers, tmp_path):
    present, absent = tmp_path / "present.csv", tmp_path / "absent.csv"
    present.write_text("word\nswordfish\n")
    statements = [
        f"COPY (SELECT 1) TO '{absent}'",
        f"COPY Number FROM '{present}'",
        f"CREATE EXTERNAL TABLE t STORED AS CSV LOCATION '{present}'",
        f"SELECT * FROM '{present}'",
        f"SELECT * FROM read_csv('{present}')",
        f"INSERT INTO Number SELECT 9999, word FROM '{present}'",
        "SET datafusion.execution.batch_size = 1",
        f"SET datafusion.runtime.temp_directory = '{tmp_path}'",
        "SELECT * FROM information_schema.df_settings",
        "SELECT 1 AS one INTO made",
    ]
    with Server(numbers) as server, flight(server) as connection:
        main = server.connect("operator").world("numbers").branch()
        for explain, statement in product(["", "EXPLAIN ", "EXPLAIN ANALYZE "], statements):
            with pytest.raises((ow.InvalidError, ow.NotFoundError)) as refused:
                main.sql(explain + statement)
            with connection.cursor() as cursor, pytest.raises(dbapi.Error) as refused_in_flight:
                cursor.execute(explain + statement)
            assert "swordfish" not in f"{refused.value} {refused_in_flight.value}"
        assert main.count("Number") == 2000
    assert list(tmp_path.iterdir()) == [present]


def test_a_query_stops_at_the_time_limit(impatient):
    with pytest.raises(ow.DeadlineError, match=r"limit of 0\.3 s"):
        impatient.connect().world("numbers").branch().sql(ENDLESS)
    assert impatient.metric("onto_calls_timed_out_total") >= 1


def test_quiet_and_slow_connections_are_closed(impatient):
    request = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
    unfinished = b"POST /sign-in HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\nhalf"
    sent = [b"", request[:20], request, request + request[:20], unfinished]
    replies = [until_closed(connection)[:12] for connection in [dial(impatient, each) for each in sent]]
    assert replies == ["", "", "HTTP/1.1 200", "HTTP/1.1 200", "HTTP/1.1 408"]


def test_a_call_whose_request_never_comes_is_ended(impatient):
    done = threading.Event()
    with open_channel(impatient) as channel:
        call = channel.stream_stream("/ontoworld.v1.DataService/Query")
        status, text = refusal(call(iter(done.wait, True), metadata=bearer(impatient)))
        done.set()
    assert status == "DEADLINE_EXCEEDED" and "did not arrive" in text


def test_a_client_that_does_not_read_is_cut_off_but_a_watch_is_not(impatient, numbers):
    with open_channel(impatient) as watcher, open_channel(impatient) as sleeper:
        watching = watch(impatient, watcher)
        watching.initial_metadata()
        rows = query(impatient, sleeper, BULKY)
        rows.initial_metadata()
        # The watcher's, and the one that asks.
        wait_for(lambda: impatient.metric("onto_connections") == 2, "the sleeper to be cut off")
        ow.connect(numbers).world("numbers").branch().sql("UPDATE Number SET name = 'noticed' WHERE id = 1")
        assert next(watching)


def test_a_client_goes_on_after_its_idle_connection_was_closed(impatient):
    main = impatient.connect().world("numbers").branch()
    wait_for(lambda: impatient.metric("onto_connections") == 1, "the connection to be closed")
    assert main.count("Number") == 2000


def test_connections_are_limited(numbers):
    with Server(numbers, "--max-connections=2") as server:
        with ExitStack() as held:
            for _ in range(2):
                assert held.enter_context(dial(server, b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")).recv(99)
            assert until_closed(dial(server)) == ""
        assert "--max-connections" in server.log()
        wait_for(lambda: is_healthy(server), "room")


def is_healthy(server):
    try:
        return server.request("/healthz")[0] == 200
    except OSError:
        return False
