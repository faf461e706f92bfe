"""The sound inputs that are mutated. Each uses as much of its format as a few kilobytes can."""

import re
import struct
from pathlib import Path
from random import Random

import numpy as np

from npu_insight.parsers.raw.layout import Layout
from tests.inputs import csv_tables, operator_bin, raw_capture
from tests.inputs.trace_text import event, meta
from tests.inputs.training_run import Run, stamp

Files = dict[str, bytes]


def files_of(folder: Path) -> Files:
    return {str(path.relative_to(folder)): path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}


def _rich_instructions() -> bytes:
    """A column of each type."""
    cells = {
        "AscendC Inner Code": (3, f"{operator_bin.SOURCE}:2"),
        "Pipe": (3, "VECTOR"),
        "Cycles": (1, [100, 300]),
        "Instructions Executed": (1, [1, 2]),
        "UB Read Conflict": (1, [7, -1]),
        "Process Bytes": (2, [0.5, 64.0]),
        "Vector Utilization Percentage": (4, [12.5, 50.0]),
        "GPR Status": (5, [{"regIndex": "R1", "regStatus": 1, "survivalTime": 2}]),
        "Stall Sampling(All Samples)": (100, {"Percent": 0.5, "Details": {"IBuf_Empty": 5}}),
    }
    rows = [{"Address": hex(0x1000 + 4 * i)} | {title: cell for title, (_, cell) in cells.items()} for i in range(2)]
    return operator_bin.instructions_block(rows, {title: kind for title, (kind, _) in cells.items()})


def kernel_blocks(declared: bool) -> list[bytes]:
    slices = [(core, "MTE2", "MOV_OUT_TO_UB", 1, 2) for core in operator_bin.CORES]
    slices.append((operator_bin.CORES[0], "VECTOR", "VADD", 3, 1))
    cores = {0: [("vector", 0, 100), ("vector", 1, 120)], 1: [("cube", 0, 90)]}
    requests = {"Address Range": [["0x1000", "0x1004"]], "Value": [3, 0.5]}
    return [
        *([_rich_instructions()] if declared else []),  # of two such blocks, the first is read
        *operator_bin.simulator_blocks(declared=declared, slices=slices),
        operator_bin.block(14, {"Cacheline Records": [{"Cacheline Id": 0, "Hit": requests, "Miss": requests}]}),
        operator_bin.block(15, {"top_stall_reason_table": {"IBuf_Empty": 5, "Nop_Cycles": 70}}),
        *operator_bin.vector_blocks((100.0, 120.0)),
        operator_bin.roofline_block(),
        operator_bin.core_load_block("vector" if declared else "mix", cores),
    ]


