"""With a million rows in a type, the cost of a small change follows the change."""

import numpy as np
import pyarrow as pa
import pytest

import ontoworld as ow

ROWS = 1_000_000


def folder_bytes(path):
    return sum(file.stat().st_size for file in path.rglob("*") if file.is_file())


@pytest.fixture(scope="module")
def million(tmp_path_factory):
    """The store's folder, and the bytes of data in it."""
    path = tmp_path_factory.mktemp("million")
    world = ow.connect(path).create_world("big")
    main = world.branch("main")
    main.apply_schema({"entity": {"Reading": {"properties": {"id": "int", "value": "float", "site": "int"}}}})
    rng = np.random.default_rng(0)
    main.load("Reading", pa.table({"id": np.arange(ROWS), "value": rng.random(ROWS), "site": np.arange(ROWS) % 100}))
    assert main.count("Reading") == ROWS
    return path, world.quota().current_storage_bytes


def edit(branch, key, value):
    with branch.transaction("One row") as tx:
        tx.update("Reading", key, {"value": value})


def from_cold(path, work):
    """Does `work` through a new connection, and returns its result and the bytes that it read."""
    store = ow.connect(path)
    return work(store.world("big")), store.io_stats().bytes_read


def test_a_one_row_commit_adds_under_16_kb(million):
    path, _ = million

    def settled_bytes():
        # Closing the last connection moves the write-ahead log into the catalog, where its bytes count once.
        ow._native.before_fork()
        return folder_bytes(path)

    main = ow.connect(path).world("big").branch("main")
    for key in (123_456, 654_321, 999_999):
        before = settled_bytes()
        edit(main, key, -1.0)
        assert settled_bytes() - before < 16_000
        assert main.get("Reading", key)["value"] == -1.0


def test_a_diff_reads_a_small_fraction(million):
    path, data_bytes = million
    edit(ow.connect(path).world("big").branch("main"), 500_000, -2.0)
    cells, read = from_cold(path, lambda world: world.diff("main~1", "main").to_arrow().to_pylist())
    assert [(cell["key"], cell["new"]) for cell in cells] == [("500000", "-2.0")]
    assert 0 < read < data_bytes / 50


def test_a_merge_reads_a_small_fraction(million):
    path, data_bytes = million
    world = ow.connect(path).world("big")
    edit(world.create_branch("dev"), 10, -3.0)
    edit(world.branch("main"), 900_000, -4.0)
    result, read = from_cold(path, lambda world: world.merge("dev"))
    assert result.merged
    assert [world.at("main").get("Reading", key)["value"] for key in (10, 900_000)] == [-3.0, -4.0]
    assert 0 < read < data_bytes / 50


def test_an_entitys_history_reads_a_small_fraction(million):
    path, data_bytes = million
    edit(ow.connect(path).world("big").branch("main"), 777, -5.0)
    history, read = from_cold(path, lambda world: world.branch("main").history("Reading", 777))
    assert [entry.change for entry in history] == ["modified", "added"]
    assert 0 < read < data_bytes / 50


def test_a_scan_is_counted_as_reading_most_of_the_data(million):
    path, data_bytes = million
    _, read = from_cold(path, lambda world: world.at("main").to_arrow("Reading"))
    assert read > data_bytes / 2
