"""Fixtures shared by the whole suite: a fresh store, its world, and the `onto` command."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

import ontoworld as ow
from servers import postgres, postgres_url, s3, s3_env, shared_store  # noqa: F401
from shop import open_shop

pytest_plugins = ["stores"]

# Else grpcio restarts its threads in every child that a test forks, and one of them can abort it.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"

REPOSITORY = Path(__file__).resolve().parent.parent


@pytest.fixture(autouse=True)
def _no_ambient_defaults(monkeypatch):
    """Keeps a developer's own settings from pointing a test at a real store."""
    for name in ("ONTO_STORE", "ONTO_WORLD", "ONTO_BRANCH", "ONTO_TOKEN", "ONTO_FILES", "ONTO_TLS_CA"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def store_path(tmp_path):
    """The folder of the store. A test that asks for it runs on no other kind."""
    return tmp_path / "store"


@pytest.fixture
def store(store_location):
    return ow.connect(store_location)


@pytest.fixture
def world(store):
    return store.create_world("test")


@pytest.fixture
def main(world):
    return world.branch("main")


@pytest.fixture
def shop(main):
    """The main branch, holding a few customers and an order."""
    return open_shop(main)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets, which is kept outside the repository."""
    folder = REPOSITORY.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def scale():
    """How many times longer than usual the randomised tests run."""
    return int(os.environ.get("ONTO_TEST_SCALE", "1"))


@dataclass
class Outcome:
    """What one run of the command did."""

    returncode: int
    stdout: str
    stderr: str

    def json(self):
        return json.loads(self.stdout)


@pytest.fixture
def onto(store_location, tmp_path):
    """Runs `onto` in `tmp_path` on the test's store, and checks its exit status unless `status=None`."""

    def run(*arguments, status=0, input=None, env=None, cwd=tmp_path):
        done = subprocess.run(
            [sys.executable, "-m", "ontoworld", *map(str, arguments)],
            input=input.encode() if isinstance(input, str) else input or b"",
            capture_output=True,
            cwd=cwd,
            env={**os.environ, "ONTO_STORE": store_location, "NO_COLOR": "1", **(env or {})},
            timeout=300,
        )
        outcome = Outcome(done.returncode, done.stdout.decode(), done.stderr.decode())
        assert status in (None, outcome.returncode), f"onto {arguments}: {outcome}"
        return outcome

    return run
