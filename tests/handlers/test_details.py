from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from npu_insight.analysis.details import levels, text_difference
from tests.inputs import operator_bin as made


@pytest.fixture
def compare(tmp_path, client):
    async def open_both(ours, theirs):
        await client.open(baseline := made.write(tmp_path / "before", *theirs))
        await client.open(made.write(tmp_path / "after", *ours))
        await client.call("global/setBaseline", projectName=str(baseline), filePath=str(baseline))

    return open_both


async def test_numbers_keep_the_digits_of_the_file(tmp_path, client):
    await client.open(made.write(tmp_path, made.block(5, b'{"duration":13.50,"block_dim":32,"pid":null,"name":1e2}')))
    info = (await client.call("source/details/baseInfo"))["compare"]
    assert (info["duration"], info["blockDim"], info["pid"], info["name"]) == ("13.50", "32", "", "1e2")


async def test_blocks_come_in_numeric_order_and_advice_once(tmp_path, client):
    await client.open(made.write(tmp_path, *made.vector_blocks([100.0] * 12), made.roofline_block()))
    workload = await client.call("source/details/computeworkload")
    assert workload["blockIdList"] == [str(block) for block in range(12)]
    first = workload["chartData"]["detailDataList"][0]
    assert (first["compare"]["value"], first["compare"]["unit"], first["diff"]["value"]) == ("70.0", "PRE", "-")
    (graph,) = (await client.call("source/details/memoryGraph", blockId=11))["coreMemory"]
    assert (graph["blockId"], graph["advice"], graph["l2Cache"]["compare"]["hit"]) == ("11", ["slow"], "900")
    roofline = await client.call("source/details/roofline")
    assert (roofline["soc"], roofline["data"][0]["rooflines"][0]["point"]) == ("Ascend910B4", ["4.0", "2.0"])


async def test_differences_from_a_baseline(client, compare):
    await compare(made.vector_blocks([100.0] * 2, hits=800, requests=10), made.vector_blocks([200.0], requests=30))
    info = await client.call("source/details/baseInfo", isCompared=True)
    assert (info["compare"]["duration"], info["baseline"]["duration"]) == ("100.0", "200.0")
    chart = (await client.call("source/details/computeworkload", isCompared=True))["chartData"]["detailDataList"]
    assert [(row["baseline"]["value"], row["diff"]["value"]) for row in chart] == [("35.0", "35"), ("-", "-")]
    (graph,) = (await client.call("source/details/memoryGraph", blockId="0", isCompared=True))["coreMemory"]
    assert graph["l2Cache"]["diff"] == {"hit": "-100", "miss": "0", "totalRequest": "-100", "hitRatio": "-1.111"}
    assert graph["memoryUnit"][0]["diff"]["request"] == "-20"
    for block, expected in (("0", ["-100", "0", "-100", "-1.111"]), ("1", ["-"] * 4)):
        (table,) = (await client.call("source/details/memoryTable", blockId=block, isCompared=True))["memoryTable"]
        assert table["tableDetail"][0]["row"][0]["diff"]["value"] == expected
    assert (await client.call("source/details/baseInfo"))["baseline"]["duration"] == ""


async def test_core_load_against_a_baseline(client, compare):
    ours = made.core_load_block("cube", {0: [("cube", 0, 700)], 1: [("cube", 0, 900)]})
    await compare([ours], [made.core_load_block("cube", {0: [("cube", 0, 1000)]})])
    cores = (await client.call("source/details/interCoreLoadAnalysis", isCompared=True))["opDetails"]
    assert [core["subCoreDetails"][0]["cycles"] for core in cores] == [
        {"value": {"compare": 700, "baseline": 1000, "diff": -300}, "level": 3},
        {"value": {"compare": 900, "baseline": 0, "diff": 0}, "level": 6},
    ]


async def test_the_cores_of_a_vector_kernel_are_paired(tmp_path, client):
    await client.open(made.write(tmp_path, made.core_load_block("vector", {n: [("vector", 0, n)] for n in (9, 2, 4)})))
    cores = (await client.call("source/details/interCoreLoadAnalysis"))["opDetails"]
    parts = [(core["coreId"], part) for core in cores for part in core["subCoreDetails"]]
    found = [(core, part["subCoreName"], part["cycles"]["value"]["compare"]) for core, part in parts]
    assert found == [(0, "vector0", 2), (0, "vector1", 4), (1, "vector0", 9)]


async def test_stall_reasons_of_either_run(client, compare):
    await compare(*([made.block(15, {"top_stall_reason_table": t})] for t in ({"a": 5, "b": 2**40}, {"a": 7, "c": 1})))
    data = (await client.call("source/queryTopWarpStallReason", isCompared=True))["data"]
    assert [(row["diff"]["name"], row["diff"]["value"]) for row in data] == [("a", -2), ("b", 2**40), ("c", -1)]


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [("1.5", "1", "0.5"), ("100", "0", "100"), ("0.0001234", "0", "0.000123"), ("NA", "2", "-2"), ("", "2", "")],
)
def test_text_difference(ours, theirs, expected):
    assert text_difference(ours, theirs) == expected


@given(*[st.decimals(0, 10**9, places=6)] * 2)
def test_text_difference_is_right_to_three_places(ours, theirs):
    assert abs(Decimal(text_difference(str(ours), str(theirs))) - (ours - theirs)) <= Decimal("0.000501")


@given(st.lists(st.integers(0, 2**62), min_size=1, max_size=50))
def test_levels_rise_with_the_values(values):
    found = levels(sorted(values))
    assert found == sorted(found) and found[0] >= 0 and found[-1] <= 9


def test_what_only_python_takes_for_a_number_is_none():
    assert [text_difference(text, "2") for text in ("\u0663", "1_0")] == ["-2", "-2"]
