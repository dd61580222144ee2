"""Pipelines and inference against real PostgreSQL and MariaDB servers."""

import re
from dataclasses import replace
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

import servers
from onto_transform import Input, Output, WorldTransform
from tables import define, write

pytestmark = pytest.mark.folder_only("the caller reads the source database")

COMMON = {
    "big": ("BIGINT", "9007199254740993", 9007199254740993),
    "price": ("DECIMAL(20,2)", "123456789012345678.91", Decimal("123456789012345678.91")),
    "ratio": ("DOUBLE PRECISION", "0.30000000000000004", 0.1 + 0.2),
    "flag": ("BOOLEAN", "true", True),
    "note": ("TEXT", "'客户😀'", "客户😀"),
    "blank": ("VARCHAR(5)", "''", ""),
    "born": ("DATE", "'2026-03-04'", date(2026, 3, 4)),
    "opens": ("TIME", "'09:30:00'", "09:30:00"),
}
NOON = datetime(2026, 3, 4, 12, 0, 0, 5, tzinfo=UTC)
OWN = {
    "postgresql": {
        "seen": ("TIMESTAMPTZ", "'2026-03-04 21:00:00.000005'", NOON),
        "photo": ("BYTEA", r"'\x00ff'", b"\x00\xff"),
        "tags": ("TEXT[]", "ARRAY['a,b', NULL]", ["a,b", None]),
        "doc": ("JSONB", """'{"a": [1]}'""", {"a": [1]}),
        "token": ("UUID", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
    },
    "mariadb": {
        "seen": ("TIMESTAMP(6) NULL", "'2026-03-04 21:00:00.000005'", NOON),
        "photo": ("BLOB", "x'00ff'", b"\x00\xff"),
        "size": ("ENUM('s', 'm')", "'m'", "m"),
        "bits": ("BIT(10)", "b'1000000001'", 513),
    },
}
ENGINES = [servers.postgresql, servers.mariadb]
# The server's own word on whether the connection that asks is encrypted.
IS_ENCRYPTED = {
    "postgresql": "SELECT 1 AS account, ssl::int AS euros FROM pg_stat_ssl WHERE pid = pg_backend_pid()",
    "mariadb": "SELECT 1 AS account, sign(length(variable_value)) AS euros FROM information_schema.session_status"
    " WHERE variable_name = 'Ssl_cipher'",
}


@WorldTransform(name="double", per="T")
class Double:
    given = Input("T", properties=["amount"])
    doubled = Output("T", properties=["doubled"])

    def compute(self, ctx):
        for row in ctx.read(self.given):
            ctx.update(self.doubled, row.id, {"doubled": row.amount * 2})


@pytest.fixture(scope="module", params=ENGINES)
def running(request):
    with request.param() as server:
        yield server


@pytest.fixture
def server(running, monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", servers.PASSWORD)
    values = ", ".join(f"({number}, {number})" for number in range(50))
    running.execute(f"""
        DROP TABLE IF EXISTS sample, accounts;
        CREATE TABLE accounts (account INT PRIMARY KEY, euros INT);
        INSERT INTO accounts VALUES {values};
    """)
    return running


def pipeline(folder, server, rows='table = "accounts"'):
    text = f"""
        [pipeline.accounts]
        type = "T"
        url = "{server.url}"
        password_env = "SHOP_PASSWORD"
        {rows}
        properties = {{ id = "account", amount = {{ sql = "euros * 100" }} }}
    """
    return write(folder, text, "pipelines.toml")


def test_three_changed_rows_make_a_three_row_commit_and_run(server, world, main, tmp_path):
    define(main, amount="int", doubled="int")
    path = pipeline(tmp_path, server)
    main.run_all(path)[0].raise_for_status()
    assert main.run(Double).processed_count == 50

    server.execute("UPDATE accounts SET euros = euros + 1 WHERE account IN (3, 20, 41);")
    main.run_all(path)[0].raise_for_status()
    diff = world.diff("main~1", "main")
    assert (diff.added, diff.modified, diff.deleted) == (0, 3, 0)
    result = main.run(Double)
    assert (result.mode, result.processed_count) == ("incremental", 3)
    assert main.get("T", 20) == {"id": 20, "amount": 2100, "doubled": 4200}


def test_types_keys_and_references_come_from_the_database(server, main, monkeypatch):
    columns = COMMON | OWN[server.name]
    declared = ", ".join(f"{name} {of[0]}" for name, of in columns.items())
    server.execute(f"""
        CREATE TABLE sample (n INT PRIMARY KEY, owner INT, {declared},
                             FOREIGN KEY (owner) REFERENCES accounts (account));
        INSERT INTO sample VALUES (1, 7, {", ".join(of[1] for of in columns.values())});
        INSERT INTO sample (n) VALUES (2);
    """)
    monkeypatch.setenv(server.password_variable, servers.PASSWORD)
    main.load_inferred(server.url)
    assert main.get("sample", 1) == {"n": 1, "owner": 7, **{name: of[2] for name, of in columns.items()}}
    assert main.get("sample", 2) == {"n": 2, "owner": None, **dict.fromkeys(columns)}
    assert main.schema()["entity"]["sample"]["properties"]["owner"]["references"] == "accounts"


def test_a_password_reaches_no_message_and_no_file(server, main, onto, store_path, tmp_path):
    define(main, amount="int")
    path = pipeline(tmp_path, server)
    wrong = onto("run", path, env={"SHOP_PASSWORD": "wrong-s3cret"}, status=1)
    assert "cannot connect" in wrong.stderr
    right = onto("run", path)
    assert main.count("T") == 50
    shown = "".join(done.stdout + done.stderr for done in (wrong, right, onto("runs", "--json"), onto("log", "--json")))
    assert "s3cret" not in shown
    assert not any(b"s3cret" in file.read_bytes() for file in store_path.rglob("*") if file.is_file())


def test_a_query_cannot_write(server, main, tmp_path):
    define(main, amount="int")
    (result,) = main.run_all(pipeline(tmp_path, server, 'query = "DELETE FROM accounts RETURNING account, euros"'))
    assert result.status == "FAILED"
    assert server.execute("SELECT count(*) FROM accounts;").strip() == "50"


@pytest.fixture(scope="module", params=ENGINES)
def secure(request):
    with servers.with_tls(request.param) as started:
        yield started


@pytest.fixture
def encryption(main, tmp_path, monkeypatch):
    """Runs a pipeline with some settings in its URL, and gives `encrypted`, `plain` or why it failed."""
    monkeypatch.setenv("SHOP_PASSWORD", servers.PASSWORD)
    monkeypatch.delenv("PGSSLMODE", raising=False)
    define(main, amount="int")

    def run(server, settings):
        main.sql("DELETE FROM T")
        source = replace(server, url=f"{server.url}?{settings}")
        (result,) = main.run_all(pipeline(tmp_path, source, f'query = "{IS_ENCRYPTED[server.name]}"'))
        return result.error or {0: "plain", 100: "encrypted"}[main.get("T", 1)["amount"]]

    return run


@pytest.mark.parametrize(
    ("settings", "outcome"),
    [
        ("", "encrypted"),
        ("sslmode=disable", "plain"),
        ("sslmode=require", "encrypted"),
        ("sslmode=verify-full&sslrootcert={folder}/ours.pem", "encrypted"),
        ("sslmode=verify-full", "cannot connect.*certificate"),
        ("sslmode=require&sslrootcert={folder}/theirs.pem", "cannot connect.*certificate"),
        ("sslmode=verify-full&sslrootcert={folder}/gone.pem", "cannot read the certificates in .*gone.pem"),
        ("sslmode=yes", "sslmode must be"),
    ],
)
def test_tls_follows_sslmode(secure, encryption, settings, outcome):
    server, folder = secure
    assert re.search(rf"\b{outcome}", encryption(server, settings.format(folder=folder)))


@pytest.mark.parametrize("engine", ENGINES)
def test_a_trusted_certificate_for_another_host_is_refused(engine, encryption):
    with servers.with_tls(engine, host="db.example.com") as (server, folder):
        assert "not valid for name" in encryption(server, f"sslmode=verify-full&sslrootcert={folder}/ours.pem")


def test_only_the_default_mode_goes_without_tls(running, encryption):
    assert encryption(running, "") == "plain"
    assert re.search("does not support TLS|requires secure connection", encryption(running, "sslmode=require"))


@pytest.mark.parametrize("secure", [servers.mariadb], indirect=True)
def test_the_default_mode_does_not_weaken_the_mysql_drivers_own_settings(secure, encryption):
    server, folder = secure
    assert encryption(server, f"root_cert_path={folder}/ours.pem") == "encrypted"
    assert "certificate" in encryption(server, f"root_cert_path={folder}/theirs.pem")
