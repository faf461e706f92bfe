"""The table of a lane's or a process's slices."""

from npu_insight.errors import RequestError
from npu_insight.handlers.timeline.listing import page_of
from npu_insight.handlers.timeline.view import View
from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.registry import command
from npu_insight.protocol.types.timeline_lists import (
    EventColumn,
    EventRow,
    EventViewBody,
    EventViewParams,
    read_filters,
)
from npu_insight.queries.search import having_name, names_like
from npu_insight.storage.tables.timeline import Layer
from npu_insight.storage.timeline.slices import Lane

_COMMON = [
    EventColumn("Name", "string", "name"),
    EventColumn("Start", "number", "start"),
    EventColumn("Duration(ns)", "number", "duration"),
]
_HOST = [EventColumn("TID", "string", "tid"), EventColumn("PID", "string", "pid")]
_DEVICE_TITLES: dict[str, str] = {
    Layer.HARDWARE: "Stream Name",
    Layer.COMMUNICATION: "Group Name",
    Layer.OVERLAP: "Analysis Type",
}


@command("unit/eventView")
async def event_view(workspace: Workspace, params: EventViewParams) -> EventViewBody:
    """A page of the slices on a lane, on merged lanes or in a process, with the columns to show."""
    view = await View.of(workspace, params)
    timeline, lanes = view.timeline, _lanes(view, params)
    window = view.window(params.start_time, params.end_time) if params.start_time != params.end_time else ()
    slices = await timeline.all_slices(lanes, *window)
    for condition in read_filters(params.filter_condition):
        if condition.column_name != "name":
            raise RequestError(f"events can be filtered by name, not by {condition.column_name!r}")
        slices = await having_name(slices, await names_like(timeline, condition.value))
    page = await page_of(view, slices, params)
    rank = view.card.rank_id.rpartition(" ")[2] if view.card.profile.host else view.card.rank_id
    columns = page.id, timeline.names[page.name], page.start - view.origin, page.duration
    rows = [
        EventRow(str(number), name.strip(), start, duration, *_place(view, lane), rank)
        for lane, number, name, start, duration in zip(
            timeline.lanes_of(page.id), *(each.tolist() for each in columns), strict=True
        )
    ]
    return EventViewBody(rows, _columns(lanes), len(slices), params.page_size, params.page)


def _lanes(view: View, params: EventViewParams) -> list[Lane]:
    tops = view.threads((params.pid, thread) for thread in [*params.thread_id_list, params.tid])
    if not tops and not params.thread_id_list:
        group = view.group(params.pid, lambda lane: lane.process_name == params.process_name)
        tops = [group] if group and params.tid in ("", group.thread_id) else []
    lanes = {lane.number: lane for top in tops for lane in view.timeline.below(top) if lane.kind == "thread"}
    # A collective's tasks would repeat the time of its operators, so a whole process lists only those.
    return [lane for lane in lanes.values() if tops[0].kind == "thread" or not lane.thread_name.startswith("Plane ")]


def _place(view: View, lane: Lane) -> tuple[str, str, str, str, str]:
    thread = view.timeline.operators_beside(lane)
    return lane.process_id, thread.thread_id, thread.shown_pid, thread.shown_tid, lane.thread_name.strip()


def _columns(lanes: list[Lane]) -> list[EventColumn]:
    if lanes and (title := _DEVICE_TITLES.get(lanes[0].layer)):
        return [*_COMMON, EventColumn(title, "string", "threadName"), EventColumn("Rank ID", "string", "rankId")]
    return _COMMON + _HOST
