"""Values, tables, transactions and malformed input."""

import random
from datetime import UTC, date, datetime
from decimal import Decimal

import grpc
import pyarrow as pa
import pytest

from grpc_api.generated import Transaction, fails, fields, rows, upsert, value
from serving import wait_for

ARROW = "TABLE_FORMAT_ARROW"
MOMENT = datetime(1969, 12, 31, 23, 59, 59, 250001, tzinfo=UTC)
# For each type: a value as a message, and as PyArrow reads it.
SAMPLES = {
    "int": ({"int_value": -(2**63)}, -(2**63)),
    "string": ({"string_value": "ünï\0"}, "ünï\0"),
    "float": ({"float_value": float("inf")}, float("inf")),
    "decimal(38,2)": ({"decimal_value": "-" + "9" * 36 + ".50"}, Decimal("-" + "9" * 36 + ".50")),
    "bool": ({"bool_value": False}, False),
    "date": ({"date_value": -1}, date(1969, 12, 31)),
    "timestamp": ({"timestamp_value": MOMENT}, MOMENT),
    "bytes": ({"bytes_value": b"\xff\0"}, b"\xff\0"),
    "json": ({"json_value": '{"a":[1]}'}, '{"a":[1]}'),
    "list<json>": ({"list_value": {"values": [{"json_value": "1"}, {}]}}, ["1", None]),
    "map<int>": ({"map_value": {"fields": fields(k=1)}}, [("k", 1)]),
}


def ipc(table, **options):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def read(pieces):
    return pa.concat_tables(pa.ipc.open_stream(piece.arrow_ipc).read_all() for piece in pieces)


def loading(table, type_name="Customer", **chunk):
    return {"load": {"type_name": type_name, "chunks": [{"rows": table, **chunk}]}}


def test_every_type_travels_as_values_and_as_arrow(api):
    names = ["id", *(f"p{number}" for number in range(1, len(SAMPLES)))]
    properties = "".join(f'{name} = "{kind}"\n' for name, kind in zip(names, SAMPLES, strict=True))
    schema = "".join(f"[entity.{name}.properties]\n{properties}" for name in ("Sent", "Values", "Arrow"))
    api.ApplySchema(change={"toml": schema, "allow_drop": True})
    given = [{"name": name, "value": sent} for name, (sent, _) in zip(names, SAMPLES.values(), strict=True)]
    api.Write(mutations=[{"insert": {"type_name": "Sent", "values": given}}])

    (as_values,), (as_arrow,) = api.Scan(type_name="Sent"), api.Scan(type_name="Sent", format=ARROW)
    assert [column.type for column in as_values.columns] == list(SAMPLES)
    assert as_values.rows[0] == type(as_values.rows[0])(values=[sent for sent, _ in SAMPLES.values()])
    assert list(read([as_arrow]).to_pylist()[0].values()) == [native for _, native in SAMPLES.values()]
    api.Write(mutations=[loading(as_values, "Values"), loading(as_arrow, "Arrow")])
    assert list(api.Scan(type_name="Values")) == list(api.Scan(type_name="Arrow")) == [as_values]


def test_an_empty_result_has_its_columns(api):
    assert read(api.Scan(type_name="Customer", format=ARROW)).column_names == ["id", "name", "score"]
    assert [len(piece.columns) for piece in api.Scan(type_name="Customer")] == [3]


def test_a_large_load_and_result_travel_in_pieces(api):
    # The channel has gRPC's default limit of 4 MB a message. A few rows are far larger than the rest.
    names = [f"{number:04}" * (250_000 if 700 <= number < 706 else 500) for number in range(3000)]
    table = pa.table({"id": [name[:4] for name in names], "name": names})
    with Transaction(api) as transaction:
        for start in range(0, 3000, 1000):
            transaction.tell(load_chunk={"rows": {"arrow_ipc": ipc(table.slice(start, 1000))}})
        assert transaction.ask(finish_load={"type_name": "Customer"}).mutated.rows == 3000
        assert transaction.ask(commit={}).committed.commit.changes[0].added == 3000
    assert [row[1] for row in api.customers()] == names
    for column in ("name", "arrow_cast(name, 'Utf8View') AS name"):
        query = {"sql": f"SELECT {column} FROM Customer ORDER BY id"}
        pieces = list(api.Query(statement=query, format=ARROW))
        assert read(pieces)["name"].to_pylist() == names
        assert len(pieces) < 20


def test_a_write_is_all_or_nothing(api):
    with fails("ALREADY_EXISTS", "mutation 2"):
        api.Write(mutations=[upsert("a"), {"insert": upsert("a")["upsert"]}])
    assert api.customers() == []


