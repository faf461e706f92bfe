"""Follows each kernel's launch back through CANN and the task queue to the Python call that caused it."""

import enum
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from npu_insight.analysis.views.window import Window
from npu_insight.arrays.grouping import groups, row_pairs
from npu_insight.arrays.joins import lookup, take
from npu_insight.arrays.types import Array
from npu_insight.storage.timeline.slices import Slices


class Role(enum.IntEnum):
    """A link in the chain from Python to the device."""

    PYTHON_CALL = 0
    PYTHON_OP = 1
    ENQUEUE = 2
    DEQUEUE = 3
    CANN_API = 4
    LAUNCH = 5
    HARDWARE_TASK = 6


PYTHON_CALL = "^<built-in"
PYTHON_OP = "^(aten|npu|vllm)::"
ENQUEUE = "^Enqueue"
DEQUEUE = "^Dequeue"
ACLOP = "aclopCompileAndExecute"
ACLNN = "^(AscendCL@)?aclnn"
LAUNCH = "^(Node@launch$|launch)"
"""The names that play each role."""


class Links(NamedTuple):
    """The flows of one category: the slices that they join, and when."""

    source: Array
    source_time: Array
    target: Array
    target_time: Array

    def where(self, kept: Array) -> "Links":
        return Links(*(column[kept] for column in self))

    def ending_in(self, window: Window) -> "Links":
        """Those that join two slices, and have at least one end in the window."""
        inside = window.holds(self.source_time, self.source_time) | window.holds(self.target_time, self.target_time)
        return self.where(inside & (self.source >= 0) & (self.target >= 0))

    def leaving(self, slices: Slices) -> "Links":
        """Those that start on one of these slices."""
        return self.where(lookup(slices.id, self.source) >= 0)

    def sources(self, targets: Array) -> Array:
        return take(self.source, lookup(self.target, targets), -1)

    def targets(self, sources: Array) -> Array:
        return take(self.target, lookup(self.source, sources), -1)


@dataclass(frozen=True)
class Chains:
    """A column per launch and a row per `Role`. Where a link was not found, its slice is -1."""

    slice: Array
    start: Array
    end: Array
    name: Array
    compiled: Array
    """For each launch, whether it went through aclop and not aclnn."""

    def __len__(self) -> int:
        return len(self.compiled)

    def __getitem__(self, columns: Array) -> "Chains":
        links = (self.slice, self.start, self.end, self.name)
        slices, start, end, name = (part[:, columns] for part in links)
        return Chains(slices, start, end, name, self.compiled[columns])

    def has(self, *roles: Role) -> Array:
        return np.asarray((self.slice[list(roles)] >= 0).all(axis=0))


def enclosing(outer: Slices, inner: Slices) -> Array:
    """For each of `inner`, the id of the innermost of `outer` that holds it whole, or -1."""
    outer = outer[np.lexsort((-outer.duration, outer.start))]
    # The row past the last stands for "none": it outlasts everything, and -1 indexes it.
    ends = np.append(outer.end, np.iinfo(np.int64).max)
    parent = np.arange(-1, len(outer))
    _climb(parent[:-1], outer.end + 1, ends, parent)
    found = outer.start.searchsorted(inner.start, "right") - 1
    _climb(found, inner.end, ends, parent)
    return take(outer.id, found, -1)


def _climb(rows: Array, until: Array, ends: Array, parent: Array) -> None:
    """Replace each row by its parents in turn, until it lasts as long as `until`."""
    short = np.flatnonzero(ends[rows] < until)
    while len(short):
        rows[short] = parent[rows[short]]
        short = short[ends[rows[short]] < until[short]]


def enclosing_on_thread(outer: Slices, outer_thread: Array, inner: Slices, inner_thread: Array) -> Array:
    """`enclosing`, among the slices of the same thread."""
    found = np.full(len(inner), -1, np.int64)
    for (thread,), rows in groups(inner_thread):
        found[rows] = enclosing(outer[outer_thread == thread], inner[rows])
    return found


def launches_inside(calls: Slices, launches: Slices) -> tuple[Array, Array]:
    """Pairs of ids: each call with each launch that it holds, or with -1 if it holds none."""
    launches = launches[np.lexsort((launches.end, launches.start))]
    call, launch = row_pairs(launches.start.searchsorted(calls.start), launches.start.searchsorted(calls.end, "right"))
    held = launches.end[launch] <= calls.end[call]
    bare = np.flatnonzero(np.bincount(call[held], minlength=len(calls)) == 0)
    call = np.concatenate([call[held], bare])
    launch = np.concatenate([launches.id[launch[held]], np.full(len(bare), -1)])
    order = np.argsort(call, kind="stable")
    return calls.id[call[order]], launch[order]
