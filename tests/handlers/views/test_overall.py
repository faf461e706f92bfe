from npu_insight.queries.breakdown import device_states
from tests.inputs import small
from tests.inputs.training_run import Run

EXPOSED = "Communication(Not Overlapped) Time"


def flat(rows, path=()):
    found = {}
    for row in rows:
        found["/".join([*path, row["name"]])] = row["totalTime"]
        found |= flat(row.get("children", []), (*path, row["name"]))
    return found


def training_step():
    run = Run()
    forward, backward = run.call("aten::conv2d", 1, 3), run.call("aten::convolution", 5, 3, tid=2)
    run.flow("fwdbwd", forward, backward)
    run.flow("async_npu", run.call("aten::_convolution", 2, 1), run.kernel("TransData", 10, 4))
    run.flow("async_npu", backward, run.kernel("Conv2D", 14, 6, cube=5))
    run.kernel("BatchMatMulV2", 20, 10, cube=9)
    run.kernel("Cast", 30, 8)
    run.kernel("hcom_allReduce_", 12, 5, name="hidden", core="HCCL")
    run.kernel("hcom_allReduce_", 30, 40, name="exposed", core="HCCL")
    run.kernel("Relu", 90, 10)
    return run


async def test_time_is_broken_down_by_category_and_group(client, tmp_path):
    run = training_step()
    run.state("Computing", 10, 30)
    run.state("Communication", 30, 40)
    run.state("Communication(Not Overlapped)", 40, 30)
    run.state("Free", 70, 20)
    run.state("Computing", 90, 10)
    for name, start, duration in [("Notify_Wait", 30, 22), ("RDMASend", 52, 1), ("RDMASend", 53, 1)]:
        run.plane(0, name, start, duration)
    run.plane(0, "Notify_Wait", 54, 16)
    run.plane(1, "Notify_Wait", 30, 40)
    await client.open(run.write(tmp_path))
    rows = (await client.call("systemView/overall"))["data"]
    assert flat(rows[0]["children"]) == {
        "Conv": 10,
        "Conv/Forward": 4,
        "Conv/Forward/Vector": 4,
        "Conv/Backward": 6,
        "Conv/Backward/Cube": 6,
        "Matmul": 10,
        "Matmul/Cube": 10,
        "Other Vector": 18,
        "Other Vector/Trans": 8,
        "Other Vector/No Trans": 10,
        "Other": 2,
    }
    assert list(flat(rows[1]["children"]).values()) == [30, 12, 18]
    assert [(row["totalTime"], row["ratio"]) for row in rows] == [(40, 44.44), (30, 33.33), (20, 22.22), (90, 100)]
    assert [(row["nums"], row["min"], row["max"]) for row in rows[:2]] == [(5, 4, 10), ("-", "-", "-")]

    async def members(*path, **params):
        body = await client.call("systemView/overall/more/details", params, categoryList=path)
        return [row["name"] for row in body["sameOperatorsDetails"]]

    assert await members("Computing Time", "Conv") == ["Conv2D", "TransData"]
    assert await members("Computing Time", "Other Vector", name="RE") == ["Relu"]
    assert await members(EXPOSED, "Group 0 Communication") == ["exposed"]
    assert await members("Communication Time", "Group 0 Communication", order="ascend") == ["hidden", "exposed"]


async def test_without_overlap_lanes_the_kernels_decide(open_card, tmp_path):
    card = await open_card(training_step().write(tmp_path))
    assert [state.length for state in await device_states(card)] == [38_000, 32_000, 20_000]


async def test_a_profile_without_device_work_has_no_data_and_no_error(client, tmp_path):
    await client.open(small.trace(tmp_path / "trace_view.json"))
    answer = await client.exchange({"command": "systemView/overall", "params": {"current": 1, "pageSize": 10}})
    assert (answer["result"], answer["body"]["data"], "error" in answer) == (False, [], False)
