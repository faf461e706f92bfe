"""The row of its lane on which each slice is drawn."""

import heapq

import numpy as np
from numpy.typing import NDArray

from npu_insight.storage.timeline.columns import Ints

#: Filling a depth at a time stops paying when a depth takes less than this share of what is left.
_WORTHWHILE_SHARE = 1 / 64


def assign_depths(start: Ints, end: Ints, group: Ints | None = None) -> NDArray[np.int32]:
    """Give each slice, in order of `start`, the lowest depth that is free when it starts.

    Slices that share a non-zero `group` are placed as one, from their first start to their last end.
    """
    if group is None or not group.any():
        return _fill_depths(start, end)
    leader = np.arange(len(start))
    grouped = np.flatnonzero(group)
    _, first, member_of = np.unique(group[grouped], return_index=True, return_inverse=True)
    leader[grouped] = grouped[first][member_of]
    group_end = end.copy()
    np.maximum.at(group_end, leader[grouped], end[grouped])
    leads = leader == np.arange(len(start))
    return _fill_depths(start[leads], group_end[leads])[np.cumsum(leads)[leader] - 1]


def _fill_depths(start: Ints, end: Ints) -> NDArray[np.int32]:
    """A depth holds the first slice left, then the first that starts once that has ended, and so on."""
    depth = np.zeros(len(start), np.int32)
    if (end[:-1] <= start[1:]).all():
        return depth
    left = np.arange(len(start))
    successor = np.maximum(np.searchsorted(start, end), left + 1)
    level = 0
    while len(left):
        stays = _off_chain(successor)
        place = np.zeros(len(left) + 1, np.int64)
        np.cumsum(stays, out=place[1:])
        kept = np.flatnonzero(stays)
        left, successor = left[kept], place[successor[kept]]
        level += 1
        depth[left] = level
        if len(left) < 32 or len(left) > len(stays) * (1 - _WORTHWHILE_SHARE):
            depth[left] += np.array(_sweep(start[left].tolist(), end[left].tolist()), np.int32)
            break
    return depth


def _off_chain(successor: Ints) -> NDArray[np.bool_]:
    """Which rows are not met by following `successor` from row 0."""
    off, steps, row, count = bytearray(b"\1") * len(successor), successor.data, 0, len(successor)
    while row < count:
        off[row] = 0
        row = steps[row]
    return np.frombuffer(off, np.bool_)


def _sweep(starts: list[int], ends: list[int]) -> list[int]:
    """The same rule a slice at a time, for very deep piles."""
    busy: list[tuple[int, int]] = []
    free: list[int] = []
    depths = []
    for start, end in zip(starts, ends, strict=True):
        while busy and busy[0][0] <= start:
            heapq.heappush(free, heapq.heappop(busy)[1])
        depth = heapq.heappop(free) if free else len(busy)
        heapq.heappush(busy, (end, depth))
        depths.append(depth)
    return depths
