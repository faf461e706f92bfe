"""From decoded columns to Arrow tables."""

from collections.abc import Mapping
from typing import NamedTuple

import pyarrow as pa

from npu_insight.arrays.arrow import to_arrow, with_nulls
from npu_insight.arrays.types import Array, Mask
from npu_insight.parsers.raw.text import Text


class Partial(NamedTuple):
    """Numbers, of which only the `known` ones mean anything."""

    values: Array
    known: Mask


def arrow_column(column: Array | Text | Partial) -> pa.Array:
    if isinstance(column, Text):
        return column.arrow()
    if isinstance(column, Partial):
        return to_arrow(column.values) if column.known.all() else with_nulls(*column)
    return to_arrow(column)


def arrow_table(columns: Mapping[str, Array | Text | Partial]) -> pa.Table:
    return pa.Table.from_arrays([arrow_column(column) for column in columns.values()], list(columns))
