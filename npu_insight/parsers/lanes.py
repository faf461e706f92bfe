"""The lane tree of a trace: processes, their threads, Python stacks and counters, named and ordered."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from npu_insight.storage.tables.timeline import Layer
from npu_insight.storage.timeline.drafts import NewLane, NewSamples

_LAYERS = {
    "python": Layer.FRAMEWORK,
    "mindspore": Layer.FRAMEWORK,
    "cann": Layer.CANN,
    "ascend hardware": Layer.HARDWARE,
    "hccl": Layer.COMMUNICATION,
    "communication": Layer.COMMUNICATION,
    "overlap analysis": Layer.OVERLAP,
    "dpu": Layer.DPU,
}
_DEVICE_LAYERS = (Layer.HARDWARE, Layer.COMMUNICATION, Layer.OVERLAP)
_DEVICE_BITS = 0x1F
"""The exporter puts the device's number in the low bits of a process id; all ones is the host."""
_PIPES = ("SCALAR", "FLOWCTRL", "MTE1", "CUBE", "FIXP", "MTE2", "VECTOR", "MTE3", "CACHEMISS")
_GROUP_LANE = re.compile(r"Group (\S+(?:\s\w*)?) Communication")
_DEVICE_COUNTER = re.compile("npu|hbm|llc|ai core|acc_pmu|stars|qos|ddr|pcie|nic|hccs|sample_pmu")
_HOST_COUNTER = re.compile("^cpu.*usage|(disk|memory|mem|network) usage")


class Group(msgspec.Struct):
    """A communication group, as a framework's `parallel_group_info` describes it."""

    group_name: str = ""
    global_ranks: list[int | str] = []


@dataclass
class Thread:
    """A thread, stream or pipe. Slices name it by `key`, and those of its Python stack by `stack_key`."""

    key: int
    name: str
    order: int | None = None
    model_id: int | None = None
    has_slices: bool = False
    has_stack: bool = False

    @property
    def stack_key(self) -> int:
        return self.key + 1


@dataclass
class Process:
    """A group of threads and counters, each under its id."""

    name: str
    label: str = ""
    order: int | None = None
    threads: dict[str, Thread] = field(default_factory=dict)
    counters: dict[str, tuple[list[str], NewSamples]] = field(default_factory=dict)
    """By name: the series, and the samples."""


class LaneBook:
    """Collects what is said about lanes, in any order, and lays out the tree, less those of `other_devices`."""

    def __init__(
        self, simulation: bool = False, groups: Mapping[str, Group] | None = None, other_devices: Sequence[int] = ()
    ) -> None:
        self._other_devices = other_devices
        self.simulation = simulation
        self.keys = 0
        """Every key is less than this."""
        self._groups = groups or {}
        self._processes: dict[str, Process] = {}

    def process(self, pid: str) -> Process:
        """The process with this id, to be named, labelled or ordered."""
        if pid not in self._processes:
            self._processes[pid] = Process(pid)
        return self._processes[pid]

    def thread(self, pid: str, tid: str) -> Thread:
        """The thread with this id, to be named or ordered. Without slices, only a simulator's is shown."""
        threads = self.process(pid).threads
        if tid not in threads:
            threads[tid] = Thread(self.keys, tid)
            self.keys += 2
        return threads[tid]

    def slice_lane(self, pid: str, tid: str, stack: bool = False) -> int:
        """The key for slices of this thread, or of its Python stack, which is shown from now on."""
        thread = self.thread(pid, tid)
        thread.has_slices = True
        thread.has_stack |= stack
        return thread.stack_key if stack else thread.key

    def tree(self) -> list[NewLane]:
        """The processes in order, and after them the counters of the host and of the devices."""
        lanes = []
        host, device = metrics_lane("CPU"), metrics_lane("NPU")
        for pid, process in sorted(self._processes.items(), key=lambda item: _rank(item[1].order, item[1].name)):
            lane = self._process_lane(pid, process)
            if lane.device in self._other_devices:
                continue
            counters = [
                _below(lane, "counter", thread_name=name, series=series, samples=samples)
                for name, (series, samples) in sorted(process.counters.items())
            ]
            for metrics in (host, device):
                if own := [each for each in counters if _on_host(process, each.thread_name) == (metrics is host)]:
                    metrics.children.append(replace(lane, kind="label", children=own))
            if lane.children or not counters:
                lanes.append(lane)
        return lanes + [metrics for metrics in (host, device) if metrics.children]

    def _process_lane(self, pid: str, process: Process) -> NewLane:
        layer = Layer.PIPE if self.simulation else _LAYERS.get(process.name.lower(), Layer.OTHER)
        name = process.name if self.simulation or process.name == pid else f"{process.name} ({pid})"
        lane = NewLane("process", layer=layer, process_id=pid, process_name=name, label=process.label)
        if (layer in _DEVICE_LAYERS or process.label.startswith("NPU")) and re.fullmatch("[0-9]{1,18}", pid):
            lane.device = int(pid) & _DEVICE_BITS
        for tid, thread in sorted(process.threads.items(), key=lambda item: self._thread_rank(*item)):
            # A sort index alone does not make a thread.
            if thread.has_slices or (self.simulation and (thread.order is None or thread.name != tid)):
                lane.children.append(self._thread_lane(lane, tid, thread))
        return lane

    def _thread_rank(self, tid: str, thread: Thread) -> tuple[bool, int, str]:
        if thread.order is None and self.simulation and thread.has_slices and tid in _PIPES:
            return _rank(_PIPES.index(tid) + 1, thread.name)
        unnamed = thread.order is None and thread.name == tid
        return _rank(0 if unnamed else thread.order, thread.name)

    def _thread_lane(self, process: NewLane, tid: str, thread: Thread) -> NewLane:
        lane = _below(process, "thread", key=thread.key, thread_id=tid, thread_name=thread.name)
        if thread.name.lower().startswith("stream"):
            lane.model_id = thread.model_id
        if (match := _GROUP_LANE.fullmatch(thread.name)) and not match[1].isdecimal():
            lane.group_name = match[1]
            if group := self._groups.get(match[1].split()[0]):
                lane.thread_name = f"{group.group_name}:{thread.name}"
                lane.rank_list = [str(rank) for rank in group.global_ranks]
        if thread.has_stack:
            stack = _below(process, "thread", key=thread.stack_key, shown_tid=tid, shown_depth=1)
            stack.thread_id, stack.thread_name = f"python_stack:text:{tid}", f"Python Stack {tid}"
            stack.layer, stack.meta_type = Layer.PYTHON_STACK, "PYTORCH_API_PYTHON_STACK"
            lane.children.append(stack)
        return lane


def _below(process: NewLane, kind: str, **fields: Any) -> NewLane:
    return NewLane(
        kind, layer=process.layer, process_id=process.process_id, device=process.device, meta_type="TEXT", **fields
    )


def _rank(order: int | None, name: str) -> tuple[bool, int, str]:
    """Lanes that were given no place come first."""
    return order is not None, order or 0, name


def metrics_lane(side: str) -> NewLane:
    """The label above the counters of the `CPU` or of the `NPU`."""
    return NewLane(
        "label", process_id=f"__{side.lower()}_metrics__", process_name=f"{side} Metrics", meta_type=f"{side}_METRICS"
    )


def _on_host(process: Process, counter: str) -> bool:
    label, name = process.label.lower(), counter.lower()
    if label in ("cpu", "host", "npu"):
        return label != "npu"
    return not _DEVICE_COUNTER.search(name) and bool(_HOST_COUNTER.search(name))
