"""A world on a server, seen both by a client and directly."""

import pytest

import ontoworld as ow
from remote.relay import Relay

COUNTER = {"entity": {"Counter": {"properties": {"id": "int", "n": "int"}}}}


@pytest.fixture
def store_kind():
    return "server"


@pytest.fixture
def server(behaviour_server):
    return behaviour_server


@pytest.fixture
def counter(main):
    """The main branch, with one counter at 0."""
    main.apply_schema(COUNTER)
    main.sql("INSERT INTO Counter VALUES (1, 0)")
    return main


@pytest.fixture
def direct(server, world):
    """The same world, opened in the server's folder."""
    return ow.connect(server.store).world(world.id)


@pytest.fixture
def relay(server):
    relay = Relay(server)
    yield relay
    relay.close()
