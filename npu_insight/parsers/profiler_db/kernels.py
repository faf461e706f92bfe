"""The kernel table: a device's compute and communication operators."""

import numpy as np
import pyarrow as pa

from npu_insight.arrays.arrow import to_arrow, to_table, to_texts
from npu_insight.arrays.types import Ints
from npu_insight.parsers.base import Context, Job
from npu_insight.parsers.profiler_db.columns import Columns, nullable, select
from npu_insight.parsers.profiler_db.database import Database, open_database
from npu_insight.parsers.profiler_db.pages import NULL
from npu_insight.parsers.profiler_db.tasks import TENSORS, read_work
from npu_insight.storage.tables.kernels import KERNELS, TENSOR_COLUMNS
from npu_insight.storage.writer import StoreWriter

_TEXTS = {"name": "name", "type": "opType", "core": "taskType", "state": "opState", "hf32": "hf32Eligible"}
_TEXTS |= dict(zip(TENSOR_COLUMNS, TENSORS, strict=True))
_BLOCKS = ("blockNum", "blockDim", "mixBlockNum", "mixBlockDim")
_IDS = {"model_id": "modelId", "stream_id": "streamId", "task_id": "taskId", "context_id": "contextId"}


def parse(job: Job, out: StoreWriter, context: Context) -> None:
    with open_database(job, out.health, context, counted=()) as database:
        tasks, rows, info, operators = read_work(database, [*_TEXTS.values(), *_BLOCKS])
        tasks = select(tasks, rows)
        start, end = (np.concatenate([tasks[time], operators[time]]) for time in ("startNs", "endNs"))
        parts = [_compute(database, tasks, info), _communication(database, operators)]
        kernels = pa.concat_tables(parts, promote_options="default")
        shared = {
            "device_id": database.device_ids(len(start)),
            "step_id": nullable(_steps(database, start)),
            "communication": to_arrow(np.arange(len(start)) >= len(rows)),
            "start": to_arrow(start),
            "duration": to_arrow(end - start),
            "wait": to_arrow(_waits(start, end)),
        }
        for name, column in shared.items():
            kernels = kernels.append_column(name, column)
        out.append(KERNELS, kernels)


def _compute(database: Database, tasks: Columns, info: Columns) -> pa.Table:
    # Where an export has blockNum, its blockDim is the text of a SIMT kernel's thread block.
    blocks = "Num" if database.has("COMPUTE_TASK_INFO", "blockNum") else "Dim"
    columns = {name: database.strings.array(info[source]) for name, source in _TEXTS.items()}
    columns |= {name: nullable(tasks[source]) for name, source in _IDS.items()}
    columns |= {"block_dim": nullable(info[f"block{blocks}"]), "mix_block_dim": nullable(info[f"mixBlock{blocks}"])}
    return to_table(**columns)


def _communication(database: Database, operators: Columns) -> pa.Table:
    strings = database.strings
    columns = dict.fromkeys(_TEXTS, strings.array(np.full(len(operators["opName"]), NULL)))
    columns["task_id"] = nullable(operators["taskId"])
    columns["name"] = names = strings.array(operators["opName"])
    if database.has("COMMUNICATION_OP", "opType"):
        columns["type"] = strings.array(operators["opType"])
    else:  # a name such as hcom_allReduce__865_0_1 starts with its type
        types = [name[: name.find("__") + 1] for name in names.to_pylist()]
        columns["type"] = to_texts(types).dictionary_encode()
    return to_table(**columns)


def _waits(start: Ints, end: Ints) -> Ints:
    """The gap since the end of the operator that started before, on any stream."""
    order = np.lexsort((end, start))
    waits = np.zeros(len(start), np.int64)
    waits[order[1:]] = np.maximum(start[order[1:]] - end[order[:-1]], 0)
    return waits


def _steps(database: Database, start: Ints) -> Ints:
    """The training step that began last before each time."""
    steps = database.read("STEP_TIME", "", "id startNs")
    order = np.argsort(steps["startNs"], kind="stable")
    return np.append(NULL, steps["id"][order])[np.searchsorted(steps["startNs"][order], start, side="right")]
