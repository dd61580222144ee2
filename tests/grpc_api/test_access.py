"""Every call, tried by everyone who may not make it."""

import re
from datetime import UTC, datetime
from pathlib import Path

import grpc
import pytest
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest, ServerReflectionResponse

import ontoworld as ow
from grpc_api.generated import PATIENCE, SCHEMA, Transaction, fails, new_world, rows, upsert, value
from protocols.flight import command, message

ROLES = ["reader", "writer", "admin", "operator"]
SELECT = {"sql": "SELECT * FROM Customer"}
CUSTOMER = {"type_name": "Customer"}
OPEN_TO_ALL = {
    "grpc.health.v1.Health",
    "grpc.reflection.v1.ServerReflection",
    "grpc.reflection.v1alpha.ServerReflection",
}

# For each call: the least role, and a request that it can make. `world`, `at` and `branch` are filled in, and REF
# stands for a ref of the world.
REF = object()
TABLE = {
    "CreateWorld": ("admin", {"name": "another", "tenant": "acme"}),
    "GetWorld": ("reader", {}),
    "ListWorlds": ("reader", {}),
    "UpdateWorld": ("admin", {"description": "changed"}),
    "SuspendWorld": ("admin", {}),
    "ResumeWorld": ("admin", {}),
    "DeleteWorld": ("admin", {}),
    "CreateBranch": ("writer", {"name": "new", "source": REF}),
    "GetBranch": ("reader", {"name": "side"}),
    "ListBranches": ("reader", {}),
    "DeleteBranch": ("writer", {"name": "side"}),
    "WatchBranch": ("reader", {"after_commit": REF}),
    "GetCommit": ("reader", {"at": REF}),
    "GetCommitLog": ("reader", {"at": REF}),
    "GetRefLog": ("reader", {}),
    "DiffBranches": ("reader", {"from_ref": REF, "to_ref": "main"}),
    "GetDiffCells": ("reader", {"from_ref": "main", "to_ref": REF}),
    "QueryAtTimestamp": ("reader", {"timestamp": datetime(2999, 1, 1, tzinfo=UTC), **CUSTOMER}),
    "MergeBranch": ("writer", {"source": REF, "target": "main"}),
    "RevertCommit": ("writer", {"commit": REF}),
    "CherryPickCommit": ("writer", {"commit": REF}),
    "RestoreBranch": ("writer", {"to_ref": REF}),
    "CreateRelease": ("writer", {"name": "v2", "source": REF}),
    "ListReleases": ("reader", {}),
    "DeleteRelease": ("admin", {"name": "v1"}),
    "CreateCounterfactualBranch": ("writer", {"name": "new", "source": "main"}),
    "GetCounterfactualBranch": ("reader", {"name": "plan"}),
    "ListCounterfactualBranches": ("reader", {}),
    "CompareCounterfactualBranches": ("reader", {"names": ["plan"]}),
    "ApplyCounterfactualBranch": ("writer", {"name": "plan"}),
    "DiscardCounterfactualBranch": ("writer", {"name": "plan"}),
    "GetQuota": ("reader", {}),
    "SetQuota": ("operator", {"limits": [{"resource": "RESOURCE_BRANCHES", "limit": 50}]}),
    "SetWorldLimit": ("operator", {"tenant": "acme"}),
    "CollectGarbage": ("admin", {}),
    "VerifyWorld": ("admin", {}),
    "CompactBranch": ("admin", {}),
    "GetSchema": ("reader", {"at": REF}),
    "ApplySchema": ("writer", {"change": {"toml": SCHEMA + '[entity.Note.properties]\nid = "int"'}}),
    "GetEntity": ("reader", {"at": REF, "key": [value("a")], **CUSTOMER}),
    "CountEntities": ("reader", {"at": REF, **CUSTOMER}),
    "ContainsKeys": ("reader", {"at": REF, "keys": {"columns": [{"name": "id", "type": "string"}]}, **CUSTOMER}),
    "GetEntityHistory": ("reader", {"at": REF, "key": [value("a")], **CUSTOMER}),
    "Scan": ("reader", {"at": REF, **CUSTOMER}),
    "Query": ("reader", {"at": REF, "statement": SELECT}),
    "EvaluateMetric": ("reader", {"at": REF, "name": "total"}),
    "HoldStates": ("reader", {"refs": [REF]}),
    "Execute": ("writer", {"statement": {"sql": "DELETE FROM Customer"}}),
    "Write": ("writer", {"mutations": [upsert("z")]}),
    "Transact": ("writer", lambda world: [{"begin": {"world": world, "branch": "main"}}]),
    "WhoAmI": ("reader", {}),
    "CreateToken": ("admin", {"principal": {"tenant": "acme", "user": "eve", "role": "ROLE_READER"}}),
    "ListTokens": ("admin", {}),
    "RevokeToken": ("admin", {}),
    "ListTransforms": ("reader", {}),
    "RunTransforms": ("writer", {}),
    "GetTransformStatus": ("reader", {"at": REF}),
    "GetTransformGraph": ("reader", {"at": REF}),
    "ListRuns": ("reader", {}),
    "GetRun": ("reader", {"id": "0" * 32}),
    "ComputeOnClient": ("writer", lambda world: [{"world": world, "version": ow.__version__}]),
    "ReadObject": ("reader", {"id": "0" * 32, "kind": "OBJECT_KIND_INLINE", "length": 1}),
}
# What the least role gets where the request can go no further: nothing is computed, hosted or stored for it.
ADMITTED = {
    "ComputeOnClient": "CANCELLED",
    "RunTransforms": "NOT_FOUND",
    "GetRun": "NOT_FOUND",
    "ReadObject": "NOT_FOUND",
}
# What another tenant gets from the calls that name no world.
WORLDLESS = {
    "CreateWorld": "PERMISSION_DENIED",
    "SetWorldLimit": "PERMISSION_DENIED",
    "CreateToken": "PERMISSION_DENIED",
    "RevokeToken": "NOT_FOUND",
    "ListWorlds": "OK",
    "ListTokens": "OK",
    "WhoAmI": "OK",
}


