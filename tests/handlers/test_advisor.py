import pytest

from npu_insight.protocol.client import CommandError
from tests.inputs.training_run import HARDWARE, PYTHON, Run

ADVISORS = [
    "aicpu_operator",
    "aclnn_operator",
    "operatorDispatch",
    "affinity_api",
    "affinity_optimizer",
    "operator_fusion",
]


async def advice(client, advisor, **params):
    params = {"orderBy": "startTime", "order": "ascend", "pageSize": 100} | params
    return (await client.call(f"advisor/{advisor}", params))["data"]


async def test_ai_cpu_kernels_get_the_first_reason_that_holds(client, tmp_path):
    run = Run()
    cases = [
        ("INDEXPUT", 30, ("DOUBLE", "DOUBLE")),
        ("Mul", 30, ("FLOAT;COMPLEX64", "FLOAT")),
        ("Equal", 1, ("INT64;INT64", "INT64")),
        ("Sort", 20, ("INT16", "FLOAT;INT32")),
        ("Sort", 19.999, ("INT16", "FLOAT;INT32")),
        ("Sort", 1, ("N/A", "")),
        ("Cast", 1, ("FLOAT;DT_UNDEFINED", "float16")),
    ]
    for index, (kind, duration, types) in enumerate(cases):
        run.kernel(kind, 100 * index, duration, name=f"k{index}", core="AI_CPU", types=types)
    run.kernel("Index", 900, 50, core="AI_CORE")
    await client.open(run.write(tmp_path))
    rows = await advice(client, "aicpu_operator")
    assert [row["name"] for row in rows] == ["k0", "k1", "k2", "k3"]
    replace, wrong_input, wrong_output, slow = (row["note"] for row in rows)
    assert "equivalent" in replace
    assert "input data type complex64" in wrong_input and "int8,uint8,dt_bf16" in wrong_input
    assert "output data type int64" in wrong_output and wrong_output.endswith("output data type, bool")
    assert "20 us" in slow
    assert [rows[1][key] for key in ("startTime", "duration", "pid", "tid")] == [100_000, 30_000, str(HARDWARE), "2"]
    assert (await client.call("unit/threadDetail", id=rows[1]["id"]))["data"]["title"] == "k1"


async def test_affinity_apis_match_outermost_calls_of_one_thread(client, tmp_path):
    run = Run()
    run.calls("pow rsqrt mul relu sigmoid")
    run.call("aten::gelu", 21, 1)
    run.calls("mul linear", start=100, tid=2)
    await client.open(run.write(tmp_path))
    rows = await advice(client, "affinity_api")
    assert [(row["startTime"], row["originAPI"], row["replaceAPI"], row["tid"]) for row in rows] == [
        (10_000, "aten::pow, aten::rsqrt, aten::mul", "torch_npu.npu_rms_norm", "1"),
        (20_000, "aten::rsqrt, aten::mul", "torch_npu.npu_rms_norm", "1"),
        (110_000, "aten::linear", "torch_npu.npu_linear", "2"),
    ]
    assert [row["name"] for row in await advice(client, "affinity_api", startTime=16_000, endTime=30_000)] == [
        "aten::rsqrt"
    ]
    assert await advice(client, "affinity_api", startTime=0, endTime=29_999) == []
    assert (await advice(client, "affinity_api", orderBy="tid", order="descend"))[0]["name"] == "aten::linear"


async def test_optimizers_are_sorted_and_paged(client, tmp_path):
    run = Run()
    for index, name in enumerate(["SGD", "Adafactor", "AdamW", "Lamb"]):
        run.call(f"Optimizer.step#{name}.step", 100 * index, 10 + index)
    await client.open(run.write(tmp_path))
    body = await client.call("advisor/affinity_optimizer", current=2, pageSize=2)
    assert body["count"] == 3
    assert [(row["replaceOptimizer"], row["pid"]) for row in body["data"]] == [
        ("torch_npu.optim.NpuFusedSGD", str(PYTHON))
    ]


async def test_fusion_stays_on_one_stream_and_looks_past_communication(client, tmp_path):
    run = Run()
    for start, kind, stream in [(0, "Cast", 2), (10, "LayerNorm", 2), (15, "Add", 3), (30, "Cast", 2)]:
        run.kernel(kind, start, 3, stream=stream)
    run.kernel("hcom_allReduce_", 20, 3, core="HCCL")
    run.kernel("LayerNorm", 1, 3, stream=3)
    run.kernel("Cast", 50, 3, stream=2)
    run.kernel("Cast", 5, 3, stream=3)
    await client.open(run.write(tmp_path))
    (row,) = await advice(client, "operator_fusion")
    assert (row["startTime"], row["originOpList"], row["fusedOp"]) == (0, "Cast, LayerNorm, Cast", "LayerNorm")


async def test_repeats_are_counted_over_the_profile_for_aclnn_and_over_the_range_for_compiling(client, tmp_path):
    run = Run()
    for index in range(20):
        run.task("aclnnAdd", 10 * index, 1)
        run.task("aclnnMul" if index else "aclnnDiv", 10 * index + 5, 1)
        run.cann("AscendCL@aclopCompileAndExecute", 10 * index, 2)
    await client.open(run.write(tmp_path))
    assert [row["name"] for row in await advice(client, "aclnn_operator")] == ["aclnnAdd"] * 20
    assert len(await advice(client, "aclnn_operator", startTime=5_000, endTime=25_000)) == 2
    assert len(await advice(client, "operatorDispatch")) == 20
    assert await advice(client, "operatorDispatch", startTime=5_000, endTime=900_000) == []


async def test_an_empty_run_has_no_advice_and_a_backward_range_is_refused(client, tmp_path):
    await client.open(Run().write(tmp_path))
    for advisor in ADVISORS:
        assert await advice(client, advisor, orderBy="name") == []
    with pytest.raises(CommandError, match="after"):
        await advice(client, "affinity_api", startTime=2, endTime=1)
