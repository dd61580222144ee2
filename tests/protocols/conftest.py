"""One server for all the protocol tests. Each test has a tenant of its own, with one world, `bank`."""

import uuid

import pytest

import ontoworld as ow
from serving import Server

SCHEMA = {
    "entity": {
        "Customer": {
            "properties": {
                "id": "string",
                "name": {"type": "string", "required": True},
                "score": "int",
                "limit": "decimal(10,2)",
            }
        },
        "Order": {
            "key": ["year", "number"],
            "properties": {
                "number": "int",
                "year": "int",
                "customer": {"type": "string", "references": "Customer", "on_delete": "cascade"},
                "amount": "float",
            },
        },
        "Note": {"properties": {"id": "int", "text": "string"}},
    }
}


class Tenant:
    """A tenant's worlds and tokens, made through the store itself and not through the server under test."""

    def __init__(self, server):
        self.server, self.name = server, f"tenant-{uuid.uuid4().hex}"
        self.store = ow.connect(server.store, author="owner")

    def create_world(self, name):
        return self.store.create_world(name, tenant=self.name)

    def token(self, role="writer"):
        return self.store.create_token("ada", role, tenant=self.name).secret

    def revoked_token(self):
        token = self.store.create_token("ada", "admin", tenant=self.name)
        self.store.revoke_token(token)
        return token.secret


@pytest.fixture(scope="session")
def protocol_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("protocols") / "store"
    ow.connect(folder)
    with Server(folder) as server:
        yield server


@pytest.fixture
def tenant(protocol_server):
    return Tenant(protocol_server)


@pytest.fixture
def stranger(protocol_server):
    """Another tenant, who has no world."""
    return Tenant(protocol_server)


@pytest.fixture
def bank(tenant):
    world = tenant.create_world("bank")
    main = world.branch("main")
    main.apply_schema(SCHEMA)
    with main.transaction("Open the books") as tx:
        tx.upsert("Customer", {"id": "c1", "name": "Ada", "score": 1})
        tx.upsert("Customer", {"id": "c2", "name": "Bo", "score": 2})
        tx.upsert("Order", {"year": 2026, "number": 1, "customer": "c1", "amount": 9.5})
    return world
