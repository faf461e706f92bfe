import json

import pytest

from tests.inputs.profiler_db import BEGIN, MAIN, WORKER, write_database

RANK = {"rankId": "node77_0 5"}
WINDOW = {"startTime": 0, "endTime": 100_000, "timePerPx": 1}


def outline(unit):
    name = unit["metadata"].get("threadName") or unit["metadata"].get("processName")
    return {name: [outline(child) for child in unit["children"]]} if unit["children"] else name


def leaves(unit):
    return [leaf for child in unit["children"] for leaf in leaves(child)] or [unit["metadata"]]


class Timeline:
    def __init__(self, client):
        self.client, self.card = client, client.events["parse/success"][0]

    def lane(self, name):
        return next(lane for lane in leaves(self.card["unit"]) if lane["threadName"] == name)

    async def slices(self, name):
        lane = {key: self.lane(name)[key] for key in ("cardId", "processId", "threadId", "metaType")}
        return [each for row in (await self.client.call("unit/threadTraces", lane | WINDOW))["data"] for each in row]

    async def ask(self, command, lane_name, slice_name):
        lane = self.lane(lane_name)
        found = next(each for each in await self.slices(lane_name) if each["name"] == slice_name)
        place = {"pid": lane["processId"], "tid": lane["threadId"], "metaType": lane["metaType"]}
        return await self.client.call(command, RANK | place, id=found["id"], startTime=found["startTime"])

    async def args(self, lane_name, slice_name):
        return json.loads((await self.ask("unit/threadDetail", lane_name, slice_name))["data"]["args"])

    async def spans(self, name):
        return [(each["startTime"], each["endTime"]) for each in await self.slices(name)]


@pytest.fixture
def open_timeline(client, tmp_path):
    async def opened(sql=""):
        await client.open(write_database(tmp_path, sql=sql))
        return Timeline(client)

    return opened


async def test_the_lane_tree(open_timeline):
    timeline = await open_timeline()
    main = ["PyTorch", "OS Runtime API", "Python GC", {"MSTX": ["model", "MSTX"]}, "Python Stack 700"]
    worker = ["PyTorch", {"CANN": ["acl", "node", "runtime"]}]
    *lanes, host, device = [outline(unit) for unit in timeline.card["unit"]["children"]]
    assert lanes == [
        {"Process 700": [{"Thread 700": main}, {"Thread 701": worker}]},
        {"DPU 0": ["Stream 2"]},
        {"DPU 1": ["Stream 4"]},
        {"Ascend Hardware": ["Stream 3 MSTX domain model", "Stream 3", "Stream 10"]},
        {"Communication": ["tp:Group group_name_3 Communication", "Plane 0", "Plane 1"]},
        {"CCU": ["communication"]},
        {"Overlap Analysis": ["Computing", "Communication ", "Communication(Not Overlapped)", "Free"]},
    ]
    assert host["CPU Metrics"][0] == {"CPU Usage": ["CPU 4"]}
    assert device["NPU Metrics"][:2] == [
        {"HBM": ["HBM 1 write/Bandwidth", "HBM 0 read/Bandwidth"]},
        {"LLC": ["LLC 0 read/Hit Rate", "LLC 0 read/Throughput"]},
    ]
    assert timeline.lane("tp:Group group_name_3 Communication")["rankList"] == ["4", "5"]
    assert (timeline.card["startTime"], timeline.card["maxTimeStamp"]) == (str(BEGIN), 100_000)
    assert timeline.client.warnings == []


async def test_old_exports_number_their_groups(open_timeline):
    timeline = await open_timeline("UPDATE META_DATA SET value = '1.0.0' WHERE name = 'SCHEMA_VERSION'")
    assert await timeline.spans("Group 0 Communication") == [(22_000, 27_000)]


async def test_tasks_take_the_best_name_there_is(open_timeline):
    timeline = await open_timeline()
    names = {lane: [each["name"] for each in await timeline.slices(lane)] for lane in ("Stream 3", "Stream 10")}
    assert names["Stream 3"] == ["aclnnAdd_Add", "scatter", "MEMCPY_ASYNC"]
    assert names["Stream 10"] == ["allreduceAicpuKernel", "FFTS_PLUS", "FFTS_PLUS"]
    assert [each["name"] for each in await timeline.slices("Stream 3 MSTX domain model")] == ["forward"]


async def test_the_arguments_of_host_events(open_timeline):
    timeline = await open_timeline()
    assert await timeline.args("PyTorch", "aten::add") == {
        "sequenceNumber": "6",
        "fwdThreadId": "0",
        "connectionId": "0",
        "inputShapes": "2,3",
        "inputDtypes": "float",
        "Call stack": "b.py(2): g;\na.py(1): f;\n",
    }
    assert await timeline.args("PyTorch", "Enqueue") == {"connectionId": "2"}
    assert await timeline.args("Python Stack 700", "train.py(9): step") == {"connectionId": "0"}
    call = {"globalTid": str(WORKER), "type": "acl", "name": "aclnnAdd", "connectionId": "10"}
    assert await timeline.args("acl", "aclnnAdd") == call
    assert await timeline.args("model", "forward") == {"eventType": "start/end"}


