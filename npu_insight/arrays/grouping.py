"""Runs of equal values, groups of rows, and ranges of them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from npu_insight.arrays.arrow import to_arrow, to_numpy
from npu_insight.arrays.texts import sort_keys
from npu_insight.arrays.types import Array, Codes, Ints, Keys, Mask, Rows


def is_sorted(values: Array) -> bool:
    return bool((values[1:] >= values[:-1]).all())


def run_bounds(values: Array) -> Ints:
    """Where each run of equal values starts, and then the length of the array."""
    changes = np.ones(len(values) + 1, np.bool_)
    np.not_equal(values[1:], values[:-1], out=changes[1:-1])
    return np.flatnonzero(changes)


def spread(first: Ints, counts: Ints) -> Ints:
    """The ranges that start at `first` and have these lengths, one after another."""
    rows: Ints = np.repeat(first - (counts.cumsum() - counts), counts) + np.arange(counts.sum())
    return rows


def order_by_code(codes: Array) -> Ints:
    """The stable order of non-negative codes. numpy sorts 16-bit numbers in linear time."""
    small = len(codes) and codes.max() < 1 << 16
    return np.argsort(codes.astype(np.uint16) if small else codes, kind="stable")


def starts_of_runs(*key: Array) -> Mask:
    """Which rows have another key than the row before them."""
    changed = np.zeros(len(key[0]), bool)
    changed[:1] = True
    for column in key:
        changed[1:] |= column[1:] != column[:-1]
    return changed


def groups(*keys: Keys) -> Iterator[tuple[tuple[int, ...], Ints]]:
    """Each distinct combination of keys, in ascending order, with its rows in their given order."""
    order = np.lexsort(keys[::-1])
    begins = starts_of_runs(*(key[order] for key in keys))
    for rows in np.split(order, np.flatnonzero(begins))[1:]:
        yield tuple(int(key[rows[0]]) for key in keys), rows


def extremes(slot: Array, values: Array, slots: int) -> tuple[Array, Array]:
    """The least and the greatest of the values in each slot."""
    least, greatest = np.full(slots, np.iinfo(np.int64).max), np.full(slots, np.iinfo(np.int64).min)
    np.minimum.at(least, slot, values)
    np.maximum.at(greatest, slot, values)
    return least, greatest


def first_seen(keys: Array) -> tuple[Array, Array]:
    """A code for each key, counted in order of first appearance, and the row where each code first appears."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return np.argsort(order)[inverse], first[order]


def item_places(counts: Ints) -> tuple[Ints, Ints]:
    """For rows that each hold `counts` items: every item's row, and its place within that row."""
    return row_pairs(np.zeros_like(counts), counts)


def row_pairs(first: Ints, stop: Ints) -> tuple[Ints, Ints]:
    """Each `i` with each number from `first[i]` up to `stop[i]`."""
    counts = stop - first
    rows = np.repeat(np.arange(len(first)), counts)
    return rows, np.arange(len(rows)) + (stop - counts.cumsum())[rows]


def group_codes(columns: Sequence[Any]) -> tuple[Rows, int]:
    """Number the distinct rows of some columns, in their order. Gives each row's number, and how many there are."""
    values, codes = distinct(sort_keys(columns[0]))
    for column in columns[1:]:
        others, more = distinct(sort_keys(column))
        values, codes = distinct(codes.astype(np.int64) * len(others) + more)
    return codes.astype(np.intp), len(values)


def distinct(keys: Array) -> tuple[Array, Codes]:
    """The distinct keys in ascending order, and each key's place among them. It is quick for a few integers."""
    if keys.dtype.kind not in "iu" or not len(keys):
        values, places = np.unique(keys, return_inverse=True)
        return values, places.astype(np.int32)
    low = keys.min()
    width = int(keys.max()) - int(low) + 1
    if width == 1:
        return keys[:1].copy(), np.zeros(len(keys), np.int32)
    if width > 4 * len(keys):
        coded = to_arrow(keys).dictionary_encode()
        values = to_numpy(coded.dictionary)
        order = np.argsort(values)
        return values[order], np.argsort(order).astype(np.int32).take(to_numpy(coded.indices))
    places, seen = np.subtract(keys, low, dtype=np.int64, casting="unsafe"), np.zeros(width, bool)
    seen[places] = True
    present, codes = np.flatnonzero(seen), np.empty(width, np.int32)
    codes[present] = np.arange(len(present))
    return present.astype(keys.dtype) + low, codes.take(places)
