"""What the communication that no computing hid was spent on: waiting for peers, or moving data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from npu_insight.analysis.views.window import Window
from npu_insight.arrays.intervals import Intervals
from npu_insight.arrays.types import Array
from npu_insight.storage.timeline.slices import Slices

WAIT, SEND = "Notify_Wait", "RDMASend"


class GroupTime(NamedTuple):
    """A communication group's exposed time, in nanoseconds."""

    name: str
    total: int
    wait: int


def time_inside(stretches: Intervals, slices: Slices) -> Array:
    """How much of each slice lies in the stretches, which are sorted and disjoint."""
    before = np.append(0, (stretches.ends - stretches.starts).cumsum())
    ends = np.append(np.int64(0), stretches.ends)

    def until(times: Array) -> Array:
        begun = stretches.starts.searchsorted(times, "right")
        return np.where(begun > 0, before[begun] - np.maximum(ends[begun] - times, 0), 0)

    inside: Array = until(slices.end) - until(slices.start)
    return inside


def waits(plane: Slices, is_wait: Array, is_send: Array) -> Slices:
    """The tasks of a plane that wait for a peer. A wait that completes an RDMA transfer is part of the transfer."""
    wait, send = is_wait[plane.name], is_send[plane.name]

    def back(flags: Array, steps: int) -> Array:
        return np.append(np.zeros(steps, bool), flags)[: len(flags)]

    transfer = (back(send, 1) & back(send, 2)) | (back(wait, 2) & back(send, 3) & back(send, 4))
    return plane[wait & ~transfer]


def group_time(
    name: str, operators: Slices, planes: Sequence[tuple[Slices, Slices]], exposed: Intervals, window: Window
) -> GroupTime:
    """`planes` are each plane's tasks and its `waits`. The group waits as long as the plane that waits least."""
    waited = [
        int(time_inside(exposed, waiting.within(*window)).sum())
        for tasks, waiting in planes
        if len(tasks.within(*window))
    ]
    return GroupTime(name, int(time_inside(exposed, operators.within(*window)).sum()), min(waited, default=0))
