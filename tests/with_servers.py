"""Runs a command beside a PostgreSQL and a SeaweedFS of its own: `python tests/with_servers.py cargo test --workspace`.

Where either is not installed the command runs without them, and the tests that need them say that they skipped.
"""

import os
import subprocess
import sys
from contextlib import ExitStack

import pytest

import servers


def run(command):
    env = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    with ExitStack() as running:
        try:
            s3 = running.enter_context(servers.seaweedfs())
            postgres = running.enter_context(servers.postgresql("max_connections=300"))
        except pytest.skip.Exception as missing:
            print(f"No shared store: {missing}", file=sys.stderr)
        else:
            url = servers.with_password(postgres.url)
            env |= {**s3.env, "ONTO_TEST_POSTGRES": url, "ONTO_TEST_FILES": f"s3://{s3.bucket}/core"}
        return subprocess.run(command, env=env).returncode


if __name__ == "__main__":
    sys.exit(run(sys.argv[1:]))
