"""The tokens that a server takes, and whom they stand for."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, TypeAlias

from ontoworld.records import Raw

#: Each role may do all that those before it may.
Role: TypeAlias = Literal["reader", "writer", "admin", "operator"]


@dataclass(frozen=True)
class Principal:
    """Whom a token stands for. It sees only the worlds of `tenant`, and `user` is the author of what it writes."""

    tenant: str
    user: str
    role: Role


@dataclass(frozen=True)
class Token(Principal):
    """A token for a server. `id` names it and grants nothing.

    `secret` is what `connect` takes as `token`. The store does not keep it, so only `create_token` gives it.
    """

    id: str
    description: str
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None
    secret: str | None = field(default=None, repr=False, compare=False)

    @classmethod
    def _from(cls, raw: Raw, secret: str | None = None) -> Token:
        return cls(
            **raw["principal"],
            id=raw["id"],
            description=raw["description"],
            created_at=datetime.fromisoformat(raw["created_at"]),
            expires_at=raw["expires_at"] and datetime.fromisoformat(raw["expires_at"]),
            revoked_at=raw["revoked_at"] and datetime.fromisoformat(raw["revoked_at"]),
            secret=secret,
        )
