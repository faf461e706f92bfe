"""Turns columns of cells into text and numbers."""

import decimal
import math
import re
import unicodedata
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from npu_insight.arrays.types import Mask
from npu_insight.parsers.csv_tables.header import CellKind, Place
from npu_insight.storage.tables.kernels import LABEL

MISSING = ["", "N/A", "n/a", "NA", "NaN", "nan", "NULL", "null", "None"]

_LARGEST = 1 << 62
_GROUPED = re.compile(r"(?!-?\d+,\d+$)-?\d{1,3}([, ]\d{3})+(\.\d*)?")
"""Thousands with separators, unless a lone comma could be a decimal one."""
_EXACT = decimal.Context(prec=40)


def cell_type(place: Place) -> pa.DataType:
    """The type that a column's cells are parsed as. Epoch times need more digits than a float has."""
    if place.field.kind is CellKind.INSTANT:
        return pa.decimal128(38, round(math.log10(place.scale)))
    return LABEL if place.field.kind is CellKind.TEXT else pa.float64()


def labels(column: pa.ChunkedArray) -> pa.DictionaryArray:
    """Text without the white space round it."""
    joined = column.combine_chunks()
    return relabel(joined, pc.utf8_trim_whitespace)


def relabel(column: pa.DictionaryArray, change: Callable[[pa.Array], pa.Array]) -> pa.DictionaryArray:
    """Apply `change` to each distinct text."""
    changed = change(column.dictionary)
    if changed.equals(column.dictionary):
        return column
    distinct = changed.dictionary_encode()
    return pa.DictionaryArray.from_arrays(distinct.indices.take(column.indices), distinct.dictionary)


def with_decimal_points(cells: pa.Array) -> pa.Array:
    """Numbers from a file with semicolons. Beside decimal commas, a point can only separate thousands."""
    if not pc.any(pc.match_substring(cells, ",")).as_py():
        return cells
    grouped = pc.match_substring_regex(cells, r"^\s*-?[1-9]\d{0,2}(\.\d{3})+(,\d*)?\s*$")
    return pc.replace_substring(pc.if_else(grouped, pc.replace_substring(cells, ".", ""), cells), ",", ".")


def parse_numbers(cells: pa.Array, kind: pa.DataType) -> pa.Array:
    """Text as floats or decimals. A missing value is null, and one that is no number is out of range."""
    cells = pc.utf8_trim_whitespace(cells)
    cells = pc.if_else(pc.is_in(cells, pa.array(MISSING)), None, cells)
    try:
        return cells.cast(kind)
    except pa.ArrowInvalid:
        return pa.array([None if cell is None else _parse_one(cell, kind) for cell in cells.to_pylist()], kind)


def _parse_one(cell: str, kind: pa.DataType) -> float | decimal.Decimal:
    cell = unicodedata.normalize("NFKC", cell)
    if _GROUPED.fullmatch(cell):
        cell = cell.replace(",", "").replace(" ", "")
    try:
        if pa.types.is_floating(kind):
            return float(cell)
        value = decimal.Decimal(cell).quantize(decimal.Decimal(1).scaleb(-kind.scale), context=_EXACT)
        return value if abs(value) < _LARGEST else decimal.Decimal(_LARGEST)
    except (ValueError, ArithmeticError):
        return math.inf if pa.types.is_floating(kind) else decimal.Decimal(_LARGEST)


def numbers(column: pa.ChunkedArray, place: Place) -> tuple[pa.Array, Mask]:
    """The values in our unit, and which of them cannot be right."""
    cells = column.combine_chunks()
    missing = cells.is_null().to_numpy(zero_copy_only=False)
    if place.field.kind is CellKind.INSTANT:
        # A decimal is two 64-bit words that count its last place, which is the nanosecond.
        words = np.frombuffer(cells.buffers()[1] or b"", np.int64, 2 * len(cells), 16 * cells.offset)
        values, high = words[::2], words[1::2]
        bad = (high != 0) | (values < 0) | (values >= _LARGEST)
        return pa.array(values, mask=missing | bad), bad & ~missing
    with np.errstate(over="ignore"):
        scaled = cells.fill_null(0.0).to_numpy() * place.scale
    bad = ~(np.abs(scaled) < _LARGEST)
    scaled[bad] = 0
    if place.field.kind is CellKind.SIZE:
        return pa.array(scaled, mask=missing | bad), bad
    whole = np.rint(scaled)
    if place.field.kind is CellKind.INTEGER:
        bad |= whole != scaled
    return pa.array(whole.astype(np.int64), mask=missing | bad), bad
