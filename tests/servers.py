"""Real PostgreSQL, MariaDB and SeaweedFS servers on loopback, each in a temporary folder."""

import hashlib
import hmac
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from base64 import b64encode
from collections.abc import Callable
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from glob import glob
from pathlib import Path
from urllib.parse import quote
from urllib.request import ProxyHandler, Request, build_opener

import pytest
import trustme

import ontoworld as ow

PASSWORD = "s3cret p@ss/word"


@dataclass
class Server:
    """A running server whose database `shop` the user `reader` can use with `PASSWORD`."""

    name: str
    url: str
    password_variable: str
    client: list
    restart: Callable | None = None

    def execute(self, script):
        done = subprocess.run(self.client, input=script, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        return done.stdout


def program(name, package, source="Debian"):
    folders = [*sorted(glob("/usr/lib/postgresql/*/bin"), reverse=True), os.environ["PATH"], "/usr/sbin"]
    found = shutil.which(name, path=os.pathsep.join(folders))
    if not found:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"{name} is not installed ({source}'s {package} has it)")
    return found


def free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def free_port():
    return free_ports(1)[0]


@contextmanager
def workplace():
    """A folder, and the user to run as there: neither server runs as root."""
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="onto-db-") as folder:
        if user:
            shutil.chown(folder, user)
        yield Path(folder), {"user": user, "cwd": folder}


@contextmanager
def serving(command, client, stop, folder, how):
    with (folder / "log").open("w") as log, subprocess.Popen(command, stdout=log, stderr=log, **how) as process:
        try:
            deadline = time.monotonic() + 120
            while subprocess.run(client, input=b"SELECT 1", capture_output=True).returncode:
                assert process.poll() is None and time.monotonic() < deadline, (folder / "log").read_text()
                time.sleep(0.1)
            yield process
        finally:
            process.send_signal(stop)


def quick_verifier():
    """`PASSWORD` as SCRAM stores it, with one round for the usual 4,096, which are slow in an unoptimised build."""
    salt = os.urandom(16)
    salted = hashlib.pbkdf2_hmac("sha256", PASSWORD.encode(), salt, 1)
    client, server = (hmac.digest(salted, name, "sha256") for name in (b"Client Key", b"Server Key"))
    salt, stored, server = (b64encode(part).decode() for part in (salt, hashlib.sha256(client).digest(), server))
    return f"SCRAM-SHA-256$1:{salt}${stored}:{server}"


@contextmanager
def postgresql(*settings):
    initdb, postgres, psql = (program(name, "postgresql") for name in ("initdb", "postgres", "psql"))
    port = free_port()
    with workplace() as (folder, how):
        options = [
            "--no-sync",
            "--no-locale",
            "-E",
            "UTF8",
            "-U",
            "admin",
            "--auth-local=trust",
            "--auth-host=scram-sha-256",
        ]
        subprocess.run([initdb, "-D", "data", *options], check=True, capture_output=True, **how)
        command = [postgres, "-D", "data", "-F", "-h", "127.0.0.1", "-p", str(port), "-k", folder]
        # Unusual defaults, which a reader must not depend on.
        command += ["-c", "timezone=Asia/Tokyo", "-c", "datestyle=German"]
        command += [part for setting in settings for part in ("-c", setting)]
        client = [psql, "-X", "-At", "-v", "ON_ERROR_STOP=1", "-h", folder, "-p", str(port)]
        admin = Server("", "", "", [*client, "-U", "admin", "postgres"])
        with ExitStack() as running:
            # SIGQUIT stops it as a crash would, so a restart has to recover from the log.
            def restart():
                running.close()
                running.enter_context(serving(command, admin.client, signal.SIGQUIT, folder, how))

            restart()
            admin.execute(f"CREATE USER reader PASSWORD '{quick_verifier()}'; CREATE DATABASE shop OWNER reader;")
            url = f"postgres://reader@127.0.0.1:{port}/shop"
            yield Server("postgresql", url, "PGPASSWORD", [*client, "-U", "reader", "shop"], restart)


@contextmanager
def mariadb(*settings):
    install, daemon, shell = (program(name, "mariadb-server") for name in ("mariadb-install-db", "mariadbd", "mariadb"))
    port = free_port()
    with workplace() as (folder, how):
        options = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=8M"]
        setup = ["--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve"]
        subprocess.run([install, *options, *setup], check=True, capture_output=True, **how)
        command = [daemon, *options, "--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"]
        command += ["--skip-name-resolve", "--default-time-zone=+09:00", *(f"--{setting}" for setting in settings)]
        client = [
            shell,
            "--no-defaults",
            "-N",
            "--default-character-set=utf8mb4",
            f"--socket={folder}/socket",
            "-u",
            "root",
        ]
        with serving(command, client, signal.SIGTERM, folder, how):
            grant = f"GRANT ALL ON shop.* TO reader@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';"
            Server("", "", "", client).execute(f"CREATE DATABASE shop CHARACTER SET utf8mb4; {grant}")
            yield Server("mariadb", f"mysql://reader@127.0.0.1:{port}/shop", "MYSQL_PWD", [*client, "shop"])


