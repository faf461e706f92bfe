import contextlib
import shutil
import struct

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from npu_insight.errors import InputError
from npu_insight.exporting.vendor import export_capture
from npu_insight.importing.opening import opened
from npu_insight.parsers.base import Context
from npu_insight.parsers.discovery import discover
from npu_insight.parsers.raw.parser import parse
from npu_insight.storage.health import Health
from npu_insight.storage.tables.kernels import KERNELS
from npu_insight.storage.tables.memory import ALLOCATIONS, MODULE_MEMORY, STATIC_MEMORY
from npu_insight.storage.tables.timeline import FLOWS, LANES, NAMES, SLICES
from npu_insight.storage.timeline.args import read_args
from npu_insight.storage.writer import StoreWriter
from tests.inputs.raw_capture import (
    EPOCH,
    HCCL,
    NONE,
    RUNTIME,
    RawCapture,
    device_tick,
    expanded_collective,
    fused_collectives,
    host_tick,
    ns,
    training,
)


async def slices(card):
    """By process and thread: each slice's name, start and end in µs, and args."""
    lanes, names = (await card.table(LANES)).to_pylist(), (await card.table(NAMES))["text"].to_pylist()
    rows = (await card.table(SLICES)).to_pylist()
    found = {}
    for row, args in zip(rows, await read_args(await card.store(SLICES.part), [r["args"] for r in rows]), strict=True):
        lane, start = lanes[row["lane"]], row["start"] - EPOCH
        process = lanes[lane["parent"]]
        key = f"{process['process_name'].rpartition(' (')[0]}/{process['label']}/{lane['thread_name']}"
        span = start / 1000, (start + row["duration"]) / 1000
        found.setdefault(key, []).append((names[row["name"]], *span, orjson.loads(args.text or "{}")))
    return found


def spans(rows):
    return [row[:3] for row in rows]


async def test_the_lanes_of_a_training_run(tmp_path, open_card):
    card = await open_card(training().write(tmp_path / "PROF_1"))
    lanes = await slices(card)
    assert spans(lanes["Ascend Hardware/NPU 0/Stream 2"]) == [("matmul", 100, 120), ("add", 150, 160)]
    assert spans(lanes["CANN/CPU/Thread 11"])[:3] == [
        ("AscendCL@aclnnMatmul", 10, 13),
        ("Node@launch", 10, 12),
        ("Runtime@KernelLaunch", 10.9, 11.1),
    ]
    (transfer,) = lanes["Communication/NPU 0/Plane 1"]
    assert (*transfer[:3], transfer[3]["bandwidth(GB/s)"]) == ("Memcpy", 110, 130, "2.0")
    assert spans(lanes["Overlap Analysis/NPU 0/Communication(Not Overlapped)"]) == [
        ("Communication(Not Overlapped)", 120, 130)
    ]
    assert spans(lanes["Overlap Analysis/NPU 0/Free"]) == [("Free", 130, 150)]
    flows = [(row["from_time"], row["to_time"]) for row in (await card.table(FLOWS)).to_pylist()]
    assert sorted(flows) == [(ns(10), ns(100)), (ns(20), ns(150)), (ns(30), ns(110)), (ns(30), ns(110))]
    assert card.health().lines() == []


async def test_a_capture_shows_the_same_timeline_and_kernels_as_its_export(tmp_path, open_card):
    capture = training().write(tmp_path / "PROF_1")
    export_capture(capture, tmp_path / "out", Health())
    raw, text = await open_card(capture), await open_card(tmp_path / "out")
    assert {key: spans(rows) for key, rows in (await slices(raw)).items()} == {
        key: spans(rows) for key, rows in (await slices(text)).items()
    }
    assert (await raw.table(KERNELS)).to_pylist() == (await text.table(KERNELS)).to_pylist()


async def test_each_device_is_a_card_with_its_own_tasks(tmp_path):
    made = RawCapture(devices=(2, 10))
    for device in 2, 10:
        made.device = device
        made.operator(f"on{made.device}", made.device * 10, 500, 510)
    async with opened(made.write(tmp_path / "PROF_1")) as cards:
        found = [(card.rank_id, (await card.table(KERNELS))["name"].to_pylist()) for card in cards]
    assert found == [("2", ["on2"]), ("10", ["on10"])]
    assert [each.rank_id for each in discover(tmp_path / "PROF_1/device_10").profiles] == ["10"]


