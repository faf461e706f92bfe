"""A PyTorch text export, built event by event. Times are microseconds since the run's first event."""

import csv
import json
from decimal import Decimal

EPOCH_US = 1_700_000_000_000_000
PYTHON, CANN, HARDWARE, HCCL, OVERLAP, FREQUENCY = 100, 3231, 3264, 3296, 3328, 3360
_PROCESSES = {
    PYTHON: "Python",
    CANN: "CANN",
    HARDWARE: "Ascend Hardware",
    HCCL: "HCCL",
    OVERLAP: "Overlap Analysis",
    FREQUENCY: "AI Core Freq",
}
_STATES = ["Computing", "Communication", "Communication(Not Overlapped)", "Free"]


def stamp(time):
    return str(EPOCH_US + Decimal(str(time)))


class Run:
    def __init__(self):
        self.events = [self._meta("process_name", pid, 0, name) for pid, name in _PROCESSES.items()]
        self.kernels = []
        self.slice("origin", 0, 0, "marks", 0)

    @staticmethod
    def _meta(kind, pid, tid, name):
        return {"ph": "M", "name": kind, "pid": pid, "tid": tid, "args": {"name": name}}

    def slice(self, name, start, duration, pid, tid, thread=None, **more):
        """Add a slice, and give the place where a flow can end on it."""
        if thread and (meta := self._meta("thread_name", pid, tid, thread)) not in self.events:
            order = meta | {"name": "thread_sort_index", "args": {"sort_index": tid}}
            self.events += [meta, order]
        place = {"pid": pid, "tid": tid, "ts": stamp(start)}
        self.events.append({"ph": "X", "name": name, "dur": duration, **place, **more})
        return place

    def call(self, name, start, duration, tid=1, cat="cpu_op"):
        return self.slice(name, start, duration, PYTHON, tid, f"Thread {tid}", cat=cat)

    def calls(self, names, start=10, tid=1):
        """`aten` calls of 5 µs, 10 µs apart."""
        for index, name in enumerate(names.split()):
            self.call(f"aten::{name}", start + 10 * index, 5, tid)

    def cann(self, name, start, duration):
        return self.slice(name, start, duration, CANN, 9, "Thread 9")

    def task(self, name, start, duration, stream=2, **more):
        return self.slice(name, start, duration, HARDWARE, stream, f"Stream {stream}", **more)

    def kernel(self, kind, start, duration, *, name=None, core="AI_CORE", stream=2, types=("", ""), cube=0):
        self.kernels.append(
            {
                "Step Id": 7,
                "Task ID": "N/A" if core == "HCCL" else len(self.kernels),
                "Stream ID": stream,
                "Name": name or kind,
                "Type": kind,
                "Accelerator Core": core,
                "Start Time(us)": stamp(start),
                "Duration(us)": duration,
                "Wait Time(us)": 1.5,
                "Block Dim": 4,
                "Input Shapes": '"2,3"',
                "Input Data Types": types[0],
                "Output Data Types": types[1],
                "aicore_time(us)": "N/A" if core == "HCCL" else cube,
                "aiv_vec_time(us)": "N/A" if core == "HCCL" else 1,
            }
        )
        if core == "HCCL":
            return self.slice(name or kind, start, duration, HCCL, 0, "Group 0 Communication")
        return self.task(name or kind, start, duration, stream)

    def plane(self, number, name, start, duration):
        self.slice(name, start, duration, HCCL, number + 1, f"Plane {number}")

    def state(self, name, start, duration):
        self.slice(name, start, duration, OVERLAP, _STATES.index(name), name)

    def frequency(self, time, mhz):
        self.events.append(
            {"ph": "C", "name": "AI Core Freq", "pid": FREQUENCY, "tid": 0, "ts": stamp(time), "args": {"MHz": mhz}}
        )

    def flow(self, category, source, target):
        both = {"cat": category, "name": category, "id": len(self.events)}
        self.events += [{"ph": "s", **both, **source}, {"ph": "f", "bp": "e", **both, **target}]

    def write(self, folder):
        output = folder / "run_ascend_pt" / "ASCEND_PROFILER_OUTPUT"
        output.mkdir(parents=True)
        (output / "trace_view.json").write_text(json.dumps(self.events))
        if self.kernels:
            with (output / "kernel_details.csv").open("w", newline="") as file:
                writer = csv.DictWriter(file, list(self.kernels[0]))
                writer.writeheader()
                writer.writerows(self.kernels)
        return output.parent