def test_a_transaction_reads_its_writes_and_outlives_a_failed_step(api):
    with Transaction(api) as transaction:
        transaction.ask(mutate=upsert("a", score=1))
        failure = transaction.ask(mutate=upsert("b", scoer=1)).failure
        assert (failure.kind, failure.hint) == ("NOT_FOUND", "did you mean 'score'?")
        transaction.tell(load_chunk={"rows": {"arrow_ipc": ipc(pa.table({"id": ["forgotten"]}))}})
        transaction.tell(cancel_load={})
        assert transaction.ask(finish_load={"type_name": "Customer"}).mutated.rows == 0
        pin = transaction.ask(pin={}).pinned.pin
        assert transaction.ask(sql={"statement": {"sql": "UPDATE Customer SET score = 2"}}).mutated.rows == 1
        assert rows([transaction.ask(sql={"statement": {"sql": "SELECT score FROM Customer"}}).rows]) == [(2,)]
        assert next(transaction.answers).HasField("done")
        assert transaction.ask(get={"type_name": "Customer", "key": [value("a")]}).found.HasField("entity")
        assert (api.customers(pin=pin), api.customers()) == ([("a", None, 1)], [])
        assert transaction.ask(commit={"message": "Done"}).committed.commit.message == "Done"
        assert list(transaction.answers) == []
    assert api.customers() == [("a", None, 2)]


def test_a_preview_lands_nothing(api):
    with Transaction(api) as transaction:
        transaction.ask(mutate=upsert("a", score=1))
        previewed = transaction.ask(preview={}).previewed
        assert previewed.summary.added == 1
        assert ("Customer", "a", "added", "score", None, "1") in rows(api.GetDiffCells(pin=previewed.pin))
        with fails("INVALID_ARGUMENT", "preview"):
            transaction.ask(commit={})
    assert api.customers() == []


def test_a_dropped_transaction_lands_nothing_and_frees_its_place(own_server):
    _, api = own_server("--max-streams", 1)

    def can_begin():
        try:
            with Transaction(api):
                return True
        except grpc.RpcError:
            return False

    with Transaction(api) as transaction:
        transaction.ask(mutate=upsert("a"))
        with fails("UNAVAILABLE", "streams"):
            next(api.WatchBranch())
    wait_for(can_begin, "the place to be freed")
    assert api.customers() == []


def test_limits_on_idleness_and_size(own_server):
    _, api = own_server("--idle-time", "2s", "--max-request", "1MiB")
    with fails("OUT_OF_RANGE", "1048576"):
        api.put("a", name="x" * 2**20)
    with Transaction(api) as transaction:
        transaction.tell(mutate=upsert("a"))
        with fails("DEADLINE_EXCEEDED", "idle"):
            list(transaction.answers)
    assert api.customers() == []


def test_a_held_state_survives_clean_up_until_it_is_let_go(api):
    api.CreateBranch(name="side", source="main")
    commit = api.put("a", branch="side").commit.id
    hold = api.HoldStates(refs=["side"])
    assert next(hold).commit.id == commit
    api.DeleteBranch(name="side")
    assert api.CollectGarbage().commits_removed == 0
    assert api.customers(at=commit) == [("a", None, None)]
    hold.cancel()
    wait_for(lambda: api.CollectGarbage().commits_removed, "the state to be let go")


def test_many_conflicts_are_cut_to_fit_in_a_message(api):
    api.CreateBranch(name="side", source="main")
    for branch in ("main", "side"):
        api.Write(branch=branch, mutations=[upsert(str(number), name=branch * 50_000) for number in range(15)])
    merge = {"source": "side", "target": "main"}
    outcome = api.MergeBranch(**merge)
    assert (outcome.conflict_count, len(outcome.conflicts)) == (15, 7)
    assert len(api.MergeBranch(**merge, options={"max_conflicts": 2}).conflicts) == 2


def one_value(sent):
    return {"upsert": {"type_name": "Customer", "values": [{"name": "id", "value": sent}]}}


