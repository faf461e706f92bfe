"""Turns the events of one piece of a trace into columns.

Each event costs one dictionary look-up in Python, which gives its shape: its phase, lane, name, category and colour.
All else is worked out once for a shape, or on arrays.
"""

import itertools
import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from npu_insight.arrays.grouping import groups, order_by_code
from npu_insight.arrays.types import Codes, Ints, Mask
from npu_insight.parsers.trace.counters import Counter, CounterValues
from npu_insight.parsers.trace.events import DAMAGED, Event, Scalar
from npu_insight.parsers.trace.rows import PHASES, POINT, SLICE, Phase, Records, id_numbers
from npu_insight.parsers.trace.times import Times, pack, read_times
from npu_insight.storage.health import Health
from npu_insight.storage.timeline.args import BLOCK_SHIFT, pack_texts

T = TypeVar("T")

_STACK_CATEGORY = "python_function"
_MODEL_ID = re.compile(rb'"(?:Model Id|model id)"\s*:\s*"?([0-9]{1,18})')
_PHASE, _LANE, _CATEGORY, _COLOR, _NAME = range(5)


@dataclass
class Collected:
    """What a piece holds besides its slices. Lanes, texts and blocks of args are numbered within the piece."""

    events: int = 0
    lanes: list[tuple[str, str, bool]] = field(default_factory=list)
    """The process, the thread, and whether it is the thread's Python stack."""
    lane_slices: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    models: dict[int, int] = field(default_factory=dict)
    """By lane, the first model id in the args of its slices."""
    texts: list[str] = field(default_factory=list)
    shapes: Codes = field(default_factory=lambda: np.empty((0, 3), np.int32))
    """The category, colour and name of each shape."""
    blocks: list[bytes] = field(default_factory=list)
    points: Records = field(default_factory=lambda: np.empty(0, POINT))
    counters: list[tuple[str, str, Counter]] = field(default_factory=list)
    """The process and the name of each counter, with its samples."""
    metadata: list[tuple[str, str, str, bytes]] = field(default_factory=list)
    """The name, process, thread and args of each metadata event."""
    span: tuple[int, int] | None = None


def numbering(*known: T) -> "defaultdict[T, int]":
    """Gives each new key the next number."""
    return defaultdict(itertools.count(len(known)).__next__, zip(known, itertools.count()))


def _text(value: Scalar) -> str:
    return "" if value is None else str(value)


def _where(events: list[Event], chosen: Mask) -> list[Event]:
    count = np.count_nonzero(chosen)
    return events if count == len(events) else list(itertools.compress(events, chosen.tobytes())) if count else []


