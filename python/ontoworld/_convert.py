"""Objects of other libraries, reduced to the few kinds that the native module takes."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import Enum
from typing import Any

from ontoworld.errors import InvalidError, ValidationError


def to_builtin(value: Any) -> object:
    """The same value as a built-in type, or a `ValidationError` if there is none that equals it."""
    # A library that was never imported cannot have made the value.
    numpy, pandas = sys.modules.get("numpy"), sys.modules.get("pandas")
    if numpy and isinstance(value, numpy.generic | numpy.ndarray):
        return _from_numpy(value)
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return None
    if isinstance(value, datetime):
        if getattr(value, "nanosecond", 0):
            raise _too_fine(value)
        return datetime.combine(value.date(), value.timetz())
    if isinstance(value, date):
        return date(value.year, value.month, value.day)
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Enum):
        return value.value
    raise _unsupported(value)


def _from_numpy(value: Any) -> object:
    if value.ndim:
        return value.tolist() if value.dtype.kind in "biuU" else list(value)
    if value.dtype.kind == "M":
        return _from_datetime64(value)
    if value.dtype.kind == "f" and (float(value) == value or value != value):
        return float(value)
    if value.dtype.kind in "biuUSO":
        return value.item()
    raise _unsupported(value)


def _from_datetime64(value: Any) -> object:
    """NumPy's times have no zone, and count from 1970 in UTC as Arrow's do."""
    if value != value:
        return None
    if value.dtype == "datetime64[D]" and isinstance(value.item(), date):
        return value.item()
    micros = value.astype("datetime64[us]")
    if micros != value:
        raise _too_fine(value)
    if not isinstance(moment := micros.item(), datetime):
        raise ValidationError(f"{value} is outside the years 1 to 9999")
    return moment.replace(tzinfo=UTC)


def _too_fine(moment: object) -> ValidationError:
    return ValidationError(f"{moment} is finer than a microsecond", "round it to microseconds first")


def _unsupported(value: object) -> ValidationError:
    return ValidationError(
        f"no property type holds a value of type {type(value).__name__}",
        "use str, int, float, Decimal, bool, date, datetime, bytes, list or dict",
    )


def to_json(settings: object) -> str:
    """A schema or a set of options as JSON, with dates, decimals and paths as text."""
    try:
        return json.dumps(settings, default=_setting, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidError(f"cannot read the settings: {error}") from error


def _setting(value: object) -> object:
    if isinstance(value, type):
        hint = 'name a property\'s type as text, such as "string", "int" or "list<float>"'
        raise InvalidError(f"the Python class {value.__name__} cannot be a setting", hint)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal):
        return str(value)
    if isinstance(value, bytes):
        return "0x" + value.hex()
    return os.fspath(value) if isinstance(value, os.PathLike) else to_builtin(value)
