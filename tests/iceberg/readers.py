"""Other engines, reading OntoWorld's tables."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import pyarrow as pa
import pytest
from pyiceberg.catalog.rest import RestCatalog

# The extension is built for one DuckDB version, which is not the one that the other tests use.
DUCKDB = Path(sys.prefix) / "duckdb-iceberg"
IN_DUCKDB = """
import json, pathlib, sys, duckdb, pyarrow as pa
db = duckdb.connect(config={"autoinstall_known_extensions": False})
for name in ("avro", "httpfs", "iceberg"):
    db.load_extension(str(next(pathlib.Path(sys.argv[1]).rglob(f"{name}.duckdb_extension"))))
db.execute("SET TimeZone = 'UTC'")
table = db.execute(json.load(sys.stdin)).to_arrow_table()
with pa.ipc.new_stream(sys.stdout.buffer, table.schema) as out:
    out.write(table)
"""


def duckdb(script):
    if not DUCKDB.is_dir():
        install = f"pip install --no-deps --target {DUCKDB} -r tests/iceberg/duckdb-requirements.txt"
        pytest.skip(f"DuckDB's Iceberg extension is not installed ({install})")
    command, env = [sys.executable, "-c", IN_DUCKDB, DUCKDB], {**os.environ, "PYTHONPATH": str(DUCKDB)}
    done = subprocess.run(command, input=json.dumps(script).encode(), capture_output=True, env=env, timeout=120)
    assert done.returncode == 0, done.stderr.decode()
    return pa.ipc.open_stream(done.stdout).read_all()


@dataclass
class Lake:
    """A server, the store behind it, and the S3 that holds its files if any does."""

    server: object
    store: object
    s3: object = None

    def file_access(self):
        s3 = self.s3
        if not s3:
            return {}
        keys = {"s3.access-key-id": s3.access_key, "s3.secret-access-key": s3.secret_key}
        return {"s3.endpoint": s3.endpoint, "s3.region": s3.region, **keys}

    def catalog(self, world, token=None):
        uri, token = f"{self.server.http}/iceberg", token or self.server.token("reader")
        return RestCatalog("onto", uri=uri, warehouse=world.name, token=token, **self.file_access())

    def table(self, world, ref, name="Thing"):
        return self.catalog(world).load_table((ref, name))

    def pyiceberg(self, world, ref, name="Thing"):
        return self.table(world, ref, name).scan().to_arrow()

    def polars(self, world, ref, name="Thing"):
        """With "native" it fails where it would hand the reading of rows to PyIceberg."""
        table = self.table(world, ref, name)
        options = {**self.file_access(), "aws_allow_http": "true"} if self.s3 else None
        return pl.scan_iceberg(table, reader_override="native", storage_options=options).collect().to_arrow()

    def duckdb(self, world, ref, name="Thing"):
        s3, keys = self.s3, ""
        if s3:
            keys = f"""CREATE SECRET (TYPE s3, KEY_ID '{s3.access_key}', SECRET '{s3.secret_key}', REGION '{s3.region}',
                ENDPOINT '{s3.endpoint.removeprefix("http://")}', URL_STYLE 'path', USE_SSL false);"""
        return duckdb(f"""{keys}
            CREATE SECRET (TYPE iceberg, TOKEN '{self.server.token("reader")}');
            ATTACH '{world.name}' AS onto (TYPE iceberg, ENDPOINT '{self.server.http}/iceberg',
                ACCESS_DELEGATION_MODE 'none', DEFAULT_SCHEMA 'main');
            SELECT * FROM onto."{ref}"."{name}"
        """)

    def cached(self, world):
        """The names of the files in the world's cache."""
        if self.s3:
            keys = self.s3.keys(self.server.env["ONTO_FILES"].rsplit("/", 1)[1])
            return {key.rsplit("/", 1)[1] for key in keys if f"{world.id}/iceberg/" in key}
        return {path.name for path in self.cache_folder(world).glob("*")}

    def cache_folder(self, world):
        return Path(self.server.store) / "worlds" / world.id / "iceberg"
