"""The arguments of the timeline's slices: a row for each event, in the order in which its lanes are read."""

import contextlib

import numpy as np
import pyarrow as pa

from npu_insight.arrays.arrow import to_coded, to_numpy, to_table, to_texts
from npu_insight.arrays.grouping import run_bounds
from npu_insight.arrays.joins import lookup, take
from npu_insight.arrays.types import Ints
from npu_insight.parsers.base import Context, Job
from npu_insight.parsers.profiler_db import coprocessors, host
from npu_insight.parsers.profiler_db.columns import Columns, narrow, nullable, select
from npu_insight.parsers.profiler_db.communication import Groups, read_planes
from npu_insight.parsers.profiler_db.database import Database, MissingColumn, open_database
from npu_insight.parsers.profiler_db.events import ArgsOf
from npu_insight.parsers.profiler_db.metrics import read_metrics
from npu_insight.parsers.profiler_db.pages import NULL
from npu_insight.parsers.profiler_db.tasks import TENSORS, link, read_work
from npu_insight.storage.timeline.args import ArgsWriter
from npu_insight.storage.writer import StoreWriter

_ENUMS = (
    "MEMCPY_OPERATION",
    "MSTX_EVENT_TYPE",
    *(f"HCCL_{kind}_TYPE" for kind in ("DATA", "LINK", "RDMA", "TRANSPORT")),
)
_OWN_TABLES = ("PYTORCH_CALLCHAINS", "MEMCPY_INFO", *(f"ENUM_{name}" for name in _ENUMS))
_CALL_DETAILS = ("sequenceNumber", "fwdThreadId", "connectionId", "inputShapes", "inputDtypes", "callchainId")
_TASK_IDS = ("modelId", "streamId", "taskId", "connectionId")
_SIMT = ("gridDim", "blockDim")
_ASIDE = (*TENSORS, "attrInfo")
_PLANE_DETAILS = "taskType notifyId rdmaType srcRank dstRank transportType size dataType linkType bandwidth"
_NO_NOTIFY = 2**63 - 1


def parse(job: Job, out: StoreWriter, context: Context) -> None:
    writers = (_write_calls, _write_cann, _write_marks, _write_ccu, _write_dpu, _write_device)
    with open_database(job, out.health, context, counted=_OWN_TABLES) as database:
        for done, write in enumerate(writers):
            context.progress(done / len(writers))
            with contextlib.suppress(MissingColumn):  # the timeline has said so, and has none of these slices
                write(database, out)


def _write_calls(database: Database, out: StoreWriter) -> None:
    rows = host.read_calls(database, " ".join(_CALL_DETAILS), dict)
    del rows["startNs"], rows["endNs"]
    table = to_table(
        **{name: narrow(rows.pop(name)) for name in _CALL_DETAILS[:2]},
        connectionId=narrow(rows.pop("connectionId")).fill_null(0),
        **{name: database.strings.array(rows.pop(name), nulls=True) for name in _CALL_DETAILS[3:5]},
        **{"Call stack": _call_stacks(database, rows.pop("callchainId"))},
    )
    ArgsWriter(out, ArgsOf.CALLS).add_table(table, quoted=_CALL_DETAILS[:3])


def _write_cann(database: Database, out: StoreWriter) -> None:
    rows = host.read_cann(database)
    table = to_table(
        globalTid=rows["globalTid"],
        type=database.dictionary("ENUM_API_TYPE").array(rows["type"]),
        name=database.strings.array(rows["name"]),
        connectionId=narrow(rows["connectionId"]),
    )
    ArgsWriter(out, ArgsOf.CANN).add_table(table, quoted=["globalTid", "connectionId"])


def _write_marks(database: Database, out: StoreWriter) -> None:
    kinds = database.dictionary("ENUM_MSTX_EVENT_TYPE").array(host.read_marks(database)["eventType"])
    ArgsWriter(out, ArgsOf.MARKS).add_table(to_table(eventType=kinds))


def _write_ccu(database: Database, out: StoreWriter) -> None:
    ArgsWriter(out, ArgsOf.CCU).add_texts(coprocessors.ccu_args(database))


def _write_dpu(database: Database, out: StoreWriter) -> None:
    ArgsWriter(out, ArgsOf.DPU).add_texts(coprocessors.dpu_args(database))


def _write_device(database: Database, out: StoreWriter) -> None:
    work = read_work(database, [*_SIMT, *_ASIDE])
    kernels = _kernel_args(database, select(work.tasks, work.compute), work.info)
    ArgsWriter(out, ArgsOf.KERNELS).add_table(kernels, _TASK_IDS, _ASIDE)
    ArgsWriter(out, ArgsOf.TASKS).add_table(_other_args(database, select(work.tasks, work.others)), _TASK_IDS)
    ArgsWriter(out, ArgsOf.OPERATORS).add_table(_operator_args(database, work.operators), ["connectionId", "count"])
    planes = _plane_args(database, work.tasks)
    numbers = [column.name for column in planes.schema if pa.types.is_integer(column.type)]
    ArgsWriter(out, ArgsOf.PLANES).add_table(planes, numbers)


