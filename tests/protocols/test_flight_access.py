"""Tokens, roles and tenants on Flight SQL."""

import grpc
import pyarrow as pa
import pytest
from adbc_driver_manager import AdbcStatusCode, Error

from protocols.flight import Bare, column, connect

CALLS = ["Handshake", "ListFlights", "GetFlightInfo", "PollFlightInfo", "GetSchema"]
CALLS += ["DoGet", "DoPut", "DoExchange", "DoAction", "ListActions"]
NAMES = "SELECT name FROM Customer ORDER BY id"


def status_of(server, call, token):
    """How a call with one empty message ends."""
    with grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel:
        method = channel.stream_stream(f"/arrow.flight.protocol.FlightService/{call}")
        try:
            list(method(iter([b""]), metadata=[("authorization", f"Bearer {token}")] if token else []))
        except grpc.RpcError as error:
            return error.code()
    return grpc.StatusCode.OK


def test_every_call_needs_a_live_token(tenant):
    codes = grpc.StatusCode
    live, dead = tenant.token("reader"), [None, "made-up", tenant.revoked_token()]
    for call in CALLS:
        assert {status_of(tenant.server, call, token) for token in dead} == {codes.UNAUTHENTICATED}, call
        assert status_of(tenant.server, call, live) in (codes.OK, codes.INVALID_ARGUMENT, codes.UNIMPLEMENTED), call


def test_a_password_is_the_token_and_the_user_name_decides_nothing(tenant, bank):
    with connect(tenant, options={"username": "mallory", "password": tenant.token()}) as connection:
        connection.cursor().execute("DELETE FROM Order").close()
    assert bank.branch("main").head.author == "ada"
    with pytest.raises(Error) as refused:
        connect(tenant, options={"username": "ada", "password": "not-the-token"})
    assert refused.value.status_code == AdbcStatusCode.UNAUTHENTICATED
    assert "not-the-token" not in str(refused.value) + tenant.server.log()


def test_a_reader_cannot_write(tenant, bank):
    delete = "DELETE FROM Customer WHERE id = ?"
    with connect(tenant, "reader") as connection, connection.cursor() as cursor:
        for write in (lambda: cursor.execute(delete, ("c1",)), lambda: cursor.executemany(delete, [("c1",)])):
            with pytest.raises(Error, match="role writer") as refused:
                write()
            assert refused.value.status_code == AdbcStatusCode.UNAUTHORIZED
        assert column(connection, NAMES) == ["Ada", "Bo"]


def test_another_tenants_world_is_not_found(tenant, bank, stranger):
    [identity] = [world.id for world in tenant.store.worlds() if world.tenant == tenant.name]
    stranger.create_world("own")
    for headers in ({"world": "bank"}, {"world": identity}, {"ref": bank.branch("main").head.id}):
        with connect(stranger, "operator", **headers) as connection, pytest.raises(Error) as refused:
            column(connection, "SELECT 1")
        assert refused.value.status_code == AdbcStatusCode.NOT_FOUND


def test_tickets_and_handles_grant_nothing(tenant, bank, stranger):
    owner, other = Bare(tenant), Bare(stranger, "admin")
    info = owner.info("CommandStatementQuery", NAMES)
    handle, *_ = owner.prepare(NAMES)
    assert len(owner.rows("CommandPreparedStatementQuery", handle)) == 2
    with pytest.raises(pa.ArrowKeyError, match="no world named"):
        other.fetch(info)

    stranger.create_world("bank")
    with pytest.raises(pa.ArrowKeyError, match="commit"):
        other.fetch(info)
    with pytest.raises(pa.ArrowKeyError, match="no table named"):
        other.info("CommandPreparedStatementQuery", handle)
    with pytest.raises(pa.ArrowInvalid, match="not a handle"):
        owner.info("CommandPreparedStatementQuery", handle[:-1])
