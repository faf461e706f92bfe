"""What a model's device did: its states, operators and collectives."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from npu_insight.analysis.advice.kernels import on_ai_cpu
from npu_insight.analysis.devices import on_device
from npu_insight.analysis.operators import BY_SHAPE, BY_TYPE, communicates, kernel_overlap, longest_rows, totals
from npu_insight.analysis.views.breakdown import DeviceTime
from npu_insight.analysis.views.communication import WAIT, time_inside
from npu_insight.arrays.arrow import to_arrow, to_coded, to_table
from npu_insight.arrays.grouping import group_codes
from npu_insight.arrays.intervals import Intervals, union
from npu_insight.arrays.texts import matches, one_of, pick, sort_keys
from npu_insight.arrays.types import Array
from npu_insight.importing.card import Card
from npu_insight.queries.breakdown import communication_groups, device_states
from npu_insight.queries.events import threads, timeline_of
from npu_insight.queries.kernels import NOT_AVAILABLE, measured_kernels
from npu_insight.storage.tables.timeline import Layer
from npu_insight.storage.timeline.slices import Slices

LISTED = 20
"""How many of the longest gaps, collectives and the like are looked at."""

_COLUMNS = ("device_id", "name", "type", "core", "input_shapes", "communication", "start", "duration")
_PIPE_RATIO = re.compile(r"(?:ai[cv]_)?(mac|vec|scalar|mte[123]|fixpipe)_ratio")
_PIPES = {"mac": "Cube", "vec": "Vector", "scalar": "Scalar", "fixpipe": "FIXP"}
_CONTROL_TASK = r"^[A-Z]+(_[A-Z0-9]+)+$|(?i)^(notify[_ ]|memco?py|write[_ ]value|reduce[_ ]inline|rdma|other$)"


class Operator(NamedTuple):
    """The runs of one type of operator, or of one operator on one shape. Times are nanoseconds."""

    name: str
    core: str
    shapes: str
    calls: int
    total: int
    longest: int
    pipe: str = ""
    """The pipe that was active for the largest share of its time, if that was measured."""
    pipe_share: float | None = None


class Collective(NamedTuple):
    name: str
    start: int
    duration: int
    exposed: int
    peer_wait: int | None
    """Its longest single wait for another rank; None if its tasks were not collected."""


@dataclass
class Device:
    """The stretches of each state are sorted and disjoint."""

    kernels: pa.Table
    computing: Intervals
    exposed: Intervals
    idle: Intervals

    @property
    def time(self) -> DeviceTime:
        return DeviceTime(self.computing.length, self.exposed.length, self.idle.length)

    @property
    def span(self) -> tuple[int, int] | None:
        """From its first operator to its last, by its host's clock."""
        times = np.concatenate([*self.computing, *self.exposed])
        return (int(times.min()), int(times.max())) if len(times) else None

    @property
    def gaps(self) -> Intervals:
        """The idle time between the first operator and the last."""
        starts, ends = (np.concatenate(pair) for pair in zip(self.computing, self.exposed, strict=True))
        if not len(starts):
            return Intervals(starts, ends)
        inside = (self.idle.starts >= starts.min()) & (self.idle.starts < starts.max())
        return Intervals(self.idle.starts[inside], self.idle.ends[inside])

    def rows(self, *, communication: bool) -> pa.Table:
        return self.kernels.filter(to_arrow(communicates(self.kernels) == communication))


async def read_device(card: Card) -> Device:
    """A trace without a table of operators has them taken from the device's lanes."""
    computing, exposed, idle = (union(*state) for state in await device_states(card))
    if len(kernels := await measured_kernels(card)):
        kernels = kernels.select([*_COLUMNS, *filter(_PIPE_RATIO.fullmatch, kernels.column_names)])
        own = on_device(kernels["device_id"], card.profile.device_id)
        kernels = _typed(kernels if own.all() else kernels.filter(to_arrow(own)))
    else:
        kernels = await _kernels_of_lanes(card)
    if not len(computing.starts) and not len(exposed.starts):
        computing, _, exposed, idle = kernel_overlap(kernels)
    return Device(kernels, computing, exposed, idle)


def _typed(kernels: pa.Table) -> pa.Table:
    """A kernel that was launched directly has a name but no type, so its name stands in."""
    if not (untyped := one_of(kernels["type"], ["", NOT_AVAILABLE])).any():
        return kernels
    types = pc.if_else(to_arrow(untyped), *(kernels[column].cast(pa.string()) for column in ("name", "type")))
    return kernels.set_column(kernels.column_names.index("type"), "type", types.dictionary_encode())


