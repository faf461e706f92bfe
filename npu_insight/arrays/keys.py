"""Joins on keys of several integer columns. A result of -1 means that no row matched."""

from collections.abc import Sequence

import numpy as np

from npu_insight.arrays.grouping import is_sorted, starts_of_runs
from npu_insight.arrays.joins import take
from npu_insight.arrays.types import Array, Ints

Key = Sequence[Array]
_ROOM = 1 << 62


def ints(values: Array) -> Ints:
    """A field of records as a contiguous column. An unsigned 64-bit value keeps its bits."""
    return np.ascontiguousarray(values, np.int64)


def pick(values: Array, rows: Ints, default: float = -1) -> Array:
    """`values[rows]`, with `default` where a row is -1."""
    return take(values, rows, default) if len(values) else np.full(len(rows), default, values.dtype)


def packed(*sides: Key) -> list[Ints]:
    """For each side, one number per row. They compare, across the sides too, as the rows' keys do."""
    sizes = [len(side[0]) for side in sides]
    total, room = np.zeros(sum(sizes), np.int64), 1
    scratch = np.empty_like(total)
    for parts in zip(*sides, strict=True) if len(total) else ():
        column = np.concatenate(parts, out=scratch, casting="unsafe")
        low = int(column.min())
        width = int(column.max()) - low + 1
        if width == 1:
            continue
        if room * width > _ROOM:
            total, room = _ranks(total)
        if room * width > _ROOM:
            (column, width), low = _ranks(column), 0
        column -= low
        total *= width
        total += column
        room *= width
    return np.split(total, np.cumsum(sizes)[:-1])


def order_by(*key: Array) -> Ints:
    """The rows in order of a key; equal rows keep their order."""
    return np.argsort(packed(key)[0], kind="stable")


def grouped(*key: Array) -> tuple[Ints, Ints]:
    """Each row's group, numbered in order of the key, and each group's first row."""
    _, first, group = np.unique(packed(key)[0], return_index=True, return_inverse=True)
    return group, first


def occurrence(*key: Array) -> Ints:
    """How many earlier rows have the same key as each row."""
    (keys,) = packed(key)
    order, rows = np.argsort(keys, kind="stable"), np.arange(len(keys))
    counts = np.empty_like(rows)
    counts[order] = rows - np.maximum.accumulate(rows * starts_of_runs(keys[order]))
    return counts


def last_match(key: Key, wanted: Key) -> Ints:
    """For each wanted key, the last row that has it."""
    if not (len(key[0]) and len(wanted[0])):
        return np.full(len(wanted[0]), -1)
    keys, sought = packed(key, wanted)
    rows = _last_up_to(keys, sought)
    return np.where(keys[rows] == sought, rows, -1)


def nth_match(key: Key, wanted: Key, nth: Ints) -> Ints:
    """For each wanted key, its `nth` row counted from 0, or its last if it has too few."""
    return as_of(key, occurrence(*key), wanted, nth)


def as_of(key: Key, time: Array, wanted: Key, when: Array) -> Ints:
    """For each wanted key, its latest row whose time is not after `when`."""
    if not (len(time) and len(when)):
        return np.full(len(when), -1)
    keys, sought = packed(key, wanted)
    rows = _last_up_to(*packed((keys, time), (sought, when)))
    return np.where(keys[rows] == sought, rows, -1)


def nearest(key: Key, time: Ints, wanted: Key, when: Ints) -> Ints:
    """For each wanted key, its row whose time is closest to `when`."""
    before, after = as_of(key, time, wanted, when), as_of(key, -time, wanted, -when)
    is_later = (before < 0) | (after >= 0) & (pick(time, after) - when < when - pick(time, before))
    return np.where(is_later, after, before)


def _last_up_to(keys: Ints, sought: Ints) -> Ints:
    if is_sorted(keys):
        return np.searchsorted(keys, sought, side="right") - 1
    order = np.argsort(keys, kind="stable")
    return pick(order, np.searchsorted(keys[order], sought, side="right") - 1)


def _ranks(values: Ints) -> tuple[Ints, int]:
    found, ranks = np.unique(values, return_inverse=True)
    return ranks, len(found)
