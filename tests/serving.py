"""A real `onto serve` on a free loopback port, for tests."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from pathlib import Path

import ontoworld as ow

ONTO = [sys.executable, "-m", "ontoworld"]
PATIENCE = 120


def wait_for(find, what):
    """The first answer of `find` that is true."""
    deadline = time.monotonic() + PATIENCE
    while not (found := find()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return found


class Server:
    """`onto serve` on a store, with more `flags`. `env` adds to its environment, as a shared store needs."""

    def __init__(self, store_location, *flags, env=None, cwd=None):
        self.store = str(store_location)
        self.flags = [str(flag) for flag in flags]
        inherited = {name: value for name, value in os.environ.items() if name not in ("ONTO_TOKEN", "ONTO_WORLD")}
        self.env = {**inherited, "ONTO_STORE": self.store, "NO_COLOR": "1", **(env or {})}
        self.cwd = cwd
        self.address = "127.0.0.1:0"
        self._tokens = {}
        self._folder = tempfile.TemporaryDirectory(prefix="onto-serve-")
        self._stdout, self._stderr = (Path(self._folder.name) / name for name in ("stdout", "stderr"))
        self._start()

    def _start(self):
        with self._stdout.open("wb") as stdout, self._stderr.open("ab") as stderr:
            self.process = subprocess.Popen(
                [*ONTO, "serve", "--json", "--listen", self.address, *self.flags],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env=self.env,
                cwd=self.cwd,
            )
        try:
            wait_for(lambda: "\n" in self._stdout.read_text() or self.process.poll() is not None, "the server")
            assert self.process.poll() is None, f"the server did not start:\n{self.log()}"
        except BaseException:
            self.kill()
            raise
        started = json.loads(self._stdout.read_text().splitlines()[0])
        self.address, self.url, self.http = started["address"], started["grpc"], started["http"]

    def token(self, role="writer", tenant="default", user="ada"):
        """A token's secret. The same arguments give the same token, so make your own to revoke."""
        if (role, tenant, user) not in self._tokens:
            self._tokens[role, tenant, user] = self.new_token(role, tenant, user)
        return self._tokens[role, tenant, user]

    def new_token(self, role="writer", tenant="default", user="ada"):
        """The secret of a token that nobody else holds."""
        command = [*ONTO, "token", "create", "--tenant", tenant, "--user", user, "--role", role]
        done = subprocess.run(command, capture_output=True, text=True, env=self.env, cwd=self.cwd, timeout=PATIENCE)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def connect(self, role="writer", tenant="default", user="ada", **options):
        """The remote store, as that user sees it."""
        return ow.connect(self.url, token=self.token(role, tenant, user), **options)

    def request(self, path, token=None, data=None, headers=None, method=None, context=None):
        """The status and text of one HTTP reply."""
        bearer = {"Authorization": f"Bearer {token}"} if token else {}
        request = urllib.request.Request(self.http + path, data, {**bearer, **(headers or {})}, method=method)
        direct = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
        )
        try:
            with direct.open(request, timeout=PATIENCE) as reply:
                return reply.status, reply.read().decode()
        except urllib.error.HTTPError as refusal:
            with refusal:
                return refusal.code, refusal.read().decode()

    def metric(self, name, **labels):
        """The sum of a metric's series that have these labels."""
        status, text = self.request("/metrics", self.token("operator"))
        assert status == 200, text
        series = re.findall(rf"^{name}(\{{.*\}})? (\S+)$", text, re.MULTILINE)
        wanted = [f'{label}="{value}"' for label, value in labels.items()]
        return sum(float(value) for found, value in series if all(pair in found for pair in wanted))

    def log(self):
        """All that it has written to standard error, across restarts."""
        return self._stderr.read_text()

    def kill(self):
        """Ends it at once, with SIGKILL."""
        self.process.kill()
        self.process.wait()

    def restart(self):
        """Starts it again at the same address, stopping it first if need be."""
        self.stop()
        self._start()

    def stop(self, how=signal.SIGTERM):
        """Asks it to stop, and returns its exit status."""
        self.process.send_signal(how)
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.kill()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        self._folder.cleanup()
