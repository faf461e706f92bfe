"""What the communication units (CCUs) of an Ascend 950 did within their tasks: loops that move data, and waits."""

from collections.abc import Iterator

import numpy as np

from npu_insight.arrays.keys import ints, last_match, pick
from npu_insight.arrays.types import Ints
from npu_insight.parsers.raw import codes
from npu_insight.parsers.raw.device import Device
from npu_insight.parsers.raw.host import Host
from npu_insight.parsers.raw.layout import Layout, Records
from npu_insight.parsers.raw.layouts.device_details import CCU_MISSION
from npu_insight.parsers.raw.layouts.host_details import CCU_GROUP_INFO, CCU_WAIT_SIGNAL_INFO
from npu_insight.parsers.raw.metrics import quotient
from npu_insight.parsers.raw.series import MEGABYTE
from npu_insight.parsers.raw.slices import read, select
from npu_insight.parsers.raw.task_ids import unpack_ids
from npu_insight.parsers.raw.text import Text
from npu_insight.parsers.raw.tracks import CCU, Column, Slices, device_process

TICKS_PER_DELAY = 4
LAST_RANK = 15


def ccu_lanes(host: Host, device: Device) -> Iterator[Slices]:
    missions = read(device.folder, CCU_MISSION)
    if len(missions):
        _count_fused(host, device, missions)
        waits = missions["signal_begin"] != 0
        yield _loops(host, device, select(missions, ~waits & (missions["loop_begin"] != 0)))
        yield _waits(host, device, select(missions, waits))


def _count_fused(host: Host, device: Device, missions: Records) -> None:
    """Nothing says when a CCU that works for a computing kernel is communicating, or in which group."""
    communicating = device.tasks.run.task[device.communication.transfers.task]
    fused = np.setdiff1d(unpack_ids(host, device.folder, missions)[1], communicating)
    detail = "they belong to no collective, and only the CCU lane shows them"
    device.folder.health.count("CCU tasks left out of the communication and its overlap", len(fused), detail)


def _loops(host: Host, device: Device, loops: Records) -> Slices:
    task, begin, end = unpack_ids(host, device.folder, loops)[1], ints(loops["loop_begin"]), ints(loops["loop_end"])
    infos, row = _described(host, CCU_GROUP_INFO, task, loops["loop_instruction"])
    size = pick(infos["bytes"], row, 0)
    args: dict[str, Column] = {
        "Instruction ID": loops["loop_instruction"],
        "Die Id": pick(ints(infos["die"]), row),
        "Data Size": size,
        "Bandwidth (MB/s)": quotient(size, device.folder.device_clock.span(begin, end).clip(0)) * 1e9 / MEGABYTE,
        "Reduce Op Type": Text.coded(codes.REDUCTIONS, infos["reduction"]).pick(row),
        "Input Data Type": Text.coded(codes.HCCL_DATA_TYPES, infos["input_type"]).pick(row),
        "Output Data Type": Text.coded(codes.HCCL_DATA_TYPES, infos["output_type"]).pick(row),
    }
    return _slices(device, "LoopGroup", task, begin, end, args)


def _waits(host: Host, device: Device, waits: Records) -> Slices:
    """A wait lasts until the slowest rank has signalled. Delays are listed from the last rank to the first."""
    task, begin, delays = unpack_ids(host, device.folder, waits)[1], ints(waits["signal_begin"]), waits["signal_delays"]
    infos, row = _described(host, CCU_WAIT_SIGNAL_INFO, task, waits["signal_instruction"])
    args: dict[str, Column] = {
        "Notify Instruction ID": waits["signal_instruction"],
        "Notify Rank ID": LAST_RANK - delays.argmax(axis=1),
        "Die Id": pick(ints(infos["die"]), row),
        "Mask": pick(ints(infos["mask"]), row),
    }
    return _slices(device, "Wait", task, begin, begin + ints(delays.max(axis=1)) * TICKS_PER_DELAY, args)


def _described(host: Host, layout: Layout, task: Ints, instruction: Ints) -> tuple[Records, Ints]:
    infos = host.read(layout)
    return infos, last_match([infos["task"], infos["instruction"]], [task, instruction])


def _slices(device: Device, name: str, task: Ints, begin: Ints, end: Ints, args: dict[str, Column]) -> Slices:
    folder, end = device.folder, np.maximum(begin, end)
    start, stop = folder.device_clock.wall(begin), folder.device_clock.wall(end)
    rows = np.flatnonzero(folder.device_clock.is_interval(begin, end) & (stop >= folder.started))
    args = {"Physic Stream Id": device.tasks.stream_of(task), "Task Id": task} | args
    process, names = device_process(folder, "CCU", CCU), Text.repeated(name, len(rows))
    shown = {title: column[rows] for title, column in args.items()}
    return Slices(process, rows * 0, lambda _: "Communication", names, start[rows], stop[rows], shown)
