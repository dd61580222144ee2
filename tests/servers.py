"""Real PostgreSQL and MariaDB servers on loopback, each in a temporary folder."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from glob import glob
from pathlib import Path

import pytest

PASSWORD = "s3cret p@ss/word"


@dataclass
class Server:
    """A running server whose database `shop` the user `reader` can use with `PASSWORD`."""

    name: str
    url: str
    password_variable: str
    client: list

    def execute(self, script):
        done = subprocess.run(self.client, input=script, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        return done.stdout


def program(name, package):
    folders = [*sorted(glob("/usr/lib/postgresql/*/bin"), reverse=True), os.environ["PATH"], "/usr/sbin"]
    found = shutil.which(name, path=os.pathsep.join(folders))
    if not found:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"{name} is not installed (Debian's {package} has it)")
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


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
            yield
        finally:
            process.send_signal(stop)


@contextmanager
def postgresql():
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
        client = [psql, "-X", "-At", "-v", "ON_ERROR_STOP=1", "-h", folder, "-p", str(port)]
        admin = Server("", "", "", [*client, "-U", "admin", "postgres"])
        with serving(command, admin.client, signal.SIGINT, folder, how):
            admin.execute(f"CREATE USER reader PASSWORD '{PASSWORD}'; CREATE DATABASE shop OWNER reader;")
            url = f"postgres://reader@127.0.0.1:{port}/shop"
            yield Server("postgresql", url, "PGPASSWORD", [*client, "-U", "reader", "shop"])


@contextmanager
def mariadb():
    install, daemon, shell = (program(name, "mariadb-server") for name in ("mariadb-install-db", "mariadbd", "mariadb"))
    port = free_port()
    with workplace() as (folder, how):
        options = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=8M"]
        setup = ["--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve"]
        subprocess.run([install, *options, *setup], check=True, capture_output=True, **how)
        command = [daemon, *options, "--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"]
        command += ["--skip-name-resolve", "--default-time-zone=+09:00"]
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
