"""Small training jobs whose figures can be worked out by hand. Times are microseconds."""

import json

from tests.inputs.training_run import EPOCH_US, Run

STACK = "/lib/python3.11/site-packages/torch/_tensor.py(933): __format__;\r\n/src/train.py(42): log"
_MEMORY = "Component,Timestamp(us),Total Allocated(MB),Total Reserved(MB),Device Type"
_BLOCKS = "Name,Size(KB),Allocation Time(us),Release Time(us),Duration(us),Device Type"


def step(*, matmul=100, meet=1000, name="MatMul", steps=1, begin=0):
    """Each step: MatMul, a gap of 150, Add for 50, then an all-reduce until `meet`, which the host awaits in item()."""
    run = Run()
    for number in range(steps):
        at, joined = begin + number * meet, begin + number * meet + matmul + 200
        run.call(f"ProfilerStep#{number}", at, meet)
        run.kernel(name, at, matmul)
        run.call("aten::add", at + matmul + 10, 130)
        run.kernel("Add", at + matmul + 150, 50)
        run.kernel("hcom_allReduce_", joined, at + meet - joined, name=f"hcom_allReduce__1_{number}_1", core="HCCL")
        run.plane(0, "Notify_Wait", joined + 1, at + meet - joined - 101)
        run.slice("aten::item", joined, at + meet - joined, 100, 1, cat="cpu_op", args={"Call stack": STACK})
    return run


def write(run, folder, rank=None, *, extra_megabytes=0):
    """Memory peaks 20 µs in: 100 MB from before the capture, 30 of `aten::mm` and 10 of `aten::add`."""
    path = run.write(folder)
    if rank is not None:
        (path / f"profiler_info_{rank}.json").write_text(json.dumps({"rank_id": rank}))
    mm = 30 + extra_megabytes
    totals = ((5, 105), (8, 100), (10, 100 + mm), (20, 110 + mm), (30, 110))
    records = [f"PTA+GE,{EPOCH_US + time},{total},200,NPU:0" for time, total in totals]
    blocks = [
        f"aten::early,5120,{EPOCH_US + 5},{EPOCH_US + 8},3,NPU:0",
        f"aten::mm,{mm * 1024},{EPOCH_US + 10},{EPOCH_US + 30},20,NPU:0",
        f"aten::add,10240,{EPOCH_US + 20},,,NPU:0",
    ]
    for file, lines in (("memory_record.csv", [_MEMORY, *records]), ("operator_memory.csv", [_BLOCKS, *blocks])):
        (path / "ASCEND_PROFILER_OUTPUT" / file).write_text("\n".join(lines))
    return path


def write_ranks(folder, matmuls):
    for rank, matmul in enumerate(matmuls):
        write(step(matmul=matmul), folder / f"node{rank}", rank)
    return folder


def damage(folder, *names):
    for name in names:
        next(folder.rglob(name)).write_bytes(b"\x00\xff not a profile")


def table(document, key, place=-1):
    """The rows of a section's table, each by its fields' names."""
    section = next(section for section in document.sections if section.key == key)
    block = [block for block in section.blocks if hasattr(block, "rows")][place]
    return [dict(zip([field.name for field in block.fields], row, strict=True)) for row in block.rows]
