import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from npu_insight.analysis.memory_curves import Curve
from npu_insight.handlers.memory.charts import time_lines
from npu_insight.protocol.client import Client, CommandError
from tests.inputs.csv_tables import (
    ALLOCATION_HEADER,
    EPOCH_US,
    MODULE_HEADER,
    RECORD_HEADER,
    STATIC_HEADER,
    at,
    export,
)

RECORDS = [
    RECORD_HEADER,
    f"APP,{at(3000)},,900,,,NPU:0",
    f"PTA,{at(1000)},10.005,100,11,7,NPU:0",
    f"PTA+GE,{at(1000)},10.005,100,11,7,NPU:0",
    f"GE,{at(2500)},5,50,5,,NPU:0",
    f"PTA+GE,{at(2500)},15,150,16,3,NPU:0",
    f"PTA+GE,{at(2600)},999,999,999,3,NPU:1",
]
BLOCKS = [
    ALLOCATION_HEADER,
    f"aten::add,4,{at(1500)},{at(2000)},500,7,NPU:0",
    f"aten::add,1024.5,{at(3000)},,,7,NPU:0",
    f"cann::Conv,16,{at(4000)},{at(6000)},2000,,NPU:0",
    f",8,,{at(5000)},,7,NPU:0",
]
MODULES = [
    MODULE_HEADER,
    *(f"HCCL,{at(time)},{size},NPU:0" for time, size in [(1000, 150), (4000, 400.125), (2000, 400.125)]),
    f"SLOG,{at(1000)},99.9,NPU:0",
    f"APP,{at(3000)},100,NPU:0",
]
STATIC = [
    STATIC_HEADER,
    "host,TOTAL,m,0,1,4294967295,4096",
    "host,conv,m,0,1,3,1024",
    "host,relu,m,0,2,5,2048",
    "host,other,m,1,1,2,512",
]
EVENTS = [
    {"ph": "X", "name": name, "cat": kind, "pid": 1, "tid": 2, "ts": EPOCH_US + start, "dur": duration}
    for name, kind, start, duration in [
        ("train.py", "python_function", 1000, 9000),
        ("aten::add", "cpu_op", 1400, 300),
        ("aten::add", "cpu_op", 1450, 100),
        ("Conv", "cpu_op", 3900, 200),
    ]
]


@pytest.fixture
async def page(client, tmp_path):
    tables = {"memory_record": RECORDS, "operator_memory": BLOCKS, "npu_module_mem": MODULES, "static_op_mem": STATIC}
    await client.open(export(tmp_path / "run", EVENTS, **tables))
    return client


@pytest.fixture
async def compared(page, tmp_path):
    before = export(
        tmp_path / "before",
        memory_record=[RECORD_HEADER, f"APP,{at(0)},,700,,,NPU:0", f"APP,{at(2000)},,800,,,NPU:0"],
        operator_memory=[ALLOCATION_HEADER, f"aten::add,6,{at(250)},{at(500)},250,7,NPU:0"],
        npu_module_mem=[MODULE_HEADER, f"HCCL,{at(500)},300,NPU:0", f"RUNTIME,{at(0)},120,NPU:0"],
        static_op_mem=[STATIC_HEADER, "host,TOTAL,m,0,1,4294967295,3072", "host,conv,m,0,1,4,3072"],
    )
    await page.set_baseline(before)
    return page


async def table(client, command, *names, side="compare", **params):
    body = await client.call(f"Memory/view/{command}", params)
    rows = body.get("operatorDetail", body.get("componentDetail"))
    return [tuple(row[side][name] for name in names) if len(names) > 1 else row[side][names[0]] for row in rows]


async def test_the_overall_curve_of_the_cards_device(page):
    assert await page.call("Memory/view/memoryUsage", type="Overall", start="", end="") == {
        "legends": ["Time (ms)", "Operators Allocated", "Operators Activated", "Operators Reserved", "App Reserved"],
        "lines": [
            ["0", "10.01", "11", "100", "NULL"],
            ["1.5", "15", "16", "150", "NULL"],
            ["2", "NULL", "NULL", "NULL", "900"],
        ],
        "title": "Peak Memory Usage: Operator Allocated: 15.00MB | Operator Activated: 16.00MB"
        " | Operator Reserved: 150.00MB | APP Reserved: 900.00MB",
        "rankOffsetNs": 1_000_000,
    }