async def _kernels_of_lanes(card: Card) -> pa.Table:
    timeline = await timeline_of(card)
    wanted = ~matches(timeline.texts, _CONTROL_TASK) | matches(timeline.texts, "^KERNEL_")
    tasks = await timeline.matching(wanted, threads(card, timeline, Layer.HARDWARE))
    talks = await timeline.all_slices(group.operators for group in communication_groups(card, timeline).values())
    both = Slices.join([tasks[~np.isin(tasks.name, talks.name)], talks])
    codes = both.name.astype(np.int32)
    name, blank = to_coded(codes, timeline.names.tolist()), to_coded(np.zeros_like(codes), [""])
    kind = to_coded(codes, [re.sub(r"(_\d+){3}$", "", text) for text in timeline.names])
    communication = np.arange(len(both)) >= len(both) - len(talks)
    times = {"start": both.start, "duration": both.duration}
    return to_table(name=name, type=kind, core=blank, input_shapes=blank, communication=communication, **times)


def by_type(kernels: pa.Table) -> list[Operator]:
    return _operators(kernels, BY_TYPE)


def by_shape(kernels: pa.Table, limit: int | None = LISTED) -> list[Operator]:
    """The costliest, of those whose shapes were collected."""
    return _operators(kernels.filter(to_arrow(matches(kernels["input_shapes"], r"\d"))), BY_SHAPE, limit)


def ai_cpu_types(kernels: pa.Table) -> list[Operator]:
    return by_type(kernels.take(to_arrow(on_ai_cpu(kernels["core"]))))


def _operators(kernels: pa.Table, keys: tuple[str, ...], limit: int | None = None) -> list[Operator]:
    if not len(kernels):
        return []
    codes, _ = group_codes([kernels[key] for key in keys])
    duration = sort_keys(kernels["duration"])
    total, pipes = np.bincount(codes, duration), _pipe_times(kernels, codes, duration)
    rows = totals(to_table(group=codes, duration=duration, **{key: kernels[key] for key in keys}), ["group"])
    listed = np.arange(len(rows))[:limit]
    texts = {key: [text or "" for text in pick(rows[key], listed)] for key in keys}
    found = []
    for place, row in enumerate(rows.select(["group", "count", "max_time"]).slice(0, len(listed)).to_pylist()):
        time = float(total[row["group"]])
        active, pipe = max(((float(times[row["group"]]), pipe) for pipe, times in pipes), default=(0.0, ""))
        shapes = texts["input_shapes"][place].strip('"') if "input_shapes" in texts else ""
        names = texts[keys[0]][place] or "(unnamed)", texts["core"][place], shapes
        busiest = (pipe, 100 * active / time) if active > 0 and time else ("", None)
        found.append(Operator(*names, row["count"], int(time), round(row["max_time"] * 1000), *busiest))
    return found


def _pipe_times(kernels: pa.Table, codes: Array, duration: Array) -> list[tuple[str, Array]]:
    """For each pipe, its active share of each kernel, weighted by duration and summed by group."""
    return [
        (_PIPES.get(match[1], match[1].upper()), np.bincount(codes, duration * np.nan_to_num(sort_keys(kernels[name]))))
        for name in kernels.column_names
        if (match := _PIPE_RATIO.fullmatch(name))
    ]


async def longest_collectives(card: Card, device: Device) -> list[Collective]:
    rows = device.rows(communication=True)
    duration = sort_keys(rows["duration"])
    chosen = longest_rows(duration, np.arange(len(rows)), LISTED)
    start, duration = sort_keys(rows["start"])[chosen], duration[chosen]
    exposed = time_inside(device.exposed, Slices(chosen, start, duration, chosen, chosen))
    found = zip(pick(rows["name"], chosen), start.tolist(), duration.tolist(), exposed.tolist(), strict=True)
    return [
        Collective(name or "", begun, took, bare, await _peer_wait(card, name or "", begun, begun + took))
        for name, begun, took, bare in found
    ]


async def _peer_wait(card: Card, name: str, start: int, end: int) -> int | None:
    timeline = await timeline_of(card)
    for group in communication_groups(card, timeline).values():
        operators = await timeline.slices(group.operators, start, end)
        if name in timeline.names[operators.name] and len(tasks := await timeline.all_slices(group.planes, start, end)):
            waits = tasks[timeline.named(WAIT)[tasks.name]]
            return int((np.minimum(waits.end, end) - np.maximum(waits.start, start)).max(initial=0))
    return None
