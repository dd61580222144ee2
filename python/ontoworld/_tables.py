"""Tables and data frames, as Arrow streams."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from ontoworld.errors import InvalidError, ValidationError

#: Gives the Arrow array of a column's values, as the type of the property that has the column's name.
Typed: TypeAlias = Callable[[str, list[Any]], Any]

_WHAT_IS_TAKEN = "give an Arrow table or reader, a pandas or Polars DataFrame, or a dict of columns"


def to_stream(table: Any, typed: Typed) -> object:
    """An object with `__arrow_c_stream__` for a table, a data frame or a dict of columns."""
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
