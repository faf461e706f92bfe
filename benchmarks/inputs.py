"""Seeded training profiles of any size, for the benchmarks that need nothing from outside."""

import random
from pathlib import Path

import orjson

_EPOCH_NS = 1_750_000_000 * 10**9
_PYTHON, _HARDWARE = 100, 3264
_TYPES = ("MatMul", "Add", "Relu", "Conv2D", "Cast", "Softmax")
_BYTES_PER_OPERATOR = 740


def _us(nanoseconds: int) -> str:
    return f"{nanoseconds // 1000}.{nanoseconds % 1000:03}"


def write_rank(parent: Path, rank: int, megabytes: float, seed: int) -> Path:
    """A PyTorch text export: for each operator a call, a kernel, the flow between them and a block of memory."""
    rng = random.Random(f"{seed} {rank}")
    output = parent / f"rank{rank}_ascend_pt" / "ASCEND_PROFILER_OUTPUT"
    output.mkdir(parents=True, exist_ok=True)
    (output.parent / f"profiler_info_{rank}.json").write_text("{}")
    names = {_PYTHON: "Python", _HARDWARE: "Ascend Hardware"}
    events: list[dict[str, object]] = [
        {"ph": "M", "name": "process_name", "pid": pid, "tid": 0, "args": {"name": name}} for pid, name in names.items()
    ]
    kernels = ["Name,Type,Accelerator Core,Start Time(us),Duration(us),Wait Time(us),Block Dim"]
    records = ["Component,Timestamp(us),Total Allocated(MB),Total Reserved(MB),Device Type"]
    now = _EPOCH_NS
    for number in range(int(megabytes * 1e6 / _BYTES_PER_OPERATOR)):
        kind, took = rng.choice(_TYPES), rng.randrange(1_000, 90_000)
        call = {"pid": _PYTHON, "tid": 1, "ts": _us(now)}
        task = {"pid": _HARDWARE, "tid": rng.randrange(3), "ts": _us(now + 5_000)}
        flow = {"name": "torch_to_npu", "cat": "async_npu", "id": number, "bp": "e"}
        stack = ";".join(f"model/layers.py({rng.randrange(400)}): forward" for _ in range(6))
        events += [
            {"ph": "X", "name": f"aten::{kind.lower()}", "dur": 4, "cat": "cpu_op", "args": {"Call stack": stack}}
            | call,
            {"ph": "X", "name": kind, "dur": took / 1000, "args": {"Task Id": number}} | task,
            {"ph": "s"} | flow | call,
            {"ph": "f"} | flow | task,
        ]
        kernels.append(f"{kind},{kind},AI_CORE,{task['ts']},{took / 1000},1,20")
        records.append(f"PTA,{call['ts']},{rng.randrange(2048)},2048,NPU:{rank}")
        now += took + 6_000
    (output / "trace_view.json").write_bytes(orjson.dumps(events))
    (output / "kernel_details.csv").write_text("\n".join(kernels))
    (output / "memory_record.csv").write_text("\n".join(records))
    return output.parent
