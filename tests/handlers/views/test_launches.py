import pytest

from tests.inputs.training_run import Run

TIMES = ("prepareTime", "pythonApiTime", "enqueueTime", "queueTime", "pipeline2Time", "launchTime", "endToEndTime")


def times(record):
    return [record[key] // 1000 if key in record else None for key in TIMES]


def queued(run, op, start, dequeued):
    run.call(op, start, 4)
    enqueue = run.call("Enqueue", start + 1, 2, cat="enqueue")
    run.flow("async_task_queue", enqueue, run.call("Dequeue", dequeued, 20, tid=2, cat="dequeue"))


@pytest.fixture
async def opened(client, tmp_path):
    run = Run()
    run.call("<built-in method linear>", 10, 20, cat="python_function")
    queued(run, "aten::mm", 11, 100)
    run.cann("AscendCL@aclnnMm", 101, 18)
    run.flow("HostToDevice", run.cann("Node@launch", 102, 3), run.task("aclnnMm_Cast", 200, 1))
    run.flow("HostToDevice", run.cann("Node@launch", 110, 5), run.task("aclnnMm_MatMul", 210, 1))
    queued(run, "aten::add", 20, 130)
    run.cann("AscendCL@aclopCompileAndExecute", 131, 10)
    run.call("<built-in method other_thread>", 19, 6, tid=3, cat="python_function")
    run.task("aclnnOrphan", 300, 1)
    await client.open(run.write(tmp_path))
    return client


async def test_launches_are_grouped_under_the_calls_that_made_several(opened):
    body = await opened.call("unit/kernelE2ETime")
    call, orphan = body["records"]
    add, product = call["children"]
    assert (call["opName"], call["status"], times(call)) == (
        "<built-in method linear>",
        "fallback",
        [2, 20, 6, 107 + 86 + 86, 20 + 15 + 5, 8, 140],
    )
    assert (add["pathType"], times(add)) == ("ACLOP", [11, 20, 2, 107, 20, None, 140])
    assert (product["isParent"], times(product)) == (True, [2, 20, 2, 86, 20, 8, 105])
    assert [(leaf["status"], times(leaf)[3:]) for leaf in product["children"]] == [
        ("normal", [86, 15, 5, 105]),
        ("normal", [86, 5, 3, 95]),
    ]
    assert [link["startTime"] // 1000 for link in product["children"][0]["highlightSlices"]] == [
        *(10, 11, 12, 100, 101, 110, 210)
    ]
    assert (orphan["status"], orphan["diagnostic"]) == ("incomplete", "missing launch for aclnn hardware task")
    assert [body[key] for key in ("totalCount", "normalCount", "fallbackCount", "incompleteCount")] == [2, 0, 1, 1]


async def test_launches_are_filtered_by_path_and_name(opened):
    (only,) = (await opened.call("unit/kernelE2ETime", pathType="ACLOP"))["records"]
    assert (only["opName"], only["isParent"]) == ("<built-in method linear>", False)
    (call,) = (await opened.call("unit/kernelE2ETime", opName="ATEN::MM"))["records"]
    assert [child["opName"] for child in call["children"]] == ["aten::mm"]
    first, _ = (await opened.call("unit/kernelE2ETime", sortField="launchTime", sortOrder="asc"))["records"]
    assert [child["pathType"] for child in first["children"]] == ["ACLNN", "ACLOP"]
