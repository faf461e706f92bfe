"""Prints the result of a query as it arrives."""

import decimal
import io
import sys
from collections.abc import Iterator
from typing import Any

import orjson
import pyarrow as pa
from rich.cells import cell_len

from npu_insight.cli.terminal import tell
from npu_insight.errors import RequestError
from npu_insight.queries.tables import USER_TABLES
from npu_insight.reports.render.json_text import inert
from npu_insight.spreadsheet import write_csv
from npu_insight.text import printable

TABLE_ROWS = 1000


def described(names: list[str]) -> pa.RecordBatchReader:
    return pa.table({"table": names, "holds": [USER_TABLES[name].doc for name in names]}).to_reader()


def print_table(batches: pa.RecordBatchReader) -> None:
    rows = [list(map(printable, batches.schema.names))]
    for batch in batches:
        rows += [list(map(_cell, row)) for row in _rows(batch.slice(0, TABLE_ROWS + 2 - len(rows)))]
        if len(rows) > TABLE_ROWS + 1:
            break
    shown = rows[: TABLE_ROWS + 1]
    widths = [max(map(cell_len, column)) for column in zip(*shown, strict=True)]
    numeric = [
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
        for kind in batches.schema.types
    ]
    shown.insert(1, ["─" * width for width in widths])
    print("\n".join("  ".join(map(_padded, row, widths, numeric)).rstrip() for row in shown))
    if len(rows) > TABLE_ROWS + 1:
        tell(f"these are the first {TABLE_ROWS:,} rows; --csv and --json give all")


def print_csv(batches: pa.RecordBatchReader) -> None:
    if odd := [
        each.name for each in batches.schema if pa.types.is_interval(each.type) or pa.types.is_binary(each.type)
    ]:
        raise RequestError(f"column {odd[0]} has no form in CSV: cast it to VARCHAR")
    _write_csv(batches.schema.empty_table(), header=True)
    for batch in batches:
        _write_csv(pa.Table.from_batches([batch]), header=False)


def print_json(batches: pa.RecordBatchReader) -> None:
    """An array with an object for each row."""
    names, before = batches.schema.names, "["
    if repeated := [name for name in names if names.count(name) > 1]:
        raise RequestError(f"the result has several columns named {repeated[0]}: rename them with AS")
    for batch in filter(len, batches):
        objects = (orjson.dumps(dict(zip(names, row, strict=True)), _plain).decode() for row in _rows(batch))
        sys.stdout.buffer.write((before + inert(",\n ".join(objects))).encode())
        before = ",\n "
    print("[]" if before == "[" else "]")


def _write_csv(rows: pa.Table, *, header: bool) -> None:
    """A file gets the text as it is, and a terminal gets its control characters spelled out."""
    write_csv(written := io.BytesIO(), rows, header=header, line_end="\n")
    data = written.getvalue()
    if sys.stdout.isatty():
        data = "\n".join(map(printable, data.decode().split("\n"))).encode()
    sys.stdout.buffer.write(data)
    sys.stdout.flush()


def _rows(batch: pa.RecordBatch) -> Iterator[tuple[Any, ...]]:
    return zip(*(column.to_pylist() for column in batch.columns), strict=True)


def _cell(value: object) -> str:
    return "NULL" if value is None else printable(f"{value:.15g}" if isinstance(value, float) else value)


def _padded(text: str, width: int, numeric: bool) -> str:
    padding = " " * (width - cell_len(text))
    return padding + text if numeric else text + padding


def _plain(value: object) -> object:
    """DuckDB sums integers as decimals, which stay numbers here, with all their digits."""
    return orjson.Fragment(f"{value:f}") if isinstance(value, decimal.Decimal) else str(value)