GOOD = ipc(pa.table({"id": ["a", "b"], "score": [1, 2]}))
ID = {"name": "id", "type": "string"}
MALFORMED = {
    "`change`": {},
    "not a decimal": one_value({"decimal_value": "1.-5"}),
    "out of range": one_value({"timestamp_value": {"seconds": 2**62}}),
    "not a value of WriteMode": {"load": {"type_name": "Customer", "mode": 9}},
    "cut short": loading({"arrow_ipc": GOOD[:-20]}),
    "compressed": loading({"arrow_ipc": ipc(pa.table({"id": ["a"]}), compression="lz4")}),
    "claim to hold": loading({"arrow_ipc": ipc(pa.table({"id": pa.nulls(2**24)}))}),
    "repeated values": loading(
        {"arrow_ipc": ipc(pa.table({"id": pa.DictionaryArray.from_arrays([0] * 20_000, ["x" * 60_000])}))}
    ),
    "line numbers": loading({"arrow_ipc": GOOD}, lines=[1]),
    "both": loading({"arrow_ipc": GOOD, "columns": [ID]}),
    "0 values for 1 columns": loading({"columns": [ID], "rows": [{}]}),
    "different columns": {
        "load": {"type_name": "Customer", "chunks": [{"rows": {"arrow_ipc": GOOD}}, {"rows": {"columns": [ID]}}]}
    },
    "not a mutation": {"sql": {"sql": "SELECT 1"}},
}


@pytest.mark.parametrize("saying", MALFORMED)
def test_a_malformed_mutation_is_an_invalid_argument(api, saying):
    with fails("INVALID_ARGUMENT", saying):
        api.Write(mutations=[MALFORMED[saying]])


def test_bytes_that_are_no_message_are_an_invalid_argument(api):
    with fails("INVALID_ARGUMENT", "malformed"):
        api.channel.unary_unary("/ontoworld.v1.DataService/Write")(b"\x0a\x7f", metadata=api.metadata)


@pytest.mark.parametrize("call", ["ontoworld.v1.DataService/Write", "arrow.flight.protocol.FlightService/DoGet"])
def test_a_strangers_large_request_is_not_read_to_its_end(api, call):
    # Were it read, it would be found malformed.
    with fails("UNAUTHENTICATED"):
        api.channel.unary_unary(f"/{call}")(b"\xff" * 2**21, metadata=api.using("x").metadata)


def test_a_request_that_would_swell_is_refused(api):
    empty_mutations = b"\x1a\x00" * 4_000_001
    with fails("INVALID_ARGUMENT", "4000000 messages"):
        api.channel.unary_unary("/ontoworld.v1.DataService/Write")(empty_mutations, metadata=api.metadata)
    with fails("INVALID_ARGUMENT", "at most 1000"):
        api.CompareCounterfactualBranches(names=["plan"] * 1001)


def test_unfinished_loads_share_a_limit(own_server):
    _, api = own_server("--max-loading", "1MiB")
    chunk = {"rows": {"arrow_ipc": ipc(pa.table({"id": ["a"], "name": ["x" * 600_000]}))}}

    def load(transaction):
        transaction.tell(load_chunk=chunk)
        return transaction.ask(finish_load={"type_name": "Customer"})

    with Transaction(api) as one, Transaction(api) as other:
        one.tell(load_chunk=chunk)
        one.ask(mutate=upsert("b"))
        refusal = load(other).failure
        assert (refusal.kind, "--max-loading" in refusal.hint) == ("QUOTA", True)
        assert one.ask(finish_load={"type_name": "Customer"}).mutated.rows == 1
        assert load(other).mutated.rows == 1


def test_a_world_named_after_an_id_does_not_divert_it(api):
    world_id = api.GetWorld().id
    api.CreateWorld(name=world_id)
    assert api.GetWorld(world=world_id).id == world_id


def test_damaged_arrow_streams_never_fail_the_server(api, scale):
    chance, codes = random.Random(7), set()
    for _ in range(150 * scale):
        damaged = bytearray(GOOD)
        for _ in range(chance.randint(1, 3)):
            damaged[chance.randrange(len(damaged))] = chance.choice([0, 1, 0x7F, 0xFF, chance.randrange(256)])
        try:
            api.Write(mutations=[loading({"arrow_ipc": bytes(damaged)})])
        except grpc.RpcError as refusal:
            codes.add(refusal.code().name)
    assert {"INVALID_ARGUMENT"} <= codes <= {"INVALID_ARGUMENT", "FAILED_PRECONDITION", "NOT_FOUND"}


def test_a_status_has_its_kind_and_hint_and_fits_in_the_headers(api):
    with pytest.raises(grpc.RpcError) as caught:
        api.CountEntities(type_name="Custmer")
    details = dict(caught.value.trailing_metadata())["grpc-status-details-bin"]
    assert all(part in details for part in (b"google.rpc.ErrorInfo", b"NOT_FOUND", b"did you mean 'Customer'?"))
    with fails("NOT_FOUND", "no type named"):
        api.CountEntities(type_name="é" * 100_000)