def chrome_events() -> list[dict[str, object]]:
    """Every phase, with text that looks like events to a splitter."""
    decoy = {"text": '},{"ph":"X","ts":1},{', "inner": [event(), event()], "size(B)": 64, "operation": "host to device"}
    return [
        meta("process_name", name="Ascend Hardware"),
        meta("process_labels", labels="NPU 0"),
        meta("process_sort_index", sort_index=3),
        meta("thread_name", name="Stream 2"),
        meta("thread_sort_index", sort_index=1),
        event(name="MEMCPY_ASYNC", ts=10, dur=50, args=decoy),
        event(name="inner é", ts="12.5", dur="3", cat="python_function", cname="good"),
        *(event(name=name, ts=20 + 3 * i, dur=4, tid=3, group_id=i // 2) for i, name in enumerate("abab")),
        event("B", "SET_FLAG", 30, id=1, args={"detail": "PIPE:MTE2,TRIGGERPIPE:VEC,FLAGID:0", "code": "a.cpp:3"}),
        event("E", "SET_FLAG", 35, id=1),
        event("B", "WAIT_FLAG", 31, tid=3, id=1),
        event("E", "WAIT_FLAG", 36, tid=3, id=1),
        event("i", "mark", 40),
        *(
            event(ph, "flow", ts, tid=tid, cat="async_npu", id=1)
            for ph, ts, tid in [("s", 10, 2), ("t", 20, 3), ("f", 23, 3)]
        ),
        *(event("C", "HBM", ts, args={"read": ts, "write": "1.5"}) for ts in (10, 20, 30)),
    ]


def _training_run() -> Run:
    run = Run()
    forward, backward = run.call("aten::conv2d", 1, 3), run.call("aten::convolution", 5, 3, tid=2)
    run.flow("fwdbwd", forward, backward)
    run.flow("async_task_queue", run.call("Enqueue", 2, 1, cat="enqueue"), run.call("Dequeue", 4, 3, 3, "dequeue"))
    run.flow("async_npu", forward, first := run.kernel("TransData", 10, 4))
    run.flow("HostToDevice", run.cann("Node@launch", 5, 1), first)
    run.flow("async_npu", backward, run.kernel("Conv2D", 14, 6, cube=5))
    run.cann("AscendCL@aclopCompileAndExecute", 7, 1)
    run.calls("add mul empty")
    run.call("Optimizer.step#SGD.step", 50, 5)
    run.kernel("Cast", 30, 8, core="AI_VECTOR_CORE")
    run.kernel("Index", 40, 30, core="AI_CPU", types=("INT64", "DOUBLE"))
    run.kernel("hcom_allReduce_", 30, 50, core="HCCL")
    run.task("MEMCPY_ASYNC", 85, 2, args={"size(B)": 64, "operation": "host to device"})
    for name, start in ("Computing", 10), ("Communication", 30), ("Communication(Not Overlapped)", 70), ("Free", 80):
        run.state(name, start, 10)
    run.plane(0, "Notify_Wait", 30, 22)
    run.plane(0, "RDMASend", 52, 1)
    run.frequency(1, 1800)
    run.frequency(50, 800)
    return run


def text_export(folder: Path) -> Path:
    """A PyTorch export with every table."""
    tables = {
        "operator_memory": [
            csv_tables.ALLOCATION_HEADER,
            f"aten::add,4,{stamp(11)},{stamp(20)},9,7,NPU:0",
            f"aten::empty,1024.5,{stamp(31)},,,7,NPU:0",
            f",8,,{stamp(50)},,7,NPU:0",
        ],
        "memory_record": [
            csv_tables.RECORD_HEADER,
            f"APP,{stamp(30)},,900,,,NPU:0",
            *(f"{name},{stamp(time)},10.5,100,11,7,NPU:0" for name in ("PTA", "GE", "PTA+GE") for time in (11, 31)),
        ],
        "npu_module_mem": [csv_tables.MODULE_HEADER, *(f"HCCL,{stamp(time)},{time}00,NPU:0" for time in (2, 4))],
        "static_op_mem": [csv_tables.STATIC_HEADER, "host,TOTAL,m,0,1,4294967295,4096", "host,conv,m,0,1,3,1024"],
    }
    profile = _training_run().write(folder)
    for stem, lines in tables.items():
        (profile / f"ASCEND_PROFILER_OUTPUT/{stem}.csv").write_text("\n".join([*lines, ""]))
    return profile


def stream(rng: Random, layout: Layout) -> tuple[str, bytes]:
    """A file of any declared kind of record, with small numbers and times within the run, and its name."""
    name = re.sub(r"\(\?:(\w+)[^)]*\)\??", r"\1", layout.file).partition("|")[0]
    name = re.sub(r"\\d\+|\[01\]", "0", name).replace("\\", "")
    records = np.zeros(6, layout.dtype)
    on_host = "aging." in name
    tick = raw_capture.host_tick if on_host else raw_capture.device_tick
    for field in layout.dtype.names or ():
        column = records[field]
        if column.dtype.kind in "ui":
            timed = field.endswith(("tick", "begin", "end")) and column.itemsize == 8
            values = [tick(rng.randrange(200)) if timed else rng.randrange(4) for _ in range(column.size)]
            column[...] = np.reshape(values, column.shape)
    if layout.tag and layout.tag.values:
        records[layout.tag.field] = rng.choices(sorted(layout.tag.values), k=len(records))
    if layout.magic:
        for start in range(layout.magic.offset, records.nbytes, records.itemsize):
            struct.pack_into("<H", records.view(np.uint8).data, start, layout.magic.value)
    return f"{'host' if on_host else 'device_0'}/data/{name}.slice_0", records.tobytes()


def capture(folder: Path, chip: int) -> Path:
    made = raw_capture.training(chip=chip)
    for time, marker in (10, 0), (12, 2), (14, 10000), (16, 10001), (18, 3), (20, 4), (31, 1):
        made.step(time, marker, model=7)
    made.mark(1, 2, b"load")
    made.mark(3, 4, b"tape", mark=3, segment=1)
    made.mark(3, 4, b"e", mark=3)
    made.flip(40, 170, 2, 3, 1)
    made.operator("mixed", 50, 200, 220, task=4, core="MIX_AIC", launched="FFTS_PLUS", contexts=[0])
    made.subtask(201, 219, 2, 4, 0, 6)
    made.pmu(202, 218, 2, 4, 9000, [1] * 8, vector=True, context=0, block=True)
    made.event(raw_capture.MODEL, "ModelLoad", 5, 7)
    made.event(raw_capture.MODEL, "ModelLoad", 6, 7)
    dpu = struct.pack("<HHIIIQ", 0x1003, 4, 9, 1, 0, raw_capture.host_tick(10))
    made.host("aging.compact.dpu_track", raw_capture.RUNTIME, 1, 30, dpu)
    for time in 0, 100, 200:
        made.on_device("hbm.data", 0, struct.pack("<QQII", time, 4096, 0, 1))
    return made.write(folder)
