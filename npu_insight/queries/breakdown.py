"""Where a card's time went: computing, communication and idling, and the kernels behind each part."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from npu_insight.analysis.operators import kernel_overlap
from npu_insight.analysis.views import communication
from npu_insight.analysis.views.breakdown import Classified, DeviceTime, Share, breakdown
from npu_insight.analysis.views.communication import GroupTime, group_time, time_inside, waits
from npu_insight.analysis.views.computing import Callers, categorise, matrix_calls, measured, metric_columns, running_at
from npu_insight.analysis.views.launches import Links
from npu_insight.analysis.views.window import ALWAYS, Window
from npu_insight.arrays.arrow import to_arrow
from npu_insight.arrays.intervals import Intervals, union
from npu_insight.arrays.joins import lookup, take
from npu_insight.arrays.texts import matches, sort_keys
from npu_insight.arrays.types import Array
from npu_insight.compute import compute
from npu_insight.importing.card import Card
from npu_insight.queries.events import arrows, kernels_touching, threads, timeline_of, touching
from npu_insight.queries.kernels import measured_kernels
from npu_insight.storage.table import Part
from npu_insight.storage.tables.kernels import KERNELS
from npu_insight.storage.tables.timeline import Layer
from npu_insight.storage.timeline.reader import Timeline
from npu_insight.storage.timeline.slices import Lane, Slices

_STATES = ("Computing", "Communication(Not Overlapped)", "Free")
_GROUP = re.compile("Group .* Communication")


class Group(NamedTuple):
    """The lanes of a communication group."""

    operators: Lane
    planes: list[Lane]


async def time_breakdown(card: Card, window: Window = ALWAYS) -> list[Share]:
    """The device's time as a tree, in microseconds, with the sum last. It is empty if the device did nothing."""
    timeline, states = await timeline_of(card), await device_states(card, window)
    time = _total(states)
    if not sum(time):
        return []
    kernels, exposed = await classified_kernels(card, window), union(*states[1])
    groups = sorted(communication_groups(card, timeline).items()) if len(exposed.starts) else []
    times = [await _group_time(timeline, name, group, exposed, window) for name, group in groups]
    return await compute(8 * len(kernels.row), lambda: breakdown(time, kernels, list(filter(None, times))))


async def classified_kernels(card: Card, window: Window = ALWAYS) -> Classified:
    """The kernels that have pipe times, by kind of computing. Only host calls inside the window are consulted."""
    timeline, store = await timeline_of(card), await card.store(Part.KERNELS)

    async def classify() -> Classified:
        kernels = await measured_kernels(card)
        kernels = kernels.select(["name", "type", "start", "duration", *metric_columns(kernels.column_names)])
        lanes = threads(card, timeline, Layer.FRAMEWORK)
        calls = touching(await timeline.matching(matrix_calls(timeline.texts), lanes), window)
        launches, passes = await arrows(card, "async_npu"), await arrows(card, "fwdbwd")
        return await compute(8 * len(kernels), lambda: _classify(timeline, kernels, calls, launches, passes, window))

    return await timeline.store.memo((classified_kernels, store, window), classify)


async def group_operators(card: Card, name: str, window: Window = ALWAYS, *, exposed: bool = False) -> Slices:
    """The operators of a communication group; with `exposed`, only those that computing did not hide whole."""
    timeline = await timeline_of(card)
    groups = communication_groups(card, timeline)
    group = groups.get(name) or groups.get(name.partition(":")[2])
    operators = await timeline.all_slices([group.operators] if group else [], *window)
    if not exposed:
        return operators
    _, stretches, _ = await device_states(card, window)
    return operators[time_inside(union(*stretches), operators) > 0]


def _total(states: list[Intervals]) -> DeviceTime:
    return DeviceTime(*(state.length for state in states))


async def device_states(card: Card, window: Window = ALWAYS) -> list[Intervals]:
    """The stretches of each part of `DeviceTime`: from the overlap lanes, or from the kernels if there are none."""
    timeline = await timeline_of(card)
    if lanes := threads(card, timeline, Layer.OVERLAP):
        chosen = ([lane for lane in lanes if lane.thread_name == state] for state in _STATES)
        return [Intervals(each.start, each.end) for each in [await timeline.all_slices(c, *window) for c in chosen]]
    kernels = await card.table(KERNELS, ["start", "duration", "communication"])
    return await compute(len(kernels), lambda: _kernel_states(kernels, window))


def _kernel_states(kernels: pa.Table, window: Window) -> list[Intervals]:
    found = kernel_overlap(kernels)
    states = (found.computing, found.not_overlapped, found.free)
    return [Intervals(*(times[window.touches(*state)] for times in state)) for state in states]


def _classify(
    timeline: Timeline, kernels: pa.Table, calls: Slices, launches: Links, passes: Links, window: Window
) -> Classified:
    rows = np.flatnonzero(measured(kernels) & kernels_touching(kernels, window))
    start = sort_keys(kernels["start"])
    rows = rows[np.argsort(start[rows], kind="stable")]
    seen = window.touches(launches.source_time, launches.target_time)
    launched = take(launches.source_time[seen], lookup(launches.target_time[seen], start[rows]), ALWAYS.start)
    order = np.argsort(launched, kind="stable")
    rows, kernels = rows[order], kernels.take(to_arrow(rows[order]))
    category, categories = categorise(kernels, _callers(timeline, calls, launched[order], passes), timeline.texts)
    grain = timeline.traits.kernel_grain
    duration = (sort_keys(kernels["duration"]) + grain // 2) // grain * grain
    return Classified(rows, start[rows], duration, category, categories)


def _callers(timeline: Timeline, calls: Slices, launched: Array, passes: Links) -> Callers:
    calls = calls[np.argsort(calls.start, kind="stable")]
    row = running_at(calls, launched)
    backward = timeline.lane_numbers(passes.target[passes.target >= 0][:1])
    forward = timeline.lane_numbers(passes.source[passes.source >= 0][:1])
    # Where one thread runs both passes, the thread says nothing about a call.
    on_backward_thread = np.isin(timeline.lane_numbers(calls.id), np.setdiff1d(backward, forward))
    return Callers(take(calls.name, row, -1), take(on_backward_thread, row, False))


def communication_groups(card: Card, timeline: Timeline) -> dict[str, Group]:
    """The groups by name. A lane of operators comes before its planes."""
    groups: dict[str, Group] = {}
    planes: list[Lane] = []
    for lane in threads(card, timeline, Layer.COMMUNICATION):
        if _GROUP.search(lane.thread_name):
            groups[lane.thread_name] = Group(lane, planes := [])
        else:
            planes.append(lane)
    return groups


async def _group_time(
    timeline: Timeline, name: str, group: Group, exposed: Intervals, window: Window
) -> GroupTime | None:
    operators, *planes = await timeline.slices_by_lane([group.operators, *group.planes])
    if not any(len(lane.within(*window)) for lane in (operators, *planes)):
        return None
    is_wait, is_send = (matches(timeline.texts, f"^{task}$") for task in (communication.WAIT, communication.SEND))

    def measure() -> GroupTime:
        return group_time(name, operators, [(each, waits(each, is_wait, is_send)) for each in planes], exposed, window)

    return await compute(sum(map(len, planes)), measure)
