import struct

import pytest

from npu_insight.storage.tables.kernels import KERNELS
from tests.inputs.raw_capture import HCCL, RawCapture, device_tick, expanded_collective, fused_collectives
from tests.parsers.raw.test_import import slices, spans

COMMUNICATION, OVERLAP = "Communication/NPU 0/", "Overlap Analysis/NPU 0/"


@pytest.mark.parametrize("chip", [5, 15])
async def test_a_fused_collective_is_communication_that_its_kernel_overlaps(tmp_path, open_card, chip):
    card = await open_card(fused_collectives(RawCapture(chip)).write(tmp_path))
    lanes = await slices(card)
    assert spans(lanes[f"{COMMUNICATION}Group tp Aicpu Communication"]) == [
        ("MatmulAllReduceMc2AicpuKernel_033_0_1", 205, 250),
        ("MatmulAllReduceMc2AicpuKernel_033_1_1", 305, 350),
    ]
    assert spans(lanes[f"{COMMUNICATION}Plane 0"])[:2] == [("Notify_Wait", 205, 220), ("Notify_Record", 240, 250)]
    assert spans(lanes[f"{COMMUNICATION}Plane 1"]) == [("Memcpy", 222, 232), ("Memcpy", 322, 332)]
    assert float(lanes[f"{COMMUNICATION}Plane 1"][0][3]["bandwidth(GB/s)"]) == 2
    exposed = [row[1:3] for row in lanes[f"{OVERLAP}Communication(Not Overlapped)"]]
    assert exposed == [(205, 210), (230, 250), (305, 310), (330, 350)]
    assert spans(lanes["Ascend Hardware/NPU 0/Stream 21"])[0] == ("SDMA_SQE", 222, 232)
    assert len(await card.table(KERNELS)) == 4
    assert card.health().lines() == []


@pytest.mark.parametrize("chip", [5, 15])
async def test_an_expanded_collective_gets_planes_after_those_of_the_host(tmp_path, open_card, chip):
    lanes = await slices(await open_card(expanded_collective(RawCapture(chip)).write(tmp_path)))
    ((name, start, end, args),) = lanes[f"{COMMUNICATION}Group dp Communication"]
    assert (name, start, end, args["relay"], args["retry"]) == ("hcom_allGather__112_0_1", 400, 470, "no", "yes")
    planes = [[row[1] for row in lanes[f"{COMMUNICATION}Plane {plane}"]] for plane in range(3)]
    assert planes == [[400, 403], [408, 430, 450], [425]]
    assert f"{OVERLAP}Computing" not in lanes


async def test_a_report_belongs_to_the_nearest_run_of_a_repeated_id(tmp_path, open_card):
    made = fused_collectives(RawCapture())
    made.ran(342, 346, 21, 1001, entry=11)
    made.sent(343, "Reduce", "tp", 21, 1001)
    lanes = await slices(await open_card(made.write(tmp_path)))
    assert [row[:2] for row in lanes[f"{COMMUNICATION}Plane 1"]] == [("Memcpy", 222), ("Memcpy", 322), ("Reduce", 342)]


async def test_tasks_of_groups_that_the_host_never_named_are_a_warning(tmp_path, open_card):
    made = fused_collectives(RawCapture())
    del made.streams["host/data/unaging.additional.mc2_comm_info"]
    card = await open_card(made.write(tmp_path))
    assert f"{OVERLAP}Communication" not in await slices(card)
    assert card.health().lines(warnings_only=True) == [
        "tasks of the AI CPU left out of the communication: 6 (the capture has no mc2_comm_info)"
    ]


async def test_the_phases_of_a_turn_lie_under_its_kernel(tmp_path, open_card):
    made = fused_collectives(RawCapture())
    made.report(5, 260, struct.pack("<4QI2H3B", *map(device_tick, (211, 213, 228)), 0, 0, 2, 50, 0, 2, 1))
    lanes = await slices(await open_card(made.write(tmp_path)))
    assert {("WaitCompute 1", 211, 213), ("Compute 1", 213, 228)} < set(spans(lanes["Ascend Hardware/NPU 0/Stream 2"]))


async def test_a_ccu_loops_and_waits_for_the_slowest_rank(tmp_path, open_card):
    made, mission = RawCapture(15), struct.Struct("<16HQHQQ3H")
    made.launch(10, 7, 100, "MEMCPY_ASYNC")
    made.ran(110, 130, 7, 100, entry=16)
    made.on_device("ccu0.instr", 64, mission.pack(*[0] * 18, device_tick(120), device_tick(112), 5, 100, 0))
    made.on_device("ccu0.instr", 64, mission.pack(1, 2, 50, *[0] * 13, device_tick(121), 6, 0, 0, 0, 100, 0))
    described = struct.pack("<34xHIBxH4BQ", 7, 100, 1, 5, 0, 0, 4, 4, 2**20)
    made.host("aging.additional.ccu_group_info", HCCL, 1, 10, described)
    card = await open_card(made.write(tmp_path))
    loop, wait = (await slices(card))["CCU/NPU 0/Communication"]
    assert card.health().remarks["CCU tasks left out of the communication and its overlap"].count == 1
    assert spans([loop, wait]) == [("LoopGroup", 112, 120), ("Wait", 121, 125)]
    assert (float(loop[3]["Bandwidth (MB/s)"]), loop[3]["Physic Stream Id"]) == (125_000, "7")
    assert wait[3]["Notify Rank ID"] == "13"