def flight_descriptor(name, sql):
    return b"\x08\x02" + message(None, command(name, sql))


# For each of Flight's calls: the least role, a request, what that role gets, and what another tenant gets.
QUERY = flight_descriptor("CommandStatementQuery", SELECT["sql"])
UPDATE = message(flight_descriptor("CommandStatementUpdate", "UPDATE Customer SET score = 7"))
PREPARE = message("CreatePreparedStatement", command("ActionCreatePreparedStatementRequest", SELECT["sql"]))
FLIGHT = {
    "Handshake": ("reader", b"", "OK", "OK"),
    "GetFlightInfo": ("reader", QUERY, "OK", "NOT_FOUND"),
    "GetSchema": ("reader", QUERY, "OK", "NOT_FOUND"),
    "DoGet": ("reader", message(command("CommandGetTables")), "OK", "NOT_FOUND"),
    "DoPut": ("writer", UPDATE, "OK", "NOT_FOUND"),
    "DoAction": ("reader", PREPARE, "OK", "NOT_FOUND"),
    "ListActions": ("reader", b"", "OK", "OK"),
    "ListFlights": ("reader", b"", "UNIMPLEMENTED", "UNIMPLEMENTED"),
    "PollFlightInfo": ("reader", QUERY, "UNIMPLEMENTED", "UNIMPLEMENTED"),
    "DoExchange": ("reader", b"", "UNIMPLEMENTED", "UNIMPLEMENTED"),
}


def furnish(operator, name):
    """A world on which every request of the table can succeed, with the id of a commit below its head."""
    api = new_world(operator, name)
    commit = api.put("a", score=1).commit.id
    api.put("b", score=2)
    api.CreateBranch(name="side", source="main")
    api.CreateRelease(name="v1", source="main")
    api.CreateCounterfactualBranch(name="plan", source="main")
    return api, commit


