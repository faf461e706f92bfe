import csv
import json
from pathlib import Path

import pytest

from npu_insight.protocol.client import CommandError
from tests.inputs.csv_tables import KERNEL_HEADER, at, export
from tests.inputs.profiler_db import write_database

KERNELS = [
    KERNEL_HEADER,
    f'mm,MatMul,AI_CORE,{at(99_000)},9.005,1,8,"""2,3""",8.50',
    f'mm,MatMul,AI_CORE,{at(101_000)},20,2,8,"""4,3""",19.0',
    f'add,Add,AI_VECTOR_CORE,{at(102_000)},100,0,4,"""2,3""",0.0',
    f"=cmd(),Cast,AI_CPU,{at(103_000)},2,0,0,N/A,N/A",
    f"reduce_1,reduce,HCCL,{at(104_000)},500,0,0,N/A,N/A",
]
BASELINE = [
    KERNEL_HEADER,
    f'mm,MatMul,AI_CORE,{at(1000)},10,1,8,"""2,3""",9',
    f'mm,MatMul,AI_CORE,{at(2000)},5,1,4,"""2,3""",4',
    f"relu,Relu,AI_VECTOR_CORE,{at(3000)},7,0,4,N/A,0",
]
GROUPS = ["Operator Type", "Input Shape", "Communication Operator Type", "Operator", "Communication Operator"]


@pytest.fixture
async def page(client, tmp_path):
    await client.open(export(tmp_path / "run", kernel_details=KERNELS))
    return client


@pytest.fixture
def downloads(monkeypatch, tmp_path):
    monkeypatch.setattr("platformdirs.user_downloads_path", lambda: tmp_path / "Downloads")
    return tmp_path / "Downloads"


def cells(body, *names, side="compare"):
    return [tuple(row[side][name] for name in names) for row in body["data"]]


def only(column, value):
    return [json.dumps({"columnName": column, "value": value})]


async def test_the_costliest_type_comes_first_by_number(page):
    body = await page.call("operator/statistic", group="Operator Type", order="", orderBy="", opType=[])
    assert cells(body, "opType", "count", "totalTime", "avgTime", "maxTime", "minTime") == [
        ("Add", "1", "100.000", "100.000", "100.000", "100.000"),
        ("MatMul", "2", "29.010", "14.500", "20.000", "9.010"),
        ("Cast", "1", "2.000", "2.000", "2.000", "2.000"),
    ]
    body = await page.call("operator/statistic", group="Communication Operator Type")
    assert cells(body, "opType", "totalTime") == [("reduce", "500.000")]


async def test_filters_and_order_apply_to_the_costliest_rows(page):
    ask = {"group": "Operator", "topK": 2, "orderBy": "startTime", "order": "ascend"}
    body = await page.call("operator/details", ask)
    assert cells(body, "name", "startTime", "aicore_time_us_") == [("mm", "101.0", "19.0"), ("add", "102.0", "0.0")]
    assert (body["level"], body["pmuHeaders"]) == ("l1", ["aicore_time_us_"])
    assert (await page.call("operator/details", ask, filters=only("type", "MAT")))["total"] == 1
    assert (await page.call("operator/details", ask, filters=only("type", "%")))["total"] == 0
    body = await page.call("operator/details", ask, current=3, pageSize=1)
    assert (body["total"], body["data"]) == (2, [])


async def test_the_runs_of_a_group(page):
    body = await page.call("operator/more_info", group="Operator Type", opType="MatMul", accCore="AI_CORE", topK=1)
    assert [row["duration"] for row in body["data"]] == ["20.000", "9.005"]
    body = await page.call("operator/more_info", group="Input Shape", opName="mm", shape='"2,3"', accCore="AI_CORE")
    assert (body["total"], body["data"][0]["aicore_time_us_"]) == (1, "8.50")


async def test_pie_charts(page, tmp_path):
    body = await page.call("operator/category", group="Input Shape", topK=2)
    assert body["data"] == [{"name": 'add["2,3"]', "duration": 100}, {"name": 'mm["4,3"]', "duration": 20}]
    body = await page.call("operator/compute_unit", group="Operator", topK=3)
    assert body["data"] == [{"name": "AI_VECTOR_CORE", "duration": 100}, {"name": "AI_CORE", "duration": 29.01}]
    many = [f"k{time},T,AI_CORE,{at(time)},{time},0,1,," for time in range(1, 54)]
    await page.open(export(tmp_path / "many", kernel_details=[KERNEL_HEADER, *many]))
    sectors = (await page.call("operator/category", group="Operator"))["data"]
    assert sectors[48:] == [{"name": "k5", "duration": 5}, {"name": "Others", "duration": 4 + 3 + 2 + 1}]


