"""Writes CSV in which no cell becomes a spreadsheet formula."""

from collections.abc import Iterable
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = r"^([\t\r]|\s*[=+\-@])"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*$"
_BATCH_ROWS = 1 << 15


def write_csv(file: IO[bytes], rows: pa.Table, *, header: bool = True, line_end: str = "\r\n") -> None:
    """Write UTF-8, with quotes only where they are needed. Null is an empty cell.

    Text that a spreadsheet would run gets an apostrophe in front. Signed numbers stay as they are.
    """
    if header:
        _write_lines(file, [pa.array([name]) for name in rows.column_names], line_end)
    for batch in rows.to_batches(_BATCH_ROWS):
        _write_lines(file, batch.columns, line_end)


def _write_lines(file: IO[bytes], columns: Iterable[pa.Array], line_end: str) -> None:
    lines = pc.binary_join_element_wise(*map(cells, columns), ",").to_pylist()
    file.write(line_end.join([*lines, ""]).encode())


def cells(column: pa.Array) -> pa.Array:
    """A column as the text of its cells, guarded and quoted."""
    if pa.types.is_dictionary(column.type) and len(column.dictionary) < len(column):
        return cells(column.dictionary).take(column.indices).fill_null("")
    if pa.types.is_nested(column.type):
        column = pa.array([None if value is None else str(value) for value in column.to_pylist()], pa.string())
    text = column.cast(pa.string()).fill_null("")
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return text
    if pc.any(risky := pc.match_substring_regex(text, _FORMULA)).as_py():
        formula = pc.and_not(risky, pc.match_substring_regex(text, _NUMBER))
        text = pc.if_else(formula, pc.binary_join_element_wise("'", text, ""), text)
    if pc.any(special := pc.match_substring_regex(text, r'[",\r\n]')).as_py():
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
        text = pc.if_else(special, quoted, text)
    return text
