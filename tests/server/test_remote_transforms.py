"""Runs whose code is on a client: what the server refuses, and what a lost client leaves.

That such runs give the right results is shown by the behaviour tests, with `--stores server`.
"""

import json
import os
import queue
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor

import grpc
import pyarrow as pa
import pytest

import ontoworld as ow
from onto_transform import Input, Output, WorldTransform
from serving import Server, wait_for
from transform_rpc import Rpc

SCHEMA = """
[entity.Item.properties]
id = "string"
size = { type = "int", min = 0 }
note = "string"
"""
WAITING = """
import sys, time
from pathlib import Path
import ontoworld as ow

@ow.WorldTransform(name="waiting")
class Waiting:
    sizes = ow.Output("Item", properties=["size"])

    def compute(self, ctx):
        ctx.update(self.sizes, "a", {"size": 7})
        Path(sys.argv[3]).touch()
        while not Path(sys.argv[3]).with_name("go").exists():
            time.sleep(0.02)

ow.connect(sys.argv[1]).world(sys.argv[2]).branch("main").run(Waiting).raise_for_status()
"""
UPDATE, UPSERT, DELETE = range(3)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lending")
    ow.connect(folder / "store")
    with Server(folder / "store", env={"ONTO_MEMORY_BYTES": str(32 << 20)}) as server:
        yield server


@pytest.fixture
def items(served, tmp_path):
    (tmp_path / "schema.toml").write_text(SCHEMA)
    main = served.connect("admin").create_world(f"w{uuid.uuid4().hex}").branch("main")
    main.apply_schema(tmp_path / "schema.toml")
    main.sql("INSERT INTO Item (id, size) VALUES ('a', 1), ('b', 2), ('c', 3), ('d', 4)")
    return main


def frames(*parts):
    encoded = [part if isinstance(part, bytes) else json.dumps(part).encode() for part in parts]
    return b"".join(len(part).to_bytes(8, "little") + part for part in encoded)


def head_of(piece):
    return json.loads(piece[8 : 8 + int.from_bytes(piece[:8], "little")])


def writes(keys=(b"a\0",), verb=UPDATE, values=(5,), more=(), compression=None):
    """What a client sends for an output of one property."""
    columns = [pa.array(keys, pa.binary()), pa.array([verb] * len(keys), pa.uint8()), pa.array(values)]
    columns += [pa.array([True] * len(keys)), *more]
    batch, sink = pa.record_batch(columns, names=list(map(str, range(len(columns))))), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as stream:
        stream.write(batch)
    return sink.getvalue().to_pybytes()


def output(*batches, contents=None):
    report = {"shard": 0, "log": "", "read_clock": False, "used_sql": False}
    return frames("Output", [report, None], contents or {"Unsettled": {"batches": len(batches)}}, *batches)


def run_by_hand(served, items, reply, per=None):
    """Plays the client of a transform that writes `Item.size`, answering its first call with `reply`."""
    spec = {"name": "by-hand", "per": per, "inputs": [{"name": "items", "entity": "Item", "properties": []}]}
    spec["outputs"] = [{"name": "sizes", "entity": "Item", "properties": ["size"]}]
    call = {"Run": {"branch": "main", "options": {"author": "mallory"}}}
    rpc, requests = Rpc(served, served.token()), queue.SimpleQueue()
    requests.put({"world": items.world.id, "version": ow.__version__})
    requests.put({"piece": frames({"offers": [{"spec": spec, "fingerprint": None}], "call": call}) + b"\0"})
    try:
        replies = rpc.converse("ComputeOnClient", iter(requests.get, None))
        assert "Order" in head_of(next(replies).piece)
        requests.put({"piece": reply + b"\0"})
        ((result, _),) = head_of(next(replies).piece)["Notice"]["Finished"]["runs"]
        assert not list(replies)
    finally:
        requests.put(None)
    return result


def test_honest_writes_land_under_the_name_of_the_token(served, items):
    assert run_by_hand(served, items, output(writes()))["error"] is None
    assert (items.get("Item", "a")["size"], items.head.author) == (5, "ada")


ALL_KEYS = [b"a\0", b"b\0", b"c\0", b"d\0"]
REFUSED = {
    "an undeclared property": (output(writes(more=[pa.array(["x"]), pa.array([True])])), None, "declared properties"),
    "an undeclared output": (output(writes(), writes()), None, "malformed"),
    "an undeclared stream": (frames({"Stream": {"output": "other", "source": ""}}), None, "no output named"),
    "a wrong type": (output(writes(values=["five"])), None, "Item.size takes int"),
    "a broken constraint": (output(writes(values=[-1])), None, "size"),
    "too much change": (output(writes(ALL_KEYS, DELETE, [0] * 4)), None, "ratio"),
    "a key that is none": (output(writes([b"a\0b"])), None, "not a key of Item"),
    "a key that is no text": (output(writes([b"\xff\0"], UPSERT)), None, "not a key of Item"),
    "a null key": (output(writes([None])), None, "not a key of Item"),
    "one key created twice": (output(writes([b"e\0", b"e\0"], UPSERT, [1, 2])), None, "written twice"),
    "an unknown verb": (output(writes(verb=9)), None, "malformed"),
    "compressed data": (output(writes(compression="lz4")), None, "malformed"),
    "data cut short": (output(writes()[:-40]), None, "malformed"),
    "no message at all": (b"nonsense", None, "malformed"),
    "another owner's row": (output(writes([b"b\0"])), "Item", "outside the Item entities"),
    "no writes for a shard": (output(), "Item", "malformed"),
    "a result settled by itself": (output(contents={"Settled": {"owned": []}}), "Item", "malformed"),
}


