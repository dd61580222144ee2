"""Starting, listening and stopping."""

import json
import re
import signal
import socket
import ssl
import subprocess
from urllib.parse import urlsplit

import grpc
import pytest
import trustme
from grpc_health.v1 import health_pb2, health_pb2_grpc

import ontoworld as ow
from serving import ONTO, PATIENCE, Server, wait_for
from workloads import BULKY, BULKY_BYTES, ENDLESS, open_channel, query, seed_numbers, watch


def start(*arguments):
    return subprocess.Popen([*ONTO, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_it_makes_the_store_says_how_to_get_a_token_and_stops_on_ctrl_c(store_path):
    with start("serve", "--store", store_path, "--listen", "127.0.0.1:0") as process:
        first = process.stdout.readline()
        process.send_signal(signal.SIGINT)
        rest, log = process.stdout.read(), process.stderr.read()
    assert re.fullmatch(rf"Serving {store_path} on 127\.0\.0\.1:[1-9]\d+\n", first)
    assert "onto token create" in rest
    assert (process.returncode, "Traceback" in log, "WARN" in log) == (0, False, False), log
    assert ow.connect(store_path, create=False).worlds() == []


def test_the_default_address_is_loopback(onto):
    assert "[default: 127.0.0.1:7420]" in " ".join(onto("serve", "--help").stdout.split())


def test_listening_beyond_loopback_without_tls_is_warned_of(store_path):
    with start("serve", "--store", store_path, "--listen", "0.0.0.0:0") as process:
        process.stdout.readline()
        process.terminate()
        assert "beyond loopback without TLS" in process.stderr.read()


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--listen", "nowhere"], 1, "cannot listen on nowhere"),
        (["--tls-cert", "absent.pem"], 2, "--tls-key"),
        (["--tls-cert", "absent.pem", "--tls-key", "absent.pem"], 1, "cannot read absent.pem"),
        (["--tls-cert", "junk.pem", "--tls-key", "junk.pem"], 1, "cannot use the certificate junk.pem"),
        (["--max-concurrent", "0"], 2, "whole number from 1"),
        (["--query-time", "0s"], 2, "time above zero"),
        (["--sql-memory", "lots"], 2, "size above zero"),
        (["--transforms", "bank"], 1, "WORLD=PATH"),
        (["--store", "grpc://127.0.0.1:1"], 1, "through a server"),
    ],
)
def test_bad_settings_are_refused(onto, tmp_path, flags, status, message):
    (tmp_path / "junk.pem").write_text("not a certificate")
    listen = [] if "--listen" in flags else ["--listen", "127.0.0.1:0"]
    assert message in onto("serve", *listen, *flags, status=status).stderr


def test_a_port_that_is_taken_is_refused(onto):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert f"cannot listen on {address}" in onto("serve", "--listen", address, status=1).stderr


def test_tls_carries_grpc_and_http_on_one_port(store_path, tmp_path):
    authority, ca_file, pem = trustme.CA(), tmp_path / "ca.pem", tmp_path / "server.pem"
    authority.cert_pem.write_to_path(ca_file)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    context = ssl.create_default_context(cafile=ca_file)
    with Server(store_path, "--tls-cert", pem, "--tls-key", pem) as server:
        assert server.url.startswith("grpcs://")
        assert server.request("/healthz", context=context) == (200, "ok\n")
        for offered in ("h2", "http/1.1"):
            context.set_alpn_protocols([offered])
            plain = socket.create_connection(("127.0.0.1", urlsplit(server.http).port))
            with context.wrap_socket(plain, server_hostname="127.0.0.1") as secured:
                assert secured.selected_alpn_protocol() == offered
        with grpc.secure_channel(server.address, grpc.ssl_channel_credentials(ca_file.read_bytes())) as channel:
            reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=PATIENCE)
        assert reply.status == reply.SERVING
        assert server.connect("admin", tls_ca=ca_file).create_world("safe").name == "safe"
        with open_channel(server) as channel, pytest.raises(grpc.RpcError):
            health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=PATIENCE)


def test_stopping_ends_watches_and_lets_work_finish(store_path):
    main = seed_numbers(store_path)
    with Server(store_path, "--shutdown-time", "10min") as server, open_channel(server) as channel:
        watching = watch(server, channel)
        wait_for(lambda: server.metric("onto_open_streams") == 1, "the watch")
        # Too large to be sent before the client reads it.
        rows = query(server, channel, BULKY)
        first = len(next(rows))
        assert server.metric("onto_calls_in_progress") == 1
        server.process.terminate()
        with pytest.raises(grpc.RpcError) as ended:
            list(watching)
        assert ended.value.code() == grpc.StatusCode.UNAVAILABLE
        assert first + sum(map(len, rows)) > BULKY_BYTES and rows.code() == grpc.StatusCode.OK
        assert server.process.wait(PATIENCE) == 0
        assert "cancelling" not in server.log()
    assert main.count("Number") == 2000


@pytest.mark.parametrize(("patience", "signals"), [("100ms", 1), ("10min", 2)])
def test_work_that_does_not_finish_is_cancelled_in_the_end(store_path, patience, signals):
    seed_numbers(store_path)
    with Server(store_path, "--shutdown-time", patience) as server, open_channel(server) as channel:
        rows = query(server, channel, ENDLESS)
        wait_for(lambda: server.metric("onto_calls_in_progress") == 1, "the query")
        for _ in range(signals):
            server.process.terminate()
            wait_for(lambda: "stopping" in server.log(), "the signal")
        assert server.process.wait(PATIENCE) == 0
        assert "cancelling" in server.log()
        with pytest.raises(grpc.RpcError):
            list(rows)


def test_a_restart_after_a_kill_keeps_what_was_acknowledged(store_path):
    seed_numbers(store_path)
    with Server(store_path) as server:
        main = server.connect().world("numbers").branch()
        main.sql("DELETE FROM Number WHERE id >= 5")
        server.kill()
        server.restart()
        assert main.count("Number") == 5


def test_the_console_of_onto_ui_stays_on_this_machine(onto, world, store_path):
    assert "not a loopback address" in onto("ui", "--no-browser", "--listen", "0.0.0.0:0", status=1).stderr
    assert "no store" in onto("ui", "--no-browser", "--store", "absent", status=1).stderr
    with start("ui", "--no-browser", "--json", "--store", store_path) as process:
        try:
            link = urlsplit(json.loads(process.stdout.readline())["link"])
            assert link.hostname == "127.0.0.1" and link.query
            with grpc.insecure_channel(link.netloc) as channel, pytest.raises(grpc.RpcError):
                health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=PATIENCE)
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
