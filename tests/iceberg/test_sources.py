"""Iceberg tables as the sources of pipelines."""

import json
import os
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat, ManifestContent, ManifestWriterV2
from pyiceberg.typedef import Record
from pyiceberg.types import ListType, LongType, StringType

from iceberg.readers import Lake
from iceberg.rest_front import CLIENT, SECRET, TOKEN, rest_front
from iceberg.samples import edit, fill, own_rows, rows, schema
from servers import free_port

PEOPLE = pa.table({"id": [1, 2, 3, 4], "name": ["Ann", "Bob", "Cy", None], "town": ["Oslo", "Rome", "Oslo", "Riga"]})


def sql_catalog(folder, warehouse, **settings):
    catalog = SqlCatalog("lake", uri=f"sqlite:///{folder}/lake.sqlite", warehouse=warehouse, **settings)
    catalog.create_namespace("crm")
    return catalog


def define(main, **properties):
    main.apply_schema({"entity": {"Thing": {"properties": {"id": "int", **properties}}}}, allow_drop=True)


@pytest.fixture
def catalog(tmp_path):
    return sql_catalog(tmp_path, f"file://{tmp_path}/lake")


@pytest.fixture
def people(catalog):
    table = catalog.create_table("crm.people", PEOPLE.schema)
    table.append(PEOPLE)
    return table


@pytest.fixture
def run(onto, tmp_path, catalog):
    """Runs a pipeline into `Thing` with these settings, by default from `crm.people`, and gives all that it said."""
    with rest_front(catalog) as url:

        def run(status=0, env=None, more="", **settings):
            usual = {} if "path" in settings else {"catalog": url, "table": "crm.people", "token_env": "LAKE_TOKEN"}
            lines = [f"{name} = {json.dumps(value)}" for name, value in {**usual, **settings}.items() if value]
            head = '[pipeline.p]\ntype = "Thing"\nmode = "replace"\nmax_change_ratio = 1.0\n[pipeline.p.iceberg]'
            (tmp_path / "pipelines.toml").write_text("\n".join([head, *lines, more]))
            done = onto("run", "pipelines.toml", status=status, env={"LAKE_TOKEN": TOKEN, **(env or {})})
            return done.stdout + done.stderr

        yield run


def test_a_table_is_followed_through_overwrites_deletes_and_a_rename(main, people, run):
    define(main, name="string", town="string")
    run()
    assert own_rows(main) == rows(PEOPLE)
    head = main.head
    run()
    assert main.head == head

    people.overwrite(pa.table({"id": [2], "name": ["Bo"], "town": ["Pisa"]}), "id = 2")
    people.delete("id = 3")
    people.update_schema().rename_column("town", "city").commit()
    define(main, name="string", city="string")
    run()
    assert own_rows(main) == rows(people.scan().to_arrow())
    assert [(row["id"], row["city"]) for row in own_rows(main)] == [(1, "Oslo"), (2, "Pisa"), (4, "Riga")]


def test_columns_go_by_id_when_they_are_swapped_moved_dropped_added_and_widened(main, catalog, run):
    data = PEOPLE.append_column("age", pa.array([30, 40, None, 60], pa.int32()))
    table = catalog.create_table("crm.people", data.schema)
    table.append(data)
    table.update_schema().rename_column("town", "city").commit()
    table.update_schema().move_before("city", "name").commit()
    define(main, name="string", city="string", age="int")
    run()
    assert main.get("Thing", 1) == {"id": 1, "name": "Ann", "city": "Oslo", "age": 30}

    table.update_schema().delete_column("name").update_column("age", LongType()).commit()
    table.update_schema().add_column("name", StringType()).add_column("tags", ListType(1, StringType(), False)).commit()
    define(main, name="string", city="string", age="int", tags="list<string>")
    run()
    assert main.get("Thing", 1) == {"id": 1, "name": None, "city": "Oslo", "age": 30, "tags": None}


def test_a_snapshot_a_tag_or_a_branch_is_chosen(main, people, run):
    first = people.current_snapshot().snapshot_id
    people.manage_snapshots().create_tag(first, "q1").create_branch(first, "audit").commit()
    people.delete("id > 1")
    people.update_schema().rename_column("town", "city").commit()
    for snapshot, column in ((first, "town"), ("q1", "town"), ("audit", "city")):
        define(main)
        define(main, name="string", **{column: "string"})
        run(snapshot=snapshot)
        assert [row[column] for row in own_rows(main)] == PEOPLE["town"].to_pylist()
    assert "no snapshot 7" in run(snapshot=7, status=1)
    assert "audit" in run(snapshot="nope", status=1)


