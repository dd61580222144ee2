"""`onto serve --transforms`, through TransformService."""

import os
import shutil
import time
from pathlib import Path

import grpc
import pytest

import ontoworld as ow
from ontoworld.examples.bank import data, transforms
from serving import Server, wait_for
from transform_rpc import Rpc

SCHEMA = """
[entity.Item.properties]
id = "int"
label = "string"
"""
LABELLING = """
import os, time
from pathlib import Path
from onto_transform import Input, Output, WorldTransform

HERE = Path(__file__).parent

@WorldTransform(name="labelling", max_change_ratio=1.0, schedule={schedule!r})
class Labelling:
    items = Input("Item", properties=[])
    labels = Output("Item", properties=["label"])

    def compute(self, ctx):
        os.write(1, b"noise on the descriptor")
        print("labelling")
        (HERE / "pid").write_text(str(os.getpid()))
        {first}
        for item in ctx.read(self.items):
            ctx.update(self.labels, item.id, dict(label={label!r}))
"""


def write_code(folder, label="done", first="", schedule=None):
    folder.mkdir(exist_ok=True)
    (folder / "pid").unlink(missing_ok=True)
    (folder / "draft").write_text(LABELLING.format(label=label, first=first, schedule=schedule))
    (folder / "draft").rename(folder / "labelling.py")


def with_items(store, name, schema_file):
    main = store.create_world(name).branch("main")
    main.apply_schema(schema_file)
    main.sql("INSERT INTO Item (id) VALUES (1), (2)")
    return main


def labels(main):
    return set(main.to_arrow("Item")["label"].to_pylist())


def process_of(folder):
    return int(wait_for(lambda: (folder / "pid").exists() and (folder / "pid").read_text(), "the code to start"))


def is_running(pid):
    try:
        os.kill(pid, 0)
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z" if Path("/proc").is_dir() else True
    except (ProcessLookupError, FileNotFoundError):
        return False


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hosted")
    (folder / "schema.toml").write_text(SCHEMA)
    (folder / "bank").mkdir()
    # Without their schedules, which would run them behind the tests' backs at night.
    source = Path(transforms.__file__).read_text().replace("schedule=", "version=")
    (folder / "bank" / "bank.py").write_text(source)
    for name in ("items", "timed"):
        write_code(folder / name)
    return folder


@pytest.fixture(scope="module")
def hosting(folder):
    """A server that was started before any of its worlds was made."""
    ow.connect(folder / "store")
    flags = [f"bank={folder}/bank", f"acme/items={folder}/items", f"timed={folder}/timed/labelling.py"]
    with Server(folder / "store", *(f"--transforms={flag}" for flag in flags)) as server:
        yield server


@pytest.fixture(scope="module")
def bank(hosting):
    world = hosting.connect("admin").create_world("bank")
    data.load(world.branch("main"), 20)
    return world


@pytest.fixture(scope="module")
def items(hosting, folder):
    return with_items(hosting.connect("admin", "acme"), "items", folder / "schema.toml")


@pytest.fixture
def acme(hosting, items):
    return Rpc(hosting, hosting.token(tenant="acme"))


def test_list_graph_status_run_and_history(hosting, bank):
    rpc = Rpc(hosting, hosting.token(user="grace"))
    first = rpc.ListTransforms(world="bank", page_size=3)
    rest = rpc.ListTransforms(world="bank", page_token=first.next_page_token)
    names = ["model-training", "risk-reporting", "risk-scoring", "segmentation"]
    assert [transform.name for transform in [*first.transforms, *rest.transforms]] == names
    graph = rpc.GetTransformGraph(world="bank")
    assert ("risk-scoring", "segmentation") in [(edge.writer, edge.reader) for edge in graph.edges]
    assert [status.stale for status in rpc.GetTransformStatus(world="bank").statuses] == [True] * 4

    bank.create_branch("by-hand").run_all(transforms.__file__)
    results = rpc.RunTransforms(world="bank").results
    assert [result.run.transform for result in results] == list(graph.order)
    assert not bank.diff("main", "by-hand")
    assert bank.branch("main").head.author == "grace"
    assert [status.stale for status in rpc.GetTransformStatus(world="bank").statuses] == [False] * 4

    page = rpc.ListRuns(world="bank", page_size=5)
    runs = [*page.runs, *rpc.ListRuns(world="bank", page_token=page.next_page_token).runs]
    assert [run.id for run in runs] == [run.id for run in bank.branch("main").runs()] and len(runs) == 8
    assert rpc.GetRun(world="bank", id=results[1].run.id[:13]).processed_count == 20

    scenario = bank.create_scenario("unrated")
    scenario.sql("UPDATE Customer SET credit_rating = NULL WHERE id = 'c1'")
    (result,) = rpc.RunTransforms(world="bank", branch=scenario.name, names=["risk-scoring"]).results
    assert (result.run.processed_count, result.run.commit) == (1, scenario.head.id)