async def test_dpu_tasks_are_on_the_host_clock_and_never_among_the_npus(tmp_path, open_card):
    made = RawCapture(15)
    made.launch(5, 4, 70_000, "KERNEL_AICPU", "dispatch", device=0x1003)
    made.host("aging.compact.dpu_track", RUNTIME, 1, 30, struct.pack("<HHIIIQ", 0x1003, 4, 70_000, 1, 0, host_tick(10)))
    ids = struct.pack("<3Q4IQQ", made.hash("Write"), 0, made.hash("ep"), 0, 1, 8, 0, 0, host_tick(40))
    rest = struct.pack("<d3Q2I4H", 1.5, 0, 0, 8000, 9, 0, 6, 0, 0, 0x1003)
    made.host("aging.additional.dpu_hccl_info", HCCL, 1, 44, ids + rest)
    card = await open_card(made.write(tmp_path))
    lanes = await slices(card)
    (compute,), (write,) = lanes["DPU/DPU 3/Stream 4"], lanes["DPU/DPU 3/Stream 6"]
    assert (*compute[:3], compute[3]["Task Type"]) == ("dispatch", 10, 30, "AI_CPU")
    assert (*write[:3], write[3]["Duration Estimated(us)"], write[3]["Bandwidth(GB/s)"]) == (
        "Write",
        40,
        44,
        "1.5",
        "2.0",
    )
    assert len(await card.table(KERNELS)) == 0


async def test_iterations_steps_and_marks(tmp_path, open_card):
    made = RawCapture()
    for at, marker in (10, 0), (12, 2), (14, 10000), (16, 10001), (18, 3), (20, 4), (30, 4), (31, 1):
        made.step(at, marker, model=7)
    for at, marker, index in (5, 60000, 8), (40, 60001, 8), (50, 11, 3), (60, 11, 3):
        made.step(at, marker, NONE, index)
    made.mark(1, 2, b"load\0junk")
    made.mark(3, 4, "é".encode()[1:] + b"tape", mark=3, segment=1)
    made.mark(3, 4, "é".encode()[:1], mark=3)
    lanes = await slices(await open_card(made.write(tmp_path)))
    assert spans(lanes["Ascend Hardware/NPU 0/Step Trace(Model ID:7)"]) == [
        ("Iteration 1", 10, 20),
        ("FP_BP Time 1", 12, 18),
        ("Reduce_1_0", 14, 16),
        ("Iteration Refresh 1", 18, 20),
        ("Iteration 2", 20, 30),
    ]
    assert spans(lanes[f"Ascend Hardware/NPU 0/Step Trace(Model ID:{NONE})"]) == [("Iteration 8", 5, 40)]
    assert spans(lanes["train/CPU/Thread 11"]) == [("load", 1, 2), ("étape", 3, 4)]
    assert spans(lanes["Ascend Hardware/NPU 0/Stream 3"]) == [("étape", 50, 60)]


async def test_a_950_shows_the_first_and_last_block_and_the_parts_of_a_fused_task(tmp_path, open_card):
    made = RawCapture(15)
    made.operator("k", 10, 100, 120)
    for begin in 103, 101, 102:
        made.pmu(begin, begin + 5, 2, 1, 10, [], vector=True, block=True)
    for func, at in (22, 104), (23, 106):
        made.on_device("stars_soc.data", 32, struct.pack("<HHIQH", func, 0x6BD3, 1, device_tick(at), 4))
    lanes = await slices(await open_card(made.write(tmp_path)))
    assert spans(lanes["Block Detail/NPU 0/AIV Earliest"]) == [("Stream 2 k", 101, 106)]
    assert spans(lanes["Block Detail/NPU 0/AIV Latest"]) == [("Stream 2 k", 103, 108)]
    assert spans(lanes["Fusion Task/NPU 0/Fusion Task"]) == [("Fusion AICORE", 104, 106)]


async def test_memory(tmp_path, open_card):
    card = await open_card(training().write(tmp_path))
    blocks = (await card.table(ALLOCATIONS, ["name", "size", "allocated_at", "duration"])).to_pylist()
    assert [tuple(row.values()) for row in blocks] == [("matmul", 2048, ns(9), 16_000), ("add", 512, ns(19), None)]
    assert (await card.table(MODULE_MEMORY, ["component", "reserved"])).to_pylist() == [
        {"component": "HCCL", "reserved": 4096}
    ]
    assert (await card.table(STATIC_MEMORY, ["name", "last_node"])).to_pylist() == [
        {"name": "TOTAL", "last_node": NONE}
    ]


