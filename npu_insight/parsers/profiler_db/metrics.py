"""The kernels' PMU metrics, which the database keeps a value to a row."""

import numpy as np
import pyarrow as pa

from npu_insight.arrays.grouping import distinct, first_seen, run_bounds
from npu_insight.arrays.joins import lookup
from npu_insight.arrays.types import Floats, Ints
from npu_insight.errors import InputError
from npu_insight.parsers.base import Context, Job
from npu_insight.parsers.profiler_db.columns import nullable
from npu_insight.parsers.profiler_db.database import Database, open_database
from npu_insight.parsers.profiler_db.tasks import NO_ID, read_work
from npu_insight.storage.tables.kernels import KERNELS, METRICS
from npu_insight.storage.writer import StoreWriter

MAX_METRICS = 256


def parse(job: Job, out: StoreWriter, context: Context) -> None:
    with open_database(job, out.health, context, counted=["TASK_PMU_INFO"]) as database:
        work = read_work(database)
        metrics = read_metrics(database, work.tasks["globalTaskId"][work.compute])
    if own := {name: values for name, values in metrics.items() if name not in KERNELS.schema.names}:
        none = pa.nulls(len(work.operators["opName"]), pa.float64())  # the kernel table ends with communication
        out.append(METRICS, pa.table({name: pa.chunked_array([values, none]) for name, values in own.items()}))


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
