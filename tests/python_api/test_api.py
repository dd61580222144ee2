"""What is particular to Python: data frames, exceptions, signals, processes and import time."""

import multiprocessing
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import ontoworld as ow
from shop import SCHEMA, column, put

COLUMNS = {"id": ["x", "y"], "visits": [5, None]}


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(dict, id="dict"),
        pytest.param(pa.record_batch, id="batch"),
        pytest.param(lambda columns: pa.table(columns).to_reader(1), id="reader"),
        pytest.param(pl.DataFrame, id="polars"),
        pytest.param(lambda columns: pl.DataFrame(columns).cast({"id": pl.Categorical}), id="polars categories"),
        pytest.param(pd.DataFrame, id="pandas"),
        pytest.param(lambda columns: pd.DataFrame(columns, index=[7, 3]), id="pandas with row numbers"),
        pytest.param(lambda columns: pd.DataFrame(columns).set_index("id"), id="pandas indexed by key"),
    ],
)
def test_tables_and_frames_load(shop, make):
    result = shop.load("Customer", make(COLUMNS))
    assert (result.rows, result.commit) == (2, shop.head)
    assert column(shop, "visits") == {"a": 1, "b": 1, "c": 1, "x": 5, "y": None}


@pytest.mark.parametrize(
    "source", [42, ["x"], pd.Series(["x"]), {"id": ["x", 1]}, pd.DataFrame({"id": ["x", 1]})], ids=type
)
def test_what_is_no_table_is_refused(shop, source):
    with pytest.raises((ow.InvalidError, ow.ValidationError), match="Arrow"):
        shop.load("Customer", source)


@pytest.mark.parametrize("make", [dict, pd.DataFrame])
def test_each_dict_in_a_column_keeps_its_own_keys(main, make):
    main.apply_schema({"entity": {"T": {"properties": {"id": "int", "weights": "map<float>", "extra": "json"}}}})
    columns = {"id": [0, 1, 2], "weights": [{"a": 1.0}, {"b": 2.0}, None], "extra": [{"a": 1}, [2.5, "b"], "text"]}
    main.load("T", make(columns))
    assert {name: [main.get("T", key)[name] for key in range(3)] for name in columns} == columns

    table = main.sql("SELECT * FROM T")
    for same in (table.to_pydict(), table.to_pandas(), pl.from_arrow(table.select(["id", "extra"]))):
        assert main.load("T", same).commit is None
    with pytest.raises(ow.ValidationError, match="row 2, column weights"):
        main.load("T", make({"id": [0, 1], "weights": [{}, {"a": "heavy"}]}))


def test_a_reader_that_fails_halfway_loads_nothing(shop):
    def batches():
        yield pa.record_batch({"id": ["x"]})
        raise RuntimeError("the source broke")

    with pytest.raises(ow.OntoError, match="the source broke"):
        shop.load("Customer", pa.RecordBatchReader.from_batches(pa.schema({"id": pa.string()}), batches()))
    assert shop.count("Customer") == 3


def test_a_reader_that_uses_its_own_transaction_gets_an_error_and_no_deadlock(shop):
    tx = shop.transaction("Tangled")
    batches = (pa.record_batch({"id": [tx.get("Customer", "a")["name"]]}) for _ in range(1))
    with pytest.raises(ow.OntoError, match="source that it is loading"):
        tx.load("Customer", pa.RecordBatchReader.from_batches(pa.schema({"id": pa.string()}), batches))


def test_files_take_options_and_a_mistyped_one_is_refused(shop, tmp_path):
    path = tmp_path / "customers.csv"
    path.write_text("id;visits\nx;NA\ny;many\n")
    with pytest.raises(ow.InvalidError, match="nul"):
        shop.load("Customer", path, nul="NA")
    with pytest.raises(ow.InvalidError, match="replace"):
        shop.load("Customer", path, mode="overwrite")
    result = shop.load("Customer", path, null="NA", delimiter=";", rejects=tmp_path / "bad.csv", dry_run=True)
    assert (result.rows, result.rejected, result.commit, result.diff.added) == (1, 1, None, 1)
    assert shop.export("Customer", tmp_path / "out.parquet") == 3
    assert shop.load("Customer", tmp_path / "out.parquet", mode="replace").commit is None


def test_a_schema_is_inferred_from_files(main, tmp_path):
    path = tmp_path / "items.csv"
    path.write_text("id,stock\n007,1\n07,1\n")
    main.apply_schema(ow.infer_schema(path))
    assert main.load_inferred(path).commit.schema_changes == []
    assert main.get("items", "007") == {"id": "007", "stock": 1}


