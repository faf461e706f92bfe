"""Joins on one integer key."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from npu_insight.arrays.types import Array, Ints, Keys


def lookup(keys: Keys, wanted: Keys) -> Ints:
    """For each of `wanted`, the position of the first equal key, or -1."""
    if not len(keys) or not len(wanted):
        return np.full(len(wanted), -1, np.int64)
    low, high = int(keys.min()), int(keys.max())
    if 0 <= low <= high < 4 * (len(keys) + len(wanted)):
        table = np.full(high + 3, -1, np.int64)  # as unsigned numbers, positions are all less than -1
        places = np.arange(len(keys), dtype=np.uint64)
        np.minimum.at(table[1:].view(np.uint64), keys.astype(np.int64, copy=False), places)
        return table.take(wanted.astype(np.int64, copy=False) + 1, mode="clip")
    sought, known = (pa.array(side.astype(np.int64, copy=False)) for side in (wanted, keys))
    return np.from_dlpack(pc.index_in(sought, known).fill_null(-1)).astype(np.int64)


def take(values: Array, positions: Ints, missing: Any) -> Array:
    """`values` at `positions`, with `missing` where `lookup` found nothing."""
    return np.append(values, np.array(missing, values.dtype))[positions]
