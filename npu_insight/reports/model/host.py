"""What a model's host did: its steps, the calls that wait for the device, and what ran while the device idled."""

import re
from typing import NamedTuple

import numpy as np

from npu_insight.analysis.operators import longest_rows
from npu_insight.analysis.views.communication import time_inside
from npu_insight.arrays.grouping import groups
from npu_insight.arrays.intervals import Intervals
from npu_insight.arrays.joins import take
from npu_insight.arrays.texts import matches
from npu_insight.arrays.types import Array
from npu_insight.errors import InputError
from npu_insight.importing.card import Card
from npu_insight.queries.events import fields, named, threads, timeline_of
from npu_insight.reports.model.device import LISTED, Device
from npu_insight.reports.units import counted
from npu_insight.storage.tables.timeline import Layer
from npu_insight.storage.timeline.reader import Timeline
from npu_insight.storage.timeline.slices import Lane, Slices

_STEP = r"^ProfilerStep#\d+$"
_ITEM = "^aten::item$"
_SYNCHRONISE = "(^|@)aclrt(Synchronize(Stream|Device|Event)(WithTimeout)?|Memcpy)$"
_FRAME = r"\.py\(\d+\): "
_LIBRARY = (
    r"(site|dist)-packages[/\\]|[/\\]lib[/\\]python3|^(torch|torch_npu|mindspore|multiprocessing|concurrent|importlib"
    r"|logging|collections)[/\\]|^(threading|contextlib|queue|runpy|selectors|typing|functools|abc|enum|os)\.py"
)


class Step(NamedTuple):
    """A step as the host marked it, and what the device did meanwhile."""

    name: str
    duration: int
    computing: int
    exposed: int


class Blocker(NamedTuple):
    """The calls from one place that wait for the device."""

    call: str
    place: str
    calls: int
    total: int
    longest: int


class Gap(NamedTuple):
    """A stretch in which the device idled, and what the host was doing."""

    start: int
    duration: int
    call: str
    place: str


class Call(NamedTuple):
    name: str
    layer: str
    calls: int
    total: int


def _thread(lane: Lane) -> str:
    """What the lanes of one thread share, whatever their layer."""
    return lane.shown_tid or lane.thread_id


def call_around(calls: Slices, start: Array, end: Array, *, innermost: bool) -> Array:
    """For each stretch, the row of the innermost or outermost call of one lane that holds it, or -1."""
    found = np.full(len(start), -1)
    for _, rows in groups(calls.depth if innermost else -calls.depth):
        last = calls.start[rows].searchsorted(start, "right") - 1
        holds = (last >= 0) & (calls.start[rows[last]] + calls.duration[rows[last]] >= end)
        found[holds] = rows[last[holds]]
    return found


