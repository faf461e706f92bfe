"""Sets of time, and the overlap of computing with communication."""

from typing import NamedTuple

import numpy as np

from npu_insight.joins import Ints


class Intervals(NamedTuple):
    starts: Ints
    ends: Ints


class Overlap(NamedTuple):
    """How a device spent its time."""

    computing: Intervals
    communication: Intervals
    not_overlapped: Intervals
    free: Intervals


def union(starts: Ints, ends: Ints) -> Intervals:
    """The same time as sorted, disjoint intervals. Those that touch are joined."""
    starts, ends = np.sort(starts), np.sort(ends)
    gaps = np.flatnonzero(starts[1:] > ends[:-1])
    return Intervals(np.concatenate([starts[:1], starts[gaps + 1]]), np.concatenate([ends[gaps], ends[-1:]]))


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
    busy = union(*(np.concatenate(pair) for pair in zip(computing, communication, strict=True)))
    free = busy
    if len(busy.starts):
        first, last = others.starts.min(initial=busy.starts[0]), others.ends.max(initial=busy.ends[-1])
        free = subtract(Intervals(np.array([first]), np.array([last])), busy)
    return Overlap(computing, communication, subtract(communication, computing), free)