class Collector:
    """Takes a piece's events, a batch at a time, and then must be finished."""

    def __init__(self, simulation: bool, name: str, health: Health) -> None:
        self._simulation, self._name, self._health = simulation, name, health
        self._found = Collected()
        self._shapes: defaultdict[tuple[Scalar, ...], int] = numbering()
        self._families: dict[tuple[Scalar, ...], tuple[int, int, int, int]] = {}
        self._lanes: defaultdict[tuple[str, str, bool], int] = numbering()
        self._texts: defaultdict[str, int] = numbering("")
        self._counter_args: defaultdict[bytes, int] = numbering()
        self._counter_ids: defaultdict[Scalar, int] = numbering(None)
        self._table = np.empty((0, 5), np.int32)
        """For each shape: its phase, lane, category, colour and name."""
        self._times: list[bytes] = []
        self._durations: list[bytes] = []
        self._columns: list[tuple[Codes, Ints, Ints, Ints]] = []

    def add(self, events: list[Event]) -> None:
        shapes = self._shapes
        shape = np.fromiter([shapes[e.ph, e.pid, e.tid, e.name, e.cat, e.cname] for e in events], np.int32, len(events))
        if len(shapes) > len(self._table):
            firsts = np.maximum.accumulate(shape).searchsorted(np.arange(len(self._table), len(shapes)))
            described = [self._describe(events[row]) for row in firsts.tolist()]
            self._table = np.concatenate([self._table, np.array(described, np.int32)])
        phase = self._table[:, _PHASE].take(shape)

        ids, group = np.zeros((2, len(events)), np.int64)
        if (group_ids := [e.group_id for e in events]).count(None) < len(events):
            group = id_numbers(group_ids) + 1
        points = (phase >= Phase.BEGIN) & (phase <= Phase.FLOW_END)
        ids[points] = id_numbers([e.id for e in _where(events, points)])
        if chosen := _where(events, counters := phase == Phase.COUNTER):
            ids[counters], group[counters] = self._code_counters(chosen)
        for e in _where(events, phase == Phase.METADATA):
            self._found.metadata.append((_text(e.name), _text(e.pid), _text(e.tid), bytes(e.args)))

        self._times.append(pack([e.ts for e in events]))
        if chosen := _where(events, phase == Phase.COMPLETE):
            self._durations.append(pack([e.dur for e in chosen]))
        self._columns.append((shape, np.arange(len(events)) + (len(self._found.blocks) << BLOCK_SHIFT), ids, group))
        self._found.blocks.append(pack_texts(pack([e.args for e in events])))

    def _code_counters(self, events: list[Event]) -> tuple[list[int] | int, Ints]:
        """Numbers for their ids and for their args. The latter take the place of a slice's group."""
        ids, texts, known = [e.id for e in events], pack([e.args for e in events]).split(b"\0"), self._counter_args
        codes = np.fromiter([known[text] for text in texts], np.int64, len(texts))
        return [self._counter_ids[each] for each in ids] if ids.count(None) < len(ids) else 0, codes

    def _describe(self, e: Event) -> tuple[int, ...]:
        key = e.ph, e.pid, e.name if e.ph == "C" else e.tid, e.cat, e.cname
        if (family := self._families.get(key)) is None:
            family = self._families[key] = self._describe_family(e)
        if e.ph == "X" and family[_LANE] not in self._found.models and (model := _MODEL_ID.search(e.args)):
            self._found.models[family[_LANE]] = int(model[1])
        # Outside the simulator, a flow's name is shown nowhere, and each flow may have its own.
        return *family, self._texts[_text(e.name)] if self._simulation or e.ph not in "stf" else 0

    def _describe_family(self, event: Event) -> tuple[int, int, int, int]:
        """What shapes that differ only in name have in common."""
        phase = PHASES.get(event.ph, Phase.OTHER)
        if phase >= Phase.METADATA:
            return int(phase), 0, 0, 0
        stack = phase <= Phase.BEGIN and event.cat == _STACK_CATEGORY
        lane = self._lanes[_text(event.pid), _text(event.name if phase == Phase.COUNTER else event.tid), stack]
        color = event.cname if self._simulation else None
        return int(phase), lane, self._texts[_text(event.cat)], self._texts[_text(color)]

    def finish(self) -> tuple[Collected, Records]:
        """What was found, and the slices in order of lane."""
        found = self._found
        if not self._columns:
            return found, np.empty(0, SLICE)
        shape, args, ids, group = map(np.concatenate, zip(*self._columns, strict=True))
        phase, start, end = self._timed(self._table[:, _PHASE].take(shape))
        found.lanes, found.texts, found.shapes = list(self._lanes), list(self._texts), self._table[:, _CATEGORY:]
        found.events = int((phase != Phase.OTHER).sum())
        lane = self._table[:, _LANE].take(shape)

        rows = np.flatnonzero((phase >= Phase.BEGIN) & (phase <= Phase.FLOW_END))
        name, category = self._table[shape[rows], _NAME], self._table[shape[rows], _CATEGORY]
        columns = [start[rows], ids[rows], args[rows], lane[rows], name, category, phase[rows]]
        found.points = np.asarray(np.rec.fromarrays(columns, POINT))

        rows = np.flatnonzero(phase == Phase.COUNTER)
        self._read_counters(lane[rows], ids[rows], start[rows], group[rows])

        rows = np.flatnonzero(phase <= Phase.BEGIN)
        rows = rows[order_by_code(lane[rows])]
        found.lane_slices = np.bincount(lane[rows], minlength=len(found.lanes))
        slices = np.asarray(np.rec.fromarrays([column[rows] for column in (start, end, args, group, shape)], SLICE))
        if len(rows):
            found.span = int(slices["start"].min()), int(slices["end"].max())
        return found, slices

    def _timed(self, phase: Codes) -> tuple[Codes, Ints, Ints]:
        """The start and end of each event, and its phase, which becomes `OTHER` if a time cannot be read."""
        time, complete = read_times(self._times), np.flatnonzero(phase == Phase.COMPLETE)
        start, unreadable = time.rounded(), (phase < Phase.METADATA) & ~time.valid
        end = start.copy()
        if len(complete):
            length = read_times(self._durations)
            unreadable[complete] |= ~length.valid
            # The simulator's times are cycles, which fall between nanoseconds: rounding ends keeps neighbours touching.
            if self._simulation:
                end[complete] = Times._make(column[complete] for column in time).plus(length).rounded()
            else:
                end[complete] += length.rounded()
        backwards = ~unreadable & (end < start)
        health = self._health
        health.count("events of other phases skipped", int((phase == Phase.OTHER).sum()), warn=False)
        health.count(DAMAGED, int(unreadable.sum()), f"the first has no readable time, in {self._name}")
        health.count("negative durations set to 0", int(backwards.sum()), warn=False)
        return np.where(unreadable, np.int32(Phase.OTHER), phase), start, np.maximum(start, end)

    def _read_counters(self, lane: Codes, ids: Ints, time: Ints, texts: Ints) -> None:
        id_values, values = list(self._counter_ids), CounterValues(list(self._counter_args))
        for (number, code), rows in groups(lane, ids):
            pid, name, _ = self._found.lanes[number]
            name = name if id_values[code] is None else f"{name}[{id_values[code]}]"
            counter = values.counter(time[rows], texts[rows], self._health)
            if counter.series:
                self._found.counters.append((pid, name, counter))
