"""The Timeline page's commands, over the wire. Times in these traces are nanoseconds after 1,000."""

import json
import random

import pytest

from npu_insight.protocol.client import CommandError
from npu_insight.storage.store import Store
from npu_insight.storage.tables.timeline import SLICES

ALL = {"startTime": 0, "endTime": 999}


def event(phase, name, start, tid=1, pid=1, **more):
    return {"ph": phase, "name": name, "pid": pid, "tid": tid, "ts": (1000 + start) / 1000, **more}


def span(name, start, duration, tid=1, **more):
    return event("X", name, start, tid, dur=duration / 1000, **more)


def arrow(number, start, end, category="launch"):
    return [event("s", "go", start, 1, id=number, cat=category), event("f", "go", end, 2, id=number, cat=category)]


EVENTS = [
    span("step", 0, 100, args={"size": 7}),
    span("add", 10, 20),
    span("add", 50, 10),
    span("Mul_50%", 52, 4),
    span("add", 300, 30),
    span("kernel", 20, 60, tid=2),
    span("SET_FLAG", 400, 5, tid=2),
    span("frame", 5, 90, cat="python_function"),
    *arrow(1, 12, 20),
    *arrow(2, 300, 400),
    *(event("C", "memory", time, pid=2, args={"KB": size}) for time, size in [(0, 1), (10, 1), (20, 5), (30, 5)]),
]


def write(folder, events):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "trace_view.json").write_text(json.dumps(events))
    return folder / "trace_view.json"


@pytest.fixture
async def page(client, tmp_path):
    await client.open(write(tmp_path, EVENTS))
    return client


async def drawn(client, thread="1", **params):
    return await client.call("unit/threadTraces", ALL | {"processId": "1", "threadId": thread} | params)


def names(body):
    return [[each["name"] for each in row] for row in body["data"]]


def lanes(*threads, **more):
    return [{"pid": "1", "tid": thread, **more} for thread in threads]


async def test_a_lane_is_drawn_by_depth(page):
    body = await drawn(page)
    assert names(body) == [["step", "add"], ["add", "add"], ["Mul_50%"]]
    first = body["data"][1][0]
    assert (first["startTime"], first["endTime"], first["duration"]) == (10, 30, 20)
    assert body["havePythonFunction"]
    zoomed = await drawn(page, startTime=70, endTime=90)
    assert (names(zoomed), zoomed["maxDepth"], zoomed["currentMaxDepth"]) == ([["step"]], 3, 1)
    assert names(await drawn(page, "python_stack:text:1")) == [["frame"]]
    assert names(await drawn(page, "no such thread")) == []


async def test_flag_events_can_be_hidden(page):
    assert names(await drawn(page, "2")) == [["kernel", "SET_FLAG"]]
    assert names(await drawn(page, "2", isHideFlagEvents=True)) == [["kernel"]]


async def test_merged_lanes_get_fresh_depths_that_hold_when_zoomed(page):
    body = await drawn(page, "", threadIdList=["1", "2"])
    assert names(body) == [["step", "add", "SET_FLAG"], ["add", "add"], ["kernel"], ["Mul_50%"]]
    assert (body["maxDepth"], body["data"][2][0]["threadId"]) == (4, "2")
    assert names(await drawn(page, "", threadIdList=["1", "2"], startTime=70, endTime=75)) == [["step"], [], ["kernel"]]
    detail = await page.call("unit/threadDetail", tid="", id=body["data"][2][0]["id"])
    assert detail["data"]["title"] == "kernel"


async def test_a_summary_closes_the_gaps_that_the_window_cannot_show(page):
    async def summary(end):
        body = await page.call("unit/threadTracesSummary", processId="1", unitType="process", endTime=end)
        return [(each["startTime"], each["duration"]) for each in body["data"]]

    assert await summary(999) == [(0, 100), (300, 30), (400, 5)]
    assert await summary(70 * 30_000) == [(0, 100), (300, 105)]


async def test_details(page):
    step = (await drawn(page))["data"][0][0]
    data = (await page.call("unit/threadDetail", id=step["id"]))["data"]
    assert (data["selfTime"], data["rawStartTime"], data["rawEndTime"]) == (70, "1000", "1100")
    assert json.loads(data["args"]) == {"size": "7"}


async def test_a_kernel_shows_its_shapes(client, tmp_path):
    folder = tmp_path / "a_ascend_pt" / "ASCEND_PROFILER_OUTPUT"
    write(folder, [span("MatMul", 0, 10), span("MatMul", 20, 10)])
    (folder / "kernel_details.csv").write_text(
        "Name,Type,Accelerator Core,Start Time(us),Duration(us),Input Shapes,Input Data Types\n"
        "MatMul,MatMul,AI_CORE,1.000,0.01,2;3,FLOAT\nMatMul,MatMul,AI_CORE,1.020,0.01,4;5,INT8\n"
    )
    await client.open(folder.parent)
    data = (await client.call("unit/threadDetail", id=(await drawn(client))["data"][0][1]["id"]))["data"]
    assert (data["inputShapes"], data["inputDataTypes"]) == ("4;5", "INT8")


