"""What an Ascend 950 records of the parts of a task: its blocks, and the members of a fused task."""

import numpy as np

from npu_insight.arrays.grouping import starts_of_runs
from npu_insight.arrays.keys import as_of, ints, order_by, pick
from npu_insight.parsers.raw import codes
from npu_insight.parsers.raw.device import Device
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.host import Host
from npu_insight.parsers.raw.layouts.device import BLOCK_PMU_950
from npu_insight.parsers.raw.layouts.device_details import FUSION_TASK
from npu_insight.parsers.raw.runs import paired
from npu_insight.parsers.raw.slices import read
from npu_insight.parsers.raw.task_ids import unpack_ids
from npu_insight.parsers.raw.text import Text
from npu_insight.parsers.raw.tracks import BLOCKS, FUSION, Column, Slices, device_process

BLOCK_THREADS = {1: "AIC Earliest", 2: "AIC Latest", 3: "AIV Earliest", 4: "AIV Latest"}
FUSED_UNITS = ("UNKNOWN", "CPU", "AICPU", "AICORE", "CCU", "CCU")
"""By the position of the highest set bit."""


def block_lanes(host: Host, device: Device) -> Slices:
    """Of each task's blocks, the first and the last to start on each kind of core."""
    blocks, run = read(device.folder, BLOCK_PMU_950), device.tasks.run
    task = as_of([run.task], run.begin, [unpack_ids(host, device.folder, blocks)[1]], blocks["end"])
    kind = ints(blocks["core_kind"] & 1)
    rows = np.flatnonzero(ints(blocks["begin"]) <= pick(run.end, task))
    rows = rows[order_by(task[rows], kind[rows], blocks["begin"][rows])]
    is_first = starts_of_runs(task[rows], kind[rows])
    first, last = rows[is_first], rows[np.roll(is_first, -1)]
    thread = np.concatenate([2 * kind[first] + 1, 2 * kind[last] + 2])
    blocks, task = blocks[np.concatenate([first, last])], task[np.concatenate([first, last])]
    operator = device.operators.about.name.pick(device.operator_of_task[task], "")
    args: dict[str, Column] = {
        "Physic Stream Id": run.stream[task],
        "Task Id": run.task[task],
        "Batch Id": device.tasks.batch[task],
        "Subtask Id": run.context[task],
        "Core Id": blocks["core"],
    }
    name = Text.named("Stream {} ".format, run.stream[task]).followed_by(operator)
    start, end = (device.folder.device_clock.wall(blocks[edge]) for edge in ("begin", "end"))
    process = device_process(device.folder, "Block Detail", BLOCKS)
    return Slices(process, thread, BLOCK_THREADS.__getitem__, name, start, np.maximum(start, end), args)


def fusion_lanes(device: Folder) -> Slices:
    log = read(device, FUSION_TASK)
    starts, ends = paired([log["task"], log["kind_and_mission"]], log["tick"], (log["word"] & 1) == 1)
    first = log[starts]
    unit = Text.named(lambda bits: FUSED_UNITS[bits.bit_length()], first["kind_and_mission"] & 0x1F)
    args: dict[str, Column] = {
        "Task Id": first["task"],
        "Acc Id": first["accelerator"],
        "Task Type": Text.coded(codes.QUEUE_ENTRIES_950, first["word"] >> 10),
        "Fusion Task Type": unit,
        "Mission Id": first["kind_and_mission"] >> 5 & 0xF,
    }
    start, end = (device.device_clock.wall(log["tick"][rows]) for rows in (starts, ends))
    process, thread = device_process(device, "Fusion Task", FUSION), np.zeros(len(first), np.int64)
    return Slices(process, thread, lambda _: "Fusion Task", unit.map("Fusion {}".format), start, end, args)