def test_types_partitions_and_expressions(main, catalog, run):
    known = uuid.UUID(int=7)
    data = pa.table(
        {
            "id": pa.array([1, 2], pa.int32()),
            "region": ["north", "south"],
            "price": pa.array([Decimal("1.25"), None], pa.decimal128(9, 2)),
            "day": [date(2026, 3, 1), None],
            "seen": [datetime(2026, 3, 1, 12), None],
            "token": pa.array([known.bytes, None], pa.uuid()),
            "address": [{"street": "High", "number": 3}, None],
            "scores": pa.array([[("a", 0.5)], None], pa.map_(pa.string(), pa.float32())),
        }
    )
    table = catalog.create_table("crm.people", data.schema)
    table.update_spec().add_identity("region").commit()
    table.append(data)
    kinds = {"region": "string", "price": "decimal(9,2)", "day": "date", "seen": "timestamp", "token": "string"}
    define(main, **kinds, address="json", scores="map<float>")
    run()
    assert main.get("Thing", 1) == {
        "id": 1,
        "region": "north",
        "price": Decimal("1.25"),
        "day": date(2026, 3, 1),
        "seen": datetime(2026, 3, 1, 12, tzinfo=UTC),
        "token": str(known),
        "address": {"number": 3, "street": "High"},
        "scores": {"a": 0.5},
    }
    run(more='[pipeline.p.properties]\nregion = { sql = "upper(region) || id" }')
    assert [row["region"] for row in own_rows(main)] == ["NORTH1", "SOUTH2"]


def test_files_added_without_field_ids(main, catalog, run, tmp_path):
    pq.write_table(PEOPLE.select(["town", "id", "name"]), tmp_path / "plain.parquet")
    catalog.create_table("crm.people", PEOPLE.schema).add_files([f"file://{tmp_path}/plain.parquet"])
    define(main, name="string", town="string")
    run()
    assert own_rows(main) == rows(PEOPLE)


def test_a_struct_whose_fields_moved_is_refused_not_misread(main, catalog, run):
    data = pa.table({"id": [1], "name": [{"first": "Ann", "last": "Lee"}]})
    table = catalog.create_table("crm.people", data.schema)
    table.append(data)
    table.update_schema().move_first(("name", "last")).commit()
    define(main, name="json")
    assert "column name" in run(status=1) and main.count("Thing") == 0
    run(columns=["id"])
    assert own_rows(main) == [{"id": 1, "name": None}]


def add_deletes(table, path, columns, ids, **entry):
    """Commits a delete file that has these columns, with these field ids."""
    data = pa.table(columns)
    fields = [field.with_metadata({"PARQUET:field_id": str(id)}) for field, id in zip(data.schema, ids, strict=True)]
    pq.write_table(data.cast(pa.schema(fields)), path)
    where = {"file_path": str(path), "file_format": FileFormat.PARQUET, "file_size_in_bytes": path.stat().st_size}
    deletes = DataFile.from_args(record_count=len(data), **where, **entry)
    deletes.spec_id = table.spec().spec_id
    # PyIceberg writes only data manifests, which differ from delete manifests in these two marks.
    marks = ManifestWriterV2._meta.fget
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ManifestWriterV2, "content", lambda _: ManifestContent.DELETES)
        patch.setattr(ManifestWriterV2, "_meta", property(lambda self: {**marks(self), "content": "deletes"}))
        with table.transaction() as tx, tx.update_snapshot().fast_append() as append:
            append.append_data_file(deletes)


def test_equality_deletes_are_refused(main, people, run, tmp_path):
    entry = {"content": DataFileContent.EQUALITY_DELETES, "partition": Record(), "equality_ids": [1]}
    add_deletes(people, tmp_path / "deletes.parquet", {"id": [2]}, [1], **entry)
    define(main, name="string", town="string")
    assert "equality deletes" in run(status=1) and main.count("Thing") == 0


@pytest.mark.parametrize("widened", [False, True])
def test_deletes_in_a_partition_never_go_unnoticed(main, catalog, run, tmp_path, widened):
    data = pa.table({"id": [1, 2], "year": pa.array([2026, 2026], pa.int32())})
    table = catalog.create_table("crm.people", data.schema)
    table.update_spec().add_identity("year").commit()
    table.append(data)
    [task] = table.scan().plan_files()
    define(main, year="int")
    if widened:
        table.update_schema().update_column("year", LongType()).commit()
        run()
    columns = {"file_path": [task.file.file_path], "pos": [0]}
    entry = {"content": DataFileContent.POSITION_DELETES, "partition": Record(2026)}
    add_deletes(table, tmp_path / "deletes.parquet", columns, [2147483546, 2147483545], **entry)
    assert table.scan().to_arrow()["id"].to_pylist() == [2]
    said = run(status=int(widened))
    assert "partition field year" in said if widened else own_rows(main) == [{"id": 2, "year": 2026}]


