"""The server under load."""

import json
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path
from typing import Self

import numpy as np

import ontoworld as ow
from bench.parts.memory import resident_mib


class Server:
    """`onto serve` on loopback, with its default settings and its log in a file."""

    def __init__(self, store: Path) -> None:
        self.store, self.address = store, "127.0.0.1:0"
        self.token = ow.connect(store).create_token("bench", "admin").secret
        self.start()

    def start(self) -> None:
        command = [sys.executable, "-m", "ontoworld", "serve", "--json", "--store", str(self.store)]
        log = self.store.with_suffix(".log")
        with log.open("a") as errors:
            self.process = subprocess.Popen([*command, "--listen", self.address], stdout=subprocess.PIPE, stderr=errors)
        assert self.process.stdout
        with self.process.stdout as output:
            started = output.readline()
        assert started, log.read_text()[-2000:]
        self.address = json.loads(started)["address"]

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def restart(self) -> None:
        """SIGKILL, then a new process at the same address."""
        self.kill()
        self.start()

    def connect(self) -> ow.Store:
        return ow.connect(f"grpc://{self.address}", token=self.token)

    def resident_mib(self) -> int:
        return resident_mib(self.process.pid)

    def commits_and_syncs(self) -> np.ndarray:
        connection = HTTPConnection(self.address)
        connection.request("GET", "/metrics", headers={"Authorization": f"Bearer {self.token}"})
        figures = dict(line.rsplit(" ", 1) for line in connection.getresponse().read().decode().splitlines())
        connection.close()
        return np.array([float(figures[name]) for name in ("onto_commits_total", "onto_commit_syncs_total")])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
