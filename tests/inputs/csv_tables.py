"""Text exports with just the tables that a test gives."""

import json

EPOCH_US = 1_736_412_474_000_000
EPOCH_NS = EPOCH_US * 1000

KERNEL_HEADER = (
    "Name,Type,Accelerator Core,Start Time(us),Duration(us),Wait Time(us),Block Dim,Input Shapes,aicore_time(us)"
)
ALLOCATION_HEADER = "Name,Size(KB),Allocation Time(us),Release Time(us),Duration(us),Stream Ptr,Device Type"
RECORD_HEADER = "Component,Timestamp(us),Total Allocated(MB),Total Reserved(MB),Total Active(MB),Stream Ptr,Device Type"
MODULE_HEADER = "Component,Timestamp(us),Total Reserved(MB),Device"
STATIC_HEADER = "Device_id,Op Name,Model Name,Graph ID,Node Index Start,Node Index End,Size(KB)"


def at(microseconds):
    """A time as exporters write it."""
    return f"{EPOCH_US + microseconds}.000\t"


def export(folder, events=(), **tables):
    """A profile of rank 0 whose trace starts at the epoch. Each table is a list of lines, by its file's stem."""
    output = folder / "rank0_ascend_pt" / "ASCEND_PROFILER_OUTPUT"
    output.mkdir(parents=True)
    (output.parent / "profiler_info_0.json").write_text("{}")
    first = {"ph": "X", "name": "first", "pid": 1, "tid": 9, "ts": EPOCH_US, "dur": 1}
    (output / "trace_view.json").write_text(json.dumps([first, *events]))
    for stem, lines in tables.items():
        (output / f"{stem}.csv").write_bytes("\r\n".join([*lines, ""]).encode())
    return output.parent
