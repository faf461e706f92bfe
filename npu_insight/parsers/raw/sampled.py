"""Hardware counters that a device samples over time, as counter lanes. A megabyte is 2**20 bytes."""

from collections.abc import Callable, Iterator

import numpy as np

from npu_insight.arrays.grouping import groups
from npu_insight.arrays.keys import ints
from npu_insight.arrays.types import Array, Ints, Mask
from npu_insight.parsers.raw import chips, network
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.layout import Records
from npu_insight.parsers.raw.layouts import sampled as layouts
from npu_insight.parsers.raw.series import MEGABYTE, Series, per_second
from npu_insight.parsers.raw.slices import read, read_kinds, select
from npu_insight.parsers.raw.tracks import FREQUENCY, Counter, device_process

_HBM_BYTES_PER_COUNT = 32
_LLC_BYTES_PER_COUNT = 64 * 64
_ANY_MASTER = 2**32 - 1
_LLC_TRAFFIC = (0x00, 0x01)
_LLC_EVENTS = {"Read": ((0x02, 0x13, 0x22, 0x36), (0x20, 0x34)), "Write": ((0x03, 0x14, 0x23, 0x37), (0x21, 0x35))}
"""The events that count hits, and those that count requests."""
_PCIE_LANES = {"PCIe_post": "posted", "PCIe_nonpost": "non_posted", "PCIe_cpl": "completion"}
_SIO_CHANNELS = ("req", "rsp", "snp", "dat")
_SIO_DIES_950 = {0: "D-DIE0", 2: "U-DIE0", 3: "U-DIE1"}
_LINKS = {63: ("PA Link", "Rx", "Tx"), 34: ("PCIE", "Write Bandwidth", "Read Bandwidth")}
_COMPUTE_DIES, _FREQUENCY_READING = (0, 1), 11


def sampled_counters(device: Folder) -> list[Counter]:
    """Every counter that the device sampled, apart from memory and the frequency of chips before the 950."""
    return [
        Counter(device_process(device, process, index), *series)
        for process, (index, source) in _SOURCES.items()
        for series in source(device)
        if len(series.time)
    ]


def _stamped(device: Folder, records: Records) -> Ints:
    """The wall time of each sample, by whichever stamp its layout has."""
    names = records.dtype.names or ()
    if not len(records):
        return np.empty(0, np.int64)
    if "tick" in names:
        return device.device_clock.wall(records["tick"])
    return device.sample_clock.wall(records["time_us"]) if "time_us" in names else ints(records["time"])


def _units(device: Folder, records: Records, *keys: Array) -> Iterator[tuple[tuple[int, ...], Ints, Records]]:
    """The samples of each unit, in order of time."""
    time = _stamped(device, records)
    for key, rows in groups(*keys):
        rows = rows[np.argsort(time[rows], kind="stable")]
        yield key, time[rows], records[rows]


def _totals(time: Ints, counts: Array, *masks: Mask) -> tuple[Ints, list[Array]]:
    """Each moment, and for each mask the sum of its counts at that moment."""
    moments, moment = np.unique(time, return_inverse=True)
    return moments, [np.bincount(moment, counts.astype(np.float64) * mask) for mask in masks]


def _die(records: Records) -> Array:
    return ints(records["word"] >> 10)


def _hbm(device: Folder) -> Iterator[Series]:
    for records in read_kinds(device, [layouts.HBM, layouts.HBM_V2]):
        for (unit, is_write), time, own in _units(device, records, records["unit"], records["is_write"].clip(max=1)):
            side, megabytes = ("Read", "Write")[is_write], own["count"] * (_HBM_BYTES_PER_COUNT / MEGABYTE)
            yield per_second(f"HBM {unit}/{side}", time, {f"{side}(MB/s)": megabytes})


def _ddr(device: Folder) -> Iterator[Series]:
    records = read(device, layouts.DDR)
    megabytes = records["count"] * ((32 if device.chip in chips.HWTS else 16) / MEGABYTE)
    whole, is_write = records["master"] == _ANY_MASTER, records["is_write"] != 0
    time, totals = _totals(_stamped(device, records), megabytes, whole & ~is_write, whole & is_write)
    for side, total in zip(("Read", "Write"), totals, strict=True):
        yield per_second(f"DDR/{side}", time, {f"{side}(MB/s)": total})


def _llc(device: Folder) -> Iterator[Series]:
    side = "Write" if device.sample.get("llc_profiling") == "write" else "Read"
    for records in read_kinds(device, [layouts.LLC, layouts.LLC_V2]):
        for (unit,), stamps, own in _units(device, records, records["unit"]):
            masks = (np.isin(own["event"], events) for events in (*_LLC_EVENTS[side], _LLC_TRAFFIC))
            time, (hits, requests, traffic) = _totals(stamps, own["count"], *masks)
            hit_rate = np.divide(100 * hits, requests, out=np.zeros(len(time)), where=requests > 0)
            yield Series(f"LLC {unit} {side}/Hit Rate", time, {"Hit Rate(%)": hit_rate})
            megabytes = traffic * (_LLC_BYTES_PER_COUNT / MEGABYTE)
            yield per_second(f"LLC {unit} {side}/Throughput", time, {"Throughput(MB/s)": megabytes})


