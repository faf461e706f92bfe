"""The least that makes a profile, for tests of everything round the parsers."""

import json

KERNEL_HEADER = "Name,Type,Accelerator Core,Start Time(us),Duration(us),Wait Time(us),Block Dim\n"


def events(count, name="op", start=100):
    return [{"ph": "X", "name": name, "pid": 1, "tid": 2, "ts": start + 10 * i, "dur": 5} for i in range(count)]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def trace(path, count=3, name="op", start=100):
    """`count` slices of 5 µs, 10 µs apart."""
    return write(path, json.dumps(events(count, name, start)))


def rank(parent, number, count=3, start=100):
    """A PyTorch profile with `count` slices and one kernel of `number + 1` µs."""
    folder = parent / f"rank{number}_ascend_pt"
    write(folder / f"profiler_info_{number}.json", "{}")
    trace(folder / "ASCEND_PROFILER_OUTPUT/trace_view.json", count, start=start)
    row = f"add,Add,AI_CORE,{start},{number + 1},0,8\n"
    write(folder / "ASCEND_PROFILER_OUTPUT/kernel_details.csv", KERNEL_HEADER + row)
    return folder


async def count(client, text="op", **card):
    return (await client.call("search/count", searchContent=text, isMatchCase=True, **card))["totalCount"]
