"""A device's streams, and the lanes that say how its time was spent."""

import numpy as np

from npu_insight.arrays.intervals import Intervals, overlap
from npu_insight.arrays.joins import take
from npu_insight.parsers.overlap import NOT_BOUNDING_FREE_TIME, overlap_slices
from npu_insight.parsers.profiler_db.columns import select
from npu_insight.parsers.profiler_db.database import Database
from npu_insight.parsers.profiler_db.events import ArgsOf, Events, device_lane, spans, split_lanes
from npu_insight.parsers.profiler_db.pages import NULL
from npu_insight.parsers.profiler_db.tasks import Work, link
from npu_insight.storage.tables.timeline import Layer
from npu_insight.storage.timeline.drafts import NewLane

HARDWARE, OVERLAP = "Ascend Hardware", "OVERLAP_ANALYSIS"
_OVERLAP_LANES = ["Computing", "Communication ", "Communication(Not Overlapped)", "Free"]


def streams(database: Database, work: Work) -> Events:
    """Marks that ran on a stream get a lane for each domain."""
    tasks, compute, info, _ = work
    marks = database.read("MSTX_EVENTS", "", "connectionId message domainId")
    mark = link(marks["connectionId"], tasks["connectionId"])
    domains = take(marks["domainId"], mark, NULL)
    keys, lane = split_lanes(tasks["streamId"], (domains == NULL).view(np.uint8), domains)
    lanes = [_stream_lane(database, stream, domain) for stream, _, domain in keys]
    first_tasks = link(lane.astype(np.int64), np.arange(len(lanes)))
    for each, (_, is_plain, _), model in zip(lanes, keys, tasks["modelId"][first_tasks].tolist(), strict=True):
        each.model_id = model if is_plain and model != NULL else None

    scheduled = database.read("COMMUNICATION_SCHEDULE_TASK_INFO", "globalTaskId name")
    names = tasks["taskType"]
    schedule = link(scheduled["globalTaskId"], tasks["globalTaskId"])
    for better in (take(scheduled["name"], schedule, NULL), take(marks["message"], mark, NULL)):
        names = np.where(better == NULL, names, better)
    names[compute] = info["name"]

    args = np.empty(len(lane), np.int64)
    for kind, rows in ((ArgsOf.KERNELS, compute), (ArgsOf.TASKS, work.others)):
        args[rows] = kind.numbers(np.arange(len(rows)))
    return Events(lanes, lane, *spans(tasks), database.strings.codes(names), tasks["connectionId"], args.take)


def overlap_analysis(database: Database, work: Work) -> Events:
    """Recent exports hold these lanes; for the others they are worked out."""
    tasks, compute, _, operators = work
    rows = database.read_spans(OVERLAP, "type", "deviceId")
    rows = select(rows, database.is_mine(rows["deviceId"], OVERLAP))
    if len(rows["type"]):
        kinds = [Intervals(*spans(select(rows, rows["type"] == kind))) for kind in range(len(_OVERLAP_LANES))]
    else:
        start, end = spans(tasks)
        timed = compute[start[compute] < end[compute]]
        bounding = ~database.strings.test(tasks["taskType"], NOT_BOUNDING_FREE_TIME.__contains__) & (start > 0)
        computing, others = Intervals(start[timed], end[timed]), Intervals(start[bounding], end[bounding])
        kinds = list(overlap(computing, Intervals(*spans(operators)), others))
    lanes = [device_lane(database, OVERLAP, Layer.OVERLAP, *named) for named in enumerate(_OVERLAP_LANES)]
    for each in lanes:
        each.searchable = False
    lane, start, end = overlap_slices(kinds)
    shown = any(map(database.has, ("TASK", "COMMUNICATION_OP", OVERLAP)))
    return Events(lanes if shown else [], lane, start, end, lane, names=_OVERLAP_LANES)


def _stream_lane(database: Database, stream: int, domain: int) -> NewLane:
    if domain == NULL:
        return device_lane(database, HARDWARE, Layer.HARDWARE, stream, f"Stream {stream}")
    named = database.strings.text(domain)
    name = f"Stream {stream} MSTX" + (f" domain {named}" if named else "")
    return device_lane(database, HARDWARE, Layer.HARDWARE, f"{stream}_{domain}", name)
