"""When tasks ran, from the start and end records in a device's logs."""

from dataclasses import dataclass

import numpy as np

from npu_insight.arrays.grouping import is_sorted
from npu_insight.arrays.keys import Key, ints, order_by, packed
from npu_insight.arrays.types import Array, Ints, Mask
from npu_insight.parsers.raw import chips, codes
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.host import Host
from npu_insight.parsers.raw.layout import Records
from npu_insight.parsers.raw.layouts.device import HWTS_LOG, SUBTASK_LOG, TASK_LOG, TASK_LOG_950, TASK_STATE
from npu_insight.parsers.raw.rows import Rows
from npu_insight.parsers.raw.slices import read, read_kinds, select
from npu_insight.parsers.raw.task_ids import STREAM_MASK, unpack_ids
from npu_insight.parsers.raw.text import Text

FIRST_910 = 1
AI_CPU_TASK = 1
STARTED, ENDED = 1, 2
PLACE_HOLDER, EVENT_RECORD = 3, 4


@dataclass(frozen=True)
class Runs(Rows):
    """A row for each time that a task or subtask ran."""

    stream: Ints
    task: Ints
    context: Ints
    """A subtask's number; `NONE` for a whole task."""
    begin: Ints
    """In device ticks, like `end`."""
    end: Ints
    type: Text


def read_runs(host: Host, device: Folder) -> Runs:
    """In order of their starts."""
    if device.chip in chips.HWTS:
        parts = [_hwts_tasks(device), *([_ai_cpu_tasks(device)] if device.chip == FIRST_910 else [])]
    else:
        task_log = TASK_LOG_950 if device.chip in chips.A950 else TASK_LOG
        tasks, subtasks = read_kinds(device, [task_log, SUBTASK_LOG])
        parts = [_stars_tasks(host, device, tasks), _subtasks(host, device, subtasks)]
    runs = Runs.joined(parts)
    sound = device.device_clock.is_interval(runs.begin, runs.end)
    device.health.count("tasks with impossible times skipped", int(np.count_nonzero(~sound)), device.path.name)
    runs = runs[sound]
    return runs if is_sorted(runs.begin) else runs[np.argsort(runs.begin, kind="stable")]


def paired(key: Key, tick: Array, is_end: Mask) -> tuple[Ints, Ints]:
    """The rows of starts and of their ends: an end belongs to the start just before it that has its key."""
    (keys,) = packed(key)
    order = order_by(keys, tick, is_end)
    keys, is_end = keys[order], is_end[order]
    firsts = np.flatnonzero(~is_end[:-1] & is_end[1:] & (keys[:-1] == keys[1:]))
    starts, ends = order[firsts], order[firsts + 1]
    in_file_order = np.argsort(starts, kind="stable")
    return starts[in_file_order], ends[in_file_order]


def _runs(device: Folder, key: Key, tick: Array, is_end: Mask, kind: Text) -> Runs:
    """`key` is the stream and the task id; then, for subtasks, the context and the thread."""
    tick = ints(tick)
    starts, ends = paired(key, tick, is_end)
    device.health.count("task starts or ends without a partner skipped", len(tick) - 2 * len(starts), device.path.name)
    context = ints(key[2][starts]) if len(key) > 2 else np.full(len(starts), codes.NONE)
    return Runs(ints(key[0][starts]), ints(key[1][starts]), context, tick[starts], tick[ends], kind[starts])


def _stars_tasks(host: Host, device: Folder, log: Records) -> Runs:
    word = np.ascontiguousarray(log["word"])
    entry = word >> 10
    ids = unpack_ids(host, device, log, plain=(entry == PLACE_HOLDER) | (entry == EVENT_RECORD))
    names = codes.QUEUE_ENTRIES_950 if device.chip in chips.A950 else codes.QUEUE_ENTRIES
    kind = Text(entry.astype(np.int32), [names.get(code, "Other") for code in range(64)])
    return _runs(device, ids, log["tick"], (word & 1) == 1, kind)


def _subtasks(host: Host, device: Folder, log: Records) -> Runs:
    key = (*unpack_ids(host, device, log), log["context"], log["thread"])
    kind = Text.named(lambda code: codes.SUBTASK_TYPES.get(code, "Other"), log["subtask_type"])
    return _runs(device, key, log["tick"], (log["word"] & 1) == 1, kind)


def _hwts_tasks(device: Folder) -> Runs:
    log = read(device, HWTS_LOG)
    names = {} if device.chip == FIRST_910 else codes.QUEUE_ENTRIES_HWTS
    kind = Text.named(lambda code: names.get(code, "Other"), log["task_type"])
    return _runs(device, (log["stream"] & STREAM_MASK, log["task"]), log["tick"], (log["word"] & 1) == 1, kind)


def _ai_cpu_tasks(device: Folder) -> Runs:
    log = read(device, TASK_STATE)
    log = select(log, (log["task_type"] == AI_CPU_TASK) & np.isin(log["state"], (STARTED, ENDED)))
    key = (log["stream"] & STREAM_MASK, log["task"])
    return _runs(device, key, log["tick"], log["state"] == ENDED, Text.repeated("AI_CPU", len(log)))
