"""The phases of each turn of a fused collective, as slices under its kernels."""

from collections.abc import Iterator

import numpy as np

from npu_insight.parsers.raw import chips
from npu_insight.parsers.raw.device import Device
from npu_insight.parsers.raw.host import Host
from npu_insight.parsers.raw.layout import Records
from npu_insight.parsers.raw.task_lanes import logical_streams
from npu_insight.parsers.raw.text import Text
from npu_insight.parsers.raw.tracks import Column, Slices, hardware_process, stream_name

# Each phase, with the field that holds its start. It ends where the next starts, and the last at `end`.
COMMUNICATION_PHASES = {
    "StartServer": "begin",
    "TaskWaitRequest": "waiting",
    "TaskOrchestration": "planning",
    "TaskLaunch": "sending",
    "TaskExecute": "sent",
    "Finalize": "executed",
}
COMPUTE_PHASES = {"WaitCompute": "waiting", "Compute": "begin"}


def turn_lanes(host: Host, device: Device) -> Iterator[Slices]:
    yield from _phases(host, device, device.reports.communication_turns, COMMUNICATION_PHASES)
    yield from _phases(host, device, device.reports.compute_turns, COMPUTE_PHASES)


def _phases(host: Host, device: Device, turns: Records, phases: dict[str, str]) -> Iterator[Slices]:
    if not len(turns):
        return
    folder, clock = device.folder, device.folder.device_clock
    stream, task = device.reports.ids(turns)
    if folder.chip in chips.A950:
        stream = device.tasks.stream_of(task)
    thread = logical_streams(host, stream)
    for phase, first, last in zip(phases, phases.values(), [*list(phases.values())[1:], "end"], strict=True):
        start, end = clock.wall(turns[first]), clock.wall(turns[last])
        rows = np.flatnonzero(clock.is_interval(turns[first], turns[last]) & (end >= folder.started))
        args: dict[str, Column] = {"Physic Stream Id": stream[rows], "Task Id": task[rows]}
        name = Text.named(f"{phase} {{}}".format, turns["turn"][rows])
        yield Slices(hardware_process(folder), thread[rows], stream_name, name, start[rows], end[rows], args)
