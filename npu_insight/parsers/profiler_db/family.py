"""The slices of one table, sorted, on their way into the store."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from npu_insight.arrays.types import Codes, Ints
from npu_insight.parsers.profiler_db.events import Events
from npu_insight.storage.timeline.arrange import Arranged, arrange
from npu_insight.storage.timeline.drafts import NewLane, NewSlices, flatten
from npu_insight.storage.timeline.writer import Bound

_FIRST_NAMES = ("", "cpu_op")
"""A slice's category is one of these: whether it is a framework's operator."""


class Family:
    """Each family is sorted alone, so that several can be at once; `place` then fits them together."""

    def __init__(self, events: Events, strings: Sequence[str]) -> None:
        self.lanes = events.lanes
        self.names = events.names or strings
        category = None if events.is_operator is None else events.is_operator.astype(np.int32)
        slices = NewSlices(events.lane, events.start, events.end, events.name, category, args=events.args)
        self.slices, order = arrange(slices)
        self.connection = np.empty(0, np.int64) if events.connection is None else events.connection[order]
        self._bounds = np.searchsorted(self.slices.lane, np.arange(len(self.lanes) + 1, dtype=np.int32))
        self._lane_numbers = np.zeros(len(self.lanes), np.int32)
        self._shifts = np.zeros(len(self.lanes), np.int64)

    def place(self, lane: int, number: int, first_slice: int) -> int:
        """Say where the store holds a lane and its slices. Gives the number of the slice after them."""
        self._lane_numbers[lane], self._shifts[lane] = number, first_slice - self._bounds[lane]
        return int(self._shifts[lane] + self._bounds[lane + 1])

    def stored(self, rows: Ints) -> Bound:
        """Where the store holds these slices."""
        lane = self.slices.lane[rows]
        return Bound(self._lane_numbers[lane], self.slices.start[rows], rows + self._shifts[lane])

    def stretch(self, first_lane: int, last_lane: int, name_codes: Codes) -> Arranged:
        """The slices of some neighbouring lanes, as the store holds them."""
        rows = slice(self._bounds[first_lane], self._bounds[last_lane + 1])
        part = Arranged._make(column[rows] for column in self.slices)
        return part._replace(lane=self._lane_numbers.take(part.lane), name=name_codes.take(part.name))


class Assembly:
    """Families, placed as their lanes lie in a tree."""

    def __init__(self, families: Sequence[Family], tree: Sequence[NewLane]) -> None:
        owners = {id(lane): (family, own) for family in families for own, lane in enumerate(family.lanes)}
        self._lanes: list[tuple[Family, int]] = []
        first_slice = 0
        for number, (lane, _) in enumerate(flatten(tree)):
            if id(lane) in owners:
                family, own = owners[id(lane)]
                first_slice = family.place(own, number, first_slice)
                self._lanes.append((family, own))
        self.names = {name: code for code, name in enumerate(_FIRST_NAMES)}
        self._codes = {family: self._add_names(family) for family in families}

    def stretches(self) -> Iterator[Arranged]:
        """All slices, in the store's order."""
        runs = itertools.groupby(enumerate(self._lanes), key=lambda item: (item[1][0], item[1][1] - item[0]))
        for (family, _), run in runs:
            lanes = [own for _, (_, own) in run]
            yield family.stretch(lanes[0], lanes[-1], self._codes[family])

    def _add_names(self, family: Family) -> Codes:
        """Only the strings that name a slice go into the store's dictionary."""
        codes = np.zeros(len(family.names), np.int32)
        codes[family.slices.name] = 1
        used = np.flatnonzero(codes)
        codes[used] = [self.names.setdefault(family.names[code], len(self.names)) for code in used.tolist()]
        return codes
