"""The sessions that `test_sessions.py` replays. `python -m tests.conformance.scripts` records them anew."""

import asyncio
import os
import tempfile
from pathlib import Path

from npu_insight.protocol.client import Client
from npu_insight.service import private_server
from tests.inputs import operator_bin
from tests.inputs.training_run import Run

SESSIONS = Path(__file__).parent / "sessions"
ROOT = "/profiles"
PAGE = {"current": 1, "pageSize": 10}


def kernel_inputs(folder):
    slices = [(operator_bin.CORES[0], "MTE2", "MOV_OUT_TO_UB", 1, 2), (operator_bin.CORES[0], "VECTOR", "VADD", 3, 1)]
    for name, durations in {"before": (100.0, 120.0), "after": (80.0, 90.0)}.items():
        blocks = [*operator_bin.simulator_blocks(slices=slices), *operator_bin.vector_blocks(durations)]
        operator_bin.write(folder / name, *blocks, operator_bin.roofline_block())


async def kernel_session(client, folder):
    await client.open(folder / "after")
    where = {"sourceName": operator_bin.SOURCE, "coreName": operator_bin.CORES[1]}
    for command in ("code/file", "api/line/dynamic", "api/instructions/dynamic", "details/roofline"):
        await client.call(f"source/{command}", where)
    await client.call("unit/threadTraces", processId=operator_bin.CORES[0], threadId="MTE2", endTime=3000, timePerPx=3)
    await client.set_baseline(folder / "before")
    await client.wait_for("allPagesSuccess", 3)
    for command in ("baseInfo", "computeworkload", "memoryGraph", "memoryTable"):
        await client.call(f"source/details/{command}", blockId="1", isCompared=True)
    await client.call("files/getProjectExplorer")


def model_inputs(folder):
    run = Run()
    run.flow("async_npu", run.call("aten::mm", 10, 8), run.kernel("MatMul", 20, 30, cube=25))
    run.flow("async_npu", run.call("aten::mm", 40, 6), run.kernel("MatMul", 60, 10, cube=8))
    run.kernel("Index", 80, 4, core="AI_CPU")
    run.write(folder)


async def model_session(client, folder):
    await client.open(folder / "run_ascend_pt")
    await client.call("search/count", searchContent="mm")
    await client.call("search/all/slices", PAGE, searchContent="MatMul", orderBy="duration", order="descend")
    await client.call("flow/categoryEvents", category="async_npu", endTime=100_000, timePerPx=100)
    await client.call("operator/statistic", PAGE, group="Operator Type", topK=15)
    await client.call("unit/kernelDetails", PAGE, orderBy="duration", order="descend")
    await client.call("advisor/aicpu_operator", PAGE)
    await client.exchange({"command": "unit/none", "params": {}})


SCRIPTS = {"kernel": (kernel_inputs, kernel_session), "model": (model_inputs, model_session)}


async def record(name, folder):
    inputs, session = SCRIPTS[name]
    inputs(folder / "profiles")
    async with private_server(record=folder / "session.jsonl") as url, Client.connect(url) as client:
        await session(client, folder / "profiles")
    return folder / "session.jsonl"


if __name__ == "__main__":
    SESSIONS.mkdir(exist_ok=True)
    for name in SCRIPTS:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["NPU_INSIGHT_CACHE"] = f"{scratch}/cache"
            text = asyncio.run(record(name, Path(scratch))).read_text(encoding="utf-8")
            (SESSIONS / f"{name}.jsonl").write_text(text.replace(f"{scratch}/profiles", ROOT), encoding="utf-8")
