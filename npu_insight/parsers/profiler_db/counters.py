"""The sampled counters of the host and of a device: which tables hold them, and what their lanes are called."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from string import Formatter

import numpy as np

from npu_insight.arrays.grouping import order_by_code, run_bounds
from npu_insight.parsers.lanes import metrics_lane
from npu_insight.parsers.profiler_db.database import Database, MissingColumn
from npu_insight.parsers.profiler_db.events import split_lanes
from npu_insight.storage.timeline.drafts import NewLane, NewSamples

_RATE, _MHZ, _USAGE = "Bandwidth(Byte/s)", "Frequency(Mhz)", "Usage(%)"


@dataclass(frozen=True)
class _Source:
    """A table of samples. A lane is named by `prefix`, filled in from the row, and then by its column's title."""

    table: str
    name: str
    columns: dict[str, str]
    """The unit of each column, as `column` or `column=Title`."""
    prefix: str = ""
    """A field with the format `s` is an id of the database's strings."""


def _units(unit: str, columns: str) -> dict[str, str]:
    return dict.fromkeys(columns.split(), unit)


def _port(side: str) -> dict[str, str]:
    units = {"PacketRate": "Packet/s", "ByteRate": "Byte/s", "Packets": "Packet", "Bytes": "Byte"}
    return {side + column: unit for column, unit in (units | _units("Packet", "Errors Dropped")).items()}


def _traffic(layer: str) -> dict[str, str]:
    return {
        f"{layer}{side}{what}": unit for side in ("Tx", "Rx") for what, unit in [("Byte", "Byte"), ("Bandwidth", _RATE)]
    }


def _extremes(unit: str, kinds: str) -> dict[str, str]:
    return {kind + extreme: unit for kind in kinds.split() for extreme in ("Min", "Max", "Avg")}


_NETWORK = {"bandwidth": _RATE, **_port("rx"), **_port("tx"), "funcId": "Port number"}
_NETDEV = {
    **_units("Packet", "roceTxPkt roceRxPkt roceTxErrPkt roceRxErrPkt roceTxCnpPkt roceRxCnpPkt"),
    "roceNewPktRty": "Retry",
    **_traffic("nic"),
    **_units("Frame", "macTxPfcPkt macRxPfcPkt"),
    **_traffic("mac"),
    **_units("Byte", "macTxBadByte macRxBadByte"),
}
_PCIE = _extremes(_RATE, "txPost rxPost txNonpost rxNonpost txCpl rxCpl") | _extremes("Time(ns)", "txNonpostLatency")
_CORES = {"freq=Freq": _MHZ, "usage=Usage": _USAGE, "totalCycle=Total Cycle": "Cycle"}
_LLC = {"hitRate=Hit Rate": "Hit Rate(%)", "throughput=Throughput": "Throughput(Byte/s)"}
_ACCELERATORS = _units("Level", "readBwLevel writeBwLevel readOstLevel writeOstLevel")
_SOC = dict.fromkeys(["l2BufferBwLevel=L2 Buffer Bw Level", "mataBwLevel=Mata Bw Level"], "Level")

_HOST = (
    _Source("CPU_USAGE", "CPU Usage", {"usage=": _USAGE}, "CPU {cpuId}"),
    _Source("HOST_DISK_USAGE", "Disk Usage", {"usage=Disk Usage": _USAGE}),
    _Source("HOST_MEM_USAGE", "Memory Usage", {"usage=Memory Usage": _USAGE}),
    _Source("HOST_NETWORK_USAGE", "Network Usage", {"usage=Network Usage": _USAGE}),
)
_DEVICE = (
    _Source("HBM", "HBM", {"bandwidth=Bandwidth": _RATE}, "HBM {hbmId} {type:s}/"),
    _Source("LLC", "LLC", _LLC, "LLC {llcId} {mode:s}/"),
    _Source("SAMPLE_PMU_TIMELINE", "SAMPLE PMU TIMELINE", _CORES, "{coreType:s} Core {coreId}/"),
    _Source("QOS", "QOS", {"bandwidth=Bandwidth": _RATE}, "{eventName:s}/"),
    _Source("NIC", "NIC", _NETWORK),
    _Source("ROCE", "RoCE", _NETWORK),
    _Source("NETDEV_STATS", "NetDev Stats", _NETDEV),
    _Source("PCIE", "PCIE", _PCIE, "PCIE/"),
    _Source("HCCS", "HCCS", _units(_RATE, "txThroughput rxThroughput"), "HCCS/"),
    _Source("AICORE_FREQ", "AI Core Freq", {"freq=AI Core Freq": _MHZ}),
    _Source("ACC_PMU", "ACC PMU", _ACCELERATORS, "Accelerator {accId}/"),
    _Source("DDR", "DDR", _units(_RATE, "read=Read write=Write")),
    _Source("SOC_BANDWIDTH_LEVEL", "Stars Soc", _SOC),
    _Source("NPU_MEM", "NPU MEM", _units("Byte", "ddr=DDR hbm=HBM"), "{type:s}/"),
)


def counter_lanes(database: Database) -> list[NewLane]:
    trees = []
    for side, sources in (("CPU", _HOST), ("NPU", _DEVICE)):
        if groups := [group for source in sources if (group := _group(database, source)).children]:
            trees.append(replace(metrics_lane(side), children=groups))
    return trees


def _group(database: Database, source: _Source) -> NewLane:
    group = NewLane("label", process_id=source.name, process_name=source.name, meta_type=source.table)
    group.device = None if source in _HOST else database.device
    try:
        for name, unit, samples in _series(database, source):
            lane = NewLane("counter", process_id=source.name, thread_id=name, thread_name=name, meta_type=source.table)
            lane.process_name = source.name if source in _HOST else ""
            lane.device, lane.series, lane.samples = group.device, [unit], samples
            group.children.append(lane)
    except MissingColumn as error:
        database.count_unread(error)
    return group


def _series(database: Database, source: _Source) -> Iterator[tuple[str, str, NewSamples]]:
    fields = {name: spec for _, name, spec, _ in Formatter().parse(source.prefix) if name}
    columns = " ".join(entry.partition("=")[0] for entry in source.columns)
    rows = database.read_device(source.table, " ".join(["timestampNs", *fields]), columns, reals=columns)
    keys, unit_of_row = split_lanes(np.zeros(len(rows["timestampNs"]), np.uint8), *(rows[name] for name in fields))
    order = order_by_code(unit_of_row)
    parts = np.split(order, run_bounds(unit_of_row[order])[1:-1]) if keys else []
    units = []
    for (_, *key), part in sorted(zip(keys, parts, strict=True), key=lambda pair: pair[1][0]):
        values = {name: database.strings.text(n) if fields[name] else n for name, n in zip(fields, key, strict=True)}
        units.append((source.prefix.format(**values), part))
    for entry, unit in source.columns.items():
        column, title = entry.split("=") if "=" in entry else (entry, entry)
        for prefix, part in units:
            sampled = part[np.isfinite(rows[column][part])]
            if len(sampled):
                series = rows[column][sampled]
                decimals = -(series != np.floor(series)).astype(np.int8)
                yield prefix + title, unit, NewSamples(rows["timestampNs"][sampled], series, decimals)
