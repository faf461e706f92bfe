"""Arrows: those of a category in a window, and those of one slice."""

import itertools

import numpy as np

from npu_insight.analysis.timeline.arrows import Arrows, connected_flows, locked, thin_arrows
from npu_insight.arrays.types import Array
from npu_insight.compute import compute
from npu_insight.handlers.timeline.view import View
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.registry import command
from npu_insight.protocol.types.common import CardParams
from npu_insight.protocol.types.timeline import SliceParams
from npu_insight.protocol.types.timeline_flows import (
    Arrow,
    ArrowEnd,
    CategoryBody,
    CategoryListBody,
    CategoryParams,
    Flow,
    FlowEnd,
    FlowGroup,
    SliceFlowsBody,
)
from npu_insight.storage.table import Part
from npu_insight.storage.timeline.flows import flow_categories, read_flows
from npu_insight.storage.timeline.slices import Ends


@command("flow/categoryList")
async def categories(workspace: Workspace, params: CardParams) -> CategoryListBody:
    """The kinds of arrow that the card has."""
    view = await View.of(workspace, params)
    return CategoryListBody(list(await flow_categories(await view.card.store(Part.FLOWS))))


@command("flow/categoryEvents")
async def category_arrows(workspace: Workspace, params: CategoryParams) -> CategoryBody:
    """The arrows of one kind that cross a window, thinned to what a screen can show."""
    view = await View.of(workspace, params)
    start, end = view.window(params.start_time, params.end_time)
    arrows = await _arrows(view, params)
    rows = await compute(len(arrows.connection) // 4, lambda: thin_arrows(arrows, start, end, view.origin))
    sources, targets = [await _arrow_ends(view, ends, rows) for ends in (arrows.source, arrows.target)]
    return CategoryBody(list(map(Arrow, itertools.repeat(params.category), sources, targets)))


@command("unit/flows")
async def slice_flows(workspace: Workspace, params: SliceParams) -> SliceFlowsBody:
    """The arrows of every connection that starts or ends at one slice, by kind."""
    view = await View.of(workspace, params)
    number = view.slice_id(params.id)
    store = await view.card.store(Part.FLOWS)
    flows, kinds = await read_flows(store), await flow_categories(store)
    rows = await compute(len(flows.flow_id) // 16, lambda: connected_flows(number, flows))
    sources, targets = [await _flow_ends(view, ends, rows) for ends in (flows.source, flows.target)]
    names, stops = list(kinds), np.array([stop for _, stop in kinds.values()], np.int64)
    categories = [names[kind] for kind in stops.searchsorted(rows, "right").tolist()]
    found = map(Flow, map(str, flows.flow_id[rows].tolist()), itertools.repeat(""), categories, sources, targets)
    groups = [FlowGroup(name, list(own)) for name, own in itertools.groupby(found, lambda flow: flow.cat)]
    return SliceFlowsBody(groups)


async def _arrows(view: View, params: CategoryParams) -> Arrows:
    store = await view.card.store(Part.FLOWS)
    flows = await read_flows(store, params.category)
    work = len(flows.flow_id)
    if ids := [(ref.pid, ref.tid) for ref in params.metadata_list if ref.pid and ref.tid]:
        lanes = view.timeline.lane_mask(view.threads(ids))
        lock = view.window(params.lock_start_time, params.lock_end_time)
        return await compute(work, lambda: Arrows.of(flows, flows.in_category & locked(flows, lanes, *lock)))
    key = (Arrows, params.category)
    return await store.memo(key, lambda: compute(work, lambda: Arrows.of(flows, flows.in_category)))


async def _arrow_ends(view: View, ends: Ends, rows: Array) -> list[ArrowEnd]:
    depth = await _depths(view, Ends(*(column[rows] for column in ends)))
    lanes = [view.timeline.lanes[number] for number in ends.lane[rows].tolist()]
    rank = view.card.rank_id if view.timeline.traits.typed_lanes else ""
    return [
        ArrowEnd(lane.process_id, lane.thread_id, time, level, rank)
        for lane, time, level in zip(lanes, (ends.time[rows] - view.origin).tolist(), depth.tolist(), strict=True)
    ]


async def _flow_ends(view: View, ends: Ends, rows: Array) -> list[FlowEnd]:
    ids = ends.slice[rows]
    duration, name = np.zeros((2, len(rows)), np.int64)
    duration[ids >= 0], name[ids >= 0] = await view.timeline.columns(["duration", "name"], ids[ids >= 0])
    names = view.timeline.names[name].tolist() if view.timeline.traits.typed_lanes else [""] * len(rows)
    types = [view.told_type(view.timeline.lanes[number]) for number in ends.lane[rows].tolist()]
    details = zip(map(str, ids.tolist()), names, duration.tolist(), types, strict=True)
    return [
        FlowEnd(end.pid, end.tid, end.timestamp, end.depth, end.rank_id, *detail)
        for end, detail in zip(await _arrow_ends(view, ends, rows), details, strict=True)
    ]


async def _depths(view: View, ends: Ends) -> Array:
    """The row of each end's slice. A lane that the client has not drawn has no rows yet, so front ends expect either
    0 or the depth in the thread, where Python calls count too."""
    timeline, drawn, bound = view.timeline, view.drawn.take(ends.lane), ends.slice >= 0
    if timeline.traits.arrows_at_top:
        bound &= drawn
    depth = np.zeros(len(bound), np.int64)
    (depth[bound],) = await timeline.columns(["depth"], ends.slice[bound])
    for lane in set(ends.lane[bound & ~drawn].tolist()):
        here = bound & (ends.lane == lane)
        depth[here] += await timeline.python_depths(timeline.lanes[lane], ends.time[here])
    return depth
