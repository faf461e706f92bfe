"""CSV in the vendor's manner: times in µs with three decimals, and `N/A` for what is not known."""

from typing import IO, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from npu_insight import spreadsheet
from npu_insight.arrays.arrow import one_piece
from npu_insight.arrays.types import Array
from npu_insight.exporting.lines import Cells, plain, thousandths, write_lines
from npu_insight.parsers.raw.columns import arrow_column
from npu_insight.parsers.raw.text import Text

Sheet = dict[str, Cells]
"""Columns by their titles."""
Values: TypeAlias = Array | Text | pa.Array | pa.ChunkedArray

_LARGEST_EXACT = 2.0**53


def cells(values: Values) -> Cells:
    """Numbers as they are, and text that no spreadsheet runs."""
    array = _array(values)
    return Cells(array, spreadsheet.cells if pa.types.is_dictionary(array.type) else plain)


def duration(ns: Values) -> Cells:
    return Cells(_array(ns), thousandths)


def instant(ns: Values) -> Cells:
    """The tab keeps a spreadsheet from rounding it."""
    return Cells(_array(ns), lambda values: pc.binary_join_element_wise(thousandths(values), "\t", ""))


def metric(values: Values) -> Cells:
    """To three decimals, or without any if all the values are whole."""
    array = _array(values)
    if not (pc.max(pc.abs(array)).as_py() or 0) < _LARGEST_EXACT:
        return Cells(array, plain)
    if pc.all(pc.equal(array, pc.floor(array)), min_count=0).as_py():
        return Cells(array, lambda some: plain(some.cast(pa.int64())))
    return Cells(array, lambda some: thousandths(pc.round(pc.multiply(some, 1000.0)).cast(pa.int64(), safe=False)))


def row_count(sheet: Sheet) -> int:
    return len(next(iter(sheet.values())).values)


def write_header(file: IO[bytes], titles: list[str]) -> None:
    file.write((",".join(titles) + "\n").encode())


def write_rows(file: IO[bytes], titles: list[str], sheet: Sheet) -> None:
    """A title that the sheet lacks has `N/A` in every row."""
    pieces = [piece for title in titles for piece in (sheet.get(title, "N/A"), ",")]
    write_lines(file, [*pieces[:-1], "\n"])


def _array(values: Values) -> pa.Array:
    return one_piece(values) if isinstance(values, pa.Array | pa.ChunkedArray) else arrow_column(values)