def _call_stacks(database: Database, chains: Ints) -> pa.Array:
    """The text of each call chain. A run repeats a few chains endlessly, so each is spelled out only once."""

    def reduce(rows: Columns) -> Columns:
        return rows | {
            "stack": database.strings.codes(rows["stack"]),
            "stackDepth": rows["stackDepth"].astype(np.int32),
        }

    rows = database.read("PYTORCH_CALLCHAINS", "id stack stackDepth", each=reduce)
    ids, frames, depths = rows["id"], rows["stack"], rows["stackDepth"]
    if ((ids[1:] < ids[:-1]) | (ids[1:] == ids[:-1]) & (depths[1:] < depths[:-1])).any():
        order = np.lexsort((depths, ids))
        ids, frames = ids[order], frames[order]
    bounds = run_bounds(ids)
    buffers = [None, pa.py_buffer(bounds * frames.itemsize), pa.py_buffer(frames)]
    distinct = pa.Array.from_buffers(pa.large_binary(), len(bounds) - 1, buffers).dictionary_encode()
    lines = database.strings.texts
    stacks = [
        "".join(f"{lines[frame]};\n" for frame in np.frombuffer(chain, frames.dtype).tolist())
        for chain in distinct.dictionary.to_pylist()
    ]
    codes = take(to_numpy(distinct.indices), lookup(ids[bounds[:-1]], chains), -1)
    return pa.DictionaryArray.from_arrays(nullable(codes, codes < 0), to_texts(stacks))


def _task_args(database: Database, tasks: Columns) -> dict[str, pa.Array]:
    ids = {name: narrow(tasks[name]) for name in _TASK_IDS}
    return {"modelId": ids["modelId"], "taskType": database.strings.array(tasks["taskType"])} | ids


def _kernel_args(database: Database, tasks: Columns, info: Columns) -> pa.Table:
    strings, columns = database.strings, _task_args(database, tasks)
    is_simt = strings.test(tasks["taskType"], "KERNEL_SIMT".__eq__)
    for name in _SIMT:
        columns[name] = strings.array(np.where(is_simt, info[name], NULL), nulls=True)
    columns |= read_metrics(database, tasks["globalTaskId"])
    columns |= {name: strings.array(info[name]) for name in TENSORS}
    has_attributes = strings.test(info["attrInfo"], "N/A".__ne__)
    return to_table(**columns | {"attrInfo": strings.array(np.where(has_attributes, info["attrInfo"], NULL))})


def _other_args(database: Database, tasks: Columns) -> pa.Table:
    copies = database.read("MEMCPY_INFO", "globalTaskId size", "memcpyOperation")
    copy = link(copies["globalTaskId"], tasks["globalTaskId"])
    size, duration = take(copies["size"], copy, NULL), tasks["endNs"] - tasks["startNs"]
    directions = database.dictionary("ENUM_MEMCPY_OPERATION")
    columns = {
        "operation": directions.array(take(copies["memcpyOperation"], copy, NULL), nulls=True),
        "size(B)": nullable(size),
        "bandwidth(GB/s)": nullable((size.clip(0) / duration.clip(1)).round(6), (copy < 0) | (duration == 0)),
    }
    return to_table(**_task_args(database, tasks) | columns)


def _operator_args(database: Database, operators: Columns) -> pa.Table:
    return to_table(
        connectionId=nullable(operators["connectionId"]),
        dataType=database.dictionary("ENUM_HCCL_DATA_TYPE").array(operators["dataType"]),
        algType=database.strings.array(operators["algType"]),
        count=nullable(operators["count"]),
        **{name: to_coded((operators[name] > 0).astype(np.int32), ["no", "yes"]) for name in ("relay", "retry")},
    )


def _plane_args(database: Database, tasks: Columns) -> pa.Table:
    rows, info = read_planes(database, tasks, _PLANE_DETAILS, reals="bandwidth")
    groups = Groups(database)

    def named(column: str, kind: str) -> dict[str, pa.Array]:
        return {column: database.dictionary(f"ENUM_HCCL_{kind}_TYPE").array(info[column])}

    rates, codes = np.unique(info["bandwidth"], return_inverse=True)
    bandwidths = to_coded(codes.astype(np.int32), [f"{rate:f}" if rate == rate else "" for rate in rates.tolist()])
    return to_table(
        notifyId=np.where(info["notifyId"] == _NO_NOTIFY, 0, info["notifyId"].clip(0)),
        **{name: narrow(tasks[name][rows]) for name in ("streamId", "taskId", "contextId")},
        taskType=database.strings.array(info["taskType"]),
        **{name: narrow(info[name]) for name in ("srcRank", "dstRank")},
        globalSrcRank=groups.global_ranks(info["groupName"], info["srcRank"]),
        globalDstRank=groups.global_ranks(info["groupName"], info["dstRank"]),
        **named("transportType", "TRANSPORT"),
        **{"size(Byte)": nullable(info["size"])},
        **named("dataType", "DATA"),
        **named("linkType", "LINK"),
        **{"bandwidth(B/s)": bandwidths},
        **named("rdmaType", "RDMA"),
    )
