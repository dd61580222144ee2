"""gc takes only what nothing needs, verify finds damage, and a backup is a whole store."""

import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import ontoworld as ow
from ontoworld import _native

ROWS = 24
SCHEMA = {"entity": {"T": {"properties": {"id": "int", "v": "string"}}}}
NOTHING = timedelta(0)


def noise(seed, rows=ROWS):
    rng = random.Random(seed)
    return {"id": list(range(rows)), "v": [rng.randbytes(16).hex() for _ in range(rows)]}


def overwrite(branch, seed):
    """Replaces every value, and leaves the head with no need of the files that held the old ones."""
    branch.load("T", noise(seed))
    branch.compact()


def contents(reader):
    return reader.to_arrow("T").to_pydict()


def files(store_path):
    return {*store_path.rglob("*.parquet"), *store_path.rglob("*.blob")}


def reopen(path):
    return ow.connect(path, create=False).world("test")


@pytest.fixture
def store(store_location):
    """A store in which a few rows already go to files of their own. A server keeps its own thresholds."""
    return ow.Store(_native.Store.tiny(store_location))


@pytest.fixture
def loaded(main):
    main.apply_schema(SCHEMA)
    main.load("T", noise(0))
    return main


def test_without_retention_history_stays_and_a_deleted_branch_goes(store_path, world, loaded):
    loaded.load("T", noise(1))
    needed = files(store_path)
    world.create_branch("dev").load("T", noise(2))
    world.delete_branch("dev")
    everything = files(store_path)

    planned = world.gc(dry_run=True)
    assert files(store_path) == everything
    done = world.gc()
    assert files(store_path) == needed
    assert (done.files_removed, done.bytes_freed) == (planned.files_removed, planned.bytes_freed)
    assert done.files_removed == len(everything - needed) > 0
    assert contents(reopen(store_path).at("main~1")) == noise(0)


def test_retention_prunes_only_older_commits_and_keeps_the_log(store_location, world, loaded):
    overwrite(loaded, 1)
    log = loaded.log()
    assert world.gc(keep=timedelta(days=1)).commits_pruned == 0
    assert world.gc(keep=NOTHING).bytes_freed > ROWS * 16
    assert loaded.log() == log
    with pytest.raises(ow.NotFoundError):
        reopen(store_location).at("main~1")
    assert contents(reopen(store_location).at("main")) == noise(1)
    world.verify()


@pytest.mark.parametrize("holder", ["create_release", "create_scenario", "create_branch"])
def test_data_held_only_by_a_ref_survives(store_location, world, loaded, holder):
    held = getattr(world, holder)("held")
    overwrite(loaded, 1)
    world.gc(keep=NOTHING)
    assert contents(reopen(store_location).at(held.name)) == noise(0)


def test_a_merge_base_survives(store_location, world, loaded):
    world.create_branch("dev").sql("UPDATE T SET v = 'dev' WHERE id = 1")
    loaded.sql("UPDATE T SET v = 'main' WHERE id <> 1")
    loaded.compact()
    world.gc(keep=NOTHING)
    assert reopen(store_location).merge("dev").merged
    assert contents(loaded)["v"][:3] == ["main", "dev", "main"]


def test_an_open_snapshot_survives(store_location, world, loaded):
    snapshot = reopen(store_location).at("main")
    overwrite(loaded, 1)
    world.gc(keep=NOTHING)
    assert contents(snapshot) == noise(0)


def test_files_written_but_not_yet_committed_survive(store_location, world, loaded):
    with loaded.transaction("Slow") as tx:
        tx.load("T", noise(1))
        reopen(store_location).gc(keep=NOTHING)
    assert contents(reopen(store_location).at("main")) == noise(1)


def test_data_held_only_by_a_run_in_progress_survives(store_location, world, loaded):
    seen = []

    @ow.WorldTransform(name="slow", volatile=True)
    class Slow:
        source = ow.Input("T")

        def compute(self, ctx):
            other = reopen(store_location)
            overwrite(other.branch("main"), 1)
            other.gc(keep=NOTHING)
            seen.append(ctx.read(self.source).to_arrow().to_pydict())

    reopen(store_location).branch("main").run(Slow).raise_for_status()
    assert seen == [noise(0)]


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    "damage",
    [flip_a_byte, lambda path: path.write_bytes(path.read_bytes()[:-100]), lambda path: path.unlink()],
    ids=["flipped", "cut short", "missing"],
)
def test_a_damaged_file_is_named_and_gives_no_wrong_rows(store_path, damage):
    world = ow.connect(store_path).create_world("test")
    world.branch("main").apply_schema(SCHEMA)
    world.branch("main").load("T", noise(0, rows=17_000))
    assert world.verify().files == len(files(store_path))
    largest = max(files(store_path), key=lambda path: path.stat().st_size)
    damage(largest)
    for read in (world.verify, lambda: reopen(store_path).at("main").sql("SELECT * FROM T")):
        with pytest.raises(ow.CorruptError, match=largest.stem):
            read()


def test_a_backup_taken_beside_a_writer_is_a_whole_store(store, store_path, tmp_path, world, loaded):
    world.create_release("v1")
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(lambda: [loaded.load("T", noise(seed)) for seed in (1, 2, 3)])
        store.backup(tmp_path / "backup")
        writer.result()
    shutil.rmtree(store_path)

    restored = reopen(tmp_path / "backup")
    restored.verify()
    assert contents(restored.at("v1")) == noise(0)
    assert contents(restored.at("main")) in [noise(seed) for seed in range(4)]
    assert restored.branch("main").load("T", noise(4)).commit


@pytest.mark.folder_only("only a folder has backups")
def test_a_backup_never_overwrites(store, world, tmp_path):
    (tmp_path / "full").mkdir()
    (tmp_path / "full" / "notes.txt").write_text("mine")
    with pytest.raises(ow.AlreadyExistsError):
        store.backup(tmp_path / "full")