def test_the_server_checks_whatever_a_client_sends(served, items):
    head = items.head.id
    for case, (reply, per, expected) in REFUSED.items():
        error = run_by_hand(served, items, reply, per)["error"]
        assert error and expected in error["message"], (case, error)
    assert (items.head.id, len(items.world.branches())) == (head, 1)


def test_damaged_arrow_data_is_an_error_or_harmless(served, items):
    whole = writes()
    for place in range(0, len(whole), 13):
        damaged = whole[:place] + bytes([whole[place] ^ 0x7F]) + whole[place + 1 :]
        error = run_by_hand(served, items, output(damaged))["error"]
        assert not error or error["kind"] != "internal", (place, error)
    items.world.verify()


@WorldTransform(name="noting")
class Noting:
    items = Input("Item", properties=[])
    notes = Output("Item", properties=["note"])

    def __init__(self, size):
        self.size = size

    def compute(self, ctx):
        for item in ctx.read(self.items):
            ctx.update(self.notes, item.id, {"note": item.id * self.size})


def test_writes_go_in_pieces_up_to_the_limit(items):
    assert "more than 64 MiB" in items.run(Noting(17 << 20)).error
    items.run(Noting(1 << 20)).raise_for_status()
    assert items.get("Item", "d")["note"] == "d" * (1 << 20)


def test_a_reader_sees_the_status_but_cannot_run(served, items):
    main = served.connect("reader").world(items.world.name).branch("main")
    assert [status.stale for status in main.transform_status([Noting(1)])] == [True]
    with pytest.raises(ow.OntoError, match="needs the role writer"):
        main.run(Noting(1))


def test_a_cluster_is_refused(items):
    with pytest.raises(ow.InvalidError, match="a cluster stages its results"):
        items.run(Noting(1), cluster="tcp://127.0.0.1:1")


def test_objects_are_read_only_from_their_own_world(served, items):
    items.run(Noting(1 << 20)).raise_for_status()
    file = next(name for name in os.scandir(f"{served.store}/worlds/{items.world.id}") if name.is_file())
    name, extension = file.name.split(".")
    rpc, part = Rpc(served, served.token("reader")), {"id": name, "kind": f"OBJECT_KIND_{extension.upper()}"}
    with open(file, "rb") as content:
        assert rpc.ReadObject(world=items.world.id, offset=2, length=6, **part).content == content.read(8)[2:]
    other = served.connect("admin").create_world(f"w{uuid.uuid4().hex}")
    for wrong, code in [
        ({"world": other.id}, "NOT_FOUND"),
        ({"offset": file.stat().st_size}, "NOT_FOUND"),
        ({"offset": 2**64 - 1}, "INVALID_ARGUMENT"),
        ({"length": 2**40}, "INVALID_ARGUMENT"),
        ({"id": "../../catalog"}, "INVALID_ARGUMENT"),
    ]:
        with pytest.raises(grpc.RpcError) as refusal:
            rpc.ReadObject(**{"world": items.world.id, "length": 1, **part, **wrong})
        assert (refusal.value.code().name, served.store in refusal.value.details()) == (code, False), wrong


@pytest.mark.parametrize("fate", ["killed", "revoked"])
def test_a_lost_client_leaves_nothing(served, items, tmp_path, fate):
    admin, head = served.connect("admin"), items.head.id
    token = admin.create_token("lost", "writer")
    command = [sys.executable, "-c", WAITING, served.url, items.world.name, tmp_path / "computing"]
    with subprocess.Popen(command, env={**os.environ, "ONTO_TOKEN": token.secret}, stderr=subprocess.PIPE) as client:
        try:
            wait_for(lambda: (tmp_path / "computing").exists() or client.poll() is not None, "the run")
            assert len(items.world.branches()) == 2
            client.kill() if fate == "killed" else admin.revoke_token(token.id)
            wait_for(lambda: len(items.world.branches()) == 1, "the run's branch to go")
        finally:
            (tmp_path / "go").touch()
        assert (b"token" in client.communicate()[1]) == (fate == "revoked")
    assert (items.head.id, items.runs()[0].status) == (head, "FAILED")


def test_a_scheduler_lets_the_server_stop_and_goes_on_when_it_is_back(served, items):
    events = []

    def on_event(event):
        events.append(event.event)
        if events.count("succeeded") == 2:
            raise InterruptedError

    with ThreadPoolExecutor() as threads:
        scheduling = threads.submit(items.schedule, [Noting(1)], watch=True, poll=0.05, on_event=on_event)
        wait_for(lambda: "succeeded" in events or scheduling.done(), "the first run")
        assert served.stop() == 0
        served.restart()
        items.sql("INSERT INTO Item (id) VALUES ('e')")
        assert isinstance(scheduling.exception(), InterruptedError)
    assert ("trouble" in events, items.get("Item", "e")["note"]) == (True, "e")