def test_parameters_are_values_and_a_write_gives_its_count(shop):
    text = "'; DELETE FROM Customer; --"
    assert shop.sql("UPDATE Customer SET name = $query WHERE id <> $self", query=text, self="a").to_pylist() == [
        {"count": 2}
    ]
    assert column(shop, "name") == {"a": "Ann", "b": text, "c": text}
    assert shop.sql("SELECT $price AS price", price=Decimal("1.10")).to_pylist() == [{"price": Decimal("1.10")}]


def test_a_metric_is_a_value_or_a_table(shop):
    metrics = {"visits": {"sql": "SELECT sum(visits) FROM Customer"}, "names": {"sql": "SELECT name FROM Customer"}}
    shop.apply_schema({**SCHEMA, "metric": metrics})
    assert shop.metric("visits") == 3
    assert shop.metrics()["names"].num_rows == 3


def test_exceptions_share_a_root_keep_their_code_and_survive_pickling(world):
    classes = [getattr(ow, name) for name in ow.__all__ if name.endswith("Error")]
    assert all(issubclass(error, ow.OntoError) for error in classes)
    assert len({error.code for error in classes}) == len(classes) - 1  # ArgumentError is an InvalidError
    with pytest.raises(ow.NotFoundError) as raised:
        world.branch("mian")
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (type(copy), copy.code, copy.hint) == (ow.NotFoundError, "not_found", "did you mean 'main'?")
    assert str(copy) == "no branch named 'mian'\nhint: did you mean 'main'?"


def test_objects_say_what_they_are(world, shop):
    commit = put(shop, "a", visits=2)
    assert world.branches() == [shop]
    assert repr(shop) == "<Branch 'main' of 'test'>"
    assert repr(commit).startswith(f"<Commit {commit.id[:10]} 'Edit a' by ")
    assert repr(world.diff("main~1", shop)) == "<Diff 0 added, 1 modified, 0 deleted>"


def add_and_count(branch, key):
    put(branch, key)
    return branch.sql("SELECT count(*) FROM Customer WHERE id = $key", key=key)[0][0].as_py()


def test_a_forked_child_can_use_its_parents_handles(world, shop):
    assert add_and_count(shop, "before") == 1
    snapshot = world.at("main")
    children = [multiprocessing.get_context("fork").Process(target=add_and_count, args=(shop, key)) for key in "xyz"]
    for child in children:
        child.start()
    assert add_and_count(shop, "meanwhile") == 1
    for child in children:
        child.join(60)
        child.kill()
    assert [child.exitcode for child in children] == [0, 0, 0]
    assert (shop.count("Customer"), snapshot.count("Customer")) == (8, 4)
    world.verify()


def test_a_branch_can_be_sent_to_another_process(shop):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(put, shop, "x").result() == shop.head


def test_ctrl_c_stops_a_long_write_and_other_threads_run_meanwhile(shop):
    before = shop.head
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        shop.sql("UPDATE Customer SET visits = (SELECT max(value % 7) FROM generate_series(1, 10000000000000))")
    timer.join()
    assert shop.head == before
    assert shop.sql("SELECT 1").num_rows == 1


@pytest.mark.parametrize(
    "code",
    [
        "import ontoworld as ow; ow.connect(STORE).world('test').branch('main').get('Customer', 'a')",
        "from ontoworld._cli import main; sys.argv += ['--store', STORE, 'get', 'Customer', 'a']; assert not main()",
    ],
    ids=["library", "command"],
)
def test_reading_one_entity_imports_nothing_heavy(store_location, shop, code):
    program = f"import sys; STORE = {store_location!r}; {code}; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pyarrow", "numpy", "cloudpickle", "asyncio", "multiprocessing"} & set(modules)


@pytest.mark.parametrize("bad", [-1, 1.5, float("nan"), "3", True])
def test_a_bad_number_is_refused_naming_its_argument(store, store_location, world, shop, bad):
    calls = [
        ("limit", lambda: shop.log(limit=bad)),
        ("limit", lambda: shop.history("Customer", "a", limit=bad)),
        ("limit", lambda: store.set_world_limit(bad)),
        ("entities", lambda: world.set_quota(entities=bad)),
        ("memory_bytes", lambda: ow.connect(store_location, memory_bytes=bad)),
        ("keep", lambda: world.gc(keep=bad)),
    ]
    for name, call in calls:
        with pytest.raises(ow.InvalidError, match=name):
            call()


def test_a_limit_may_be_huge_or_a_whole_float(world, shop):
    assert shop.log(limit=10**30) == shop.log()
    assert world.set_quota(entities=1e8).max_entities == 10**8
