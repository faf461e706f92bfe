"""Memory: of the device, of each CANN module, of operators, and as planned for static graphs. Sizes are bytes."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from npu_insight.arrays.grouping import groups
from npu_insight.arrays.keys import ints, pick
from npu_insight.arrays.types import Ints
from npu_insight.parsers.allocations import pair_requests
from npu_insight.parsers.raw import codes
from npu_insight.parsers.raw.columns import Partial, arrow_table
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.host import Host
from npu_insight.parsers.raw.layout import Records
from npu_insight.parsers.raw.layouts.device import NPU_MEM, NPU_MODULE_MEM
from npu_insight.parsers.raw.layouts.host import STATIC_OP_MEM, TASK_MEMORY_INFO
from npu_insight.parsers.raw.slices import read, select
from npu_insight.parsers.raw.text import Text
from npu_insight.parsers.raw.tracks import MEMORY, Counter, device_process
from npu_insight.storage.table import Table
from npu_insight.storage.tables.memory import ALLOCATIONS, MEMORY_RECORDS, MODULE_MEMORY

KB = 1024
_LATEST_NS = 1 << 62
OWNERS = {0: "APP", 1: "Device"}
UNKNOWN_SIZE = -KB
"""What a module's size is taken to be when the driver could not tell it; exports show -1 KB."""


def memory_tables(host: Host, device: Folder) -> dict[Table, pa.Table]:
    """Rows of the memory tables, for one device."""
    requests = host.read(TASK_MEMORY_INFO)
    requests = select(requests, requests["device"] == device.device)
    requests = requests[np.argsort(requests["tick"], kind="stable")]
    return {
        ALLOCATIONS: _allocations(host, requests),
        MEMORY_RECORDS: _totals(host, requests),
        MODULE_MEMORY: _modules(device),
    }


def static_memory(host: Host) -> pa.Table:
    """Rows of `STATIC_MEMORY`."""
    records = host.read(STATIC_OP_MEM)
    last = ints(records["last_node"])
    return arrow_table(
        {
            "device": Text.repeated("host", len(records)),
            "name": host.names.names(records["name"]).replaced(records["name"] == 0, "TOTAL"),
            "model": host.names.names(records["parent_name"]),
            "graph_id": Text.named(str, records["graph"]),
            "first_node": ints(records["first_node"]),
            "last_node": np.where(last == codes.NONE - 1, codes.NONE, last),
            "size": records["bytes"].astype(np.float64),
        }
    )


def device_memory(device: Folder) -> tuple[Records, Ints]:
    """The samples of the whole device's and the program's memory, and their times."""
    samples = read(device, NPU_MEM)
    time = ints(samples["time"]) if device.is_version_2 else device.sample_clock.wall(samples["time_us"])
    possible = (time >= 0) & (time < _LATEST_NS)
    device.health.count("memory samples with impossible times skipped", int(np.count_nonzero(~possible)))
    return samples[possible], time[possible]


def memory_counters(device: Folder) -> Iterator[Counter]:
    samples, time = device_memory(device)
    process = device_process(device, "NPU MEM", MEMORY)
    for (owner,), rows in groups(samples["is_device"]):
        ddr, hbm = samples["ddr"][rows] / KB, samples["hbm"][rows] / KB
        for name, size in {"DDR": ddr, "HBM": hbm, "Memory": ddr + hbm}.items():
            yield Counter(process, f"{OWNERS.get(owner, owner)}/{name}", time[rows], {"KB": size})


def _allocations(host: Host, requests: Records) -> pa.Table:
    requests = select(requests, requests["bytes"] != 0)
    time = host.folder.host_clock.wall(requests["tick"])
    rows, release = pair_requests(requests["name"], requests["address"], time, requests["bytes"] > 0)
    freed = release >= 0
    unpaired = len(requests) - len(rows) - int(np.count_nonzero(freed))
    host.folder.health.count("memory requests without a partner left out of the allocations", unpaired, warn=False)
    allocated, reserved = (requests[total].astype(np.float64) for total in ("allocated", "reserved"))
    return arrow_table(
        {
            "device_id": requests["device"][rows].astype(np.int32),
            "name": Text.named(lambda key: host.names.hashes.get(key, ""), requests["name"][rows]),
            "size": requests["bytes"][rows].astype(np.float64),
            "allocated_at": time[rows],
            "released_at": Partial(pick(time, release), freed),
            "duration": Partial(pick(time, release) - time[rows], freed),
            "allocation_allocated": allocated[rows],
            "allocation_reserved": reserved[rows],
            "release_allocated": Partial(pick(allocated, release), freed),
            "release_reserved": Partial(pick(reserved, release), freed),
        }
    )


def _totals(host: Host, requests: Records) -> pa.Table:
    return arrow_table(
        {
            "device_id": requests["device"].astype(np.int32),
            "component": Text.repeated("GE", len(requests)),
            "time": host.folder.host_clock.wall(requests["tick"]),
            "allocated": requests["allocated"].astype(np.float64),
            "reserved": requests["reserved"].astype(np.float64),
        }
    )


def _modules(device: Folder) -> pa.Table:
    samples = read(device, NPU_MODULE_MEM)
    return arrow_table(
        {
            "device_id": np.full(len(samples), device.device or 0, np.int32),
            "component": Text.named(lambda code: codes.MEMORY_MODULES.get(code, "other"), samples["module"]),
            "time": device.host_clock.wall(samples["tick"]),
            "reserved": np.where(samples["bytes"] < 0, UNKNOWN_SIZE, samples["bytes"]).astype(np.float64),
        }
    )