@pytest.mark.parametrize(
    ("file", "size", "record", "kind"),
    [
        ("ts_track.data", 40, struct.pack("<BBH", 1, 77, 40), 77),
        ("ffts_profile.data", 128, struct.pack("<HH", 9 << 6 | 55, 0x6BD3), 55),
        ("aicpu.data", 256, struct.pack("<HHI", 0x5A5A, 6000, 900), 900),
    ],
)
async def test_records_of_an_unknown_kind_are_counted_in_each_file(tmp_path, open_card, file, size, record, kind):
    made = training()
    made.step(90, 0)
    for _ in range(3):
        made.on_device(file, size, record)
    card = await open_card(made.write(tmp_path))
    assert len(await card.table(KERNELS)) == 3
    assert card.health().lines(warnings_only=True) == [
        f"records of an unknown kind skipped: 3 (device_0/data/{file}.0: kind {kind})"
    ]


async def test_what_is_not_known_is_named_and_the_rest_loads(tmp_path, open_card):
    made = training()
    made.on_device("novel.data", 8, b"")
    made.on_device("stars_soc.data", 64, struct.pack("<HH", 50, 0x6BD3))
    made.ran(300, None, 2, 9)
    card = await open_card(made.write(tmp_path / "a"))
    assert len(await card.table(KERNELS)) == 3
    assert sorted(card.health().lines()) == [
        "files of an unknown kind skipped: 1 (novel.data.0)",
        "records of an unknown kind skipped: 1 (device_0/data/stars_soc.data.0: kind 50)",
        "task starts or ends without a partner skipped: 1 (device_0)",
    ]
    made.chip = 99
    card = await open_card(made.write(tmp_path / "b"))
    assert list(await slices(card)) == ["CANN/CPU/Thread 11"]
    assert "unknown chips: 1 (platform_version 99)" in card.health().lines()


async def test_a_host_or_a_device_alone_can_be_opened(tmp_path, open_card):
    shutil.rmtree(training().write(tmp_path / "a") / "device_0")
    shutil.rmtree(training().write(tmp_path / "b") / "host")
    assert list(await slices(await open_card(tmp_path / "a"))) == ["CANN/CPU/Thread 11"]
    lanes = await slices(await open_card(tmp_path / "b"))
    assert spans(lanes["Ascend Hardware/NPU 0/Stream 2"]) == [("AI_CORE", 100, 120), ("AI_CORE", 150, 160)]


async def test_an_unanalysed_framework_profile_opens_over_the_socket_and_says_so(tmp_path, client):
    training().write(tmp_path / "worker_ascend_pt/PROF_1")
    await client.open(tmp_path / "worker_ascend_pt")
    assert "framework's own events are not shown" in " ".join(client.warnings)
    found = await client.call("search/count", rankId="0", searchContent="matmul", isMatchCase=True)
    assert found["totalCount"] == 1


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 9999), st.integers(0, 255)), min_size=1, max_size=30))
def test_damaged_records_never_crash_the_import(tmp_path_factory, damage):
    made, root = expanded_collective(fused_collectives(training())), tmp_path_factory.mktemp("run")
    streams = list(made.streams.values())
    for stream, place, byte in damage:
        data = streams[stream % len(streams)]
        data[place % len(data)] = byte
    (job,) = discover(made.write(root / "PROF")).profiles[0].jobs
    with contextlib.closing(StoreWriter(root / "store", [])) as out, contextlib.suppress(InputError):
        parse(job, out, Context(root))
        out.finish()
    (timeline,) = (file for file in export_capture(root / "PROF", root / "out", Health()) if file.suffix == ".json")
    assert all(event["dur"] >= 0 for event in orjson.loads(timeline.read_bytes()) if event["ph"] == "X")


async def test_a_memory_sample_with_a_damaged_time_does_not_stretch_the_axis(tmp_path, open_card):
    made = RawCapture()
    for time in (EPOCH + 5000, 2**63):
        made.on_device("npu_mem.data", 32, struct.pack("<IIQQQ", 0, 1, time, 1024, 2048))
    folder = made.write(tmp_path)
    for info in folder.rglob("info.json*"):
        info.write_bytes(orjson.dumps(orjson.loads(info.read_bytes()) | {"version": "2.0"}))
    card = await open_card(folder)
    await card.wait()
    assert card.span[0] >= EPOCH
    assert card.health().remarks["memory samples with impossible times skipped"].count == 1
