"""The one CSV reader: columns by name, units from the header, slices joined."""

import csv
import dataclasses
import io
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from npu_insight.arrays.types import Mask
from npu_insight.errors import InputError
from npu_insight.parsers.csv_tables import cells
from npu_insight.parsers.csv_tables.header import CellKind, Field, Header, Need, Place, read_header
from npu_insight.storage.health import Health

MAX_ROW_BYTES = 1 << 20

Namer = Callable[[str], str | None]
"""Gives our name for a column that no field describes, or None to leave it out."""

_SECOND = 10**9
_TOTALS = ("Total", "Grand Total", "Sum")


def read_table(paths: Sequence[Path], fields: Sequence[Field], health: Health, extra: Namer | None = None) -> pa.Table:
    """The rows of the files, one after the other. Unreadable rows are skipped and counted.

    Only the fields that a file has become columns. Those that `extra` names are figures, kept as text.
    """
    pieces = []
    for path in paths:
        try:
            pieces.append(_read_file(path, fields, health, extra))
        except (UnicodeDecodeError, pa.ArrowInvalid, csv.Error) as error:
            if isinstance(error, UnicodeDecodeError) or "UTF8" in str(error):
                raise InputError(f"{path} is not UTF-8 text: save it as CSV in UTF-8") from error
            raise InputError(f"{path} is not a table with rows under {MAX_ROW_BYTES >> 20} MB: {error}") from error
    return pa.concat_tables(pieces, promote_options="default").combine_chunks()


def _read_file(path: Path, fields: Sequence[Field], health: Health, extra: Namer | None) -> pa.Table:
    header = read_header(path, fields)
    if extra:
        named = {name: index for index in header.unknown if (name := extra(header.titles[index]))}
        others = [Place(Field(name, ()), index) for name, index in named.items()]
        header = dataclasses.replace(header, places=header.places + others)
    try:
        parsed, losses = _parse(path, header, cells.cell_type)
    except pa.ArrowInvalid:
        parsed, losses = _parse_cell_by_cell(path, header)
    rows = _convert(parsed, header, losses)
    if losses.count and not len(rows):
        raise InputError(f"{path} has no readable row: {losses.first}")
    health.count(f"unreadable rows of {path.name} skipped", losses.count, losses.first)
    _notice_rounded_times(path, header, rows, health)
    return rows


@dataclasses.dataclass
class _Losses:
    """The rows of one file that could not be read."""

    count: int = 0
    first: str = ""

    def add(self, count: int, cause: str) -> None:
        self.count += count
        self.first = self.first or cause

    def skip_ragged(self, row: arrow_csv.InvalidRow) -> str:
        if row.text.strip(' \t,;"\x1a'):
            cause = f"{row.text[:40]!r} has {row.actual_columns} of {row.expected_columns} columns"
            self.add(len(row.text.splitlines()), cause)  # a stray quote takes the following lines with it
        return "skip"


def _parse(path: Path, header: Header, type_of: Callable[[Place], pa.DataType]) -> tuple[list[pa.Array], _Losses]:
    """A column for each of the header's places."""
    losses = _Losses()
    types = {str(place.index): type_of(place) for place in header.places}
    with path.open("rb") as file:
        file.seek(header.body_offset)
        if not file.peek(1):
            return pa.schema(types).empty_table().columns, losses
        table = arrow_csv.read_csv(
            _unpadded(file, header.delimiter) if header.padded else file,
            arrow_csv.ReadOptions(
                column_names=list(map(str, range(len(header.titles)))), use_threads=False, block_size=MAX_ROW_BYTES
            ),
            arrow_csv.ParseOptions(delimiter=header.delimiter, invalid_row_handler=losses.skip_ragged),
            arrow_csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=cells.MISSING),
        )
    return table.columns, losses


def _parse_cell_by_cell(path: Path, header: Header) -> tuple[list[pa.Array], _Losses]:
    """For a file with some cell that is no plain number. Only the blocks with such a cell are slow."""
    texts, losses = _parse(path, header, lambda place: cells.cell_type(place) if _is_text(place) else pa.string())
    columns = []
    for place, column in zip(header.places, texts, strict=True):
        if not _is_text(place):
            kind = cells.cell_type(place)
            column = cells.with_decimal_points(column) if header.delimiter == ";" else column
            column = pa.chunked_array([cells.parse_numbers(block, kind) for block in column.chunks], kind)
        columns.append(column)
    return columns, losses


def _unpadded(file: IO[bytes], delimiter: str) -> IO[bytes]:
    """The rows without the space after each delimiter, which would hide a quote from Arrow."""
    text = io.StringIO()
    rows = csv.reader(io.StringIO(file.read().decode(), newline=""), delimiter=delimiter, skipinitialspace=True)
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return io.BytesIO(text.getvalue().encode())


def _is_text(place: Place) -> bool:
    return place.field.kind is CellKind.TEXT


def _convert(parsed: list[pa.ChunkedArray], header: Header, losses: _Losses) -> pa.Table:
    """Our types and units, without the rows that are empty or unreadable."""
    columns, faults = {}, {}
    dropped = np.zeros(len(parsed[0]), bool)
    blank = ~dropped
    for place in header.places:
        source = parsed.pop(0)
        if _is_text(place):
            column = cells.labels(source)
            if not place.field.titles and header.delimiter == ";":
                column = cells.relabel(column, cells.with_decimal_points)
            if place.index == 0 and len(column) and column[-1].as_py() in _TOTALS:
                losses.add(1, "the last row holds totals")
                dropped[-1] = True
        else:
            column, bad = cells.numbers(source, place)
            blank &= ~bad
            if place.field.need is Need.VALUE:
                bad |= _empty(column)
            faults[header.titles[place.index]] = bad
        if blank.any():
            blank &= _empty(column)
        columns[place.field.name] = column
    dropped |= blank
    for title, bad in faults.items():
        if len(new := np.flatnonzero(bad & ~dropped)):
            losses.add(len(new), f"data row {new[0] + 1} has no plain number under {title!r}")
            dropped |= bad
    rows = pa.table(columns)
    return rows.filter(pa.array(~dropped)) if dropped.any() else rows


def _empty(column: pa.Array) -> Mask:
    if pa.types.is_dictionary(column.type):
        return np.asarray(pc.equal(column.dictionary, "").take(column.indices))
    return np.asarray(column.is_null())


def _notice_rounded_times(path: Path, header: Header, rows: pa.Table, health: Health) -> None:
    """A spreadsheet that takes an epoch time for a number saves it as `1.73641E+15`."""
    for place in header.places:
        if place.field.kind is CellKind.INSTANT:
            times = rows[place.field.name].drop_null().to_numpy()
            if len(times) > 1 and times[0] > _SECOND**2 and times[0] % _SECOND == 0 and not (times % _SECOND).any():
                cause = f"{header.titles[place.index]!r} holds whole seconds only; a spreadsheet may have rounded it"
                health.count(f"times in {path.name} without their last digits", len(times), cause)
