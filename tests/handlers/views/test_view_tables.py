import json

import pytest

from npu_insight.protocol.client import CommandError
from tests.inputs.training_run import FREQUENCY, HCCL, PYTHON, Run


def condition(column, value):
    return json.dumps({"columnName": column, "value": value})


@pytest.fixture
async def opened(client, tmp_path):
    run = Run()
    run.call("train.py(3): step", 0, 100, cat="python_function")
    run.call("aten::add", 10, 1)
    run.call("aten::add", 20, 2.001)
    run.call("aten::100%", 20, 1)
    run.kernel("Mul", 10, 4, name="Mul_1", core="AI_VECTOR_CORE")
    run.kernel("Add", 20, 9, name="Add_1")
    run.kernel("Mul", 30, 7, name="Mul_2", core="AI_VECTOR_CORE")
    run.kernel("hcom_allReduce_", 40, 50, name="hcom_allReduce__1", core="HCCL")
    run.task("MEMCPY_ASYNC", 50, 2, args={"operation": "host to device", "size(B)": 1 << 33})
    run.task("MEMCPY_ASYNC", 60, 4, args={"Memcpy Direction": "device to host", "data size(Byte)": 10})
    run.task("MEMCPY_ASYNC", 70, 1, stream=10)
    run.frequency(0, 1800)
    run.frequency(50, 1650)
    await client.open(run.write(tmp_path))
    return client


async def test_a_layer_is_totalled_by_name(opened):
    body = await opened.call("unit/systemView", layer="Python", orderBy="numberCalls", order="descend", pageSize=1)
    assert body["count"] == 3
    assert body["systemViewDetails"] == [
        {"name": "aten::add", "time": 2.89, "totalTime": 3.001, "numberCalls": 2, "avg": 1.5005, "min": 1, "max": 2.001}
    ]
    cut = await opened.call("unit/systemView", layer="Python", startTime=11_001, endTime=200_000)
    assert [row["totalTime"] for row in cut["systemViewDetails"]] == [100, 2.001, 1]
    found = await opened.call("unit/systemView", layer="Python", searchName="%")
    assert [row["name"] for row in found["systemViewDetails"]] == ["aten::100%"]
    assert (await opened.call("unit/systemView", layer="marks"))["count"] == 1


async def test_a_layer_is_listed_within_a_range(opened):
    params = {"layer": "Python", "searchName": "ADD", "startTime": 11_001, "endTime": 20_000}
    body = await opened.call("unit/systemViewTrace", params)
    assert body["systemViewDetails"] == [{"name": "aten::add", "startTime": 20_000, "duration": 2.001}]


async def test_kernels_are_filtered_and_counted_within_a_range(opened):
    filters = [condition("type", "mul"), condition("taskId", "2")]
    body = await opened.call("unit/kernelDetails", filterCondition=filters, startTime=1, endTime=99_000)
    (row,) = body["kernelDetails"]
    assert body["count"] == 1
    assert body["acceleratorCoreList"] == ["AI_CORE", "AI_VECTOR_CORE", "HCCL"]
    assert [row[key] for key in ("name", "startTime", "duration", "waitTime")] == ["Mul_2", 30_000, 7, 1.5]
    body = await opened.call("unit/kernelDetails", coreType="HCCL", orderBy="inputShapes")
    assert [row["taskId"] for row in body["kernelDetails"]] == ["N/A"]
    with pytest.raises(CommandError, match="no column 'colour'"):
        await opened.call("unit/kernelDetails", filterCondition=[condition("colour", "x")])


async def test_kernel_totals_come_as_they_first_ran_unless_sorted(opened):
    rows = (await opened.call("kernel/total/list"))["data"]
    assert [(row["type"], row["number"], row["totalTime"], row["avgTime"]) for row in rows] == [
        ("Mul", 2, 11, 5.5),
        ("Add", 1, 9, 9),
        ("hcom_allReduce_", 1, 50, 50),
    ]
    rows = (await opened.call("kernel/total/list", orderBy="maxTime", order="descend"))["data"]
    assert [row["maxTime"] for row in rows] == [50, 9, 7]


