"""A real Dask scheduler and its worker processes, on loopback."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack

import pytest

from ontoworld.examples.bank import data
from ontoworld.examples.bank.transforms import ModelTraining
from servers import free_port
from serving import wait_for

CUSTOMERS = 40


class Cluster:
    def __init__(self, distributed, folder, env, running):
        self.folder, self.running = folder, running
        self.env = {**{name: value for name, value in os.environ.items() if not name.startswith("AWS_")}, **env}
        file = folder / "scheduler.json"
        self.start("scheduler", "--port", free_port(), "--scheduler-file", file)
        wait_for(lambda: file.exists() and file.read_text().rstrip().endswith("}"), "the Dask scheduler")
        self.address = json.loads(file.read_text())["address"]
        self.client = running.enter_context(distributed.Client(self.address, set_as_default=False))
        self.workers = {}

    def start(self, program, *arguments):
        # Dask serves its health routes even with no dashboard, so they too are kept to loopback.
        quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *map(str, arguments), *quiet]
        with (self.folder / "log").open("ab") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log, env=self.env, cwd=self.folder)
        self.running.enter_context(process)
        self.running.callback(process.kill)
        return process

    def keep_two_workers(self):
        self.workers = {pid: worker for pid, worker in self.workers.items() if worker.poll() is None}
        while len(self.workers) < 2:
            options = ["--nthreads", 1, "--no-nanny", "--local-directory", self.folder]
            worker = self.start("worker", self.address, *options)
            self.workers[worker.pid] = worker
        wait_for(lambda: set(self.client.run(os.getpid).values()) == set(self.workers), "two Dask workers")


@pytest.fixture(scope="session")
def _dask(s3, tmp_path_factory):
    if os.environ.get("CI") != "true":
        pytest.importorskip("distributed", reason="Dask is not installed (the extra ontoworld[cluster] has it)")
    import distributed

    with ExitStack() as running:
        yield Cluster(distributed, tmp_path_factory.mktemp("dask"), s3.env, running)


@pytest.fixture
def cluster(_dask):
    _dask.keep_two_workers()
    return _dask


@pytest.fixture
def world(shared_store):
    return shared_store.connect().create_world("test")


@pytest.fixture
def bank(main):
    """`main` with a small bank and its risk model, not yet scored."""
    data.load(main, CUSTOMERS)
    main.run(ModelTraining).raise_for_status()
    return main
