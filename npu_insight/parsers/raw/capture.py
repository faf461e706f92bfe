"""A whole capture: its folders, and the timeline of its host and of each device."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from npu_insight.errors import InputError
from npu_insight.parsers.raw import chips
from npu_insight.parsers.raw.ai_cpu_lanes import turn_lanes
from npu_insight.parsers.raw.call_lanes import CallLanes, call_lanes
from npu_insight.parsers.raw.catalogue import count_unknown_records, unknown_streams
from npu_insight.parsers.raw.ccu import ccu_lanes
from npu_insight.parsers.raw.communication_lanes import communication_lanes
from npu_insight.parsers.raw.device import Device
from npu_insight.parsers.raw.dpu import dpu_lanes
from npu_insight.parsers.raw.folder import Folder, result_folders
from npu_insight.parsers.raw.frequency import frequency_counters
from npu_insight.parsers.raw.host import Host
from npu_insight.parsers.raw.marks import Marks, device_marks, host_marks
from npu_insight.parsers.raw.memory import memory_counters
from npu_insight.parsers.raw.sampled import sampled_counters
from npu_insight.parsers.raw.steps import step_lanes
from npu_insight.parsers.raw.task_lanes import overlap_lanes, task_lanes
from npu_insight.parsers.raw.task_parts import block_lanes, fusion_lanes
from npu_insight.parsers.raw.tracks import Track
from npu_insight.storage.health import Health

NAMED_FILES = 10


class Capture:
    """A `PROF_*` folder. Whatever is skipped while it is decoded is counted in `health`."""

    def __init__(self, path: Path, health: Health) -> None:
        host, self.devices = result_folders(path, health)
        if host is None and not self.devices:
            raise InputError(f"{path} is no raw capture: it has neither host/info.json nor device_N/info.json.N")
        # A capture of the system alone has no host folder, but each device's folder ties the host's clock too.
        host = host or self.devices[0]
        self.host = Host(host)
        if host.chip not in chips.WITH_TASKS:
            kind = "chips whose tasks are not decoded" if host.chip in chips.ALL else "unknown chips"
            health.count(kind, 1, f"platform_version {host.chip}")
        if len(self.host.calls) and not self.host.names.types:
            health.count("calls named by number", len(self.host.calls), "the capture has no type_info_dic")

    def device(self, folder: Folder) -> Device:
        """Decode the tasks of one of `devices`."""
        return Device(self.host, folder)

    @cached_property
    def calls(self) -> CallLanes:
        return call_lanes(self.host)

    @cached_property
    def marks(self) -> Marks:
        return host_marks(self.host)

    def host_tracks(self) -> Iterator[Track]:
        yield from (self.calls.slices, self.marks.plain, self.marks.extended)
        yield from dpu_lanes(self.host)

    def device_tracks(self, device: Device) -> Iterator[Track]:
        """Its flows start at slices of `host_tracks`."""
        yield from task_lanes(self.host, device, self.calls)
        yield from communication_lanes(self.host, device, self.calls)
        yield from turn_lanes(self.host, device)
        yield from ccu_lanes(self.host, device)
        yield overlap_lanes(device)
        yield from (block_lanes(self.host, device), fusion_lanes(device.folder))
        yield from step_lanes(device.folder)
        yield from device_marks(device.folder, self.marks)
        yield from frequency_counters(device.folder)
        yield from memory_counters(device.folder)
        yield from sampled_counters(device.folder)

    def note_unread(self, devices: Iterable[Folder]) -> None:
        """Once all is decoded, name the files of the host and of these devices that played no part."""
        unknown, unused = [], []
        for folder in dict.fromkeys([self.host.folder, *devices]):
            count_unknown_records(folder)
            unknown += unknown_streams(folder)
            unused += [name for name in folder.streams if name not in folder.streams_read and name not in unknown]
        health = self.host.folder.health
        health.count("files of an unknown kind skipped", len(unknown), ", ".join(unknown[:NAMED_FILES]))
        health.count("files that only `records` shows", len(unused), ", ".join(unused[:NAMED_FILES]), warn=False)
