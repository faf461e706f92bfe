"""Where a device's time went: computing, communication that computing did not hide, and idling."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from npu_insight.analysis.rounding import hundredths
from npu_insight.analysis.views.communication import GroupTime
from npu_insight.analysis.views.computing import Category
from npu_insight.arrays.types import Array

COMPUTING = "Computing Time"
EXPOSED = "Communication(Not Overlapped) Time"
COMMUNICATION = "Communication Time"
FREE = "Free Time"
END_TO_END = "E2E Time"


class DeviceTime(NamedTuple):
    """Nanoseconds. The three add up to the time from the device's first task to its last."""

    computing: int
    exposed_communication: int
    free: int


class Classified(NamedTuple):
    """Kernels in order of launch: their rows, times, and categories as places in `categories`."""

    row: Array
    start: Array
    duration: Array
    category: Array
    categories: list[Category]

    def under(self, path: Category) -> Array:
        """Which are in this category or one below it."""
        found: Array = np.array([each[: len(path)] == path for each in self.categories], bool)[self.category]
        return found


@dataclass
class Share:
    """A part of the time, in microseconds. One that is made of kernels has their count and extremes."""

    name: str
    total: float
    kernels: int = 0
    least: float = 0.0
    most: float = 0.0
    children: list["Share"] = field(default_factory=list)


def breakdown(time: DeviceTime, kernels: Classified, groups: Sequence[GroupTime]) -> list[Share]:
    """Computing by category, exposed communication by group, free time, and last their sum."""
    computing, exposed, free = (hundredths(part / 1000) for part in time)
    return [
        _computing(computing, kernels),
        Share(EXPOSED, exposed, children=[_group(group) for group in groups]),
        Share(FREE, free),
        Share(END_TO_END, exposed + computing + free),
    ]


def _computing(total: float, kernels: Classified) -> Share:
    if not len(kernels.row):
        return Share(COMPUTING, total)
    share = _kernels(COMPUTING, kernels, ())
    share.total = rest = total
    share.children.sort(key=lambda child: child.name)
    for child in share.children:
        rest -= child.total
    if rest > 0:
        share.children.append(Share("Other", rest))
    return share


def _kernels(name: str, kernels: Classified, path: Category) -> Share:
    inside = kernels.under(path)
    times = kernels.duration[inside] / 1000
    present, first = np.unique(kernels.category[inside], return_index=True)
    paths = [kernels.categories[code] for code in present[np.argsort(first)]]
    names = dict.fromkeys(each[len(path)] for each in paths if len(each) > len(path))
    children = [_kernels(child, kernels, (*path, child)) for child in names]
    return Share(name, float(times.cumsum()[-1]), len(times), float(times.min()), float(times.max()), children)


def _group(group: GroupTime) -> Share:
    parts = [Share("Wait Time", group.wait * 0.001), Share("Transmit Time", max(0, group.total - group.wait) * 0.001)]
    return Share(group.name, group.total * 0.001, children=parts)
