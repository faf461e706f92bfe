"""A device's tasks and communication operators, which the timeline and the kernel table are made from."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from npu_insight.arrays.grouping import distinct, first_seen, run_bounds
from npu_insight.arrays.joins import lookup, take
from npu_insight.arrays.types import Floats, Ints, Mask
from npu_insight.errors import InputError
from npu_insight.parsers.profiler_db.columns import Columns, nullable, select
from npu_insight.parsers.profiler_db.database import Database
from npu_insight.parsers.profiler_db.pages import NULL

NO_ID = 2**32 - 1
TENSORS = ("inputShapes", "inputDataTypes", "inputFormats", "outputShapes", "outputDataTypes", "outputFormats")
MAX_METRICS = 256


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


def read_metrics(database: Database, task_ids: Ints) -> dict[str, pa.Array]:
    """A column per PMU metric, in the database's order, with a row for each of these tasks."""
    tasks, of_task = np.unique(task_ids, return_inverse=True)
    metrics: dict[str, int] = {}
    values = np.empty((0, len(tasks) + 1))  # the last place of each metric takes the values of other tasks
    for rows, _ in database.batches("TASK_PMU_INFO", "globalTaskId name", "value", reals="value"):
        ids, bounds = rows["globalTaskId"], run_bounds(rows["globalTaskId"])
        first, last = tasks.searchsorted([ids.min(initial=NO_ID), ids.max(initial=0)])  # a batch names few tasks
        found = lookup(tasks[first : last + 1], ids[bounds[:-1]])
        places = np.where(found < 0, len(tasks), found + first).repeat(np.diff(bounds))
        name_ids, codes = distinct(rows["name"])
        names = list(map(database.strings.text, name_ids.tolist()))
        if not metrics.keys() >= set(names):
            for code in codes[first_seen(codes)[1]]:
                metrics.setdefault(names[code], len(metrics))
            if len(metrics) > MAX_METRICS:
                raise InputError(f"table TASK_PMU_INFO of {database.path} has more than {MAX_METRICS} metrics")
            values = _with_rows(values, len(metrics))
        starts = np.array([metrics[name] for name in names], np.int64) * values.shape[1]
        values.ravel()[starts.take(codes) + places] = rows["value"]
    chosen = slice(-1) if np.array_equal(tasks, task_ids) else of_task
    return {name: nullable(values[row, chosen]) for name, row in metrics.items()}


def _with_rows(values: Floats, rows: int) -> Floats:
    """The same values in a table of at least this many rows. New ones are NaN."""
    if rows <= len(values):
        return values
    larger = np.full((max(rows, len(values) * 3 // 2), values.shape[1]), np.nan)
    larger[: len(values)] = values
    return larger
