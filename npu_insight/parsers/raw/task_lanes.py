"""A device's tasks as slices on its streams, and the overlap of its computing with its communication."""

from collections.abc import Iterator

import numpy as np

from npu_insight.arrays.grouping import item_places
from npu_insight.arrays.intervals import Intervals, overlap
from npu_insight.arrays.keys import ints, last_match, pick
from npu_insight.arrays.types import Ints
from npu_insight.parsers.overlap import NOT_BOUNDING_FREE_TIME, overlap_slices
from npu_insight.parsers.raw import chips, codes
from npu_insight.parsers.raw.call_lanes import CallLanes
from npu_insight.parsers.raw.device import Device
from npu_insight.parsers.raw.host import Host
from npu_insight.parsers.raw.layouts.host import LOGIC_STREAM_INFO, MEMCPY_INFO
from npu_insight.parsers.raw.metrics import quotient
from npu_insight.parsers.raw.tasks import Tasks
from npu_insight.parsers.raw.text import Text
from npu_insight.parsers.raw.tracks import (
    OVERLAP,
    Column,
    Slices,
    Track,
    device_process,
    hardware_process,
    stream_name,
)

EVENT_CALLS = ("aclrtRecordEvent", "aclrtStreamWaitEvent")
OVERLAP_THREADS = ("Computing", "Communication", "Communication(Not Overlapped)", "Free")


def task_lanes(host: Host, device: Device, calls: CallLanes) -> Iterator[Track]:
    """A task that has subtasks shows only those."""
    operator = device.operator_of_task
    name = device.tasks.type.replaced(operator >= 0, device.operators.about.name.pick(operator))
    is_copy = device.tasks.launch.type.among("MEMCPY_ASYNC")
    is_event = pick(host.calls.type_name.among(*EVENT_CALLS), device.tasks.launch.connection, False)
    for copies in False, True:
        rows = (is_copy == copies) & ~device.tasks.has_subtasks
        tasks = device.tasks[rows]
        args: dict[str, Column] = {
            "Model Id": tasks.launch.model,
            "Task Type": tasks.run.type if copies else device.task_types[rows],
            "Physic Stream Id": tasks.run.stream,
            "Task Id": tasks.run.task,
            "Batch Id": tasks.batch,
            "Subtask Id": tasks.run.context,
            "connection_id": tasks.launch.connection,
        }
        args |= _copy_args(host, tasks) if copies else {}
        process, thread = hardware_process(device.folder), logical_streams(host, tasks.run.stream)
        slices = Slices(process, thread, stream_name, name[rows], tasks.start, tasks.end, args)
        yield slices
        yield calls.flows_to(
            slices, np.where(((operator >= 0) | is_event | is_copy)[rows], tasks.launch.connection, -1)
        )


def overlap_lanes(device: Device) -> Slices:
    tasks, computing, communication = device.tasks, device.computing(), device.communication.operators
    others = ~tasks.launch.type.among(*NOT_BOUNDING_FREE_TIME)
    kinds = overlap(
        Intervals(tasks.start[computing], tasks.end[computing]),
        Intervals(communication.start, communication.end),
        Intervals(tasks.start[others], tasks.end[others]),
    )
    if device.folder.follows_cpp and others.any() and not len(computing) + len(communication):
        idle = Intervals(tasks.start[others].min(keepdims=True), tasks.end[others].max(keepdims=True))
        kinds = kinds._replace(free=idle)
    lane, start, end = overlap_slices(kinds)
    timed = end > start
    return Slices(
        device_process(device.folder, "Overlap Analysis", OVERLAP),
        ints(lane[timed]),
        OVERLAP_THREADS.__getitem__,
        Text(lane[timed], list(OVERLAP_THREADS)),
        start[timed],
        end[timed],
    )


def logical_streams(host: Host, stream: Ints) -> Ints:
    """A graph's stream that was split over several physical ones is shown as one. A 950 splits none."""
    if host.folder.chip in chips.A950:
        return stream
    records = host.read(LOGIC_STREAM_INFO)
    record, nth = item_places(np.minimum(ints(records["count"]), records.dtype["streams"].shape[0]))
    row = last_match([records["streams"][record, nth]], [stream])
    return np.where(row >= 0, pick(ints(records["logical"][record]), row), stream)


def _copy_args(host: Host, tasks: Tasks) -> dict[str, Column]:
    """A copy's size is reported in the runtime call that launched it."""
    records = host.read(MEMCPY_INFO)
    if not (len(records) and len(tasks)):
        return {}
    runtime = host.at(codes.RUNTIME_LEVEL)
    call = runtime.innermost(tasks.launch.thread, tasks.launch.tick)
    row = np.where(call >= 0, last_match([runtime.owners(records)], [call]), -1)
    size, direction = pick(records["bytes"], row, 0), pick(ints(records["direction"]), row)
    return {
        "size(B)": size,
        "bandwidth(GB/s)": quotient(size, tasks.span),
        "operation": Text.named(lambda code: codes.COPY_DIRECTIONS.get(code, "other"), direction),
    }
