"""The slices of one table, sorted, on their way into the store."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from npu_insight.arrays.types import Codes, Ints
from npu_insight.parsers.profiler_db.events import Events
from npu_insight.storage.timeline.arrange import Arranged, lane_depths, lane_order
from npu_insight.storage.timeline.drafts import NewLane, flatten
from npu_insight.storage.timeline.packing import Packed, pack_lanes
from npu_insight.storage.timeline.slices import Ends

_FIRST_NAMES = ("", "cpu_op")
"""A slice's category is one of these: whether it is a framework's operator."""
_STRETCH_ROWS = 1 << 16
"""Neighbouring lanes are packed together up to this many slices."""


class Family:
    """Each family is sorted alone, so that several can be at once; `place` then fits them together.

    The events are sorted in place, a column at a time. All else that the store holds is made for a stretch at a time.
    """

    def __init__(self, events: Events, strings: Sequence[str]) -> None:
        self.events = events
        self.names = events.names or strings
        order, events.start, _ = lane_order(events.lane, events.start)
        for column in ("lane", "end", "name", "connection", "is_operator"):
            if (values := getattr(events, column)) is not None:
                setattr(events, column, values.take(order))
        self.connection = np.empty(0, np.int64) if events.connection is None else events.connection
        np.maximum(events.start, events.end, out=events.end)
        self._order = order.astype(np.min_scalar_type(len(order)))
        self._bounds = np.searchsorted(events.lane, np.arange(len(events.lanes) + 1, dtype=np.int32))
        self._lane_numbers = np.zeros(len(events.lanes), np.int32)
        self._shifts = np.zeros(len(events.lanes), np.int64)

    def place(self, lane: int, number: int, first_slice: int) -> int:
        """Say where the store holds a lane and its slices. Gives the number of the slice after them."""
        self._lane_numbers[lane], self._shifts[lane] = number, first_slice - self._bounds[lane]
        return int(self._shifts[lane] + self._bounds[lane + 1])

    def stored(self, rows: Ints) -> Ends:
        """Where the store holds these slices."""
        lane = self.events.lane[rows]
        return Ends(self._lane_numbers.take(lane), self.events.start[rows], rows + self._shifts.take(lane))

    def pack(self, lanes: range, name_codes: Codes) -> Packed:
        """Some neighbouring lanes, as the store holds them."""
        events, bounds = self.events, self._bounds[lanes.start : lanes.stop + 1]
        rows, count = slice(bounds[0], bounds[-1]), bounds[-1] - bounds[0]
        start, end, none = events.start[rows], events.end[rows], np.zeros(count, np.int32)
        depth = lane_depths(start, end, bounds - bounds[0])
        slices = Arranged(
            self._lane_numbers[lanes].repeat(np.diff(bounds)),
            start,
            end - start,
            depth,
            name_codes.take(events.name[rows]),
            none if events.is_operator is None else events.is_operator[rows].astype(np.int32),
            none,
            events.args(self._order[rows].astype(np.int64)) if events.args else np.full(count, -1),
        )
        return pack_lanes(slices, int(self._shifts[lanes.start] + bounds[0]))


class Stretch(NamedTuple):
    """Lanes that are neighbours in their family and in the store."""

    family: Family
    lanes: range
    slices: int


class Assembly:
    """Families, placed as their lanes lie in a tree."""

    def __init__(self, families: Sequence[Family], tree: Sequence[NewLane]) -> None:
        owners = {id(lane): (family, own) for family in families for own, lane in enumerate(family.events.lanes)}
        self.stretches: list[Stretch] = []
        """All slices, in the store's order."""
        first_slice = 0
        for number, (lane, _) in enumerate(flatten(tree)):
            if id(lane) in owners:
                family, own = owners[id(lane)]
                count = family.place(own, number, first_slice) - first_slice
                self._add_lane(family, own, count)
                first_slice += count
        self.names = {name: code for code, name in enumerate(_FIRST_NAMES)}
        self._codes = {family: self._add_names(family) for family in families}

    def pack(self, stretch: Stretch) -> Packed:
        return stretch.family.pack(stretch.lanes, self._codes[stretch.family])

    def _add_lane(self, family: Family, lane: int, count: int) -> None:
        last = self.stretches[-1] if self.stretches else None
        if last and last.family is family and last.lanes.stop == lane and last.slices + count <= _STRETCH_ROWS:
            self.stretches[-1] = Stretch(family, range(last.lanes.start, lane + 1), last.slices + count)
        elif count:
            self.stretches.append(Stretch(family, range(lane, lane + 1), count))

    def _add_names(self, family: Family) -> Codes:
        """Only the strings that name a slice go into the store's dictionary."""
        codes = np.zeros(len(family.names), np.int32)
        codes[family.events.name] = 1
        used = np.flatnonzero(codes)
        codes[used] = [self.names.setdefault(family.names[code], len(self.names)) for code in used.tolist()]
        return codes