class Host:
    """The host's lanes of one card."""

    def __init__(self, card: Card, timeline: Timeline) -> None:
        self._card, self._timeline = card, timeline
        self._framework = threads(card, timeline, Layer.FRAMEWORK)
        self._cann = threads(card, timeline, Layer.CANN)
        self._stacks = threads(card, timeline, Layer.PYTHON_STACK)
        self._others = threads(card, timeline, Layer.OTHER, Layer.DPU)
        self._is_step = matches(timeline.texts, _STEP)
        self._is_own_frame = matches(timeline.texts, _FRAME) & ~matches(timeline.texts, _LIBRARY)

    @classmethod
    async def of(cls, card: Card) -> "Host":
        return cls(card, await timeline_of(card))

    async def steps(self, device: Device) -> list[Step]:
        steps = await self._timeline.matching(self._is_step, self._framework + self._others)
        steps = steps[np.argsort(steps.start, kind="stable")]
        times = (steps.duration, time_inside(device.computing, steps), time_inside(device.exposed, steps))
        return list(map(Step, self._timeline.names[steps.name], *(each.tolist() for each in times)))

    async def busiest_calls(self) -> list[Call]:
        """Calls by their total time, which includes that of the calls within them."""
        found, names = [], self._timeline.names
        for layer, lanes in (("framework", self._framework), ("CANN", self._cann), ("other", self._others)):
            calls = await self._timeline.all_slices(lanes)
            count, total = (np.bincount(calls.name, weights, len(names)) for weights in (None, calls.duration))
            for code in longest_rows(total, np.flatnonzero((total > 0) & ~self._is_step), LISTED).tolist():
                found.append(Call(names[code], layer, int(count[code]), int(total[code])))
        return sorted(found, key=lambda call: -call.total)[:LISTED]

    async def blockers(self) -> list[Blocker]:
        """`aten::item` and CANN's synchronising calls, named after the framework call that made them."""
        items = await named(self._timeline, _ITEM, self._framework)
        waits, found = Slices.join([items, await named(self._timeline, _SYNCHRONISE, self._cann)]), []
        names, thread = np.unique([_thread(lane) for lane in self._timeline.lanes], return_inverse=True)
        for (code,), rows in groups(thread[self._timeline.lane_numbers(waits.id)]):
            own, others = waits[rows[rows < len(items)]], waits[rows[rows >= len(items)]]
            apart = others[call_around(own, others.start, others.end, innermost=True) < 0]
            found += await self._blockers(Slices.join([own, apart]), names[code])
        return sorted(found, key=lambda blocker: -blocker.total)

    async def _blockers(self, waits: Slices, thread: str) -> list[Blocker]:
        framework, stack = ([it for it in lanes if _thread(it) == thread] for lanes in (self._framework, self._stacks))
        operators = await named(self._timeline, "^aten::", framework[:1])
        frames = await self._timeline.matching(self._is_own_frame, stack[:1])
        caller = call_around(operators, waits.start, waits.end, innermost=False)
        name = np.where(caller >= 0, take(operators.name, caller, 0), waits.name)
        frame = take(frames.name, call_around(frames, waits.start, waits.end, innermost=True), 0)
        found, places = [], sorted(groups(name, frame), key=lambda each: -waits.duration[each[1]].sum())
        for (call, place), rows in places[:LISTED]:
            times = waits.duration[rows]
            longest = caller[rows[times.argmax(0, keepdims=True)]]
            line = await self._line(operators[longest[longest >= 0]]) or self._timeline.names[place]
            found.append(Blocker(self._name(call), _place(line), len(rows), int(times.sum()), int(times.max())))
        return found

    async def _line(self, calls: Slices) -> str:
        """The innermost frame of the user's own code, in the stack that was recorded with a call."""
        try:
            (stacks,) = await fields(self._card, calls, ["call stack"])
        except InputError:
            return ""  # the report's warnings say why
        frames = (frame.strip() for stack in stacks for frame in str(stack or "").split(";"))
        return next((frame for frame in frames if re.search(_FRAME, frame) and not re.search(_LIBRARY, frame)), "")

    async def longest_gaps(self, gaps: Intervals) -> list[Gap]:
        chosen = longest_rows(gaps.ends - gaps.starts, np.arange(len(gaps.starts)), LISTED // 2)
        return [await self._gap(int(gaps.starts[row]), int(gaps.ends[row])) for row in chosen]

    async def _gap(self, start: int, end: int) -> Gap:
        """The host's work is the shortest call that covers half the gap, within the longest such call of its thread."""
        calls = await self._timeline.all_slices(self._framework + self._cann, start, end)
        calls = calls[~self._is_step[calls.name]]
        covered = np.minimum(calls.end, end) - np.maximum(calls.start, start)
        text, stacks = "", self._stacks
        if len(half := calls[2 * covered >= end - start]):
            inner, owners = half.duration.argmin(), np.array(list(map(_thread, self._timeline.lanes_of(half.id))))
            outer = np.where(owners == owners[inner], half.duration, -1).argmax()
            text = " > ".join(dict.fromkeys(map(self._name, half.name[[outer, inner]])))
            stacks = [lane for lane in stacks if _thread(lane) == owners[inner]] or stacks
        elif 10 * covered.sum() >= end - start:
            text = f"{counted(len(calls), 'short call')}, such as {self._name(calls.name[covered.argmax()])}"
        frames = await self._timeline.all_slices(stacks[:1], (start + end) // 2, (start + end) // 2)
        frames = frames[self._is_own_frame[frames.name]]
        place = self._timeline.names[frames.name[frames.depth.argmax()]] if len(frames) else ""
        return Gap(start, end - start, text, _place(place))

    def _name(self, code: int) -> str:
        """Only text exports put its layer before a CANN call's name."""
        return re.sub("^(AscendCL|Runtime)@", "", self._timeline.names[code])


def _place(frame: str) -> str:
    """`/src/model/train.py(12): step` as `train.py:12 in step`."""
    match = re.search(r"([^/\\]*)\((\d+)\): (.*)", frame[-1000:])
    return f"{match[1]}:{match[2]} in {match[3]}" if match else frame
