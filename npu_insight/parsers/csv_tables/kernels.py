"""`kernel_details.csv` and `op_summary_*.csv`."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from npu_insight.parsers.base import Context, Job
from npu_insight.parsers.csv_tables.cells import parse_numbers, relabel
from npu_insight.parsers.csv_tables.devices import DEVICE, number_devices
from npu_insight.parsers.csv_tables.header import CellKind, Field, Need, split_title
from npu_insight.parsers.csv_tables.reader import read_table
from npu_insight.storage.health import Health
from npu_insight.storage.tables.kernels import COMMUNICATION_CORES, KERNELS, METRIC_TEXTS
from npu_insight.storage.writer import StoreWriter

FIELDS = (
    Field("name", ("Name", "Op Name"), need=Need.COLUMN),
    Field("type", ("Type", "OP Type"), need=Need.COLUMN),
    Field("core", ("Accelerator Core", "Task Type"), need=Need.COLUMN),
    Field("start", ("Start Time", "Task Start Time"), CellKind.INSTANT, Need.VALUE),
    Field("duration", ("Duration", "Task Duration"), CellKind.DURATION, Need.VALUE),
    Field("wait", ("Wait Time", "Task Wait Time"), CellKind.DURATION),
    DEVICE,
    Field("step_id", ("Step Id",), CellKind.INTEGER),
    Field("model_id", ("Model ID",), CellKind.INTEGER),
    Field("stream_id", ("Stream ID",), CellKind.INTEGER),
    Field("task_id", ("Task ID",), CellKind.INTEGER),
    Field("context_id", ("Context ID",), CellKind.INTEGER),
    Field("state", ("OP State",)),
    Field("block_dim", ("Block Num", "Block Dim"), CellKind.INTEGER),
    Field("mix_block_dim", ("Mix Block Num", "Mix Block Dim"), CellKind.INTEGER),
    Field("hf32", ("HF32 Eligible",)),
    Field("input_shapes", ("Input Shapes",)),
    Field("input_types", ("Input Data Types",)),
    Field("input_formats", ("Input Formats",)),
    Field("output_shapes", ("Output Shapes",)),
    Field("output_types", ("Output Data Types",)),
    Field("output_formats", ("Output Formats",)),
)

_METRIC = re.compile(r"[A-Za-z0-9]+(_[A-Za-z0-9]+)+")
_METRIC_UNITS = {unit.casefold(): unit for unit in ("us", "KB", "GB/s")}


def parse_kernels(job: Job, out: StoreWriter, context: Context) -> None:
    """Fill the kernel table from the job's files, which are slices of one table."""
    rows = number_devices(read_table(job.files, FIELDS, out.health, _metric_name), job.options.get("device"))
    columns = {name: rows[name].combine_chunks() for name in rows.column_names}
    texts = {name: column for name, column in columns.items() if name not in KERNELS.schema.names}
    columns |= {name: _metric_values(name, column, out.health) for name, column in texts.items()}
    columns |= {name: relabel(columns[name], _quoted) for name in ("input_shapes", "output_shapes") if name in columns}
    columns["core"] = core = relabel(columns["core"], pc.utf8_upper)
    columns["communication"] = pc.is_in(core.dictionary, pa.array(COMMUNICATION_CORES)).take(core.indices)
    out.append(KERNELS, pa.table(columns))
    if texts:
        out.append(METRIC_TEXTS, pa.table(texts))


def _metric_name(title: str) -> str | None:
    """PMU metrics differ from run to run. Unlike the other columns, they have titles like `aic_mac_time(us)`."""
    name, unit = split_title(title)
    if name.isupper() or name.istitle():
        name = name.lower()
    if not _METRIC.fullmatch(name) or name in KERNELS.schema.names:
        return None
    return f"{name}({_METRIC_UNITS.get(unit.casefold(), unit)})" if unit else name


def _metric_values(name: str, texts: pa.DictionaryArray, health: Health) -> pa.Array:
    values = parse_numbers(texts.dictionary, pa.float64())
    bad = pc.invert(pc.is_finite(values))
    if pc.any(bad).as_py():
        cause = f"{texts.dictionary.filter(bad)[0].as_py()[:40]!r} under {name!r}"
        health.count("PMU values that are no plain numbers", bad.take(texts.indices).true_count, cause)
    return pc.if_else(bad, None, values).take(texts.indices)


def _quoted(shapes: pa.Array) -> pa.Array:
    """Most exporters put a shape in quotes of its own, inside those of the CSV format."""
    return pc.replace_substring_regex(shapes, r'^([^"]*,[^"]*)$', r'"\1"')
