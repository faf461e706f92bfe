"""Fills the documented tables of lines and instructions."""

from typing import Literal

import msgspec
import numpy as np
import pyarrow as pa

from npu_insight.arrays.types import Array, Mask
from npu_insight.parsers.operator_bin.code import Code, parse_address
from npu_insight.storage.table import Table
from npu_insight.storage.tables import operator as tables
from npu_insight.storage.writer import StoreWriter

Fold = Literal["sum", "max", "mean"]

_ALL_SAMPLES = "Stall Sampling(All Samples)"
_STALLED_SAMPLES = "Stall Sampling(Not Issue)"
_FOLDS: dict[str, tuple[str, Fold]] = {
    "cycles": ("Cycles", "sum"),
    "executed": ("Instructions Executed", "sum"),
    "bytes": ("Process Bytes", "sum"),
    "registers": ("GPR Count", "max"),
    "l2_hit_rate": ("L2Cache Hit Rate", "mean"),
    "stall_cycles": ("RealStallCycles", "sum"),
    "ub_read_conflicts": ("UB Read Conflict", "max"),
    "ub_write_conflicts": ("UB Write Conflict", "max"),
    "vector_utilization": ("Vector Utilization Percentage", "mean"),
}


def write_lines(out: StoreWriter, code: Code) -> None:
    files = code.sheet.files
    codes = np.repeat(np.arange(len(files), dtype=np.int32), [count for _, count in files.values()])
    place = {"file": pa.DictionaryArray.from_arrays(codes, pa.array(list(files), pa.string()))}
    line = _fold(code, "Line", "max")
    place["line"] = pa.nulls(len(codes), pa.int64()) if line is None else line.cast(pa.int64(), safe=False)
    keys = pa.table(place)
    out.append(tables.LINES, pa.table(place | _totals(code, tables.LINES)))
    out.append(tables.LINE_CORES, _by_core(code, keys))
    out.append(tables.LINE_STALLS, _stalls(code, keys))


def write_instructions(out: StoreWriter, code: Code) -> None:
    addresses = pa.array([parse_address(text) for text in _strings(code, "Address")], pa.uint64())
    places = [text.rpartition(":") for text in _strings(code, "AscendC Inner Code")]
    known = [bool(file) and line.isdecimal() and len(line) < 10 for file, _, line in places]
    columns = {
        "address": addresses,
        "pipe": pa.array(_strings(code, "Pipe"), pa.string()),
        "text": pa.array(_strings(code, "Source"), pa.string()),
        "file": pa.array([place[0] if ok else None for place, ok in zip(places, known, strict=True)], pa.string()),
        "line": pa.array([int(place[2]) if ok else None for place, ok in zip(places, known, strict=True)], pa.int64()),
    }
    keys = pa.table({"address": addresses})
    out.append(tables.INSTRUCTIONS, pa.table(columns | _totals(code, tables.INSTRUCTIONS)))
    out.append(tables.INSTRUCTION_CORES, _by_core(code, keys))
    out.append(tables.INSTRUCTION_STALLS, _stalls(code, keys))


def _strings(code: Code, title: str) -> list[str]:
    grid = code.grids.get(title)
    if grid is None or grid.values.dtype != object:
        return [""] * code.sheet.rows
    values = msgspec.json.decode(b"[" + b",".join(cell or b'""' for cell in grid.values[0]) + b"]")
    return [value if isinstance(value, str) else "" for value in values]


def _numbers(code: Code, title: str) -> tuple[Array, Mask] | None:
    """A column's values by core and row, and which of them count: -1 says that a column does not apply."""
    grid = code.grids.get(title)
    if grid is None or grid.values.dtype == object:
        return None
    valid = (grid.values >= 0) & (grid.values < float(1 << 63))
    return grid.values, valid if grid.absent is None else valid & ~grid.absent


def _fold(code: Code, title: str, fold: Fold) -> pa.Array | None:
    if (found := _numbers(code, title)) is None:
        return None
    values, valid = found
    values, counts = values * valid, valid.sum(axis=0)
    folded = values.max(axis=0) if fold == "max" else values.sum(axis=0)
    return pa.array(folded / np.maximum(counts, 1) if fold == "mean" else folded, mask=counts == 0)


def _totals(code: Code, table: Table) -> dict[str, pa.Array]:
    totals = {}
    for column in table.columns:
        if column.name in _FOLDS and (folded := _fold(code, *_FOLDS[column.name])) is not None:
            totals[column.name] = folded.cast(column.type, safe=False)
    for name, title in (("samples", _ALL_SAMPLES), ("stalled_samples", _STALLED_SAMPLES)):
        if title in code.samples:
            counts = [cell and sum((cell.details or {}).values()) for cell in code.samples[title]]
            totals[name] = pa.array(counts, pa.int64())
    return totals


def _by_core(code: Code, keys: pa.Table) -> pa.Table:
    """A row for each core on which a line or an instruction ran."""
    found = {name: column for name in ("cycles", "executed") if (column := _numbers(code, _FOLDS[name][0]))}
    layers = min(len(code.sheet.cores), *(len(values) for values, _ in found.values())) if found else 0
    ran = np.zeros((layers, len(keys)), bool)
    for values, valid in found.values():
        ran |= valid[:layers] & (values[:layers] > 0)
    cells = np.flatnonzero(ran)
    counts = ran.sum(axis=1)
    cores = np.repeat(np.arange(layers, dtype=np.int32), counts)
    rows = keys.take(cells - np.repeat(np.arange(layers) * len(keys), counts))
    rows = rows.append_column("core", pa.DictionaryArray.from_arrays(cores, pa.array(code.sheet.cores, pa.string())))
    for name, (values, valid) in found.items():
        rows = rows.append_column(name, pa.array((values * valid).ravel()[cells].astype(np.int64)))
    return rows


def _stalls(code: Code, keys: pa.Table) -> pa.Table:
    cells = enumerate(code.samples.get(_STALLED_SAMPLES, ()))
    found = [(row, reason, n) for row, cell in cells if cell for reason, n in (cell.details or {}).items() if n]
    rows, reasons, counts = zip(*found, strict=True) if found else ((), (), ())
    stalls = keys.take(pa.array(rows, pa.int64())).append_column("reason", pa.array(reasons, pa.string()))
    return stalls.append_column("samples", pa.array(counts, pa.int64()))
