"""Making and opening a shared store, and what is said when that cannot be done."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

import ontoworld as ow
import servers
from shared.accounts import SCHEMA, balances, rows, tiny


@pytest.fixture
def unmade(postgres_url, s3_env):
    return servers.SharedStore.named(postgres_url, s3_env)


def test_the_store_remembers_its_bucket_and_refuses_another(unmade, s3, monkeypatch):
    with pytest.raises(ow.NotFoundError, match="files="):
        ow.connect(unmade.location)
    with pytest.raises(ow.NotFoundError, match="no store at"):
        unmade.connect(create=False)
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    ow.connect(unmade.location, files=f"{unmade.files}?endpoint={s3.endpoint}&region={s3.region}").create_world("a")
    assert [world.name for world in ow.connect(unmade.location).worlds()] == ["a"]
    assert [world.name for world in ow.connect(unmade.location, files=unmade.files + "/").worlds()] == ["a"]
    with pytest.raises(ow.InvalidError, match=f"keeps its files in {unmade.files}, not in s3://onto/elsewhere"):
        ow.connect(unmade.location, files="s3://onto/elsewhere")


def test_a_bucket_without_the_stores_files_is_noticed_on_opening(shared_store, s3):
    [marker] = s3.keys(shared_store.schema)
    s3.ask_filer("DELETE", marker)
    with pytest.raises(ow.NotFoundError, match="check the endpoint"):
        shared_store.connect()


def test_all_who_make_a_store_at_once_get_the_same_one(unmade, s3):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: unmade.connect().create_world(f"w{number}"), range(4)))
    assert [world.name for world in unmade.connect().worlds()] == ["w0", "w1", "w2", "w3"]
    assert len(s3.keys(unmade.schema)) == 1


def test_two_stores_on_one_prefix_leave_each_other_alone(shared_store, unmade, stored_files):
    ow.connect(unmade.location, files=shared_store.files)
    stores = [tiny(shared_store.location), tiny(unmade.location)]
    for balance, store in enumerate(stores):
        main = store.create_world("bank").branch("main")
        main.apply_schema(SCHEMA)
        main.load("Account", rows(20, balance))
    stores[0].world("bank").gc()
    stores[0].delete_world("bank")
    kept = ow.connect(unmade.location).world("bank")
    assert balances(kept.branch("main")) == [1] * 20
    assert kept.verify().files == len(stored_files()) > 0


@pytest.mark.parametrize(
    ("files", "env", "error", "says"),
    [
        ("s3://no-such-bucket/x", {}, ow.NotFoundError, "no such bucket"),
        ("s3://onto/x", {"AWS_SECRET_ACCESS_KEY": "hunter2"}, ow.StorageError, "refused the keys"),
        ("s3://onto/x", {"AWS_ACCESS_KEY_ID": "nobody"}, ow.StorageError, "refused the keys"),
        ("s3://key:hunter2@onto/x", {}, ow.InvalidError, "cannot be read"),
        ("s3://onto/x?secret=hunter2", {}, ow.InvalidError, "not known"),
        ("s3://onto/a b", {}, ow.InvalidError, "letters, digits"),
        ("s3://onto/x?endpoint=nowhere", {}, ow.InvalidError, "endpoint"),
        ("/a/folder", {}, ow.InvalidError, "s3://BUCKET/PREFIX"),
    ],
)
def test_a_bucket_that_does_not_work_makes_no_store(unmade, monkeypatch, files, env, error, says):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(error, match=says) as raised:
        ow.connect(unmade.location, files=files)
    assert "hunter2" not in str(raised.value)
    with pytest.raises(ow.NotFoundError, match="no store at"):
        ow.connect(unmade.location)


def test_missing_keys_are_asked_for(unmade, s3, monkeypatch):
    # Were the keys looked for after all, it would be on the tests' own server.
    monkeypatch.setenv("AWS_METADATA_ENDPOINT", s3.endpoint)
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    with pytest.raises(ow.InvalidError, match="set AWS_ACCESS_KEY_ID"):
        unmade.connect()


@pytest.mark.parametrize(
    ("url", "error", "says"),
    [
        ("postgres://reader:hunter2@{address}/shop", ow.StorageError, "authentication failed"),
        ("postgres://reader@{address}/shop?password=hunter2", ow.StorageError, "authentication failed"),
        ("postgres://reader:a/hunter2@{address}/shop", ow.InvalidError, "percent-encoded"),
        ("postgres://reader@{address}/nothing", ow.NotFoundError, "createdb"),
        ("postgres://reader@{address}/shop?schema=pg_catalog", ow.InvalidError, "not an OntoWorld catalog"),
        ('postgres://reader@{address}/shop?schema=a";b', ow.InvalidError, "lower-case letters"),
        ("postgres://reader:hunter2@{address}/shop?colour=red", ow.InvalidError, "colour"),
        ("postgres://reader@{address}/shop?sslmode=require", ow.StorageError, "does not support TLS"),
    ],
)
def test_a_wrong_database_url_is_explained_without_its_password(postgres, monkeypatch, url, error, says):
    monkeypatch.setenv("PGPASSWORD", servers.PASSWORD)
    with pytest.raises(error, match=says) as raised:
        ow.connect(url.format(address=postgres.url.split("@")[1].split("/")[0]))
    assert "hunter2" not in str(raised.value)


def test_the_password_is_not_shown_but_a_pickled_store_connects(store, shared_store, postgres, world):
    assert store.location == f"{postgres.url}?schema={shared_store.schema}"
    assert "s3cret" not in repr(store) + repr(world)
    assert pickle.loads(pickle.dumps(world)).id == world.id


def test_an_older_format_is_migrated_and_a_newer_one_refused(world, shared_store, catalog):
    current = catalog("SELECT format FROM ontoworld_store")
    catalog("DROP TABLE tokens, receipts; UPDATE ontoworld_store SET format = 1")
    assert shared_store.connect().tokens() == []
    assert catalog("SELECT format FROM ontoworld_store") == current
    catalog("UPDATE ontoworld_store SET format = 99")
    with pytest.raises(ow.InvalidError, match="format version 99"):
        shared_store.connect()


def test_names_sort_as_in_a_folder_whatever_the_databases_collation(postgres, s3_env, tmp_path):
    admin = servers.Server("", "", "", [*postgres.client[:-2], "admin", "postgres"])
    admin.execute("CREATE DATABASE english OWNER reader TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'")
    shared = servers.SharedStore.named(servers.with_password(postgres.url.replace("/shop", "/english")), s3_env)
    listed = []
    for store in (shared.connect(), ow.connect(tmp_path / "store")):
        for name in ["é", "z", "a_b", "a-c", "A1", "ab"]:
            store.create_world(name)
        listed.append([world.name for world in store.worlds()])
    assert listed == [["a-c", "A1", "a_b", "ab", "z", "é"]] * 2


def test_nul_is_refused_in_a_description_and_kept_in_data(store, main):
    with pytest.raises(ow.InvalidError, match="NUL"):
        store.create_world("other", description="a\0b")
    assert [world.name for world in store.worlds()] == ["test"]
    main.apply_schema(SCHEMA)
    with main.transaction("a\0b") as tx:
        tx.insert("Note", {"id": "a\0b"})
    head = pickle.loads(pickle.dumps(main))
    assert (head.log()[0].message, head.to_arrow("Note")["id"].to_pylist()) == ("a\0b", ["a\0b"])


def test_backup_says_what_to_use(store, tmp_path):
    with pytest.raises(ow.InvalidError, match="copy_world"):
        store.backup(tmp_path / "copy")
    assert not (tmp_path / "copy").exists()


def test_tls_follows_sslmode(s3_env):
    with servers.with_tls(servers.postgresql) as (postgres, folder):
        shared = servers.SharedStore.named(servers.with_password(postgres.url), s3_env)
        modes = {"": "t", "disable": "f", "require": "t", f"verify-full&sslrootcert={folder}/ours.pem": "t"}
        for number, (mode, encrypted) in enumerate(modes.items()):
            url = f"{shared.location}&application_name=n{number}" + (mode and f"&sslmode={mode}")
            store = ow.connect(url, files=shared.files)
            seen = f"SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'n{number}'"  # noqa: E501
            assert (postgres.execute(seen).strip(), store.worlds()) == (encrypted, [])
        for mode in ["verify-full", f"require&sslrootcert={folder}/theirs.pem"]:
            with pytest.raises(ow.StorageError, match="certificate"):
                ow.connect(f"{shared.location}&sslmode={mode}")
