"""A store, and how to open one."""

from __future__ import annotations

import os
from datetime import timedelta
from typing import Any

from ontoworld import _native
from ontoworld._arguments import limit_of, names_wrong_arguments, naming_wrong_arguments
from ontoworld.access import Principal, Role, Token
from ontoworld.errors import AlreadyExistsError, InvalidError
from ontoworld.records import IoStats
from ontoworld.world import World

# SQLite's locks belong to a process, so a child that used its parent's connection could damage the catalog.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_native.before_fork)


@naming_wrong_arguments
def connect(
    location: str | os.PathLike[str] | None = None,
    *,
    token: str | None = None,
    files: str | os.PathLike[str] | None = None,
    tls_ca: str | os.PathLike[str] | None = None,
    author: str | None = None,
    create: bool = True,
    memory_bytes: int | None = None,
) -> Store:
    """Opens a store: a folder, `postgres://…` or a server's `grpc://HOST:PORT`. By default `ONTO_STORE`, or `.onto`.

    A server takes a `token` (by default `ONTO_TOKEN`), and at `grpcs://` it is trusted by the certificates in the file
    `tls_ca` (by default `ONTO_TLS_CA`, or else the system's). A PostgreSQL store keeps its data at `files` (by default
    `ONTO_FILES`), such as `s3://bucket/prefix`.

    `author` is named in commits; by default it is `ONTO_AUTHOR`, or else the operating system's user, and on a server
    it is always the token's user. With `create=False`, a location that holds no store is an error. `memory_bytes` is
    the budget of caches and sorts.
    """
    given = os.environ.get("ONTO_STORE") or ".onto" if location is None else os.fspath(location)
    if token is not None and not isinstance(token, str):
        raise InvalidError(f"token must be text, not {type(token).__name__}", "of a Token, give its .secret")
    access = (token, _absolute(files), _absolute(tls_ca))
    native = _native.Store(
        os.path.expanduser(given), author, not create, limit_of("memory_bytes", memory_bytes), access
    )
    # An address is kept as given, since the store's own account of it leaves out the password.
    return Store(native, (given if "://" in given else native.location, *access))


def _absolute(place: str | os.PathLike[str] | None) -> str | None:
    if not place:
        return None
    text = os.fspath(place)
    return text if "://" in text else os.path.abspath(os.path.expanduser(text))


def _reconnect(author: str, location: str, token: str | None, files: str | None, tls_ca: str | None) -> Store:
    return connect(location, token=token, files=files, tls_ca=tls_ca, author=author, create=False)


@names_wrong_arguments
class Store:
    """Where worlds live. Threads may share one, and any number of processes may open the same store.

    A pickled store, world or branch connects again, and so holds any token or password that `connect` was given.
    """

    def __init__(self, native: _native.Store, way_in: tuple[str | None, ...] | None = None) -> None:
        self._native = native
        self._way_in = way_in or (native.location, None, None, None)

    @property
    def location(self) -> str:
        """Where the store is, from any working directory. It holds no secret."""
        return self._native.location

    @property
    def author(self) -> str:
        """Who is named in this connection's commits."""
        return self._native.author

    @property
    def principal(self) -> Principal | None:
        """Whom this connection's token stands for; `None` if the store was opened directly."""
        raw = self._native.principal()
        return None if raw is None else Principal(**raw)

    def create_world(
        self, name: str, *, description: str = "", tenant: str | None = None, exist_ok: bool = False
    ) -> World:
        """Makes a world with an empty `main` branch. With `exist_ok`, opens the one that already has the name."""
        try:
            return World(self, self._native.create_world(name, description, tenant))
        except AlreadyExistsError as taken:
            owner = tenant or (self.principal.tenant if self.principal else "default")
            same = [world for world in self.worlds() if world.name == name and world.tenant == owner]
            if exist_ok and same:
                return same[0]
            hint = "to open it, give exist_ok=True or call store.world(name)" if same else taken.hint
            raise AlreadyExistsError(taken.message, hint) from None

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

    def create_token(
        self,
        user: str,
        role: Role,
        *,
        tenant: str | None = None,
        expires: timedelta | None = None,
        description: str = "",
    ) -> Token:
        """Makes a token for a server of this store. Its `secret` is given only now.

        It belongs to this connection's tenant unless another is named, and without `expires` works until revoked.
        """
        if expires is not None and not (isinstance(expires, timedelta) and expires > timedelta(0)):
            raise InvalidError(f"expires must be a positive timedelta, not {expires!r}")
        return Token._from(*self._native.create_token(tenant, user, role, description, expires))

    def tokens(self) -> list[Token]:
        """The tokens, also the expired and revoked ones, without their secrets."""
        return [Token._from(raw) for raw in self._native.tokens()]

    def revoke_token(self, token: Token | str) -> None:
        """Stops a token, or the one with this id, from working."""
        self._native.revoke_token(token.id if isinstance(token, Token) else token)

    def copy_world(self, name: str, to: Store, *, new_name: str | None = None) -> World:
        """Copies a world into another store, with its whole history and the same commit ids. Writers need not stop.

        The copy appears whole or not at all, under the same name unless given another. Neither store may be a server.
        """
        if not isinstance(to, Store):
            raise InvalidError(f"to must be a Store, not {type(to).__name__}", "open it first with ontoworld.connect")
        return World(to, self._native.copy_world(name, to._native, new_name))

    def backup(self, destination: str | os.PathLike[str]) -> None:
        """Writes a consistent copy into a new folder, which is then a store itself. Writers need not stop."""
        self._native.backup(destination)

    def io_stats(self) -> IoStats:
        """The reading and writing that this connection has done so far."""
        return IoStats(**self._native.io_stats())

    def __reduce__(self) -> tuple[Any, ...]:
        return _reconnect, (self.author, *self._way_in)

    def __repr__(self) -> str:
        return f"<Store {self.location!r}>"
