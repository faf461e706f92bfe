"""Chooses what to draw when a window holds more than a screen can show."""

import bisect
import dataclasses
import itertools
from collections.abc import Sequence

import numpy as np

from npu_insight.arrays.grouping import order_by_code
from npu_insight.arrays.types import Array, Floats
from npu_insight.storage.timeline.depths import assign_depths
from npu_insight.storage.timeline.slices import Slices

SCREEN_STEPS = 1000
COUNTER_SAMPLES = 10_000


def depth_order(depth: Array) -> tuple[Array, list[int]]:
    """The order that groups rows by depth and else keeps them as they are, and where each depth begins and ends."""
    order = order_by_code(depth)
    return order, depth[order].searchsorted(np.arange(depth.max(initial=0) + 2, dtype=depth.dtype)).tolist()


def thin_slices(slices: Slices, start: int, end: int) -> Slices:
    """Of the slices at one depth that start within a step of each other, the longest; sorted by depth, then start."""
    order, bounds = depth_order(slices.depth)
    step = (end - start) // SCREEN_STEPS
    if not step or not len(slices):
        return slices[order]
    starts, durations = slices.start[order].data, slices.duration[order]
    firsts = []
    for row, stop in itertools.pairwise(bounds):
        limit = start + step
        if row < stop and starts[row] <= limit:
            firsts.append(row)
            row = bisect.bisect_right(starts, limit, row, stop)
        while row < stop:
            firsts.append(row)
            limit = starts[row] + step
            row += 1
            if row < stop and starts[row] <= limit:
                row = bisect.bisect_right(starts, limit, row, stop)
    return slices[order[_last_greatest(durations, np.array(firsts))]]


def thin_samples(values: Floats) -> Array:
    """The rows of a counter to draw: where it changes, and the last, which ends the line.

    Of very many, each stretch keeps its lowest and its highest total, so that no peak is lost.
    """
    if not len(values):
        return np.empty(0, np.intp)
    bits = values.view(np.int64)  # as numbers, two absent values would differ
    rows = np.flatnonzero(np.concatenate([[True], (bits[1:] != bits[:-1]).any(axis=1)]))
    if len(rows) > COUNTER_SAMPLES:
        total = np.nan_to_num(values[rows]).sum(axis=1)
        firsts = np.linspace(0, len(rows), COUNTER_SAMPLES // 2, endpoint=False, dtype=np.intp)
        rows = rows[np.unique(np.concatenate([[0], _last_greatest(total, firsts), _last_greatest(-total, firsts)]))]
    return np.append(rows, len(values) - 1)


def merge_lanes(lanes: Sequence[Slices]) -> Slices:
    """Several lanes as one, sorted by start, at depths where none covers another."""
    slices = Slices.join(lanes)
    slices = slices[np.argsort(slices.start, kind="stable")]
    return dataclasses.replace(slices, depth=assign_depths(slices.start, slices.end))


def _last_greatest(values: Array, firsts: Array) -> Array:
    """The row of the greatest value in each group; of equals, the last."""
    stops = np.append(firsts[1:], len(values))
    greatest = np.flatnonzero(values == np.repeat(np.maximum.reduceat(values, firsts), stops - firsts))
    rows: Array = greatest[greatest.searchsorted(stops) - 1]
    return rows
