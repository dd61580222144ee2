"""Other engines read a world through the REST catalog, and see what OntoWorld's own SQL sees."""

import random
import shutil
from pathlib import Path

import pytest
from pyiceberg.types import ListType

import ontoworld as ow
from iceberg.readers import Lake
from iceberg.samples import edit, fill, own_rows, rows, schema, thing
from serving import Server

READERS = ["pyiceberg", "polars", "duckdb"]


def files(table):
    """The addresses of a table's data files."""
    return {task.file.file_path for task in table.scan().plan_files()}


def written(table):
    """Those that are not the store's own segments."""
    return {address for address in files(table) if "/iceberg/" in address}


def check(lake, world, ref="main", name="Thing", readers=("pyiceberg", "polars")):
    expected = own_rows(world.at(ref), name)
    for reader in readers:
        assert rows(getattr(lake, reader)(world, ref, name)) == expected, reader
    return expected


@pytest.fixture
def history(lake):
    """A release, then a rename on main, then a branch with edits."""
    if "history" not in [world.name for world in lake.store.worlds()]:
        world = lake.store.create_world("history")
        fill(world.branch("main"))
        world.create_release("v1.0")
        renamed = {"title": {"type": "string", "renamed_from": "text"}, "text": None}
        edit(world.create_branch("team/edits"))
        world.branch("main").apply_schema(schema(**renamed))
    return lake.store.world("history")


@pytest.mark.parametrize("reader", READERS)
def test_main_a_branch_with_edits_and_a_release_from_before_a_rename(lake, history, reader):
    main, edits, release = (check(lake, history, ref, readers=[reader]) for ref in ("main", "team/edits", "v1.0"))
    assert (len(main), len(edits), len(release)) == (60, 59, 60)
    assert [row["title"] for row in main] == [row["text"] for row in release]
    assert sum(row["text"] == "changed" for row in edits) == 7


def test_the_schema_has_the_right_types_and_keeps_its_ids_over_a_rename(lake, history):
    old, new = (lake.table(history, ref) for ref in ("v1.0", "main"))
    assert {field.name: str(field.field_type) for field in old.schema().fields} == {
        "id": "long",
        "text": "string",
        "count": "long",
        "ratio": "double",
        "small": "decimal(5, 2)",
        "medium": "decimal(18, 0)",
        "large": "decimal(38, 10)",
        "flag": "boolean",
        "day": "date",
        "moment": "timestamptz",
        "blob": "binary",
        "document": "string",
        "numbers": "list<long>",
        "labels": "map<string, string>",
        "deep": "list<map<string, list<decimal(4, 1)>>>",
        "times": "map<string, timestamptz>",
    }
    assert (old.format_version, old.metadata.table_uuid) == (2, new.metadata.table_uuid)
    assert old.schema().identifier_field_names() == {"id"}
    assert old.schema().find_field("text").field_id == new.schema().find_field("title").field_id
    # 16 columns, with 1 + 2 + 4 + 2 fields inside them.
    assert len(old.schema().field_ids) == 25 and old.schema().field_ids == new.schema().field_ids
    assert old.metadata.last_column_id == max(old.schema().field_ids)


def test_segments_are_reused_and_only_changed_rows_are_written(lake, history):
    release, main, edits = (lake.table(history, ref) for ref in ("v1.0", "main", "team/edits"))
    assert len(files(release)) == 1 and files(main) == files(release) and not written(main)
    tasks = {task.file.file_path: task for task in edits.scan().plan_files()}
    assert set(tasks) - written(edits) == files(main)
    assert sum(tasks[address].file.record_count for address in written(edits)) == 7 + 1 + 3
    assert [file.record_count for task in tasks.values() for file in task.delete_files] == [9 + 1 + 2]


def test_a_compacted_table_needs_no_data_written(lake, new_world):
    world = new_world(lake)
    edit(fill(world.branch("main"))).compact()
    check(lake, world)
    assert sorted(name.split(".", 1)[1] for name in lake.cached(world)) == ["avro", "avro", "metadata.json"]


@pytest.mark.parametrize("reader", READERS)
def test_added_dropped_and_widened_properties(folder_lake, new_world, reader):
    world = new_world(folder_lake)
    main = fill(world.branch("main"))

    def step(**changes):
        main.apply_schema(schema(**changes), allow_drop=True)
        return check(folder_lake, world, readers=[reader]), written(folder_lake.table(world, "main"))

    main.apply_schema(schema(text=None), allow_drop=True)
    found, copies = step(more="list<string>")
    assert not copies and {(row["text"], row["more"]) for row in found} == {(None, None)}

    found, copies = step(tier={"type": "string", "default": "basic", "required": True})
    assert len(copies) == 1 and {row["tier"] for row in found} == {"basic"}
    main.sql("UPDATE Thing SET tier = 'gold' WHERE id = 3")
    check(folder_lake, world, readers=[reader])
    assert copies < written(folder_lake.table(world, "main")), "a later commit shares the copy"

    found, _ = step(small="decimal(9,3)", day="timestamp")
    assert found[1]["day"].isoformat() == "2024-02-29T00:00:00+00:00"


