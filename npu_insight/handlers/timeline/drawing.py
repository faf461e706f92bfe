"""What is drawn on a lane: slices, a process's overview, or a counter."""

import itertools
import math

import numpy as np

from npu_insight.analysis.timeline.drawing import thin_samples, thin_slices
from npu_insight.arrays.intervals import close_gaps
from npu_insight.compute import compute
from npu_insight.handlers.screen import screen_of
from npu_insight.handlers.timeline.view import View
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.registry import command
from npu_insight.protocol.types.timeline import (
    CounterBody,
    CounterParams,
    DrawnSlice,
    Sample,
    Stretch,
    SummaryBody,
    SummaryParams,
    ThreadTracesBody,
    ThreadTracesParams,
)
from npu_insight.queries.drawing import merged_lanes, started_within
from npu_insight.storage.tables.timeline import Layer
from npu_insight.storage.timeline.slices import Lane, Slices

FLAG_NAMES = frozenset({"SET_FLAG", "WAIT_FLAG", "set_event", "wait_event"})
SUMMARY_STEPS = 30_000


@command("unit/threadTraces")
async def thread_traces(workspace: Workspace, params: ThreadTracesParams) -> ThreadTracesBody:
    """A lane's slices in a window, by depth. Of those that start within a thousandth of it, the longest."""
    screen_of(workspace).timeline = True
    view = await View.of(workspace, params)
    timeline = view.timeline
    start, end = view.window(params.start_time, params.end_time)
    lanes = view.threads((params.process_id, thread) for thread in params.thread_id_list or [params.thread_id])
    view.drawn[[lane.number for lane in lanes]] = True
    if len(lanes) == 1:
        slices, depths = await timeline.slices(lanes[0], start, end), lanes[0].max_depth
    else:
        merged, depths = await merged_lanes(timeline, lanes)
        slices = await compute(len(merged) // 16, lambda: merged.within(start, end))
    shown = await compute(len(slices) // 4, lambda: thin_slices(slices, start, end))
    if params.is_hide_flag_events:
        shown = shown[np.array([name not in FLAG_NAMES for name in timeline.names[shown.name]], bool)]
    rows = await _drawn(view, shown)
    has_stack = not params.thread_id_list and any(
        lane.layer == Layer.PYTHON_STACK or timeline.python_stacks(lane) for lane in lanes
    )
    return ThreadTracesBody(rows, depths, len(rows), has_stack)


@command("unit/threadTracesSummary")
async def summary(workspace: Workspace, params: SummaryParams) -> SummaryBody:
    """When anything ran in a process, with the gaps closed that are too small to see in the window."""
    screen_of(workspace).timeline = True
    view = await View.of(workspace, params)
    start, end = view.window(params.start_time, params.end_time)
    lane = _summarised(view, params)
    if lane is None:
        return SummaryBody([])
    busy = await view.timeline.busy(lane)
    if view.timeline.traits.windowed_summary:
        busy = await started_within(view.timeline, lane, busy, start, end)
    gap = max(1, (end - start) // SUMMARY_STEPS)
    starts, ends = await compute(len(busy[0]) // 16, lambda: close_gaps(*busy, gap))
    if len(starts) > 2 * SUMMARY_STEPS:
        seen = slice(ends.searchsorted(start), starts.searchsorted(end, "right"))
        starts, ends = starts[seen], ends[seen]
    return SummaryBody(list(map(Stretch, (starts - view.origin).tolist(), (ends - starts).tolist())))


@command("unit/counter")
async def counter(workspace: Workspace, params: CounterParams) -> CounterBody:
    """A counter's samples in a window: where its value changes, and the last."""
    view = await View.of(workspace, params)
    start, end = view.window(params.start_time, params.end_time)
    counters = [lane for lane in view.timeline.lanes if lane.process_id == params.pid and lane.kind == "counter"]
    by_id = [lane for lane in counters if params.thread_id and lane.thread_id == params.thread_id]
    lane = next(iter(by_id or [lane for lane in counters if lane.thread_name == params.thread_name]), None)
    if lane is None:
        return CounterBody([])
    time, values, decimals = await view.timeline.counter(lane)
    first, stop = time.searchsorted(start), time.searchsorted(end, "right")
    spell = _number if view.timeline.traits.numeric_counters else _text

    def describe() -> list[Sample]:
        rows = first + thin_samples(values[first:stop])
        cells = (
            zip(lane.series, *row, strict=True)
            for row in zip(values[rows].tolist(), decimals[rows].tolist(), strict=True)
        )
        samples = ({name: spell(value, places) for name, value, places in row if math.isfinite(value)} for row in cells)
        return list(map(Sample, (time[rows] - view.origin).tolist(), samples))

    return CounterBody(await compute(int(stop - first) * 20, describe))


async def _drawn(view: View, slices: Slices) -> list[list[DrawnSlice]]:
    if not len(slices):
        return []
    timeline, start = view.timeline, slices.start - view.origin
    (color,) = await timeline.columns(["color"], slices.id)
    lanes = timeline.lane_numbers(slices.id).tolist()
    threads = {number: view.timeline.operators_beside(timeline.lanes[number]).thread_id for number in set(lanes)}
    columns = timeline.names[slices.name], start, start + slices.duration, slices.duration, slices.depth
    ids, colors = map(str, slices.id.tolist()), timeline.names[color].tolist()
    rows = list(map(DrawnSlice, ids, *(each.tolist() for each in columns), map(threads.__getitem__, lanes), colors))
    bounds = slices.depth.searchsorted(np.arange(slices.depth[-1] + 2)).tolist()
    return [rows[first:stop] for first, stop in itertools.pairwise(bounds)]


def _summarised(view: View, params: SummaryParams) -> Lane | None:
    """Where lanes are typed, the family chooses the process, and the protocol's default family is the device's."""
    if view.timeline.traits.typed_lanes and params.unit_type and not params.meta_type:
        return next((lane for lane in view.timeline.children(None) if lane.layer == Layer.HARDWARE), None)
    return view.group(params.process_id, lambda it: (it.kind, it.meta_type) == (params.unit_type, params.meta_type))


def _number(value: float, decimals: int) -> float:
    return int(value) if value.is_integer() and decimals <= 0 else value


def _text(value: float, decimals: int) -> str:
    return f"{value:.{decimals}f}" if decimals >= 0 else repr(value)
