"""A device's streams, and the lanes that say how its time was spent."""

import numpy as np
import pyarrow as pa

from npu_insight.arrays.arrow import to_table
from npu_insight.arrays.intervals import Intervals, overlap
from npu_insight.arrays.joins import take
from npu_insight.arrays.types import Ints
from npu_insight.parsers.overlap import NOT_BOUNDING_FREE_TIME, overlap_slices
from npu_insight.parsers.profiler_db.columns import Columns, narrow, nullable, select
from npu_insight.parsers.profiler_db.database import Database
from npu_insight.parsers.profiler_db.events import Args, Events, device_lane, spans, split_lanes
from npu_insight.parsers.profiler_db.pages import NULL
from npu_insight.parsers.profiler_db.tasks import TENSORS, link, read_metrics
from npu_insight.storage.tables.timeline import Layer
from npu_insight.storage.timeline.drafts import NewLane

HARDWARE, OVERLAP = "Ascend Hardware", "OVERLAP_ANALYSIS"
_OVERLAP_LANES = ["Computing", "Communication ", "Communication(Not Overlapped)", "Free"]
_QUOTED = ("modelId", "streamId", "taskId", "connectionId")
_ASIDE = (*TENSORS, "attrInfo")


def streams(database: Database, tasks: Columns, compute: Ints, info: Columns) -> Events:
    """`compute` and `info` are what `read_compute` gives. Marks that ran on a stream get a lane for each domain."""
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

    others = np.delete(np.arange(len(lane)), compute)
    args = [
        Args(_kernel_args(database, select(tasks, compute), info), compute, _QUOTED, _ASIDE),
        Args(_other_args(database, select(tasks, others)), others, _QUOTED),
    ]
    return Events(lanes, lane, *spans(tasks), database.strings.codes(names), tasks["connectionId"], args)


def overlap_analysis(database: Database, tasks: Columns, compute: Ints, operators: Columns) -> Events:
    """Recent exports hold these lanes; for the others they are worked out."""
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


def _task_args(database: Database, tasks: Columns) -> dict[str, pa.Array]:
    ids = {name: narrow(tasks[name]) for name in _QUOTED}
    return {"modelId": ids["modelId"], "taskType": database.strings.array(tasks["taskType"])} | ids


def _kernel_args(database: Database, tasks: Columns, info: Columns) -> pa.Table:
    strings, columns = database.strings, _task_args(database, tasks)
    is_simt = strings.test(tasks["taskType"], "KERNEL_SIMT".__eq__)
    for name in ("gridDim", "blockDim"):
        columns[name] = strings.array(np.where(is_simt, info[name], NULL), nulls=True)
    columns |= read_metrics(database, tasks["globalTaskId"])
    columns |= {name: strings.array(info[name]) for name in TENSORS}
    has_attributes = strings.test(info["attrInfo"], "N/A".__ne__)
    return to_table(**columns | {"attrInfo": strings.array(np.where(has_attributes, info["attrInfo"], NULL))})


def _other_args(database: Database, tasks: Columns) -> pa.Table:
    copies = database.read("MEMCPY_INFO", "globalTaskId size", "memcpyOperation")
    copy = link(copies["globalTaskId"], tasks["globalTaskId"])
    size, duration = take(copies["size"], copy, NULL), tasks["endNs"] - tasks["startNs"]
    directions = database.dictionary("ENUM_MEMCPY_OPERATION")
    columns = {
        "operation": directions.array(take(copies["memcpyOperation"], copy, NULL), nulls=True),
        "size(B)": nullable(size),
        "bandwidth(GB/s)": nullable((size.clip(0) / duration.clip(1)).round(6), (copy < 0) | (duration == 0)),
    }
    return to_table(**_task_args(database, tasks) | columns)