async def test_curves_by_stream_and_by_allocator(page):
    body = await page.call("Memory/view/memoryUsage", type="Stream")
    assert body["legends"][1::3] == ["Allocated of 7", "Allocated of 3"]
    assert body["lines"][1] == ["1.5", "NULL", "NULL", "NULL", "15", "16", "150"]
    body = await page.call("Memory/view/memoryUsage", type="Component")
    assert body["legends"][1::3] == ["PTA Allocated", "GE Allocated", "App Reserved"]
    assert [line[1::3] for line in body["lines"]] == [
        ["10.01", "NULL", "NULL"],
        ["NULL", "5", "NULL"],
        ["NULL", "NULL", "900"],
    ]


async def test_a_window_does_not_carry_over_to_another_curve(page):
    async def times(kind):
        return [line[0] for line in (await page.call("Memory/view/memoryUsage", type=kind, start=1, end=1.5))["lines"]]

    assert await times("Overall") == ["1.5"]
    assert await times("Component") == ["0", "1.5", "2"]
    assert await times("Component") == ["1.5"]


async def test_a_long_curve_of_inference_keeps_its_peak(client, tmp_path):
    rows = [f"GE,{at(time)},{5000 if time == 12_345 else time % 97},6000,,,NPU:0" for time in range(30_000)]
    await client.open(export(tmp_path, memory_record=[RECORD_HEADER, *rows]))
    lines = (await client.call("Memory/view/memoryUsage"))["lines"]
    assert len(lines) <= 3000 and ["12.345", "5000", "6000"] in lines


@given(st.lists(st.integers(-(10**13), 10**13) | st.sampled_from([0, 1_000_000, 10**10 + 5])))
def test_numbers_are_spelled_without_trailing_zeros(hundredths):
    lines = time_lines(Curve(np.array(hundredths) / 100, []), np.arange(len(hundredths)))
    assert json.loads(bytes(lines)) == [[f"{each / 100:.2f}".rstrip("0").rstrip(".")] for each in hundredths]


async def test_blocks_sort_with_unknown_times_at_their_end(page):
    assert await table(page, "operator", "name", "allocationTime", "releaseTime", orderBy="allocationTime") == [
        ("Unknown", "N/A", "4.0"),
        ("aten::add", "0.5", "1.0"),
        ("aten::add", "2.0", "N/A"),
        ("cann::Conv", "3.0", "5.0"),
    ]
    assert await table(page, "operator", "size", orderBy="releaseTime", order="descend", pageSize=2) == [1024.5, 16]
    assert await page.call("Memory/view/operatorSize") == {"minSize": 4, "maxSize": 1025}


@pytest.mark.parametrize(
    ("params", "sizes"),
    [
        ({"type": "Stream"}, [4, 1024.5, 8]),
        ({"filters": {"name": "CONV"}}, [16]),
        ({"rangeFilters": {"duration": [0.5, 1]}}, [4]),
        ({"startTime": 2.5, "endTime": 2.9}, [1024.5, 8]),
        ({"startTime": 1, "endTime": 2, "isOnlyShowAllocatedOrReleasedWithinInterval": True}, [4, 1024.5]),
        ({"currentPage": 2, "pageSize": 3}, [8]),
    ],
)
async def test_filters_of_blocks(page, params, sizes):
    assert await table(page, "operator", "size", **params) == sizes


async def test_the_jump_to_the_timeline(page):
    added, unseen, convolved, early = await table(page, "operator", "id")
    found = await page.call("Memory/find/slice", id=added, name="aten::add")
    assert (found["threadId"], found["startTime"], found["duration"], found["depth"]) == ("2", 1_400_000, 300_000, 1)
    await page.call("unit/threadTraces", processId="1", threadId="2", startTime=0, endTime=10**7)
    found = await page.call("Memory/find/slice", id=convolved)
    assert (found["startTime"], found["depth"]) == (3_900_000, 0)
    for block, cause in [(unseen, "no slice named"), (early, "before the capture"), (99, "no block")]:
        with pytest.raises(CommandError, match=cause):
            await page.call("Memory/find/slice", id=block)


async def test_components_show_when_they_first_peaked(page):
    rows = await table(page, "component", "component", "totalReserved", "timestamp", orderBy="timestamp")
    assert rows == [("HCCL", 400.13, "1.0"), ("APP", 100, "2.0")]


async def test_static_graphs(page):
    assert await page.call("Memory/view/type") == {"type": "static", "graphId": ["0", "1"]}
    lines = (await page.call("Memory/view/staticOpMemoryGraph", graphId="0", modelName="m"))["lines"]
    assert lines == [["1", "1.00", "4.00"], ["2", "3.00", "4.00"], ["3", "2.00", "4.00"], ["5", "0.00", "4.00"]]
    assert await page.call("Memory/view/staticOpMemorySize", graphId="0") == {"minSize": 1024, "maxSize": 2048}
    assert await table(page, "staticOpMemoryList", "opName", "size", minSize=600) == [("conv", 1), ("relu", 2)]
    assert await table(page, "staticOpMemoryList", "opName", startNodeIndex=4, endNodeIndex=9) == ["relu"]


