"""One module a peer. Each imports its library only when it runs."""

from importlib import import_module

from bench.peers.base import Peer

CLASSES = ("OntoWorld", "DoltLite", "SQLite", "DuckDB", "DuckLake", "Delta", "Iceberg", "Lance", "Polars")
PEERS = {name.lower(): name for name in CLASSES}


def peer_class(name: str) -> type[Peer]:
    cls: type[Peer] = getattr(import_module(f"bench.peers.{name}"), PEERS[name])
    return cls
