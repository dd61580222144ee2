"""A store, and how to open one."""

from __future__ import annotations

import os
from typing import Any

from ontoworld import _native
from ontoworld._arguments import limit_of
from ontoworld.records import IoStats
from ontoworld.world import World

# SQLite's locks belong to a process, so a child that used its parent's connection could damage the catalog.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_native.before_fork)


def connect(
    location: str | os.PathLike[str] | None = None,
    *,
    author: str | None = None,
    create: bool = True,
    memory_bytes: int | None = None,
) -> Store:
    """Opens the store in a folder: by default `ONTO_STORE`, or else `.onto`.

    `author` is named in commits; by default it is `ONTO_AUTHOR`, or else the operating system's user. With
    `create=False`, a folder that holds no store is an error. `memory_bytes` is the budget of caches and sorts.
    """
    folder = os.environ.get("ONTO_STORE") or ".onto" if location is None else os.fspath(location)
    budget = limit_of("memory_bytes", memory_bytes)
    return Store(_native.Store(os.path.expanduser(folder), author, not create, budget))


def _reconnect(location: str, author: str) -> Store:
    return connect(location, author=author, create=False)


class Store:
    """Where worlds live. Threads may share one, and any number of processes may open the same folder."""

    def __init__(self, native: _native.Store) -> None:
        self._native = native

    @property
    def location(self) -> str:
        """What `connect` needs to open this store again, from any working directory."""
        return self._native.location

    @property
    def author(self) -> str:
        """Who is named in this connection's commits."""
        return self._native.author

    def create_world(self, name: str, *, description: str = "", tenant: str | None = None) -> World:
        """Makes a world with an empty `main` branch."""
        return World(self, self._native.create_world(name, description, tenant))

    def world(self, name: str) -> World:
        """The world with this name or id."""
        return World(self, self._native.world(name))

    def worlds(self) -> list[World]:
        """The worlds, by name."""
        return [World(self, native) for native in self._native.worlds()]

    def delete_world(self, name: str) -> None:
        """Deletes a world with its whole history, and frees its files. This cannot be undone."""
        self._native.delete_world(name)

    def set_world_limit(self, limit: int | None, *, tenant: str | None = None) -> None:
        """Limits how many worlds a tenant may have; `None` lifts the limit."""
        self._native.set_world_limit(tenant, limit_of("limit", limit))

    def backup(self, destination: str | os.PathLike[str]) -> None:
        """Writes a consistent copy into a new folder, which is then a store itself. Writers need not stop."""
        self._native.backup(destination)

    def io_stats(self) -> IoStats:
        """The reading and writing that this connection has done so far."""
        return IoStats(**self._native.io_stats())

    def __reduce__(self) -> tuple[Any, ...]:
        return _reconnect, (self.location, self.author)

    def __repr__(self) -> str:
        return f"<Store {self.location!r}>"