async def test_curves_against_a_baseline(compared):
    body = await compared.call("Memory/view/memoryUsage", isCompare=True)
    assert body["legends"][-2:] == ["App Reserved of Compare", "App Reserved of Baseline"]
    assert [line[:1] + line[-2:] for line in body["lines"]] == [
        ["0", "NULL", "700"],
        ["1.5", "NULL", "NULL"],
        ["2", "900", "800"],
    ]
    body = await compared.call("Memory/view/staticOpMemoryGraph", graphId="0", isCompare=True)
    assert body["lines"][::3] == [["1", "1.00", "4.00", "3.00", "3.00"], ["4", "NULL", "NULL", "0.00", "3.00"]]


async def test_tables_against_a_baseline(compared):
    diff = {"side": "diff", "isCompare": True}
    rows = await table(compared, "operator", "size", "allocationTime", searchName="add", orderBy="size", **diff)
    assert rows == [(-2, "0.250"), (1024.5, "2.000")]
    assert await compared.call("Memory/view/operatorSize", isCompare=True) == {"minSize": -2, "maxSize": 1019}
    rows = await table(compared, "component", "component", "totalReserved", **diff)
    assert rows == [("APP", 100), ("HCCL", 100.125), ("RUNTIME", -120)]
    rows = await table(compared, "staticOpMemoryList", "opName", "nodeIndexEnd", "size", maxSize=0, **diff)
    assert rows == [("conv", -1, -2)]


@pytest.mark.parametrize("compare", [False, True])
async def test_a_profile_without_memory_has_empty_pages(client, tmp_path, compare):
    await client.open(export(tmp_path / "run"))
    await client.set_baseline(export(tmp_path / "before"))
    for kind in ("Overall", "Stream", "Component"):
        assert (await client.call("Memory/view/memoryUsage", type=kind, isCompare=compare))["lines"] == []
    assert (await client.call("Memory/view/staticOpMemoryGraph", isCompare=compare))["lines"] == []
    for command, column in [("operator", "name"), ("component", "timestamp"), ("staticOpMemoryList", "size")]:
        assert await table(client, command, column, orderBy=column, isCompare=compare) == []
    assert await client.call("Memory/view/operatorSize", isCompare=compare) == {"minSize": 0, "maxSize": 0}
    assert await client.call("Memory/view/resourceType") == {"type": "Pytorch"}


async def test_a_missing_column_fails_only_its_table(client, tmp_path):
    records = [RECORD_HEADER, f"MindSpore,{at(0)},1,2,1,7,NPU:0"]
    await client.open(export(tmp_path, memory_record=records, operator_memory=["Name"], static_op_mem=["Op Name"]))
    with pytest.raises(CommandError, match=r"operator_memory\.csv has no column 'Size'"):
        await client.call("Memory/view/operator")
    assert await client.call("Memory/view/type") == {"type": "dynamic", "graphId": []}
    assert await client.call("Memory/view/resourceType") == {"type": "MindSpore"}


async def test_a_chart_of_many_streams_stays_small_and_keeps_its_peak(client, tmp_path):
    def records(streams):
        rows = (f"PTA+GE,{at(1000 * i)},{999 if i == 1234 else 1},2,1,{i % streams},NPU:0" for i in range(6000))
        return export(tmp_path / str(streams), memory_record=[RECORD_HEADER, *rows])

    await client.open(records(100))
    # The client's own check of a million cells against the schema is slow.
    answer = await Client.exchange(client, {"command": "Memory/view/memoryUsage", "params": {"type": "Stream"}})
    lines = answer["body"]["lines"]
    assert len(lines) * 300 <= 2**20
    assert [line[0] for line in lines if "999" in line[1:]] == ["1234"]
    await client.call("files/clearProjectExplorer")
    await client.open(records(257))
    with pytest.raises(CommandError, match="257 streams"):
        await client.call("Memory/view/memoryUsage", type="Stream")


async def test_an_allocator_that_ran_alone_is_drawn(client, tmp_path):
    await client.open(export(tmp_path, memory_record=[RECORD_HEADER, f"MindSpore,{at(1000)},10,100,11,7,NPU:0"]))
    body = await client.call("Memory/view/memoryUsage", type="Overall")
    assert "Operator Allocated: 10.00MB" in body["title"]
