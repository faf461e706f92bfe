"""`operator_memory`, `memory_record`, `npu_module_mem` and `static_op_mem`, as any of the exporters spells them."""

import pyarrow as pa
import pyarrow.compute as pc

from npu_insight.errors import InputError
from npu_insight.parsers.base import Context, Job
from npu_insight.parsers.csv_tables.cells import relabel
from npu_insight.parsers.csv_tables.devices import DEVICE, number_devices
from npu_insight.parsers.csv_tables.header import CellKind, Field, Need
from npu_insight.parsers.csv_tables.reader import read_table
from npu_insight.storage.table import Table
from npu_insight.storage.tables.memory import ALLOCATIONS, MEMORY_RECORDS, MODULE_MEMORY, STATIC_MEMORY
from npu_insight.storage.writer import StoreWriter

_WHOLE = r"^(\d+)\.0$", r"\1"
_STREAM = Field("stream", ("Stream Ptr",))
_SAMPLE = (
    Field("component", ("Component",), need=Need.COLUMN),
    Field("time", ("Timestamp",), CellKind.INSTANT, Need.VALUE),
    Field("reserved", ("Total Reserved",), CellKind.SIZE, Need.VALUE),
    DEVICE,
)
_RECORD = (
    *_SAMPLE,
    Field("allocated", ("Total Allocated",), CellKind.SIZE, Need.COLUMN),
    Field("active", ("Total Active",), CellKind.SIZE),
    _STREAM,
)
_ALLOCATION = (
    Field("name", ("Name",), need=Need.COLUMN),
    Field("size", ("Size",), CellKind.SIZE, Need.VALUE),
    Field("allocated_at", ("Allocation Time",), CellKind.INSTANT, Need.COLUMN),
    Field("released_at", ("Release Time",), CellKind.INSTANT),
    Field("active_released_at", ("Active Release Time",), CellKind.INSTANT),
    Field("duration", ("Duration",), CellKind.DURATION, Need.COLUMN),
    Field("active_duration", ("Active Duration",), CellKind.DURATION),
    *(
        Field(f"{moment}_{total}", (f"{moment} total {total}",), CellKind.SIZE)
        for moment in ("allocation", "release")
        for total in ("allocated", "reserved", "active")
    ),
    _STREAM,
    DEVICE,
)
_STATIC = (
    Field("name", ("Op Name",), need=Need.COLUMN),
    Field("graph_id", ("Graph ID",), need=Need.COLUMN),
    Field("first_node", ("Node Index Start",), CellKind.INTEGER, Need.VALUE),
    Field("last_node", ("Node Index End",), CellKind.INTEGER, Need.VALUE),
    Field("size", ("Size",), CellKind.SIZE, Need.VALUE),
    Field("device", DEVICE.titles),
    Field("model", ("Model Name",)),
)

FILES: dict[str, tuple[Table, tuple[Field, ...]]] = {
    "operator_memory": (ALLOCATIONS, _ALLOCATION),
    "memory_record": (MEMORY_RECORDS, _RECORD),
    "npu_module_mem": (MODULE_MEMORY, _SAMPLE),
    "static_op_mem": (STATIC_MEMORY, _STATIC),
}
"""By how the file's name begins."""


def parse_memory(job: Job, out: StoreWriter, context: Context) -> None:
    """Fill the memory tables. A file that cannot be read costs only its own table."""
    for done, (stem, (table, fields)) in enumerate(FILES.items()):
        context.progress(done / len(FILES))
        if not (paths := [path for path in job.files if path.name.lower().startswith(stem)]):
            continue
        try:
            rows = number_devices(read_table(paths, fields, out.health), job.options.get("device"))
        except InputError as error:
            out.fail(table, str(error))
            continue
        rows = _with_whole_ids(rows)
        out.append(table, _with_release_times(rows) if table is ALLOCATIONS else rows)
        _cover(out, rows)


def _with_whole_ids(rows: pa.Table) -> pa.Table:
    """pandas saves a column of whole numbers that has gaps as `12.0`."""
    for index, name in enumerate(rows.column_names):
        if name in ("stream", "graph_id", "model"):
            ids = relabel(rows[name].combine_chunks(), lambda texts: pc.replace_substring_regex(texts, *_WHOLE))
            rows = rows.set_column(index, name, ids)
    return rows


def _with_release_times(rows: pa.Table) -> pa.Table:
    """msprof gives only how long each block was held."""
    if "released_at" in rows.column_names:
        return rows
    return rows.append_column("released_at", pc.add(rows["allocated_at"], rows["duration"]))


def _cover(out: StoreWriter, rows: pa.Table) -> None:
    for name in {"time", "allocated_at"}.intersection(rows.column_names):
        times = rows[name].drop_null().to_numpy()
        if len(times := times[times > 0]):
            out.cover(times.min(), times.max())
