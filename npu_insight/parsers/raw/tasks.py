"""The join of what a device ran with what the host launched."""

from dataclasses import dataclass, replace

import numpy as np

from npu_insight.arrays.keys import last_match, nth_match, occurrence, pick
from npu_insight.arrays.types import Floats, Ints, Mask
from npu_insight.parsers.raw import chips, codes
from npu_insight.parsers.raw.ai_cpu import Reports
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.host import Host
from npu_insight.parsers.raw.launches import Launches, read_launches
from npu_insight.parsers.raw.rows import Rows
from npu_insight.parsers.raw.runs import Runs, read_runs
from npu_insight.parsers.raw.task_ids import UNKNOWN_STREAM, device_batches
from npu_insight.parsers.raw.text import Text


@dataclass(frozen=True)
class Tasks(Rows):
    """A row for each run, in order of their starts. A replayed graph has many runs for one launch."""

    run: Runs
    launch: Launches
    """For a task that the host did not report: type `UNKNOWN`, no kernel, no model and no calls."""
    batch: Ints
    start: Ints
    """In Unix ns, like `end`."""
    end: Ints
    span: Floats
    """The duration in ns, before times were cut to whole ns."""
    has_subtasks: Mask

    @property
    def type(self) -> Text:
        """The host's name for the kind of task, unless the device knows better."""
        return self.launch.type.replaced(self.launch.type.among("UNKNOWN", "FFTS_PLUS"), self.run.type)

    def stream_of(self, task: Ints) -> Ints:
        """The streams of these task ids, which on an Ascend 950 are unique."""
        return pick(self.run.stream, last_match([self.run.task], [task]), UNKNOWN_STREAM)


def read_tasks(host: Host, device: Folder, reports: Reports) -> Tasks:
    runs, launches = read_runs(host, device), read_launches(host, device)
    batch = device_batches(device, runs.stream, runs.task, runs.begin)
    if device.chip in chips.A950:
        sent, ran = [launches.task], [runs.task]
    else:
        sent, ran = [launches.stream, launches.batch, launches.task], [runs.stream, batch, runs.task]
    # Ids repeat where flips are not recorded: the first to be launched is then the first to run.
    launch = _picked(launches, nth_match(sent, ran, occurrence(*ran, runs.context)))
    if device.chip in chips.A950:
        streams, ids = reports.ids(reports.sent)
        sent_to = pick(streams, last_match([ids], [runs.task]), UNKNOWN_STREAM)
        runs = replace(runs, stream=np.where(launch.stream == UNKNOWN_STREAM, sent_to, launch.stream))
    is_subtask = runs.context != codes.NONE
    has_subtasks = ~is_subtask & (last_match([column[is_subtask] for column in ran], ran) >= 0)
    clock = device.device_clock
    monotonic = clock.monotonic_by_digits if device.cpp_reads_tasks else clock.monotonic
    first, last = monotonic(runs.begin), monotonic(runs.end)
    start, end = (np.floor(time).astype(np.int64) + clock.wall_offset for time in (first, last))
    tasks = Tasks(runs, launch, batch, start, end, last - first, has_subtasks)
    return tasks[end >= device.started]


def _picked(launches: Launches, rows: Ints) -> Launches:
    numbers = ("task", "batch", "thread", "tick", "node_call", "communication_call", "connection", "block_word")
    return Launches(
        stream=pick(launches.stream, rows, UNKNOWN_STREAM),
        type=launches.type.pick(rows, "UNKNOWN"),
        kernel=launches.kernel.pick(rows),
        model=pick(launches.model, rows, codes.NONE),
        **{name: pick(getattr(launches, name), rows) for name in numbers},
    )
