"""The events of a capture's timeline, as columns, on the processes and threads of the vendor's timeline JSON."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from npu_insight.arrays.grouping import starts_of_runs
from npu_insight.arrays.types import Array, Ints
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.text import Text

HOST_SLOT = 31

# The sort indexes of the processes. Sampled counters take the others from 15 to 29.
MARKS, CANN, DPU = 6, 7, 8
CCU, FUSION, HARDWARE, FREQUENCY, COMMUNICATION, MEMORY, OVERLAP, BLOCKS = 12, 13, 14, 15, 17, 20, 30, 31

Column = Array | Text


@dataclass(frozen=True)
class Process:
    """A group of lanes."""

    pid: int
    name: str
    label: str
    sort_index: int


def process(folder: Folder, name: str, sort_index: int, slot: int, label: str) -> Process:
    """Its id holds the profiled process, the sort index and the device."""
    return Process(folder.pid * 1024 + sort_index * 32 + slot, name, label, sort_index)


def host_process(host: Folder, name: str, sort_index: int) -> Process:
    return process(host, name, sort_index, HOST_SLOT, "CPU")


def device_process(device: Folder, name: str, sort_index: int) -> Process:
    return process(device, name, sort_index, device.device or 0, f"NPU {device.device or 0}")


@dataclass(frozen=True, eq=False)
class Slices:
    """Timed events of one process, with the same arguments. Times are Unix ns."""

    process: Process
    thread: Ints
    thread_name: Callable[[int], str]
    name: Text
    start: Ints
    end: Ints
    args: dict[str, Column] = field(default_factory=dict)
    category: str = ""

    def __len__(self) -> int:
        return len(self.start)

    def threads(self) -> dict[int, str]:
        firsts = self.thread[starts_of_runs(self.thread)]
        return {tid: self.thread_name(tid) for tid in sorted(np.unique(firsts).tolist())}


@dataclass(frozen=True)
class Points:
    """The starts of some slices."""

    slices: Slices
    rows: Ints


@dataclass(frozen=True)
class Flows:
    """An arrow from each source to the target in the same row."""

    category: str
    source: Points
    target: Points

    def __len__(self) -> int:
        return len(self.source.rows)


@dataclass(frozen=True)
class Counter:
    """A sampled quantity, with one value per series and time."""

    process: Process
    name: str
    time: Ints
    series: dict[str, Array]

    def __len__(self) -> int:
        return len(self.time)


Track = Slices | Flows | Counter


def thread_name(tid: int) -> str:
    return f"Thread {tid}"


def stream_name(tid: int) -> str:
    return f"Stream {tid}"


def hardware_process(device: Folder) -> Process:
    return device_process(device, "Ascend Hardware", HARDWARE)


def flows(category: str, source: Slices, source_rows: Ints, target: Slices) -> Flows:
    """An arrow to each target slice from its row among the source slices, unless that is -1."""
    linked = np.flatnonzero(source_rows >= 0)
    return Flows(category, Points(source, source_rows[linked]), Points(target, linked))
