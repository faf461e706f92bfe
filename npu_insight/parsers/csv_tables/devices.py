"""Which device a row belongs to."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from npu_insight.parsers.csv_tables.header import Field

DEVICE = Field("device_id", ("Device", "Device Type", "Device_id"))

_NUMBER = re.compile(r"(?:NPU\s*:\s*)?(\d{1,9})(?:\.0*)?", re.IGNORECASE)


def number_devices(rows: pa.Table, only: int | None) -> pa.Table:
    """Turn `NPU:3` into 3, and anything that is no NPU into null. With `only`, leave out other NPUs' rows."""
    if DEVICE.name not in rows.column_names:
        return rows
    names = rows[DEVICE.name].combine_chunks()
    matches = map(_NUMBER.fullmatch, names.dictionary.to_pylist())
    ids = pa.array([int(match[1]) if match else None for match in matches], pa.int32()).take(names.indices)
    rows = rows.set_column(rows.column_names.index(DEVICE.name), DEVICE.name, ids)
    return rows if only is None else rows.filter(pc.equal(ids, only).fill_null(True))
