"""From decoded columns to Arrow tables."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from npu_insight.parsers.raw.keys import Mask
from npu_insight.parsers.raw.text import Text
from npu_insight.storage.timeline.columns import to_arrow


class Partial(NamedTuple):
    """Numbers, of which only the `known` ones mean anything."""

    values: NDArray[Any]
    known: Mask


def arrow_column(column: NDArray[Any] | Text | Partial) -> pa.Array:
    if isinstance(column, Text):
        return column.arrow()
    if isinstance(column, Partial) and column.known.all():
        return to_arrow(column.values)
    if isinstance(column, Partial):
        values, validity = to_arrow(column.values), pa.py_buffer(np.packbits(column.known, bitorder="little"))
        return pa.Array.from_buffers(values.type, len(values), [validity, values.buffers()[1]])
    return to_arrow(column)


def arrow_table(columns: Mapping[str, NDArray[Any] | Text | Partial]) -> pa.Table:
    return pa.Table.from_arrays([arrow_column(column) for column in columns.values()], list(columns))