def _pcie(device: Folder) -> Iterator[Series]:
    """The mean of each triple. Bandwidths are recorded in bytes per µs, and latency in ns."""
    if len(records := read(device, layouts.PCIE)):
        time, scale = device.monotonic_clock.wall(records["time"]), 1e6 / MEGABYTE
        for name, kind in _PCIE_LANES.items():
            sides = {f"{side}(MB/s)": records[f"{side.lower()}_{kind}"][:, 2] * scale for side in ("Tx", "Rx")}
            yield Series(name, time, sides)
        yield Series("PCIe_nonpost_latency", time, {"Tx(us)": records["tx_latency"][:, 2] / 1000})


def _qos(device: Folder) -> Iterator[Series]:
    events = [event for event in str(device.sample.get("qosEvents", "")).split(",") if event]
    plain, by_die = read_kinds(device, [layouts.QOS, layouts.SOC_QOS])
    parts = [("", _stamped(device, plain), plain["bandwidths"])]
    parts += [(f" Die {n}", time, own["bandwidths"][:, 2:]) for (n,), time, own in _units(device, by_die, _die(by_die))]
    for suffix, time, bandwidths in parts:
        for event, values in zip(events or range(10), bandwidths.T, strict=False):
            yield Series(f"QoS {event}{suffix}", time, {"Bandwidth(MB/s)": values})


def _unified_bus(device: Folder) -> Iterator[Series]:
    records = read(device, layouts.UB)
    for (port,), time, own in _units(device, records, records["port"]):
        yield Series(f"UB Port{port:03d}", time, {f"bandwidth_{s}(MB/s)": own[f"udma_{s}"] for s in ("rx", "tx")})


def _accelerators(device: Folder) -> Iterator[Series]:
    records = read(device, layouts.ACC_PMU)
    for (unit,), time, own in _units(device, records, records["unit"]):
        for level in ("read_bandwidth", "write_bandwidth", "read_outstanding", "write_outstanding"):
            yield Series(f"Accelerator {unit}/{level}", time, {"Level": own[level]})


def _soc(device: Folder) -> Iterator[Series]:
    records = read(device, layouts.SOC_LEVELS)
    time, levels = _stamped(device, records), records["levels"]
    for name, values in (("L2 Buffer Bw Level", levels >> 3 & 0xFF), ("Mata Bw Level", levels & 7)):
        yield Series(name, time, {name: values})


def _sio(device: Folder) -> Iterator[Series]:
    older, newer = read_kinds(device, [layouts.SIO, layouts.SIO_950])
    for records, dies, names in ((older, older["unit"], {}), (newer, _die(newer), _SIO_DIES_950)):
        for (die,), time, own in _units(device, records, dies):
            for place, channel in enumerate(_SIO_CHANNELS):
                sides = {"rx(MB/s)": own["received"][:, place] / MEGABYTE, "tx(MB/s)": own["sent"][:, place] / MEGABYTE}
                yield per_second(f"{names.get(die, f'die {die}')}/{channel}", time, sides)


def _chip_transfer(device: Folder) -> Iterator[Series]:
    older, newer = read_kinds(device, [layouts.CHIP_TRANSFER, layouts.CHIP_TRANSFER_950])
    known = select(older, np.isin(_die(older), list(_LINKS)))
    device.count_once("samples of an unknown kind of link skipped", len(older) - len(known), "stars_soc_profile")
    for (kind, unit), time, own in _units(device, known, _die(known), known["unit"]):
        link, *sides = _LINKS[kind]
        yield Series(f"{link} {unit}", time, dict(zip(sides, own["values"].T, strict=True)))
    for (die,), time, own in _units(device, newer, _die(newer)):
        sides_950 = {"Write Bandwidth": own["write_bandwidth"], "Read Bandwidth": own["read_bandwidth"]}
        yield Series(f"PCIE U-Die{die}", time, sides_950)


def _die_frequency(device: Folder) -> Iterator[Series]:
    records = read(device, layouts.LOW_POWER)
    for (die,), time, own in _units(device, records, _die(records)):
        if die in _COMPUTE_DIES:
            yield Series(f"AI Core Freq Die {die}", time, {"MHz": own["readings"][:, _FREQUENCY_READING]})


def _core_use(device: Folder) -> Iterator[Series]:
    """The share of each interval in which a core ran tasks, at its nominal frequency."""
    for layout in (layouts.CORE_SAMPLE, layouts.CORE_SAMPLE_950):
        for stream in layout.streams(device) if device.hardware("aic_frequency") > 0 else ():
            records, kind = read(device, layout, stream), "Vector Core" if stream.startswith("aiVector") else "Core"
            for (core,), time, own in _units(device, records, records["core"]):
                busy = own["cycles"] * (100 / (device.hardware("aic_frequency") * 1e6))
                yield per_second(f"{kind} {core}", time, {"utilization(%)": busy})


_SOURCES: dict[str, tuple[int, Callable[[Folder], Iterator[Series]]]] = {
    "AI Core Freq": (FREQUENCY, _die_frequency),
    "AI Core Utilization": (16, _core_use),
    "Stars Soc Info": (18, _soc),
    "Acc PMU": (19, _accelerators),
    "HBM": (21, _hbm),
    "DDR": (22, _ddr),
    "LLC": (23, _llc),
    "QoS": (24, _qos),
    "PCIe": (25, _pcie),
    "UB": (26, _unified_bus),
    "SIO": (27, _sio),
    "Stars Chip Trans": (28, _chip_transfer),
    "Network": (29, network.traffic),
}
"""Each process's sort index, and what gives its counters."""
