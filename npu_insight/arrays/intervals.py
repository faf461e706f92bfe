"""Sets of time, and the overlap of computing with communication."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from npu_insight.arrays.types import Ints

_FEW_PARTS = 4
"""Merging this many sorted lists is quicker than sorting them afresh."""


class Intervals(NamedTuple):
    starts: Ints
    ends: Ints

    @property
    def length(self) -> int:
        return int((self.ends - self.starts).sum())


class Overlap(NamedTuple):
    """How a device spent its time."""

    computing: Intervals
    communication: Intervals
    not_overlapped: Intervals
    free: Intervals


def union(starts: Ints, ends: Ints, sort: Literal["quicksort", "stable"] = "quicksort") -> Intervals:
    """The same time as sorted, disjoint intervals. Those that touch are joined."""
    return close_gaps(np.sort(starts, kind=sort), np.sort(ends, kind=sort), 0)


def sorted_union(starts: Ints, ends: Ints) -> Intervals:
    """`union` of intervals that are sorted by start, which needs no sorting."""
    return close_gaps(starts, np.maximum.accumulate(ends), 0)


def union_all(parts: Sequence[Intervals]) -> Intervals:
    """`union` of one or more lists of intervals."""
    starts, ends = map(np.concatenate, zip(*parts, strict=True))
    return union(starts, ends, "stable" if len(parts) <= _FEW_PARTS else "quicksort")


def close_gaps(starts: Ints, ends: Ints, gap: int) -> Intervals:
    """Of intervals whose starts and ends are both in order, those at most `gap` apart become one."""
    last = np.flatnonzero(starts[1:] - ends[:-1] > gap if gap else starts[1:] > ends[:-1])
    return Intervals(np.concatenate([starts[:1], starts[last + 1]]), np.concatenate([ends[last], ends[-1:]]))


def subtract(whole: Intervals, part: Intervals) -> Intervals:
    """The time in `whole` but not in `part`; each is sorted and disjoint."""
    opens, closes = np.concatenate([whole.starts, part.ends]), np.concatenate([whole.ends, part.starts])
    times = np.concatenate([opens, closes])
    order = np.argsort(times, kind="stable")
    times = times[order]
    inside = np.cumsum(np.where(order < len(opens), 1, -1))[:-1] == 1
    kept = np.flatnonzero(inside & (times[1:] > times[:-1]))
    return Intervals(times[kept], times[kept + 1])


def overlap(computing: Intervals, communication: Intervals, others: Intervals) -> Overlap:
    """Free time is what neither kind of work covers, from the first start to the last end of these and `others`."""
    computing, communication = union(*computing), union(*communication)
    busy = union_all([computing, communication])
    free = busy
    if len(busy.starts):
        first, last = others.starts.min(initial=busy.starts[0]), others.ends.max(initial=busy.ends[-1])
        free = subtract(Intervals(np.array([first]), np.array([last])), busy)
    return Overlap(computing, communication, subtract(communication, computing), free)
