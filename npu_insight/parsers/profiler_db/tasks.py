"""A device's tasks and communication operators, which both the timeline and the kernel table are made from."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from npu_insight.joins import Ints, lookup, take
from npu_insight.parsers.profiler_db.database import Columns, Database, nullable, select
from npu_insight.parsers.profiler_db.pages import NULL

NO_ID = 2**32 - 1
TENSORS = ("inputShapes", "inputDataTypes", "inputFormats", "outputShapes", "outputDataTypes", "outputFormats")
MAX_METRICS = 256


def is_id(values: Ints) -> NDArray[np.bool_]:
    """Producers write "none" as NULL, as -1 or as 32 bits of ones."""
    return np.logical_and(values >= 0, values != NO_ID)


def link(keys: Ints, wanted: Ints) -> Ints:
    """As `lookup`, except that "none" matches nothing."""
    known = np.flatnonzero(is_id(keys))
    return lookup(keys, wanted) if len(known) == len(keys) else take(known, lookup(keys[known], wanted), -1)


def read_tasks(database: Database) -> Columns:
    """The tasks of every device."""
    optional = "deviceId connectionId taskType contextId taskId modelId globalTaskId"
    return database.read_spans("TASK", "streamId", optional)


def read_compute(database: Database, tasks: Columns) -> tuple[Ints, Columns]:
    """Which tasks are operators, and the description of each. A replayed graph has many tasks for one description."""
    optional = "taskType opType attrInfo opState hf32Eligible blockNum blockDim mixBlockNum mixBlockDim gridDim"
    info = database.read("COMPUTE_TASK_INFO", "globalTaskId name", " ".join([optional, *TENSORS]))
    found = link(info["globalTaskId"], tasks["globalTaskId"])
    rows = np.flatnonzero(found >= 0)
    return rows, select(info, found[rows])


def read_operators(database: Database, all_tasks: Columns) -> Columns:
    """This device's communication operators, each with its first task's id. Old exports name the device only there."""
    optional = "connectionId groupName opId relay retry dataType algType count opType deviceId"
    operators = database.read_spans("COMMUNICATION_OP", "opName", optional)
    first_task = link(all_tasks["connectionId"], operators["connectionId"])
    operators["taskId"], of_tasks = (take(all_tasks[name], first_task, NULL) for name in ("taskId", "deviceId"))
    devices = np.where(operators["deviceId"] == NULL, of_tasks, operators["deviceId"])
    return select(operators, database.is_mine(devices, "COMMUNICATION_OP"))


def read_metrics(database: Database, task_ids: Ints) -> dict[str, pa.Array]:
    """A column per PMU metric, in the database's order, with a row for each of these tasks."""
    rows = database.read("TASK_PMU_INFO", "globalTaskId name", "value", reals="value")
    codes = database.strings.codes(rows.pop("name"))
    first_row = np.full(len(database.strings.texts), len(codes))
    np.minimum.at(first_row, codes, np.arange(len(codes)))
    metrics = np.argsort(first_row, kind="stable")[: np.count_nonzero(first_row < len(codes))]
    database.health.count("PMU metrics left out", max(0, len(metrics) - MAX_METRICS), f"the most is {MAX_METRICS}")
    metrics = metrics[:MAX_METRICS]
    distinct, of_task = np.unique(task_ids, return_inverse=True)
    grid = np.full((len(metrics) + 1, len(distinct) + 1), np.nan)  # the last row and column take what is not wanted
    grid[lookup(metrics, codes), lookup(distinct, rows["globalTaskId"])] = rows["value"]
    return {database.strings.texts[code]: nullable(grid[row].take(of_task)) for row, code in enumerate(metrics)}
