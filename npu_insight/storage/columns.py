"""A chunk of one column, as bytes.

Times and row numbers are large but close to their neighbours. As small differences they compress several times as fast
as they would whole, and no worse. Any other column is an Arrow stream.
"""

import struct

import numpy as np
import pyarrow as pa

from npu_insight.arrays.arrow import one_piece, to_arrow, to_numpy, to_table
from npu_insight.arrays.types import Array
from npu_insight.storage.format import pack_table, unpack_table

_LZ4 = pa.Codec("lz4_raw")
_ARROW, _VALUES, _STEPS = b"A", b"V", b"S"
_HEAD = struct.Struct("<cBBqqq")
"""The form, the bytes of a value and of a stored number, the count, the first value, and the least stored number."""
_SHORT = 1 << 16


def pack_column(column: pa.Array | pa.ChunkedArray) -> bytes:
    if column.type in (pa.int32(), pa.int64()) and len(column) and not column.null_count:
        return _pack_integers(to_numpy(one_piece(column)))
    return _ARROW + pack_table(to_table(values=column))


def _pack_integers(values: Array) -> bytes:
    """One or more signed integers. Differences that overflow do so again, the other way, when they are added up."""
    form, numbers, low, high = _VALUES, values, int(values.min()), int(values.max())
    if high - low >= _SHORT:
        steps = np.empty_like(values)
        np.subtract(values[1:], values[:-1], out=steps[1:])
        steps[0] = steps[1]
        least, most = int(steps.min()), int(steps.max())
        if most - least <= high - low:
            form, numbers, low, high = _STEPS, steps, least, most
    stored = (numbers - low).astype(np.min_scalar_type(high - low))
    head = _HEAD.pack(form, values.itemsize, stored.itemsize, len(values), values[0], low)
    return head + bytes(_LZ4.compress(stored, asbytes=True))


def unpack_column(packed: bytes) -> pa.Array:
    if packed.startswith(_ARROW):
        return one_piece(unpack_table(memoryview(packed)[1:]).column(0))
    return to_arrow(unpack_array(packed))


def unpack_array(packed: bytes) -> Array:
    """As `unpack_column`, for numpy."""
    if packed.startswith(_ARROW):
        return np.asarray(unpack_column(packed).to_numpy(zero_copy_only=False))
    form, size, stored_size, count, first, low = _HEAD.unpack_from(packed)
    stored = _LZ4.decompress(memoryview(packed)[_HEAD.size :], count * stored_size)
    values = np.frombuffer(stored, f"u{stored_size}").astype(f"i{size}")
    if low:
        values += low
    if form == _STEPS:
        values[0] = first
        np.cumsum(values, out=values)
    values.flags.writeable = False
    return values
