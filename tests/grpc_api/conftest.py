"""One server for the tests of the gRPC interface. Each test has a world of its own."""

import uuid
from contextlib import ExitStack

import pytest

from grpc_api.generated import Client, generate, new_world, open_channel
from serving import Server


@pytest.fixture(scope="session")
def calls(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("generated"))


@pytest.fixture(scope="session")
def grpc_server(tmp_path_factory):
    # Its own clean-up would race with the test that counts what is freed.
    with Server(tmp_path_factory.mktemp("grpc") / "store", "--upkeep-interval", "1day") as server:
        yield server


@pytest.fixture(scope="session")
def operator(calls, grpc_server):
    with open_channel(grpc_server) as channel:
        yield Client(calls, channel, grpc_server.token("operator", "acme"))


@pytest.fixture
def api(operator):
    return new_world(operator, f"w{uuid.uuid4().hex}")


@pytest.fixture
def own_server(calls, tmp_path):
    """Starts a server with some flags, for this test alone, and gives it with a client of its world."""
    with ExitStack() as stack:

        def start(*flags):
            server = stack.enter_context(Server(tmp_path / "store", *flags))
            channel = stack.enter_context(open_channel(server))
            return server, new_world(Client(calls, channel, server.token("operator")), "own")

        yield start