async def test_a_selection_totals_each_name(page):
    body = await page.call("unit/threads", startTime=0, endTime=99, metadataList=lanes("1", "2", ""))
    columns = ("title", "occurrences", "wallDuration", "selfTime", "minWallDuration", "avgWallDuration")
    assert [tuple(row[column] for column in columns) for row in body["data"]] == [
        ("step", 1, 100, 70, 100, 100),
        ("add", 2, 30, 26, 10, 15),
        ("Mul_50%", 1, 4, 4, 4, 4),
        ("kernel", 1, 60, 60, 60, 60),
    ]
    assert body["data"][3]["processes"] == [{"pid": "1", "tidList": ["2"]}]
    top = await page.call("unit/threads", ALL, metadataList=lanes("1"), startDepth="0", endDepth="0")
    assert [(row["title"], row["wallDuration"]) for row in top["data"]] == [("step", 100), ("add", 30)]
    assert (await page.call("unit/threads", startTime=500, endTime=600, metadataList=lanes("1")))["emptyFlag"]


async def test_the_slices_of_one_name_in_a_selection(page):
    ask = ALL | {"name": "add", "processes": [{"pid": "1", "tidList": ["1"]}], "orderBy": "duration", "pageSize": 2}
    body = await page.call("query/all/same/operators/duration", ask, order="descend")
    assert [(row["timestamp"], row["depth"]) for row in body["sameOperatorsDetails"]] == [(300, 0), (10, 1)]
    assert body["count"] == 3
    body = await page.call("query/all/same/operators/duration", ask, startDepth="1", endDepth="2")
    assert [row["duration"] for row in body["sameOperatorsDetails"]] == [10, 20]


@pytest.mark.parametrize(
    ("params", "count"),
    [
        ({"searchContent": "ADD"}, 3),
        ({"searchContent": "ADD", "isMatchCase": True}, 0),
        ({"searchContent": "ad", "isMatchExact": True}, 0),
        ({"searchContent": "%"}, 1),
        ({"searchContent": "a_d"}, 0),
        ({"searchContent": "python_function"}, 0),
        ({"searchContent": "e", "nameFilter": "FLAG"}, 1),
        ({"searchContent": "add", "metadataList": lanes("1", "1", lockStartTime=10, lockEndTime=59)}, 1),
        ({"searchContent": "add", "metadataList": lanes("2", lockEndTime=999)}, 0),
        ({"searchContent": "add", "metadataList": lanes("1", lockEndTime=999, rankId="another card")}, 0),
    ],
)
async def test_search_is_literal_and_keeps_to_locked_ranges(page, params, count):
    assert (await page.call("search/count", params))["totalCount"] == count
    body = await page.call("search/all/slices", params)
    assert body["count"] == len(body["searchAllSlicesDetails"]) == count


async def test_matches_are_visited_in_order_of_time(page):
    found = [await page.call("search/slice", searchContent="e", index=index) for index in (1, 2, 3)]
    assert [(each["startTime"], each["tid"]) for each in found] == [(0, "1"), (5, "python_stack:text:1"), (20, "2")]


async def test_the_list_of_events(page):
    body = await page.call("unit/eventView", pid="1", orderBy="duration", order="descend", pageSize=2, currentPage=2)
    assert ([row["name"] for row in body["eventDetails"]], body["count"]) == (["kernel", "add"], 8)
    only = [json.dumps({"columnName": "name", "value": "AD"})]
    body = await page.call("unit/eventView", pid="1", tid="1", filterCondition=only, startTime=30, endTime=60)
    assert [row["start"] for row in body["eventDetails"]] == [10, 50]
    assert [column["key"] for column in body["columnList"]] == ["name", "start", "duration", "tid", "pid"]


async def test_a_counter_gives_its_changes_and_its_last_sample(page):
    body = await page.call("unit/counter", ALL, pid="2", threadName="memory")
    assert [(row["timestamp"], row["value"]) for row in body["data"]] == [
        (0, {"KB": "1"}),
        (20, {"KB": "5"}),
        (30, {"KB": "5"}),
    ]


async def test_arrows(page):
    async def shown(**params):
        body = await page.call("flow/categoryEvents", ALL | {"category": "launch"} | params)
        return [(row["from"]["timestamp"], row["from"]["depth"], row["to"]["tid"]) for row in body["flowDetailList"]]

    assert await page.call("flow/categoryList") == {"category": ["launch"]}
    assert await shown() == [(12, 2, "2"), (300, 0, "2")]  # not drawn yet, so the Python call counts
    await drawn(page)
    assert await shown() == [(12, 1, "2"), (300, 0, "2")]
    assert await shown(startTime=310, endTime=320) == []
    assert await shown(startTime=310, endTime=900) == [(300, 0, "2")]
    assert await shown(metadataList=lanes("2"), lockStartTime=15, lockEndTime=25) == [(12, 1, "2")]
    assert await shown(category="other") == []
    kernel, launch = (await drawn(page, "2"))["data"][0][0], (await drawn(page))["data"][1][0]
    ((flow,),) = (group["flows"] for group in (await page.call("unit/flows", id=kernel["id"]))["unitAllFlows"])
    assert (flow["from"]["id"], flow["to"]["id"], flow["to"]["duration"]) == (launch["id"], kernel["id"], 60)


