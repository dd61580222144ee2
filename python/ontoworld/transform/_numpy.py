"""Columns as NumPy arrays."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_EXACT_IN_FLOAT = 2**53


def to_numpy(table: pa.Table) -> NDArray[Any]:
    """The table's one column. Null numbers become NaN, unless turning integers into floats would alter one."""
    column = table.column(0).combine_chunks()
    array: NDArray[Any] = column.to_numpy(zero_copy_only=False)
    if pa.types.is_integer(column.type) and column.null_count and (np.abs(array) >= _EXACT_IN_FLOAT).any():
        return np.array(column.to_pylist(), dtype=object)
    return array
