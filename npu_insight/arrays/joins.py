"""Joins on one integer key."""

from typing import Any

import numpy as np
import pyarrow.compute as pc

from npu_insight.arrays.arrow import to_arrow
from npu_insight.arrays.grouping import is_sorted
from npu_insight.arrays.types import Array, Ints, Keys

_SPARSEST = 8
"""A table with a place for every value is used while it has at most this many places a row."""
_FAR = 1 << 62


def lookup(keys: Keys, wanted: Keys) -> Ints:
    """For each of `wanted`, the position of the first equal key, or -1."""
    if not len(keys) or not len(wanted):
        return np.full(len(wanted), -1, np.int64)
    keys, wanted = keys.astype(np.int64, copy=False), wanted.astype(np.int64, copy=False)
    low, high = int(keys.min()), int(keys.max())
    if low > -_FAR and high < _FAR and high - low < _SPARSEST * (len(keys) + len(wanted)):
        # Each key's position plus one, with a 0 at each end for all that is out of range. The last write stays.
        table = np.zeros(high - low + 3, np.min_scalar_type(len(keys)))
        table[keys[::-1] - (low - 1)] = np.arange(len(keys), 0, -1, dtype=table.dtype)
        return np.subtract(table.take(wanted - (low - 1), mode="clip"), 1, dtype=np.int64)
    if is_sorted(keys):
        places = keys.searchsorted(wanted)
        return np.where(keys.take(places, mode="clip") == wanted, places, -1)
    return np.from_dlpack(pc.index_in(to_arrow(wanted), to_arrow(keys)).fill_null(-1)).astype(np.int64)


def take(values: Array, positions: Ints, missing: Any) -> Array:
    """`values` at `positions`, with `missing` where `lookup` found nothing."""
    return np.append(values, np.array(missing, values.dtype))[positions]
