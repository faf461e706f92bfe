"""Memory copies: totals by stream and direction, and the plain list."""

import numpy as np

from npu_insight.analysis.paging import page_slice
from npu_insight.analysis.rounding import hundredths
from npu_insight.arrays.grouping import groups
from npu_insight.handlers.views.common import page_fields, scope_of, sorted_page, summary_fields
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.registry import command
from npu_insight.protocol.types.views import CategoryParams, CopiesBody, Copy, CopyTotal, CopyTotalsBody, RangeParams
from npu_insight.queries.copies import Copies, memory_copies
from npu_insight.queries.events import timeline_of
from npu_insight.storage.timeline.reader import Timeline


@command("memcpy/total/list")
async def copy_totals(workspace: Workspace, params: RangeParams) -> CopyTotalsBody:
    """The count, size and time of the copies on each stream, and below it of each direction."""
    card, window, _ = await scope_of(workspace, params)
    timeline, copies = await timeline_of(card), await memory_copies(card, window)
    streams = {lane.thread_id: lane.thread_name for lane in (timeline.lanes[n] for n in np.unique(copies.lane))}
    rows = []
    for stream in sorted(streams)[page_slice(params.page, params.page_size)]:
        own = _on_stream(timeline, copies, stream)
        rows.append(row := _total(stream, streams[stream], 1, own))
        for (direction,), members in groups(own.direction):
            row.children.append(_total(own.directions[direction], own.directions[direction], 2, own[members]))
    return CopyTotalsBody(rows, **summary_fields(params, len(streams)))


@command("memcpy/detail/list")
async def copy_details(workspace: Workspace, params: CategoryParams) -> CopiesBody:
    """The copies; `categoryList` narrows them to a stream, and then to a direction."""
    card, window, origin = await scope_of(workspace, params)
    timeline, copies = await timeline_of(card), await memory_copies(card, window)
    for stream in filter(None, params.category_list[:1]):
        copies = _on_stream(timeline, copies, stream)
    for direction in params.category_list[1:2]:
        copies = copies[np.array([name == direction for name in copies.directions], bool)[copies.direction]]
    keys = {"startTime": copies.slices.start, "duration": copies.slices.duration, "size": copies.size}
    page = copies[sorted_page(params, keys)]
    slices = page.slices
    columns = (slices.id.astype(str), timeline.names[slices.name], slices.start - origin, slices.duration, page.size)
    rows = [Copy(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]
    return CopiesBody(rows, **page_fields(params, len(copies.slices)))


def _on_stream(timeline: Timeline, copies: Copies, stream: str) -> Copies:
    return copies[timeline.lane_mask(lane for lane in timeline.lanes if lane.thread_id == stream)[copies.lane]]


def _total(key: str, name: str, level: int, copies: Copies) -> CopyTotal:
    count, size, time = len(copies.slices), copies.size, copies.slices.duration
    sizes = int(size.sum()), hundredths(int(size.sum()) / count), int(size.min()), int(size.max())
    times = float(time.sum()), hundredths(int(time.sum()) / count), float(time.min()), float(time.max())
    return CopyTotal(key, name, level, count, *sizes, *times)