@contextmanager
def with_tls(start, host="127.0.0.1"):
    """`postgresql` or `mariadb` with a certificate for `host`, and a folder in which `ours.pem` vouches for it."""
    authority = trustme.CA()
    with workplace() as (folder, how):
        authority.cert_pem.write_to_path(folder / "ours.pem")
        trustme.CA().cert_pem.write_to_path(folder / "theirs.pem")
        authority.issue_cert(host).private_key_and_cert_chain_pem.write_to_path(key := folder / "server.pem")
        key.chmod(0o600)
        if how["user"]:
            shutil.chown(key, how["user"])
        settings = {
            postgresql: ["ssl=on", f"ssl_cert_file={key}", f"ssl_key_file={key}"],
            mariadb: [f"ssl-cert={key}", f"ssl-key={key}"],
        }
        with start(*settings[start]) as server:
            yield server, folder


@dataclass
class S3:
    """A running SeaweedFS with one bucket."""

    endpoint: str
    filer: str
    bucket = "onto"
    region = "us-east-1"
    access_key = "onto-tests"
    secret_key = "not-a-real-secret"

    @property
    def env(self):
        """With keys and an endpoint given, no client looks for either anywhere else."""
        return {
            "AWS_ACCESS_KEY_ID": self.access_key,
            "AWS_SECRET_ACCESS_KEY": self.secret_key,
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_REGION": self.region,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def ask_filer(self, method, path, data=None):
        headers = {"Accept": "application/json", "Content-Type": "application/octet-stream"} if method != "POST" else {}
        request = Request(f"{self.filer}/buckets/{self.bucket}/{path}", data, headers, method=method)
        with build_opener(ProxyHandler({})).open(request, timeout=60) as reply:
            return reply.read()

    def keys(self, prefix):
        """Every key under a prefix, as SeaweedFS itself lists them."""
        entries = json.loads(self.ask_filer("GET", f"{prefix}/?limit=100000"))["Entries"] or []
        found = [(entry["FullPath"].split("/", 3)[3], entry["Mode"] >> 31) for entry in entries]
        return sorted(key for path, is_folder in found for key in (self.keys(path) if is_folder else [path]))


@contextmanager
def seaweedfs():
    weed = program("weed", "seaweedfs", "conda-forge")
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    server = S3(f"http://127.0.0.1:{ports['s3.port']}", f"http://127.0.0.1:{ports['filer.port']}")
    keys = [{"accessKey": server.access_key, "secretKey": server.secret_key}]
    identity = {"name": "tests", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
    with tempfile.TemporaryDirectory(prefix="onto-s3-") as name:
        folder = Path(name)
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        command = [weed, "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", f"-dir={folder}"]
        command += ["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-master.peers=none"]
        command += ["-master.volumeSizeLimitMB=256", "-volume.max=64", "-volume.minFreeSpace=0"]
        command += [f"-{part}.localSocket={folder}/{part}.sock" for part in ("filer", "s3")]
        command += [f"-{name}={port}" for name, port in ports.items()]
        with (
            (folder / "log").open("w") as log,
            subprocess.Popen(command, stdout=log, stderr=log, cwd=folder) as process,
        ):
            try:
                deadline = time.monotonic() + 120
                while not takes_writes(server, ports["s3.port"]):
                    assert process.poll() is None and time.monotonic() < deadline, (folder / "log").read_text()
                    time.sleep(0.2)
                yield server
            finally:
                process.kill()


def takes_writes(server, port):
    try:
        socket.create_connection(("127.0.0.1", port)).close()
        server.ask_filer("PUT", "ready", bytes(4096))
    except OSError:
        return False
    return True


@dataclass
class SharedStore:
    """A store in PostgreSQL and S3. Another process needs `location`, and `env` in its environment."""

    location: str
    files: str
    env: dict
    schema: str

    @classmethod
    def named(cls, postgres_url, s3):
        """The addresses of a store that does not exist yet."""
        name = f"store_{uuid.uuid4().hex[:12]}"
        return cls(f"{postgres_url}?schema={name}", f"s3://{s3.bucket}/{name}", s3.env, name)

    def connect(self, **options):
        return ow.connect(self.location, files=self.files, **options)


def with_password(url):
    return url.replace("@", f":{quote(PASSWORD, safe='')}@", 1)


@pytest.fixture(scope="session")
def postgres():
    with postgresql("max_connections=300") as server:
        yield server


@pytest.fixture(scope="session")
def postgres_url(postgres):
    """The address of a database, with its password."""
    return with_password(postgres.url)


@pytest.fixture(scope="session")
def s3():
    with seaweedfs() as server:
        yield server


@pytest.fixture
def s3_env(s3, monkeypatch):
    """Points this process, and those that it starts, at the tests' S3 and no other."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in s3.env.items():
        monkeypatch.setenv(name, value)
    return s3


@pytest.fixture
def shared_store(postgres_url, s3_env):
    """A new store with no worlds."""
    store = SharedStore.named(postgres_url, s3_env)
    store.connect()
    return store
