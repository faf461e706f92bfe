"""The vendor's CSV files of memory."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from npu_insight.exporting.lines import Cells
from npu_insight.exporting.sheets import Sheet, cells, duration, instant, metric
from npu_insight.parsers.raw.folder import Folder
from npu_insight.parsers.raw.host import Host
from npu_insight.parsers.raw.memory import KB, OWNERS, device_memory, memory_tables, static_memory
from npu_insight.parsers.raw.text import Text
from npu_insight.storage.tables.memory import ALLOCATIONS, MEMORY_RECORDS, MODULE_MEMORY


def memory_sheets(host: Host, device: Folder) -> dict[str, Sheet]:
    """A device's sheets, by the names of their files."""
    tables = memory_tables(host, device)
    blocks, totals, modules = tables[ALLOCATIONS], tables[MEMORY_RECORDS], tables[MODULE_MEMORY]

    def on_device(rows: pa.Table, sheet: Sheet) -> Sheet:
        name = Text.repeated(f"NPU:{device.device}", len(rows))
        return {"Device_id": cells(rows["device_id"]), **sheet, "Device": cells(name)}

    return {
        "npu_mem": _npu_mem(device),
        "npu_module_mem": on_device(modules, _samples(modules, "reserved")),
        "memory_record": on_device(totals, _samples(totals, "allocated", "reserved")),
        "operator_memory": on_device(blocks, _operator_memory(blocks)),
    }


def static_op_mem(host: Host) -> Sheet:
    rows = static_memory(host)
    return {
        "Device_id": cells(rows["device"]),
        "Op Name": cells(rows["name"]),
        "Model Name": cells(rows["model"]),
        "Graph ID": cells(rows["graph_id"]),
        "Node Index Start": cells(rows["first_node"]),
        "Node Index End": cells(rows["last_node"]),
        "Size(KB)": cells(pc.divide(rows["size"], KB)),
    }


def _npu_mem(device: Folder) -> Sheet:
    samples, time = device_memory(device)
    ddr, hbm = samples["ddr"] / KB, samples["hbm"] / KB
    return {
        "Device_id": cells(np.full(len(time), device.device)),
        "event": cells(Text.coded(OWNERS, samples["is_device"])),
        "ddr(KB)": metric(ddr),
        "hbm(KB)": metric(hbm),
        "memory(KB)": metric(ddr + hbm),
        "timestamp(us)": instant(time),
    }


def _samples(rows: pa.Table, *totals: str) -> Sheet:
    sizes = {f"Total {total.title()}(KB)": _kb(rows[total]) for total in totals}
    return {"Component": cells(rows["component"]), "Timestamp(us)": instant(rows["time"]), **sizes}


def _operator_memory(rows: pa.Table) -> Sheet:
    """A block that was never released has a duration and release totals of 0."""
    return {
        "Name": cells(rows["name"]),
        "Size(KB)": _kb(rows["size"]),
        "Allocation Time(us)": instant(rows["allocated_at"]),
        "Duration(us)": duration(rows["duration"].fill_null(0)),
        **{
            f"{moment.title()} Total {total.title()}(KB)": _kb(rows[f"{moment}_{total}"].fill_null(0))
            for moment in ("allocation", "release")
            for total in ("allocated", "reserved")
        },
    }


def _kb(size: pa.ChunkedArray) -> Cells:
    return metric(pc.divide(size, KB))
