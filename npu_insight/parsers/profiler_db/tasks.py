"""A device's tasks and communication operators, which the timeline and the kernel table are made from."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from npu_insight.arrays.joins import lookup, take
from npu_insight.arrays.types import Ints, Mask
from npu_insight.parsers.profiler_db.columns import Columns, select
from npu_insight.parsers.profiler_db.database import Database
from npu_insight.parsers.profiler_db.pages import NULL

NO_ID = 2**32 - 1
TENSORS = ("inputShapes", "inputDataTypes", "inputFormats", "outputShapes", "outputDataTypes", "outputFormats")


def is_id(values: Ints) -> Mask:
    """Producers write "none" as NULL, as -1 or as 32 bits of ones."""
    return np.asarray((values >= 0) & (values != NO_ID))


def link(keys: Ints, wanted: Ints) -> Ints:
    """As `lookup`, except that "none" matches nothing."""
    known = np.flatnonzero(is_id(keys))
    return lookup(keys, wanted) if len(known) == len(keys) else take(known, lookup(keys[known], wanted), -1)


class Work(NamedTuple):
    """What ran on one card's device."""

    tasks: Columns
    compute: Ints
    """Which of the tasks are operators."""
    info: Columns
    """The description of each of those."""
    operators: Columns
    """The communication operators."""

    @property
    def others(self) -> Ints:
        """Which of the tasks are not operators."""
        return np.delete(np.arange(len(self.tasks["startNs"])), self.compute)


def read_work(database: Database, described: Iterable[str] = ()) -> Work:
    """`described` names further columns of `info`. A replayed graph has many tasks for one description."""
    optional = "deviceId connectionId taskType contextId taskId modelId globalTaskId"
    tasks = database.read_spans("TASK", "streamId", optional)
    operators = _read_operators(database, tasks)
    tasks = select(tasks, database.is_mine(tasks.pop("deviceId"), "TASK"))
    info = database.read("COMPUTE_TASK_INFO", "globalTaskId name", " ".join(described))
    found = link(info["globalTaskId"], tasks["globalTaskId"])
    compute = np.flatnonzero(found >= 0)
    return Work(tasks, compute, select(info, found[compute]), operators)


def _read_operators(database: Database, all_tasks: Columns) -> Columns:
    """This device's communication operators, each with its first task's id. Old exports name the device only there."""
    optional = "connectionId groupName opId relay retry dataType algType count opType deviceId"
    operators = database.read_spans("COMMUNICATION_OP", "opName", optional)
    first_task = link(all_tasks["connectionId"], operators["connectionId"])
    operators["taskId"], of_tasks = (take(all_tasks[name], first_task, NULL) for name in ("taskId", "deviceId"))
    devices = np.where(operators["deviceId"] == NULL, of_tasks, operators["deviceId"])
    return select(operators, database.is_mine(devices, "COMMUNICATION_OP"))