def code_of(call):
    try:
        reply = call()
        if isinstance(reply, grpc.Call):
            next(reply, None)
            reply.cancel()
    except grpc.RpcError as refusal:
        return refusal.code().name
    return "OK"


def attempt(client, name, world, ref, token_id=""):
    def filled(given):
        return [filled(each) for each in given] if isinstance(given, list) else ref if given is REF else given

    request, call = TABLE[name][1], getattr(client.using(world=world, at="main", branch="main", id=token_id), name)
    if callable(request):
        return code_of(lambda: call(request(world)))
    return code_of(lambda: call(**{field: filled(given) for field, given in request.items()}))


def attempt_flight(client, name, world):
    call = client.channel.stream_stream(f"/arrow.flight.protocol.FlightService/{name}")
    metadata = [*client.metadata, ("x-onto-world", world)]
    return code_of(lambda: call(iter([FLIGHT[name][1]]), metadata=metadata, timeout=PATIENCE))


class Scene:
    """A world of acme's that only refused calls are aimed at, and everyone who tries them."""

    def __init__(self, operator, server):
        self.api, self.commit = furnish(operator, "guarded")
        self.id = self.api.GetWorld().id
        self.holders = {role: operator.holder(role)[0] for role in ROLES}
        self.token_id = operator.holder("reader")[1]
        revoked, revoked_id = operator.holder("operator")
        revoked.WhoAmI()
        operator.RevokeToken(id=revoked_id)
        expired, _ = operator.holder("operator", lifetime={"nanos": 1000})
        self.strangers = [operator.using(None), operator.using("made-up"), revoked, expired]
        self.rival, _ = furnish(operator.using(server.token("operator", "rival")), "theirs")
        self.before = self.state()

    def state(self):
        api = self.api
        return api.GetWorld(), api.GetQuota(), api.ListBranches(), api.ListReleases(), api.ListCounterfactualBranches()


@pytest.fixture(scope="module")
def scene(operator, grpc_server):
    return Scene(operator, grpc_server)


def test_the_table_has_every_call_that_reflection_lists(operator):
    database = ProtoReflectionDescriptorDatabase(operator.channel)
    pool, services = DescriptorPool(database), set(database.get_services()) - OPEN_TO_ALL
    served = [method.name for service in services for method in pool.FindServiceByName(service).methods]
    assert sorted(served) == sorted(TABLE) == sorted(operator.calls)


def test_the_table_has_every_call_of_flight():
    # Arrow ships no descriptor of Flight, but the server does not compile without a method for each of its calls.
    source = (Path(__file__).parents[2] / "crates/onto-server/src/flight/service.rs").read_text()
    block = source.partition("impl FlightService for")[2].partition("\n}\n")[0]
    assert {name.title().replace("_", "") for name in re.findall(r"async fn (\w+)", block)} == set(FLIGHT)


def test_both_versions_of_reflection_list_the_services(operator):
    for version in ("v1", "v1alpha"):
        path = f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo"
        call = operator.channel.stream_stream(
            path, ServerReflectionRequest.SerializeToString, ServerReflectionResponse.FromString
        )
        (reply,) = call(iter([ServerReflectionRequest(list_services="")]))
        assert "ontoworld.v1.WorldManagerService" in {each.name for each in reply.list_services_response.service}


@pytest.mark.parametrize("name", TABLE)
def test_a_call_is_refused_to_all_who_may_not_make_it(scene, name):
    def code(client, world="guarded"):
        return attempt(client, name, world, scene.commit, scene.token_id)

    role, request = TABLE[name]
    assert [code(stranger) for stranger in scene.strangers] == ["UNAUTHENTICATED"] * 4
    for lower in ROLES[: ROLES.index(role)]:
        assert code(scene.holders[lower]) == "PERMISSION_DENIED"
    assert [code(scene.rival), code(scene.rival, scene.id)] == [WORLDLESS.get(name, "NOT_FOUND")] * 2
    if not callable(request) and any(given in (REF, [REF]) for given in request.values()):
        assert code(scene.rival, "theirs") == "NOT_FOUND"
    assert scene.state() == scene.before