async def test_comparison(page, tmp_path):
    await page.set_baseline(export(tmp_path / "before", kernel_details=BASELINE))
    body = await page.call("operator/statistic", group="Operator Type", isCompare=True)
    assert cells(body, "opType", "count", "totalTime", side="diff") == [
        ("Add", "1", "100.000"),
        ("MatMul", "0", "14.010"),
        ("Cast", "1", "2.000"),
        ("Relu", "-1", "-7.000"),
    ]
    body = await page.call("operator/details", group="Operator", isCompare=True, topK=3)
    assert cells(body, "name", "duration", "inputShape", "aicore_time_us_", side="diff") == [
        ("mm", "15.000", '"4,3"->"2,3"', "15.000"),
        ("mm", "-0.995", '"2,3"->"2,3"', "-0.500"),
        ("relu", "->7.000", "->N/A", "->0"),
    ]


async def test_a_database_beside_a_text_export(page, tmp_path):
    write_database(tmp_path / "db")
    await page.set_baseline(tmp_path / "db")
    body = await page.call("operator/details", group="Operator", isCompare=True)
    assert body["pmuHeaders"] == ["aicore_time_us_", "aiv_total_cycles", "aiv_vec_time"]
    assert ("7200", "1.25") in cells(body, "aiv_total_cycles", "aiv_vec_time", side="baseline")


async def test_an_export_is_a_new_file_without_formulas(page, downloads, monkeypatch):
    monkeypatch.setattr("time.time", lambda: 5.0)
    paths = [Path((await page.call("operator/exportDetails", group="Operator"))["filePath"]) for _ in range(2)]
    assert sorted(downloads.iterdir()) == sorted(paths) and paths[0] != paths[1]
    rows = list(csv.DictReader(paths[0].read_text().splitlines()))
    assert [(row["name"], row["inputShape"], row["aicore_time_us_"]) for row in rows] == [
        ("add", '"2,3"', "0.0"),
        ("mm", '"4,3"', "19.0"),
        ("mm", '"2,3"', "8.50"),
        ("'=cmd()", "N/A", "N/A"),
    ]


async def test_an_export_of_differences(page, downloads, tmp_path):
    await page.set_baseline(export(tmp_path / "before", kernel_details=BASELINE))
    body = await page.call("operator/exportDetails", group="Operator Type", isCompare=True)
    lines = Path(body["filePath"]).read_text().splitlines()
    assert lines[0] == "opType,accCore,count,totalTime,avgTime,maxTime,minTime"
    assert lines[-1] == "Relu,AI_VECTOR_CORE,-1,-7.000,-7.000,-7.000,-7.000"


async def test_an_export_that_cannot_be_written_says_where(page, downloads):
    downloads.write_text("a file")
    with pytest.raises(CommandError, match=r"cannot write to .*Downloads"):
        await page.call("operator/exportDetails")


@pytest.mark.parametrize("compare", [False, True])
async def test_a_profile_without_kernels_has_empty_pages(client, downloads, tmp_path, compare):
    await client.open(export(tmp_path / "run"))
    await client.set_baseline(export(tmp_path / "before"))
    for group in GROUPS:
        tables = ["statistic", "more_info"] if group in GROUPS[:3] else ["details"]
        for name in ["category", "compute_unit", *tables]:
            assert (await client.call(f"operator/{name}", group=group, isCompare=compare, topK=5))["data"] == []
        body = await client.call("operator/exportDetails", group=group, isCompare=compare)
        assert len(Path(body["filePath"]).read_text().splitlines()) == 1


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"orderBy": "colour"}, "no column 'colour'"),
        ({"filters": ["{"]}, "bad filter"),
        ({"filters": only("count", "1")}, "only columns of text"),
        ({"topK": -2}, "topK"),
        ({"pageSize": 0}, "no page"),
        ({"group": "Operator"}, "has no totals"),
        ({"isCompare": True}, "no baseline"),
    ],
)
async def test_bad_requests(page, params, cause):
    with pytest.raises(CommandError, match=cause):
        await page.call("operator/statistic", params)


async def test_a_missing_column_fails_only_this_page(client, tmp_path):
    await client.open(export(tmp_path, kernel_details=[KERNEL_HEADER.replace("Duration", "Length"), *KERNELS[1:]]))
    with pytest.raises(CommandError, match=r"kernel_details\.csv has no column 'Duration'"):
        await client.call("operator/statistic")
    assert (await client.call("Memory/view/type"))["type"] == "dynamic"
