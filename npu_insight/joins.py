"""Joins and groups on integer keys."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Keys = NDArray[np.integer[Any]]


def lookup(keys: Keys, wanted: Keys) -> Ints:
    """For each of `wanted`, the position of the first equal key, or -1."""
    if not len(keys) or not len(wanted):
        return np.full(len(wanted), -1, np.int64)
    low, high = int(keys.min()), int(keys.max())
    if 0 <= low <= high < 4 * (len(keys) + len(wanted)):
        table = np.full(high + 3, len(keys), np.int64)
        np.minimum.at(table, keys.astype(np.int64, copy=False) + 1, np.arange(len(keys)))
        table[table == len(keys)] = -1
        return table.take(wanted.astype(np.int64, copy=False) + 1, mode="clip")
    order = np.argsort(keys, kind="stable")
    found = order.take(np.searchsorted(keys[order], wanted), mode="clip")
    found[keys[found] != wanted] = -1
    return found


def take(values: NDArray[Any], positions: Ints, missing: Any) -> NDArray[Any]:
    """`values` at `positions`, with `missing` where `lookup` found nothing."""
    return np.append(values, np.array(missing, values.dtype))[positions]


def groups(*keys: Keys) -> Iterator[tuple[tuple[int, ...], Ints]]:
    """Each distinct combination of keys, in ascending order, with its rows in their given order."""
    order = np.lexsort(keys[::-1])
    begins = np.zeros(len(order), bool)
    begins[:1] = True
    for key in keys:
        ordered = key[order]
        begins[1:] |= ordered[1:] != ordered[:-1]
    for rows in np.split(order, np.flatnonzero(begins))[1:]:
        yield tuple(int(key[rows[0]]) for key in keys), rows
