"""A client that `grpcio-tools` generates from the protos, and the little that makes it brief to call."""

import importlib
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from queue import SimpleQueue

import grpc
import pytest

import ontoworld

PROTOS = Path(__file__).resolve().parents[2] / "proto"
PATIENCE = 120

SCHEMA = """
[entity.Customer.properties]
id = "string"
name = "string"
score = { type = "int", min = 0 }

[metric.total]
sql = "SELECT sum(score) FROM Customer"
"""


def generate(folder):
    """Each call by name: its descriptor, the class of its request and the class of its stub."""
    files = sorted(PROTOS.glob("ontoworld/v1/*.proto"))
    outputs = [f"--python_out={folder}", f"--grpc_python_out={folder}"]
    subprocess.run([sys.executable, "-m", "grpc_tools.protoc", f"-I{PROTOS}", *outputs, *files], check=True)
    ontoworld.__path__.append(str(folder / "ontoworld"))
    modules = {file.stem: importlib.import_module(f"ontoworld.v1.{file.stem}_pb2") for file in files}
    messages = {
        name: getattr(each, name) for each in modules.values() for name in each.DESCRIPTOR.message_types_by_name
    }
    calls = {}
    for stem, module in modules.items():
        for name, service in module.DESCRIPTOR.services_by_name.items():
            stub = getattr(importlib.import_module(f"ontoworld.v1.{stem}_pb2_grpc"), f"{name}Stub")
            for method in service.methods:
                assert method.name not in calls
                calls[method.name] = method, messages[method.input_type.name], stub
    return calls


def open_channel(server):
    quick_to_return = [("grpc.initial_reconnect_backoff_ms", 100), ("grpc.use_local_subchannel_pool", 1)]
    return grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0), *quick_to_return])


class Client:
    """Each call is a method that takes its request's fields. `given` fills in those that a request has and lacks."""

    def __init__(self, calls, channel, token, headers=(), **given):
        self.calls, self.channel, self.token, self.given = calls, channel, token, given
        self.metadata = [*([("authorization", f"Bearer {token}")] if token else []), *headers]

    def using(self, token=..., headers=(), **given):
        return Client(self.calls, self.channel, self.token if token is ... else token, headers, **self.given | given)

    def holder(self, role, user="ada", **more):
        """A client with a new token of the same tenant, and that token's id."""
        principal = {"tenant": self.WhoAmI().tenant, "user": user, "role": f"ROLE_{role.upper()}"}
        made = self.CreateToken(principal=principal, **more)
        return self.using(made.secret), made.token.id

    def __getattr__(self, name):
        method, request, stub = self.calls[name]
        call = getattr(stub(self.channel), name)
        if method.client_streaming:
            return lambda steps: call((request(**step) for step in steps), metadata=self.metadata, timeout=PATIENCE)
        given = {field: value for field, value in self.given.items() if field in method.input_type.fields_by_name}
        return lambda **fields: call(request(**given | fields), metadata=self.metadata, timeout=PATIENCE)

    def put(self, key, branch="main", idempotency_key="", **values):
        return self.Write(branch=branch, mutations=[upsert(key, **values)], idempotency_key=idempotency_key)

    def customers(self, **where):
        return sorted(rows(self.Scan(type_name="Customer", **where)))

    def log(self, **where):
        return [commit.id for commit in self.GetCommitLog(page_size=1000, **where).commits]


def new_world(client, name):
    """A client whose calls default to `main` of a new world with the schema."""
    client = client.using(world=name, at="main", branch="main")
    client.CreateWorld(name=name)
    client.ApplySchema(change={"toml": SCHEMA})
    return client


class Transaction:
    """One Transact call, a step at a time."""

    def __init__(self, client, **begin):
        self._steps = SimpleQueue()
        self.answers = client.Transact(iter(self._steps.get, None))
        self.tell(begin={"world": client.given["world"], "branch": "main", **begin})

    def tell(self, **step):
        self._steps.put(step)

    def ask(self, **step):
        self.tell(**step)
        return next(self.answers)

    def __enter__(self):
        self.first = next(self.answers)
        return self

    def __exit__(self, *_):
        self._steps.put(None)
        self.answers.cancel()


def value(plain):
    kinds = {bool: "bool_value", int: "int_value", float: "float_value", str: "string_value"}
    return {} if plain is None else {kinds[type(plain)]: plain}


def plain(message):
    kind = message.WhichOneof("kind")
    return kind and getattr(message, kind)


def fields(**values):
    return [{"name": name, "value": value(each)} for name, each in values.items()]


def upsert(key, **values):
    return {"upsert": {"type_name": "Customer", "values": fields(id=key, **values)}}


def rows(pieces):
    return [tuple(map(plain, row.values)) for piece in pieces for row in piece.rows]


@contextmanager
def fails(code, saying=""):
    with pytest.raises(grpc.RpcError) as caught:
        yield
    assert (caught.value.code().name, saying in caught.value.details()) == (code, True), caught.value.details()
