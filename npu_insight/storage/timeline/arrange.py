"""Putting slices in their stored order, with their depths. This is pure, so that it can run in any process."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from npu_insight.arrays.grouping import is_sorted, order_by_code, run_bounds
from npu_insight.arrays.types import Codes, Ints, Mask
from npu_insight.storage.timeline.binding import bind_sources, bind_targets
from npu_insight.storage.timeline.depths import assign_depths
from npu_insight.storage.timeline.drafts import NewSlices
from npu_insight.storage.timeline.ties import order_ties


class Arranged(NamedTuple):
    """The slices of some whole lanes, as the columns of `SLICES`."""

    lane: Codes
    start: Ints
    duration: Ints
    depth: Codes
    name: Codes
    category: Codes
    color: Codes
    args: Ints

    def bind(self, lane: Codes, time: Ints, is_source: Mask) -> Ints:
        """The row on which each end of a flow lies, or -1."""
        rows, order = np.full(len(lane), -1), order_by_code(lane)
        for low, high in itertools.pairwise(run_bounds(lane[order]).tolist()):
            ends = order[low:high]
            first, stop = (self.lane.searchsorted(lane[ends[0]], side) for side in ("left", "right"))
            start, sources, targets = self.start[first:stop], ends[is_source[ends]], ends[~is_source[ends]]
            if len(sources):
                rows[sources] = bind_sources(start, start + self.duration[first:stop], time[sources])
            rows[targets] = bind_targets(start, time[targets])
            rows[ends[rows[ends] >= 0]] += first
        return rows


def lane_order(lane: Codes, start: Ints) -> tuple[Ints, Ints, Ints]:
    """The stable order by lane and start, the starts in that order, and the `run_bounds` of the lanes."""
    order = order_by_code(lane)
    start, bounds = start[order], run_bounds(lane[order])
    for rows in _stretches(bounds):
        if not is_sorted(start[rows]):
            by_time = np.argsort(start[rows], kind="stable")
            start[rows], order[rows] = start[rows][by_time], order[rows][by_time]
    return order, start, bounds


def lane_depths(start: Ints, end: Ints, bounds: Ints, group: Ints | None = None) -> Codes:
    """The depths of sorted slices, whose lanes have these `run_bounds`."""
    depth = np.empty(len(start), np.int32)
    for rows in _stretches(bounds):
        depth[rows] = assign_depths(start[rows], end[rows], None if group is None else group[rows])
    return depth


def arrange(slices: NewSlices, group: Ints | None = None, instructions: bool = False) -> tuple[Arranged, Ints]:
    """Sort slices whose `lane` is a lane's number. Also gives, for each sorted row, the row that it was.

    Slices that start together keep their order, unless they are a simulator's `instructions`.
    """
    order, start, bounds = lane_order(slices.lane, slices.start)
    if instructions:
        order = order[order_ties(start, bounds)]
    end = np.maximum(slices.end[order], start)
    depth = lane_depths(start, end, bounds, None if group is None else group[order])
    lane, name, category, color = (
        np.zeros(len(order), np.int32) if codes is None else codes[order]
        for codes in (slices.lane, slices.name, slices.category, slices.color)
    )
    args = np.full(len(order), -1) if slices.args is None else slices.args[order]
    return Arranged(lane, start, end - start, depth, name, category, color, args), order


def _stretches(bounds: Ints) -> Iterator[slice]:
    return itertools.starmap(slice, itertools.pairwise(bounds.tolist()))