@pytest.mark.parametrize("name", TABLE)
def test_the_least_role_may_make_a_call(scene, operator, name):
    role = TABLE[name][0]
    api, commit = (scene.api, scene.commit) if role == "reader" else furnish(operator, f"for-{name}")
    token_id = operator.holder("reader")[1] if name == "RevokeToken" else ""
    assert attempt(scene.holders[role], name, api.given["world"], commit, token_id) == ADMITTED.get(name, "OK")


@pytest.mark.parametrize("name", FLIGHT)
def test_a_call_of_flight_is_for_its_role_and_tenant(scene, api, name):
    role, _, admitted, foreign = FLIGHT[name]
    assert [attempt_flight(stranger, name, "guarded") for stranger in scene.strangers] == ["UNAUTHENTICATED"] * 4
    for lower in ROLES[: ROLES.index(role)]:
        assert attempt_flight(scene.holders[lower], name, "guarded") == "PERMISSION_DENIED"
    assert [attempt_flight(scene.rival, name, world) for world in ("guarded", scene.id)] == [foreign] * 2
    assert scene.state() == scene.before
    assert attempt_flight(scene.holders[role], name, api.given["world"]) == admitted


def test_lists_and_hints_show_nothing_of_another_tenant(scene):
    assert [world.name for world in scene.rival.ListWorlds().worlds] == ["theirs"]
    assert {token.principal.tenant for token in scene.rival.ListTokens().tokens} == {"rival"}
    with pytest.raises(grpc.RpcError) as caught:
        scene.rival.GetWorld(world="guardd")
    assert "guarded" not in f"{caught.value.details()} {caught.value.trailing_metadata()}"


def test_a_reader_may_execute_a_query(scene):
    replies = scene.holders["reader"].Execute(world="guarded", at="main", statement=SELECT)
    assert len(rows(reply.rows for reply in replies)) == 2


def test_headers_change_neither_tenant_nor_author_nor_role(scene, api):
    claims = {"tenant": "rival", "tenant-id": "rival", "user": "eve", "author": "eve", "role": "operator"}
    headers = [(prefix + name, claim) for name, claim in claims.items() for prefix in ("", "x-", "x-onto-")]
    bob = api.holder("writer", "bob")[0].using(headers=headers)
    assert (bob.WhoAmI().tenant, bob.WhoAmI().user) == ("acme", "bob")
    assert bob.put("a").commit.author == "bob"
    assert bob.CreateBranch(name="mine", source="main").creator == "bob"
    with fails("NOT_FOUND"):
        bob.GetWorld(world="theirs")
    with fails("PERMISSION_DENIED"):
        bob.SetQuota()


def test_an_admin_cannot_make_an_operator(scene):
    with fails("PERMISSION_DENIED"):
        scene.holders["admin"].holder("operator")


def test_a_pin_is_for_its_own_user_and_world(scene, api):
    with Transaction(api) as transaction:
        transaction.ask(mutate=upsert("secret"))
        pin = transaction.ask(pin={}).pinned.pin
        assert api.customers(pin=pin) == [("secret", None, None)]
        for other in (api.holder("operator", "eve")[0], scene.api, scene.rival):
            with fails("NOT_FOUND", "pin"):
                other.customers(pin=pin)


def test_revoking_a_token_ends_its_open_transaction(api):
    bob, token_id = api.holder("writer", "bob")
    with Transaction(bob) as transaction:
        transaction.ask(mutate=upsert("a"))
        api.RevokeToken(id=token_id)
        with fails("UNAUTHENTICATED"):
            transaction.ask(commit={})
    assert api.customers() == []
