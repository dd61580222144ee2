"""Tables and data frames, as Arrow streams."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from ontoworld.errors import InvalidError, ValidationError

#: Gives the Arrow array of a column's values, as the type of the property that has the column's name.
Typed: TypeAlias = Callable[[str, list[Any]], Any]

_WHAT_IS_TAKEN = "give an Arrow table or reader, a pandas or Polars DataFrame, a dict of columns, or a list of dicts"


def is_table(source: object) -> bool:
    """Whether it is an Arrow object or a data frame."""
    return any(hasattr(source, way) for way in ("__arrow_c_stream__", "__arrow_c_array__", "__dataframe__"))


def to_stream(table: Any, typed: Typed) -> Any:
    """An object with `__arrow_c_stream__` for a table, a data frame, a dict of columns or a list of dicts."""
    if isinstance(table, list | tuple) and table and all(isinstance(row, Mapping) for row in table):
        table = _as_columns(table)
    if isinstance(table, Mapping):
        _require_columns(table)
    pandas = sys.modules.get("pandas")
    is_frame = pandas and isinstance(table, pandas.DataFrame)
    if hasattr(table, "__arrow_c_stream__") and not is_frame:
        return table
    if not (is_frame or isinstance(table, Mapping) or hasattr(table, "__arrow_c_array__")):
        raise not_a_table(table)

    import pyarrow

    try:
        if is_frame:
            return _from_pandas(table, typed)
        if isinstance(table, Mapping):
            table = {name: typed(name, list(cells)) if _is_nested(cells) else cells for name, cells in table.items()}
        return pyarrow.table(table)
    except (ValueError, TypeError, OverflowError, pyarrow.ArrowException) as error:
        reasons = "; ".join(map(str, error.args))
        raise ValidationError(f"the table cannot be read as Arrow: {reasons}", "give each column one type") from error


def not_a_table(source: object) -> InvalidError:
    """The error for a source that has no named columns."""
    return InvalidError(f"cannot read rows from an object of type {type(source).__name__}", _WHAT_IS_TAKEN)


def _as_columns(rows: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """A name that only some rows have is refused: as null, it would erase the others' values."""
    for number, row in enumerate(rows, 1):
        if odd := row.keys() ^ rows[0].keys():
            raise ValidationError(
                f"only one of the rows 1 and {number} has {min(map(repr, odd))}",
                "give every dict the same names, or upsert them one by one in a transaction",
            )
    return {name: [row[name] for row in rows] for name in rows[0]}


def _require_columns(columns: Mapping[str, Any]) -> None:
    for name, cells in columns.items():
        if isinstance(cells, str | bytes | int | float | None):
            raise ValidationError(
                f"the column {name!r} is a single value, not a list", "for one row, give a list of one dict"
            )


def _from_pandas(frame: Any, typed: Typed) -> object:
    import pyarrow

    nested = [name for name, cells in frame.items() if _is_nested(cells)]
    # An index with no name is only the row numbers, perhaps with gaps left by a filter.
    table = pyarrow.Table.from_pandas(frame.drop(columns=nested), preserve_index=any(frame.index.names))
    names, columns = table.column_names, table.columns
    for name in nested:
        names.append(name)
        columns.append(typed(name, frame[name].where(frame[name].notna(), None).tolist()))
    return pyarrow.table(columns, names=names)


def _is_nested(cells: Any) -> bool:
    """Whether Arrow must not guess the column's type: it would give every dict the keys of all the others."""
    holds_objects = isinstance(cells, list | tuple) or str(getattr(cells, "dtype", "")) == "object"
    return holds_objects and any(issubclass(kind, Mapping | list | tuple) for kind in set(map(type, cells)))
