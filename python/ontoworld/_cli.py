"""The entry point of the `onto` command. Every import here delays every command."""

import sys

from ontoworld import _native


def main() -> int:
    """Runs the command line and returns its exit status."""
    return _native.run_cli(sys.argv[1:])