async def test_the_arguments_of_device_events(open_timeline):
    timeline = await open_timeline()
    assert await timeline.args("Stream 3", "scatter") == {
        "modelId": "17",
        "taskType": "KERNEL_SIMT",
        "streamId": "3",
        "taskId": "41",
        "connectionId": "12",
        "gridDim": "8,1,1",
        "blockDim": "32,1,1",
        "aiv_vec_time": 0,
        "aiv_total_cycles": 9,
    }
    assert (await timeline.ask("unit/threadDetail", "Stream 3", "scatter"))["data"]["inputShapes"] == '"2,3"'
    copy = await timeline.args("Stream 3", "MEMCPY_ASYNC")
    assert (copy["operation"], copy["size(B)"], copy["bandwidth(GB/s)"]) == ("host to device", 1000, 0.5)
    wait = await timeline.args("Plane 1", "Notify_Wait")
    assert [wait[key] for key in ("notifyId", "globalSrcRank", "globalDstRank", "linkType")] == [
        "56",
        "5",
        "-1",
        "HCCS",
    ]
    assert (await timeline.args("communication", "LoopGroup"))["Die Id"] == "1"


async def test_dpu_tasks_have_their_fields_and_a_real_estimate(open_timeline):
    timeline = await open_timeline()
    assert await timeline.spans("Stream 4") == [(50_000, 51_000)]
    assert await timeline.args("Stream 4", "Write") == {"Duration Estimated(us)": "1.5"}
    assert await timeline.args("Stream 2", "dpu_kernel") == {"Task Id": "1", "Task Type": "AI_CPU"}


async def test_overlap_is_worked_out(open_timeline):
    timeline = await open_timeline()
    assert await timeline.spans("Computing") == [(10_000, 14_000), (20_000, 23_000)]
    assert await timeline.spans("Communication(Not Overlapped)") == [(23_000, 27_000)]
    assert await timeline.spans("Free") == [(9000, 10_000), (14_000, 20_000), (27_000, 32_000)]


async def test_the_exporters_own_overlap_is_preferred(open_timeline):
    row = f"SELECT 2 AS deviceId, {BEGIN + 5} AS startNs, {BEGIN + 9} AS endNs, 3 AS type"
    timeline = await open_timeline(f"CREATE TABLE OVERLAP_ANALYSIS AS {row}")
    assert (await timeline.spans("Free"), await timeline.spans("Computing")) == ([(5, 9)], [])


async def test_arrows_follow_connections(open_timeline):
    timeline, found = await open_timeline(), {}
    for category in (await timeline.client.call("flow/categoryList", RANK))["category"]:
        arrows = (await timeline.client.call("flow/categoryEvents", RANK | WINDOW, category=category))["flowDetailList"]
        found[category] = sorted((arrow["from"]["timestamp"], arrow["to"]["timestamp"]) for arrow in arrows)
    assert found == {
        "HostToDevice": [(1700, 10_000), (3000, 20_000), (7600, 22_000), (7800, 30_000)],
        "MsTx": [(950, 9000)],
        "async_npu": [(1200, 10_000), (7000, 22_000)],
        "async_task_queue": [(1300, 1500)],
        "fwdbwd": [(1000, 5000)],
    }
    clicked = (await timeline.ask("unit/flows", "PyTorch", "HcclAllreduce"))["unitAllFlows"][1]["flows"]
    ends = [(flow["from"]["pid"], flow["to"]["name"]) for flow in clicked]
    assert ends == [(str(MAIN), "FFTS_PLUS"), (str(MAIN), "hcom_allReduce__3_0_1")]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("HBM 1 write/Bandwidth", {1000: {"Bandwidth(Byte/s)": 5}, 2000: {"Bandwidth(Byte/s)": 7}}),
        ("LLC 0 read/Hit Rate", {1000: {"Hit Rate(%)": 85.1}}),
        ("AI Core Freq", {0: {"Frequency(Mhz)": 1800}, 100_000: {"Frequency(Mhz)": 1650}}),
        ("AIC Core 3/Total Cycle", {1000: {"Cycle": 900}}),
        ("CPU 4", {1000: {"Usage(%)": 12.5}}),
    ],
)
async def test_counters(open_timeline, name, expected):
    timeline = await open_timeline()
    lane = timeline.lane(name)
    place = {"pid": lane["processId"], "threadId": name, "threadName": name, "metaType": lane["metaType"]}
    body = await timeline.client.call("unit/counter", RANK | WINDOW | place)
    assert {sample["timestamp"]: sample["value"] for sample in body["data"]} == expected
