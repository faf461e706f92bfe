"""Lanes and slices, as the reader hands them out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import numpy as np

from npu_insight.arrays.types import Array, Floats


class Lane(msgspec.Struct, kw_only=True):
    """A row of the table of lanes, with its number. The columns are described there."""

    number: int
    parent: int = -1
    kind: str = "thread"
    layer: str = "other"
    device: int | None = None
    process_id: str = ""
    process_name: str = ""
    label: str = ""
    thread_id: str = ""
    thread_name: str = ""
    meta_type: str = ""
    group_name: str = ""
    rank_list: list[str] = []
    series: list[str] = []
    model_id: int | None = None
    shown_depth: int = 0
    shown_pid: str = ""
    shown_tid: str = ""
    searchable: bool = True
    summarised: bool = True
    max_depth: int = 0
    first_slice: int = 0
    slices: int = 0
    first_value: int = 0
    samples: int = 0


@dataclass(frozen=True, slots=True)
class Slices:
    """Some slices, as read-only columns. `id` is the row in the store, and `name` a code of `Timeline.names`."""

    id: Array
    start: Array
    duration: Array
    depth: Array
    name: Array

    @classmethod
    def join(cls, parts: Sequence["Slices"]) -> "Slices":
        if len(parts) == 1:
            return parts[0]
        if not parts:
            return cls(*[np.empty(0, np.int64)] * len(cls.__slots__))
        return cls(*(np.concatenate([getattr(part, column) for part in parts]) for column in cls.__slots__))

    def __len__(self) -> int:
        return len(self.id)

    def __getitem__(self, rows: slice | Array) -> "Slices":
        return Slices(self.id[rows], self.start[rows], self.duration[rows], self.depth[rows], self.name[rows])

    @property
    def end(self) -> Array:
        end: Array = self.start + self.duration
        return end

    def within(self, start: int, end: int) -> "Slices":
        """Those that overlap or touch this stretch of time. The slices must be sorted by start."""
        begun = self[: self.start.searchsorted(end, "right")]
        inside = int(begun.start.searchsorted(start))
        earlier = np.flatnonzero(begun[:inside].end >= start)
        if len(earlier) == 0 or earlier[0] + len(earlier) == inside:
            return begun[inside - len(earlier) :]
        return Slices.join([begun[earlier], begun[inside:]])


class Ends(NamedTuple):
    """One end of each of some flows. `slice` is -1 where no slice is there."""

    lane: Array
    time: Array
    slice: Array


class Flows(NamedTuple):
    """The flows of one category, sorted by when they start. The table of flows describes the columns."""

    source: Ends
    target: Ends
    flow_id: Array
    in_category: Array
    in_details: Array


class Samples(NamedTuple):
    """A counter's samples in order of time. `values` and `decimals` have a column for each series."""

    time: Array
    values: Floats
    decimals: Array
