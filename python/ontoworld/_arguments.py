"""Checks on arguments that the native module could only refuse with a built-in exception."""

from __future__ import annotations

import operator
import sys
from typing import Any

from ontoworld.errors import InvalidError


def limit_of(name: str, given: Any) -> int | None:
    """A limit on a count, or `None` for none. One too large for a machine word can never be reached, and is cut."""
    if given is None:
        return None
    if isinstance(given, float) and given.is_integer():
        given = int(given)
    if isinstance(given, bool) or not hasattr(given, "__index__") or given < 0:
        raise InvalidError(f"{name} must be a whole number that is not negative, not {given!r}")
    return min(operator.index(given), sys.maxsize)
