"""The row of its lane on which each slice is drawn."""

import heapq

import numpy as np

from npu_insight.arrays.types import Codes, Ints, Mask

_MAX_PASSES = 64
"""After this many passes over a lane, going a slice at a time is cheaper than going a depth at a time."""
_FEW = 32


def assign_depths(start: Ints, end: Ints, group: Ints | None = None) -> Codes:
    """Give each slice, in order of `start`, the lowest depth that is free when it starts.

    Slices that share a non-zero `group` are placed as one, from their first start to their last end.
    """
    if group is None or not group.any():
        return _place(start, end)
    leader = np.arange(len(start))
    grouped = np.flatnonzero(group)
    _, first, member_of = np.unique(group[grouped], return_index=True, return_inverse=True)
    leader[grouped] = grouped[first][member_of]
    group_end = end.copy()
    np.maximum.at(group_end, leader[grouped], end[grouped])
    leads = leader == np.arange(len(start))
    depth: Codes = _place(start[leads], group_end[leads])[np.cumsum(leads)[leader] - 1]
    return depth


def _place(start: Ints, end: Ints) -> Codes:
    """Where slices nest like calls, the depth of one is the number that are open when it starts."""
    count = len(start)
    if (end[:-1] <= start[1:]).all():
        return np.zeros(count, np.int32)
    rows = np.arange(count + 1)
    successor = np.maximum(np.searchsorted(start, end), rows[1:])
    depth: Codes = (rows - np.bincount(successor, minlength=count + 1).cumsum()).astype(np.int32)
    # A slice that closes under an open one leaves a hole, and the count is wrong until all have closed.
    holes = np.flatnonzero(depth[successor] > depth[:-1])
    if len(holes):
        pile = np.cumsum(depth[:-1] == 0)
        tangled = np.zeros(pile[-1] + 1, np.bool_)
        tangled[pile[holes]] = True
        left, successor = _keep(tangled[pile], rows, successor)
        depth[left] = _fill_depths(successor)
    return depth[:-1]


def _keep(kept: Mask, rows: Ints, successor: Ints) -> tuple[Ints, Ints]:
    """The kept rows, and for each the place among them of the first that starts once it has ended."""
    place = np.zeros(len(kept) + 1, np.int64)
    np.cumsum(kept, out=place[1:])
    chosen = np.flatnonzero(kept)
    return rows[chosen], place[successor[chosen]]


def _fill_depths(successor: Ints) -> Codes:
    """A depth holds the first slice left, then the first that starts once that has ended, and so on."""
    depth, left = np.zeros(len(successor), np.int32), np.arange(len(successor))
    level, budget = 0, _MAX_PASSES * len(left)
    while len(left) > _FEW and (budget := budget - len(left)) > 0:
        left, successor = _keep(_off_chain(successor), left, successor)
        depth[left] = level = level + 1
    depth[left] += np.array(_sweep(successor.tolist()), np.int32)
    return depth


def _off_chain(successor: Ints) -> Mask:
    """Which rows are not met by following `successor` from row 0."""
    off, steps, row, count = bytearray(b"\1") * len(successor), successor.data, 0, len(successor)
    while row < count:
        off[row] = 0
        row = steps[row]
    return np.frombuffer(off, np.bool_)


def _sweep(successors: list[int]) -> list[int]:
    """The same rule a slice at a time, for very deep piles."""
    busy: list[tuple[int, int]] = []
    free: list[int] = []
    depths = []
    for row, successor in enumerate(successors):
        while busy and busy[0][0] <= row:
            heapq.heappush(free, heapq.heappop(busy)[1])
        depth = heapq.heappop(free) if free else len(busy)
        heapq.heappush(busy, (successor, depth))
        depths.append(depth)
    return depths
