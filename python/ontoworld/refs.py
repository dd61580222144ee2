"""What can name a state of a world."""

from __future__ import annotations

from typing import Protocol, TypeAlias

from ontoworld.errors import ArgumentError


class HasRef(Protocol):
    """A branch, snapshot, commit or release."""

    @property
    def ref(self) -> str:
        """The text that names it."""


#: `"main"`, `"v1"`, a commit id or a prefix of one, `"main~2"`, `"main@2026-03-01T12:00:00Z"`, or an object for one.
Ref: TypeAlias = str | HasRef


def ref_text(ref: Ref) -> str:
    """The ref as text."""
    if isinstance(ref, str):
        return ref
    if not hasattr(ref, "ref"):
        raise ArgumentError(
            f"a ref is text, or a Branch, Snapshot, Commit or Release, not {type(ref).__name__}",
            'write it like "main", "main~2" or "main@2026-03-01T12:00:00Z"',
        )
    return ref.ref
