"""The whole life of a world, through nothing but generated code."""

import re

from grpc_health.v1 import health_pb2, health_pb2_grpc

from grpc_api.generated import PROTOS, SCHEMA, fails, fields, new_world, plain, rows, upsert, value


def named(message, field):
    return message.DESCRIPTOR.fields_by_name[field].enum_type.values_by_number[getattr(message, field)].name


def test_a_generated_client_walks_through_the_life_of_a_world(operator):
    api = operator.using(world="bank", at="main", branch="main")
    made = api.CreateWorld(name="bank", description="first")
    assert (made.tenant, made.creator, named(made, "status")) == ("acme", "ada", "WORLD_STATUS_ACTIVE")
    assert api.GetWorld(world=made.id) == made
    assert made in api.ListWorlds(page_size=1000).worlds
    assert api.UpdateWorld(description="second").description == "second"

    api.ApplySchema(change={"toml": SCHEMA})
    described = api.GetSchema(include_toml=True)
    assert [each.type for each in described.schema.types[0].properties] == ["string", "string", "int"]
    assert not api.ApplySchema(change={"toml": described.toml}).HasField("commit")

    opened = api.Write(mutations=[upsert("a", name="Ann", score=1), upsert("b", name="Bob", score=2)], message="Open")
    assert (opened.rows, opened.commit.message, opened.commit.changes[0].added) == (2, "Open", 2)
    first = [("a", "Ann", 1), ("b", "Bob", 2)]
    assert api.customers() == first
    assert api.CountEntities(type_name="Customer").count == 2
    assert [plain(each.value) for each in api.GetEntity(type_name="Customer", key=[value("b")]).entity.fields] == [
        *first[1]
    ]
    assert not api.GetEntity(type_name="Customer", key=[value("z")]).HasField("entity")
    assert api.CreateRelease(name="v1", source="main").commit == opened.commit.id

    api.CreateBranch(name="fix", source="main")
    statement = {"sql": "UPDATE Customer SET score = $score WHERE id = 'a'", "parameters": fields(score=10)}
    assert [each.written.rows for each in api.Execute(at="fix", statement=statement)] == [1]
    api.put("a", score=20)
    assert api.DiffBranches(from_ref="v1", to_ref="fix").modified == 1
    assert rows(api.GetDiffCells(from_ref="v1", to_ref="fix")) == [("Customer", "a", "modified", "score", "1", "10")]

    stopped = api.MergeBranch(source="fix", target="main", options={"strategy": "FAIL_ON_CONFLICT"})
    (conflict,) = stopped.conflicts
    assert not stopped.merged
    assert [plain(side) for side in (conflict.base, conflict.source, conflict.target)] == [1, 10, 20]
    own = {"type_name": "Customer", "key": conflict.key, "property": "score", "value": value(15)}
    for name, options, score in [
        ("theirs", {"strategy": "SOURCE_WINS"}, 10),
        ("ours", {"strategy": "TARGET_WINS"}, 20),
        ("own", {"resolutions": [own]}, 15),
    ]:
        api.CreateBranch(name=name, source="main")
        assert api.MergeBranch(source="fix", target=name, options=options).resolved == 1
        assert api.customers(at=name)[0] == ("a", "Ann", score)
        api.DeleteBranch(name=name)
    assert [branch.name for branch in api.ListBranches().branches] == ["fix", "main"]

    (then,) = api.QueryAtTimestamp(timestamp=opened.commit.time, type_name="Customer")
    assert (then.commit, sorted(rows([then.rows]))) == (opened.commit, first)
    (then,) = api.QueryAtTimestamp(timestamp=opened.commit.time, statement={"sql": "SELECT max(score) FROM Customer"})
    assert rows([then.rows]) == [(2,)]

    api.CreateCounterfactualBranch(name="boom", source="main")
    api.CreateCounterfactualBranch(name="bust", source="main")
    api.put("b", branch="whatif-boom", score=80)
    boom, bust = api.CompareCounterfactualBranches(names=["boom", "bust"]).comparisons
    assert [(plain(each.before.single), plain(each.after.single)) for each in boom.metrics] == [(22, 100)]
    assert (boom.diff.modified, bust.diff.modified) == (1, 0)
    assert api.ApplyCounterfactualBranch(name="boom").merge.merged
    api.DiscardCounterfactualBranch(name="bust")
    assert rows(api.EvaluateMetric(name="total")) == [(100,)]
    assert not api.ListCounterfactualBranches().branches
    closed = api.ListCounterfactualBranches(include_closed=True).branches
    assert [named(each, "status").rpartition("_")[2] for each in closed] == ["APPLIED", "DISCARDED"]

    added = api.put("c", score=3).commit.id
    assert api.RevertCommit(commit=added).changes[0].deleted == 1
    assert api.CherryPickCommit(commit=added).changes[0].added == 1
    history = api.GetEntityHistory(type_name="Customer", key=[value("c")]).entries
    assert [entry.change for entry in history] == ["added", "deleted", "added"]
    restored = api.RestoreBranch(to_ref="v1").commit
    assert api.customers() == first
    assert api.GetCommit() == restored
    assert [entry.commit for entry in api.GetRefLog().entries] == api.log()

    assert api.SetQuota(limits=[{"resource": "RESOURCE_BRANCHES", "limit": 2}]).max_branches == 2
    api.CreateBranch(name="third", source="main")
    assert named(api.GetWorld(), "suspension") == "SUSPENSION_QUOTA"
    with fails("RESOURCE_EXHAUSTED"):
        api.CreateBranch(name="fourth", source="main")
    api.SetQuota(limits=[{"resource": "RESOURCE_BRANCHES"}])
    assert not api.GetQuota().HasField("max_branches")
    assert named(api.SuspendWorld(), "suspension") == "SUSPENSION_MANUAL"
    with fails("RESOURCE_EXHAUSTED", "suspended"):
        api.put("d")
    assert named(api.ResumeWorld(), "status") == "WORLD_STATUS_ACTIVE"

    api.DeleteRelease(name="v1")
    assert not api.ListReleases().releases
    api.CompactBranch()
    assert api.CollectGarbage(dry_run=True).dry_run
    assert api.VerifyWorld().commits >= len(api.log())
    api.DeleteWorld()
    for gone in ("bank", made.id):
        with fails("NOT_FOUND"):
            api.GetWorld(world=gone)


def test_health_needs_no_token(operator):
    health = health_pb2_grpc.HealthStub(operator.channel)
    for service in {"", *(method.containing_service.full_name for method, _, _ in operator.calls.values())}:
        assert (
            health.Check(health_pb2.HealthCheckRequest(service=service)).status
            == health_pb2.HealthCheckResponse.SERVING
        )
    with fails("NOT_FOUND"):
        health.Check(health_pb2.HealthCheckRequest(service="other"))


def test_the_example_in_the_manual_runs(operator, grpc_server, monkeypatch, capsys):
    (example,) = re.findall(r"```python\n(.*?)```", (PROTOS.parent / "docs/grpc.md").read_text("utf-8"), re.DOTALL)
    api = new_world(operator, "shop")
    monkeypatch.setenv("ONTO_TOKEN", api.token)
    monkeypatch.setenv("no_grpc_proxy", "127.0.0.1")
    exec(example.replace("127.0.0.1:7420", grpc_server.address), {})
    assert capsys.readouterr().out == "['ann']\n"
