"""Totals of the slices in a box, and the time that a slice spent in none of those below it."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from npu_insight.analysis.timeline.drawing import depth_order
from npu_insight.arrays.grouping import extremes
from npu_insight.arrays.intervals import sorted_union
from npu_insight.arrays.types import Array
from npu_insight.storage.timeline.slices import Slices


class Total(NamedTuple):
    """The selected slices of one name."""

    name: int
    occurrences: int
    duration: int
    self_time: int
    shortest: int
    longest: int
    lanes: list[int]
    """Where they are, as places in the list of lanes that was given."""


def self_times(slices: Slices) -> Array:
    """For one lane's slices, sorted by start: each duration, less those of the slices wholly inside, one level down."""
    if not slices.depth.any():
        return slices.duration
    order, bounds = depth_order(slices.depth)
    start, duration = slices.start[order], slices.duration[order]
    end, own = start + duration, duration.copy()
    for above, first, stop in zip(bounds, bounds[1:], bounds[2:], strict=False):
        parent = start[above:first].searchsorted(start[first:stop], "right") + (above - 1)
        inside = (parent >= above) & (end[first:stop] <= end[parent])
        np.subtract.at(own, parent[inside], duration[first:stop][inside])
    found = np.empty_like(own)
    found[order] = own
    return found


def covered_time(slices: Slices, start: int, end: int) -> int:
    """How much of this stretch lies under any of the slices, which are sorted by start."""
    return sorted_union(slices.start.clip(start, end), slices.end.clip(start, end)).length


def at_depths(slices: Slices, least: int, greatest: int | None) -> Array:
    """Which slices are between these depths."""
    found: Array = slices.depth >= least
    return found if greatest is None else found & (slices.depth <= greatest)


def totals(lanes: Sequence[Slices], least: int, greatest: int | None, *, by_depth: bool) -> list[Total]:
    """A total per name, over the slices between two depths. Names come as they are met, lane by lane:
    in order of time or, with `by_depth`, of depth and then time."""
    if not any(map(len, lanes)):
        return []
    slices, own = Slices.join(lanes), np.concatenate([self_times(lane) for lane in lanes])
    lane = np.repeat(np.arange(len(lanes)), [len(each) for each in lanes])
    if least or greatest is not None:
        chosen = at_depths(slices, least, greatest)
        slices, own, lane = slices[chosen], own[chosen], lane[chosen]
    counts = np.bincount(slices.name)
    names = np.flatnonzero(counts)
    slot = (np.cumsum(counts > 0) - 1)[slices.name]
    place = np.arange(len(slices))
    if by_depth:
        place += (lane * (int(slices.depth.max(initial=0)) + 1) + slices.depth) * len(slices)
    columns = (
        names,
        counts[names],
        _sums(slot, slices.duration, len(names)),
        _sums(slot, own, len(names)),
        *extremes(slot, slices.duration, len(names)),
    )
    found = list(map(Total, *(column.tolist() for column in columns), ([] for _ in names)))
    for number, (first, stop) in enumerate(itertools.pairwise(lane.searchsorted(np.arange(len(lanes) + 1)))):
        for each in np.flatnonzero(np.bincount(slot[first:stop])).tolist():
            found[each].lanes.append(number)
    return [found[each] for each in extremes(slot, place, len(names))[0].argsort().tolist()]


def _sums(slot: Array, values: Array, slots: int) -> Array:
    found = np.zeros(slots, np.int64)
    np.add.at(found, slot, values)
    return found
