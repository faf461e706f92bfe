"""The order of a simulator's instructions that start together, which decides the row on which each is drawn.

None of them contains another, so any order is right. This is the one that MindStudio Insight shows on Linux, where
sorted slices pass through a median-of-three quicksort. Following it gives the same picture in both programs.
"""

import numpy as np

from npu_insight.arrays.grouping import spread
from npu_insight.arrays.types import Array, Ints

_SETTLED = 16
"""A range of at most this many keeps the order of its equals."""


def order_ties(start: Ints, bounds: Ints) -> Ints:
    """A permutation that moves only equal starts of one lane. `start` is sorted between each two `bounds`."""
    fresh = np.ones(len(start), np.bool_)
    fresh[1:] = start[1:] != start[:-1]
    fresh[bounds[:-1]] = True
    return np.arange(len(start)) if fresh.all() else quicksort_order(np.cumsum(fresh, dtype=np.int32), bounds)


def quicksort_order(key: Array, bounds: Ints) -> Ints:
    """The order that sorts `key` between each two `bounds`. Each such stretch has greater keys than the one before."""
    order, key, first, stop = np.arange(len(key)), key.copy(), bounds[:-1], bounds[1:]
    repeats = np.cumsum(np.diff(np.sort(key), prepend=key[:1]) == 0)
    # Each round splits all ranges at once. One that has no equals ends in the same order however it is split.
    for _ in range(2 * len(key).bit_length()):
        first, stop = first[stop - first > _SETTLED], stop[stop - first > _SETTLED]
        live = repeats[stop - 1] > repeats[first]
        if not live.any():
            break
        first, stop = first[live], stop[live]
        _swap(key, order, first, _median(key, first + 1, (first + stop) // 2, stop - 1))
        cut = _partition(key, order, first, stop)
        first, stop = np.column_stack([first, cut]).ravel(), np.column_stack([cut, stop]).ravel()
    return order.take(np.argsort(key, kind="stable"))


def _median(key: Array, a: Ints, b: Ints, c: Ints) -> Ints:
    ab, ac, bc = key[a] < key[b], key[a] < key[c], key[b] < key[c]
    return np.where(ab, np.where(bc, b, np.where(ac, c, a)), np.where(ac, a, np.where(bc, c, b)))


def _partition(key: Array, order: Ints, first: Ints, stop: Ints) -> Ints:
    """Hoare's partition of each range round its first key; gives where each upper part starts."""
    pivot = np.repeat(key[first], np.diff(first[1:], prepend=0, append=len(key)))
    highs, lows = np.flatnonzero(key >= pivot), np.flatnonzero(key <= pivot)
    high, low = highs.searchsorted(first + 1), lows.searchsorted(stop) - 1
    # The n-th high key from the left changes places with the n-th low key from the right, until the two meet.
    swaps = np.zeros(len(first), np.int64)
    for bit in reversed(range(int((stop - first).max()).bit_length())):
        last = swaps + (1 << bit) - 1
        apart = highs.take(high + last, mode="clip") < lows.take(low - last, mode="clip")
        swaps += (apart & (high + last < len(highs))) << bit
    _swap(key, order, highs[spread(high, swaps)], lows[-spread(-low, swaps)])
    next_high = np.where(high + swaps < len(highs), highs.take(high + swaps, mode="clip"), stop)
    return np.minimum(next_high, np.where(swaps > 0, lows.take(low - swaps + 1, mode="clip"), stop))


def _swap(key: Array, order: Ints, these: Ints, those: Ints) -> None:
    for column in (key, order):
        column[these], column[those] = column[those], column[these]
