"""What is in the box that the user drew."""

from npu_insight.analysis.timeline.selection import Total, at_depths, totals
from npu_insight.compute import compute
from npu_insight.handlers.timeline.listing import page_of
from npu_insight.handlers.timeline.view import View
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.registry import command
from npu_insight.protocol.types.timeline_lists import (
    Occurrence,
    OccurrencesBody,
    OccurrencesParams,
    ProcessThreads,
    SelectedName,
    SelectionBody,
    SelectionParams,
)
from npu_insight.queries.search import having_name
from npu_insight.storage.tables.timeline import Layer
from npu_insight.storage.timeline.slices import Lane


@command("unit/threads")
async def selection(workspace: Workspace, params: SelectionParams) -> SelectionBody:
    """For each name in a box: how often it ran, for how long, and on which lanes."""
    view = await View.of(workspace, params)
    lanes = view.threads((ref.pid, ref.tid) for ref in params.metadata_list)
    start, end = view.window(params.start_time, params.end_time)
    by_time = view.timeline.traits.selection_by_time
    slices = await view.timeline.slices_by_lane(lanes, start if by_time else start + 1, end)

    def describe() -> list[SelectedName]:
        found = totals(slices, params.start_depth, params.end_depth, by_depth=not by_time)
        return [_selected(view, total, [lanes[place] for place in total.lanes]) for total in found]

    rows = await compute(sum(map(len, slices)), describe)
    return SelectionBody(rows, empty_flag=not rows)


@command("query/all/same/operators/duration")
async def occurrences(workspace: Workspace, params: OccurrencesParams) -> OccurrencesBody:
    """A page of the slices of one name in a box."""
    view = await View.of(workspace, params)
    lanes = view.threads((process.pid, tid) for process in params.processes for tid in process.tid_list)
    slices = await view.timeline.all_slices(lanes, *view.window(params.start_time, params.end_time))
    slices = await having_name(slices, view.timeline.named(params.name))
    slices = slices[at_depths(slices, params.start_depth, params.end_depth)]
    page = await page_of(view, slices, params)
    columns = (column.tolist() for column in (page.id, page.start - view.origin, page.duration, page.depth))
    rows = [
        Occurrence(str(number), start, duration, depth, lane.process_id, lane.thread_id)
        for lane, number, start, duration, depth in zip(view.timeline.lanes_of(page.id), *columns, strict=True)
    ]
    count = len(slices) if view.timeline.traits.counted_occurrences else 0
    return OccurrencesBody(rows, count, params.page_size, params.page)


def _selected(view: View, total: Total, lanes: list[Lane]) -> SelectedName:
    threads: dict[str, list[str]] = {}
    for process, thread in sorted((lane.process_id, lane.thread_id) for lane in lanes):
        threads.setdefault(process, []).append(thread)
    return SelectedName(
        title=view.timeline.names[total.name],
        occurrences=total.occurrences,
        wall_duration=total.duration,
        self_time=total.self_time,
        min_wall_duration=total.shortest,
        max_wall_duration=total.longest,
        avg_wall_duration=total.duration // total.occurrences,
        processes=[ProcessThreads(pid=process, tid_list=ids) for process, ids in threads.items()],
        meta_type_list=sorted(
            {lane.meta_type if lane.layer == Layer.PYTHON_STACK else view.told_type(lane) for lane in lanes}
        ),
    )