async def test_a_row_leads_to_its_slice(opened):
    found = await opened.call("unit/one/kernelDetail", name="aten::100%", timestamp=20_400)
    assert [found[key] for key in ("pid", "threadId", "depth", "duration")] == [str(PYTHON), "1", 1, 1000]
    assert (await opened.call("unit/one/kernelDetail", name="aten::100%", timestamp=20_600))["id"] == ""
    frame = await opened.call("unit/one/kernelDetail", name="train.py(3): step")
    assert frame["threadId"] == "python_stack:text:1"
    found = await opened.call("unit/kernelDetail", name="hcom_allReduce__1")
    assert [found[key] for key in ("pid", "step", "startTime")] == [str(HCCL), "7", 40_000]


async def test_copies_are_grouped_by_stream_and_direction(opened):
    other, stream = (await opened.call("memcpy/total/list"))["data"]
    assert (other["name"], other["totalSize"]) == ("Stream 10", 0)
    assert (stream["totalSize"], stream["avgTime"], stream["minSize"]) == ((1 << 33) + 10, 3000, 10)
    assert [(row["key"], row["totalTime"]) for row in stream["children"]] == [
        ("device to host", 4000),
        ("host to device", 2000),
    ]
    body = await opened.call("memcpy/detail/list", categoryList=["2", "device to host"])
    assert [(row["timestamp"], row["size"]) for row in body["sameOperatorsDetails"]] == [(60_000, 10)]
    assert (await opened.call("memcpy/detail/list", categoryList=["2"], startTime=1, endTime=63_000))["count"] == 1


async def test_a_drop_in_frequency_is_a_problem(opened):
    body = await opened.call("expertAnalysis/AICoreFreq")
    assert (body["hasProblem"], body["percent"], body["pid"]) == (True, 8, str(FREQUENCY))


async def test_what_was_not_collected_is_empty(client, tmp_path):
    await client.open(Run().write(tmp_path))
    pages = ["unit/systemView", "unit/systemViewTrace", "unit/kernelDetails", "kernel/total/list", "memcpy/total/list"]
    pages += ["memcpy/detail/list", "systemView/overall", "systemView/overall/more/details"]
    for command in [*pages, "systemView/systemViewFtraceStat"]:
        params = {"layer": "CANN", "orderBy": "name", "order": "ascend", "categoryList": ["Computing Time", "Conv"]}
        assert (await client.call(command, params))["count"] == 0
    assert (await client.call("unit/kernelE2ETime"))["totalCount"] == 0
    assert (await client.call("expertAnalysis/AICoreFreq"))["hasProblem"] is False
    assert (await client.call("tableData/nameList"))["layers"] == []
    assert (await client.call("tableData/detail", selectKey=0))["totalNum"] == 0


async def test_ftrace_tasks_are_totalled_by_cpu(client, tmp_path):
    run = Run()
    for name, start, duration, cpu in [("Running", 0, 5, 1), ("Sleeping", 5, 7, 1), ("Running", 12, 9, 2)]:
        run.slice(name, start, duration, "Process Scheduling", "py:thon:42", args={"cpu": cpu})
    run.slice("Running", 0, 1, "Process Scheduling", "kworker/0:1:7", args={"cpu": 1})
    for name, task in [("irq", "py:thon:42"), ("softirq", "py:thon:42"), ("irq", "kworker/0:1:7")]:
        run.slice(name, 1, 2, "CPU Scheduling", "CPU 001", args={"task": task})
    run.slice("sched_switch", 5, 0, "CPU Scheduling", "CPU 001", args={"prev_comm": "py:thon", "prev_pid": 42})
    await client.open(run.write(tmp_path))
    second, first, kernel = (await client.call("systemView/systemViewFtraceStat"))["data"]
    assert (second["cpu"], second["running"], kernel["hard_irq_count"]) == ("2", "9000", "0")
    assert list(first.values()) == ["py:thon", "42", "1", "0", "5000", "7000", "1", "1", "2000", "1", "2000"]
    body = await client.call("systemView/systemViewFtraceStat", filterCondition=[condition("comm", "KW")])
    assert [row["pid"] for row in body["data"]] == ["7"]
