"""`onto export --format iceberg` writes a table that needs no store."""

import polars as pl
import pytest
from pyiceberg.table import StaticTable

import ontoworld as ow
from iceberg.readers import duckdb
from iceberg.samples import edit, fill, own_rows, rows, schema

READERS = {
    "pyiceberg": lambda folder: StaticTable.from_metadata(str(folder)).scan().to_arrow(),
    "polars": lambda folder: pl.scan_iceberg(str(folder), reader_override="native").collect().to_arrow(),
    "duckdb": lambda folder: duckdb(f"SELECT * FROM iceberg_scan('{folder}')"),
}


@pytest.mark.parametrize("reader", READERS)
def test_the_table_outlives_its_world(store, world, main, onto, tmp_path, reader):
    expected = own_rows(edit(fill(main)))
    main.sql("DELETE FROM Thing WHERE id > 5")
    done = onto("export", "Thing", "my things", "--format", "iceberg", "--at", "main~1", "--json")
    assert done.json() == {"rows": 59, "file": "my things"}
    store.delete_world(world.name)
    assert rows(READERS[reader](tmp_path / "my things")) == expected


def test_through_a_server_into_an_empty_folder(folder_lake, new_world, tmp_path):
    world = new_world(folder_lake)
    main = edit(fill(world.branch("main")))
    remote = folder_lake.server.connect("reader").world(world.name)
    assert remote.branch("main").export("Thing", tmp_path, format="iceberg") == 59
    table = StaticTable.from_metadata(str(tmp_path))
    assert rows(table.scan().to_arrow()) == own_rows(main)
    assert table.schema() == folder_lake.table(world, "main").schema()
    assert table.properties == {"onto.type": "Thing", "onto.commit": main.head.id}


def test_a_type_with_no_rows(main, tmp_path):
    main.apply_schema(schema())
    assert main.export("Thing", tmp_path / "none", format="iceberg") == 0
    assert READERS["pyiceberg"](tmp_path / "none").shape == (0, 16)


def test_nothing_is_overwritten(main, onto, tmp_path):
    fill(main, rows=2)
    place = tmp_path / "place"
    place.mkdir()
    (place / "notes").write_text("mine")
    for taken in (place, place / "notes"):
        with pytest.raises(ow.AlreadyExistsError, match="not an empty folder"):
            main.export("Thing", taken, format="iceberg")
    assert [(path.name, path.read_text()) for path in place.iterdir()] == [("notes", "mine")]
    assert "folder" in onto("export", "Thing", "-", "--format", "iceberg", status=1).stderr
    assert "pipeline" in onto("import", "Thing", place, "--format", "iceberg", status=1).stderr


def test_a_failed_export_leaves_nothing(store_path, tmp_path):
    fill(ow.connect(store_path).create_world("damaged").branch("main"))
    next(store_path.rglob("*.parquet")).unlink()
    (tmp_path / "out").mkdir()
    with pytest.raises(ow.CorruptError):
        ow.connect(store_path).world("damaged").branch("main").export("Thing", tmp_path / "out/t", format="iceberg")
    assert not list((tmp_path / "out").iterdir())