@pytest.mark.parametrize("reader", READERS)
def test_a_property_that_became_required_after_its_nulls_were_filled(folder_lake, new_world, reader):
    world = new_world(folder_lake)
    main = fill(world.branch("main"))
    main.sql("UPDATE Thing SET flag = true WHERE flag IS NULL")
    main.apply_schema(schema(flag={"type": "bool", "required": True}))
    assert len(check(folder_lake, world, readers=[reader])) == 60
    table = folder_lake.table(world, "main")
    assert table.schema().find_field("flag").required
    assert not any(task.delete_files for task in table.scan().plan_files())


def test_a_property_that_both_sides_of_a_merge_added(folder_lake, new_world):
    world = new_world(folder_lake)
    fill(world.branch("main"))
    for name, chosen in (("left", "id < 20"), ("right", "id > 40")):
        branch = world.create_branch(name)
        branch.apply_schema(schema(extra="list<int>"))
        branch.sql(f"UPDATE Thing SET extra = [id] WHERE {chosen}")
        branch.compact()
    ids = {folder_lake.table(world, name).schema().find_field("extra").field_id for name in ("left", "right")}
    assert len(ids) == 2
    world.create_branch("mirror", "right")
    world.merge("left", "mirror")
    world.merge("right", "left")
    for name in ("left", "mirror"):
        assert sum(row["extra"] is not None for row in check(folder_lake, world, name)) == 39


def test_column_files_and_a_clustered_type_of_several_segments(folder_lake, new_world):
    world = ow.connect(folder_lake.server.store, memory_bytes=8 << 20).world(new_world(folder_lake).name)
    main, count = world.branch("main"), 20_000
    order = {"cluster_by": "shop", "properties": {"id": "int", "shop": "string", "total": "int"}}
    main.apply_schema({"entity": {"Sale": order}})
    main.load("Sale", {"id": range(count), "shop": [f"s{n % 50}" for n in range(count)], "total": range(count)})
    main.compact()
    segments = files(folder_lake.table(world, "main", "Sale"))
    assert len(segments) > 1 and not written(folder_lake.table(world, "main", "Sale"))
    main.sql("UPDATE Sale SET total = total * 2 + 1")
    main.sql("UPDATE Sale SET shop = 'moved' WHERE id % 1000 = 0")
    main.sql("DELETE FROM Sale WHERE id % 1000 = 49")
    assert len(check(folder_lake, world, name="Sale")) == count - 20
    assert not files(folder_lake.table(world, "main", "Sale")) & segments


@pytest.mark.parametrize("reader", READERS)
def test_tables_with_no_segments_and_with_no_rows(folder_lake, new_world, reader):
    world = new_world(folder_lake)
    main = world.branch("main")
    main.apply_schema(schema())
    assert check(folder_lake, world, readers=[reader]) == []
    with main.transaction() as tx:
        tx.insert("Thing", thing(1))
    assert len(check(folder_lake, world, readers=[reader])) == 1
    main.compact()
    main.sql("DELETE FROM Thing")
    assert check(folder_lake, world, readers=[reader]) == []


def test_a_store_of_format_1(tmp_path):
    folder = shutil.copytree(Path(__file__).parent.parent / "fixtures" / "format-1" / "store", tmp_path / "old")
    store = ow.connect(folder)
    with Server(folder) as server:
        lake, world, lists = Lake(server, store), store.worlds()[0], 0
        for ref in ["main", *(release.name for release in world.releases())]:
            for _, name in lake.catalog(world).list_tables((ref,)):
                table, own = lake.table(world, ref, name), world.at(ref).sql(f'SELECT * FROM "{name}"')
                key = own.column_names[0]
                assert sorted(rows(table.scan().to_arrow(), key), key=repr) == sorted(rows(own, key), key=repr)
                lists += any(isinstance(field.field_type, ListType) for field in table.schema().fields)
    assert lists, "its segments have no ids inside lists, and that is the case to cover"


def test_every_state_of_a_random_history(folder_lake, new_world, scale):
    chance, world = random.Random(0), new_world(folder_lake)
    main, declared = world.branch("main"), {"id": "int", "shop": "string", "p0": "int"}

    def redefine():
        main.apply_schema({"entity": {"Thing": {"cluster_by": "shop", "properties": declared}}}, allow_drop=True)

    def write(step):
        keys = chance.sample(range(60), 8)
        names = [name for name in declared if name != "id" and chance.random() < 0.6]
        cell = lambda name: chance.choice([None, chance.choice("abc") if name == "shop" else step])  # noqa: E731
        main.load("Thing", {"id": keys, **{name: [cell(name) for _ in keys] for name in names}})

    def add(step):
        declared[f"p{step}"] = chance.choice(["int", {"type": "int", "default": step}])
        redefine()

    def drop(_):
        if name := chance.choice([None, *list(declared)[2:]]):
            kind = declared.pop(name)
            redefine()
            if chance.random() < 0.5:
                main.revert(main.head)
                declared[name] = kind

    def delete(_):
        main.sql("DELETE FROM Thing WHERE id % 9 = $n", n=chance.randrange(9))

    redefine()
    for step in range(1, 30 * scale):
        chance.choice([write, write, write, add, drop, delete, lambda _: main.compact()])(step)
        check(folder_lake, world)
