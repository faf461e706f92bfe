"""Moving columns between numpy, Python and Arrow. Arrow's own constructors would import pandas."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Codes = NDArray[np.int32]


def to_arrow(values: NDArray[Any]) -> pa.Array:
    """A numeric array, without a copy if it is contiguous."""
    if values.dtype == np.bool_:
        return pa.Array.from_buffers(
            pa.bool_(), len(values), [None, pa.py_buffer(np.packbits(values, bitorder="little"))]
        )
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def to_numpy(values: pa.Array) -> NDArray[Any]:
    """A read-only view of a numeric array without nulls."""
    return np.from_dlpack(values)


def to_table(**columns: NDArray[Any] | pa.Array) -> pa.Table:
    arrays = [to_arrow(column) if isinstance(column, np.ndarray) else column for column in columns.values()]
    return pa.Table.from_arrays(arrays, list(columns))


def to_texts(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.zeros(len(encoded) + 1, np.int32)
    np.cumsum(np.fromiter(map(len, encoded), np.int32, len(encoded)), out=offsets[1:])
    return pa.StringArray.from_buffers(len(encoded), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


def to_coded(codes: Codes, texts: Sequence[str]) -> pa.Array:
    return pa.DictionaryArray.from_arrays(to_arrow(codes), to_texts(texts))


def run_bounds(values: NDArray[Any]) -> Ints:
    """Where each run of equal values starts, and then the length of the array."""
    changes = np.ones(len(values) + 1, np.bool_)
    np.not_equal(values[1:], values[:-1], out=changes[1:-1])
    return np.flatnonzero(changes)


def spread(first: Ints, counts: Ints) -> Ints:
    """The ranges that start at `first` and have these lengths, one after another."""
    rows: Ints = np.repeat(first - (counts.cumsum() - counts), counts) + np.arange(counts.sum())
    return rows


def order_by_code(codes: NDArray[Any]) -> Ints:
    """The stable order of non-negative codes. numpy sorts 16-bit numbers in linear time."""
    small = len(codes) and codes.max() < 1 << 16
    return np.argsort(codes.astype(np.uint16) if small else codes, kind="stable")