def test_a_name_gives_no_code_to_another_tenant(hosting, bank, items, folder):
    for tenant, name in [("acme", "bank"), ("default", "items")]:
        with_items(hosting.connect("admin", tenant), name, folder / "schema.toml")
        rpc = Rpc(hosting, hosting.token(tenant=tenant))
        assert not rpc.ListTransforms(world=name).transforms
        with pytest.raises(grpc.RpcError, match="has no transforms"):
            rpc.RunTransforms(world=name)


@pytest.mark.parametrize(
    ("first", "error"),
    [("os.abort()", "process died (signal"), ("1 / 0", "ZeroDivisionError"), ("time.sleep(600)", "timed out")],
)
def test_bad_code_fails_only_its_run(acme, items, folder, first, error):
    write_code(folder / "items", first=first)
    head = items.head.id
    (result,) = acme.RunTransforms(world="items", timeout={"seconds": 2 if "sleep" in first else 600}).results
    assert error in result.failure.message
    assert (items.head.id, len(items.world.branches())) == (head, 1)
    assert not is_running(process_of(folder / "items"))

    write_code(folder / "items", label=first)
    assert acme.RunTransforms(world="items").results[0].run.output == "labelling\n"
    assert labels(items) == {first}


def test_code_that_cannot_load_says_where(acme, folder):
    write_code(folder / "items", first="def")
    with pytest.raises(grpc.RpcError, match="SyntaxError"):
        acme.ListTransforms(world="items")


def test_a_caller_that_goes_away_ends_the_process(acme, items, folder):
    write_code(folder / "items", first="time.sleep(600)")
    call = acme.start("RunTransforms", world="items")
    pid = process_of(folder / "items")
    call.cancel()
    wait_for(lambda: not is_running(pid) and len(items.world.branches()) == 1, "the run to end")


def test_the_scheduler_finds_a_new_world_and_edited_code(hosting, folder):
    main = with_items(hosting.connect("admin"), "timed", folder / "schema.toml")
    write_code(folder / "timed", label="on time", schedule="* * * * * *")
    wait_for(lambda: labels(main) == {"on time"}, "a scheduled run")
    write_code(folder / "timed", label="on time")
    assert main.head.author == "scheduler"


def test_the_scheduler_outlives_a_change_that_is_undone_at_once(tmp_path, folder):
    main = with_items(ow.connect(tmp_path / "store"), "items", folder / "schema.toml")
    write_code(tmp_path / "code", schedule="*/6 * * * * *")
    with Server(tmp_path / "store", f"--transforms=items={tmp_path / 'code'}") as server:
        wait_for(lambda: "is next due" in server.log(), "the scheduler to start")
        # Long enough for one of the server's looks, and gone by the next.
        (tmp_path / "code" / "_scratch.py").touch()
        time.sleep(1.4)
        (tmp_path / "code" / "_scratch.py").unlink()
        main.sql("INSERT INTO Item (id) VALUES (3)")
        wait_for(lambda: labels(main) == {"done"}, "a scheduled run")


def test_pipelines_stream_and_a_killed_server_leaves_no_process(tmp_path, folder):
    main = with_items(ow.connect(tmp_path / "store"), "items", shutil.copy(folder / "schema.toml", tmp_path))
    write_code(tmp_path / "code", first="time.sleep(600)")
    (tmp_path / "code" / "items.csv").write_text("id\n3\n4\n")
    (tmp_path / "code" / "pipelines.toml").write_text('[pipeline.more]\nfile = "items.csv"\ntype = "Item"\n')
    with Server(tmp_path / "store", f"--transforms={main.world.id}={tmp_path / 'code'}") as server:
        rpc = Rpc(server, server.token())
        assert rpc.RunTransforms(world="items", names=["more"]).results[0].run.added == 2
        _waiting = rpc.start("RunTransforms", world="items", names=["labelling"])
        pid = process_of(tmp_path / "code")
        server.kill()
        wait_for(lambda: not is_running(pid), "the process to end")
    assert (labels(main), main.runs()[0].status) == ({None}, "FAILED")
