"""The Timeline page on a database, whose traits differ from those of a trace."""

import itertools

import pytest

from tests.inputs.profiler_db import MAIN, TABLES, write_database

ALL = {"startTime": 0, "endTime": 100_000}
DEVICE = "Ascend Hardware"


@pytest.fixture
async def page(client, tmp_path):
    write_database(tmp_path / "run")
    await client.open(tmp_path / "run")
    return client


async def test_a_summary_holds_the_slices_that_start_in_the_window(page):
    tasks = sorted(row[:2] for row in TABLES["TASK"][1])
    for start, end in itertools.combinations([0, 9500, 10_000, 20_500, 22_000, 29_000, 29_500, 31_000], 2):
        expected = []
        for first, last in (task for task in tasks if start <= task[0] <= end):
            if expected and first <= expected[-1][1] + 1:
                expected[-1][1] = max(expected[-1][1], last)
            else:
                expected.append([first, last])
        ask = {"processId": DEVICE, "metaType": DEVICE, "unitType": "process", "startTime": start, "endTime": end}
        body = await page.call("unit/threadTracesSummary", ask)
        assert [[row["startTime"], row["startTime"] + row["duration"]] for row in body["data"]] == expected


async def test_a_kernel_has_its_shapes_and_its_launches(page):
    kernel = await page.call("search/slice", searchContent="aclnnAdd_Add")
    assert (kernel["pid"], kernel["tid"], kernel["metaType"], kernel["startTime"]) == (DEVICE, "3", DEVICE, 10_000)
    detail = (await page.call("unit/threadDetail", id=kernel["id"]))["data"]
    assert (detail["inputShapes"], detail["outputDataTypes"]) == ('"2,3"', "FLOAT16")

    async def sources():
        groups = (await page.call("unit/flows", id=kernel["id"]))["unitAllFlows"]
        return [(flow["id"], flow["from"]["name"], flow["from"]["depth"]) for each in groups for flow in each["flows"]]

    assert await sources() == [("11", "launch", 0), ("11", "aclnnAdd", 0)]
    operators = await page.call("unit/threadTraces", ALL, processId=str(MAIN), threadId="pytorch")
    assert operators["havePythonFunction"]
    assert await sources() == [("11", "launch", 0), ("11", "aclnnAdd", 1)]


async def test_a_selection_lists_names_in_order_of_time(page):
    box = [{"pid": str(MAIN), "tid": "pytorch"}]
    rows = (await page.call("unit/threads", startTime=1400, endTime=7000, metadataList=box))["data"]
    assert [(row["title"], row["selfTime"]) for row in rows] == [
        ("aten::add", 1200),
        ("aclnnAdd", 700),
        ("Enqueue", 100),
        ("HcclAllreduce", 500),
    ]
    assert rows[0]["metaTypeList"] == ["PYTORCH_API"]


async def test_a_page_of_matches_is_sorted(page):
    body = await page.call("search/all/slices", searchContent="aclnnAdd", orderBy="duration", order="descend")
    assert [row["duration"] for row in body["searchAllSlicesDetails"]] == [4000, 1100, 900, 800]


async def test_the_events_of_the_device_and_of_the_collectives(page):
    body = await page.call("unit/eventView", pid=DEVICE, threadIdList=["3", "10"], orderBy="threadName", pageSize=1)
    assert (body["count"], body["columnList"][3]["name"]) == (6, "Stream Name")
    assert (body["eventDetails"][0]["threadName"], body["eventDetails"][0]["rankId"]) == ("Stream 10", "5")
    body = await page.call("unit/eventView", pid="HCCL")
    assert [row["name"] for row in body["eventDetails"]] == ["hcom_allReduce__3_0_1"]


async def test_a_counter_has_numbers(page):
    body = await page.call("unit/counter", ALL, pid="NPU MEM", threadId="app/HBM")
    assert [list(row["value"].values()) for row in body["data"]] == [[2**30], [2**30]]
