"""Counter lanes from samples. A quarter of a second lies between two samples."""

import json
import struct

import pytest

from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.sampled import sampled_counters
from npu_insight.storage.tables.timeline import LANES
from tests.inputs.raw_capture import EPOCH, RawCapture, device_tick

MB, LATER = 2**20, 250_000


@pytest.fixture
def lanes(tmp_path):
    """{lane: {µs: values}} of a capture with these records."""

    def decoded(kind, records, chip=5, version="1.0", **options):
        capture = RawCapture(chip)
        capture.sample |= options
        capture.on_device(kind, 0, b"".join(records))
        info = capture.write(tmp_path, slice_bytes=70) / "device_0/info.json.0"
        info.write_text(json.dumps(json.loads(info.read_text()) | {"version": version}))
        decoded.folder = Folder(info.parent)
        return {
            each.name: dict(
                zip(((each.time - EPOCH) / 1000).tolist(), zip(*each.series.values(), strict=True), strict=True)
            )
            for each in sampled_counters(decoded.folder)
        }

    return decoded


def soc(func, top, us, form, *values):
    return struct.pack(f"<HHIQ{form}", func | top << 10, 0x6BD3, 0, device_tick(us), *values).ljust(64, b"\0")


def test_hbm_counts_32_bytes(lanes):
    samples = [(0, 9, 0, 1), (0, 9, 1, 1), (LATER, MB, 0, 1), (LATER, MB // 2, 1, 1)]
    found = lanes("hbm.data", [struct.pack("<QQII", *sample) for sample in samples])
    assert found == {"HBM 1/Read": {LATER: (128,)}, "HBM 1/Write": {LATER: (64,)}}


def test_version_2_stamps_samples_with_wall_time(lanes):
    samples = [struct.pack("<IIIIQQ", 0, 0, 0, 3, MB, EPOCH + us * 1000) for us in (LATER, 0, 0)]
    assert lanes("hbm.data", samples, version="2.0") == {"HBM 3/Read": {LATER: (128,)}}


def test_ddr_sums_its_controllers_but_not_one_masters_share(lanes):
    whole = 2**32 - 1
    samples = [(0, 1, 0, 0, whole), (LATER, MB, 0, 0, whole), (LATER, MB, 0, 1, whole), (LATER, MB, 0, 1, 7)]
    found = lanes("ddr.data", [struct.pack("<5I", *sample) for sample in samples], chip=7)
    assert found == {"DDR/Read": {LATER: (128,)}, "DDR/Write": {LATER: (0,)}}


def test_llc(lanes):
    counts = {0x00: 200, 0x01: 56, 0x02: 10, 0x13: 20, 0x22: 30, 0x36: 15, 0x20: 60, 0x34: 40}
    samples = [(0, 0, 0, 0), *((LATER, count, event, 0) for event, count in counts.items())]
    found = lanes("llc.data", [struct.pack("<QQII", *sample) for sample in samples])
    assert found == {"LLC 0 Read/Hit Rate": {0: (0,), LATER: (75,)}, "LLC 0 Read/Throughput": {LATER: (4,)}}


def test_pcie(lanes):
    triples = [value for mean in (MB, 0, 0, 1500, 2 * MB, 0, 0) for value in (0, 2**31, mean)]
    found = lanes("pcie.data", [struct.pack("<Q22I", 5009, 0, *triples)])
    assert (found["PCIe_post"], found["PCIe_nonpost_latency"]) == ({5: (1e6, 2e6)}, {5: (1.5,)})


def test_qos_is_named_by_the_collections_events(lanes):
    found = lanes("qos.data", [struct.pack("<2I2Q10I", 0, 0, 0, device_tick(4), *range(10))], qosEvents="0:A,1:B")
    assert found == {"QoS 0:A": {4: (0,)}, "QoS 1:B": {4: (1,)}}


def test_levels_and_links_of_the_910b(lanes):
    records = [
        soc(26, 0, 1, "HH3L4Q", 0, 7, 0, 0, 0, 1, 2, 3, 4),
        soc(28, 0, 2, "4LH", 0, 0, 0, 0, 9 << 3 | 5),
        *(soc(25, 0, us, "HH11I", 0, 1, 0, 0, 0, MB, 0, 0, 0, 2 * MB, 0, 0, 0) for us in (0, LATER)),
        soc(27, 63, 3, "2H3L2Q", 0, 2, 0, 0, 0, 11, 12),
    ]
    found = lanes("stars_soc_profile.data", records)
    assert found["Accelerator 7/read_outstanding"] == {1: (3,)}
    assert (found["L2 Buffer Bw Level"], found["Mata Bw Level"]) == ({2: (9,)}, {2: (5,)})
    assert (found["die 1/req"], found["PA Link 2"]) == ({LATER: (4, 8)}, {3: (11, 12)})


def test_the_dies_of_the_950(lanes):
    records = [soc(29, die, 6, "Q20H", 0, *[0] * 11, 1650, *[0] * 8) for die in (1, 2)]
    found = lanes("stars_soc_profile.data", [*records, soc(27, 1, 7, "2Q", 5, 6)], chip=15)
    assert found == {"AI Core Freq Die 1": {6: (1650,)}, "PCIE U-Die1": {7: (5, 6)}}


def test_the_unified_bus(lanes):
    found = lanes("ub.data", [struct.pack("<4H15Q", 0, 0, 12, 0, 8, 30, 40, *[0] * 12)], chip=15)
    assert found == {"UB Port012": {8: (30, 40)}}


def test_sampled_cores_give_their_use(lanes):
    samples = [struct.pack("<8x8QQQBB6x", *[0] * 8, 125_000_000, device_tick(us), 8, 2) for us in (0, LATER)]
    found = lanes("ffts_profile.data", samples, ai_core_profiling_mode="sample-based")
    assert found == {"Core 2": {LATER: (pytest.approx(50),)}}


def test_running_totals_in_text_skip_a_reset_and_count_a_bad_line(lanes):
    totals = [(0, 5 * MB, 0), (1, 6 * MB, 2 * MB), (2, 0, 0)]
    lines = [b"time tx rx\r\n", *(b"%d: %d %d\r\n" % (9 + n * LATER * 1000, *rest) for n, *rest in totals), b"12: 3"]
    assert lanes("hccs.data", lines) == {"HCCS": {LATER: (4, 8)}}
    assert lanes.folder.health.remarks["unreadable samples skipped"].count == 1


def test_network_ports(lanes):
    line = b"%d: 100 1 %d 0 0 0 0 1 %d 0 0 0 0" % (2009, MB, 3 * MB)
    assert lanes("roce.data", [line + b"\n", line + b" 1\n"]) == {
        "RoCE Port 0": {2: (3, 1)},
        "RoCE Port 1": {2: (3, 1)},
    }


async def test_samples_reach_the_timeline(open_card, tmp_path):
    capture = RawCapture()
    capture.call(20000, "aclInit", 1, 2)
    for us in (0, 50):
        capture.on_device("hbm.data", 24, struct.pack("<QQII", us, 9, 0, 0))
    card = await open_card(capture.write(tmp_path / "PROF_1"))
    assert "HBM 0/Read" in (await card.table(LANES))["thread_name"].to_pylist()