def test_a_columns_default_fills_older_files_or_is_refused(main, people, run, tmp_path):
    metadata = json.loads(people.metadata.model_dump_json()) | {"last-column-id": 6}
    tags = {"type": "list", "element-id": 6, "element": "string", "element-required": False}
    metadata["schemas"][0]["fields"] += [
        {"id": 4, "name": "tier", "type": "string", "required": False, "initial-default": "basic"},
        {"id": 5, "name": "tags", "type": tags, "required": False, "initial-default": ["new"]},
    ]
    (tmp_path / "metadata.json").write_text(json.dumps(metadata | {"format-version": 3, "next-row-id": 0}))
    define(main, name="string", town="string", tier="string", tags="list<string>")
    assert "column tags" in run(path="metadata.json", status=1)
    run(path="metadata.json", columns=["id", "tier"])
    assert [row["tier"] for row in own_rows(main)] == ["basic"] * 4


def test_a_missing_file_fails_the_run_and_deletes_nothing(main, people, run):
    define(main, name="string", town="string")
    run()
    people.append(pa.table({"id": [5], "name": ["Di"], "town": ["Bern"]}))
    lost = next(iter(people.scan().plan_files())).file.file_path.removeprefix("file://")
    os.remove(lost)
    assert os.path.basename(lost) in run(status=1)
    assert own_rows(main) == rows(PEOPLE)


def test_signing_in_and_keeping_secrets(main, people, run):
    define(main, name="string", town="string")
    oauth = {"token_env": None, "credential_env": "LAKE_CLIENT"}
    for said in (run(1, {"LAKE_TOKEN": "hunter2"}), run(1, {"LAKE_CLIENT": f"{CLIENT}:hunter2"}, **oauth)):
        assert "401" in said and "hunter2" not in said
    assert "LAKE_CLIENT is not set" in run(1, **oauth)
    for wrong in ({"catalog": "http://me:hunter2@127.0.0.1:1"}, {"token": "hunter2"}, {"token_env": "hunter2"}):
        assert "hunter2" not in run(1, **wrong)
    run(env={"LAKE_CLIENT": f"{CLIENT}:{SECRET}"}, **oauth)
    assert main.count("Thing") == 4


def test_wrong_settings_say_what_is_wrong(main, people, run):
    define(main, name="string", town="string")
    assert "no such table" in run(1, table="crm.nope")
    assert "namespace" in run(1, table="people")
    assert "did you mean 'town'" in run(1, columns=["id", "towns"])
    assert "either catalog and table" in run(1, path="here", table="crm.people")
    assert "version-hint" in run(1, path="lake/crm/people")
    assert "refused" in run(1, catalog=f"http://127.0.0.1:{free_port()}")


@pytest.mark.parametrize("keys", ["lent", "own", "none"])
def test_files_in_s3(main, run, s3_env, tmp_path_factory, monkeypatch, keys):
    access = Lake(None, None, s3_env).file_access()
    catalog = sql_catalog(tmp_path_factory.mktemp("s3"), f"s3://{s3_env.bucket}/lake-{uuid.uuid4().hex}", **access)
    catalog.create_table("crm.people", PEOPLE.schema).append(PEOPLE)
    define(main, name="string", town="string")
    if keys != "own":
        monkeypatch.delenv("AWS_ACCESS_KEY_ID")
        monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    with rest_front(catalog, access if keys == "lent" else {}) as url:
        said = run(int(keys == "none"), catalog=url)
    assert "AWS_ACCESS_KEY_ID" in said if keys == "none" else own_rows(main) == rows(PEOPLE)


def test_from_ontoworlds_own_catalog_with_position_deletes(lake, new_world, main, run):
    source = new_world(lake)
    fill(source.branch("main"))
    branch = edit(source.create_branch("team/v1.2"))
    main.apply_schema(schema())
    place = {"catalog": f"{lake.server.http}/iceberg", "warehouse": source.name, "table": [branch.name, "Thing"]}
    run(env={"LAKE_TOKEN": lake.server.token("reader")}, **place)
    assert own_rows(main) == own_rows(branch) and main.count("Thing") == 59


def test_from_an_exported_folder_and_from_a_metadata_file(main, people, run, tmp_path):
    expected = own_rows(fill(main))
    main.export("Thing", tmp_path / "things", format="iceberg")
    edit(main)
    run(path="things")
    assert own_rows(main) == expected

    define(main, name="string", town="string")
    run(path=people.metadata_location.removeprefix("file://"))
    assert own_rows(main) == rows(PEOPLE)
