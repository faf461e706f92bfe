"""Moving columns between numpy, Python and Arrow. Arrow's own constructors would import pandas."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from npu_insight.arrays.types import Array, Codes, Mask


def to_arrow(values: Array) -> pa.Array:
    """A numeric array, without a copy if it is contiguous."""
    if values.dtype == np.bool_:
        return pa.Array.from_buffers(
            pa.bool_(), len(values), [None, pa.py_buffer(np.packbits(values, bitorder="little"))]
        )
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def to_numpy(values: pa.Array) -> Array:
    """A read-only view of a numeric array without nulls."""
    return np.from_dlpack(values)


def to_table(**columns: Array | pa.Array) -> pa.Table:
    arrays = [to_arrow(column) if isinstance(column, np.ndarray) else column for column in columns.values()]
    return pa.Table.from_arrays(arrays, list(columns))


def to_texts(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.zeros(len(encoded) + 1, np.int32)
    np.cumsum(np.fromiter(map(len, encoded), np.int32, len(encoded)), out=offsets[1:])
    return pa.StringArray.from_buffers(len(encoded), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


def to_coded(codes: Codes, texts: Sequence[str]) -> pa.Array:
    return pa.DictionaryArray.from_arrays(to_arrow(codes), to_texts(texts))


def with_nulls(values: Array, known: Mask) -> pa.Array:
    """A numeric array that is null where `known` is false."""
    buffers = [pa.py_buffer(np.packbits(known, bitorder="little")), to_arrow(values).buffers()[1]]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def one_piece(column: pa.ChunkedArray | pa.Array) -> pa.Array:
    """Without a copy if it is in one piece already."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
