"""The slice on which a flow starts or ends. The arrays are one lane's, in order of start; -1 means none."""

import numpy as np

from npu_insight.arrays.types import Ints


def bind_targets(start: Ints, time: Ints) -> Ints:
    """The first slice that starts at or after each time."""
    row = np.searchsorted(start, time)
    return np.where(row < len(start), row, -1)


def bind_sources(start: Ints, end: Ints, time: Ints) -> Ints:
    """The first slice that starts at each time, or else the last to start of those that hold it."""
    if not len(start):
        return np.full(len(time), -1)
    row = np.searchsorted(start, time)
    inside = np.flatnonzero(start[np.minimum(row, len(start) - 1)] != time)
    if len(inside):
        row[inside] = _last_reaching(end, row[inside], time[inside])
    return row


def _last_reaching(end: Ints, before: Ints, time: Ints) -> Ints:
    """The last row under `before` whose end is at or after `time`, by a search in a tree of maxima."""
    levels = [end]
    while len(levels[-1]) > 1:
        levels.append(np.maximum(levels[-1][:-1:2], levels[-1][1::2]))
    # The rows under `before` are whole nodes, one for each of its set bits; the lowest bit is the nearest.
    node, height = np.full(len(time), -1), np.zeros(len(time), np.int64)
    for level, maxima in enumerate(levels):
        asking = np.flatnonzero((node < 0) & (before >> level & 1 == 1))
        found = asking[maxima[(before[asking] >> level) - 1] >= time[asking]]
        node[found], height[found] = (before[found] >> level) - 1, level
    for level in reversed(range(int(height.max()))):
        above = np.flatnonzero(height > level)
        node[above] = 2 * node[above] + (levels[level][2 * node[above] + 1] >= time[above])
    return node