async def test_curves(page):
    durations = await page.call("create/curve", pid="1", tid="1", x="add", type="1")
    assert ([point["duration"] for point in durations["points"]], durations["averageDuration"]) == ([20, 10, 30], 20)
    gaps = await page.call("create/curve", pid="1", tid="1", x="add", type="2")
    assert gaps["points"] == [{"startTime": 30, "duration": 20}, {"startTime": 60, "duration": 240}]


async def test_a_baseline_is_drawn_and_lined_up_as_a_card(client, tmp_path):
    before = write(tmp_path / "before", [span("add", 3, 1), span("add", 57, 30)])
    await client.open(before)
    await client.open(write(tmp_path / "after", EVENTS))
    baseline = await client.set_baseline(before)
    assert names(await drawn(client, cardId=baseline.rank_id)) == [["add", "add"]]
    ask = {"sliceName": "add", "metaType": "TEXT", "startTime": "1050", "duration": 10}
    for side, offset in (("LEFT", 7), ("RIGHT", 27)):
        body = await client.call("timeline/rankOffset", ask, alignType=side)
        assert body["result"] == [{"rankId": baseline.rank_id, "offset": offset, "processId": ["1"]}]
    with pytest.raises(CommandError, match="occurrence 3 of 'add' is missing"):
        await client.call("timeline/rankOffset", ask | {"startTime": "1300", "duration": 30})


@pytest.mark.parametrize(
    ("command", "params", "message"),
    [
        ("unit/threadTraces", {"startTime": 5, "endTime": 4}, "after the end"),
        ("unit/threadDetail", {"id": "99"}, "no slice '99'"),
        ("unit/flows", {"id": "-1"}, "no slice '-1'"),
        ("search/slice", {"searchContent": "add", "index": 4}, "3 slices match"),
        ("search/all/slices", {"pageSize": -1}, "no page"),
        ("unit/eventView", {"pid": "1", "filterCondition": ["{"]}, "not JSON"),
        ("create/curve", {"pid": "9"}, "no lane"),
    ],
)
async def test_a_bad_request_names_its_cause(page, command, params, message):
    with pytest.raises(CommandError, match=message):
        await page.call(command, params)


async def test_times_past_any_clock_are_the_whole_run(page):
    window = {"startTime": -(2**63), "endTime": 2**64 - 1}
    assert names(await drawn(page, "2", **window)) == [["kernel"]]
    assert len((await page.call("flow/categoryEvents", window, category="launch"))["flowDetailList"]) >= 1
    assert len((await page.call("unit/threadTracesSummary", window, processId="1"))["data"]) == 1


async def test_a_long_trace_is_read_only_where_it_is_asked_about(client, tmp_path, monkeypatch):
    rng = random.Random(3)
    rows = [(f"op{rng.randrange(4)}", 1000 * i, rng.randrange(900), 1 + i % 2) for i in range(5 * SLICES.chunk_rows)]
    await client.open(write(tmp_path, [span("whole", 0, 10**9), *(span(*row) for row in rows)]))
    read, blobs = set(), Store.blobs

    def watch(store, keys):
        read.update(key.rpartition("/")[2] for key in keys if key.startswith("slices/"))
        return blobs(store, keys)

    monkeypatch.setattr(Store, "blobs", watch)
    assert (await client.call("search/count", searchContent="op1"))["totalCount"] == sum(r[0] == "op1" for r in rows)
    assert read == set()
    assert names(await drawn(client, startTime=80_000_000, endTime=80_000_999)) == [["whole"], [rows[80_000][0]]]
    assert read == {"0", "2"}
    for column, place in (("name", 0), ("timestamp", 1), ("duration", 2)):
        for order in ("ascend", "descend"):
            for number in (1, 2, 400):
                ask = {"searchContent": "op", "orderBy": column, "order": order, "pageSize": 2, "current": number}
                found = (await client.call("search/all/slices", ask))["searchAllSlicesDetails"]
                expected = sorted((row[place] for row in rows), reverse=order == "descend")
                assert sorted(row[column] for row in found) == sorted(expected[2 * number - 2 : 2 * number])


async def test_a_search_takes_a_limited_number_of_locked_ranges(page):
    locked = [each for end in range(900, 965) for each in lanes("1", lockStartTime=0, lockEndTime=end)]
    assert (await page.call("search/count", searchContent="add", metadataList=locked[:64]))["totalCount"] == 3
    with pytest.raises(CommandError, match="65 ranges of time are locked"):
        await page.call("search/count", searchContent="add", metadataList=locked)
